//! Editing a kernel while the screen judges it.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use super::pty::Tui;
use crate::common;

/// As an editor does it: by putting another file in its place.
fn save(dir: &Path, starter: &str, edit: impl Fn(String) -> String) {
    common::succeed(&mut common::command(dir, &format!("kernel new next.wgsl --from {starter}")));
    let next = dir.join("next.wgsl");
    fs::write(&next, edit(fs::read_to_string(&next).unwrap())).unwrap();
    fs::rename(next, dir.join("mine.wgsl")).unwrap();
}

fn wait_for_row(tui: &mut Tui, version: u32, verdict: &str) {
    let name = format!("mine.wgsl #{version} ");
    tui.wait_until(&format!("{name}{verdict}"), |tui| {
        tui.screen().lines().any(|line| line.split_once(&name).is_some_and(|(_, rest)| rest.contains(verdict)))
    });
}

#[test]
fn each_save_starts_again_and_is_judged_and_ranked() {
    let dir = tempdir().unwrap();
    if !common::has_gpu() {
        return;
    }
    // It does next to nothing, and so is by far the quickest.
    save(dir.path(), "blank", |text| text + "const CELLS = vec2u(64, 64);");
    let mut tui = Tui::start_sized(dir.path(), "--kernel mine.wgsl --size 200x120", 80, 24);
    wait_for_row(tui.wait_for("parity FAIL"), 1, "% FAIL");
    tui.press("nnnp").wait_for("iteration 3 ").wait_for("parity off");

    save(dir.path(), "short-halo", |text| text);
    tui.wait_for("iteration 0 ").wait_for("parity FAIL").wait_for("seams");
    save(dir.path(), "fused", |text| text);
    wait_for_row(tui.wait_for("parity ok"), 3, "% ok");
    tui.wait_until("the built-in rungs", |tui| {
        ["naive ", "tiled ", "fused "].iter().all(|rung| tui.screen().contains(rung))
    });
    tui.wait_for("fastest");
    tui.press("nnn").wait_for("iteration 6 ").press("b").wait_for("iteration 4 ");
    tui.press("g9\r").wait_for("iteration 8 ").wait_for("STEPS = 2");

    save(dir.path(), "naive", |text| text.replace("var sum = 0.0;", "var sum = zero;"));
    tui.wait_for("mine.wgsl:26").wait_for("var sum = zero;").wait_for("^^^^").wait_for("version 3 stays");
    let printed = tui.press("nWout.npy\r").wait_for("wrote").wait_for("iteration 10 ").quit();
    assert_eq!(printed, ["smooth-tui run --pattern step --size 200x120 --kernel mine.wgsl --boundary fixed -n 10"]);
    common::succeed(&mut common::command(dir.path(), "run --size 200x120 -n 10 --device cpu -o cpu.npy"));
    common::succeed(&mut common::command(dir.path(), "diff out.npy cpu.npy"));
}

#[test]
fn the_fault_view_opens_on_the_worst_cell_among_its_workgroups() {
    let dir = tempdir().unwrap();
    if !common::has_gpu() {
        return;
    }
    // With σ = 0 a copy is right, so this has one wrong cell.
    let slip = "= select(source[here], 7.0, row == 37u && col == 50u)";
    save(dir.path(), "blank", |text| text.replace("= source[here]", slip));
    common::succeed(&mut common::command(dir.path(), "run --pattern noise --size 90x70 -n 0 -o noise.npy"));
    let should_hold = common::read_npy(&dir.path().join("noise.npy")).1[37 * 90 + 50];
    let mut tui = Tui::start_sized(dir.path(), "--kernel mine.wgsl --size 90x70 --sigma 0", 80, 24);
    tui.wait_for("V shows the fault").press("V");
    tui.wait_for("worst cell: row 37 col 50 · workgroup (3, 2) · invocation (2, 5)").wait_for("┼─↓(3, 2)─");
    tui.wait_for(&format!("holds 7, and should hold {:.5}", should_hold.to_string()));
    tui.press("hK").wait_for("row 21 col 49 · workgroup (3, 1)").wait_for("as it should");
    tui.press("Zzz").wait_for(" 7.0000").wait_for(&format!("{should_hold:.4}"));

    save(dir.path(), "no-barrier", |text| text);
    tui.wait_for("a race on `along").wait_for("| along[y][local.x] = sum;").quit();
}

#[test]
fn a_wrong_kernels_field_is_not_handed_to_a_built_in_rung() {
    let dir = tempdir().unwrap();
    if !common::has_gpu() {
        return;
    }
    save(dir.path(), "blank", |text| text.replace("= source[here]", "= source[here] / 0.0 * source[here + 1u]"));
    let mut tui = Tui::start(dir.path(), "--kernel mine.wgsl --pattern noise --size 50x30 -n 4");
    tui.wait_for("iteration 4 ").press("vvvv\t\t\t\tde").wait_for("exported");
    tui.press("sWout.npy\r").wait_for("wrote").wait_for("roundtrip strategy");
    common::succeed(&mut common::command(dir.path(), "run --pattern noise --size 50x30 -n 4 -o cpu.npy"));
    common::succeed(&mut common::command(dir.path(), "diff out.npy cpu.npy"));
    tui.press("sssss").wait_for("custom #1").press("d").wait_for("the CPU cannot run mine.wgsl");
    tui.press("ix=1,y=2\r").wait_for("must be equal").wait_for("custom #1").quit();
}

#[test]
fn a_launch_waits_for_a_broken_kernel_but_not_for_the_impossible() {
    let dir = tempdir().unwrap();
    if !common::has_gpu() {
        return;
    }
    save(dir.path(), "naive", |text| text.replace("fn main", "fun main"));
    let mut tui = Tui::start(dir.path(), "--kernel mine.wgsl --size 40");
    tui.wait_for("mine.wgsl:10").wait_for("steps meanwhile");
    save(dir.path(), "perona-malik", |text| text);
    wait_for_row(&mut tui, 1, "unchecked");
    assert!(tui.screen().contains("parity off") && !tui.screen().contains("kernel error"));

    let mut refused = Tui::start(dir.path(), "--kernel mine.wgsl --size 40 --device cpu");
    assert_eq!(refused.wait_for_exit().exit_code(), 2);
    assert!(refused.output().contains("the CPU cannot run mine.wgsl"));
}

#[test]
fn a_kernel_that_never_returns_is_named_and_the_next_save_runs() {
    let dir = tempdir().unwrap();
    if !common::has_only_software_gpu() {
        return;
    }
    save(dir.path(), "naive", |text| text);
    let mut tui = Tui::start(dir.path(), "--kernel mine.wgsl --size 100");
    tui.wait_for("parity ok");
    save(dir.path(), "naive", |text| text.replace("j++", ""));
    tui.wait_for("mine.wgsl:27:5: the kernel never returns").wait_for("version 1 stays");
    save(dir.path(), "tiled", |text| text);
    wait_for_row(&mut tui, 2, "% ok");
    save(dir.path(), "no-bounds", |text| text.replace("(16, 16)", "(10, 10)"));
    wait_for_row(&mut tui, 3, "% ok here only");
    tui.press("\t\t\t").wait_for("roofline").wait_for("•#3");
    tui.quit();
}

#[test]
fn the_classic_program_shows_the_progress_of_a_long_run() {
    let dir = tempdir().unwrap();
    Tui::start(dir.path(), "smoother 300 1000000 --device cpu --strategy naive").wait_for("%  iteration ");
}
