//! An array in memory as a source or a sink.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use super::cells::Cells;
use super::domain::markers::{Extent, Markers};
use super::domain::{MERIDIANS_DIFFER, join_meridians};
use super::screen::{FINITE, Screen};
use super::stream::{CellWeights, Sink, Source};
use super::{Result, Shape, Window};

/// Slices that lie one after the other, row by row.
pub struct Array<B> {
    /// Of each slice, as it is stored.
    pub stored: Shape,
    pub cells: Cells<B>,
    /// The slices that alternate from cell to cell, as a picture's colours do.
    pub interleaved: usize,
    /// Whether the last column is the first meridian again. It is then no part of the field, and is written as a copy.
    pub skips_last_column: bool,
    /// The same cells before the caller's mask made some NaN, where that matters.
    pub unmasked: Option<Cells<B>>,
    pub weights: Option<CellWeights>,
    /// Which numbers are missing.
    pub screen: Screen,
    /// What `screen` found. Looking takes a pass over the cells, so that waits until it is needed.
    screened: OnceLock<([f64; 2], Markers)>,
    /// Whether those two columns have been seen to differ.
    meridians_differ: bool,
}

impl<B: Deref<Target = [u8]>> Array<B> {
    pub fn new(stored: Shape, cells: Cells<B>, skips_last_column: bool) -> Self {
        let (screen, screened) = (Screen::within(FINITE), OnceLock::new());
        Self {
            stored,
            cells,
            interleaved: 1,
            skips_last_column,
            unmasked: None,
            weights: None,
            screen,
            screened,
            meridians_differ: false,
        }
    }

    /// What the user should know about the cells read so far. `spell` writes `nodata=VALUE` as the front end does.
    pub fn notices(&self, spell: impl Fn(&str) -> String) -> Vec<String> {
        let of_markers = self.screened.get().map(|(_, markers)| markers.notices(spell)).unwrap_or_default();
        self.meridians_differ.then(|| MERIDIANS_DIFFER.into()).into_iter().chain(of_markers).collect()
    }

    /// Values outside this range are missing.
    fn valid(&self) -> [f64; 2] {
        self.screened.get_or_init(|| self.screen.apply(self.cells.part(0..self.cells.count()))).0
    }

    /// Where whole `slices` lie, if they lie by themselves and have no column to spare.
    fn cells_of(&self, slices: Range<usize>) -> Option<Range<usize>> {
        let cells = self.stored.cells();
        (self.interleaved == 1 && !self.skips_last_column).then(|| slices.start * cells..slices.end * cells)
    }

    /// The stretch that has `count` cells of `slice`, from its cell `first` on.
    pub fn stretch(&self, slice: usize, first: usize, count: usize) -> Range<usize> {
        let step = self.interleaved;
        let start = (slice / step * self.stored.cells() + first) * step + slice % step;
        start..start + (count - 1) * step + 1
    }

    fn read_window(&self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let (cols, valid) = (self.stored.cols, self.valid());
        if self.interleaved == 1 {
            return self
                .cells
                .part(self.stretch(slice, 0, self.stored.cells()))
                .read(cols, window, offset, valid, values);
        }
        let (mut words, whole_line) = (Vec::new(), Window::new(0..1, 0..window.cols));
        window.row_range().zip(values.chunks_mut(window.cols)).try_for_each(|(row, values)| {
            let cells = self.cells.part(self.stretch(slice, row * cols + window.col, window.cols));
            cells.every(self.interleaved, &mut words).read(window.cols, whole_line, offset, valid, values)
        })
    }
}

impl Source for Array<&[u8]> {
    fn shape(&self) -> Shape {
        Shape::new(self.stored.rows, self.stored.cols - usize::from(self.skips_last_column))
    }

    fn slices(&self) -> usize {
        self.cells.count() / self.stored.cells()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        self.read_window(slice, window, offset, values)?;
        if self.skips_last_column && window.col == 0 {
            let mut repeats = vec![0.0; window.rows];
            self.read_window(slice, Window { col: self.stored.cols - 1, cols: 1, ..window }, offset, &mut repeats)?;
            self.meridians_differ |= join_meridians(values, &repeats);
        }
        Ok(())
    }

    fn read_unmasked(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let Some(cells) = self.unmasked else { return self.read(slice, window, offset, values) };
        let mut whole = Self::new(self.stored, cells, self.skips_last_column);
        (whole.interleaved, whole.screened) = (self.interleaved, (self.valid(), Markers::default()).into());
        whole.read(slice, window, offset, values)
    }

