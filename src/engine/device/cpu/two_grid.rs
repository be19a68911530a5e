//! The two-grid filter, in place. The passes across rows touch the whole field, once each; those
//! along rows see only the coarse rows.

use rayon::prelude::*;

use super::{
    patch::{extend_line, extend_row},
    simd::{self, Scratch, Store, combine},
};
use crate::engine::{
    Result,
    field::{Field, Shape, Window},
    operator::{Axes, Boundary, leap::Resampling},
};

/// Cells of input that one call works on, so that they stay in the L1 cache.
const BLOCK_CELLS: usize = 4096;

pub fn filter(field: &mut Field, axes: &Axes<Resampling>, boundary: Axes<Boundary>, free: Window) -> Result<()> {
    let cols = field.shape().cols;
    let mut coarse = Field::zeros(Shape::new(axes.y.samples, axes.x.samples))?;
    // Each band repeats a span of work at its top, so there is one for each thread and no more.
    let band = axes.y.samples.div_ceil(rayon::current_num_threads());
    let bands = coarse.values_mut().par_chunks_mut(band * axes.x.samples).enumerate();
    bands.for_each(|(index, out)| coarsen(field, axes, boundary, index * band, out));
    let bands = field.values_mut().par_chunks_mut(band * axes.y.stride * cols).enumerate();
    bands.for_each(|(index, out)| refine(&coarse, axes, free, index * band, cols, out));
    Ok(())
}

/// Makes the coarse rows from `top` on. Groups of rows are added to the sums that they feed.
fn coarsen(field: &Field, Axes { x, y }: &Axes<Resampling>, boundary: Axes<Boundary>, top: usize, out: &mut [f32]) {
    let (cols, count) = (field.shape().cols, out.len() / x.samples);
    let group = if y.is_long() { 32 } else { 8 };
    let strip_cols = BLOCK_CELLS / group;
    let (strip_pitch, pitch, open_sums) =
        (simd::pitch(strip_cols), simd::pitch(cols), (y.down.len() + group) / y.stride + 1);
    let (mut strip, mut sums) = (Scratch::default(), Scratch::default());
    let (strip, sums) = (strip.cells(group * strip_pitch), sums.cells(open_sums * pitch));
    let mut along = Along::new(x);

    let origin = y.first + (top * y.stride) as isize;
    let mut finished = 0;
    for first in (0..(count - 1) * y.stride + y.down.len()).step_by(group) {
        let fed = finished..count.min((first + group).div_ceil(y.stride));
        for left in (0..cols).step_by(strip_cols) {
            let width = strip_cols.min(cols - left);
            for (i, cells) in strip.chunks_mut(strip_pitch).enumerate() {
                extend_row(field, origin + (first + i) as isize, left as isize, boundary, &mut cells[..width]);
            }
            for sample in fed.clone() {
                let start = sample * y.stride;
                let weights = &y.down[first.saturating_sub(start)..y.down.len().min(first + group - start)];
                let input = &strip[start.saturating_sub(first) * strip_pitch..];
                let store = if start >= first { Store::Replace } else { Store::Add };
                combine(&mut sums[sample % open_sums * pitch + left..][..width], input, strip_pitch, weights, store);
            }
        }
        while finished < count && finished * y.stride + y.down.len() <= first + group {
            let line = &sums[finished % open_sums * pitch..][..cols];
            along.coarsen(line, boundary.x, &mut out[finished * x.samples..][..x.samples]);
            finished += 1;
        }
    }
}

/// Makes the rows from coarse row `top` on, out of a ring of coarse rows at full width.
fn refine(coarse: &Field, Axes { x, y }: &Axes<Resampling>, free: Window, top: usize, cols: usize, out: &mut [f32]) {
    const STRIP_COLS: usize = BLOCK_CELLS / 16;
    const GROUP: usize = 8;
    let pitch = simd::pitch(cols);
    let mut ring = Scratch::default();
    let ring = ring.cells(y.span * pitch);
    let mut along = Along::new(x);
    let mut weights = vec![0.0; y.up.len()];

    for (index, block) in out.chunks_mut(y.stride * cols).enumerate() {
        let sample = top + index;
        for row in if index == 0 { sample } else { sample + y.span - 1 }..sample + y.span {
            along.refine(coarse.row(row), &mut ring[row % y.span * pitch..][..cols]);
        }
        // The weights turn with the ring.
        weights.copy_from_slice(&y.up);
        weights.chunks_mut(y.span).for_each(|phase| phase.rotate_right(sample % y.span));
        for (group, lines) in block.chunks_mut(GROUP * cols).enumerate() {
            for left in free.col_range().step_by(STRIP_COLS) {
                let right = free.col_range().end.min(left + STRIP_COLS);
                for (phase, line) in (group * GROUP..).zip(lines.chunks_mut(cols)) {
                    if free.row_range().contains(&(sample * y.stride + phase)) {
                        let weights = &weights[phase * y.span..][..y.span];
                        combine(&mut line[left..right], &ring[left..], pitch, weights, Store::Replace);
                    }
                }
            }
        }
    }
}

/// Resampling along a row. Split by phase, it is `stride` ordinary convolutions.
struct Along<'a> {
    axis: &'a Resampling,
    /// Every `stride`-th weight of `down`, for each phase.
    down: Vec<Vec<f32>>,
    line: Vec<f32>,
    phase: Vec<f32>,
}

impl<'a> Along<'a> {
    fn new(axis: &'a Resampling) -> Self {
        let down = (0..axis.stride).map(|phase| axis.down.iter().skip(phase).step_by(axis.stride).copied().collect());
        let samples = axis.samples + axis.down_span();
        Self { axis, down: down.collect(), line: vec![0.0; samples * axis.stride], phase: vec![0.0; samples] }
    }

    fn coarsen(&mut self, row: &[f32], boundary: Boundary, out: &mut [f32]) {
        extend_line(row, self.axis.first, boundary, &mut self.line);
        for (phase, weights) in self.down.iter().enumerate() {
            for (sample, cells) in self.phase.iter_mut().zip(self.line.chunks_exact(self.axis.stride)) {
                *sample = cells[phase];
            }
            combine(out, &self.phase, 1, weights, if phase == 0 { Store::Replace } else { Store::Add });
        }
    }

    fn refine(&mut self, coarse: &[f32], out: &mut [f32]) {
        let stride = self.axis.stride;
        let results = &mut self.phase[..out.len().div_ceil(stride)];
        for phase in 0..stride {
            combine(results, coarse, 1, self.axis.up_weights(phase), Store::Replace);
            for (cells, &result) in self.line.chunks_exact_mut(stride).zip(&*results) {
                cells[phase] = result;
            }
        }
        out.copy_from_slice(&self.line[..out.len()]);
    }
}
