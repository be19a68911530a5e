//! The two-grid filter. The passes across rows touch the whole field, once each; those along rows see only the
//! coarse rows.

use std::ops::ControlFlow;

use fearless_simd::{Level, dispatch};

use super::lead::Leads;
use super::rows::{Edges, Input, Layout, Results, Sums};
use crate::engine::cells::Cells;
use crate::engine::device::cpu::flat::has_level_stretch;
use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::device::cpu::symmetric::Summation;
use crate::engine::device::cpu::tasks;
use crate::engine::op::stencil::{Filter, Resampling};
use crate::engine::{Axes, Boundary, Field, Result, Shape};

/// Cells of input that one call works on, so that they stay in the L1 cache.
const BLOCK_CELLS: usize = 6144;
/// The columns and the rows that are refined together.
const STRIP_COLS: usize = 256;
const GROUP_ROWS: usize = 8;
/// A band of this many cells takes about a twentieth of a second.
const MOST_BAND_CELLS: usize = 1 << 24;

/// The two grids of a field's slices. A coarse row has the samples of each interleaved field in turn.
#[derive(Clone, Copy)]
pub struct Grids<'a> {
    pub layout: Layout,
    pub axes: &'a Axes<Resampling>,
}

/// The rows of a slice from a coarse row on.
pub struct Band<'a> {
    slice: usize,
    sample: usize,
    out: Cells<&'a mut [u8]>,
}

