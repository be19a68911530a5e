//! Each recipe of the manual, run as it is printed, on small files of the same names. Those with a picture are in
//! `python/tests/test_recipes.py`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::common::{BINARY, files_in, succeed};
use crate::folder::{Folder, assert_near};

/// Runs the commands under `heading`, after copying each input to its name in the recipe.
fn cook(heading: &str, inputs: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (input, name) in inputs {
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        fs::copy(folder.path(input), folder.path(name)).unwrap();
    }
    follow(&folder, heading);
    folder
}

fn follow(folder: &Folder, heading: &str) {
    let (_, recipe) = include_str!("../../../docs/recipes.md").split_once(&format!("## {heading}\n")).unwrap();
    let (script, _) = recipe.split_once("```sh\n").unwrap().1.split_once("```").unwrap();
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
    succeed(Command::new("sh").args(["-ec", script]).current_dir(folder.path("")).env("PATH", path));
}

#[test]
fn an_sst_anomaly() {
    let folder = cook("An SST anomaly", &[("ocean4.nc", "sst.nc")]);
    let choice = "sst.nc --field sst --slice all";
    let pairs =
        folder.cells(choice).into_iter().zip(folder.result(&format!("{choice} --sigma 2deg --boundary x=wrap")));
    assert_near(
        &folder.cells("anomaly.nc --slice all"),
        &pairs.map(|(sst, mean)| Some(sst? - mean?)).collect::<Vec<_>>(),
        1e-4,
    );
}

#[test]
fn a_relief_model() {
    let folder = cook("A local relief model as a COG", &[("masked.tif", "dem.tif")]);
    // A slope has no relief, but for the reflections at its edges, which cancel.
    assert!(folder.info("relief.tif")["mean"].as_f64().unwrap().abs() < 1e-4);
    assert_eq!(folder.info("relief.tif")["first_cell"], folder.info("dem.tif")["first_cell"]);
    assert!(folder.text("relief.tif").contains("LAYOUT=IFDS_BEFORE_DATA"));
}

#[test]
fn a_band_pass() {
    let folder = cook("A band-pass", &[("masked.tif", "dem.tif")]);
    let pairs = folder.result("dem.tif --sigma 30m").into_iter().zip(folder.result("dem.tif --sigma 240m"));
    assert_near(&folder.cells("band.tif"), &Vec::from_iter(pairs.map(|(fine, wide)| Some(fine? - wide?))), 1e-4);
}

#[test]
fn a_z_stack() {
    let folder = cook("A z-stack", &[("z.tif", "cells.tif")]);
    let [before, after] = ["cells.tif", "smooth.tif"].map(|name| folder.info(name));
    assert!(["type", "dimensions", "cell_size"].iter().all(|key| before[key] == after[key]), "{after}");
    assert!(after["max"].as_f64() < before["max"].as_f64() && folder.text("smooth.tif").contains("IJIJ"));
}

#[test]
fn a_folder_of_days() {
    let folder = cook("A folder of days", &[("ocean.nc", "days/1.nc"), ("ocean4.nc", "days/2.nc")]);
    assert_eq!(files_in(&folder.path("smooth")), ["1.nc", "2.nc"]);
    let expected = folder.result("ocean.nc --field v --slice all --mask-field sea --sigma 2");
    assert_near(&folder.cells("smooth/2.nc --field v --slice all"), &expected, 1e-4);
    assert_eq!(folder.info("smooth/1.nc --field sst"), folder.info("ocean.nc --field sst"));
}

#[test]
fn a_mosaic() {
    let folder = Folder::new();
    fs::copy(folder.path("masked.tif"), folder.path("dem.tif")).unwrap();
    fs::create_dir(folder.path("tiles")).unwrap();
    folder.run("dem.tif -n 0 --window 0,0,5,3 -o tiles/west.tif");
    folder.run("dem.tif -n 0 --window 0,3,5,3 -o tiles/east.tif");
    follow(&folder, "A mosaic of tiles without seams");
    for (tile, col) in [("west", 0), ("east", 3)] {
        let whole = folder.result("dem.tif --sigma 90m --result removed");
        let part = Vec::from_iter(whole.chunks(6).flat_map(|row| &row[col..col + 3]).copied());
        assert_near(&folder.cells(&format!("relief/{tile}.tif")), &part, 1e-4);
    }
}
