//! The ESRI ASCII grid: a few keys, then the cells from the north, on any number of lines.

mod read;
mod write;

pub use read::{is_grid, parse};
pub use write::draft;