impl Grids<'_> {
    /// The first half of `filter` on a full field. A volume's leading dimensions take their filters on the coarse grid.
    pub fn first_half(self, input: Input, filter: &Filter) -> Result<Field> {
        let coarse = self.coarsen(&[input], filter.boundary)?;
        let Some(volume) = &filter.volume else { return Ok(coarse) };
        let slice = Shape::new(self.axes.y.samples, coarse.shape().cols);
        let leads = Leads::new(volume, coarse.shape().rows / slice.rows, Summation::Differences);
        leads.filter(Input::of(&coarse), slice, 0..leads.outermost().len, &mut Vec::new())
    }

    pub fn second_half(self, coarse: &Field, out: Cells<&mut [u8]>, results: Results) -> Result<()> {
        tasks::for_each(self.bands(out), |(), band| {
            self.refine(coarse, 1, band, |sums, out| {
                // Reading the input again is worth its while only for a row that has a level stretch.
                let is_rough = self.axes.x.stride > 1 && !has_level_stretch(sums.values, self.layout.interleaved);
                Results { are_flat: is_rough, ..results }.finish(sums, out);
                ControlFlow::Continue(())
            });
        })
    }

    /// The coarse field, with a row of each of `inputs` in turn. Beyond a `zero` edge they are all 0.
    pub fn coarsen(self, inputs: &[Input], boundary: Axes<Boundary>) -> Result<Field> {
        let (Axes { x, y }, slices) = (self.axes, inputs[0].cells.count() / self.layout.cells());
        let mut coarse =
            Field::zeros(Shape::new(slices * y.samples * inputs.len(), x.samples * self.layout.interleaved))?;
        let (sample_cells, samples_each) = (inputs.len() * coarse.shape().cols, self.samples_each(y.samples, slices));
        let bands = coarse.values_mut().chunks_mut(y.samples * sample_cells).enumerate().flat_map(|(slice, out)| {
            (0..).step_by(samples_each).zip(out.chunks_mut(samples_each * sample_cells)).map(move |band| (slice, band))
        });
        tasks::for_each(bands.collect(), |scratch, (slice, (top, out))| {
            self.coarsen_band(inputs, boundary, [slice, top], out, scratch);
        })?;
        Ok(coarse)
    }

    /// Each band repeats a span of work at its top, so there are as few as keep every thread busy.
    fn samples_each(self, samples: usize, slices: usize) -> usize {
        let threads = rayon::current_num_threads().div_ceil(slices);
        let most = (MOST_BAND_CELLS / (self.axes.y.stride * self.layout.width())).max(2 * self.axes.y.span);
        samples.div_ceil(samples.div_ceil(most).next_multiple_of(threads))
    }

    /// Makes the coarse rows of `slice` from `top` on. Groups of rows are added to the sums that they feed.
    fn coarsen_band(
        self,
        inputs: &[Input],
        boundary: Axes<Boundary>,
        [slice, top]: [usize; 2],
        out: &mut [f32],
        [strip, sums]: &mut [Scratch; 2],
    ) {
        let (Axes { x, y }, rows, width) = (self.axes, self.layout.shape.rows, self.layout.width());
        let coarse_cols = x.samples * self.layout.interleaved;
        let count = out.len() / coarse_cols / inputs.len();
        let group = if y.is_long() { 32 } else { 16 };
        let strip_cols = BLOCK_CELLS / group;
        let (strip_pitch, pitch) = (simd::pitch(strip_cols), simd::pitch(width));
        let open_sums = (y.down.len() + group) / y.stride + 1;
        let place = |sample: usize, input: usize| (sample % open_sums * inputs.len() + input) * pitch;
        let (strip, sums) = (strip.cells(group * strip_pitch), sums.cells(open_sums * inputs.len() * pitch));
        let mut along = Coarsening::new(x, self.layout, boundary.x);
        let mut coarse_rows = out.chunks_mut(coarse_cols);

        let origin = y.first + (top * y.stride) as isize;
        let mut finished = 0;
        for first in (0..(count - 1) * y.stride + y.down.len()).step_by(group) {
            let fed = finished..count.min((first + group).div_ceil(y.stride));
            for left in (0..width).step_by(strip_cols) {
                let cols = strip_cols.min(width - left);
                for (index, &input) in inputs.iter().enumerate() {
                    let input = Input { outside: 0.0, ..input };
                    for (row, cells) in (origin + first as isize..).zip(strip.chunks_mut(strip_pitch)) {
                        let stored = boundary.y.source(row, rows).map(|row| (slice * rows + row) * width + left);
                        input.load(stored, &mut cells[..cols]);
                    }
                    for sample in fed.clone() {
                        let start = sample * y.stride;
                        let weights = &y.down[first.saturating_sub(start)..y.down.len().min(first + group - start)];
                        let lines = &strip[start.saturating_sub(first) * strip_pitch..];
                        let store = if start >= first { Store::Replace } else { Store::Add };
                        combine(&mut sums[place(sample, index) + left..][..cols], lines, strip_pitch, weights, store);
                    }
                }
            }
            while finished < count && finished * y.stride + y.down.len() <= first + group {
                for (index, out) in (0..inputs.len()).zip(&mut coarse_rows) {
                    along.apply(&sums[place(finished, index)..][..width], out);
                }
                finished += 1;
            }
        }
    }

    pub fn bands(self, out: Cells<&mut [u8]>) -> Vec<Band<'_>> {
        let (slices, stride) = (out.count() / self.layout.cells(), self.axes.y.stride);
        let Cells { kind, bytes } = out;
        let samples_each = self.samples_each(self.layout.shape.rows.div_ceil(stride), slices);
        let band_bytes = samples_each * stride * self.layout.width() * kind.bytes();
        let of_slices = bytes.chunks_mut(self.layout.cells() * kind.bytes()).enumerate().flat_map(|(slice, bytes)| {
            let bands = (0..).step_by(samples_each).zip(bytes.chunks_mut(band_bytes));
            bands.map(move |(sample, bytes)| Band { slice, sample, out: Cells { kind, bytes } })
        });
        of_slices.collect()
    }

    /// Hands `finish` each row of `band`, from the one or two `channels` of `coarse`, until it says stop.
    pub fn refine(
        self,
        coarse: &Field,
        channels: usize,
        Band { slice, sample, out: Cells { kind, bytes } }: Band,
        mut finish: impl FnMut(&mut Sums, Cells<&mut [u8]>) -> ControlFlow<()>,
    ) {
        let (Axes { x, y }, width) = (self.axes, self.layout.width());
        let (pitch, row_bytes, group_rows) = (simd::pitch(width), width * kind.bytes(), GROUP_ROWS.min(y.stride));
        let mut scratch = Scratch::default();
        let cells = scratch.cells((channels * (y.span + group_rows) + 2) * pitch);
        // A ring has the coarse rows under one stride of rows, at full width. The weights turn with it.
        let (rings, cells) = cells.split_at_mut(channels * y.span * pitch);
        let (spare, groups) = cells.split_at_mut(pitch);
        let (mut along, mut weights, mut next) = (Refining::new(x, self.layout), y.up.clone(), sample);
        for (sample, block) in (sample..).zip(bytes.chunks_mut(y.stride * row_bytes)) {
            for row in next..sample + y.span {
                for (channel, ring) in rings.chunks_mut(y.span * pitch).enumerate() {
                    let samples = coarse.row((slice * y.samples + row) * channels + channel);
                    along.apply(samples, &mut ring[row % y.span * pitch..][..width]);
                }
            }
            next = sample + y.span;
            weights.copy_from_slice(&y.up);
            weights.chunks_mut(y.span).for_each(|phase| phase.rotate_right(sample % y.span));

            for (first, lines) in (0..).step_by(group_rows).zip(block.chunks_mut(group_rows * row_bytes)) {
                let phases = &weights[first * y.span..][..lines.len() / row_bytes * y.span];
                for (channel, ring) in rings.chunks(y.span * pitch).enumerate() {
                    for left in (0..width).step_by(STRIP_COLS) {
                        for (index, phase) in phases.chunks(y.span).enumerate() {
                            let sums =
                                &mut groups[(index * channels + channel) * pitch..][left..width.min(left + STRIP_COLS)];
                            combine(sums, &ring[left..], pitch, phase, Store::Replace);
                        }
                    }
                }
                for (index, bytes) in lines.chunks_mut(row_bytes).enumerate() {
                    let (values, covers) = groups[index * channels * pitch..].split_at_mut(pitch);
                    let [values, covers, spare] = [values, covers, &mut *spare].map(|line| &mut line[..width]);
                    let row = slice * self.layout.shape.rows + sample * y.stride + first + index;
                    if finish(&mut Sums { row, col: 0, values, covers, spare }, Cells { kind, bytes }).is_break() {
                        return;
                    }
                }
            }
        }
    }
}

