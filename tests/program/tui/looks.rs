//! What a newcomer sees: the first minute, shading, stretches, photographs and room for the picture.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use super::SMALL;
use super::files::png_text;
use super::pty::{Rgb, Tui};
use crate::common;

/// The side of a cell in the figure of a 5×5 field.
const CELL: usize = 204;

/// The colours of the cells along a line of such a figure.
fn cells(path: &Path, y: u32) -> Vec<Rgb> {
    let picture = image::open(path).unwrap().to_rgb8();
    let line: Vec<Rgb> = (0..picture.width()).map(|x| picture.get_pixel(x, y).0).collect();
    let runs = line.chunk_by(|a, b| a == b).filter(|run| run[0] != [255; 3]);
    runs.flat_map(|run| vec![run[0]; run.len() / CELL]).collect()
}

fn difference(a: Rgb, b: Rgb) -> u8 {
    (0..3).map(|channel| a[channel].abs_diff(b[channel])).max().unwrap()
}

fn run_printed(dir: &Path, command: &str, more: &str) {
    let script = format!("smooth-tui() {{ \"$0\" \"$@\"; }}; {command} {more}");
    common::succeed(Command::new("bash").current_dir(dir).args(["-c", &script, common::BINARY]));
}

#[test]
fn one_step_of_a_bare_launch_changes_a_fifth_of_the_picture_at_80_by_24() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start_sized(dir.path(), "--device cpu", 80, 24).ready();
    let before =
        tui.wait_for("terrain").wait_for("shaded").wait_for("n applies σ 5").wait_for("parity at step 1").pixels();
    let after = tui.press("n").wait_for("iteration 1 ").wait_for("parity ok").pixels();
    assert!(["kernel ", "readback ", "upload "].iter().all(|name| tui.screen().contains(name)));
    let changed = before.iter().zip(&after).filter(|(a, b)| difference(**a, **b) > 12).count();
    eprintln!("{changed} of {} pixels changed", before.len());
    assert!(before.len() == after.len() && before.len() > 2000 && 5 * changed > before.len());
    let printed = "smooth-tui run --pattern terrain --size 640x320 --sigma 5 --boundary reflect -n 1";
    assert_eq!(tui.quit(), [format!("{printed} --strategy fused --colormap earth --shade hill")]);
}

#[test]
fn an_option_that_sets_the_smoothing_keeps_the_defaults_of_run() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), "--stencil gaussian --device cpu").ready();
    // The middle row of `step` is zero throughout.
    assert!(!tui.wait_for("step 1000×1000").wait_for("n applies σ 0.707").screen().contains("row 500 "));
    tui.wait_for("finer than a pixel").press("Z");
    tui.wait_until("the zoom", |tui| tui.screen().contains("╭ field 48×48") && !tui.screen().contains("finer than"));
}

#[test]
fn patterns_and_files_are_opened_from_one_list() {
    let dir = tempdir().unwrap();
    fs::create_dir(dir.path().join("maps")).unwrap();
    common::write_npy(&dir.path().join("maps/quay.npy"), &[2, 3], &[7.0; 6]);
    let mut tui = Tui::start(dir.path(), "--device cpu").ready();
    tui.press("nO").wait_for("impulse").wait_for("maps/").press("check\rnn").wait_for("checker 640×320");
    tui.wait_for("iteration 2 ").press("Oabsent.tif\r").wait_for("cannot read absent.tif").wait_for("checker");
    tui.press("Omaps/").wait_for("quay.npy").press("q\r").wait_for("quay.npy 3×2").wait_for("= 7");
    assert_eq!(tui.quit(), ["smooth-tui run maps/quay.npy --boundary reflect -n 0"]);
}

