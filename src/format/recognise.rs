//! Recognising a format by a file's content, and choosing its reader.

use std::path::Path;

use anyhow::{Result, bail};

use super::model::Reader;
use super::storage::Blob;
use super::table::{self, TableOptions};
use super::{esri, fits, foreign, hgt, netcdf, npy, picture, text, tiff};

/// Bytes that are enough to recognise any format.
pub const HEAD: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Pattern,
    Npy,
    Npz,
    Table,
    Points,
    Esri,
    Png,
    Jpeg,
    Tiff,
    NetCdf,
    NetCdf4,
    Fits,
    Hgt,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pattern => "pattern",
            Self::Npy => "NumPy .npy",
            Self::Npz => "NumPy .npz",
            Self::Table => "text table",
            Self::Points => "list of points",
            Self::Esri => "ESRI ASCII grid",
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Tiff => "TIFF",
            Self::NetCdf => "NetCDF",
            Self::NetCdf4 => "NetCDF-4",
            Self::Fits => "FITS",
            Self::Hgt => "SRTM .hgt",
        }
    }

    /// The extension of an output that keeps the values and the most of the metadata.
    pub fn natural_extension(self) -> &'static str {
        match self {
            Self::Tiff | Self::Hgt => "tif",
            Self::NetCdf | Self::NetCdf4 | Self::Points => "nc",
            Self::Fits => "fits",
            Self::Esri => "asc",
            Self::Table => "csv",
            Self::Pattern | Self::Npy | Self::Npz | Self::Png | Self::Jpeg => "npy",
        }
    }

    /// Whether GIS programs keep a part of such a raster in files beside it.
    pub fn has_sidecars(self) -> bool {
        matches!(self, Self::Esri | Self::Png | Self::Jpeg | Self::Tiff)
    }
}

type Open<'a> = Box<dyn FnOnce(Blob) -> Result<Box<dyn Reader>> + 'a>;

pub enum Content<'a> {
    Binary(Format, Open<'a>),
    Text,
    Gzip,
}

/// `head` is the start of the file at `path`, whose name decides only for a format that has no signature.
pub fn content<'a>(head: &[u8], path: &'a Path) -> Result<Content<'a>> {
    let (format, open): (_, Open) = match head {
        [] => bail!("it is empty"),
        _ if hgt::is_tile(head, path) => (Format::Hgt, Box::new(|blob| hgt::open(blob, path))),
        _ if head.starts_with(npy::MAGIC) => (Format::Npy, Box::new(npy::open)),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => (Format::Npz, Box::new(npy::open_archive)),
        [0x89, b'P', b'N', b'G', ..] => (Format::Png, Box::new(picture::open_png)),
        [0xff, 0xd8, 0xff, ..] => (Format::Jpeg, Box::new(picture::open_jpeg)),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
            (Format::Tiff, Box::new(|blob| tiff::open(blob, path)))
        }
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => (Format::NetCdf, Box::new(netcdf::open)),
        [0x89, b'H', b'D', b'F', ..] => (Format::NetCdf4, Box::new(netcdf::open)),
        _ if head.starts_with(b"SIMPLE  =") => (Format::Fits, Box::new(fits::open)),
        [0x1f, 0x8b, ..] => return Ok(Content::Gzip),
        _ if let Some(known) = foreign::by_content(head, path) => bail!("it is {known}"),
        _ if text::looks_like_text(head) && !is_mostly_garbled(head) => return Ok(Content::Text),
        _ => bail!("it is {}", foreign::by_name(path)),
    };
    Ok(Content::Binary(format, open))
}

/// Bare numbers can lack the control codes that give most binary files away. Comments may be in any encoding.
fn is_mostly_garbled(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let rest: String = head.split_inclusive('\n').filter(|line| !line.starts_with(['#', '%', '!', '/'])).collect();
    let plain = rest.matches(|c: char| c.is_ascii_digit() || c.is_ascii_whitespace()).count();
    rest.matches(char::REPLACEMENT_CHARACTER).count() > 256.max(4 * plain)
}

pub fn open_text(blob: &Blob, path: &Path, options: &TableOptions) -> Result<(Format, Box<dyn Reader>)> {
    let text = text::decode(blob.head(usize::MAX)?)?;
    if esri::is_grid(&text) {
        Ok((Format::Esri, Box::new(esri::parse(&text, path)?)))
    } else {
        let numbers = table::parse(&text, options)?;
        Ok((if numbers.is_placed() { Format::Points } else { Format::Table }, Box::new(numbers)))
    }
}

/// Parses `bytes` as a table or an ESRI grid and reads its cells, with no guard against a panic.
#[cfg(fuzzing)]
pub fn fuzz_text(bytes: &[u8]) {
    let Ok((_, reader)) = open_text(&bytes.to_vec().into(), Path::new("-"), &TableOptions::default()) else { return };
    let shape = reader.variables()[0].shape;
    let mut cells = vec![0.0; shape.cells()];
    if reader.read(super::model::SliceWindow::new(0, &[], shape.whole()), &mut cells).is_ok() {
        assert!(cells.iter().all(|cell| !cell.is_infinite()));
    }
}
