//! Reading and choosing, `info` and `diff`, on the files that tests/inputs/make.py wrote.

use std::fs;
use std::process::Command;

use crate::common::{command, input, json, read_npy, refuse, stderr, succeed, write_npy};

const CUBES: [&str; 12] = [
    "fortran.npy",
    "two.npz --field heat",
    "rgba.png",
    "strips.tif",
    "tiles.tif",
    "big.tif",
    "lerc.tif",
    "imagej.tif",
    "classic.nc",
    "hdf5.nc",
    "cube.fits",
    "rice.fits",
];

fn here(args: &str) -> Command {
    command(&input(""), args)
}

/// The shape, and the values with `None` for missing.
fn read(args: &str) -> (Vec<u64>, Vec<Option<f32>>) {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out.npy");
    succeed(here(&format!("run {args} -n 0 --device cpu -o")).arg(&out));
    let (shape, values) = read_npy(&out);
    (shape, values.into_iter().map(|value| (!value.is_nan()).then_some(value)).collect())
}

fn cell(slice: usize, row: usize, col: usize) -> Option<f32> {
    ((row, col) != (1, 2)).then_some((100 * slice + 10 * row + col) as f32)
}

#[test]
fn every_format_gives_its_slices_and_windows() {
    let cube: Vec<_> = (0..90).map(|i| cell(i / 30, i / 6 % 5, i % 6)).collect();
    let window: Vec<_> = (0..6).map(|i| cell(2, 1 + i / 2, 2 + i % 2)).collect();
    for file in CUBES {
        assert_eq!(read(&format!("{file} --slice all")), (vec![3, 5, 6], cube.clone()), "{file}");
        assert_eq!(read(&format!("{file} --slice 2 --window 1,2,3,2")), (vec![3, 2], window.clone()), "{file}");
    }
    for file in ["table.csv", "grid.asc", "grid.asc.gz", "grey16.png"] {
        assert_eq!(read(file), (vec![5, 6], cube[..30].to_vec()), "{file}");
    }
    assert!((read("grey.jpg").1[29].unwrap() - 45.0).abs() <= 2.0);
}

#[test]
fn colour_is_luma_with_a_notice() {
    assert_eq!(read("rgba.png").1[0], Some(85.96));
    assert!(stderr(&here("info rgba.png").output().unwrap()).contains("luma"));
}

#[test]
fn nodata_is_one_more_missing_value() {
    assert_eq!(read("two.npz --field cold --nodata -1").1[..3], [Some(0.0), None, Some(-2.0)]);
    let scratch = tempfile::tempdir().unwrap();
    write_npy(&scratch.path().join("a.npy"), &[1, 3], &[-9999.9, 1.0, f32::NEG_INFINITY]);
    assert_eq!(json(&mut command(scratch.path(), "info a.npy --nodata -9999.9"))["fields"][0]["missing"], 2);
}

#[test]
fn a_choice_is_never_guessed() {
    for (args, cause) in [
        ("two.npz", "choose one with --field: heat, cold"),
        ("two.npz --field warm", "has no field warm; it holds: heat, cold"),
        ("classic.nc", "--slice I (time 0 to 2)"),
        ("classic.nc --slice 3", "time runs from 0 to 2"),
        ("classic.nc --slice 0,0", "expected I (time 0 to 2)"),
        ("grid.asc --window 3,0,3,1", "reaches outside"),
        ("grid.asc --size 4", "not the 4×4 of --size"),
    ] {
        let message = refuse(&mut here(&format!("run {args}")));
        assert!(message.contains(cause) && message.lines().count() == 1, "{args}: {message}");
    }
}

#[test]
fn info_gives_the_place_and_the_cell_size() {
    for (file, cell_size, first_cell) in [
        ("strips.tif", "30 m × 30 m", "x 500015 m y 4099985 m"),
        ("grid.asc", "30 × 30", "x 500015 y 4099985"),
        ("imagej.tif", "0.5 µm × 0.5 µm", "x 0.25 µm y 2.25 µm"),
        ("hdf5.nc", "60° × 1°", "0°E 58°N"),
        // As astropy.wcs computes it.
        ("cube.fits", "0.1° × 0.1°", "RA 155.23886° DEC +63.66800°"),
    ] {
        let field = &json(&mut here(&format!("info {file}")))["fields"][0];
        assert_eq!([&field["cell_size"]["text"], &field["first_cell"]], [cell_size, first_cell], "{file}");
    }
    let listing = succeed(&mut here("info classic.nc"));
    assert!(
        ["field heat", "time 3", "units      K", "0 to 245"].iter().all(|fact| listing.contains(fact)),
        "{listing}"
    );
}

#[test]
fn standard_input_is_read_by_content() {
    for file in ["tiles.tif", "hdf5.nc", "rice.fits", "grid.asc.gz"] {
        let piped = json(here("info -").stdin(fs::File::open(input(file)).unwrap()));
        assert_eq!(piped["fields"], json(&mut here(&format!("info {file}")))["fields"]);
    }
}

#[test]
fn lost_digits_are_reported() {
    let scratch = tempfile::tempdir().unwrap();
    for (text, loses) in [("0.1 27.80985", false), ("16777217 1", true), ("1234.56789012 1", true)] {
        fs::write(scratch.path().join("a.txt"), text).unwrap();
        assert_eq!(
            stderr(&command(scratch.path(), "info a.txt").output().unwrap()).contains("digits"),
            loses,
            "{text}"
        );
    }
}

#[test]
fn diff_finds_the_largest_difference_and_unmatched_holes() {
    assert!(succeed(&mut here("diff tiles.tif hdf5.nc --slice all")).starts_with("same"));
    succeed(&mut here("diff two.npz grid.asc --field heat --slice 0"));
    assert!(refuse(&mut here("diff tiles.tif grid.asc --slice all")).contains("the shapes differ"));

    let scratch = tempfile::tempdir().unwrap();
    for (name, text) in [("a", "1 2\n3 -100"), ("b", "1 2\n3.5 -100"), ("c", "1 NA\n3 -100")] {
        fs::write(scratch.path().join(name), text).unwrap();
    }
    let diff = |args: &str| {
        let output = command(scratch.path(), &format!("diff --json {args}")).output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap())
    };
    let (status, report) = diff("a b");
    assert_eq!((status, &report["max_error"], &report["row"], &report["col"]), (1, &0.5.into(), &1.into(), &0.into()));
    assert_eq!([diff("a b --tolerance 0.0051").0, diff("a b --tolerance 0.0049").0], [0, 1]);
    let (status, report) = diff("a c --tolerance 1");
    assert_eq!((status, &report["missing_in_one"], &report["first_missing_in_one"]["col"]), (1, &1.into(), &1.into()));
}