#[test]
fn the_hillshade_is_gdals_on_every_device() {
    const HILL: &str = "ncols 5\nnrows 5\nxllcorner 500000\nyllcorner 4000000\ndx 10\ndy 30\n\
        100 104 118 111 90\n97 121 135 120 99\n92 110 160 128 131\n95 99 122 150 140\n70 88 101 117 152\n";
    /// The inner cells, from `gdaldem hillshade` 3.6.2, whose bytes are 1 + 254 × the light.
    const GDAL: [[f64; 3]; 3] = [[204., 242., 20.], [173., 210., 75.], [162., 153., 191.]];
    /// A line through the first inner row, in both kinds of figure.
    const FIRST_LINE: u32 = 440;
    let blended = |byte: f64| match ((byte - 1.0) / 254.0, 0.5f64.sqrt()) {
        (light, level) if light < level => 102.0 * (0.25 + 0.75 * light / level),
        (light, level) => 102.0 + 153.0 * 0.4 * (light - level) / (1.0 - level),
    };
    let assert_is_gdals = |path: &Path| {
        for (row, expected) in (0..).zip(GDAL) {
            let found = cells(path, FIRST_LINE + row * CELL as u32);
            let is_near = |(found, byte): (&Rgb, f64)| (f64::from(found[0]) - blended(byte)).abs() < 1.1;
            assert!(found[1..4].iter().zip(expected).all(is_near), "{path:?}, row {row}: {found:?}");
        }
    };
    // So wide a range makes every cell the same grey, 102.
    let options = "hill.asc --colormap grey --range -2e9,3e9 --shade hill --exaggerate 1";
    for device in common::devices() {
        let dir = tempdir().unwrap();
        fs::write(dir.path().join("hill.asc"), HILL).unwrap();
        let printed =
            Tui::start(dir.path(), &format!("{options} --device {device}")).press("e").wait_for("exported").quit();
        assert_is_gdals(&dir.path().join("smooth-000000.png"));
        run_printed(dir.path(), &printed[0], "--png run.png");
        assert_is_gdals(&dir.path().join("run.png"));
    }
}

#[test]
fn elevation_suggests_shading() {
    let dir = tempdir().unwrap();
    common::write_npy(&dir.path().join("alps_dem.npy"), &[2, 2], &[400.0, 900.0, 2100.0, 700.0]);
    let mut tui = Tui::start(dir.path(), "alps_dem.npy --device cpu");
    tui.wait_for("looks like elevation").press("S").wait_for("shaded").wait_for("shading  none  hill");
    // The choices go away by themselves.
    assert!(!tui.wait_for("? help").screen().contains("elevation"));
}

#[test]
fn the_screen_the_export_and_the_printed_command_share_one_look() {
    // Faint sky with a few bright stars, on more cells than the screen has pixels.
    let sky: Vec<f32> = (0..200 * 200u32).map(|cell| 100.0 + 4e4 / (1 + cell * 7919 % 40_000) as f32).collect();
    for (keys, label) in [("", "0.5–99.5 %"), ("aa", "the view"), ("aaa", "2–98 %"), ("atc", "log")] {
        let dir = tempdir().unwrap();
        common::write_npy(&dir.path().join("sky.npy"), &[200, 200], &sky);
        let mut tui = Tui::start(dir.path(), "sky.npy --device cpu").ready();
        let screen =
            tui.press(&format!("{keys}nne")).wait_for("exported").wait_for("iteration 2 ").wait_for(label).screen();
        let printed = tui.quit();
        // The colour bar is the line with a number on either side of its half blocks.
        let ends = screen.lines().find_map(|line| {
            let (low, high) = (line.split_once(" ▄")?.0, line.rsplit_once("▄ ")?.1);
            Some([low.rsplit(' ').next()?.parse::<f64>().ok()?, high.split(' ').next()?.parse().ok()?])
        });
        let exported = png_text(&dir.path().join("smooth-000002.png"), "range");
        for (shown, exported) in ends.expect(&screen).into_iter().zip(exported.split(',')) {
            assert!((shown / exported.parse::<f64>().unwrap() - 1.0).abs() < 0.006, "{keys}: {shown} and {exported}");
        }
        run_printed(dir.path(), &printed[0], "--png run.png");
        let look = |name: &str| ["colormap", "range", "stretch"].map(|key| png_text(&dir.path().join(name), key));
        assert_eq!(look("smooth-000002.png"), look("run.png"), "{keys}");
        assert_eq!(png_text(&dir.path().join("smooth-000002.png"), "command"), printed[0]);
    }
}

#[test]
fn a_photograph_is_shown_and_smoothed_in_colour() {
    let dir = tempdir().unwrap();
    let halves = image::RgbImage::from_fn(2, 1, |x, _| image::Rgb([[200, 40, 0], [0, 80, 240]][x as usize]));
    halves.save(dir.path().join("flag.png")).unwrap();
    for device in common::devices() {
        let mut tui = Tui::start(dir.path(), &format!("flag.png --sigma 9 --device {device}")).ready();
        let shows = |tui: &Tui, color| tui.pixels().iter().filter(|&&own| difference(own, color) <= 1).count() > 100;
        tui.wait_until("both colours", |tui| shows(tui, [200, 40, 0]) && shows(tui, [0, 80, 240]));
        tui.press("n").wait_until("their mean", |tui| shows(tui, [100, 60, 120]));
        run_printed(dir.path(), &tui.quit()[2], "--png run.png --gif run.gif");
        let figure = image::open(dir.path().join("run.png")).unwrap().to_rgb8();
        for color in [[200, 40, 0], [0, 80, 240], [100, 60, 120]] {
            assert!(figure.pixels().filter(|own| difference(own.0, color) <= 1).count() > 100_000, "{color:?}");
        }
        let animation = gif::Decoder::new(fs::File::open(dir.path().join("run.gif")).unwrap()).unwrap();
        let last = animation.into_iter().last().unwrap().unwrap();
        let middle = last.buffer[usize::from(last.width) * usize::from(last.height / 2) + 200];
        assert!(difference(last.palette.unwrap().as_chunks().0[usize::from(middle)], [100, 60, 120]) <= 2);
    }
}

