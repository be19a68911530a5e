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
    guard::guarded,
    npy,
    pattern::PatternReader,
    reader::{Reader, Variable},
};
use crate::field::{Pattern, Shape};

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
    pub(super) reader: Arc<dyn Reader>,
}

impl Source {
    /// Reads the headers. Only a text table, a pipe and a gzip file are read through.
    pub fn open(origin: &Origin) -> Result<Self> {
        let (format, reader): (_, Box<dyn Reader>) = match origin {
            &Origin::Pattern(pattern, shape) => ("pattern", Box::new(PatternReader::new(pattern, shape))),
            Origin::File { path, size } => guarded(|| open_file(path, *size)).with_context(|| origin.cannot_read())?,
        };
        Ok(Self { origin: origin.clone(), format, reader: reader.into() })
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The format's name, such as `NetCDF`.
    pub fn format(&self) -> &'static str {
        self.format
    }

    /// At least one.
    pub fn variables(&self) -> &[Variable] {
        self.reader.variables()
    }
}

fn open_file(path: &Path, _size: Option<Shape>) -> Result<(&'static str, Box<dyn Reader>)> {
    let blob = load(path)?;
    if blob.head(HEAD)?.starts_with(npy::MAGIC) {
        return Ok(("NumPy .npy", npy::open(blob)?));
    }
    bail!("it is not in a known format")
}

fn load(path: &Path) -> Result<Blob> {
    if path == "-" {
        ensure!(!io::stdin().is_terminal(), "it is a terminal; pipe a file in, or name one");
        return spool(io::stdin().lock());
    }
    ensure!(!path.is_dir(), "it is a folder, not a file");
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 { Ok(Blob::of_file(file, metadata.len())) } else { spool(file) }
}

fn spool(stream: impl Read) -> Result<Blob> {
    Blob::spool(stream)
}
