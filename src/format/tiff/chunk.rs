//! Reading a window of a page from its strips or tiles.

use std::iter;
use std::ops::Range;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::codec::{self, Codec};
use super::page::Page;
use super::unpacker::Unpacker;
use crate::engine::field::Window;
use crate::format::model::{Chunks, Coding, Keep, Region, Strided, Survey, pieces};
use crate::format::storage::{Blob, guarded, transpose};

/// A chunk larger than this keeps its decoder between reads, and this many bytes of its last rows,
/// so that overlapping bands do not each unpack it from the top.
const LARGE: usize = 16 << 20;

const DAMAGED: &str = "the data is truncated or damaged";

/// One band of a page, and how its samples become cells.
#[derive(Clone, Copy)]
struct BandReader<'a> {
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
        let band = BandReader { page: self, blob, coding, first_chunk, sample, absent };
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

/// The bands of a page that stores them pixel by pixel, as an array of bands, rows and columns.
pub struct Interleaved<'a> {
    page: &'a Page,
    blob: &'a Blob,
    /// With a 1 for each dimension that the pages run over.
    lengths: Vec<usize>,
}

impl<'a> Interleaved<'a> {
    pub fn new(page: &'a Page, blob: &'a Blob, page_dimensions: usize) -> Self {
        let lengths = [&vec![1; page_dimensions][..], &[page.samples, page.chunk.rows, page.chunk.cols]].concat();
        Self { page, blob, lengths }
    }
}

impl Chunks for Interleaved<'_> {
    fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    fn unpack(&self, part: &Region, keep: Keep) -> Result<()> {
        /// The bytes of a large strip that are handed on at a time.
        const PIECE: usize = 4 << 20;
        let (page, size) = (self.page, self.page.sample.bytes());
        let [bands, rows, cols] = part.last_chunk().expect("three or more");
        let chunk = rows.start / page.chunk.rows * page.chunks_across() + cols.start / page.chunk.cols;
        let mut unpacker = page.start(self.blob, chunk, rows.start % page.chunk.rows)?;
        let first = (cols.start % page.chunk.cols * page.samples + bands.start) * size;
        for rows in pieces(rows.clone(), PIECE.div_ceil(page.row_bytes())) {
            let cells = rows.len() * cols.len();
            let mut values = vec![0; bands.len() * cells * size];
            for (line, row) in rows.clone().enumerate() {
                let pixels = unpacker.row(row % page.chunk.rows, |bytes| page.undo_predictor(bytes));
                let pixels = pixels.with_context(|| format!("the pixels from row {row}: {DAMAGED}"))?;
                let target = &mut values[line * cols.len() * size..];
                transpose(size, [bands.len(), cols.len()], &pixels[first..], [1, page.samples], target, [cells, 1]);
            }
            keep(rows, Box::new(values))?;
        }
        page.pause(unpacker, rows.end)
    }
}

impl BandReader<'_> {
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
        let mut rows = page.start(self.blob, chunk, top)?;
        let (first, step, size) = (left * page.interleaved() + self.sample, page.interleaved(), page.sample.bytes());
        let mut survey = Survey::default();
        for (line, row) in lines.zip(top..) {
            let bytes = rows.row(row, |bytes| page.undo_predictor(bytes)).context(DAMAGED)?;
            survey = survey.merge(if page.is_byte_aligned() {
                coding.decode(&bytes[first * size..], step * size, line)?
            } else {
                coding.convert((0..part.cols).map(|i| bit_field(bytes, first + i * step, page.bits)), line)?
            });
        }
        page.pause(rows, part.row + part.rows)?;
        Ok(survey)
    }
}

impl Page {
    /// Whether its bands can be read as [`Interleaved`].
    pub fn interleaves_bands(&self) -> bool {
        self.bands() > 1 && self.colours.is_none() && !self.planar && self.is_byte_aligned() && self.has_every_chunk
    }

    /// Keeps, for the next read, a decoder that has got up to the page's row `end`.
    fn pause(&self, mut rows: Unpacker, end: usize) -> Result<()> {
        let is_finished = rows.rows_done() == self.chunk.rows || end == self.shape.rows;
        if is_finished && matches!(self.codec, Codec::Deflate) {
            rows.finish(self.chunk.rows).context("the data is damaged")?;
        }
        self.paused.offer(rows);
        Ok(())
    }

    /// A decoder that has not yet passed row `top` of a chunk.
    fn start(&self, blob: &Blob, chunk: usize, top: usize) -> Result<Unpacker> {
        let is_packed = !matches!(self.codec, Codec::None);
        let is_large = is_packed && self.row_bytes().saturating_mul(self.chunk.rows) > LARGE;
        if let Some(rows) = is_large.then(|| self.paused.resume(chunk, top)).flatten() {
            return Ok(rows);
        }
        let next = if is_packed { 0 } else { top };
        let start = self.chunks[chunk].start + (next * self.row_bytes()) as u64;
        let packed = blob.part(start, self.chunks[chunk].end - start, "its pixels")?;
        let bytes = self.codec.unpack(&packed, self.chunk, self.interleaved())?;
        let keep = if is_large { (LARGE / self.row_bytes()).clamp(2, 1 << 16) } else { 1 };
        Ok(Unpacker::new(chunk, bytes, self.row_bytes(), next, keep))
    }
}

/// Sample number `index` of a row whose samples are `bits` bits each, most significant first.
fn bit_field(row: &[u8], index: usize, bits: usize) -> f64 {
    let (start, end) = (index * bits, (index + 1) * bits);
    let word = row[start / 8..end.div_ceil(8)].iter().fold(0u64, |word, &byte| word << 8 | u64::from(byte));
    (word >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1)) as f64
}
