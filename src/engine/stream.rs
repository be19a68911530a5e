//! Where a run's cells come from, and where they go.
//!
//! An array of any rank is a stack of slices, counted in storage order. Memory is one source and
//! sink; a file is another.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use fearless_simd::{Level, dispatch};

use super::{
    Result,
    error::require,
    field::{Field, Shape, Window, copy_cells, copy_converted},
};

/// Any window of any slice can be read, and read again.
pub trait Source: Send {
    /// Of each slice.
    fn shape(&self) -> Shape;

    fn slices(&self) -> usize {
        1
    }

    /// Fills `values` with the cells of `window`, less `offset`. Each is finite, or NaN where missing.
    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()>;

    /// Whether its values can have more digits than an `f32`. It then takes the offset off before it rounds.
    fn is_finer_than_f32(&self) -> bool {
        false
    }

    /// Why reading in bands would save no memory, if that is so.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// The cells of `slices`, where they lie in memory as `f32`. Some may be infinite.
    fn lend(&self, _slices: Range<usize>) -> Option<&[f32]> {
        None
    }

    fn read_field(&mut self, slice: usize, window: Window) -> Result<Field> {
        let mut field = Field::zeros(window.shape())?;
        self.read(slice, window, 0.0, field.values_mut())?;
        Ok(field)
    }
}

/// Slices come in order. The rows of one come in any order, and again if the work starts over.
pub trait Sink: Send {
    /// Takes whole rows.
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()>;

    /// Whether it has a use for more digits than an `f32` has. Rows that were centred then come by [`Self::write_less`].
    fn is_finer_than_f32(&self) -> bool {
        false
    }

    /// Takes whole rows of the result less `offset`.
    fn write_less(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        self.write(slice, first_row, &Vec::from_iter(values.iter().map(|&value| (f64::from(value) + offset) as f32)))
    }

    /// Why writing in bands would save no memory, if that is so.
    fn obstacle(&self) -> Option<String> {
        None
    }

    /// The memory that it takes at its peak, beyond the slice that it is given.
    fn buffered_bytes(&self) -> u64 {
        0
    }

    /// The memory for `slices`, where filling that is the same as writing them.
    fn room(&mut self, _slices: Range<usize>) -> Option<&mut [f32]> {
        None
    }

    /// Room for one slice, like that which the result goes to.
    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        Ok(Box::new(Field::zeros(shape)?))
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

/// A type that an array in memory may have.
pub trait Cell: bytemuck::Pod + Into<f64> + Send + Sync {
    const IS_FINER_THAN_F32: bool;

    /// The nearest to `value`.
    fn nearest(value: f64) -> Self;
}

impl Cell for f32 {
    const IS_FINER_THAN_F32: bool = false;

    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Cell for f64 {
    const IS_FINER_THAN_F32: bool = true;

    fn nearest(value: f64) -> Self {
        value
    }
}

/// Slices that lie in memory one after the other, row by row.
pub struct Cells<T> {
    pub shape: Shape,
    pub values: T,
}

impl<T> Cells<T> {
    fn cells_of(&self, slices: Range<usize>) -> Range<usize> {
        slices.start * self.shape.cells()..slices.end * self.shape.cells()
    }
}

impl<T: Cell> Source for Cells<&[T]> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.values.len() / self.shape.cells()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let cells = &self.values[slice * self.shape.cells()..];
        let overflows = AtomicBool::new(false);
        window.for_each_line(values, |row, line| {
            if round_line(&cells[row * self.shape.cols..][window.col_range()], offset, line) {
                overflows.store(true, Ordering::Relaxed);
            }
        });
        require!(!overflows.into_inner(), "a value is beyond the range of f32, in which the kernels compute");
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        T::IS_FINER_THAN_F32
    }

    fn lend(&self, slices: Range<usize>) -> Option<&[f32]> {
        (!T::IS_FINER_THAN_F32).then(|| bytemuck::cast_slice(&self.values[self.cells_of(slices)]))
    }
}

/// Returns whether a finite value has become infinite.
fn round_line<T: Cell>(stored: &[T], offset: f64, line: &mut [f32]) -> bool {
    dispatch!(Level::new(), _simd => {
        let mut overflows = false;
        if offset == 0.0 && !T::IS_FINER_THAN_F32 {
            for (cell, &value) in line.iter_mut().zip(stored) {
                let value = value.into() as f32;
                *cell = if value.is_finite() { value } else { f32::NAN };
            }
            return false;
        }
        for (cell, &value) in line.iter_mut().zip(stored) {
            let value: f64 = value.into();
            *cell = if value.is_finite() { (value - offset) as f32 } else { f32::NAN };
            overflows |= cell.is_infinite();
        }
        overflows
    })
}

impl<T: Cell> Sink for Cells<&mut [T]> {
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        self.fill(slice, first_row, values, |value| T::nearest(value.into()));
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        T::IS_FINER_THAN_F32
    }

    fn write_less(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        self.fill(slice, first_row, values, |value| T::nearest(f64::from(value) + offset));
        Ok(())
    }

    fn room(&mut self, slices: Range<usize>) -> Option<&mut [f32]> {
        let cells = self.cells_of(slices);
        (!T::IS_FINER_THAN_F32).then(|| bytemuck::cast_slice_mut(&mut self.values[cells]))
    }
}

impl<T: Cell> Cells<&mut [T]> {
    fn fill(&mut self, slice: usize, first_row: usize, values: &[f32], convert: impl Fn(f32) -> T + Sync) {
        let first = slice * self.shape.cells() + first_row * self.shape.cols;
        copy_converted(values, &mut self.values[first..][..values.len()], convert);
    }
}
