//! The great-circle sum, a zone at a time. See `op/sphere/zones.rs`. `shaders/sphere/` is its twin.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use rayon::prelude::*;

use super::Sphere;
use super::nodes::{BLOCK, Banded, Lattice};
use super::zones::{Zone, Zones};
use crate::engine::device::cpu::flat::{Neighbours, keep_flat};
use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::field::extend_line;
use crate::engine::op::missing::cpu::{Channel, settle};
use crate::engine::{Boundary, Field, Missing, Result, Shape};

/// Lines that are resampled together, and so share each load of a weight. With holes, every other one is a mask.
const LINES: usize = 4;
/// The stages of the sum round a flat area by as much as so many plain filters do.
const ROUNDED_AS_FILTERS: usize = 24;
/// The gap in a row with no valid cell.
const FAR: u32 = u32::MAX / 2;

/// The weights for one sphere, and memory to work in.
pub struct Summation {
    sphere: Sphere,
    zones: Zones,
    sources: Scratch,
    targets: Scratch,
}

impl Summation {
    pub fn new(sphere: &Sphere, missing: Missing) -> Self {
        let zones = Zones::new(sphere, 0..sphere.rows(), missing == Missing::Fill);
        Self { sphere: sphere.clone(), zones, sources: Scratch::default(), targets: Scratch::default() }
    }

    pub fn step(&mut self, source: &Field, target: &mut Field, rule: Option<Missing>) -> Result<()> {
        if !self.sphere.is_transposed {
            self.step_upright(source, target, rule);
            return Ok(());
        }
        let shape = self.sphere.upright_shape();
        let (mut upright, mut result) = (Field::zeros(shape)?, Field::zeros(shape)?);
        transpose(source, &mut upright);
        self.step_upright(&upright, &mut result, rule);
        transpose(&result, target);
        Ok(())
    }

    fn step_upright(&mut self, field: &Field, target: &mut Field, rule: Option<Missing>) {
        let gaps = if rule == Some(Missing::Fill) { gaps(&self.sphere, field) } else { Vec::new() };
        for zone in &self.zones.zones {
            let lattice = &self.zones.lattices[zone.lattice];
            let channels = 1 + usize::from(rule.is_some());
            let (source_pitch, target_pitch) = (simd::pitch(lattice.down.outputs()), simd::pitch(lattice.up.outputs()));
            let pass = ZonePass { sphere: &self.sphere, zone, lattice, field, channels, source_pitch, target_pitch };
            let lines = |count: usize| (count * channels).next_multiple_of(LINES);

            let sources = self.sources.cells(lines(zone.gather.count()) * source_pitch);
            let groups = sources.par_chunks_mut(LINES * source_pitch).enumerate();
            groups.for_each_init(Scratch::default, |scratch, (group, out)| pass.make_sources(group, out, scratch));

            let targets = self.targets.cells(lines(zone.couplings.count()) * target_pitch);
            let groups = targets.par_chunks_mut(LINES * target_pitch).enumerate();
            groups.for_each_init(Scratch::default, |scratch, (group, out)| {
                pass.make_targets(group, sources, out, scratch)
            });

            let rows = target.rows_mut(zone.rows.clone()).par_chunks_mut(self.sphere.cols).enumerate();
            rows.for_each_init(Scratch::default, |scratch, (row, out)| {
                pass.spread(row, targets, rule, &gaps, out, scratch)
            });
        }
    }
}

/// One zone of one iteration.
struct ZonePass<'a> {
    sphere: &'a Sphere,
    zone: &'a Zone,
    lattice: &'a Lattice,
    field: &'a Field,
    channels: usize,
    source_pitch: usize,
    target_pitch: usize,
}

