//! Where a run's cells come from, and where they go.
//!
//! An array of any rank is a stack of slices, counted in storage order. Memory is one source and
//! sink; a file is another.

use super::{
    Result,
    field::{Field, Shape, Window, copy_cells},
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

/// Slices that lie in memory one after the other, row by row.
pub struct Cells<T> {
    pub shape: Shape,
    pub values: T,
}

impl Source for Cells<&[f32]> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.values.len() / self.shape.cells()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let cells = &self.values[slice * self.shape.cells()..];
        window.for_each_line(values, |row, line| {
            let stored = &cells[row * self.shape.cols..][window.col_range()];
            for (cell, &value) in line.iter_mut().zip(stored) {
                *cell = if value.is_finite() { (f64::from(value) - offset) as f32 } else { f32::NAN };
            }
        });
        Ok(())
    }
}

impl Sink for Cells<&mut [f32]> {
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        let first = slice * self.shape.cells() + first_row * self.shape.cols;
        copy_cells(values, &mut self.values[first..][..values.len()]);
        Ok(())
    }
}
