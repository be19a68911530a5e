//! Choosing fields, exporting, and the command that is printed on quit.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use super::SMALL;
use super::pty::Tui;
use crate::common;

fn write_field(path: &Path, shape: &[u64]) {
    let values: Vec<f32> = (0..shape.iter().product()).map(|cell| (cell * cell % 97) as f32).collect();
    common::write_npy(path, shape, &values);
}

/// `globe.asc`, in cells of 10°.
fn write_globe(dir: &Path) {
    let header = "ncols 36\nnrows 18\nxllcorner -180\nyllcorner -90\ncellsize 10\n";
    let row: Vec<_> = (0..36).map(|col| (col * col % 7).to_string()).collect();
    fs::write(dir.join("globe.asc"), header.to_owned() + &(row.join(" ") + "\n").repeat(18)).unwrap();
    let wkt = r#"GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],UNIT["degree",0.0174532925199433]]"#;
    fs::write(dir.join("globe.prj"), wkt).unwrap();
}

pub fn png_text(path: &Path, key: &str) -> String {
    let png = png::Decoder::new(std::io::BufReader::new(fs::File::open(path).unwrap())).read_info().unwrap();
    png.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == key).unwrap().text.clone()
}

/// Runs a printed command in a real shell, and compares its result with `written`.
pub fn assert_repeats(dir: &Path, command: &str, written: &str) {
    let script = format!("smooth-tui() {{ \"$0\" \"$@\"; }}; {command} -o again.npy");
    common::succeed(Command::new("bash").current_dir(dir).args(["-c", &script, common::BINARY]));
    common::succeed(&mut common::command(dir, &format!("diff {written} again.npy --slice all")));
}

#[test]
fn the_printed_command_repeats_what_was_on_screen() {
    let dir = tempdir().unwrap();
    write_field(&dir.path().join("it's a $field.npy"), &[3, 30, 50]);
    for device in common::devices() {
        let mut tui = Tui::start(dir.path(), &format!("\"it's a \\$field.npy\" --device {device}")).ready();
        tui.press("nnn]").wait_for(" 1 50×30").press("sgn\rg9\rbi5\rodn").wait_for("iteration 9 ");
        let printed = tui.press(&format!("W{device}\r")).wait_for("wrote").quit();
        assert!(printed[0].contains("--slice 1 --sigma 5 --boundary mirror -n 9"), "{printed:?}");
        assert_repeats(dir.path(), &printed[0], &format!("{device}.npy"));
    }
}

#[test]
fn the_removed_view_writes_what_it_shows() {
    let dir = tempdir().unwrap();
    write_field(&dir.path().join("a.npy"), &[30, 50]);
    let mut tui = Tui::start(dir.path(), "a.npy --device cpu").ready();
    let printed = tui.press("vvn").wait_for("writes what was removed").press("Wb\r").wait_for("wrote").quit();
    assert!(printed[0].contains("--result removed"), "{printed:?}");
    assert_repeats(dir.path(), &printed[0], "b.npy");
}

#[test]
fn a_window_is_also_offered_for_the_whole_file() {
    let dir = tempdir().unwrap();
    write_field(&dir.path().join("big.npy"), &[40, 40]);
    let printed =
        Tui::start(dir.path(), "big.npy --window 5,5,10,20 --device cpu -n 2").wait_for("iteration 2 ").quit();
    assert_eq!(printed[0], "smooth-tui run big.npy --window 5,5,10,20 --apart --boundary reflect -n 2");
    assert_eq!(printed[2], "smooth-tui run big.npy --boundary reflect -n 2");
}

#[test]
fn a_hostile_name_is_shown_as_text_and_still_repeats() {
    let dir = tempdir().unwrap();
    // Other systems take only UTF-8.
    let name = OsStr::from_bytes(if cfg!(target_os = "linux") { b"\x1b]0;x\x07\xff.npy" } else { b"\x1b]0;x\x07.npy" });
    write_field(&dir.path().join(name), &[9, 9]);
    let mut tui = Tui::start_with(dir.path(), vec![name, "--device=cpu".as_ref()], &[]);
    let printed = tui.wait_for(r"\u{1b}]0;x").press("nw").wait_for("wrote").wait_for("iteration 1 ").quit();
    assert!(!tui.output().contains("\x1b]"));
    assert_repeats(dir.path(), &printed[0], "smooth-000001.npy");
}

#[test]
fn a_figure_records_its_parameters_and_replaces_no_file() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("smooth-000010.png"), "precious").unwrap();
    Tui::start(dir.path(), SMALL).press("nnnnnnnnnnvven").wait_for("exported smooth-000010-2.png");
    assert_eq!(fs::read(dir.path().join("smooth-000010.png")).unwrap(), b"precious");
    let texts = ["iteration", "boundary", "view"].map(|key| png_text(&dir.path().join("smooth-000010-2.png"), key));
    assert_eq!(texts, ["10", "fixed", "removed"]);
}