impl ZonePass<'_> {
    /// Gathers a `group` of [`LINES`], and takes them down onto their nodes.
    fn make_sources(&self, group: usize, out: &mut [f32], scratch: &mut Scratch) {
        let Self { sphere, zone, lattice, channels, .. } = *self;
        let (cols, pitch) = (sphere.distinct_cols(), simd::pitch(lattice.down.inputs()));
        let (extended, gathered) = scratch.cells(LINES * pitch + 2 * cols).split_at_mut(LINES * pitch);
        let (values, mask) = gathered.split_at_mut(cols);
        let sources = group * LINES / channels..zone.gather.count();
        for (source, lines) in sources.zip(extended.chunks_mut(channels * pitch)) {
            let [outside, total] = zone.totals[source];
            values.fill(0.0);
            mask.fill(outside);
            for shares in zone.gather[source].chunks(4) {
                let share = |i: usize| shares.get(i).map_or((shares[0].line, 0.0), |share| (share.line, share.weight));
                let rows = [0, 1, 2, 3].map(share).map(|(row, weight)| (self.field.row(row as usize), weight));
                add_rows(rows, values, (channels == 2).then_some(&mut *mask));
            }
            let (extended_values, extended_mask) = lines.split_at_mut(pitch);
            extend_line(values, lattice.first_col, sphere.boundary.x, extended_values);
            if channels == 2 && sphere.boundary.x == Boundary::Zero {
                let inside = |i: usize| mask.get(i.wrapping_add_signed(lattice.first_col));
                extended_mask.iter_mut().enumerate().for_each(|(i, cell)| *cell = *inside(i).unwrap_or(&total));
            } else if channels == 2 {
                extend_line(mask, lattice.first_col, sphere.boundary.x, extended_mask);
            }
        }
        dispatch!(Level::new(), simd => resample(simd, &lattice.down, extended, out));
    }

    /// Couples a `group` of [`LINES`] to the `sources`, and interpolates them up to the cells.
    fn make_targets(&self, group: usize, sources: &[f32], out: &mut [f32], scratch: &mut Scratch) {
        let pitch = simd::pitch(self.lattice.nodes.max(self.lattice.up.inputs()));
        let nodes = scratch.cells(LINES * pitch);
        let targets = group * LINES / self.channels..self.zone.couplings.count();
        for (target, lines) in targets.zip(nodes.chunks_mut(self.channels * pitch)) {
            match self.channels {
                1 => dispatch!(Level::new(), simd => self.couple::<_, 1>(simd, target, sources, lines)),
                _ => dispatch!(Level::new(), simd => self.couple::<_, 2>(simd, target, sources, lines)),
            }
        }
        dispatch!(Level::new(), simd => resample(simd, &self.lattice.up, nodes, out));
    }

    #[inline(always)]
    fn couple<S: Simd, const CHANNELS: usize>(&self, simd: S, target: usize, sources: &[f32], out: &mut [f32]) {
        const VECTORS: usize = Lattice::GROUP / BLOCK;
        let (lanes, pitch) = (S::f32s::LEN, out.len() / CHANNELS);
        let width = VECTORS * lanes;
        for first in (0..self.lattice.nodes).step_by(width) {
            let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; CHANNELS];
            for coupling in &self.zone.couplings[target] {
                let radius = coupling.radius as usize;
                let weights = &self.zone.weights[coupling.first_weight as usize..][..=radius];
                for (channel, sums) in sums.iter_mut().enumerate() {
                    let centre =
                        (coupling.source as usize * CHANNELS + channel) * self.source_pitch + self.lattice.margin;
                    let line = &sources[centre + first - radius..][..2 * radius + width];
                    let (west, east) = (line[..radius + width].windows(width).rev(), line[radius..].windows(width));
                    // The centre is met from both sides.
                    let mut share = 0.5;
                    for ((&weight, west), east) in weights.iter().zip(west).zip(east) {
                        let weight = S::f32s::splat(simd, weight * share);
                        share = 1.0;
                        for (i, sum) in sums.iter_mut().enumerate() {
                            let west = S::f32s::from_slice(simd, &west[i * lanes..][..lanes]);
                            let east = S::f32s::from_slice(simd, &east[i * lanes..][..lanes]);
                            *sum = (west + east).mul_add(weight, *sum);
                        }
                    }
                }
            }
            for (channel, sums) in sums.into_iter().enumerate() {
                for (i, sum) in sums.into_iter().enumerate() {
                    sum.store_slice(&mut out[channel * pitch + first + i * lanes..][..lanes]);
                }
            }
        }
    }

    /// Makes row number `index` of the zone.
    fn spread(
        &self,
        index: usize,
        targets: &[f32],
        rule: Option<Missing>,
        gaps: &[u32],
        out: &mut [f32],
        scratch: &mut Scratch,
    ) {
        let (row, shares) = (self.zone.rows.start + index, &self.zone.spread[index]);
        let free = self.sphere.free_cols(row);
        let weights: Vec<f32> = shares.iter().map(|share| share.weight).collect();
        let sum = |channel: usize, out: &mut [f32]| {
            let first = (shares[0].line as usize * self.channels + channel) * self.target_pitch + free.start;
            combine(out, &targets[first..], self.channels * self.target_pitch, &weights, Store::Replace);
        };
        out.copy_from_slice(self.field.row(row));
        let out = &mut out[free.clone()];
        let keep_flat =
            |out: &mut [f32]| keep_flat(out, Neighbours::of(self.field, row), free.start, ROUNDED_AS_FILTERS);
        let Some(rule) = rule else {
            sum(0, out);
            return keep_flat(out);
        };
        let (sums, covers) = scratch.cells(2 * simd::pitch(out.len())).split_at_mut(simd::pitch(out.len()));
        let (sums, covers) = (&mut sums[..out.len()], &mut covers[..out.len()]);
        sum(0, sums);
        sum(1, covers);
        if rule == Missing::Fill {
            let cols = self.sphere.distinct_cols();
            let is_reached = |col: usize| {
                let gap = |row: i32| usize::try_from(row).map_or(0, |row| gaps[row * cols + col % cols]);
                self.zone.reach[index].iter().any(|reach| gap(reach.row) <= reach.cols)
            };
            for ((cover, cell), col) in covers.iter_mut().zip(&*out).zip(free.clone()) {
                // Out of reach, only rounding and the tails are left.
                if cell.is_nan() && !(*cover > 0.0 && is_reached(col)) {
                    *cover = 0.0;
                }
            }
        }
        settle(rule, out, sums, covers);
        keep_flat(out);
    }
}

