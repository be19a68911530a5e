//! One or two terms on a slice, in one pass from the caller's cells to the result's.
//!
//! A filter is its gain times the middle cell, plus a weighted sum of differences. Those are 0 on a flat area and do
//! not change with an offset, and only they are summed in `f32`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::engine::cells::{CellType, Cells};
use crate::engine::device::cpu::simd::{self, ALIGN, Scratch};
use crate::engine::device::cpu::tasks;
use crate::engine::field::overlap;
use crate::engine::op::{Ends, Taps};
use crate::engine::{Axes, Boundary, Error, Normalization, Result, Shape, require};

/// The rows under one result stay in the first cache.
const TILE: Axes<usize> = Axes { x: 256, y: 128 };

/// So that a row of a tile soon ends, however wide the filter.
const WIDEST_TILE: usize = 1 << 13;
/// From this many weights on a band takes so long that it must be called off within.
const MANY_WEIGHTS: usize = 64;

pub struct Filter {
    /// After the centre, outwards.
    weights: Vec<f32>,
    is_odd: bool,
    gain: f64,
}

impl Filter {
    pub fn new(taps: &Taps) -> Self {
        let weights = taps.half()[1..].iter().map(|&weight| weight as f32).collect();
        Self { weights, is_odd: taps.is_odd(), gain: taps.gain() }
    }

    /// Fills `out`, which is whole vectors, with the sums of differences around the cells from `cells[centre]` on.
    /// Their neighbours lie `stride` apart.
    fn differences(&self, out: &mut [f32], cells: &[f32], centre: usize, stride: usize) {
        match self.is_odd {
            true => dispatch!(Level::new(), simd => self.sum::<_, true>(simd, out, cells, centre, stride)),
            false => dispatch!(Level::new(), simd => self.sum::<_, false>(simd, out, cells, centre, stride)),
        }
    }

    #[inline(always)]
    fn sum<S: Simd, const ODD: bool>(&self, simd: S, out: &mut [f32], cells: &[f32], centre: usize, stride: usize) {
        let done = self.sum_vectors::<S, ODD, 4>(simd, out, cells, centre, stride);
        self.sum_vectors::<S, ODD, 1>(simd, &mut out[done..], cells, centre + done, stride);
    }

    /// Works on `N` vectors at a time, and returns how many cells that covered.
    #[inline(always)]
    fn sum_vectors<S: Simd, const ODD: bool, const N: usize>(
        &self,
        simd: S,
        out: &mut [f32],
        cells: &[f32],
        centre: usize,
        stride: usize,
    ) -> usize {
        let (lanes, mut at) = (S::f32s::LEN, centre);
        for out in out.chunks_exact_mut(N * lanes) {
            let [mut sums, mut twice] = [[S::f32s::splat(simd, 0.0); N]; 2];
            for (i, twice) in twice.iter_mut().enumerate() {
                *twice = S::f32s::from_slice(simd, &cells[at + i * lanes..][..lanes]) * 2.0;
            }
            // From the outside inwards, so that small weights meet each other before they meet a large sum.
            for (step, &weight) in self.weights.iter().enumerate().rev() {
                let before = &cells[at - (step + 1) * stride..][..N * lanes];
                let after = &cells[at + (step + 1) * stride..][..N * lanes];
                for (i, sum) in sums.iter_mut().enumerate() {
                    let before = S::f32s::from_slice(simd, &before[i * lanes..][..lanes]);
                    let after = S::f32s::from_slice(simd, &after[i * lanes..][..lanes]);
                    *sum = if ODD { after - before } else { after + before - twice[i] }.mul_add(weight, *sum);
                }
            }
            for (i, sum) in sums.into_iter().enumerate() {
                sum.store_slice(&mut out[i * lanes..][..lanes]);
            }
            at += N * lanes;
        }
        at - centre
    }
}

