//! Choosing by eye: six widths, the divider, typed options, and how a file opens.

use std::f64::consts::TAU;
use std::fs;
use std::path::Path;

use tempfile::tempdir;

use super::files::assert_repeats;
use super::pty::Tui;
use crate::common;

/// `wave.asc`: 64 by 64 cells of 10 m, with four waves along a row that reflect into each other.
pub fn write_wave(dir: &Path) {
    let row = Vec::from_iter((0..64).map(|col| format!("{:.2}", 100.0 * (TAU * (f64::from(col) + 0.5) / 16.0).cos())));
    let header = "ncols 64\nnrows 64\nxllcorner 0\nyllcorner 0\ncellsize 10\n";
    fs::write(dir.join("wave.asc"), header.to_owned() + &(row.join(" ") + "\n").repeat(64)).unwrap();
    let wkt = r#"PROJCS["local",GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],UNIT["metre",1]]"#;
    fs::write(dir.join("wave.prj"), wkt).unwrap();
}

#[test]
fn six_widths_show_the_variance_that_they_remove_and_a_key_takes_one() {
    let dir = tempdir().unwrap();
    write_wave(dir.path());
    let mut tui = Tui::start(dir.path(), "wave.asc --device cpu").ready();
    // A wave of k radians a cell keeps exp(−σ²k²) of its variance.
    tui.wait_for("┤ 100 m").press("C").wait_for("2 σ 10 m removes 14 %").wait_for("3 σ 20 m removes 46 %");
    tui.wait_for("4 σ 50 m removes 98 %").press(">").wait_for("1 σ 10 m").press("2").wait_for("iteration 1 ");
    tui.wait_for("Gcell/s");
    let printed = tui.wait_for("σ 20m a step").press("Wout.npy\r").wait_for("wrote").quit();
    assert!(printed[0].contains("--sigma 20m --boundary reflect -n 1"), "{printed:?}");
    assert_repeats(dir.path(), &printed[0], "out.npy");
}

#[test]
fn typed_options_are_recomputed_and_printed() {
    let dir = tempdir().unwrap();
    write_wave(dir.path());
    let cases = [
        (":--pre\t20\r", "preserve 20", "--sigma 2 --preserve 20 --boundary reflect -n 1"),
        (":--stencil la\t --boundary wrap\r", "laplace a step", "--stencil laplace --boundary wrap -n 1"),
        (":--fwhm 50m -n 3\r", "iteration 3 ", "--fwhm 50m --boundary reflect -n 3"),
        (":--quantity direction\r", "cyclic", "--quantity direction -n 1"),
        (":--result removed\r", "removed: start", "-n 1 --result removed"),
        (":--nodata 98.08\r", "= missing", "--nodata 98.08"),
    ];
    for (number, (keys, shown, option)) in cases.into_iter().enumerate() {
        // The keys come before the file is open, and a q among them is a letter.
        let mut tui = Tui::start(dir.path(), "wave.asc --sigma 2 -n 1 --device cpu");
        let printed = tui.press(keys).wait_for(shown).press(&format!("W{number}.npy\r")).wait_for("wrote").quit();
        assert!(printed[0].contains(option), "{printed:?}");
        assert_repeats(dir.path(), &printed[0], &format!("{number}.npy"));
    }
}

#[test]
fn a_refused_option_changes_nothing_and_loses_no_key() {
    let dir = tempdir().unwrap();
    write_wave(dir.path());
    let mut tui = Tui::start(dir.path(), "wave.asc --sigma 2 --device cpu").ready();
    tui.press(":--preserve x\r").wait_for("--preserve: expected a number");
    tui.press(":--boundary wrap --sigma 2deg\rn").wait_for("not an angle").wait_for("iteration 1 ");
    assert!(tui.quit()[0].contains("wave.asc --sigma 2 --boundary reflect -n 1"));
}

