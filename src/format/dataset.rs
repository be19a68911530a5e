//! An open input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::model::{Metadata, Reader, Variable};
use super::origin::Origin;
use super::pattern::PatternReader;
use super::recognise::{self, Content, Format, HEAD};
use super::storage::{Blob, guarded};
use super::table::TableOptions;
use super::{foreign, sidecar, tiff};

/// The variables of a file or a pattern. Clones share it.
#[derive(Clone)]
pub struct Dataset {
    origin: Origin,
    pub(super) format: Format,
    /// The bytes that cells are still to be read from.
    file: Option<Blob>,
    pub(super) reader: Arc<dyn Reader>,
    /// See [`Self::by_map`].
    pub(super) is_by_map: bool,
}

impl Dataset {
    pub(super) fn new(origin: Origin, format: Format, reader: Box<dyn Reader>) -> Self {
        Self { origin, format, file: None, reader: reader.into(), is_by_map: false }
    }

    /// Reads the headers. Only text, a pipe and a gzip file are read through.
    pub fn open(origin: &Origin) -> Result<Self> {
        match origin {
            &Origin::Pattern(pattern, shape) => {
                Ok(Self::new(origin.clone(), Format::Pattern, Box::new(PatternReader::new(pattern, shape))))
            }
            Origin::File { path, table } => {
                guarded(|| Self::open_file(origin, path, table)).map_err(|error| origin.explain(error))
            }
        }
    }

    fn open_file(origin: &Origin, path: &Path, table: &TableOptions) -> Result<Self> {
        let stored = load(path)?;
        let mut blob = stored.clone();
        if let Content::Gzip = recognise::content(&blob.head(HEAD)?, path)? {
            let unpacked = flate2::bufread::MultiGzDecoder::new(blob.reader());
            blob = spool(unpacked, path).context("unpacking its gzip data")?;
        }
        let (format, mut reader, file) = match recognise::content(&blob.head(HEAD)?, path)? {
            Content::Binary(format, open) => (format, open(blob.clone())?, Some(blob)),
            Content::Text => recognise::open_text(&blob, path, table).map(|(format, reader)| (format, reader, None))?,
            Content::Gzip => bail!("it is compressed twice; unpack it first"),
        };
        if let Some(size) = table.size.filter(|&size| reader.variables().iter().all(|variable| variable.shape != size))
        {
            bail!("it is {}, not the {size} of --size; --window reads a part", reader.variables()[0].shape);
        }
        if format.has_sidecars() && path != "-" {
            let mask = sidecar::mask_beside(path).map(|mask| open_mask(&mask)).transpose()?;
            reader = sidecar::amend(reader, path, mask)?;
        }
        stored.ensure_unchanged()?;
        Ok(Self { file, ..Self::new(origin.clone(), format, reader) })
    }

    /// The same, where a slice is the map even if other dimensions follow that in the file.
    pub(super) fn by_map(&self) -> Result<Self> {
        let turned = guarded(|| self.reader.by_map()).with_context(|| self.origin.cannot_read())?;
        Ok(Self { reader: turned.map_or(self.reader.clone(), Arc::from), is_by_map: true, ..self.clone() })
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The format's name, such as `NetCDF`.
    pub fn format(&self) -> &'static str {
        self.format.name()
    }

    /// At least one.
    pub fn variables(&self) -> &[Variable] {
        self.reader.variables()
    }

    /// The variables to choose among: all but the auxiliary ones, unless there are no others.
    pub fn choices(&self) -> Vec<Variable> {
        let any_main = self.variables().iter().any(|variable| !variable.is_auxiliary);
        self.variables().iter().filter(|variable| !(any_main && variable.is_auxiliary)).cloned().collect()
    }

    /// Of the whole slice of `variable` at `index`.
    pub(super) fn metadata(&self, variable: usize, index: &[usize]) -> Result<Metadata> {
        guarded(|| self.reader.metadata(variable, index)).with_context(|| self.origin.cannot_read())
    }

    /// The size of its file, where cells are read from that as they are needed.
    pub fn stored_bytes(&self) -> Option<u64> {
        self.file.as_ref().map(Blob::len)
    }

    pub fn ensure_unchanged(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), Blob::ensure_unchanged)
    }
}

/// GDAL keeps the mask of a raster of any format in a TIFF.
fn open_mask(path: &Path) -> Result<Box<dyn Reader>> {
    load(path).and_then(|blob| tiff::open(blob, path)).with_context(|| format!("its mask, {}", path.display()))
}

fn load(path: &Path) -> Result<Blob> {
    if path == "-" {
        ensure!(!io::stdin().is_terminal(), "it is a terminal; pipe a file in, or name one");
        return spool(io::stdin().lock(), path);
    }
    if path.is_dir() {
        bail!("it is {}", foreign::folder(path));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 { Ok(Blob::of_file(file, &metadata)) } else { spool(file, path) }
}

/// Looks at the start first, so that an endless stream of nothing useful is refused at once.
fn spool(mut stream: impl Read, path: &Path) -> Result<Blob> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD as u64).read_to_end(&mut head).context("the data is truncated or damaged")?;
    recognise::content(&head, path)?;
    Blob::spool(head.as_slice().chain(stream))
}
