//! A file that is not read is named, with a command that converts it.

use crate::folder::Folder;

#[test]
fn a_refusal_names_the_format_and_a_command() {
    let folder = Folder::new();
    folder.write("raw.hdr", "NROWS 1");
    for (name, bytes, advice) in [
        ("a.grd", &b"DSAA\n2 2\n0 1\n0 1\n1 4\n1 2\n3 4\n"[..], "a Surfer grid; `gdal_translate a.grd converted.tif`"),
        ("a b.vrt", b"<VRTDataset rasterXSize=\"2\">\n</VRTDataset>", "rasters; `gdal_translate 'a b.vrt' converted"),
        ("a.dat", b"!\n@GRID FILE, GRID, 4\n20, 1e30, , 7, 1\n@\n1 2 3 4\n", "a ZMap grid; `gdal_translate a.dat"),
        ("a.grb", b"GRIB\0\0\0\x02", "GRIB; `cdo -f nc copy a.grb"),
        ("a.nc", b"<!DOCTYPE html>\n<html><body>1 2 3</body></html>", "a web page"),
        ("N45E007.hgt", b"\0\0\x01\x02", "truncated, or no SRTM tile"),
        ("dem.hgt", b"\0\0\x01\x02", "must start with its place"),
        ("N45E008.hgt", b"<html>Log in</html>", "a web page"),
        ("raw.bil", b"\0\0\x01\x02", ".hdr file; `gdal_translate raw.bil"),
    ] {
        folder.write(name, bytes);
        let message = folder.refusal(&format!("'{name}'"));
        assert!(message.contains(advice), "{message}");
    }
    std::fs::create_dir(folder.path("a.zarr")).unwrap();
    folder.write("a.zarr/zarr.json", "{}");
    assert!(folder.refusal("a.zarr").contains("a Zarr store; `gdalmdimtranslate a.zarr"));
}

#[test]
fn a_refusal_shows_no_bytes_of_a_binary_file() {
    let folder = Folder::new();
    let heights: Vec<u8> = (0..900).flat_map(|i| (130 + i % 90_i16).to_le_bytes()).collect();
    for bytes in [heights, 1.7_f32.to_le_bytes().repeat(500), 1.7_f32.to_le_bytes().repeat(6), (128..=255).collect()] {
        folder.write("a.bin", bytes);
        let message = folder.refusal("a.bin");
        assert!(message.contains("not in a known format") && message.is_ascii(), "{message}");
    }
}
