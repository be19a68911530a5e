//! A variable as chunks: one of a NetCDF-4 file, or one whose map is not its last two dimensions.

use anyhow::{Context, Result};

use super::file::{Entry, File};
use super::values::read_numbers;
use crate::engine::limits::ensure_memory;
use crate::format::model::{Chunks, Keep, Region};
use crate::format::storage::permute;

/// Smaller chunks are read several at a time, since each read starts by searching the file's index.
const LEAST_VALUES: usize = 1 << 18;

pub struct VariableChunks<'a> {
    file: &'a File,
    entry: &'a Entry,
    /// Which of the entry's dimensions each of these is, where the order differs.
    stored_axes: Option<&'a [usize]>,
    lengths: Vec<usize>,
}

impl<'a> VariableChunks<'a> {
    /// A variable of one dimension counts as one row.
    pub fn new(file: &'a File, entry: &'a Entry, stored_axes: Option<&'a [usize]>) -> Self {
        let shape = entry.variable.shape();
        let mut unit = vec![1; shape.len()];
        // A part must be long both along the file and along a row, or one of the two is read a cell at a time.
        if let Some(&[.., cols]) = stored_axes {
            unit[shape.len() - 1] = shape[shape.len() - 1].min(256) as usize;
            unit[cols] = shape[cols].min(1024) as usize;
        }
        let mut lengths = convenient_lengths(file.storage(entry).chunk.unwrap_or(unit), &shape);
        if let Some(axes) = stored_axes {
            lengths = axes.iter().map(|&axis| lengths[axis]).collect();
        }
        if lengths.len() < 2 {
            lengths.insert(0, 1);
        }
        Self { file, entry, stored_axes, lengths }
    }
}

/// The lengths of a part of an array of `shape` that is quick to read: one chunk of `lengths`, or several.
pub fn convenient_lengths(mut lengths: Vec<usize>, shape: &[u64]) -> Vec<usize> {
    for axis in (0..shape.len()).rev() {
        let values = lengths.iter().fold(1, |values: usize, &len| values.saturating_mul(len));
        let most = (shape[axis] as usize).div_ceil(lengths[axis]);
        lengths[axis] *= (LEAST_VALUES / values).min(most).max(1);
    }
    lengths
}

impl Chunks for VariableChunks<'_> {
    fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    fn unpack(&self, part: &Region, keep: Keep) -> Result<()> {
        let Entry { path, variable } = self.entry;
        let size = variable.dtype.size()?;
        let bytes = self.lengths.iter().fold(size as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        // Smaller chunks are so many that asking for each would take longer than unpacking it.
        if bytes > 1 << 26 {
            ensure_memory(bytes.saturating_mul(3), "unpacking one chunk")?;
        }
        let mut stored = part[part.len() - variable.ndim()..].to_vec();
        self.stored_axes.into_iter().flatten().zip(part).for_each(|(&axis, range)| stored[axis] = range.clone());
        let mut values = read_numbers(self.file, self.entry, &stored).with_context(|| {
            format!("the data of {path} is truncated, damaged or packed in a way that is not supported")
        })?;
        if let Some(axes) = self.stored_axes {
            let lengths: Vec<usize> = stored.iter().map(ExactSizeIterator::len).collect();
            values = Box::new(permute(size, &lengths, values.bytes(), axes));
        }
        keep(part[part.len() - 2].clone(), values)
    }
}
