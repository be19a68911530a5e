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
        folder.run(&format!("radio.fits {width} -o out.fits"));
        assert_near(&folder.cells("out.fits"), &expected, 1e-3);
        assert_near(&folder.result(&format!("radio.fits {width}")), &expected, 1e-3);
        let header = &headers(&folder, "out.fits")[0];
        let [major, minor, angle] = ["BMAJ", "BMIN", "BPA"].map(|key| header.get_float(key).unwrap());
        assert!((major / ARCSEC - 13.0).abs() < 0.01 && (minor / ARCSEC - 5.0).abs() < 0.01, "{major} {minor}");
        assert!((angle.abs() - 90.0).abs() < 1e-6, "{angle}");
    }
}

#[test]
fn values_per_beam_are_refused_where_the_new_beam_is_unknown() {
    let folder = Folder::new();
    write_radio_image(&folder, "Jy/beam", &[]);
    assert_eq!(folder.run("radio.fits -n 0 -o out.fits"), "");
    for smoothing in ["--stencil laplace", "--sigma 5 --radius 3", "--until 1", "--preserve 1"] {
        assert!(folder.refusal(&format!("radio.fits {smoothing}")).contains("new beam is unknown"), "{smoothing}");
    }
    assert_eq!(folder.run("radio.fits --stencil laplace --quantity number"), "");
    write_radio_image(&folder, "K", &[]);
    assert!(folder.run("radio.fits --stencil laplace -o out.fits").contains("no beam"));
    assert!(!folder.text("out.fits").contains("BMAJ"));
}

#[test]
fn an_extension_keeps_its_beam_when_the_primary_image_is_smoothed() {
    let folder = Folder::new();
    let alone = folder.result("stokes.fits --field Q --sigma 2");
    folder.run("stokes.fits --field 0 --sigma 2 -o stokes.fits --force");
    assert_eq!(folder.result("stokes.fits --field Q --sigma 2"), alone);
}