    fn weights(&self) -> Option<CellWeights> {
        self.weights.clone()
    }

    fn is_finer_than_f32(&self) -> bool {
        self.cells.kind.is_finer_than_f32()
    }

    fn lend(&self, slices: Range<usize>) -> Option<Cells<&[u8]>> {
        let cells = self.cells_of(slices)?;
        (self.valid() == FINITE).then(|| self.cells.part(cells))
    }

    fn all(&self) -> Option<(Cells<&[u8]>, usize)> {
        (!self.skips_last_column).then_some((self.cells, self.interleaved))
    }

    fn are_valid(&self, extent: Extent) -> bool {
        self.screen.passes(extent) || Screen::within(self.valid()).passes(extent)
    }
}

impl Array<&mut [u8]> {
    /// Writes `values` plus `offset` to `slice`, from its cell `first` on. `input` is what they were made from, and
    /// lies as their [stretch](Self::stretch) does. See [`Cells::store`].
    pub fn write_cells(
        &mut self,
        slice: usize,
        first: usize,
        offset: f64,
        values: &[f32],
        input: Option<Cells<&[u8]>>,
    ) {
        let (stretch, step) = (self.stretch(slice, first, values.len()), self.interleaved);
        let mut cells = self.cells.part_mut(stretch);
        if step == 1 {
            return cells.write(offset, values, input);
        }
        let [mut own, mut old] = [Vec::new(), Vec::new()];
        let input = input.map(|input| input.every(step, &mut old));
        let mut results = cells.every(step, &mut own);
        results.write(offset, values, input.as_ref().map(|input| input.part(0..values.len())));
        cells.set_every(step, results.bytes);
    }

    /// As [`Sink::write`]. `input` is all that was smoothed, and lies as the array does.
    fn write_rows(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32], input: Option<Cells<&[u8]>>) {
        /// Cells that are interleaved at a time.
        const PIECE_CELLS: usize = 1 << 14;
        let (cols, skips) = (self.stored.cols, self.skips_last_column);
        let piece = if self.interleaved > 1 { PIECE_CELLS } else { values.len() };
        let mut write = |first: usize, values: &[f32]| {
            let input = input.as_ref().map(|input| input.part(self.stretch(slice, first, values.len())));
            self.write_cells(slice, first, offset, values, input);
        };
        if skips {
            let lines = (first_row * cols..).step_by(cols).zip(values.chunks(cols - 1));
            lines.for_each(|(first, line)| write(first, &[line, &line[..1]].concat()));
        } else {
            (first_row * cols..)
                .step_by(piece)
                .zip(values.chunks(piece))
                .for_each(|(first, values)| write(first, values));
        }
    }
}

impl Sink for Array<&mut [u8]> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        self.write_rows(slice, first_row, offset, values, None);
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        self.cells.kind.is_finer_than_f32()
    }

    fn room(&mut self, slices: Range<usize>) -> Option<Cells<&mut [u8]>> {
        self.cells_of(slices).map(|cells| self.cells.part_mut(cells))
    }

    fn all(&mut self) -> Option<(Cells<&mut [u8]>, usize)> {
        (!self.skips_last_column).then(|| (self.cells.all_mut(), self.interleaved))
    }
}

/// The weights of slices of `shape`. `values` has one or more slices of them, and `number` says which goes with each
/// slice of the input.
pub fn weights_of(
    values: Arc<[f32]>,
    shape: Shape,
    number: impl Fn(usize) -> usize + Send + Sync + 'static,
) -> CellWeights {
    Arc::new(move |slice, window, weights| {
        let cells = Cells::of_f32(&values[number(slice) * shape.cells()..][..shape.cells()]);
        cells.read(shape.cols, window, 0.0, FINITE, weights)
    })
}

/// An array that takes the result of `input`, which lies as it does. A cell that has not changed keeps all its digits.
#[cfg(feature = "python")]
pub struct ResultOf<'a> {
    pub input: Cells<&'a [u8]>,
    pub array: Array<&'a mut [u8]>,
}

#[cfg(feature = "python")]
impl Sink for ResultOf<'_> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let input = self.is_finer_than_f32().then_some(self.input);
        self.array.write_rows(slice, first_row, offset, values, input);
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        self.array.is_finer_than_f32()
    }

    fn room(&mut self, slices: Range<usize>) -> Option<Cells<&mut [u8]>> {
        self.array.room(slices)
    }

    fn all(&mut self) -> Option<(Cells<&mut [u8]>, usize)> {
        self.array.all()
    }
}
