//! Reductions over a field. `shaders/change.wgsl` and `shaders/histogram.wgsl` are their twins.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

#[cfg(feature = "program")]
use crate::engine::device::BINS;

const CHUNK: usize = 1 << 16;

pub fn largest_change(before: &[f32], after: &[f32]) -> f32 {
    // The bits of non-negative floats order as integers do, and an integer maximum vectorises.
    let largest_bits = |(before, after): (&[f32], &[f32])| {
        dispatch!(Level::new(), _simd => before.iter().zip(after).fold(0, |largest: u32, (before, after)| {
            let change = if before.is_nan() { 0.0 } else { (after - before).abs() };
            largest.max(if before.is_nan() == after.is_nan() { change } else { f32::INFINITY }.to_bits())
        }))
    };
    f32::from_bits(before.par_chunks(CHUNK).zip(after.par_chunks(CHUNK)).map(largest_bits).max().unwrap_or(0))
}

#[cfg(feature = "program")]
pub fn histogram(values: &[f32], low: f32, high: f32) -> Vec<u64> {
    let bins_per_unit = BINS as f32 / (high - low);
    let count = |mut counts: Vec<u64>, chunk: &[f32]| {
        for value in chunk.iter().filter(|value| !value.is_nan()) {
            counts[(((value - low) * bins_per_unit) as usize).min(BINS - 1)] += 1;
        }
        counts
    };
    let add = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    values.par_chunks(CHUNK).fold(|| vec![0; BINS], count).reduce(|| vec![0; BINS], add)
}
