//! An output file, from the check that it can be written to its commit.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    model::{Blur, Body, Description, Draft, Encoder, widen_beam},
    selection::Selection,
    sidecar::Sidecars,
    storage::{AtomicFile, RawRows, cannot_write, guarded, is_same_file},
    writers,
};
use crate::engine::{
    field::{Field, Shape},
    limits::ensure_memory,
};

#[derive(Clone, Debug, Default)]
pub struct OutputOptions {
    /// Allow writing over the input.
    pub force: bool,
    /// The command line, for formats that keep a history.
    pub command: String,
    /// Give the unfinished file a name, so that other processes can join it.
    pub shared: bool,
    /// What the smoothing does to the input's beam, if it has one.
    pub blur: Blur,
}

enum Pending {
    Raw(RawRows),
    /// Encoded once the last slice has come; the earlier ones wait here.
    Encoded(Encoder, Vec<Field>),
}

/// Takes one slice for each of a selection's, whole or in bands, and appears on commit.
pub struct Output {
    file: AtomicFile,
    pending: Pending,
    finish: Finish,
    slices: usize,
    notices: Vec<String>,
    sidecars: Sidecars,
    buffered_bytes: u64,
}

impl Output {
    /// Call it before the work: it refuses a path that cannot be written, and a format that cannot hold `selection`.
    pub fn create(path: &Path, selection: &Selection, options: &OutputOptions) -> Result<Self> {
        let is_input = is_input(path, selection);
        ensure!(options.force || !is_input, "{} is the input; add --force to write over it", path.display());
        let (description, draft, finish) = prepare(path, selection, options)?;
        let file = if options.shared { AtomicFile::create_named(path) } else { AtomicFile::create(path) }?;
        let sidecars = Sidecars::new(&description, draft.prj, draft.aux_xml, is_input);
        let slices = description.slices();
        let pending = match draft.body {
            Body::Raw(raw) => {
                let rows = raw.start(file.file(), path, description.shape(), slices);
                Pending::Raw(rows.with_context(|| cannot_write(path))?)
            }
            Body::Encoded(encoder) => Pending::Encoded(encoder, vec![]),
        };
        let finished_copy = if finish.changes_nothing() || pending.streams() { 0 } else { description.shape().bytes() };
        let buffered_bytes = draft.buffered_bytes + finished_copy;
        Ok(Self { file, pending, finish, slices, notices: draft.notices, sidecars, buffered_bytes })
    }

    /// The extension that keeps the most of the input's metadata.
    pub fn natural_extension(selection: &Selection) -> &'static str {
        selection.dataset().format.natural_extension()
    }

    /// Whether [`Self::rows`] works.
    pub fn streams(&self) -> bool {
        self.pending.streams()
    }

    /// The memory that writing will take, beyond the slice that is handed over. 0 for a streamed format.
    pub fn buffered_bytes(&self) -> u64 {
        self.buffered_bytes
    }

    /// Writes a whole slice. Slices come in order.
    pub fn write(&mut self, slice: usize, field: &Field) -> Result<()> {
        let Pending::Encoded(encode, earlier) = &mut self.pending else {
            return self.rows(slice)?.write(0, field.values());
        };
        let is_last = slice + 1 == self.slices;
        if !is_last || !self.finish.changes_nothing() {
            ensure_memory(field.shape().bytes(), "holding every slice until it is written")?;
        }
        let field = self.finish.field(field);
        if !is_last {
            earlier.push(field.into_owned());
            return Ok(());
        }
        let slices = earlier.drain(..).map(Cow::Owned).chain([field]).collect();
        self.notices
            .extend(guarded(|| encode(slices, &mut self.file)).with_context(|| cannot_write(self.file.path()))?);
        Ok(())
    }

    /// Takes a slice in bands of rows, in any order.
    pub fn rows(&self, slice: usize) -> Result<RowWriter> {
        let Pending::Raw(rows) = &self.pending else { bail!(cannot_stream(self.file.path())) };
        Ok(RowWriter { rows: rows.slice(slice), finish: self.finish })
    }

    /// The unfinished file of a `shared` output, for [`Self::join`].
    pub fn shared_path(&self) -> Result<&Path> {
        ensure!(self.streams(), cannot_stream(self.file.path()));
        self.file.temporary_path().with_context(|| format!("{} is not a regular file", self.file.path().display()))
    }

    /// A writer into the output that another process created for `path` and the same selection.
    /// Drop it before that process commits.
    pub fn join(shared_path: &Path, path: &Path, selection: &Selection, blur: Blur, slice: usize) -> Result<RowWriter> {
        let (description, draft, finish) =
            prepare(path, selection, &OutputOptions { blur, ..OutputOptions::default() })?;
        let Body::Raw(raw) = draft.body else { bail!(cannot_stream(path)) };
        let file = std::fs::File::options().write(true).open(shared_path);
        let file = file.with_context(|| format!("{}: its folder must be shared by every rank", cannot_write(path)))?;
        let rows = raw.join(file, path, description.shape(), description.slices())?;
        Ok(RowWriter { rows: rows.slice(slice), finish })
    }

    /// What the format could not keep, as far as is known yet.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// Puts the file in place, and returns [`Self::notices`].
    pub fn commit(mut self) -> Result<Vec<String>> {
        self.notices.extend(self.sidecars.replace(self.file)?);
        Ok(self.notices)
    }

    /// See [`AtomicFile::commit_new`].
    pub fn commit_new(self) -> Result<PathBuf> {
        let path = self.file.commit_new()?;
        self.sidecars.add_beside(&path)?;
        Ok(path)
    }
}

