//! The differences on the CPU, a row at a time. `shaders/differences/step.wgsl` is its twin.

use std::f32::consts::FRAC_PI_2;

use fearless_simd::{Level, dispatch};

use super::stencil::{ARCTANGENT, Differences, Form, Scales};
use crate::engine::device::cpu::tasks;
use crate::engine::field::rows_per_task;
use crate::engine::{Field, Result};

/// The neighbours of a row on one side: their values, and their factors as a product.
#[derive(Clone, Copy)]
struct Side<'a> {
    values: &'a [f32],
    factors: &'a [f32],
    factor: f32,
}

/// Each is as long as a row.
#[derive(Default)]
struct Lines {
    neighbours: [Vec<f32>; 2],
    slopes: Vec<f32>,
}

pub fn step(operator: &Differences, source: &Field, target: &mut Field, scales: Scales) -> Result<()> {
    let (shape, ones) = (source.shape(), vec![1.0; source.shape().cols]);
    // Elsewhere a cell's neighbour is the next that is stored.
    let seams = [0, 1].map(|side| {
        let others = operator.neighbours.x[side].iter().copied().enumerate();
        Vec::from_iter(others.filter(|&(col, other)| other + 1 != col + 2 * side))
    });
    let band_rows = rows_per_task(shape.cols);
    let bands = (0..).step_by(band_rows).zip(target.values_mut().chunks_mut(band_rows * shape.cols));
    tasks::for_each(bands.collect(), |lines: &mut Lines, (top, results)| {
        let Lines { neighbours: [before, after], slopes } = lines;
        [&mut *before, after, slopes].into_iter().for_each(|line| line.resize(shape.cols, 0.0));
        for (row, out) in (top..).zip(results.chunks_mut(shape.cols)) {
            let (own, in_slice) = (source.row(row), row % operator.slice_rows());
            before[1..].copy_from_slice(&own[..shape.cols - 1]);
            after[..shape.cols - 1].copy_from_slice(&own[1..]);
            for (line, seams) in [&mut *before, after].into_iter().zip(&seams) {
                seams.iter().for_each(|&(col, other)| line[col] = own[other]);
            }
            let along = [(0, &*before), (1, &*after)].map(|(side, values)| {
                let table = &operator.factors.x[side];
                Side { values, factors: table.line(in_slice), factor: table.rows[in_slice] }
            });
            let across = operator.neighbouring_rows(row, shape).into_iter().enumerate().map(|(axis, rows)| {
                [0, 1].map(|side| {
                    let factors = if axis == 0 { operator.factors.y[side].line(in_slice) } else { &ones };
                    Side { values: source.row(rows[side].0), factors, factor: rows[side].1 }
                })
            });
            if operator.form == Form::Laplacian {
                let (skews, factor) = (operator.skews.line(in_slice), operator.skews.rows[in_slice]);
                for ((out, own), skew) in out.iter_mut().zip(own).zip(skews) {
                    *out = if skew * factor == 1.0 { f32::NAN } else { own * 0.0 };
                }
                [along].into_iter().chain(across).flatten().for_each(|side| add_flux(out, own, side));
                continue;
            }
            slope_along(out, own, along, scales.before);
            for (axis, sides) in across.enumerate() {
                slope_along(slopes, own, sides, scales.before);
                match axis {
                    0 => square_on_map(out, slopes, operator.skews.line(in_slice), operator.skews.rows[in_slice]),
                    _ => out.iter_mut().zip(&*slopes).for_each(|(square, slope)| *square += slope * slope),
                }
            }
            finish(out, operator.form, scales);
        }
    })
}

/// By its bits, since the compiler would otherwise branch.
#[inline(always)]
fn or_zero(value: f32, is_kept: bool) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(is_kept).wrapping_neg())
}

fn add_flux(sums: &mut [f32], own: &[f32], Side { values, factors, factor }: Side) {
    dispatch!(Level::new(), _simd => for (((sum, own), other), part) in sums.iter_mut().zip(own).zip(values).zip(factors) {
        *sum += or_zero(other - own, !other.is_nan()) * (part * factor);
    });
}

/// With no neighbour on either side, that is 0 ÷ 0.
fn slope_along(slopes: &mut [f32], own: &[f32], [before, after]: [Side; 2], scale: f32) {
    let len = slopes.len();
    let [own, lower, back, upper, on] =
        [own, before.values, before.factors, after.values, after.factors].map(|line| &line[..len]);
    dispatch!(Level::new(), _simd => for col in 0..len {
        let (fall, rise) = (own[col] - lower[col], upper[col] - own[col]);
        let (back, on) = (back[col] * before.factor, on[col] * after.factor);
        let (has_back, has_on) = (!fall.is_nan() & (back > 0.0), !rise.is_nan() & (on > 0.0));
        slopes[col] = (or_zero(fall, has_back) + or_zero(rise, has_on)) / (or_zero(back, has_back) + or_zero(on, has_on)) * scale;
    });
}

/// Replaces the slopes along x by the square of the gradient.
fn square_on_map(along: &mut [f32], across: &[f32], skews: &[f32], factor: f32) {
    dispatch!(Level::new(), _simd => for ((x, y), skew) in along.iter_mut().zip(across).zip(skews) {
        let skew = skew * factor;
        let upright = y - skew * *x;
        *x = *x * *x + upright * upright / (1.0 - skew * skew);
    });
}

fn finish(squares: &mut [f32], form: Form, Scales { after, degrees, .. }: Scales) {
    if form == Form::Gradient {
        return dispatch!(Level::new(), _simd => for square in squares { *square = square.sqrt() * after });
    }
    dispatch!(Level::new(), _simd => for square in squares {
        let tangent = square.sqrt() * after;
        let is_steep = tangent > 1.0;
        let small = if is_steep { tangent.recip() } else { tangent };
        let mut ratio = 0.0;
        for coefficient in ARCTANGENT {
            ratio = ratio * (small * small) + coefficient;
        }
        *square = degrees * if is_steep { FRAC_PI_2 - small * ratio } else { small * ratio };
    });
}
