//! The filters along the leading dimensions of a volume.

use std::ops::Range;

use super::rows::Input;
use crate::engine::device::cpu::simd::{self, Scratch};
use crate::engine::device::cpu::symmetric::{Summation, Symmetric};
use crate::engine::device::cpu::tasks;
use crate::engine::{Field, Result, Shape, Strided, Volume};

/// The cells of each slice that one task takes. Memory is read well in runs of this length.
const PIECE_CELLS: usize = 1024;
/// Results that share one copy of the cells under them.
const BAND: usize = 64;
/// A filter that is wider than this goes in strips, so that the cells under a result stay in the cache.
const MOST_RADIUS_IN_ONE_STRIP: usize = 24;
const STRIP_CELLS: usize = 256;

/// The leading dimensions of a field.
pub struct Leads<'a> {
    /// The outermost, and then the others that are smoothed.
    axes: Vec<Strided<'a>>,
    slice_rows: usize,
    summation: Summation,
}

impl<'a> Leads<'a> {
    pub fn new(volume: &'a Volume, slices: usize, summation: Summation) -> Self {
        let mut axes = volume.strided(slices * volume.slice_rows);
        let inner = axes.split_off(1).into_iter().filter(|axis| axis.taps.radius() > 0);
        axes.extend(inner);
        Self { axes, slice_rows: volume.slice_rows, summation }
    }

    pub fn outermost(&self) -> Strided<'a> {
        self.axes[0]
    }

    /// The cells `wanted` of the outermost dimension, for slices of the shape `slice`. They come at the start of a
    /// field, and it takes its fields from `idle` where it can.
    pub fn filter(&self, input: Input, slice: Shape, wanted: Range<usize>, idle: &mut Vec<Field>) -> Result<Field> {
        let line_cells = |axis: &Strided| axis.stride / self.slice_rows * slice.cells();
        let shape = Shape::new(wanted.len() * line_cells(&self.axes[0]) / slice.cols, slice.cols);
        let mut latest: Option<Field> = None;
        for axis in &self.axes {
            let large_enough = idle.pop().filter(|field| field.shape().cells() >= shape.cells());
            let mut next = large_enough.map_or_else(|| Field::zeros(shape), Ok)?;
            let (input, wanted) = match &latest {
                None => (input, wanted.clone()),
                Some(latest) => (Input { outside: input.outside, ..Input::of(latest) }, 0..axis.len),
            };
            let out = &mut next.values_mut()[..shape.cells()];
            filter_along(input, *axis, line_cells(axis), wanted, self.summation, out)?;
            idle.extend(latest.replace(next));
        }
        Ok(latest.expect("a volume has a leading dimension"))
    }
}

/// Some cells of each of several lines.
struct Piece<'a> {
    /// Where they lie in the first line of the axis.
    first_cell: usize,
    first_line: usize,
    results: Vec<&'a mut [f32]>,
}

/// `input` has blocks of lines, one for each cell of `axis`. `out` gets those of each block that are `wanted`.
fn filter_along(
    input: Input,
    axis: Strided,
    line_cells: usize,
    wanted: Range<usize>,
    summation: Summation,
    out: &mut [f32],
) -> Result<()> {
    let mut pieces: Vec<Piece> = Vec::new();
    for (block, out) in out.chunks_mut(wanted.len() * line_cells).enumerate() {
        for (first_line, out) in wanted.clone().step_by(BAND).zip(out.chunks_mut(BAND * line_cells)) {
            let (first, starts) = (pieces.len(), (block * axis.len * line_cells..).step_by(PIECE_CELLS));
            let piece = |first_cell| Piece { first_cell, first_line, results: Vec::new() };
            pieces.extend(starts.take(line_cells.div_ceil(PIECE_CELLS)).map(piece));
            for line in out.chunks_mut(line_cells) {
                let parts = pieces[first..].iter_mut().zip(line.chunks_mut(PIECE_CELLS));
                parts.for_each(|(piece, cells)| piece.results.push(cells));
            }
        }
    }
    let (filter, radius) = (Symmetric::new(axis.taps, summation), axis.taps.radius());
    let strip_cells = if radius > MOST_RADIUS_IN_ONE_STRIP { STRIP_CELLS } else { PIECE_CELLS };
    tasks::for_each(pieces, |scratch: &mut Scratch, Piece { first_cell, first_line, mut results }| {
        let (width, count) = (results[0].len(), results.len() + 2 * radius);
        let sources =
            (first_line as isize - radius as isize..).take(count).map(|at| axis.boundary.source(at, axis.len));
        // A line that an edge repeats is loaded once.
        let mut loaded = Vec::from_iter(sources.clone());
        loaded.sort_unstable();
        loaded.dedup();
        let pitch = simd::pitch(width);
        let starts = Vec::from_iter(sources.map(|source| loaded.partition_point(|&other| other < source) * pitch));
        let (sums, copy) = scratch.cells((1 + loaded.len()) * pitch).split_at_mut(pitch);
        for (source, cells) in loaded.iter().zip(copy.chunks_mut(pitch)) {
            input.load(source.map(|line| first_cell + line * line_cells), &mut cells[..width]);
        }
        for left in (0..width).step_by(strip_cells) {
            let len = strip_cells.min(width - left);
            for (index, result) in results.iter_mut().enumerate() {
                filter.apply([&mut *sums], len, &copy[left..], &starts[index..]);
                result[left..left + len].copy_from_slice(&sums[..len]);
            }
        }
    })
}
