//! An array in memory as a source or a sink.

use std::ops::{Deref, Range};

use super::cells::Cells;
use super::domain::{MERIDIANS_DIFFER, join_meridians};
use super::screen::FINITE;
use super::stream::{Sink, Source};
use super::{Result, Shape, Window};

/// Slices that lie one after the other, row by row.
pub struct Array<B> {
    /// Of each slice, as it is stored.
    pub stored: Shape,
    pub cells: Cells<B>,
    /// Whether the last column is the first meridian again. It is then no part of the field, and is written as a copy.
    pub skips_last_column: bool,
    /// Values outside this range are missing.
    pub valid: [f64; 2],
    /// Whether those two columns have been seen to differ.
    meridians_differ: bool,
}

impl<B: Deref<Target = [u8]>> Array<B> {
    pub fn new(stored: Shape, cells: Cells<B>, skips_last_column: bool) -> Self {
        Self { stored, cells, skips_last_column, valid: FINITE, meridians_differ: false }
    }

    /// What the user should know about the cells read so far.
    pub fn notice(&self) -> Option<String> {
        self.meridians_differ.then(|| MERIDIANS_DIFFER.into())
    }

    fn cells_of(&self, slices: Range<usize>) -> Range<usize> {
        slices.start * self.stored.cells()..slices.end * self.stored.cells()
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
        let (cells, cols) = (self.cells.part(self.cells_of(slice..slice + 1)), self.stored.cols);
        cells.read(cols, window, offset, self.valid, values)?;
        if self.skips_last_column && window.col == 0 {
            let mut repeats = vec![0.0; window.rows];
            cells.read(cols, Window { col: cols - 1, cols: 1, ..window }, offset, self.valid, &mut repeats)?;
            self.meridians_differ |= join_meridians(values, &repeats);
        }
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        self.cells.kind.is_finer_than_f32()
    }

    fn lend(&self, slices: Range<usize>) -> Option<Cells<&[u8]>> {
        (!self.skips_last_column && self.valid == FINITE).then(|| self.cells.part(self.cells_of(slices)))
    }
}

impl Sink for Array<&mut [u8]> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let (first, cols) = (slice * self.stored.cells() + first_row * self.stored.cols, self.stored.cols);
        if !self.skips_last_column {
            self.cells.part_mut(first..first + values.len()).write(offset, values);
            return Ok(());
        }
        for (start, line) in (first..).step_by(cols).zip(values.chunks(cols - 1)) {
            self.cells.part_mut(start..start + cols).write(offset, &[line, &line[..1]].concat());
        }
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        self.cells.kind.is_finer_than_f32()
    }

    fn room(&mut self, slices: Range<usize>) -> Option<Cells<&mut [u8]>> {
        let cells = self.cells_of(slices);
        (!self.skips_last_column).then(|| self.cells.part_mut(cells))
    }
}
