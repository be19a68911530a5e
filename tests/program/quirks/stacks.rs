//! Files of several slices.

use serde_json::{Value, json};

use crate::folder::{Folder, holed, ramp};

#[test]
fn each_page_has_its_own_nodata_scale_and_place() {
    let folder = Folder::new();
    let negated = holed(0.0).into_iter().map(|cell| Some(-cell?)).collect();
    assert_eq!(folder.cells("pages.tif --slice all"), [holed(0.0), negated, ramp(0.0)].concat());
    assert!(folder.info("pages.tif --slice 2")["first_cell"].as_str().unwrap().contains("2015"));
}

#[test]
fn a_part_of_the_input_does_not_replace_the_whole() {
    let folder = Folder::new();
    for (file, part) in [
        ("pages.tif", "--slice 1"),
        ("hours.nc", "--slice 1:3"),
        ("spectra.fits", "--slice 3"),
        ("black-is-nodata.tif", "--slice luma"),
        ("plain.tif", "--window 0,0,2,2"),
    ] {
        let before = folder.text(file);
        assert!(folder.refusal(&format!("{file} {part} -o {file} --force")).contains("would be lost"), "{file}");
        assert_eq!(folder.text(file), before);
    }
}

#[test]
fn even_spacings_are_found() {
    let folder = Folder::new();
    let even = |step: f64, unit: &str| json!({ "step": step, "unit": unit });
    for (input, expected) in [
        ("z.tif", vec![even(2.0, "s"), even(0.5, "um")]),
        ("z.ome.tif", vec![even(250.0, "nm")]),
        ("spectra.fits", vec![even(2e6, "Hz")]),
        ("hours.nc", vec![Value::Null]),
        ("hours.nc --slice 0:3", vec![even(6.0, "hours")]),
    ] {
        let dimensions = folder.info(input)["dimensions"].take();
        let found: Vec<Value> = dimensions.as_array().unwrap().iter().map(|own| own["spacing"].clone()).collect();
        assert_eq!(found, expected, "{input}");
    }
}