#[test]
fn a_width_along_a_stack_can_be_typed_and_keeps_its_unit() {
    let dir = tempdir().unwrap();
    fs::copy(common::input("quirks/z.ome.tif"), dir.path().join("z.ome.tif")).unwrap();
    let mut tui = Tui::start(dir.path(), "z.ome.tif --device cpu").ready();
    tui.press(":--sigma x=1,y=1,z=0.4um\r>").wait_for("σ 1.5 ").wait_for(" (z 0.4um) a step").wait_for("iteration 1 ");
    let printed = tui.press("Wout.npy\r").wait_for("wrote").quit();
    assert!(printed[0].contains("--sigma x=1.5,y=1.5,z=0.4um"), "{printed:?}");
    assert_repeats(dir.path(), &printed[0], "out.npy");
}

#[test]
fn a_large_signed_field_opens_centred_on_zero_with_a_width_that_shows() {
    let dir = tempdir().unwrap();
    let values = Vec::from_iter((0..192 * 192).map(|cell| (cell % 192 - 72) as f32));
    common::write_npy(&dir.path().join("anomaly.npy"), &[192, 192], &values);
    let printed = Tui::start(dir.path(), "anomaly.npy --device cpu").ready().wait_for("n applies σ 3 cells").quit();
    assert!(
        printed[0].ends_with("--sigma 3 --boundary reflect -n 0 --colormap diverging --range -119,119"),
        "{printed:?}"
    );
}

#[test]
fn a_photograph_is_upright_on_screen_and_in_a_figure() {
    use image::ImageEncoder;
    let dir = tempdir().unwrap();
    // Stored red on the left and blue on the right, to be turned a quarter clockwise.
    let mut encoder = image::codecs::png::PngEncoder::new(fs::File::create(dir.path().join("turned.png")).unwrap());
    encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec()).unwrap();
    encoder.write_image(&[255, 0, 0, 0, 0, 255], 2, 1, image::ExtendedColorType::Rgb8).unwrap();
    let is_red_above_blue = |pixels: Vec<[u8; 3]>| {
        let is_red = |own: &&[u8; 3]| own[0] > 250 && own[2] < 5;
        let first_blue = pixels.iter().position(|own| own[0] < 5 && own[2] > 250).unwrap_or(0);
        // A line of half blocks can have both.
        pixels[..first_blue].iter().filter(is_red).count() > 10 * pixels[first_blue..].iter().filter(is_red).count()
    };
    let mut tui = Tui::start(dir.path(), "turned.png --device cpu").ready();
    tui.wait_until("red above blue", |tui| is_red_above_blue(tui.pixels()));
    tui.wait_for("row 0 col 1").press("k").wait_for("row 0 col 0").press("e").wait_for("exported");
    let figure = image::open(dir.path().join("smooth-000000.png")).unwrap().to_rgb8();
    assert!(is_red_above_blue(figure.pixels().map(|pixel| pixel.0).collect()));
}

#[test]
fn a_typed_smoothing_leaves_iteration_0_and_no_other() {
    let dir = tempdir().unwrap();
    write_wave(dir.path());
    let cases =
        [(":--preserve 20\r", 1), ("nnn:--preserve 20\r", 3), (":--preserve 20 -n 0\r", 0), (":--coarsen 2\r", 0)];
    for (keys, iteration) in cases {
        let mut tui = Tui::start(dir.path(), "wave.asc --device cpu");
        tui.press(keys).press("w").wait_for(&format!("wrote smooth-00000{iteration}")).quit();
    }
}

#[test]
fn the_six_widths_wait_for_a_slice_that_is_on_its_way() {
    let mut tui = Tui::start(&common::input("stacks"), "ocean.nc --device cpu").ready();
    tui.press("]C").wait_for("Enter takes").wait_for("removes").press("2").wait_for("iteration 1 ");
    assert!(tui.quit()[0].contains("--slice 0,1 --sigma "));
}