/// From a row to its samples. Split by phase, it is `stride` ordinary convolutions.
struct Coarsening<'a> {
    axis: &'a Resampling,
    layout: Layout,
    /// Every `stride`-th weight of `down`, for each phase.
    down: Vec<Vec<f32>>,
    edges: Edges,
    line: Vec<f32>,
    phases: Vec<f32>,
}

impl<'a> Coarsening<'a> {
    fn new(axis: &'a Resampling, layout: Layout, boundary: Boundary) -> Self {
        let down = (0..axis.stride).map(|phase| axis.down.iter().skip(phase).step_by(axis.stride).copied().collect());
        let line = vec![0.0; (axis.samples + axis.down_span()) * axis.stride];
        let (wanted, stored) = (axis.first..axis.first + line.len() as isize, 0..layout.shape.cols as isize);
        let edges = Edges::new(wanted, stored, Layout::plain(layout.shape), boundary);
        Self { axis, layout, down: down.collect(), edges, phases: line.clone(), line }
    }

    fn apply(&mut self, row: &[f32], out: &mut [f32]) {
        for (field, out) in out.chunks_mut(self.axis.samples).enumerate() {
            let own = &mut self.line[self.axis.first.unsigned_abs()..][..self.layout.shape.cols];
            match self.layout.interleaved {
                1 => own.copy_from_slice(row),
                step => own.iter_mut().zip(row.chunks_exact(step)).for_each(|(own, cells)| *own = cells[field]),
            }
            self.edges.fill(&mut self.line, 0.0);
            split_by_phase(&self.line, self.axis.stride, &mut self.phases);
            let phases = self.phases.chunks(self.line.len() / self.axis.stride);
            for (index, (phase, weights)) in phases.zip(&self.down).enumerate() {
                combine(out, phase, 1, weights, if index == 0 { Store::Replace } else { Store::Add });
            }
        }
    }
}

