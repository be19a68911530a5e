//! Many files in one run.

use std::fs;

use serde_json::Value;

use crate::common::{files_in, stderr};
use crate::folder::Folder;

#[test]
fn a_bad_file_is_reported_and_the_rest_are_done() {
    let folder = Folder::new();
    folder.write("cut.nc", &fs::read(folder.path("ocean.nc")).unwrap()[..300]);
    let run = folder
        .command("run ocean.nc cut.nc ocean4.nc --field u --slice all --device cpu -o out/ --json")
        .output()
        .unwrap();
    let said = stderr(&run);
    assert_eq!(run.status.code(), Some(2));
    assert!(said.contains("cut.nc") && said.contains("1 of 3") && said.matches("leaves out").count() == 1, "{said}");
    let lines = String::from_utf8(run.stdout).unwrap();
    let files: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["file"].take()).collect();
    assert_eq!(files, ["ocean.nc", "ocean4.nc"]);
    assert_eq!(files_in(&folder.path("out")), ["ocean.nc", "ocean4.nc"]);
    assert_eq!(folder.cells("out/ocean4.nc --slice all"), folder.result("ocean4.nc --field u --slice all"));
    assert!(folder.text("out/ocean.nc").contains("run ocean.nc --field"), "the history names only its own input");
}

#[test]
fn what_would_collide_is_refused_before_any_work() {
    let folder = Folder::new();
    fs::create_dir(folder.path("other")).unwrap();
    fs::copy(folder.path("plain.tif"), folder.path("other/plain.tif")).unwrap();
    for (args, cause) in [
        ("feet.tif plain.tif other/plain.tif -o out/", "would both be written"),
        ("feet.tif plain.tif -o out", "need a folder"),
        ("feet.tif plain.tif -o out/ --png a.png", "describes one file"),
        ("feet.tif plain.tif --mask plain.tif -o ./ --force", "is the mask"),
        ("feet.tif plain.tif -o ./", "add --force"),
    ] {
        assert!(folder.refusal(args).contains(cause), "{args}");
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn one_file_goes_into_a_folder_too_under_a_name_that_can_be_written() {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    folder.run("masked.jpg -o out");
    folder.run("plain.tif masked.tif --mask masked.tif -o out");
    assert_eq!(files_in(&folder.path("out")), ["masked.png", "masked.tif", "plain.tif"]);
    assert!(folder.text("out/plain.tif").contains("plain.tif --mask masked.tif -o"));
}
