//! Where a run's cells come from, and where they go.
//!
//! An array of any rank is a stack of slices, counted in storage order. Memory is one source and
//! sink; a file is another.

use std::ops::Range;
use std::sync::Arc;

use super::cells::Cells;
use super::domain::markers::Extent;
use super::field::copy_cells;
use super::{Field, Result, Shape, Window, limits};

/// Fills the values with the weights of a window of a slice, with NaN where it has none.
pub type CellWeights = Arc<dyn Fn(usize, Window, &mut [f32]) -> Result<()> + Send + Sync>;

/// Any window of any slice can be read, and read again.
pub trait Source: Send {
    /// Of each slice.
    fn shape(&self) -> Shape;

    fn slices(&self) -> usize {
        1
    }

    /// Fills `values` with the cells of `window`, less `offset`. Each is finite, or NaN where missing.
    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()>;

    /// As [`read`](Self::read), with the cells that the user's mask hides.
    fn read_unmasked(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        self.read(slice, window, offset, values)
    }

    /// Those of the user's input, by its slices.
    fn weights(&self) -> Option<CellWeights> {
        None
    }

    /// Whether its values can have more digits than an `f32`. It then takes the offset off before it rounds.
    fn is_finer_than_f32(&self) -> bool {
        false
    }

    /// Why reading in bands would save no memory, if that is so.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// The cells of `slices`, in their own type, where they lie in memory row by row. Some may be infinite.
    fn lend(&self, _slices: Range<usize>) -> Option<Cells<&[u8]>> {
        None
    }

    /// All its cells as they lie in memory, and how many slices alternate from cell to cell. Some may be missing
    /// although they are numbers: see [`are_valid`](Self::are_valid).
    fn all(&self) -> Option<(Cells<&[u8]>, usize)> {
        None
    }

    /// Whether all the numbers of a slice that has this `extent` are valid.
    fn are_valid(&self, _extent: Extent) -> bool {
        false
    }

    fn read_field(&mut self, slice: usize, window: Window) -> Result<Field> {
        let mut field = Field::zeros(window.shape())?;
        self.read(slice, window, 0.0, field.values_mut())?;
        Ok(field)
    }
}

/// Hands `look` a slice, a band at a time, with the number of the band's first row.
pub fn for_each_band(source: &mut dyn Source, slice: usize, mut look: impl FnMut(usize, &[f32])) -> Result<()> {
    const BAND_CELLS: usize = 1 << 22;
    let Shape { rows, cols } = source.shape();
    let band_rows = BAND_CELLS.div_ceil(cols);
    for top in (0..rows).step_by(band_rows) {
        look(top, source.read_field(slice, Window::new(top..rows.min(top + band_rows), 0..cols))?.values());
    }
    Ok(())
}

/// The slices of each field come in order. The rows of one come in any order, and again if the work starts over.
pub trait Sink: Send {
    /// Takes whole rows of the result less `offset`, which is 0 unless it [is finer](Self::is_finer_than_f32).
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()>;

    /// Whether it stores more digits than an `f32` has.
    fn is_finer_than_f32(&self) -> bool {
        false
    }

    /// Why writing in bands would save no memory, if that is so.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// The memory that it takes at its peak, beyond the slice that it is given.
    fn buffered_bytes(&self) -> u64 {
        0
    }

    /// The memory for `slices` in its own type, where filling that is the same as writing them.
    fn room(&mut self, _slices: Range<usize>) -> Option<Cells<&mut [u8]>> {
        None
    }

    /// All its memory, which lies as [`Source::all`] says.
    fn all(&mut self) -> Option<(Cells<&mut [u8]>, usize)> {
        None
    }

    /// Room for one slice, like that which the result goes to.
    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        Ok(Box::new(Field::zeros(shape)?))
    }
}

/// Room for one of so many `copies` of `shape`: in memory if there is plenty and no `cap`, and otherwise the sink's.
pub fn scratch_for(cap: Option<u64>, shape: Shape, copies: u64, sink: &dyn Sink) -> Result<Box<dyn Scratch>> {
    let is_small = cap.is_none() && shape.bytes().saturating_mul(8 * copies) < limits::available_memory();
    if is_small { Ok(Box::new(Field::zeros(shape)?)) } else { sink.scratch(shape) }
}

/// Takes no rows, but has the scratch room of a sink.
pub struct Discarded<'a>(pub &'a mut dyn Sink);

impl Sink for Discarded<'_> {
    fn write(&mut self, _slice: usize, _first_row: usize, _offset: f64, _values: &[f32]) -> Result<()> {
        Ok(())
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.0.scratch(shape)
    }
}

/// Where a slice waits between two passes. It is read and written in whole rows.
pub trait Scratch: Send {
    fn read_rows(&mut self, first_row: usize, values: &mut [f32]) -> Result<()>;

    fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()>;
}

impl Scratch for Field {
    fn read_rows(&mut self, first_row: usize, values: &mut [f32]) -> Result<()> {
        copy_cells(&self.values()[first_row * self.shape().cols..][..values.len()], values);
        Ok(())
    }

    fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        self.set_rows(first_row, values);
        Ok(())
    }
}
