//! The rows of an output, on their way to its file.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::plan::{OutputField, OutputOptions, OutputPlan};
use crate::engine::field::Window;
use crate::format::model::{Body, Description, Encoder, Encoding, RawArray, Sample, Spool, Stream, Value};
use crate::format::storage::{AtomicFile, cannot_write, folder_for_scratch, guarded};

/// Cells that are encoded at a time.
const PIECE: usize = 1 << 20;

enum Route {
    Raw(File, Vec<RawArray>),
    Streamed(Vec<Encoding>, Box<dyn Stream>),
    Spooled(Vec<Spool>, Encoder),
}

/// What is still to be done to a field's values before they are stored.
#[derive(Clone, Copy)]
pub(super) struct Conversion {
    /// The smoothed field's columns, without a repeated meridian.
    cols: usize,

    is_finer_than_f32: bool,
    /// The file has its first meridian again as its last column.
    repeats_first_column: bool,
}

impl Conversion {
    pub(super) fn of_each(fields: &[OutputField], plan: &OutputPlan) -> Vec<Self> {
        let conversion = |i: usize| Self {
            cols: fields[i].selection.shape().in_blocks(fields[i].smoothed.block_sides()).cols,

            is_finer_than_f32: plan.descriptions[i].is_finer_than_f32(),
            repeats_first_column: fields[i].selection.skips_last_column && fields[i].smoothed.blocks.is_none(),
        };
        (0..fields.len()).map(conversion).collect()
    }
}

/// Takes whole rows of any slice of any field, in any order.
pub struct RowWriter {
    route: Route,
    conversions: Vec<Conversion>,
    path: PathBuf,
}

impl RowWriter {
    /// Writes what comes before the cells. `path` is as the user gave it.
    pub(super) fn start(
        body: Body,
        descriptions: &[Description],
        conversions: Vec<Conversion>,
        file: &mut AtomicFile,
        path: &Path,
    ) -> Result<Self> {
        let route = match body {
            Body::Raw(raw) => {
                guarded(|| raw.start(file.file()))?;
                Route::Raw(file.file().try_clone()?, raw.arrays.into_values().collect())
            }
            Body::Streamed(encodings, open) => Route::Streamed(encodings, open(&file.name_for_library()?)),
            Body::Spooled(encode) => {
                let folder = folder_for_scratch(Some(path));
                let spool = |field: &Description| {
                    let sample = if field.is_finer_than_f32() { Sample::F64 } else { Sample::F32 };
                    Spool::new(&folder, field.lengths(), sample)
                };
                Route::Spooled(descriptions.iter().map(spool).collect::<Result<_>>()?, encode)
            }
        };
        Ok(Self { route, conversions, path: file.path().into() })
    }

    /// A writer into the unfinished file at `shared`, which another process created from the same arguments.
    pub fn join(shared: &Path, path: &Path, fields: &[OutputField], options: &OutputOptions) -> Result<Self> {
        let plan = OutputPlan::new(path, fields, options)?;
        let conversions = Conversion::of_each(fields, &plan);
        let Body::Raw(raw) = plan.draft.body else { bail!("{}: its cells have no fixed places", cannot_write(path)) };
        let file = File::options().write(true).open(shared);
        let file = file.with_context(|| format!("{}: its folder must be shared by every rank", cannot_write(path)))?;
        if file.metadata()?.len() != raw.len {
            bail!("{}: the ranks disagree on its size", cannot_write(path));
        }
        let route = Route::Raw(file, raw.arrays.into_values().collect());
        Ok(Self { route, conversions, path: path.into() })
    }

    /// Whether every cell has a fixed place, so that other processes can join.
    pub(super) fn is_raw(&self) -> bool {
        matches!(self.route, Route::Raw(..))
    }

    pub(super) fn packs_as_it_goes(&self) -> bool {
        matches!(self.route, Route::Streamed(..))
    }

    pub fn is_finer_than_f32(&self, field: usize) -> bool {
        self.conversions[field].is_finer_than_f32
    }

    /// `offset` is added to `values` before they are stored.
    pub fn write(&mut self, field: usize, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let Conversion { cols, repeats_first_column, .. } = self.conversions[field];
        let piece_rows = PIECE.div_ceil(cols);
        for (i, piece) in values.chunks(piece_rows * cols).enumerate() {
            let rows = first_row + i * piece_rows..first_row + i * piece_rows + piece.len() / cols;
            let window = Window::new(rows, 0..cols + usize::from(repeats_first_column));
            let written = if offset == 0.0 && !repeats_first_column {
                self.store(field, slice, window, piece)
            } else {
                let stored =
                    piece.chunks(cols).flat_map(|row| row.iter().chain(&row[..usize::from(repeats_first_column)]));
                self.store(field, slice, window, &stored.map(|&value| f64::from(value) + offset).collect::<Vec<f64>>())
            };
            written.with_context(|| cannot_write(&self.path))?;
        }
        Ok(())
    }

    fn store<T: Value>(&mut self, field: usize, slice: usize, window: Window, values: &[T]) -> Result<()> {
        match &mut self.route {
            Route::Raw(file, arrays) => arrays[field].write(file, slice, window, values),
            Route::Streamed(encodings, stream) => {
                stream.write(field, slice, window.row, &encodings[field].encode(values)?)
            }
            Route::Spooled(spools, _) => spools[field].write(slice, window, values),
        }
    }

    /// Completes `file`, and returns notices.
    pub(super) fn finish(self, file: &AtomicFile) -> Result<Vec<String>> {
        let finished = match self.route {
            Route::Raw(..) => Ok(vec![]),
            Route::Streamed(_, stream) => stream.finish().map(|()| vec![]),
            Route::Spooled(spools, encode) => guarded(|| encode(&spools, file)),
        };
        finished.with_context(|| cannot_write(&self.path))
    }
}
