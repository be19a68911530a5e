//! The great-circle sum, written plainly in `f64`: every weight at every cell.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::Sphere;
use crate::engine::op::missing::settle;
use crate::engine::{Axes, Missing, Window};

/// What a weight costs to work out, and to apply to one cell, in seconds of one thread.
const SECONDS_TO_WEIGH: f64 = 25e-9;
const SECONDS_TO_APPLY: f64 = 0.15e-9;

/// `iterations` on `field`. Only the cells of `wanted` are right.
pub fn iterate(field: &[f64], sphere: &Sphere, missing: Missing, iterations: u64, wanted: Window) -> Vec<f64> {
    let shape = sphere.upright_shape();
    let stored =
        |row: usize, col: usize| if sphere.is_transposed { col * shape.rows + row } else { row * shape.cols + col };
    let upright = |index: usize| field[stored(index / shape.cols, index % shape.cols)];
    let mut cells: Vec<f64> = (0..shape.cells()).map(upright).collect();
    let rule = cells.iter().any(|cell| cell.is_nan()).then_some(missing);
    for left in (0..iterations).rev() {
        let Axes { x: cols, y: rows } = needed(sphere, wanted, left);
        let lines: Vec<_> = rows.clone().into_par_iter().map(|row| line(sphere, &cells, rule, row, &cols)).collect();
        for (row, line) in rows.zip(lines) {
            cells[row * shape.cols..][cols.clone()].copy_from_slice(&line);
        }
    }
    let mut result = vec![0.0; cells.len()];
    (0..).zip(cells).for_each(|(index, cell)| result[stored(index / shape.cols, index % shape.cols)] = cell);
    result
}

/// About how long one thread takes over [`iterate`].
pub fn seconds(sphere: &Sphere, masked: bool, iterations: u64, wanted: Window) -> f64 {
    let channels = if masked { 2.0 } else { 1.0 };
    let of_one = |left: u64| {
        let Axes { x: cols, y: rows } = needed(sphere, wanted, left);
        let weights: f64 = rows.map(|row| sphere.cells_around(row)).sum();
        weights * (SECONDS_TO_WEIGH + SECONDS_TO_APPLY * channels * cols.len() as f64)
    };
    if iterations == 0 { 0.0 } else { of_one(0) + of_one(iterations / 2) * (iterations - 1) as f64 }
}

/// The columns and the parallels that decide `wanted` after `left` more iterations.
fn needed(sphere: &Sphere, wanted: Window, left: u64) -> Axes<Range<usize>> {
    let Axes { x, y } = Axes { x: wanted.col_range(), y: wanted.row_range() }.swapped_if(sphere.is_transposed);
    let halo = sphere.radius().swapped_if(sphere.is_transposed).y.saturating_mul(left as usize);
    let rows = y.start.saturating_sub(halo)..y.end.saturating_add(halo).min(sphere.rows());
    Axes { x: if left == 0 { x } else { 0..sphere.cols }, y: rows }
}

/// The next values of `cols` in `row`.
fn line(sphere: &Sphere, cells: &[f64], rule: Option<Missing>, row: usize, cols: &Range<usize>) -> Vec<f64> {
    // The cells of `other` under `cols` and `steps` more on each side. Beyond a `zero` edge they are valid.
    let extended = |other: isize, steps: usize| {
        let source = sphere.source_row(other).0;
        (cols.start as isize - steps as isize..(cols.end + steps) as isize)
            .map(move |col| source.zip(sphere.source_col(col)).map_or(0.0, |(row, col)| cells[row * sphere.cols + col]))
    };
    let (mut sums, mut covers, mut total) = (vec![0.0; cols.len()], vec![0.0; cols.len()], 0.0);
    for other in sphere.rows_around(row, Sphere::REACH) {
        let pair = sphere.pair(sphere.latitude(row as isize), sphere.latitude(other));
        let Some(steps) = pair.steps_within(Sphere::REACH, sphere.step) else { continue };
        let half: Vec<f64> =
            pair.weights(steps, sphere.step).map(|weight| weight * sphere.source_row(other).1).collect();
        let weights: Vec<f64> = half[1..].iter().rev().chain(&half).copied().collect();
        total += weights.iter().sum::<f64>();
        let (values, mask): (Vec<f64>, Vec<f64>) =
            extended(other, steps).map(|cell| if cell.is_nan() { (0.0, 0.0) } else { (cell, 1.0) }).unzip();
        add_products(&mut sums, &values, &weights);
        if rule.is_some() {
            add_products(&mut covers, &mask, &weights);
        }
    }

    let mut is_reached = vec![rule != Some(Missing::Fill); cols.len()];
    if rule == Some(Missing::Fill) {
        for (other, steps) in sphere.fill_reach(row) {
            let near: Vec<f64> = extended(other, steps).collect();
            for (reached, near) in is_reached.iter_mut().zip(near.windows(2 * steps + 1)) {
                *reached = *reached || near.iter().any(|cell| !cell.is_nan());
            }
        }
    }
    let free = sphere.free_cols(row);
    let next = |(i, col): (usize, usize)| {
        let old = cells[row * sphere.cols + col];
        match rule {
            _ if !free.contains(&col) || !is_reached[i] => old,
            Some(rule) => settle(rule, old, sums[i] / total, covers[i] / total),
            None => sums[i] / total,
        }
    };
    cols.clone().enumerate().map(next).collect()
}

/// `sums[i] += Σ weights[k] · cells[i + k]`.
fn add_products(sums: &mut [f64], cells: &[f64], weights: &[f64]) {
    /// Sums that stay in registers.
    const AT_ONCE: usize = 32;
    let (groups, rest) = sums.as_chunks_mut::<AT_ONCE>();
    dispatch!(Level::new(), _simd => for (index, group) in groups.iter_mut().enumerate() {
        let mut sums = *group;
        for (weight, cells) in weights.iter().zip(cells[index * AT_ONCE..].windows(AT_ONCE)) {
            for i in 0..AT_ONCE {
                sums[i] += weight * cells[i];
            }
        }
        *group = sums;
    });
    for (sum, cells) in rest.iter_mut().zip(cells[groups.len() * AT_ONCE..].windows(weights.len())) {
        *sum += weights.iter().zip(cells).map(|(weight, cell)| weight * cell).sum::<f64>();
    }
}
