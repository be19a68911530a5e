//! The mathematics, written plainly in `f64`. It shares no kernel code with what it checks.

use rayon::prelude::*;

use super::{Stencil, Weights};
use crate::engine::field::rows_per_task;
use crate::engine::op::missing::settle;
use crate::engine::{Axes, Boundary, Kernel, Missing, Shape, Strided};

/// `iterations` of `stencil`, one at a time. NaN marks a missing cell.
pub fn iterate(mut cells: Vec<f64>, shape: Shape, stencil: &Stencil, iterations: u64) -> Vec<f64> {
    let (mut next, mut between) = (cells.clone(), cells.clone());
    let (mut covers, mut channel) = (Vec::new(), Vec::new());
    let masked = cells.iter().any(|cell| cell.is_nan());
    let (free, slice_rows) = (stencil.free_cells(shape), stencil.slice_shape(shape).rows);
    let held = stencil.volume.as_ref().map_or_else(|| vec![false], |volume| volume.held_slices(shape.rows));
    let is_free = |row: usize| !held[row / slice_rows] && free.row_range().contains(&(row % slice_rows));
    for iteration in 0..iterations {
        if masked {
            if iteration == 0 || stencil.missing == Missing::Fill {
                cells.par_iter().map(|cell| f64::from(!cell.is_nan())).collect_into_vec(&mut channel);
                covers.resize(cells.len(), 0.0);
                apply(stencil, shape, &channel, 1.0, &mut between, &mut covers);
            }
            cells.par_iter().map(|&cell| if cell.is_nan() { 0.0 } else { cell }).collect_into_vec(&mut channel);
        }
        apply(stencil, shape, if masked { &channel } else { &cells }, 0.0, &mut between, &mut next);
        for_rows(&mut cells, shape, |row, line| {
            if !is_free(row) {
                return;
            }
            for col in free.col_range() {
                let (old, sum) = (line[col], next[row * shape.cols + col]);
                line[col] =
                    if masked { settle(stencil.missing, old, sum, covers[row * shape.cols + col]) } else { sum };
            }
        });
    }
    cells
}

/// The same result as [`iterate`] for a Gaussian on a full field with periodic boundaries, from
/// the weights convolved with themselves, for runs too long to step.
pub fn compose(cells: Vec<f64>, shape: Shape, stencil: &Stencil, iterations: u64) -> Vec<f64> {
    let (mut between, mut out) = (cells.clone(), cells.clone());
    let weights = |axis: Strided| power(&mirrored(axis.taps.half()), iterations, axis.boundary.period(axis.len));
    separable(stencil, shape, &weights, &cells, 0.0, &mut between, &mut out);
    out
}

/// Whether a run is so long that it is composed, and of a kind that can be.
pub fn composes(stencil: &Stencil, masked: bool, iterations: u64) -> bool {
    const MOST_STEPS: u64 = 2000;
    matches!(stencil.weights, Weights::Gaussian(_)) && !masked && iterations > MOST_STEPS && stencil.is_periodic()
}

/// About how long one thread takes over a field of `shape`.
pub fn seconds(stencil: &Stencil, shape: Shape, masked: bool, iterations: u64) -> f64 {
    const TAPS_PER_SECOND: f64 = 2.5e9;
    let taps = if composes(stencil, masked, iterations) {
        let axes = stencil.radius.zip(stencil.sigma).zip(shape.into());
        let radius =
            axes.map(|((radius, sigma), len)| len.min(2 * stencil.walk(radius, sigma, iterations, Default::default())));
        (2 * (radius.x + radius.y + stencil.leads().map(|lead| lead.len).sum::<usize>() + 1)) as f64
    } else {
        let channels = if masked { 2.0 } else { 1.0 };
        iterations as f64 * (stencil.flops_per_cell(Kernel::Wide) + 4.0) * channels
    };
    shape.cells() as f64 * taps / TAPS_PER_SECOND
}

/// G(cells), with `outside` beyond a `zero` edge.
fn apply(stencil: &Stencil, shape: Shape, cells: &[f64], outside: f64, between: &mut [f64], out: &mut [f64]) {
    let boundary = stencil.boundary;
    match &stencil.weights {
        Weights::Gaussian(_) => {
            separable(stencil, shape, &|axis| mirrored(axis.taps.half()), cells, outside, between, out);
        }
        Weights::Laplace => {
            along_rows(shape, cells, &[0.25, 0.0, 0.25], boundary.x, outside, between);
            across_rows(shape, cells, &[0.25, 0.0, 0.25], (shape.rows, 1, boundary.y), outside, out);
            out.iter_mut().zip(between).for_each(|(sum, along)| *sum += *along);
        }
    }
}

