//! Results beyond a mean, typed after `:`.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use super::choosing::write_wave;
use super::files::{assert_repeats, png_text};
use super::pty::Tui;
use crate::common;

/// `ramp.asc`: cells of 10 m on ground that rises by 7.5 m from each column to the next, with a void in its middle.
fn write_ramp(dir: &Path) {
    let height =
        |row: u32, col: u32| if row.abs_diff(16) < 3 && col.abs_diff(16) < 3 { -9999.0 } else { 7.5 * f64::from(col) };
    let line = |row| Vec::from_iter((0..32).map(|col| height(row, col).to_string())).join(" ") + "\n";
    let header = "ncols 32\nnrows 32\nxllcorner 0\nyllcorner 0\ncellsize 10\nNODATA_value -9999\n";
    fs::write(dir.join("ramp.asc"), header.to_owned() + &String::from_iter((0..32).map(line))).unwrap();
    write_wave(dir);
    fs::copy(dir.join("wave.prj"), dir.join("ramp.prj")).unwrap();
}

#[test]
fn each_is_shown_written_and_repeated_by_the_printed_command() {
    let dir = tempdir().unwrap();
    write_ramp(dir.path());
    common::write_npy(
        &dir.path().join("w.npy"),
        &[64, 64],
        &Vec::from_iter((0..64 * 64).map(|cell| (cell % 3) as f32)),
    );
    let cases = [
        ("--result slope", " degrees"),
        ("--result gradient", " per m"),
        ("--result laplacian", " per square m"),
        ("--background 8", "band-pass"),
        ("--coarsen 4", "coarsen: 4"),
        ("--weights w.npy", "weighted"),
    ];
    for (number, (option, shown)) in cases.into_iter().enumerate() {
        let mut tui = Tui::start(dir.path(), "wave.asc --sigma 2 -n 1 --device cpu");
        tui.press(&format!(":{option}\r")).wait_for(shown).press("vvvv");
        let printed = tui.press(&format!("W{number}.npy\r")).wait_for("wrote").quit();
        assert!(printed[0].contains(option), "{printed:?}");
        assert_repeats(dir.path(), &printed[0], &format!("{number}.npy"));
    }
}

#[test]
fn a_slope_has_its_own_unit_statistics_and_colours_until_it_is_taken_away() {
    let dir = tempdir().unwrap();
    write_ramp(dir.path());
    let mut tui = Tui::start_sized(dir.path(), "ramp.asc --sigma 1 --device cpu", 200, 40).ready();
    tui.wait_for("= missing").press(":--inpaint all\r").wait_for("= 120");
    // atan(7.5 / 10) is 36.87°.
    tui.press(":--result slope\r").wait_for("= 36.9").wait_for(" degrees").wait_for("max 36.8");
    tui.wait_for("magma").press("e").wait_for("exported");
    let command = png_text(&dir.path().join("smooth-000000.png"), "command");
    assert!(command.contains("--result slope") && !command.contains("--range"), "{command}");
    tui.press("vv").wait_for("removed: start").wait_until("heights", |tui| !tui.screen().contains("degrees"));
    tui.press(":--result\r").wait_for("= 120").wait_for("viridis").quit();
}

#[test]
fn the_colours_follow_values_per_beam_as_they_grow() {
    let dir = tempdir().unwrap();
    fs::copy(common::input("quirks/stokes.fits"), dir.path().join("stokes.fits")).unwrap();
    let mut tui = Tui::start_sized(dir.path(), "stokes.fits --field 0 --fwhm 8arcsec -n 1 --device cpu", 160, 40);
    tui.wait_for("iteration 1 ").wait_for("range following the view").quit();
}

#[test]
fn a_negative_weight_changes_nothing() {
    let dir = tempdir().unwrap();
    write_wave(dir.path());
    common::write_npy(&dir.path().join("w.npy"), &[64, 64], &[-1.0; 64 * 64]);
    let mut tui = Tui::start(dir.path(), "wave.asc --sigma 2 --device cpu").ready();
    let printed = tui.press(":--weights w.npy\r").wait_for("none may be negative").quit();
    assert!(!printed[0].contains("--weights"), "{printed:?}");
}

#[test]
fn the_common_beam_is_that_of_every_plane_and_gives_way_to_a_width() {
    let dir = tempdir().unwrap();
    // Its planes have beams of 4″, 5″ and 6″.
    fs::copy(common::input("quirks/beams.fits"), dir.path().join("beams.fits")).unwrap();
    let start = || Tui::start(dir.path(), "beams.fits --sigma 1 -n 1 --device cpu");
    let printed = start().press(":--beam common\r").wait_for("beam 6").press("Wout.npy\r").wait_for("wrote").quit();
    assert!(printed[0].contains("--slice 0 --beam 6arcsec,6arcsec,0deg"), "{printed:?}");
    assert_repeats(dir.path(), &printed[0], "out.npy");
    // The change of beam has a σ of 1.9 cells.
    for keys in ["i2\r", ":--sigma 2\r", ">"] {
        let printed = start().press(":--beam common\r").wait_for("beam 6").press(keys).wait_for("σ 2 ").quit();
        assert!(printed[0].contains("--sigma 2 ") && !printed[0].contains("--beam"), "{printed:?}");
    }
}
