//! A stack of slices in Fortran order, where neighbours in the file belong to different slices.

use anyhow::Result;

use crate::format::model::{Chunks, Keep, Region, cut};
use crate::format::storage::{Blob, transpose};

/// About the bytes of a chunk, and its columns: enough that a row of it is worth a copy of its own.
const CHUNK_BYTES: usize = 2 << 20;
const CHUNK_COLS: usize = 128;

/// Its chunks hold every slice, for some rows and columns.
pub struct Fortran<'a> {
    blob: &'a Blob,
    start: u64,
    /// Bytes between neighbours along each dimension.
    strides: &'a [u64],
    lengths: Vec<usize>,
}

impl<'a> Fortran<'a> {
    pub fn new(blob: &'a Blob, start: u64, strides: &'a [u64]) -> Self {
        let mut lengths: Vec<usize> = strides.windows(2).map(|pair| (pair[1] / pair[0]) as usize).collect();
        let cells = (CHUNK_BYTES / strides[strides.len() - 2] as usize).max(1);
        let cols = cells.min(CHUNK_COLS);
        lengths.pop();
        lengths.extend([cells / cols, cols]);
        Self { blob, start, strides, lengths }
    }
}

impl Chunks for Fortran<'_> {
    fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    fn unpack(&self, part: &Region, keep: Keep) -> Result<()> {
        let (slices, [rows, cols]) = part.split_last_chunk().expect("two or more");
        let (steps, &[per_row, per_col]) = self.strides.split_last_chunk().expect("two or more");
        let (size, column_bytes) = (steps[0] as usize, rows.len() * per_row as usize);
        let mut columns = vec![0; cols.len() * column_bytes];
        for (column, col) in columns.chunks_mut(column_bytes).zip(cols.clone()) {
            self.blob.read_at(self.start + rows.start as u64 * per_row + col as u64 * per_col, column)?;
        }
        // The first dimension is the fastest in the file, and the slowest in the result.
        let cells = rows.len() * cols.len();
        let others = cut(&slices[1..], &vec![1; slices.len()]);
        let mut values = vec![0; slices[0].len() * others.len() * cells * size];
        for (other, index) in others.iter().enumerate() {
            let first = index.iter().zip(&steps[1..]).map(|(i, &step)| i.start * step as usize).sum::<usize>();
            for row in 0..rows.len() {
                let source = &columns[first + slices[0].start * size + row * per_row as usize..];
                let target = &mut values[(other * cells + row * cols.len()) * size..];
                transpose(
                    size,
                    [slices[0].len(), cols.len()],
                    source,
                    [1, column_bytes / size],
                    target,
                    [others.len() * cells, 1],
                );
            }
        }
        keep(rows.clone(), Box::new(values))
    }
}