/// A Gaussian `stencil` with the `weights` along each of its axes in turn.
fn separable(
    stencil: &Stencil,
    shape: Shape,
    weights: &dyn Fn(Strided) -> Vec<f64>,
    cells: &[f64],
    outside: f64,
    between: &mut [f64],
    out: &mut [f64],
) {
    let Weights::Gaussian(taps) = &stencil.weights else { unreachable!("only a Gaussian is separable") };
    let axes = taps.as_ref().zip(stencil.boundary).zip(stencil.slice_shape(shape).into());
    let Axes { x, y } = axes.map(|((taps, boundary), len)| Strided { len, stride: 1, taps, boundary });
    along_rows(shape, cells, &weights(x), x.boundary, outside, between);
    for axis in stencil.volume.iter().flat_map(|volume| volume.smoothed(shape.rows)) {
        across_rows(shape, between, &weights(axis), (axis.len, axis.stride, axis.boundary), outside, out);
        between.copy_from_slice(out);
    }
    across_rows(shape, between, &weights(y), (y.len, 1, y.boundary), outside, out);
}

fn along_rows(shape: Shape, cells: &[f64], weights: &[f64], boundary: Boundary, outside: f64, out: &mut [f64]) {
    let radius = weights.len() as isize / 2;
    for_rows(out, shape, |row, line| {
        let own = &cells[row * shape.cols..][..shape.cols];
        let beyond = |col: isize| boundary.source(col, shape.cols).map_or(outside, |col| own[col]);
        let mut extended: Vec<f64> = Vec::with_capacity(shape.cols + weights.len());
        extended.extend((-radius..0).map(beyond));
        extended.extend(own);
        extended.extend((0..radius).map(|past| beyond(shape.cols as isize + past)));
        line.fill(0.0);
        for (offset, weight) in weights.iter().enumerate() {
            line.iter_mut().zip(&extended[offset..]).for_each(|(sum, cell)| *sum += weight * cell);
        }
    });
}

/// Along an axis of `len` cells that are `stride` rows apart.
fn across_rows(
    shape: Shape,
    cells: &[f64],
    weights: &[f64],
    (len, stride, boundary): (usize, usize, Boundary),
    outside: f64,
    out: &mut [f64],
) {
    let radius = weights.len() as isize / 2;
    for_rows(out, shape, |row, line| {
        line.fill(0.0);
        let index = row / stride % len;
        for (offset, weight) in (-radius..).zip(weights) {
            match boundary.source(index as isize + offset, len).map(|other| row - index * stride + other * stride) {
                Some(row) => {
                    line.iter_mut().zip(&cells[row * shape.cols..]).for_each(|(sum, cell)| *sum += weight * cell)
                }
                None => line.iter_mut().for_each(|sum| *sum += weight * outside),
            }
        }
    });
}

fn for_rows(cells: &mut [f64], shape: Shape, each: impl Fn(usize, &mut [f64]) + Sync) {
    let lines = cells.par_chunks_mut(shape.cols).with_min_len(rows_per_task(shape.cols).div_ceil(4));
    lines.enumerate().for_each(|(row, line)| each(row, line));
}

fn mirrored(half: &[f64]) -> Vec<f64> {
    half[1..].iter().rev().chain(half).copied().collect()
}

/// `weights` convolved with itself `times` times, by repeated squaring.
fn power(weights: &[f64], times: u64, period: Option<usize>) -> Vec<f64> {
    if times == 0 {
        return vec![1.0];
    }
    let half = power(weights, times / 2, period);
    let square = convolve(&half, &half, period);
    if times.is_multiple_of(2) { square } else { convolve(&square, weights, period) }
}

/// Drops negligible tails, and folds what is longer than `period` onto it.
fn convolve(a: &[f64], b: &[f64], period: Option<usize>) -> Vec<f64> {
    let mut product = vec![0.0; a.len() + b.len() - 1];
    for (offset, weight) in a.iter().enumerate() {
        product[offset..].iter_mut().zip(b).for_each(|(sum, other)| *sum += weight * other);
    }
    let negligible = product.iter().take_while(|&&weight| weight < 1e-20).count();
    let kept = &product[negligible..product.len() - negligible];
    let Some(period) = period.filter(|&period| period + 1 < kept.len()) else { return kept.to_vec() };
    let mut folded = vec![0.0; period / 2 * 2 + 1];
    for (offset, weight) in (-(kept.len() as isize / 2)..).zip(kept) {
        folded[(offset + period as isize / 2).rem_euclid(period as isize) as usize] += weight;
    }
    // With an even period the two ends are one cell, and share its weight.
    if period.is_multiple_of(2) {
        folded[0] /= 2.0;
        folded[period] = folded[0];
    }
    folded
}
