//! Windows of an uncompressed array, read straight into the cells on every core.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::coding::Coding;
use super::survey::Survey;
use crate::engine::field::Window;
use crate::format::storage::Blob;

/// Bytes read at a time: few enough to be still in the cache when they are converted.
const PIECE: usize = 256 << 10;

/// Where the cells of one slice lie in a file. All three are in bytes.
#[derive(Clone, Copy)]
pub struct Strided {
    pub start: u64,
    pub per_row: u64,
    pub per_col: u64,
}

impl Strided {
    pub fn read(self, blob: &Blob, coding: &Coding, window: Window, cells: &mut [f32]) -> Result<Survey> {
        let by_column = self.per_col > self.per_row && window.rows > 1;
        let block_rows = if by_column { 512 } else { (PIECE / 4).div_ceil(window.cols) };
        let blocks =
            cells.par_chunks_mut(block_rows * window.cols).enumerate().map_init(Vec::new, |bytes, (i, cells)| {
                let block = Window { row: window.row + i * block_rows, rows: cells.len() / window.cols, ..window };
                let mut run = SampleReader { blob, coding, bytes, survey: Survey::default() };
                let done = if by_column {
                    self.read_columns(&mut run, block, cells)
                } else {
                    self.read_rows(&mut run, block, cells)
                };
                done.with_context(|| format!("rows {} to {}", block.row, block.row + block.rows - 1))?;
                Ok(run.survey)
            });
        blocks.try_reduce(Survey::default, |a, b| Ok(a.merge(b)))
    }

    fn offset(self, row: usize, col: usize) -> u64 {
        self.start + row as u64 * self.per_row + col as u64 * self.per_col
    }

    fn read_rows(self, run: &mut SampleReader, block: Window, cells: &mut [f32]) -> Result<()> {
        let rows_adjoin = self.per_row == block.cols as u64 * self.per_col;
        let lines = cells.chunks_mut(if rows_adjoin { cells.len() } else { block.cols });
        lines
            .zip(block.row_range())
            .try_for_each(|(line, row)| run.read(self.offset(row, block.col), self.per_col, line))
    }

    /// Transposes a few columns at a time, so that each cache line of `cells` is written once.
    fn read_columns(self, run: &mut SampleReader, block: Window, cells: &mut [f32]) -> Result<()> {
        const GROUP: usize = 16;
        let mut columns = vec![0.0; GROUP * block.rows];
        for first in (0..block.cols).step_by(GROUP) {
            for (column, col) in columns.chunks_mut(block.rows).zip(first..block.cols) {
                run.read(self.offset(block.row, block.col + col), self.per_row, column)?;
            }
            for (row, line) in cells.chunks_mut(block.cols).enumerate() {
                line[first..].iter_mut().zip(columns.chunks(block.rows)).for_each(|(cell, column)| *cell = column[row]);
            }
        }
        Ok(())
    }
}

/// Reads evenly spaced samples.
struct SampleReader<'a> {
    blob: &'a Blob,
    coding: &'a Coding,
    bytes: &'a mut Vec<u8>,
    survey: Survey,
}

impl SampleReader<'_> {
    fn read(&mut self, start: u64, stride: u64, cells: &mut [f32]) -> Result<()> {
        let (stride, size) = (stride as usize, self.coding.sample.bytes());
        let count = PIECE.div_ceil(stride);
        for (i, cells) in cells.chunks_mut(count).enumerate() {
            let offset = start + (i * count * stride) as u64;
            if stride == size && self.coding.is_plain_f32() {
                self.blob.read_at(offset, bytemuck::cast_slice_mut(cells))?;
                self.survey = self.survey.merge(self.coding.mark_missing(cells));
            } else {
                self.bytes.resize((cells.len() - 1) * stride + size, 0);
                self.blob.read_at(offset, self.bytes)?;
                self.survey = self.survey.merge(self.coding.decode(self.bytes, stride, cells)?);
            }
        }
        Ok(())
    }
}
