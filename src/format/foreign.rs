//! Files that are not read: what each is, and a command that converts it.

use std::path::Path;

/// In a command, `FILE` stands for the file's name.
const GDAL: &str = "`gdal_translate FILE converted.tif` converts it";
const MAGICK: &str = "`magick FILE converted.tif` converts it";
const BIO_FORMATS: &str = "`bfconvert FILE converted.ome.tif` converts it";

/// Where a signature lies, the signature, what it marks, and the way out.
const SIGNATURES: [(usize, &[u8], &str, &str); 37] = [
    (0, b"version https://git-lfs", "a Git LFS pointer", "`git lfs pull` fetches the data"),
    (0, b"DSAA", "a Surfer grid", GDAL),
    (0, b"DSBB", "a Surfer grid", GDAL),
    (0, b"DSRB", "a Surfer grid", GDAL),
    (0, b"\x0e\x03\x13\x01", "HDF4", "`gdal_translate -sds FILE converted.tif` converts it"),
    (0, b"GRIB", "GRIB", "`cdo -f nc copy FILE converted.nc` or `gdal_translate FILE converted.tif` converts it"),
    (0, b"netcdf ", "CDL, the text form of NetCDF", "`ncgen -o converted.nc FILE` converts it"),
    (0, b"ENVI\n", "the header of an ENVI raster", "give its data file to `gdal_translate DATA converted.tif`"),
    (0, b"ENVI\r", "the header of an ENVI raster", "give its data file to `gdal_translate DATA converted.tif`"),
    (0, b"EHFA_HEADER_TAG", "an Erdas Imagine raster", GDAL),
    (0, b"SQLite format 3", "a GeoPackage or another SQLite database", GDAL),
    (0, b"\0\0\0\x0cjP  ", "JPEG 2000", GDAL),
    (0, b"\xff\x4f\xff\x51", "JPEG 2000", GDAL),
    (0, b"NITF0", "NITF", GDAL),
    (0, b"UHL1", "DTED", GDAL),
    (0, b"PDS_VERSION_ID", "a PDS image", GDAL),
    (0, b"Object = IsisCube", "an ISIS cube", GDAL),
    (0, b"LASF", "a LAS point cloud", "`pdal translate FILE converted.tif --writers.gdal.resolution=1` grids it"),
    (0, b"GIF8", "a GIF", MAGICK),
    (8, b"WEBP", "a WebP picture", MAGICK),
    (4, b"ftyp", "a HEIF or AVIF picture, or a video", MAGICK),
    (0, b"\x76\x2f\x31\x01", "an OpenEXR picture", MAGICK),
    (0, b"%PDF-", "a PDF", GDAL),
    (128, b"DICM", "DICOM", BIO_FORMATS),
    (344, b"n+1\0", "NIfTI", BIO_FORMATS),
    (208, b"MAP ", "an MRC map", BIO_FORMATS),
    (0, b"ZISRAWFILE", "a Zeiss CZI image", BIO_FORMATS),
    (0, b"\xda\xce\xbe\x0a", "a Nikon ND2 image", BIO_FORMATS),
    (0, b"PAR1", "a Parquet table", "`pandas.read_parquet(…).to_csv(…)` converts it"),
    (0, b"\xd0\xcf\x11\xe0", "an Office document", "`soffice --convert-to csv FILE` saves it as CSV"),
    (0, b"MATLAB ", "a MATLAB file", "`writematrix(A, 'converted.csv')` in MATLAB saves a matrix as CSV"),
    (4, b"1AY&SY", "compressed with bzip2", "`bunzip2 -k FILE` unpacks it"),
    (0, b"\xfd7zXZ", "compressed with xz", "`unxz -k FILE` unpacks it"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard", "`unzstd FILE` unpacks it"),
    (0, b"\x1f\x9d", "compressed with Unix compress", "`uncompress FILE` unpacks it"),
    (0, b"7z\xbc\xaf", "a 7-Zip archive", "`7z x FILE` unpacks it"),
    (257, b"ustar", "a tar archive", "`tar xf FILE` unpacks it"),
];

/// What the file is and what to do about it, where its start says.
pub fn by_content(head: &[u8], path: &Path) -> Option<String> {
    let is_at = |offset: usize, signature: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    if let Some((_, _, what, way_out)) = SIGNATURES.iter().find(|(offset, signature, ..)| is_at(*offset, signature)) {
        return Some(advise(what, way_out, path));
    }
    let markup = String::from_utf8_lossy(head).trim_start_matches(['\u{feff}', ' ', '\r', '\n']).to_lowercase();
    let has_tag = |tag: &str| markup.starts_with('<') && markup.contains(tag);
    let (what, way_out) = match head {
        _ if has_tag("<vrtdataset") => ("a GDAL VRT, which only points to other rasters", GDAL),
        _ if has_tag("<pamdataset") => ("GDAL's notes on a raster", "name the raster itself, without .aux.xml"),
        _ if has_tag("<html") => ("a web page", "the download may have failed, or need a login"),
        _ if markup
            .lines()
            .any(|line| line.starts_with('@') && line.split(',').nth(1).map(str::trim) == Some("grid")) =>
        {
            ("a ZMap grid", GDAL)
        }
        [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => ("a BMP picture", MAGICK),
        [b'P', b'4'..=b'6' | b'f' | b'F', b'\n', ..] => ("a Netpbm picture", MAGICK),
        _ => return None,
    };
    Some(advise(what, way_out, path))
}

/// The same for bare numbers, which have no signature.
pub fn by_name(path: &Path) -> String {
    match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        Some("adf") => advise("an Arc/Info binary grid", GDAL, path),
        Some("sdat") => advise("a SAGA grid", GDAL, path),
        _ if path.with_extension("hdr").is_file() || path.with_added_extension("hdr").is_file() => {
            advise("a raw raster with an ENVI or ESRI .hdr file", GDAL, path)
        }
        _ => "not in a known format: .npy, .npz, text table, ESRI grid, PNG, JPEG, TIFF, NetCDF, FITS or SRTM .hgt"
            .into(),
    }
}

/// The same for a folder.
pub fn folder(path: &Path) -> String {
    let holds = |names: &[&str]| names.iter().any(|name| path.join(name).exists());
    if holds(&["zarr.json", ".zgroup", ".zarray"]) {
        advise("a Zarr store", "`gdalmdimtranslate FILE converted.nc` converts it", path)
    } else if holds(&["hdr.adf"]) {
        advise("an Arc/Info binary grid", GDAL, path)
    } else if holds(&["table.f0"]) {
        advise("a CASA image", "CASA's `exportfits` converts it", path)
    } else {
        "a folder, not a file".into()
    }
}

fn advise(what: &str, way_out: &str, path: &Path) -> String {
    format!("{what}; {}", way_out.replace("FILE", &as_argument(path)))
}

/// The name quoted for a shell, so that it cannot be taken for an option.
pub fn as_argument(path: &Path) -> String {
    let name = match path.to_string_lossy() {
        name if name == "-" => "FILE".into(),
        name if name.starts_with('-') => format!("./{name}"),
        name => name.into_owned(),
    };
    shlex::try_quote(&name).unwrap_or("FILE".into()).into()
}