/// Adds four weighted rows to `values`, and their masks to `mask`.
fn add_rows(rows: [(&[f32], f32); 4], values: &mut [f32], mask: Option<&mut [f32]>) {
    let len = values.len();
    let (weights, [a, b, c, d]) = (rows.map(|(_, weight)| weight), rows.map(|(row, _)| row));
    dispatch!(Level::new(), _simd => {
        let cells = a[..len].iter().zip(&b[..len]).zip(&c[..len]).zip(&d[..len]);
        match mask {
            None => for (value, (((a, b), c), d)) in values.iter_mut().zip(cells) {
                *value += (weights[0] * a + weights[1] * b) + (weights[2] * c + weights[3] * d);
            },
            Some(mask) => for ((value, cover), (((&a, &b), &c), &d)) in values.iter_mut().zip(mask).zip(cells) {
                *value += weighted(Channel::Values, weights, [a, b, c, d]);
                *cover += weighted(Channel::Mask, weights, [a, b, c, d]);
            },
        }
    });
}

#[inline(always)]
fn weighted(channel: Channel, weights: [f32; 4], [a, b, c, d]: [f32; 4]) -> f32 {
    (weights[0] * channel.of(a) + weights[1] * channel.of(b))
        + (weights[2] * channel.of(c) + weights[3] * channel.of(d))
}

/// Applies `matrix` to each of the [`LINES`] that `inputs` and `outputs` hold.
#[inline(always)]
fn resample<S: Simd>(simd: S, matrix: &Banded, inputs: &[f32], outputs: &mut [f32]) {
    let (from, to) = (inputs.len() / LINES, outputs.len() / LINES);
    for (block, (&first, weights)) in matrix.firsts.iter().zip(matrix.weights.chunks(BLOCK * matrix.width)).enumerate()
    {
        let [a, b, c, d] = [0, 1, 2, 3].map(|line| &inputs[line * from + first as usize..][..matrix.width]);
        let mut sums = [f32x16::splat(simd, 0.0); LINES];
        for (weights, (((&a, &b), &c), &d)) in weights.chunks_exact(BLOCK).zip(a.iter().zip(b).zip(c).zip(d)) {
            let weights = f32x16::from_slice(simd, weights);
            for (sum, input) in sums.iter_mut().zip([a, b, c, d]) {
                *sum = weights.mul_add(f32x16::splat(simd, input), *sum);
            }
        }
        for (line, sum) in sums.into_iter().enumerate() {
            sum.store_slice(&mut outputs[line * to + block * BLOCK..][..BLOCK]);
        }
    }
}

/// For each distinct cell, the columns to the nearest valid one in its row.
fn gaps(sphere: &Sphere, field: &Field) -> Vec<u32> {
    let cols = sphere.distinct_cols();
    let mut gaps = vec![FAR; sphere.rows() * cols];
    gaps.par_chunks_mut(cols).enumerate().for_each(|(row, gaps)| {
        let cells = &field.row(row)[..cols];
        let beyond = |is_valid_from_far_end: Option<usize>| match sphere.boundary.x {
            Boundary::Zero => 0,
            Boundary::Wrap => is_valid_from_far_end.map_or(FAR, |cols| cols as u32),
            _ => FAR,
        };
        let mut gap = beyond(cells.iter().rev().position(|cell| !cell.is_nan()));
        for (out, cell) in gaps.iter_mut().zip(cells) {
            gap = if cell.is_nan() { gap + 1 } else { 0 };
            *out = gap;
        }
        gap = beyond(cells.iter().position(|cell| !cell.is_nan()));
        for out in gaps.iter_mut().rev() {
            gap = (gap + 1).min(*out);
            *out = gap;
        }
    });
    gaps
}

fn transpose(from: &Field, to: &mut Field) {
    /// Rows that are made together, so that a cache line of `from` is used up at once.
    const ROWS: usize = 16;
    let Shape { cols, .. } = to.shape();
    to.values_mut().par_chunks_mut(ROWS * cols).enumerate().for_each(|(band, cells)| {
        for col in 0..cols {
            for (line, &cell) in cells.chunks_mut(cols).zip(&from.row(col)[band * ROWS..]) {
                line[col] = cell;
            }
        }
    });
}
