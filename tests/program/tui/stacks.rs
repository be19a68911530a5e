//! Fields with leading dimensions. Each digit of a value in `inputs` is one of its indices.

use super::files::assert_repeats;
use super::pty::Tui;
use crate::common;

fn open(arguments: &str) -> Tui {
    let inputs = common::input("stacks");
    Tui::start(&inputs, &format!("{arguments} --device cpu")).ready()
}

#[test]
fn each_dimension_is_stepped_apart_and_shows_its_coordinate() {
    let mut tui = open("ocean.nc");
    tui.wait_for("time 0/3: 2001-01-01 · depth 0/2: 0.5 m");
    tui.press("}}").wait_for("= 2022").wait_for("2001-02-30");
    tui.press("D{").wait_for("= 2222").wait_for("250 m");
    tui.press("G1\r").wait_for("= 2122").press("Gtime=3\r").wait_for("= 3122").wait_for("2001-02-30 06:00");
    tui.press("G1,2\r").wait_for("= 1222").press("G7\r").wait_for("depth runs from 0 to 2");
    tui.press("Gheight=1\r").wait_for("the dimensions are: time, depth");
    open("radio.fits").wait_for("1.41975 GHz").press("]]").wait_for("1.42025 GHz");
}

#[test]
fn a_locked_range_holds_across_slices_and_reaches_the_printed_command() {
    let printed = open("ocean.nc").press("]").wait_for("= 122").wait_for("time 0, depth 0").quit();
    assert!(printed[0].ends_with("--slice 0,1 --boundary reflect -n 0 --range 0,33"), "{printed:?}");
}

#[test]
fn all_slices_stay_in_the_printed_command() {
    assert_eq!(
        open("radio.fits --slice all").quit(),
        ["smooth-tui run radio.fits --slice all --boundary reflect -n 0"]
    );
}

#[test]
fn a_later_slice_has_its_notices_shown() {
    let dir = tempfile::tempdir().unwrap();
    let values: Vec<f32> = (0..200).map(|cell| if cell >= 180 { -9999.0 } else { cell as f32 }).collect();
    common::write_npy(&dir.path().join("days.npy"), &[2, 10, 10], &values);
    let mut tui = Tui::start(dir.path(), "days.npy --device cpu").ready();
    assert!(!tui.screen().contains("--nodata"));
    tui.press("]").wait_for("--nodata");
}

#[test]
fn a_named_dimension_is_smoothed_along_and_any_slice_of_it_is_shown() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::copy(common::input("stacks/ocean.nc"), dir.path().join("ocean.nc")).unwrap();
    for device in common::devices() {
        let options = "--slice 1,all --sigma x=0,y=0,depth=1 --radius depth=1";
        let mut tui = Tui::start(dir.path(), &format!("ocean.nc {options} --device {device}")).ready();
        // A neighbour weighs exp(−½) ÷ (1 + 2·exp(−½)), which is 0.274, and differs by 100.
        tui.press("pn").wait_for("= 1049.4").wait_for("parity ok");
        tui.press("]]").wait_for("= 1194.5").wait_for("parity ok").press("g0\r").wait_for("= 1222").press("g3\r");
        let printed = tui.wait_for("iteration 3 ").press(&format!("W{device}.npy\r")).wait_for("wrote").quit();
        assert_repeats(dir.path(), &printed[0], &format!("{device}.npy"));
    }
}

#[test]
fn every_slice_means_every_map_wherever_the_file_has_its_axes() {
    let dir = tempfile::tempdir().unwrap();
    let input = common::input("time-last.nc");
    std::fs::copy(input, dir.path().join("in.nc")).unwrap();
    let mut tui = Tui::start(dir.path(), "in.nc --sigma x=1,y=1,time=1 --device cpu").ready();
    tui.wait_for("time 0/").press("]pn").wait_for("time 1/").wait_for("iteration 1 ").wait_for("parity ok");
    let printed = tui.press("Wout.nc\r").wait_for("wrote").quit();
    common::succeed(&mut common::command(dir.path(), "run out.nc --slice all -n 0 -o out.npy"));
    assert_repeats(dir.path(), &printed[0], "out.npy");
}

#[test]
fn a_width_along_uneven_steps_keeps_its_unit_when_the_maps_changes() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::copy(common::input("quirks/hours.nc"), dir.path().join("in.nc")).unwrap();
    let mut tui = Tui::start(dir.path(), "in.nc --sigma x=1,y=1,time=6h --device cpu").ready();
    let printed =
        tui.press("p>n").wait_for("iteration 1 ").wait_for("parity ok").press("Wout.npy\r").wait_for("wrote").quit();
    assert!(printed[0].contains("x=1.5,y=1.5,time=6h"), "{printed:?}");
    assert_repeats(dir.path(), &printed[0], "out.npy");
}

#[test]
fn a_file_that_has_changed_is_reloaded_at_the_slice_that_was_asked_for() {
    let dir = tempfile::tempdir().unwrap();
    let write = |values: &[f32]| common::write_npy(&dir.path().join("days.npy"), &[values.len() as u64, 1, 1], values);
    write(&[1.0, 2.0]);
    let mut tui = Tui::start(dir.path(), "days.npy --device cpu").ready();
    write(&[10.0, 20.0, 30.0]);
    tui.press("]").wait_for("Ctrl-R reloads").press("\x12").wait_for("= 20").press("]").wait_for("= 30");
}
