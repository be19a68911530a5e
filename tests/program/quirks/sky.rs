//! The headers of FITS outputs: windows, inheritance, tables and beams.

use fitskit::{FitsFile, Hdu, Header, HeaderValue, ImageData, PixelData};

use crate::folder::{Folder, assert_near};

const ARCSEC: f64 = 1.0 / 3600.0;

fn headers(folder: &Folder, name: &str) -> Vec<Header> {
    FitsFile::from_file(folder.path(name)).unwrap().hdus.into_iter().map(|hdu| hdu.header).collect()
}

#[test]
fn an_extension_inherits_neither_position_nor_unit() {
    let folder = Folder::new();
    folder.run("extensions.fits --field SCI --window 1,2,3,3 -o out.fits");
    let header = &headers(&folder, "out.fits")[0];
    assert_eq!(header.get_string("OBSERVER"), Some("someone"));
    assert!(header.find("CD1_1").is_none() && header.find("BUNIT").is_none());
    let numbers = ["CRPIX1", "CRPIX2", "CNPIX1", "CNPIX2"].map(|key| header.get_float(key).unwrap());
    assert_eq!(numbers, [1.0, 1.0, 702.0, 901.0]);
}

#[test]
fn distortion_tables_come_along_and_move_with_a_window() {
    let folder = Folder::new();
    folder.run("distorted.fits --window 1,2,3,3 -o out.fits");
    let tables = headers(&folder, "out.fits").split_off(1);
    assert_eq!(tables.len(), 2);
    for table in tables {
        assert_eq!(table.get_string("EXTNAME"), Some("WCSDVARR"));
        assert_eq!(["CRVAL1", "CRVAL2"].map(|key| table.get_float(key).unwrap()), [-1.0, 0.0]);
    }
}

/// A source of peak 1 with these full widths along x and y, on 49 × 49 cells.
fn source(x: f32, y: f32) -> Vec<f32> {
    let at = |i: i32| ((i % 49 - 24) as f32 / x).powi(2) + ((i / 49 - 24) as f32 / y).powi(2);
    (0..49 * 49).map(|i| 16f32.powf(-at(i))).collect()
}

/// The beam is 12 arcsec from east to west, and 4 from north to south, on cells of 1 arcsec.
fn write_radio_image(folder: &Folder, units: &str, more: &[(&str, HeaderValue)]) {
    let mut hdu = Hdu::primary_image(ImageData::new(vec![49, 49], PixelData::F32(source(12.0, 4.0))));
    for (key, text) in [("CTYPE1", "RA---SIN"), ("CTYPE2", "DEC--SIN"), ("BUNIT", units)] {
        hdu.header.set(key, HeaderValue::String(text.into()), None);
    }
    for (key, value) in
        [("CDELT1", -ARCSEC), ("CDELT2", ARCSEC), ("BMAJ", 12.0 * ARCSEC), ("BMIN", 4.0 * ARCSEC), ("BPA", 90.0)]
    {
        hdu.header.set(key, HeaderValue::Float(value), None);
    }
    more.iter().for_each(|(key, value)| hdu.header.set(key, value.clone(), None));
    hdu.write_to(&mut std::fs::File::create(folder.path("radio.fits")).unwrap()).unwrap();
}

#[test]
fn a_point_source_keeps_its_flux_under_the_new_beam() {
    let folder = Folder::new();
    // Widths add in quadrature: 12 and 5 make 13, and 4 and 3 make 5. A temperature is not per beam, and falls.
    for (units, peak) in [("Jy/beam", 1.0), ("mJy beam-1", 1.0), ("K", 48.0 / 65.0)] {
        write_radio_image(&folder, units, &[]);
        let expected: Vec<_> = source(13.0, 5.0).into_iter().map(|value| Some(value * peak)).collect();
        let width = "--fwhm x=5arcsec,y=3000mas";
        let notices = folder.run(&format!("radio.fits {width} -o out.fits"));
        assert_eq!(notices.contains("a point source keeps its flux"), peak == 1.0, "{notices}");
        assert_near(&folder.cells("out.fits"), &expected, 1e-3);
        assert_near(&folder.result(&format!("radio.fits {width}")), &expected, 1e-3);
        let header = &headers(&folder, "out.fits")[0];
        let [major, minor, angle] = ["BMAJ", "BMIN", "BPA"].map(|key| header.get_float(key).unwrap());
        assert!((major / ARCSEC - 13.0).abs() < 0.01 && (minor / ARCSEC - 5.0).abs() < 0.01, "{major} {minor}");
        assert!((angle.abs() - 90.0).abs() < 1e-6, "{angle}");
    }
}

#[test]
fn a_beam_that_cannot_be_updated_gets_a_notice() {
    let folder = Folder::new();
    write_radio_image(&folder, "Jy/beam", &[]);
    assert_eq!(folder.run("radio.fits -n 0 -o out.fits"), "");
    for smoothing in ["--stencil laplace", "--sigma 5 --radius 3", "--until 1"] {
        assert!(folder.run(&format!("radio.fits {smoothing} -o out.fits")).contains("not updated"), "{smoothing}");
    }
    write_radio_image(&folder, "Jy/beam", &[("CASAMBM", HeaderValue::Logical(true))]);
    assert!(folder.run("radio.fits -o out.fits").contains("table of beams"));
}

#[test]
fn an_extension_keeps_its_beam_when_the_primary_image_is_smoothed() {
    let folder = Folder::new();
    let alone = folder.result("stokes.fits --field Q --sigma 2");
    // 4² + (2.355 × 2)² over 4².
    assert!(folder.run("stokes.fits --field 0 --sigma 2 -o stokes.fits --force").contains("multiplied by 2.3858"));
    assert_eq!(folder.result("stokes.fits --field Q --sigma 2"), alone);
}

#[test]
fn a_table_of_beams_goes_with_its_cube() {
    let folder = Folder::new();
    folder.run("beams.fits --slice all -o a.fits");
    assert!(folder.text("a.fits").contains("'BEAMS") && folder.text("a.fits").contains("CASAMBM"));
    assert!(folder.run("beams.fits --slice 1 -n 0 -o b.fits").contains("the output has no beam"));
}
