//! Keeps flat areas exactly flat. A weighted sum of equal cells is rounded, and so misses their value by a few steps.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::engine::Field;

/// How far one filter's rounding moves a flat area at most, relative to its value.
pub const ROUNDING: f32 = 8.0 * f32::EPSILON;
/// Neighbours that differ by no more than this share count as level. Otherwise one cell's rounding would free the next
/// to be rounded too, and so run through a flat area.
const LEVEL: f32 = 3.0 * f32::EPSILON;

/// Puts back each of the `old` cells from which its result differs only by rounding. Repeated for every iteration,
/// that would hold back a slow change; [`keep_flat`] does not.
pub fn keep_unchanged(results: &mut [f32], old: &[f32]) {
    dispatch!(Level::new(), simd => keep_unchanged_line(simd, results, old));
}

/// Written in vectors, since the compiler would use masked stores, which are very slow on AMD's cores.
#[inline(always)]
fn keep_unchanged_line<S: Simd>(simd: S, results: &mut [f32], old: &[f32]) {
    let lanes = S::f32s::LEN;
    let whole = results.len() / lanes * lanes;
    for (results, old) in results.chunks_exact_mut(lanes).zip(old.chunks_exact(lanes)) {
        let (new, old) = (S::f32s::from_slice(simd, results), S::f32s::from_slice(simd, old));
        (new - old).abs().simd_le(old.abs() * ROUNDING).select(old, new).store_slice(results);
    }
    for (new, &old) in results[whole..].iter_mut().zip(&old[whole..]) {
        if (*new - old).abs() <= old.abs() * ROUNDING {
            *new = old;
        }
    }
}

/// Whether three results in a row, each `step` from the next, differ only by rounding. Fewer than three do.
pub fn has_level_stretch(results: &[f32], step: usize) -> bool {
    let Some(last) = results.get(2 * step..).filter(|last| !last.is_empty()) else { return true };
    let is_level = |found: bool, ((first, middle), last): ((&f32, &f32), &f32)| {
        found | ((first - middle).abs() + (last - middle).abs() <= 4.0 * ROUNDING * middle.abs())
    };
    dispatch!(Level::new(), _simd => results.iter().zip(&results[step..]).zip(last).fold(false, is_level))
}

/// A row of a field, between the two beside it.
#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    own: &'a [f32],
    beside: [&'a [f32]; 2],
}

impl<'a> Neighbours<'a> {
    pub fn of(field: &'a Field, row: usize) -> Self {
        let (above, below) = (row.saturating_sub(1), (row + 1).min(field.shape().rows - 1));
        Self { own: field.row(row), beside: [field.row(above), field.row(below)] }
    }

    /// Whether no valid one of a cell's eight neighbours differs from it by more than this `share` of it.
    #[inline(always)]
    pub fn are_alike(&self, col: usize, share: f32) -> bool {
        let Self { own, beside: [above, below] } = *self;
        let cols = col.saturating_sub(1)..own.len().min(col + 2);
        let mut others = [above, own, below].into_iter().flat_map(|row| &row[cols.clone()]);
        others.all(|&other| (other - own[col]).abs() <= share * own[col].abs() || other.is_nan())
    }
}

/// As [`keep_unchanged`], but only where a cell's neighbours are like it. `results` start at column `left`, and have
/// been through so many `filters`.
pub fn keep_flat(results: &mut [f32], old: Neighbours, left: usize, filters: usize) {
    let rounding = ROUNDING + (filters - 1) as f32 * f32::EPSILON;
    dispatch!(Level::new(), simd => keep_flat_line(simd, results, old, left, rounding));
}

#[inline(always)]
fn keep_flat_line<S: Simd>(simd: S, results: &mut [f32], old: Neighbours, left: usize, rounding: f32) {
    let (lanes, Neighbours { own, beside: [above, below] }) = (S::f32s::LEN, old);
    for (col, results) in (left..).step_by(lanes).zip(results.chunks_mut(lanes)) {
        if results.len() < lanes || col == 0 || col + lanes >= own.len() {
            for (col, new) in (col..).zip(results) {
                if (*new - own[col]).abs() <= own[col].abs() * rounding && old.are_alike(col, LEVEL) {
                    *new = own[col];
                }
            }
            continue;
        }
        let (new, cell) = (S::f32s::from_slice(simd, results), S::f32s::from_slice(simd, &own[col..][..lanes]));
        let mut is_kept = (new - cell).abs().simd_le(cell.abs() * rounding);
        if is_kept.any_true() {
            // Between holes, a cell's only neighbour may lie across a corner.
            for row in [above, own, below] {
                for first in col - 1..col + 2 {
                    let other = S::f32s::from_slice(simd, &row[first..][..lanes]);
                    is_kept &= (other - cell).abs().simd_le(cell.abs() * LEVEL) | other.is_nan();
                }
            }
            is_kept.select(cell, new).store_slice(results);
        }
    }
}
