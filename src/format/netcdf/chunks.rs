//! A variable of a NetCDF-4 file, as chunks.

use anyhow::{Context, Result};

use super::{
    file::{Entry, File},
    values::read_numbers,
};
use crate::{
    engine::limits::ensure_memory,
    format::model::{Chunks, Keep, Region},
};

/// Smaller chunks are read several at a time, since each read starts by searching the file's index.
const LEAST_VALUES: usize = 1 << 18;

pub struct VariableChunks<'a> {
    file: &'a File,
    entry: &'a Entry,
    lengths: Vec<usize>,
}

impl<'a> VariableChunks<'a> {
    /// A variable of one dimension counts as one row.
    pub fn new(file: &'a File, entry: &'a Entry) -> Self {
        let mut lengths = convenient_lengths(file, entry);
        if lengths.len() < 2 {
            lengths.insert(0, 1);
        }
        Self { file, entry, lengths }
    }
}

/// The lengths of a part that is quick to read: some whole chunks, or some whole rows.
pub fn convenient_lengths(file: &File, entry: &Entry) -> Vec<usize> {
    let shape = entry.variable.shape();
    let mut lengths = file.storage(entry).chunk.unwrap_or_else(|| vec![1; shape.len()]);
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
        let bytes =
            self.lengths.iter().fold(variable.dtype.size()? as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        // Smaller chunks are so many that asking for each would take longer than unpacking it.
        if bytes > 1 << 26 {
            ensure_memory(bytes.saturating_mul(3), "unpacking one chunk")?;
        }
        let values = read_numbers(self.file, self.entry, &part[part.len() - variable.ndim()..]).with_context(|| {
            format!("the data of {path} is truncated, damaged or packed in a way that is not supported")
        })?;
        keep(part[part.len() - 2].clone(), values)
    }
}
