//! Opening an input, and recognising its format by its content.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    blob::Blob,
    fits,
    guard::guarded,
    netcdf, npy, npz,
    pattern::PatternReader,
    picture,
    reader::{Reader, Variable},
    text, tiff,
};
use crate::engine::field::{Pattern, Shape};

/// Bytes that are enough to recognise any format.
const HEAD: usize = 4096;

/// Where a field comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Pattern(Pattern, Shape),
    /// `-` is standard input. `size` is the shape of a text file that has one value a line.
    File {
        path: PathBuf,
        size: Option<Shape>,
    },
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Pattern(..) => None,
            Self::File { path, .. } => Some(path),
        }
    }

    pub fn is_pattern(&self) -> bool {
        matches!(self, Self::Pattern(..))
    }

    /// A short name for a heading: the pattern's, or the file's without its folder.
    pub fn name(&self) -> String {
        match self {
            Self::Pattern(pattern, _) => pattern.name().into(),
            Self::File { path, .. } if path == "-" => "standard input".into(),
            Self::File { path, .. } => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }

    pub(super) fn cannot_read(&self) -> String {
        match self.path() {
            Some(path) if path != "-" => format!("cannot read {}", path.display()),
            _ => format!("cannot read {}", self.name()),
        }
    }
}

/// An open input. Clones share it.
#[derive(Clone)]
pub struct Source {
    origin: Origin,
    format: &'static str,
    /// The file, where cells are still to be read from it.
    file: Option<Blob>,
    pub(super) reader: Arc<dyn Reader>,
}

impl Source {
    /// Reads the headers. Only text, a pipe and a gzip file are read through.
    pub fn open(origin: &Origin) -> Result<Self> {
        let (format, reader, file): (_, Box<dyn Reader>, _) = match origin {
            &Origin::Pattern(pattern, shape) => ("pattern", Box::new(PatternReader::new(pattern, shape)), None),
            Origin::File { path, size } => guarded(|| open_file(path, *size)).with_context(|| origin.cannot_read())?,
        };
        Ok(Self { origin: origin.clone(), format, file, reader: reader.into() })
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The format's name, such as `NetCDF`.
    pub fn format(&self) -> &'static str {
        self.format
    }

    pub(super) fn ensure_unchanged(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), Blob::ensure_unchanged)
    }

    /// At least one.
    pub fn variables(&self) -> &[Variable] {
        self.reader.variables()
    }
}

type Open = fn(Blob) -> Result<Box<dyn Reader>>;

enum Kind {
    Binary(&'static str, Open),
    Text,
    Gzip,
}

fn recognise(head: &[u8]) -> Result<Kind> {
    let other = match head {
        [] => bail!("it is empty"),
        _ if head.starts_with(npy::MAGIC) => return Ok(Kind::Binary("NumPy .npy", npy::open)),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Kind::Binary("NumPy .npz", npz::open)),
        [0x89, b'P', b'N', b'G', ..] => return Ok(Kind::Binary("PNG", picture::open_png)),
        [0xff, 0xd8, 0xff, ..] => return Ok(Kind::Binary("JPEG", picture::open_jpeg)),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => return Ok(Kind::Binary("TIFF", tiff::open)),
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => return Ok(Kind::Binary("NetCDF", netcdf::open)),
        [0x89, b'H', b'D', b'F', ..] => return Ok(Kind::Binary("NetCDF-4", netcdf::open)),
        _ if head.starts_with(b"SIMPLE  =") => return Ok(Kind::Binary("FITS", fits::open)),
        [0x1f, 0x8b, ..] => return Ok(Kind::Gzip),
        _ if head.starts_with(b"version https://git-lfs") => "a Git LFS pointer; `git lfs pull` fetches the data",
        [0x0e, 3, 0x13, 1, ..] => "HDF4; convert it to NetCDF or TIFF",
        [b'G', b'R', b'I', b'B', ..] => "GRIB; convert it to NetCDF or TIFF",
        [0xd0, 0xcf, 0x11, 0xe0, ..] => "an Office document; save it as CSV",
        _ if head.starts_with(b"MATLAB ") => "a MATLAB file; save the matrix as CSV or NetCDF",
        [b'B', b'Z', b'h', _, 0x31, ..] | [0xfd, b'7', b'z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "compressed; unpack it first"
        }
        _ if text::looks_like_text(head) => return Ok(Kind::Text),
        _ => "not in a known format: .npy, .npz, text table, ESRI grid, PNG, JPEG, TIFF, NetCDF or FITS",
    };
    bail!("it is {other}")
}

fn open_file(path: &Path, size: Option<Shape>) -> Result<(&'static str, Box<dyn Reader>, Option<Blob>)> {
    let file = load(path)?;
    let mut blob = file.clone();
    if let Kind::Gzip = recognise(&blob.head(HEAD)?)? {
        blob = spool(flate2::bufread::MultiGzDecoder::new(blob.reader())).context("unpacking its gzip data")?;
    }
    let ((format, reader), still_needed) = match recognise(&blob.head(HEAD)?)? {
        Kind::Binary(format, open) => ((format, open(blob.clone())?), Some(blob)),
        Kind::Text => (text::open(&blob, path, size)?, None),
        Kind::Gzip => bail!("it is compressed twice; unpack it first"),
    };
    if let Some(size) = size.filter(|&size| reader.variables().iter().all(|variable| variable.shape != size)) {
        bail!("it is {}, not the {size} of --size; --window reads a part", reader.variables()[0].shape);
    }
    file.ensure_unchanged()?;
    Ok((format, reader, still_needed))
}

fn load(path: &Path) -> Result<Blob> {
    if path == "-" {
        ensure!(!io::stdin().is_terminal(), "it is a terminal; pipe a file in, or name one");
        return spool(io::stdin().lock());
    }
    ensure!(!path.is_dir(), "it is a folder, not a file");
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 { Ok(Blob::of_file(file, &metadata)) } else { spool(file) }
}

/// Looks at the start first, so that an endless stream of nothing useful is refused at once.
fn spool(mut stream: impl Read) -> Result<Blob> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD as u64).read_to_end(&mut head).context("the data is truncated or damaged")?;
    recognise(&head)?;
    Blob::spool(head.as_slice().chain(stream))
}