/// All `terms` have the same radii.
pub fn filter(
    ends: Ends,
    shape: Shape,
    terms: &[Axes<Filter>],
    boundary: Axes<Boundary>,
    is_magnitude: bool,
) -> Result<()> {
    let Ends { input, result: Cells { kind, bytes }, interleaved, normalization } = ends;
    require!(matches!(kind, CellType::Float32 | CellType::Float64), "a derivative is made of floats");
    let radius = terms[0].as_ref().map(|filter| filter.weights.len());
    let (cols, margin) = (shape.cols * interleaved, radius.x * interleaved);
    let tile_cols = cols.min((4 * margin).clamp(TILE.x, WIDEST_TILE));
    let pitch = simd::pitch(tile_cols + 2 * margin + ALIGN);
    let band_rows = TILE.y.min(shape.rows.div_ceil(2 * rayon::current_num_threads())).max(16);
    let bands = (0..).step_by(band_rows).zip(bytes.chunks_mut(band_rows * cols * kind.bytes()));
    let gains = [0, 1].map(|term| terms.get(term).map_or(0.0, |term| term.x.gain * term.y.gain));
    let (is_slow, is_called_off) = (radius.x + radius.y >= MANY_WEIGHTS, AtomicBool::new(false));
    tasks::for_each(bands.collect(), |scratch: &mut Scratch, (top, results): (isize, &mut [u8])| {
        let rows = results.len() / (cols * kind.bytes());
        let (lines, tile) = scratch.cells((4 + rows + 2 * radius.y) * pitch).split_at_mut(4 * pitch);
        let (down, sums) = lines.split_at_mut(2 * pitch);
        let (changes, down) = down.split_at_mut(pitch);
        sums.fill(0.0);
        for left in (0..cols).step_by(tile_cols) {
            let width = tile_cols.min(cols - left);
            let [own, all] = [width, width + 2 * margin].map(|len| len.next_multiple_of(ALIGN));
            for (row, line) in (top - radius.y as isize..).zip(tile.chunks_mut(pitch)) {
                let (line, first) = (&mut line[..width + 2 * margin], left as isize - margin as isize);
                match boundary.y.source(row, shape.rows).map(|row| input.part(row * cols..(row + 1) * cols)) {
                    Some(cells) => load(cells, interleaved, first, boundary.x, &normalization, line),
                    None => line.fill(0.0),
                }
            }
            for (row, out) in results.chunks_mut(cols * kind.bytes()).enumerate() {
                if is_slow && (is_called_off.load(Relaxed) || tasks::uninterrupted().is_err()) {
                    return is_called_off.store(true, Relaxed);
                }
                let centre = (row + radius.y) * pitch;
                for (Axes { x, y }, sums) in terms.iter().zip(sums.chunks_mut(pitch)) {
                    y.differences(&mut changes[..all], tile, centre, pitch);
                    down[..all].copy_from_slice(&changes[..all]);
                    add(&mut down[..all], y.gain, &tile[centre..]);
                    x.differences(&mut sums[..own], down, margin, interleaved);
                    add(&mut sums[..own], x.gain, &changes[margin..]);
                }
                let out = Cells { kind, bytes: &mut out[left * kind.bytes()..][..width * kind.bytes()] };
                store(out, [sums, &sums[pitch..], &tile[centre + margin..]], gains, normalization, is_magnitude);
            }
        }
    })?;
    if is_called_off.into_inner() { Err(Error::cancelled()) } else { Ok(()) }
}

fn add(sums: &mut [f32], factor: f64, cells: &[f32]) {
    let factor = factor as f32;
    dispatch!(Level::new(), _simd => for (sum, cell) in sums.iter_mut().zip(cells) {
        *sum += factor * cell;
    });
}

/// `lines` are each term's differences, and the cells.
fn store(out: Cells<&mut [u8]>, lines: [&[f32]; 3], gains: [f64; 2], normalization: Normalization, is_magnitude: bool) {
    let (factor, offset) = (normalization.scale.recip(), normalization.offset);
    let inputs = lines[0].iter().zip(lines[1]).zip(lines[2]);
    // A sum is made in the result's type, as if each term had been asked for by itself.
    macro_rules! store_as {
        ($float:ty) => {{
            let cells = bytemuck::cast_slice_mut::<u8, $float>(out.bytes).iter_mut().zip(inputs);
            dispatch!(Level::new(), _simd => for (cell, ((&first, &second), &own)) in cells {
                let own = f64::from(own) * factor + offset;
                let first = f64::from(first) * factor + gains[0] * own;
                let second = f64::from(second) * factor + gains[1] * own;
                *cell = match is_magnitude {
                    true => (first * first + second * second).sqrt() as $float,
                    false => first as $float + second as $float,
                };
            })
        }};
    }
    if out.kind == CellType::Float64 { store_as!(f64) } else { store_as!(f32) }
}

/// Fills `line` from place `first` of the row `cells`, which `boundary` extends.
fn load(
    cells: Cells<&[u8]>,
    interleaved: usize,
    first: isize,
    boundary: Boundary,
    normalization: &Normalization,
    line: &mut [f32],
) {
    let (inside, step) = (overlap(0..cells.count() as isize, first, line.len()), interleaved as isize);
    let start = inside.start.wrapping_add_signed(first);
    cells.part(start..start + inside.len()).load(normalization, &mut line[inside.clone()]);
    for place in (0..inside.start).chain(inside.end..line.len()) {
        let at = first + place as isize;
        let source = boundary.source(at.div_euclid(step), cells.count() / interleaved);
        match source.map(|col| col * interleaved + at.rem_euclid(step) as usize) {
            Some(cell) if (start..start + inside.len()).contains(&cell) => {
                line[place] = line[cell - start + inside.start]
            }
            Some(cell) => cells.part(cell..cell + 1).load(normalization, &mut line[place..=place]),
            None => line[place] = 0.0,
        }
    }
}
