//! A grid of `f32` cells, in which NaN marks a missing cell.

mod axes;
mod boundary;
mod extended;
mod noise;
mod pattern;
#[cfg(feature = "program")]
mod preview;
#[cfg(feature = "program")]
mod relief;
mod shape;
mod storage;
mod summary;
mod terrain;
mod traits;

pub use axes::Axes;
pub use boundary::Boundary;
pub use extended::{extend_line, extend_row, overlap};
pub use pattern::Pattern;
#[cfg(feature = "program")]
pub use preview::{bin, mean_line};
#[cfg(feature = "program")]
pub use relief::Relief;
pub use shape::{Shape, Window};
pub use summary::Summary;
pub use traits::{FieldTraits, Floor, sampled_cells};

use std::ops::Range;

use rayon::prelude::*;

use self::storage::Storage;
use super::{Error, ErrorKind, Result, limits};

/// Cells that are worth handing to another thread.
pub const CELLS_PER_TASK: usize = 1 << 16;

/// Cells in row-major order. Row 0 is the first stored row.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    shape: Shape,
    values: Storage,
}

impl Field {
    /// `values` holds `shape.cells()` cells, each finite or NaN.
    pub fn new(shape: Shape, values: Vec<f32>) -> Self {
        assert_eq!(values.len(), shape.cells(), "values do not fill a {shape} field");
        Self { shape, values: Storage::Heap(values) }
    }

    /// A field of zeros, or an error where memory is short.
    pub fn zeros(shape: Shape) -> Result<Self> {
        let values = allocate(shape, Storage::zeros)?;
        Ok(Self { shape, values })
    }

    /// A small field from a function of row and column.
    pub fn from_fn(shape: Shape, mut cell: impl FnMut(usize, usize) -> f32) -> Self {
        Self::new(shape, (0..shape.cells()).map(|i| cell(i / shape.cols, i % shape.cols)).collect())
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.shape.cols..][..self.shape.cols]
    }

    pub fn rows(&self, rows: Range<usize>) -> &[f32] {
        &self.values[rows.start * self.shape.cols..rows.end * self.shape.cols]
    }

    pub fn rows_mut(&mut self, rows: Range<usize>) -> &mut [f32] {
        &mut self.values[rows.start * self.shape.cols..rows.end * self.shape.cols]
    }

    /// Overwrites whole rows.
    pub fn set_rows(&mut self, first_row: usize, values: &[f32]) {
        copy_cells(values, &mut self.values[first_row * self.shape.cols..][..values.len()]);
    }

    pub fn get(&self, row: usize, col: usize) -> f32 {
        self.row(row)[col]
    }

    /// A copy of the cells inside `window`.
    pub fn crop(&self, window: Window) -> Field {
        let mut values = vec![0.0; window.shape().cells()];
        self.copy_to(window, &mut values);
        Field::new(window.shape(), values)
    }

    pub fn copy_to(&self, window: Window, values: &mut [f32]) {
        window.for_each_line(values, |row, line| line.copy_from_slice(&self.row(row)[window.col_range()]));
    }

    /// Copies `window` of `source` here, with its first cell at `row`, `col`.
    pub fn paste(&mut self, source: &Field, window: Window, row: usize, col: usize) {
        let cols = self.shape.cols;
        self.values[row * cols..][..window.rows * cols]
            .par_chunks_mut(cols)
            .with_min_len(rows_per_task(window.cols))
            .enumerate()
            .for_each(|(i, target)| {
                target[col..col + window.cols].copy_from_slice(&source.row(window.row + i)[window.col_range()]);
            });
    }

    pub fn to_f64(&self) -> Vec<f64> {
        self.values.iter().map(|&value| value.into()).collect()
    }

    pub fn summary(&self) -> Summary {
        Summary::of(&self.values)
    }
}

/// The memory for a field of `shape` that `make` gives for its cells, or an error where that is short.
pub fn allocate<T>(shape: Shape, make: impl FnOnce(usize) -> Option<T>) -> Result<T> {
    limits::ensure_memory(shape.bytes(), &format!("a {shape} field"))?;
    let shortage = || Error::new(ErrorKind::OutOfMemory, format!("there is not enough memory for a {shape} field"));
    make(shape.cells()).ok_or_else(shortage)
}

impl Window {
    /// Calls `each`, on every core, with each of its rows and that row's part of `values`.
    pub fn for_each_line(self, values: &mut [f32], each: impl Fn(usize, &mut [f32]) + Sync) {
        let lines = values.par_chunks_mut(self.cols).with_min_len(rows_per_task(self.cols));
        lines.zip(self.row_range()).for_each(|(line, row)| each(row, line));
    }
}

/// Rows of `cols` cells that are worth handing to another thread.
pub fn rows_per_task(cols: usize) -> usize {
    (CELLS_PER_TASK / 2).div_ceil(cols.max(1))
}

/// Copies on every core: one alone cannot fill the memory bus.
pub fn copy_cells(source: &[f32], target: &mut [f32]) {
    target
        .par_chunks_mut(CELLS_PER_TASK)
        .zip(source.par_chunks(CELLS_PER_TASK))
        .for_each(|(to, from)| to.copy_from_slice(from));
}
