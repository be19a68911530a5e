//! Stepping, seeking, checking, and changing course.

use tempfile::tempdir;

use super::SMALL;
use super::pty::Tui;
use crate::common;

#[test]
fn presses_are_counted_exactly_even_before_the_device_is_open() {
    let dir = tempdir().unwrap();
    for device in common::devices() {
        let mut tui = Tui::start(dir.path(), &format!("--size 90 --device {device}"));
        tui.press(&"n".repeat(37)).wait_for("iteration 37 ").wait_for("parity off");
        tui.press("p").wait_for("parity ok").wait_for("1e-5 allowed").wait_for("Gcell/s");
        tui.press("bbn").wait_for("iteration 36 ");
        tui.press("g250\rn").wait_for("iteration 251 ");
        tui.press("r").wait_for("iteration 0 ");
        assert!(tui.quit()[0].ends_with(" -n 0"));
    }
}

/// A reader that waits for an edge, as crossterm's default one does, stalls after 1024 bytes.
#[test]
fn a_long_burst_of_keys_is_read_to_its_end() {
    let dir = tempdir().unwrap();
    Tui::start(dir.path(), SMALL).ready().press(&"n".repeat(3000)).wait_for("iteration 3000 ");
}

#[test]
fn space_runs_and_pauses() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), "--size 600 --device cpu -n 5");
    tui.wait_for("iteration 5 ").press(" ").wait_until("ten iterations", |tui| tui.iteration() >= 15);
    tui.press("+++++").wait_for("full speed").wait_until("a hundred", |tui| tui.iteration() > 100).wait_for(" fps");
    // At full speed the change is measured only now and then, but it must go on being measured.
    tui.press("\t").wait_for("per step, largest");
    let change =
        |tui: &Tui| tui.screen().lines().find_map(|line| Some(line.split_once("per step, largest")?.1.to_owned()));
    let earlier = change(&tui);
    tui.wait_until("another change", |tui| change(tui) != earlier).press(" ").wait_for("‖");
}

#[test]
fn a_check_that_cannot_pass_says_so() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), &format!("{SMALL} --check --tolerance 1e-12"));
    tui.wait_for("parity FAIL").press("vvv").wait_for("col 30 error ");
    tui.press("p").wait_for("press p to compare").wait_for("col 30 not checked");
}

#[test]
fn long_work_shows_progress_and_escape_cancels_it() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), "--pattern plate --stencil laplace --size 64 --device cpu").ready();
    tui.press("g999999999\r").wait_for("going to 999999999").press("c").wait_for("magma");
    tui.press("\x1b").wait_for("cancelled");
    assert!((1..999_999_999).contains(&tui.iteration()));
    tui.press("g3\r").wait_for("iteration 3 ");
}

#[test]
fn running_stops_where_run_until_does() {
    let (dir, options) = (tempdir().unwrap(), "--pattern plate --stencil laplace --size 30 --until 1e-4 --device cpu");
    let expected = common::json(&mut common::command(dir.path(), &format!("run {options}")))["iterations"].clone();
    let mut tui = Tui::start(dir.path(), options);
    tui.press("+++++ ").wait_for("converged").wait_for(&format!("‖ iteration {expected} "));
}

#[test]
fn strategies_and_devices_that_were_tried_stand_side_by_side() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), &format!("{SMALL} --strategy roundtrip"));
    for (keys, iteration) in [("n", 1), ("sn", 2), ("sn", 3)] {
        tui.press(keys).wait_for(&format!("iteration {iteration} "));
    }
    tui.wait_for("CPU      roundtrip").wait_for("CPU      naive").wait_for("CPU      tiled").press("d");
    if common::has_gpu() {
        tui.press("n")
            .wait_for("iteration 4 ")
            .wait_until("two devices", |tui| tui.screen().matches(" tiled ").count() >= 3);
    } else {
        tui.wait_for("there is no other device");
    }
}

