//! Reading a window of a page from its strips or tiles.

use std::{iter, ops::Range};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{
    codec::{self, Codec},
    page::Page,
    unpacker::Unpacker,
};
use crate::{
    engine::field::Window,
    format::{
        model::{Coding, Strided, Survey},
        storage::{Blob, guarded},
    },
};

/// A chunk of more bytes than this is paused between reads, with this many bytes of its last rows,
/// so that overlapping bands do not each unpack it from the top.
const LARGE: usize = 16 << 20;

/// One band of a page, and how its samples become cells.
#[derive(Clone, Copy)]
struct Band<'a> {
    page: &'a Page,
    blob: &'a Blob,
    coding: &'a Coding,
    first_chunk: usize,
    /// Its place among the samples of a pixel.
    sample: usize,
    /// The stored value of a chunk that was never written.
    absent: f64,
}

impl Page {
    fn undo_predictor(&self, row: &mut [u8]) {
        match self.predictor {
            2 => codec::add_differences(row, self.interleaved(), self.sample.bytes(), self.big_endian),
            3 => codec::gather_float_bytes(row, self.interleaved(), self.sample.bytes(), self.big_endian),
            _ => {}
        }
    }

    pub fn read(
        &self,
        blob: &Blob,
        band: usize,
        coding: &Coding,
        absent: f64,
        window: Window,
        cells: &mut [f32],
    ) -> Result<Survey> {
        let (first_chunk, sample) = if self.planar { (band * self.chunks.len() / self.samples, 0) } else { (0, band) };
        if self.is_one_block() {
            let size = self.sample.bytes();
            let start = self.chunks[first_chunk].start + (sample * size) as u64;
            let layout =
                Strided { start, per_row: self.row_bytes() as u64, per_col: (self.interleaved() * size) as u64 };
            return layout.read(blob, coding, window, cells);
        }
        let band = Band { page: self, blob, coding, first_chunk, sample, absent };
        let mut rest = cells;
        let stripes: Vec<_> = pieces(window.row_range(), self.chunk.rows)
            .map(|rows| (rest.split_off_mut(..rows.len() * window.cols).unwrap_or_default(), rows))
            .collect();
        let read_stripe = |(cells, rows): (&mut [f32], Range<usize>)| {
            pieces(window.col_range(), self.chunk.cols).try_fold(Survey::default(), |survey, cols| {
                let (target, part) = (&mut cells[cols.start - window.col..], Window::new(rows.clone(), cols));
                let seen = guarded(|| band.read_chunk(part, target, window.cols));
                Ok(survey
                    .merge(seen.with_context(|| format!("the pixels from row {}, column {}", part.row, part.col))?))
            })
        };
        stripes.into_par_iter().map(read_stripe).try_reduce(Survey::default, |a, b| Ok(a.merge(b)))
    }
}

/// `range`, cut at every multiple of `size`.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    (range.start / size..range.end.div_ceil(size))
        .map(move |i| range.start.max(i * size)..range.end.min((i + 1) * size))
}

impl Band<'_> {
    /// Reads `part`, which lies in one chunk, into lines of `cells` that start `pitch` apart.
    fn read_chunk(self, part: Window, cells: &mut [f32], pitch: usize) -> Result<Survey> {
        let Self { page, coding, .. } = self;
        let chunk = self.first_chunk + part.row / page.chunk.rows * page.chunks_across() + part.col / page.chunk.cols;
        let (top, left) = (part.row % page.chunk.rows, part.col % page.chunk.cols);
        let mut lines = cells.chunks_mut(pitch).map(|line| &mut line[..part.cols]);
        if page.chunks[chunk].is_empty() {
            let absent = iter::repeat(page.sample.round(self.absent));
            return lines.try_fold(Survey::default(), |_, line| coding.convert(absent.clone(), line));
        }
        let mut rows = self.start(chunk, top)?;
        let (first, step, size) = (left * page.interleaved() + self.sample, page.interleaved(), page.sample.bytes());
        let mut survey = Survey::default();
        for (line, row) in lines.zip(top..) {
            let bytes =
                rows.row(row, |bytes| page.undo_predictor(bytes)).context("the data is truncated or damaged")?;
            survey = survey.merge(if page.is_byte_aligned() {
                coding.decode(&bytes[first * size..], step * size, line)?
            } else {
                coding.convert((0..part.cols).map(|i| bit_field(bytes, first + i * step, page.bits)), line)?
            });
        }
        let is_finished = rows.rows_done() == page.chunk.rows || part.row + part.rows == page.shape.rows;
        if is_finished && matches!(page.codec, Codec::Deflate) {
            rows.finish(page.chunk.rows).context("the data is damaged")?;
        }
        page.paused.offer(rows);
        Ok(survey)
    }

    /// A stream from which row `top` of a chunk can be had.
    fn start(self, chunk: usize, top: usize) -> Result<Unpacker> {
        let page = self.page;
        let is_packed = !matches!(page.codec, Codec::None);
        let is_large = is_packed && page.row_bytes().saturating_mul(page.chunk.rows) > LARGE;
        if let Some(rows) = is_large.then(|| page.paused.resume(chunk, top)).flatten() {
            return Ok(rows);
        }
        let next = if is_packed { 0 } else { top };
        let start = page.chunks[chunk].start + (next * page.row_bytes()) as u64;
        let packed = self.blob.part(start, page.chunks[chunk].end - start, "its pixels")?;
        let bytes = page.codec.unpack(&packed, page.chunk.cols, page.interleaved())?;
        let keep = if is_large { (LARGE / page.row_bytes()).clamp(2, 1 << 16) } else { 1 };
        Ok(Unpacker::new(chunk, bytes, page.row_bytes(), next, keep))
    }
}

/// Sample number `index` of a row whose samples are `bits` bits each, most significant first.
fn bit_field(row: &[u8], index: usize, bits: usize) -> f64 {
    let (start, end) = (index * bits, (index + 1) * bits);
    let word = row[start / 8..end.div_ceil(8)].iter().fold(0u64, |word, &byte| word << 8 | u64::from(byte));
    (word >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1)) as f64
}