#[test]
fn the_parity_error_is_exported_only_once_it_is_known() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    tui.press("nvvve").wait_for("press p first").press("n").wait_for("iteration 2 ");
    tui.press("R").wait_for("press p first").press("p").wait_for("parity ok").press("e").wait_for("exported").quit();
    let files: Vec<_> = dir.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(files, ["smooth-000002.png"]);
}

#[test]
fn rows_and_columns_are_the_files_under_a_window() {
    let dir = tempdir().unwrap();
    let values: Vec<f32> = (0..100 * 100).map(|cell| cell as f32).collect();
    common::write_npy(&dir.path().join("ramp.npy"), &[100, 100], &values);
    let mut tui = Tui::start(dir.path(), "ramp.npy --window 30,50,10,20 --device cpu");
    tui.wait_for("row 35 col 60 = 3560").press("e").wait_for("exported").press("\t").wait_for("along row 35");
    assert_eq!(png_text(&dir.path().join("smooth-000000.png"), "window"), "30,50,10,20");
}

#[test]
fn a_width_keeps_its_unit_until_it_is_stepped() {
    let dir = tempdir().unwrap();
    write_globe(dir.path());
    let mut tui = Tui::start(dir.path(), "globe.asc --device cpu").ready();
    tui.press("i1500km\r").wait_for("x=wrap").press("n").wait_for("σ 1500km").wait_for("iteration 1 ");
    let printed = tui.press("Wshown.npy\r").wait_for("wrote").quit();
    assert_eq!(printed, ["smooth-tui run globe.asc --sigma 1500km -n 1"]);
    assert_repeats(dir.path(), &printed[0], "shown.npy");

    for (keys, shown, option) in [("n", "FWHM 30deg", "--fwhm 30deg"), (">n", "σ 1.5 cells a step", "--sigma 1.5")] {
        let mut tui = Tui::start(dir.path(), "globe.asc --fwhm 30deg --device cpu").ready();
        let printed = tui.press(keys).wait_for(shown).wait_for("iteration 1 ").quit();
        assert_eq!(printed, [format!("smooth-tui run globe.asc {option} --boundary x=wrap,y=reflect -n 1")]);
    }
}

#[test]
fn a_length_is_stepped_sought_and_checked_on_a_globe() {
    let dir = tempdir().unwrap();
    write_globe(dir.path());
    for stencil in ["gaussian", "diffusion"] {
        let options = format!("globe.asc --stencil {stencil} --sigma 700km --check --device cpu");
        let mut tui = Tui::start(dir.path(), &options).ready();
        tui.press(">g4\r").wait_for("σ 1000km").wait_for("iteration 4 ").wait_for("parity ok");
        let printed = tui.press(&format!("W{stencil}.npy\r")).wait_for("wrote").quit();
        assert_repeats(dir.path(), &printed[0], &format!("{stencil}.npy"));
    }
}

#[test]
fn the_boundaries_go_round_where_the_poles_make_them_alike() {
    let dir = tempdir().unwrap();
    write_globe(dir.path());
    let mut tui = Tui::start(dir.path(), "globe.asc --sigma 900km --device cpu").ready();
    let printed = tui.press("ooon").wait_for("iteration 1 ").quit();
    assert!(printed[0].contains("--boundary wrap "), "{printed:?}");
}

#[test]
fn the_command_for_the_whole_globe_keeps_a_windows_width() {
    let dir = tempdir().unwrap();
    write_globe(dir.path());
    // A radius makes it a width on the grid: 10° is two cells of the parallel at 60°.
    for (options, whole) in [("", "--sigma 1111.9508km -n 1"), ("--radius 3", "--sigma x=2.0000")] {
        let options = format!("globe.asc --window 0,0,6,6 --sigma 1111.9508km {options} -n 1 --device cpu");
        let printed = Tui::start(dir.path(), &options).wait_for("iteration 1 ").quit();
        let command = printed.last().unwrap().replace("1.99999", "2.0000");
        assert!(command.starts_with(&format!("smooth-tui run globe.asc {whole}")), "{printed:?}");
    }
}

#[test]
fn a_global_grid_wraps_and_keeps_its_coordinates_in_view() {
    let dir = tempdir().unwrap();
    write_globe(dir.path());
    let mut tui = Tui::start(dir.path(), "globe.asc --device cpu").ready();
    tui.wait_for("n applies σ").wait_for("x=wrap,y=reflect").resize(64, 24);
    tui.wait_until("the coordinates", |tui| {
        let screen = tui.screen();
        screen.contains("5°E 5°S") && screen.contains("x=wrap,y=reflect")
    });
}

