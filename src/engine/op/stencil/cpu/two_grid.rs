//! The two-grid filter, in place. The passes across rows touch the whole field, once each; those
//! along rows see only the coarse rows.

use rayon::prelude::*;

use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::field::extend_line;
use crate::engine::op::missing::cpu::Channel;
use crate::engine::op::stencil::Resampling;
use crate::engine::{Axes, Boundary, Field, Result, Shape, Window};

/// Cells of input that one call works on, so that they stay in the L1 cache.
const BLOCK_CELLS: usize = 4096;
/// The columns and the rows that are refined together.
pub const STRIP_COLS: usize = BLOCK_CELLS / 16;
pub const GROUP_ROWS: usize = 8;

pub fn filter(field: &mut Field, axes: &Axes<Resampling>, boundary: Axes<Boundary>, free: Window) -> Result<()> {
    let cols = field.shape().cols;
    let coarse = coarsen(field, axes, boundary, &[None])?;
    let samples_each = samples_each(&axes.y);
    let bands = field.values_mut().par_chunks_mut(samples_each * axes.y.stride * cols).enumerate();
    bands.for_each(|(index, out)| refine(Ring::new(&coarse, axes, cols, [0, 1]), free, index * samples_each, out));
    Ok(())
}

/// Each band repeats a span of work at its top, so there is one for each thread and no more.
pub fn samples_each(y: &Resampling) -> usize {
    y.samples.div_ceil(rayon::current_num_threads())
}

/// The coarse field, with a row of each of `channels` in turn. `None` stands for the cells as they
/// are. Beyond a `zero` edge every channel is 0.
pub fn coarsen(
    field: &Field,
    axes: &Axes<Resampling>,
    boundary: Axes<Boundary>,
    channels: &[Option<Channel>],
) -> Result<Field> {
    let mut coarse = Field::zeros(Shape::new(axes.y.samples * channels.len(), axes.x.samples))?;
    let samples_each = samples_each(&axes.y);
    let bands = coarse.values_mut().par_chunks_mut(samples_each * channels.len() * axes.x.samples).enumerate();
    bands.for_each(|(index, out)| coarsen_band(field, axes, boundary, channels, index * samples_each, out));
    Ok(coarse)
}

/// Makes the coarse rows from `top` on. Groups of rows are added to the sums that they feed.
fn coarsen_band(
    field: &Field,
    Axes { x, y }: &Axes<Resampling>,
    boundary: Axes<Boundary>,
    channels: &[Option<Channel>],
    top: usize,
    out: &mut [f32],
) {
    let Shape { rows, cols } = field.shape();
    let count = out.len() / x.samples / channels.len();
    let group = if y.is_long() { 32 } else { 8 };
    let strip_cols = BLOCK_CELLS / group;
    let strip_pitch = simd::pitch(strip_cols);
    let pitch = simd::pitch(cols);
    let open_sums = (y.down.len() + group) / y.stride + 1;
    let place = |sample: usize, channel: usize| (sample % open_sums * channels.len() + channel) * pitch;
    let [mut strip, mut sums] = <[Scratch; 2]>::default();
    let strip = strip.cells(group * strip_pitch);
    let sums = sums.cells(open_sums * channels.len() * pitch);
    let mut along = Along::new(x);
    let mut coarse_rows = out.chunks_mut(x.samples);

    let origin = y.first + (top * y.stride) as isize;
    let mut finished = 0;
    for first in (0..(count - 1) * y.stride + y.down.len()).step_by(group) {
        let fed = finished..count.min((first + group).div_ceil(y.stride));
        for left in (0..cols).step_by(strip_cols) {
            let width = strip_cols.min(cols - left);
            for (index, channel) in channels.iter().enumerate() {
                for (row, cells) in (origin + first as isize..).zip(strip.chunks_mut(strip_pitch)) {
                    let stored = boundary.y.source(row, rows).map(|row| &field.row(row)[left..left + width]);
                    Channel::copy(*channel, stored, 0.0, &mut cells[..width]);
                }
                for sample in fed.clone() {
                    let start = sample * y.stride;
                    let weights = &y.down[first.saturating_sub(start)..y.down.len().min(first + group - start)];
                    let input = &strip[start.saturating_sub(first) * strip_pitch..];
                    let store = if start >= first { Store::Replace } else { Store::Add };
                    combine(&mut sums[place(sample, index) + left..][..width], input, strip_pitch, weights, store);
                }
            }
        }
        while finished < count && finished * y.stride + y.down.len() <= first + group {
            for (index, out) in (0..channels.len()).zip(&mut coarse_rows) {
                along.coarsen(&sums[place(finished, index)..][..cols], boundary.x, out);
            }
            finished += 1;
        }
    }
}

/// Makes the rows from coarse row `top` on.
fn refine(mut ring: Ring, free: Window, top: usize, out: &mut [f32]) {
    let (cols, stride) = (ring.cols, ring.y.stride);
    for (sample, block) in (top..).zip(out.chunks_mut(stride * cols)) {
        ring.turn_to(sample);
        for (group, lines) in block.chunks_mut(GROUP_ROWS * cols).enumerate() {
            for left in free.col_range().step_by(STRIP_COLS) {
                let right = free.col_range().end.min(left + STRIP_COLS);
                for (phase, line) in (group * GROUP_ROWS..).zip(lines.chunks_mut(cols)) {
                    if free.row_range().contains(&(sample * stride + phase)) {
                        ring.refine(phase, left, &mut line[left..right]);
                    }
                }
            }
        }
    }
}

/// The coarse rows under one stride of rows, at full width.
pub struct Ring<'a> {
    coarse: &'a Field,
    /// Which of how many channels it takes.
    channel: [usize; 2],
    y: &'a Resampling,
    along: Along<'a>,
    cols: usize,
    rows: Scratch,
    /// The first coarse row that it does not hold yet.
    next_row: usize,
    /// They turn with the ring.
    weights: Vec<f32>,
}

impl<'a> Ring<'a> {
    pub fn new(coarse: &'a Field, Axes { x, y }: &'a Axes<Resampling>, cols: usize, channel: [usize; 2]) -> Self {
        let weights = y.up.clone();
        Self { coarse, channel, y, along: Along::new(x), cols, rows: Scratch::default(), next_row: 0, weights }
    }

    /// Moves on to the stride of rows that starts at coarse row `sample`.
    pub fn turn_to(&mut self, sample: usize) {
        let (span, pitch, [channel, channels]) = (self.y.span, simd::pitch(self.cols), self.channel);
        let rows = self.rows.cells(span * pitch);
        for row in self.next_row.max(sample)..sample + span {
            self.along.refine(self.coarse.row(row * channels + channel), &mut rows[row % span * pitch..][..self.cols]);
        }
        self.next_row = sample + span;
        self.weights.copy_from_slice(&self.y.up);
        self.weights.chunks_mut(span).for_each(|phase| phase.rotate_right(sample % span));
    }

    /// Makes the cells from column `left` on, of the stride's row number `phase`.
    pub fn refine(&self, phase: usize, left: usize, out: &mut [f32]) {
        let weights = &self.weights[phase * self.y.span..][..self.y.span];
        combine(out, &self.rows.filled()[left..], simd::pitch(self.cols), weights, Store::Replace);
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