/// From its samples to a row, a phase at a time.
struct Refining<'a> {
    axis: &'a Resampling,
    interleaved: usize,
    line: Vec<f32>,
    phases: Vec<f32>,
}

impl<'a> Refining<'a> {
    fn new(axis: &'a Resampling, layout: Layout) -> Self {
        let line = vec![0.0; layout.shape.cols.next_multiple_of(axis.stride)];
        Self { axis, interleaved: layout.interleaved, phases: line.clone(), line }
    }

    fn apply(&mut self, coarse: &[f32], out: &mut [f32]) {
        for (field, samples) in coarse.chunks(self.axis.samples).enumerate() {
            for (index, phase) in self.phases.chunks_mut(self.line.len() / self.axis.stride).enumerate() {
                combine(phase, samples, 1, self.axis.up_weights(index), Store::Replace);
            }
            join_phases(&self.phases, self.axis.stride, &mut self.line);
            match self.interleaved {
                1 => out.copy_from_slice(&self.line[..out.len()]),
                step => out.chunks_exact_mut(step).zip(&self.line).for_each(|(cells, &own)| cells[field] = own),
            }
        }
    }
}

/// Fills `phases` with every `stride`-th cell of `line`, then with those that follow them, and so on.
fn split_by_phase(line: &[f32], stride: usize, phases: &mut [f32]) {
    /// With the stride known, the compiler shuffles vectors.
    fn split<const STRIDE: usize>(line: &[f32], phases: &mut [f32]) {
        let (groups, _) = line.as_chunks::<STRIDE>();
        let mut phases = phases.chunks_mut(groups.len());
        dispatch!(Level::new(), _simd => {
            let mut phases = [(); STRIDE].map(|()| &mut phases.next().unwrap_or_default()[..groups.len()]);
            for (index, group) in groups.iter().enumerate() {
                phases.iter_mut().zip(group).for_each(|(phase, &cell)| phase[index] = cell);
            }
        });
    }
    match stride {
        2 => split::<2>(line, phases),
        3 => split::<3>(line, phases),
        4 => split::<4>(line, phases),
        _ => {
            for (index, phase) in phases.chunks_mut(line.len() / stride).enumerate() {
                phase.iter_mut().zip(line.chunks_exact(stride)).for_each(|(own, cells)| *own = cells[index]);
            }
        }
    }
}

/// The reverse of [`split_by_phase`].
fn join_phases(phases: &[f32], stride: usize, line: &mut [f32]) {
    fn join<const STRIDE: usize>(phases: &[f32], line: &mut [f32]) {
        let (groups, _) = line.as_chunks_mut::<STRIDE>();
        dispatch!(Level::new(), _simd => {
            let phases: [&[f32]; STRIDE] = std::array::from_fn(|index| &phases[index * groups.len()..][..groups.len()]);
            for (index, group) in groups.iter_mut().enumerate() {
                group.iter_mut().zip(&phases).for_each(|(cell, phase)| *cell = phase[index]);
            }
        });
    }
    match stride {
        2 => join::<2>(phases, line),
        3 => join::<3>(phases, line),
        4 => join::<4>(phases, line),
        _ => {
            for (index, phase) in phases.chunks(line.len() / stride).enumerate() {
                line.chunks_exact_mut(stride).zip(phase).for_each(|(cells, &own)| cells[index] = own);
            }
        }
    }
}
