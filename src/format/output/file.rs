//! An output file, from the check that it can be written to its commit.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::plan::{OutputField, OutputOptions, OutputPlan};
use super::rows::{Conversion, RowWriter};
use crate::format::selection::Selection;
use crate::format::sidecar::Sidecars;
use crate::format::storage::{AtomicFile, cannot_write};

/// Appears on commit, once its cells have had every row of its fields.
pub struct Output {
    /// Dropped first, since it may still be writing.
    cells: RowWriter,
    file: AtomicFile,
    notices: Vec<String>,
    /// Standard output has none.
    sidecars: Option<Sidecars>,
    buffered_bytes: u64,
    room: u64,
}

impl Output {
    /// Call it before the work: it refuses a path that cannot be written, and a format that cannot hold `fields`.
    /// `-` is standard output.
    pub fn create(path: &Path, fields: &[OutputField], options: &OutputOptions) -> Result<Self> {
        let plan = OutputPlan::new(path, fields, options)?;
        let conversions = Conversion::of_each(fields, &plan);
        let OutputPlan { descriptions, draft, .. } = plan;
        let mut file = match path {
            _ if path == "-" => AtomicFile::for_stdout(),
            _ if options.shared => AtomicFile::create_named(path),
            _ => AtomicFile::create(path),
        }?;
        let sidecars = (path != "-").then(|| Sidecars::new(file.path(), &descriptions[0], draft.prj, draft.aux_xml));
        let sidecars = sidecars.transpose().with_context(|| cannot_write(path))?;
        let cells = RowWriter::start(draft.body, &descriptions, conversions, &mut file, path)
            .with_context(|| cannot_write(file.path()))?;
        Ok(Self {
            cells,
            file,
            notices: draft.notices,
            sidecars,
            buffered_bytes: draft.buffered_bytes,
            room: options.storage.room,
        })
    }

    /// The extension that keeps the most of the input's metadata.
    pub fn natural_extension(selection: &Selection) -> &'static str {
        selection.dataset().format.natural_extension()
    }

    pub fn cells(&mut self) -> &mut RowWriter {
        &mut self.cells
    }

    /// The memory that it takes while its rows come.
    pub fn held_bytes(&self) -> u64 {
        if self.cells.packs_as_it_goes() { self.room } else { 0 }
    }

    /// The memory that it takes to finish, for a format that is built in memory. 0 for the others.
    pub fn buffered_bytes(&self) -> u64 {
        self.buffered_bytes
    }

    /// The unfinished file of a `shared` output, for [`RowWriter::join`].
    pub fn shared_path(&self) -> Result<&Path> {
        ensure!(
            self.cells.is_raw(),
            "MPI ranks write only .npy, TIFF and FITS files, and classic NetCDF, all uncompressed"
        );
        self.file.temporary_path().with_context(|| format!("{} is not a regular file", self.file.path().display()))
    }

    /// Puts the file in place, and returns notices.
    pub fn commit(mut self) -> Result<Vec<String>> {
        self.notices.extend(self.cells.finish(&self.file)?);
        match self.sidecars {
            Some(sidecars) => self.notices.extend(sidecars.replace(self.file)?),
            None => self.file.commit()?,
        }
        Ok(self.notices)
    }

    /// See [`AtomicFile::commit_new`]. Also returns notices.
    pub fn commit_new(mut self) -> Result<(PathBuf, Vec<String>)> {
        self.notices.extend(self.cells.finish(&self.file)?);
        let path = self.file.commit_new()?;
        if let Some(sidecars) = self.sidecars {
            self.notices.extend(sidecars.add_beside(&path)?);
        }
        Ok((path, self.notices))
    }
}
