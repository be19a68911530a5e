//! The cells at which uncut tails would matter, and their direct sums. See `op/stencil/leap/tails.rs`.

use fearless_simd::{Level, dispatch};

use crate::engine::device::cpu::simd::{Store, combine};
use crate::engine::field::{extend_line, extend_row};
use crate::engine::op::missing::cpu::{Channel, settle};
use crate::engine::op::stencil::Tails;
use crate::engine::op::stencil::leap::tails::{FINE_SHARE, MARGIN, WIDENING};
use crate::engine::{Axes, Boundary, Field, Missing, Window};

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
    let Tails { sigma, distance, range: [low, high], allowed } = *tails;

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

/// One iteration of `normalize` on the cells of `tile`, by every weight. `shaders/stencil/direct.wgsl` is its twin.
pub fn direct(source: &Field, tile: Window, weights: &Axes<Vec<f32>>, boundary: Axes<Boundary>) -> Field {
    let radius = weights.as_ref().map(|weights| weights.len() / 2);
    let top = tile.row as isize - radius.y as isize;
    let left = tile.col as isize - radius.x as isize;
    let mut cells = vec![0.0; tile.cols + 2 * radius.x];
    let mut line = cells.clone();
    let mut lines = [(); 2].map(|()| vec![0.0; (tile.rows + 2 * radius.y) * tile.cols]);
    for row in 0..tile.rows + 2 * radius.y {
        extend_row(source, top + row as isize, left, boundary, &mut cells);
        for (channel, lines) in [Channel::Values, Channel::Mask].into_iter().zip(&mut lines) {
            channel.extract(&cells, &mut line);
            combine(&mut lines[row * tile.cols..][..tile.cols], &line, 1, &weights.x, Store::Replace);
        }
    }
    let mut result = source.crop(tile);
    let mut sums = [(); 2].map(|()| vec![0.0; tile.cols]);
    for (row, out) in result.values_mut().chunks_mut(tile.cols).enumerate() {
        for (sums, lines) in sums.iter_mut().zip(&lines) {
            combine(sums, &lines[row * tile.cols..], tile.cols, &weights.y, Store::Replace);
        }
        let [values, covers] = &mut sums;
        settle(Missing::Normalize, out, values, covers);
    }
    result
}
