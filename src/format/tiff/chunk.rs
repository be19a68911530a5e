//! Reading a window of a page from its strips or tiles.

use std::{
    collections::VecDeque,
    io::Read,
    iter,
    ops::Range,
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{
    codec::{self, Codec},
    page::Page,
};
use crate::{
    engine::field::Window,
    format::{
        blob::{Blob, zeroed},
        guard::guarded,
        sample::{Coding, Rounding},
        strided::Strided,
    },
};

/// A chunk of more bytes than this is paused between reads, with this many bytes of its last rows,
/// so that overlapping bands do not each unpack it from the top.
const LARGE: usize = 16 << 20;

/// A chunk that is being unpacked.
struct Rows {
    chunk: usize,
    bytes: Box<dyn Read + Send>,
    /// The rows just before `next`.
    recent: VecDeque<Vec<u8>>,
    keep: usize,
    next: usize,
}

#[derive(Default)]
pub struct Paused(Mutex<Option<Rows>>);

impl Paused {
    fn swap(&self, rows: Option<Rows>) -> Option<Rows> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), rows)
    }
}

impl Rows {
    fn get(&mut self, page: &Page, row: usize) -> Result<&[u8]> {
        while self.next <= row {
            let spare = if self.recent.len() >= self.keep { self.recent.pop_front() } else { None };
            let mut bytes = spare.map_or_else(|| zeroed(page.row_bytes() as u64, "one row"), Ok)?;
            self.bytes.read_exact(&mut bytes)?;
            match page.predictor {
                2 => codec::add_differences(&mut bytes, page.interleaved(), page.sample.bytes(), page.big_endian),
                3 => codec::gather_float_bytes(&mut bytes, page.interleaved(), page.sample.bytes(), page.big_endian),
                _ => {}
            }
            self.recent.push_back(bytes);
            self.next += 1;
        }
        Ok(&self.recent[self.recent.len() - (self.next - row)])
    }
}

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
    pub fn read(
        &self,
        blob: &Blob,
        band: usize,
        coding: &Coding,
        absent: f64,
        window: Window,
        cells: &mut [f32],
    ) -> Result<Rounding> {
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
            pieces(window.col_range(), self.chunk.cols).try_fold(Rounding::default(), |worst, cols| {
                let (target, part) = (&mut cells[cols.start - window.col..], Window::new(rows.clone(), cols));
                let rounding = guarded(|| band.read_chunk(part, target, window.cols));
                Ok(worst
                    .worse(rounding.with_context(|| format!("the pixels from row {}, column {}", part.row, part.col))?))
            })
        };
        stripes.into_par_iter().map(read_stripe).try_reduce(Rounding::default, |a, b| Ok(a.worse(b)))
    }
}

/// `range`, cut at every multiple of `size`.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    (range.start / size..range.end.div_ceil(size))
        .map(move |i| range.start.max(i * size)..range.end.min((i + 1) * size))
}

impl Band<'_> {
    /// Reads `part`, which lies in one chunk, into lines of `cells` that start `pitch` apart.
    fn read_chunk(self, part: Window, cells: &mut [f32], pitch: usize) -> Result<Rounding> {
        let Self { page, coding, .. } = self;
        let chunk = self.first_chunk + part.row / page.chunk.rows * page.chunks_across() + part.col / page.chunk.cols;
        let (top, left) = (part.row % page.chunk.rows, part.col % page.chunk.cols);
        let mut lines = cells.chunks_mut(pitch).map(|line| &mut line[..part.cols]);
        if page.chunks[chunk].is_empty() {
            let absent = iter::repeat(page.sample.round(self.absent));
            return lines.try_fold(Rounding::default(), |_, line| coding.convert(absent.clone(), line));
        }
        let mut rows = self.start(chunk, top)?;
        let (first, step, size) = (left * page.interleaved() + self.sample, page.interleaved(), page.sample.bytes());
        let mut worst = Rounding::default();
        for (line, row) in lines.zip(top..) {
            let bytes = rows.get(page, row).context("the data is truncated or damaged")?;
            worst = worst.worse(if page.is_byte_aligned() {
                coding.decode(&bytes[first * size..], step * size, line)?
            } else {
                coding.convert((0..part.cols).map(|i| bit_field(bytes, first + i * step, page.bits)), line)?
            });
        }
        let is_finished = rows.next == page.chunk.rows || part.row + part.rows == page.shape.rows;
        if is_finished && matches!(page.codec, Codec::Deflate) {
            // The read past the end, and past a tile's padding, is what checks the checksum.
            let padding = ((page.chunk.rows - rows.next) as u64).saturating_mul(page.row_bytes() as u64);
            let mut rest = rows.bytes.by_ref().take(padding.saturating_add(1));
            std::io::copy(&mut rest, &mut std::io::sink()).context("the data is damaged")?;
        }
        if rows.keep > 1 {
            page.paused.swap(Some(rows));
        }
        Ok(worst)
    }

    /// A stream from which row `top` of a chunk can be had.
    fn start(self, chunk: usize, top: usize) -> Result<Rows> {
        let page = self.page;
        let is_packed = !matches!(page.codec, Codec::None);
        let is_large = is_packed && page.row_bytes().saturating_mul(page.chunk.rows) > LARGE;
        let paused = is_large.then(|| page.paused.swap(None)).flatten();
        if let Some(rows) = paused.filter(|rows| rows.chunk == chunk && rows.next - rows.recent.len() <= top) {
            return Ok(rows);
        }
        let next = if is_packed { 0 } else { top };
        let start = page.chunks[chunk].start + (next * page.row_bytes()) as u64;
        let packed = self.blob.part(start, page.chunks[chunk].end - start, "its pixels")?;
        let bytes = page.codec.unpack(&packed, page.chunk.cols, page.interleaved())?;
        let keep = if is_large { (LARGE / page.row_bytes()).clamp(2, 1 << 16) } else { 1 };
        Ok(Rows { chunk, bytes, recent: VecDeque::new(), keep, next })
    }
}

/// Sample number `index` of a row whose samples are `bits` bits each, most significant first.
fn bit_field(row: &[u8], index: usize, bits: usize) -> f64 {
    let (start, end) = (index * bits, (index + 1) * bits);
    let word = row[start / 8..end.div_ceil(8)].iter().fold(0u64, |word, &byte| word << 8 | u64::from(byte));
    (word >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1)) as f64
}
