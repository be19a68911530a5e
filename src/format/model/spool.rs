//! A result that waits in a scratch file, for a format that cannot take its rows as they come.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use super::encoding::{Encoding, Value};
use super::sample::Sample;
use crate::engine::field::{Shape, Window};
use crate::format::storage::{FileArray, reserve};

/// Cells in a band.
const BAND_CELLS: usize = 1 << 20;

pub struct Spool {
    file: File,
    layout: FileArray,
    encoding: Encoding,
}

impl Spool {
    /// For an array of `lengths`, the rows and the columns last. `sample` is `F32` or `F64`.
    pub fn new(folder: &Path, lengths: Vec<usize>, sample: Sample) -> Result<Self> {
        let layout = FileArray::dense(0, lengths, sample.bytes());
        let file = tempfile::tempfile_in(folder).and_then(|file| reserve(&file, layout.bytes()).map(|()| file));
        let file = file.with_context(|| format!("holding its values in a temporary file in {}", folder.display()))?;
        Ok(Self { file, layout, encoding: Encoding::plain(sample) })
    }

    /// A new spool with as many slices as this one, each of `shape`.
    pub fn like(&self, folder: &Path, shape: Shape) -> Result<Self> {
        Self::new(folder, vec![self.slices(), shape.rows, shape.cols], self.encoding.sample)
    }

    pub fn shape(&self) -> Shape {
        let &[rows, cols] = self.layout.lengths.last_chunk().expect("rows and columns");
        Shape::new(rows, cols)
    }

    pub fn slices(&self) -> usize {
        self.layout.lengths.iter().rev().skip(2).product()
    }

    /// Every slice in storage order, in bands of whole rows.
    pub fn bands(&self) -> impl Iterator<Item = (usize, Window)> + use<> {
        let Shape { rows, cols } = self.shape();
        let height = BAND_CELLS.div_ceil(cols);
        let band = move |top: usize| Window::new(top..rows.min(top + height), 0..cols);
        (0..self.slices()).flat_map(move |slice| (0..rows).step_by(height).map(move |top| (slice, band(top))))
    }

    pub fn write<T: Value>(&self, slice: usize, window: Window, values: &[T]) -> Result<()> {
        Ok(self.layout.write(&self.file, &self.layout.region(slice, window), &self.encoding.encode(values)?)?)
    }

    pub fn read(&self, slice: usize, window: Window) -> Result<Vec<f64>> {
        self.read_region(&self.layout.region(slice, window))
    }

    pub fn read_region(&self, region: &[Range<usize>]) -> Result<Vec<f64>> {
        match self.encoding.sample {
            Sample::F32 => Ok(self.read_as::<f32>(region)?.into_iter().map(f64::from).collect()),
            _ => self.read_as(region),
        }
    }

    fn read_as<T: Value>(&self, region: &[Range<usize>]) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); region.iter().map(Range::len).product()];
        self.layout.read(&self.file, region, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}