#[test]
fn one_key_gives_the_picture_the_screen_and_keeps_timings_and_parity_in_sight() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    let shared = tui.press("np").wait_for("parity ok").pixels().len();
    tui.press("F").wait_for("F back").wait_for("Gcell/s").wait_for("parity ok");
    assert!(tui.pixels().len() > 3 * shared / 2 && !tui.screen().contains('╭'));
    tui.press("F").wait_for("time per iteration");
}

#[test]
fn the_change_after_a_seek_is_that_of_the_iteration_reached() {
    let dir = tempdir().unwrap();
    // Each Laplace iteration halves this wave, so the sixth takes its crest from 32 to 16.
    common::write_npy(&dir.path().join("wave.npy"), &[1, 4], &[1024.0, 0.0, -1024.0, 0.0]);
    for keys in ["n\tg6\r", "ng6\r\t"] {
        let mut tui = Tui::start(dir.path(), "wave.npy --stencil laplace --boundary wrap --device cpu").ready();
        tui.press(&keys.replace('\t', "\t\t")).wait_for("iteration 6 ");
        tui.wait_until("a change of 16", |tui| {
            tui.screen().lines().any(|line| line.contains("largest") && line.contains("─ 16 "))
        });
    }
}

#[test]
fn a_workgroup_that_goes_unused_is_mentioned() {
    let dir = tempdir().unwrap();
    Tui::start(dir.path(), &format!("{SMALL} --workgroup 8x8")).wait_for("--workgroup applies only");
    let output = common::command(dir.path(), "run --size 9 --workgroup 8x8").output().unwrap();
    assert!(common::stderr(&output).contains("--workgroup has no effect"));
    let output =
        common::command(dir.path(), "run --size 9 --workgroup 8x8 --strategy naive --device cpu").output().unwrap();
    assert!(common::stderr(&output).contains("the size of a workgroup has no effect"));
}

#[test]
fn counts_on_tiny_cells_are_not_taken_for_heights() {
    let dir = tempdir().unwrap();
    for (cell, label) in [("1e-7", "shaded, not to scale"), ("3000", "shaded, heights")] {
        let grid = format!("ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize {cell}\n400.5 900\n700 650\n");
        fs::write(dir.path().join("cells.asc"), grid).unwrap();
        let wkt = r#"PROJCS["local",GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],UNIT["metre",1]]"#;
        fs::write(dir.path().join("cells.prj"), wkt).unwrap();
        let mut tui = Tui::start_sized(dir.path(), "cells.asc --device cpu", 160, 50).ready();
        assert_eq!(tui.wait_for("? help").screen().contains("elevation"), cell == "3000");
        tui.press("S").wait_for(label);
    }
}

#[test]
fn deep_photographs_open_bright_and_unclipped() {
    let dir = tempdir().unwrap();
    let opened_range = |name: &str, pixel: fn(u32, u32) -> [u16; 3]| {
        image::ImageBuffer::from_fn(40, 40, |x, y| image::Rgb(pixel(x, y))).save(dir.path().join(name)).unwrap();
        Tui::start(dir.path(), &format!("{name} --device cpu")).ready().quit().remove(0)
    };
    let stars =
        opened_range("stars.png", |x, y| if (x, y) == (7, 7) { [60_000; 3] } else { [(500 + x + y) as u16; 3] });
    assert!(stars.contains("--range '2%,98%'"), "{stars}");
    let blue = opened_range("blue.png", |x, _| [0, 0, 1000 * x as u16]);
    assert!(blue.contains("--range 0,39000"), "{blue}");
}

#[test]
fn a_photograph_at_full_speed_is_grey_and_says_so() {
    let dir = tempdir().unwrap();
    image::RgbImage::from_pixel(30, 20, image::Rgb([200, 40, 0])).save(dir.path().join("red.png")).unwrap();
    let mut tui = Tui::start(dir.path(), "red.png --device cpu").ready();
    tui.press("+++++ ").wait_for("colours return on pause");
    tui.wait_until("grey", |tui| tui.pixels().iter().all(|&[red, _, blue]| red == blue)).press(" ");
    tui.wait_until("red", |tui| tui.pixels().iter().any(|&own| difference(own, [200, 40, 0]) <= 1));
}
