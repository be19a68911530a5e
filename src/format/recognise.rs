//! Recognising a format by a file's content, and choosing its reader.

use std::path::Path;

use anyhow::{Result, bail};

use super::model::Reader;
use super::storage::Blob;
use super::table::{self, TableOptions};
use super::{esri, fits, foreign, netcdf, npy, picture, text, tiff};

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
        }
    }

    /// The extension of an output that keeps the values and the most of the metadata.
    pub fn natural_extension(self) -> &'static str {
        match self {
            Self::Tiff => "tif",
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

pub enum Content {
    Binary(Format, fn(Blob) -> Result<Box<dyn Reader>>),
    Text,
    Gzip,
}

/// `head` is the start of the file at `path`, whose name serves only to word a refusal.
pub fn content(head: &[u8], path: &Path) -> Result<Content> {
    Ok(match head {
        [] => bail!("it is empty"),
        _ if head.starts_with(npy::MAGIC) => Content::Binary(Format::Npy, npy::open),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Content::Binary(Format::Npz, npy::open_archive),
        [0x89, b'P', b'N', b'G', ..] => Content::Binary(Format::Png, picture::open_png),
        [0xff, 0xd8, 0xff, ..] => Content::Binary(Format::Jpeg, picture::open_jpeg),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Content::Binary(Format::Tiff, tiff::open),
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => Content::Binary(Format::NetCdf, netcdf::open),
        [0x89, b'H', b'D', b'F', ..] => Content::Binary(Format::NetCdf4, netcdf::open),
        _ if head.starts_with(b"SIMPLE  =") => Content::Binary(Format::Fits, fits::open),
        [0x1f, 0x8b, ..] => Content::Gzip,
        _ if let Some(known) = foreign::by_content(head, path) => bail!("it is {known}"),
        _ if text::looks_like_text(head) => Content::Text,
        _ => bail!("it is {}", foreign::by_name(path)),
    })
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
