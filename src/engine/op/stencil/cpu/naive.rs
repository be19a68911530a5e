//! The plain serial loop: every weight at every cell. `shaders/stencil/naive.wgsl` is its twin.

use std::ops::{AddAssign, Mul};

use crate::engine::device::cpu::flat::{Neighbours, keep_flat};
use crate::engine::device::cpu::tasks::uninterrupted;
use crate::engine::field::extend_row;
use crate::engine::op::missing::cpu::{Channel, settle_cell};
use crate::engine::op::stencil::{Stencil, Weights};
use crate::engine::{Field, Missing, Result};

pub fn step(source: &Field, target: &mut Field, stencil: &Stencil, missing: Option<Missing>) -> Result<()> {
    let (cols, free) = (source.shape().cols, stencil.free_cells(source.shape()));
    let weights = weights(stencil);
    let rounded = rounded(&weights);
    for (row, out) in target.values_mut().chunks_mut(cols).enumerate() {
        out.copy_from_slice(source.row(row));
        if !free.row_range().contains(&row) {
            continue;
        }
        let Some(rule) = missing else {
            out[free.col_range()]
                .copy_from_slice(&row_sums(source, row, stencil, &rounded, |cell| cell)?[free.col_range()]);
            keep_flat(out, Neighbours::of(source, row), 0, 1);
            continue;
        };
        // In `f64`, so that this also serves a `fill` whose weights are too small for `f32`.
        let [sums, covers] = [Channel::Values, Channel::Mask]
            .map(|channel| row_sums(source, row, stencil, &weights, |cell| channel.of(cell).into()));
        let (sums, covers) = (sums?, covers?);
        for col in free.col_range() {
            out[col] = settle_cell(rule, out[col], sums[col], covers[col]);
        }
    }
    Ok(())
}

/// The stencil, row by row.
fn weights(stencil: &Stencil) -> Vec<Vec<f64>> {
    let radius = stencil.radius.map(|radius| radius as isize);
    match &stencil.weights {
        Weights::Gaussian(taps) => {
            let line = |dy| (-radius.x..=radius.x).map(|dx| taps.y.at(dy) * taps.x.at(dx)).collect();
            (-radius.y..=radius.y).map(line).collect()
        }
        Weights::Laplace => vec![vec![0.0, 0.25, 0.0], vec![0.25, 0.0, 0.25], vec![0.0, 0.25, 0.0]],
    }
}

/// In `f32`, with each weight making up for the rounding of those before, so that the sum stays 1.
fn rounded(weights: &[Vec<f64>]) -> Vec<Vec<f32>> {
    let mut owed = 0.0;
    let mut round = |&weight: &f64| {
        let rounded = (weight + f64::clamp(owed, -1e-4 * weight, 1e-4 * weight)) as f32;
        owed += weight - f64::from(rounded);
        rounded
    };
    weights.iter().map(|line| line.iter().map(&mut round).collect()).collect()
}

/// The weighted sum of `term` around each cell of `row`.
fn row_sums<T>(
    source: &Field,
    row: usize,
    stencil: &Stencil,
    weights: &[Vec<T>],
    term: impl Fn(f32) -> T,
) -> Result<Vec<T>>
where
    T: Copy + Default + PartialEq + AddAssign + Mul<Output = T>,
{
    let (cols, radius) = (source.shape().cols, stencil.radius);
    let mut cells = vec![0.0; cols + 2 * radius.x];
    let (mut sums, mut line_sums) = (vec![T::default(); cols], vec![T::default(); cols]);
    for (at, line) in (row as isize - radius.y as isize..).zip(weights) {
        uninterrupted()?;
        extend_row(source, at, -(radius.x as isize), stencil.boundary, &mut cells);
        // Summing each row of the stencil apart keeps a wide one's small weights.
        line_sums.fill(T::default());
        for (offset, &weight) in line.iter().enumerate().filter(|&(_, &weight)| weight != T::default()) {
            line_sums.iter_mut().zip(&cells[offset..]).for_each(|(sum, &cell)| *sum += weight * term(cell));
        }
        sums.iter_mut().zip(&line_sums).for_each(|(sum, &line)| *sum += line);
    }
    Ok(sums)
}
