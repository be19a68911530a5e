//! A slice of a file that is read or written a part at a time.

use anyhow::Result;

use crate::engine::field::Window;

/// Any window can be read without holding the rest.
pub trait RowSource: Send {
    /// Fills `values` with the cells of `window`, which lies inside the slice.
    fn read(&mut self, window: Window, values: &mut [f32]) -> Result<()>;
}

/// Takes bands of whole rows, in any order.
pub trait RowSink: Send {
    fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()>;
}
