//! Values that are stored in a roundabout way, and what is said about them.

use crate::folder::{Folder, assert_near, ramp};

#[test]
fn packed_values_come_out_as_they_went_in() {
    let folder = Folder::new();
    for file in ["shuffled.fits", "heights.tif", "zstd.nc"] {
        assert_eq!(folder.cells(file), ramp(0.0), "{file}");
    }
    assert_near(&folder.cells("quantized.fits"), &ramp(0.0), 1e-3);
    folder.run("heights.tif -n 0 -o out.tif");
    assert_eq!(folder.cells("out.tif"), ramp(0.0));
}

#[test]
fn the_bands_of_a_jpeg_tiff_are_not_colours() {
    let folder = Folder::new();
    for count in 2..=4 {
        let expected: Vec<_> = (0..count).flat_map(|band| ramp(50.0 * band as f32)).collect();
        assert_near(&folder.cells(&format!("jpeg-{count}.tif --slice all")), &expected, 2.0);
    }
}

#[test]
fn units_with_markup_in_them_stay_text() {
    let folder = Folder::new();
    folder.run("markup.tif -o a.nc");
    folder.run("a.nc -o b.tif");
    for file in ["markup.tif", "a.nc", "b.tif"] {
        assert_eq!(folder.info(file)["units"], r#"ug/m3 (<2.5 µm) & "more""#, "{file}");
    }
}

#[test]
fn a_turned_photograph_stays_turned() {
    use image::ImageDecoder;
    use image::metadata::Orientation;
    let folder = Folder::new();
    folder.run("turned.jpg -o a.tif");
    folder.run("a.tif -n 0 -o b.png");
    folder.run("b.png -o c.png");
    let mut decoder = image::ImageReader::open(folder.path("c.png")).unwrap().into_decoder().unwrap();
    assert_eq!((decoder.dimensions(), decoder.orientation().unwrap()), ((6, 5), Orientation::Rotate90));
}

#[test]
fn bare_numbers_are_directions_where_their_name_and_their_range_say_so() {
    let folder = Folder::new();
    let cases = [("aspect.txt", "9 350", true), ("for_aspect.txt", "100 140", false), ("a.txt", "1 359", false)];
    for (name, text, is_direction) in cases {
        folder.write(name, text);
        assert_eq!(folder.info(name)["quantity"] == "direction", is_direction, "{name}: {text}");
    }
    assert!(folder.run("a.txt").contains("--quantity direction"));
    assert_eq!(folder.info("wind.nc")["quantity"], "direction");
}

#[test]
fn each_band_keeps_its_own_unit_or_none() {
    let folder = Folder::new();
    folder.run("units.tif --slice 1:3 -o a.tif");
    assert_eq!(
        [folder.info("a.tif --slice 0")["units"].take(), folder.info("a.tif --slice 1")["units"].take()],
        ["K", "Pa"]
    );
    assert!(folder.run("units.tif --slice all -o a.nc").contains("differ in unit"));
    assert!(folder.info("a.nc")["units"].is_null());
}
