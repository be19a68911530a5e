//! The classic `smoother` mini-app: its arithmetic and its text files.

mod lines;

use std::mem;

use anyhow::Result;

pub use lines::write_lines;

use crate::engine::field::{Field, copy_cells};

const RADIUS: usize = 2;
const WIDTH: usize = 2 * RADIUS + 1;
pub const FLOPS_PER_CELL: u64 = 2 * (WIDTH * WIDTH) as u64;

/// Rounded at each step as the original rounds them, so their sum is not quite 1.
fn weights() -> [[f32; WIDTH]; WIDTH] {
    let square = |index: usize| index.abs_diff(RADIUS).pow(2) as f64;
    let weights: [[f32; WIDTH]; WIDTH] =
        std::array::from_fn(|j| std::array::from_fn(|i| (-(square(i) + square(j))).exp() as f32));
    let sum = weights.as_flattened().iter().fold(0.0, |sum, weight| sum + weight);
    weights.map(|row| row.map(|weight| weight / sum))
}

/// The original's serial loop, operation for operation. It drifts, so only `smoother` uses it.
/// `watch` is told how many iterations are done.
pub fn smooth(start: &Field, iterations: u64, watch: impl Fn(u64)) -> Result<Field> {
    let shape = start.shape();
    let copy = || {
        Field::zeros(shape).map(|mut copy| {
            copy_cells(start.values(), copy.values_mut());
            copy
        })
    };
    let (mut field, mut next) = (copy()?, copy()?);
    if shape.rows < WIDTH || shape.cols < WIDTH {
        return Ok(field);
    }
    let weights = weights();
    for done in 1..=iterations {
        for row in RADIUS..shape.rows - RADIUS {
            let sums = &mut next.values_mut()[row * shape.cols..][RADIUS..shape.cols - RADIUS];
            sums.fill(0.0);
            // Each cell adds its products in the original's order; cells side by side vectorise.
            for (j, weights) in weights.iter().enumerate() {
                for (sum, cells) in sums.iter_mut().zip(field.row(row + j - RADIUS).array_windows::<WIDTH>()) {
                    *sum = cells.iter().zip(weights).fold(*sum, |sum, (cell, weight)| sum + cell * weight);
                }
            }
        }
        mem::swap(&mut field, &mut next);
        watch(done);
    }
    Ok(field)
}

/// The original writes a second array, zero wherever no iteration has stored a result.
pub fn zero_unsmoothed_cells(field: &mut Field, iterations: u64) {
    let shape = field.shape();
    for (row, cells) in field.values_mut().chunks_mut(shape.cols).enumerate() {
        if iterations == 0 || shape.cols < WIDTH || row < RADIUS || row + RADIUS >= shape.rows {
            cells.fill(0.0);
        } else {
            cells[..RADIUS].fill(0.0);
            cells[shape.cols - RADIUS..].fill(0.0);
        }
    }
}
