//! Fields that are read and written a part at a time.

use anyhow::Result;

use super::{Field, Pattern, Shape, Window};

/// A field of which any window can be read without holding the rest.
pub trait RowSource: Send {
    fn shape(&self) -> Shape;

    /// Fills `values` with the cells of `window`, which lies inside the field.
    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()>;

    fn read_field(&mut self, window: Window) -> Result<Field> {
        let mut field = Field::zeros(window.shape())?;
        self.read(window, field.values_mut())?;
        Ok(field)
    }
}

/// A field that is written in bands of whole rows, in any order.
pub trait RowSink: Send {
    fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()>;
}

impl RowSource for (Pattern, Shape) {
    fn shape(&self) -> Shape {
        self.1
    }

    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        self.0.fill(self.1, window, values);
        Ok(())
    }
}

impl RowSource for &Field {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        self.copy_to(window, values);
        Ok(())
    }
}

impl RowSource for Field {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        (&mut &*self).read(window, values)
    }
}

impl RowSink for Field {
    fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        super::copy_cells(values, &mut self.values[first_row * self.shape.cols..][..values.len()]);
        Ok(())
    }
}