#[test]
fn the_boundaries_come_round_to_the_pair_that_was_given() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), &format!("{SMALL} --boundary x=wrap,y=zero")).ready();
    tui.press("o").wait_for("keep their values").press("oooooo").wait_for("x: The field goes round");
    tui.press("n").wait_for("edges: x=wrap,y=zero");
}

#[test]
fn a_lost_device_costs_nothing() {
    if !common::has_gpu() {
        return;
    }
    let (dir, options) = (tempdir().unwrap(), "--pattern noise --size 60x40");
    common::succeed(&mut common::command(dir.path(), &format!("run {options} --device cpu -n 25 -o expected.npy")));
    for (fault, name) in [("lose-device:30", "lost.npy"), ("allocation:2", "full.npy")] {
        let args = shlex::split(&format!("{options} --device gpu")).unwrap();
        let mut tui = Tui::start_with(dir.path(), args, &[("SMOOTH_TUI_FAULT", fault)]).ready();
        let mut has_said_so = false;
        for iteration in 0..25 {
            has_said_so |= tui.wait_for(&format!("iteration {iteration} ")).screen().contains("on the CPU");
            tui.press("n");
        }
        assert!(has_said_so || tui.output().contains("on the CPU"), "{fault}");
        tui.press(&format!("W{name}\r")).wait_for("wrote");
        // The header names the processor only where its name fits.
        tui.wait_until("the CPU in the header", |tui| tui.screen().replace(')', "").contains("CPU · fused"));
        common::succeed(&mut common::command(dir.path(), &format!("diff expected.npy {name}")));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn near_a_cap_on_memory_it_stays_and_says_so() {
    let dir = tempdir().unwrap();
    // A step and a parity sample each need one more field, of 137 MiB.
    let mut tui = Tui::start(dir.path(), "--size 6000 --device cpu").ready();
    tui.cap_memory(100 << 20);
    tui.press("n").wait_for("cannot go on").wait_for("iteration 0 ");
    tui.press("p").wait_for("cannot check parity").wait_for("parity off");
    tui.cap_memory(1 << 40).press("n").wait_for("iteration 1 ");
}

#[test]
fn the_mouse_probes_exact_values_and_zooms() {
    let dir = tempdir().unwrap();
    let values: Vec<f32> = (0..64 * 64).map(|cell| cell as f32 + 0.25).collect();
    common::write_npy(&dir.path().join("ramp.npy"), &[64, 64], &values);
    let mut tui = Tui::start(dir.path(), "ramp.npy --device cpu");
    tui.wait_for("row 32 col 32 = 2080.25").press("\x1b[C\x1b[A").wait_for("row 31 col 33 = 2017.25");
    tui.press("\x1b[<0;3;3M\x1b[<0;3;3m").wait_for("row 0 col 0 = 0.25");
    tui.press(&"\x1b[<64;3;3M".repeat(5)).wait_for("field 6×5").wait_for(" 65.25 ");
    tui.press("0").wait_for("╭ field ─");
}

#[test]
fn random_keys_clicks_and_resizes_break_nothing() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), "--pattern noise --size 33x21").ready();
    let keys: Vec<char> = " nnbr+-<<>omsdpvVzzx0hjklHJKLca\tf[]w?\rZtSPF{}DC()".chars().collect();
    let mut state = 0x2545_f491_4f6c_dd1du64;
    let mut roll = |sides: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % sides
    };
    for round in 1..=12 {
        for _ in 0..60 {
            match roll(8) {
                0 => tui.resize(roll(101) as u16, roll(31) as u16),
                1 => tui.press(&format!("\x1b[<{};{};{}M", [0, 32, 64, 65][roll(4)], roll(100) + 1, roll(30) + 1)),
                _ => tui.press(&keys[roll(keys.len())].to_string()),
            };
        }
        tui.resize(100, 30).press(&format!("g{}\r", 1000 + round)).wait_for(&format!("iteration {} ", 1000 + round));
    }
    tui.quit();
}
