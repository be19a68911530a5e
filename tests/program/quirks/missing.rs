//! Every way in which a file says that a cell is missing.

use std::fs;

use crate::common::write_npy;
use crate::folder::{Folder, assert_near, holed, ramp};

#[test]
fn nodata_is_found_however_it_was_printed() {
    let folder = Folder::new();
    for file in ["nodata-short.tif", "nodata-wide.tif", "nodata-huge.tif", "nodata-was-f32.nc"] {
        assert_eq!(folder.cells(file), holed(0.0), "{file}");
    }
}

#[test]
fn a_mask_beside_a_raster_of_any_format_hides_cells() {
    let folder = Folder::new();
    assert_eq!(folder.cells("masked.tif"), holed(0.0));
    for name in ["a.png", "a.asc"] {
        folder.run(&format!("plain.tif -n 0 -o {name}"));
        fs::copy(folder.path("masked.tif.msk"), folder.path(&format!("{name}.msk"))).unwrap();
        assert_eq!(folder.cells(name), holed(0.0), "{name}");
    }
    folder.run("plain.tif --window 0,0,2,2 -o small.tif");
    fs::copy(folder.path("masked.tif.msk"), folder.path("small.tif.msk")).unwrap();
    assert!(folder.refusal("small.tif").contains("the .msk file beside it is 6×5"));
}

#[test]
fn gdals_notes_beside_a_raster_give_nodata_scale_and_units() {
    let folder = Folder::new();
    let band = "<NoDataValue>1.2E+01</NoDataValue><Offset>100</Offset><Scale>1</Scale><UnitType>K</UnitType>";
    folder.write(
        "plain.tif.aux.xml",
        format!("<PAMDataset><PAMRasterBand band=\"1\">{band}</PAMRasterBand></PAMDataset>"),
    );
    assert_eq!(folder.cells("plain.tif"), holed(100.0));
    assert_eq!(folder.info("plain.tif")["units"], "K");
    folder.write("plain.tif.aux.xml", "<PAMDataset><PAMRaster");
    assert!(folder.refusal("plain.tif").contains("plain.tif.aux.xml is damaged"));
}

#[test]
fn each_page_has_its_own_mask() {
    let mut second = ramp(0.0);
    second[0] = None;
    assert_eq!(Folder::new().cells("two-masks.tif --slice all"), [holed(0.0), second].concat());
}

#[test]
fn alpha_counts_wherever_it_stands_unless_there_is_nodata() {
    let folder = Folder::new();
    assert_eq!(folder.cells("alpha-between.tif --slice 2"), holed(0.0));
    assert!(folder.run("alpha-between.tif --slice 0").contains("band 1 is marked as alpha"));
    assert_eq!(folder.cells("nodata-over-alpha.tif --slice 0"), holed(0.0));
}

#[test]
fn a_colour_is_missing_only_where_every_channel_is() {
    let folder = Folder::new();
    let luma = |(i, grey): (usize, Option<f32>)| Some(0.7874 * grey? + if i < 6 { 0.0 } else { 21.26 });
    let expected: Vec<_> = holed(1.0).into_iter().enumerate().map(luma).collect();
    assert_near(&folder.cells("black-is-nodata.tif"), &expected, 1e-4);
    folder.run("black-is-nodata.tif --slice all -n 0 -o out.png");
    assert_near(&folder.cells("out.png"), &expected, 1e-4);
}

#[test]
fn bytes_are_unsigned_where_their_range_says_so() {
    assert_eq!(Folder::new().cells("unsigned.nc"), holed(200.0));
}

#[test]
fn an_esri_grid_has_a_default_nodata() {
    let folder = Folder::new();
    folder.write("a.asc", "ncols 2\nnrows 1\n-9999 5");
    assert_eq!(folder.cells("a.asc"), [None, Some(5.0)]);
    folder.write("a.asc", "ncols 2\nnrows 1\nNODATA_value 5\n-9999 5");
    assert_eq!(folder.cells("a.asc"), [Some(-9999.0), None]);
}

#[test]
fn an_undeclared_marker_is_missing_unless_it_is_kept() {
    let folder = Folder::new();
    assert!(folder.run("voids.tif").contains("-32768"));
    for marker in [-999.9, -8888.0, -9999.0, -32768.0, 1e20, -1e34, f32::MIN, f32::MAX, -3.4e38] {
        // Long enough for the vector loop, and for its remainder.
        for place in [3, 39] {
            let mut values: Vec<f32> = (0..40).map(|i| 200.0 * i as f32).collect();
            values[place] = marker;
            write_npy(&folder.path("a.npy"), &[4, 10], &values);
            assert_eq!(folder.cells("a.npy")[place], None, "{marker}");
            assert_eq!(folder.cells("a.npy --nodata none")[place], Some(marker));
        }
    }
    folder.write("high.txt", "100 120 9999");
    assert!(folder.run("high.txt").contains("add --nodata 9999") && folder.cells("high.txt")[2].is_some());
    folder.write("deep.txt", "-9999 -9500 -5000 -100");
    assert_eq!(folder.run("deep.txt"), "");
}

#[test]
fn a_valid_cell_is_written_out_of_gdals_reach_of_nodata() {
    let folder = Folder::new();
    let nodata = -9999f32;
    write_npy(&folder.path("a.npy"), &[1, 3], &[nodata.next_down(), nodata, nodata.next_up()]);
    folder.run("a.npy -n 0 -o a.asc");
    for cell in folder.cells("a.asc") {
        // GDAL's rule is two steps of f32 times the sum of both values.
        let distance = (cell.unwrap() - nodata).abs();
        assert!(distance > 4.0 * f32::EPSILON * 9999.0 && distance < 0.02, "{cell:?}");
    }
}

#[test]
fn the_mask_at_the_end_of_a_jpeg_hides_cells() {
    let missing: Vec<bool> = Folder::new().cells("masked.jpg").iter().map(Option::is_none).collect();
    assert_eq!(missing, holed(0.0).iter().map(Option::is_none).collect::<Vec<_>>());
}