impl Pending {
    fn streams(&self) -> bool {
        matches!(self, Self::Raw(_))
    }
}

fn is_input(path: &Path, selection: &Selection) -> bool {
    selection.dataset().origin().path().is_some_and(|input| is_same_file(input, path))
}

fn ensure_all_is_replaced(description: &Description) -> Result<()> {
    let rest = if description.variable.is_colour { "colours" } else { "other slices" };
    ensure!(
        description.slices() == description.variable.slices(),
        "it is the input, whose {rest} would be lost; take --slice all, or write to another file"
    );
    ensure!(
        !description.is_cropped(),
        "it is the input, whose cells outside --window would be lost; write to another file"
    );
    Ok(())
}

fn prepare(path: &Path, selection: &Selection, options: &OutputOptions) -> Result<(Description, Draft, Finish)> {
    let mut metadata = selection.metadata()?;
    let (gain, about_beam) = widen_beam(&metadata.geo, &mut metadata.resolution, options.blur);
    let description = Description {
        variable: selection.variable().clone(),
        pick: selection.pick.clone(),
        window: selection.window,
        metadata,
        history: options.command.clone(),
        keeps_rest: is_input(path, selection),
        extension: writers::extension(path),
        natural_extension: Output::natural_extension(selection),
    };
    let mut draft = guarded(|| writers::draft(&description)).with_context(|| cannot_write(path))?;
    ensure!(
        !description.keeps_rest || draft.keeps_rest || selection.dataset().variables().len() == 1,
        "{}: it is the input, whose other fields would be lost; write to another file",
        cannot_write(path)
    );
    if description.keeps_rest {
        ensure_all_is_replaced(&description).with_context(|| cannot_write(path))?;
    }
    draft.notices.extend(about_beam);
    let finish =
        Finish { cols: selection.shape().cols, gain: gain as f32, repeats_first_column: selection.skips_last_column };
    Ok((description, draft, finish))
}

/// What is still to be done to smoothed values before they are stored.
#[derive(Clone, Copy)]
struct Finish {
    /// Of the smoothed field.
    cols: usize,
    /// The factor that makes values per beam refer to the new beam.
    gain: f32,
    /// The file has its first meridian again as its last column.
    repeats_first_column: bool,
}

impl Finish {
    fn changes_nothing(self) -> bool {
        self.gain == 1.0 && !self.repeats_first_column
    }

    fn stored_cols(self) -> usize {
        self.cols + usize::from(self.repeats_first_column)
    }

    fn rows(self, values: &[f32]) -> Vec<f32> {
        let mut stored = Vec::with_capacity(values.len() / self.cols * self.stored_cols());
        for row in values.chunks(self.cols) {
            stored.extend(row.iter().map(|value| value * self.gain));
            stored.extend(self.repeats_first_column.then_some(row[0] * self.gain));
        }
        stored
    }

    fn field(self, field: &Field) -> Cow<'_, Field> {
        if self.changes_nothing() {
            return Cow::Borrowed(field);
        }
        Cow::Owned(Field::new(Shape::new(field.shape().rows, self.stored_cols()), self.rows(field.values())))
    }
}

/// Takes one slice in bands of whole rows, in any order.
pub struct RowWriter {
    rows: RawRows,
    finish: Finish,
}

impl RowWriter {
    pub fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        /// Cells that are copied at a time.
        const PIECE: usize = 1 << 16;
        if self.finish.changes_nothing() {
            return self.rows.write(first_row, values);
        }
        let piece_rows = PIECE.div_ceil(self.finish.cols);
        for (i, piece) in values.chunks(piece_rows * self.finish.cols).enumerate() {
            self.rows.write(first_row + i * piece_rows, &self.finish.rows(piece))?;
        }
        Ok(())
    }
}

fn cannot_stream(path: &Path) -> String {
    format!("{} cannot be written a band at a time; write .npy, .tif or .fits", path.display())
}