#[test]
fn the_status_line_names_the_slice() {
    let dir = tempdir().unwrap();
    let name = "a-name-so-long-that-the-header-has-no-room-for-more.npy";
    write_field(&dir.path().join(name), &[3, 8, 8]);
    let mut tui = Tui::start(dir.path(), &format!("{name} --device cpu")).ready();
    tui.resize(80, 24).press("n]]").wait_until("the slice", |tui| {
        tui.screen().lines().any(|line| line.contains("reflect") && line.contains(" 2/2"))
    });
}

#[test]
fn quitting_completes_exports_and_the_recording() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    tui.press("R").wait_for("REC").press("n").wait_for("iteration 1 ").press("ne").quit();
    assert!(dir.path().join("smooth-000002.png").is_file());
    let mut gif = gif::Decoder::new(fs::File::open(dir.path().join("smooth-000000.gif")).unwrap()).unwrap();
    assert_eq!(std::iter::from_fn(|| gif.read_next_frame().unwrap().map(|_| ())).count(), 3);
}

#[test]
fn a_hang_up_completes_the_recording() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    // Exports are written in turn, so the figure shows that the two frames are.
    tui.press("R").wait_for("REC").press("n").wait_for("iteration 1 ").press("e").wait_for("exported");
    tui.signal(rustix::process::Signal::HUP);
    assert!(!tui.wait_for_exit().success());
    let gif = gif::Decoder::new(fs::File::open(dir.path().join("smooth-000000.gif")).unwrap()).unwrap();
    assert_eq!((gif.into_iter().map(Result::unwrap).count(), dir.path().read_dir().unwrap().count()), (2, 2));
}

#[test]
fn a_failed_export_is_a_status_line() {
    let dir = tempdir().unwrap();
    let mut tui = Tui::start(dir.path(), SMALL).ready();
    tui.press("Wnowhere/a.npy\r").wait_for("cannot write nowhere/a.npy");
    fs::remove_dir(dir.path()).unwrap();
    tui.press("R").wait_for("the recording has failed").wait_until("its end", |tui| !tui.screen().contains("REC"));
    tui.press("G").wait_for("only one slice");
    tui.press("e").wait_for("cannot write smooth-000000.png").press("n").wait_for("iteration 1 ").quit();
}

#[test]
fn a_file_of_several_fields_shows_the_first_beside_the_picker() {
    let dir = tempdir().unwrap();
    let mut archive = zip::ZipWriter::new(fs::File::create(dir.path().join("two.npz")).unwrap());
    for (name, shape) in [("depth.npy", [8, 9]), ("speed.npy", [6, 7])] {
        write_field(&dir.path().join(name), &shape);
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&fs::read(dir.path().join(name)).unwrap()).unwrap();
    }
    archive.finish().unwrap();
    let mut tui = Tui::start(dir.path(), "two.npz --device cpu");
    tui.wait_for("pick a field")
        .wait_for("two.npz depth 9×8")
        .wait_for(" = ")
        .press("j\r")
        .wait_for("two.npz speed 7×6");
    tui.press("nnfk\r").wait_for("two.npz depth 9×8").wait_for("iteration 2 ");
    assert_eq!(tui.quit(), ["smooth-tui run two.npz --field depth --boundary reflect -n 2"]);
}

#[test]
fn a_repeated_meridian_follows_the_boundary_that_keys_choose() {
    let input = common::input("quirks/meridian-twice.nc");
    for (options, keys, boundary) in
        [("--boundary reflect", "o", "x=wrap,y=reflect"), ("", "o", "mirror"), ("--boundary wrap", "o", "zero")]
    {
        let dir = tempdir().unwrap();
        fs::copy(&input, dir.path().join("in.nc")).unwrap();
        let mut tui = Tui::start(dir.path(), &format!("in.nc --device cpu {options}")).ready();
        let printed = tui.press(&format!("nn{keys}nWout.npy\r")).wait_for("wrote").quit();
        assert!(printed[0].contains(&format!("--boundary {boundary} -n 3")), "{printed:?}");
        assert_repeats(dir.path(), &printed[0], "out.npy");
    }
}

#[test]
fn the_inputs_own_name_gets_a_number_and_only_the_slice() {
    let dir = tempdir().unwrap();
    fs::copy(common::input("stacks/ocean.nc"), dir.path().join("in.nc")).unwrap();
    let printed =
        Tui::start(dir.path(), "in.nc --device cpu").ready().press("nWin.nc\r").wait_for("wrote in-2.nc").quit();
    assert_repeats(dir.path(), &printed[0], "in-2.nc");
}
