//! A selection as the engine's source, and an output as its sink.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::output::RowWriter;
use super::piece::Piece;
use super::selection::{Reads, Selection};
use super::storage::ScratchFile;
use crate::engine::contain::locked;
use crate::engine::field::{Field, Shape, Window};
use crate::engine::stream::{CellWeights, Scratch, Sink, Source};
use crate::engine::{self, ErrorKind};

/// Cells of a piece that are held at a time, on their way to their place.
const BAND_CELLS: usize = 1 << 21;

fn for_engine<T>(result: Result<T>) -> engine::Result<T> {
    result.map_err(|error| engine::Error::new(ErrorKind::Io, format!("{error:#}")))
}

pub struct Reading {
    shape: Shape,
    /// Stands for all the pieces in what they have in common.
    model: Selection,
    /// Each with a window of it, and where that goes. The last in which a cell is valid gives it.
    pieces: Vec<(Piece, Window, Window)>,
    /// The first slice, from when it is read ahead until it is asked for.
    first: Option<Field>,
    /// A field whose slices follow its own.
    next: Option<Box<Self>>,
}

impl Reading {
    pub fn new(selection: &Selection) -> Self {
        let whole = selection.shape().whole();
        Self::of_pieces(whole.shape(), vec![(Piece::new(selection.clone()), whole, whole)], selection)
    }

    pub(super) fn of_pieces(shape: Shape, pieces: Vec<(Piece, Window, Window)>, model: &Selection) -> Self {
        Self { shape, model: model.clone(), pieces, first: None, next: None }
    }

    /// With the slices of `next`, which has as many of the same shape, after its own.
    pub fn followed_by(self, next: Self) -> Self {
        Self { next: Some(Box::new(next)), ..self }
    }

    /// The same cells, of which it `reads` something else.
    fn reading(&self, reads: Reads) -> Self {
        let pieces = self.pieces.iter().map(|(piece, from, to)| (piece.reading(reads), *from, *to));
        Self {
            next: self.next.as_ref().map(|next| Box::new(next.reading(reads))),
            ..Self::of_pieces(self.shape, pieces.collect(), &self.model)
        }
    }

    /// Reads the first slice now, if that takes no more than `room` bytes, so that a run finds it ready.
    pub fn read_ahead(&mut self, room: u64) -> Result<()> {
        if self.shape().bytes() <= room {
            self.first = Some(self.read_field(0, self.shape().whole())?);
        }
        Ok(())
    }

    /// What the user should know about the cells read so far. The same may be said several times.
    pub fn notices(&self) -> Vec<String> {
        let own = self.pieces.iter().flat_map(|(piece, ..)| piece.notices());
        own.chain(self.next.iter().flat_map(|next| next.notices())).collect()
    }

    fn read_pieces(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let within = |cells: Window, from: Window, to: Window| Window {
            row: from.row + cells.row - to.row,
            col: from.col + cells.col - to.col,
            ..cells
        };
        if let [(piece, from, to)] = &mut self.pieces[..]
            && window.is_within(*to)
        {
            return piece.read(slice, within(window, *from, *to), offset, values);
        }
        values.fill(f32::NAN);
        let mut band = vec![];
        for (piece, from, to) in &mut self.pieces {
            let Some(both) = to.intersection(window) else { continue };
            let band_rows = BAND_CELLS.div_ceil(both.cols);
            for row in both.row_range().step_by(band_rows) {
                let cells = Window { row, rows: band_rows.min(both.row_range().end - row), ..both };
                band.resize(cells.shape().cells(), 0.0);
                piece.read(slice, within(cells, *from, *to), offset, &mut band)?;
                for (line, read) in
                    values[(row - window.row) * window.cols..].chunks_mut(window.cols).zip(band.chunks(both.cols))
                {
                    let cells = line[both.col - window.col..].iter_mut().zip(read);
                    cells.for_each(|(cell, &read)| *cell = if read.is_nan() { *cell } else { read });
                }
            }
        }
        Ok(())
    }
}

impl Source for Reading {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.model.slices() + self.next.as_ref().map_or(0, |next| next.slices())
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> engine::Result<()> {
        if let (Some(next), Some(slice)) = (&mut self.next, slice.checked_sub(self.model.slices())) {
            return next.read(slice, window, offset, values);
        }
        if let Some(first) = self.first.take()
            && slice == 0
            && offset == 0.0
        {
            first.copy_to(window, values);
            return Ok(());
        }
        for_engine(self.read_pieces(slice, window, offset, values))
    }

    fn read_unmasked(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> engine::Result<()> {
        self.reading(Reads::Unmasked).read(slice, window, offset, values)
    }

    fn weights(&self) -> Option<CellWeights> {
        self.model.weights.as_ref()?;
        let reading = Mutex::new(self.reading(Reads::Weights));
        Some(Arc::new(move |slice, window, values| locked(&reading).read(slice, window, 0.0, values)))
    }

    fn is_finer_than_f32(&self) -> bool {
        self.model.is_finer_than_f32()
    }

    fn obstacle(&self) -> Option<String> {
        let why = "this file cannot be read in bands, being text or packed as a whole; convert it with -n 0, or take a window of it";
        (!self.model.streams()).then(|| why.to_owned())
    }
}

/// Some fields of an output, one after the other, or nowhere.
pub struct Writing<'a> {
    pub cells: Option<&'a mut RowWriter>,
    pub fields: &'a [usize],
    /// Of each field.
    pub slices: usize,
    /// See [`super::Output::buffered_bytes`].
    pub buffered_bytes: u64,
    pub scratch_folder: PathBuf,
}

impl Sink for Writing<'_> {
    fn is_finer_than_f32(&self) -> bool {
        self.cells.as_ref().is_some_and(|cells| cells.is_finer_than_f32(self.fields[0]))
    }

    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> engine::Result<()> {
        let Some(cells) = &mut self.cells else { return Ok(()) };
        for_engine(cells.write(self.fields[slice / self.slices], slice % self.slices, first_row, offset, values))
    }

    fn obstacle(&self) -> Option<String> {
        (self.buffered_bytes > 0).then(|| {
            "this output is built in memory, where .npy, TIFF, NetCDF and FITS are written in bands".to_owned()
        })
    }

    fn buffered_bytes(&self) -> u64 {
        self.buffered_bytes
    }

    fn scratch(&self, shape: Shape) -> engine::Result<Box<dyn Scratch>> {
        Ok(Box::new(ScratchFile::new(&self.scratch_folder, shape)?))
    }
}
