//! What the smoothing took away: the input minus the result.

use std::{collections::HashMap, ops::Range};

use rayon::prelude::*;

use super::{selection::Selection, stream::Reading};
use crate::engine::{
    Error, ErrorKind, Result,
    field::{CELLS_PER_TASK, Shape, Summary, Window},
    stream::{Scratch, Sink, Source},
};

/// Cells of the input that are held at a time.
const BAND_CELLS: usize = 1 << 21;

/// Takes smoothed rows, and hands on the input's less those.
pub struct Removing<'a> {
    input: Reading,
    sink: &'a mut dyn Sink,
    band: Vec<f32>,
    summary: Summary,
    /// The rows of each slice that the summary has. They come again if the work starts over.
    counted: HashMap<usize, Vec<Range<usize>>>,
}

impl<'a> Removing<'a> {
    pub fn new(input: &Selection, sink: &'a mut dyn Sink) -> Self {
        Self { input: Reading::new(input), sink, band: vec![], summary: Summary::EMPTY, counted: HashMap::new() }
    }

    /// Of all that was handed on.
    pub fn summary(&self) -> Summary {
        self.summary
    }

    fn count(&mut self, slice: usize, window: Window) {
        let counted = self.counted.entry(slice).or_default();
        let mut fresh = vec![window.row_range()];
        for old in counted.iter() {
            let around = |rows: Range<usize>| [rows.start..rows.end.min(old.start), rows.start.max(old.end)..rows.end];
            fresh = fresh.into_iter().flat_map(around).filter(|rows| !rows.is_empty()).collect();
        }
        for rows in fresh {
            let cells = &self.band[(rows.start - window.row) * window.cols..][..rows.len() * window.cols];
            self.summary = self.summary.merge(Summary::of(cells));
            match counted.iter_mut().find(|old| old.end == rows.start) {
                Some(old) => old.end = rows.end,
                None => counted.push(rows),
            }
        }
    }
}

impl Sink for Removing<'_> {
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        self.write_less(slice, first_row, 0.0, values)
    }

    /// A small difference of large values needs all their digits.
    fn is_finer_than_f32(&self) -> bool {
        true
    }

    fn write_less(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let cols = self.input.shape().cols;
        let band_rows = BAND_CELLS.div_ceil(cols);
        for (i, smoothed) in values.chunks(band_rows * cols).enumerate() {
            let window = Window { row: first_row + i * band_rows, col: 0, rows: smoothed.len() / cols, cols };
            self.band.resize(smoothed.len(), 0.0);
            self.input.read(slice, window, offset, &mut self.band)?;
            self.band.par_chunks_mut(CELLS_PER_TASK).zip(smoothed.par_chunks(CELLS_PER_TASK)).for_each(
                |(cells, smoothed)| {
                    cells.iter_mut().zip(smoothed).for_each(|(cell, smoothed)| *cell -= smoothed);
                },
            );
            self.count(slice, window);
            if self.summary.range().is_some() && self.summary.magnitude().is_infinite() {
                return Err(Error::new(
                    ErrorKind::Io,
                    "what was removed is beyond the range of f32; scale the values down",
                ));
            }
            self.sink.write(slice, window.row, &self.band)?;
        }
        Ok(())
    }

    fn obstacle(&self) -> Option<String> {
        self.sink.obstacle()
    }

    fn buffered_bytes(&self) -> u64 {
        self.sink.buffered_bytes()
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.sink.scratch(shape)
    }
}
