//! The cells at which uncut tails would matter. See `op/stencil/leap/tails.rs`.

use fearless_simd::{Level, dispatch};

use crate::engine::device::cpu::simd::{Store, combine};
use crate::engine::field::extend_line;
use crate::engine::op::stencil::Tails;
use crate::engine::op::stencil::leap::tails::{FINE_SHARE, MARGIN, WIDENING};
use crate::engine::{Boundary, Field};

/// The least G(m) that is safe at each sample of one coarse row. `shaders/stencil/tails.wgsl` is its twin.
/// `coarse` has a row of G(f) and a row of G(m) in turn.
pub fn least_covers(coarse: &Field, tails: &Tails, row: usize) -> Vec<f32> {
    let cols = coarse.shape().cols;
    let last_row = coarse.shape().rows as isize / 2 - 1;
    let [mut values, mut masks] = [vec![0.0; cols], vec![0.0; cols]];
    let shifted = |down: i32, along: i32, values: &mut [f32], masks: &mut [f32]| {
        let row = 2 * (row as isize + down as isize).clamp(0, last_row) as usize;
        extend_line(coarse.row(row), along as isize, Boundary::Nearest, values);
        extend_line(coarse.row(row + 1), along as isize, Boundary::Nearest, masks);
    };
    let Tails { sigma, distance, range: [low, high], allowed, .. } = *tails;

    let [mut results, mut covers] = [vec![0.0; cols], vec![0.0; cols]];
    for (down, outer) in WIDENING {
        for (along, inner) in WIDENING {
            shifted(down * sigma.y, along * sigma.x, &mut values, &mut masks);
            combine(&mut results, &values, 0, &[outer * inner], Store::Add);
            combine(&mut covers, &masks, 0, &[outer * inner], Store::Add);
        }
    }
    results.iter_mut().zip(&covers).for_each(|(result, cover)| *result /= cover.max(f32::MIN_POSITIVE));

    let mut least = vec![0.0; cols];
    for side in [-1, 1] {
        for (step, weight) in WIDENING {
            let beside = (distance.x > 0).then_some((step * sigma.y, side * distance.x));
            let above_or_below = (distance.y > 0).then_some((side * distance.y, step * sigma.x));
            for (down, along) in beside.into_iter().chain(above_or_below) {
                shifted(down, along, &mut values, &mut masks);
                let share = weight / allowed;
                dispatch!(Level::new(), _simd => {
                    for (((least, &result), &value), &mask) in least.iter_mut().zip(&results).zip(&values).zip(&masks) {
                        let worst = (high - result).max(result - low);
                        *least += share * worst.min(MARGIN * (value - result * mask).abs() + FINE_SHARE * mask * worst);
                    }
                });
            }
        }
    }
    least
}

/// The same where `coarse` has been through a mesh, whose weights have this `error` in all. Its samples show the result,
/// unless the field `has_zero_edge`.
pub fn least_covers_on_mesh(coarse: &Field, tails: &Tails, error: f64, has_zero_edge: bool, row: usize) -> Vec<f32> {
    let (row, [low, high]) = (2 * row.min(coarse.shape().rows / 2 - 1), tails.range);
    let share = tails.share_of(error);
    let least = |(&value, &mask): (&f32, &f32)| {
        let result = value / mask.max(f32::MIN_POSITIVE);
        share * if has_zero_edge { high - low } else { (high - result).max(result - low) }
    };
    dispatch!(Level::new(), _simd => coarse.row(row).iter().zip(coarse.row(row + 1)).map(least).collect())
}
