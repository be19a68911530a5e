//! Keeps a flat area exactly as it is.
//!
//! A weighted sum of equal cells comes out a few steps of `f32` off, and by a different amount in each phase of a
//! two-grid filter and at each distance from a hole. So where a result leaves a GPU, a cell that has changed by no more
//! than that keeps the value that it had. The kernels pay nothing for it. `shaders/convert.wgsl` has the twin.

use crate::engine::device::cpu::flat::ROUNDING;

/// The largest change, relative to the cell, that is taken for the rounding of so many `iterations`. Among `holes`
/// each cell rounds in its own way, and that adds up as a random walk does.
pub fn rounding(is_uniform: bool, iterations: u64, holes: bool) -> f32 {
    /// Any cell may be put back, flat or not, so this bounds the error that is added: 8e-6 of the cell.
    const MOST_GROWTH: f32 = 8.0;
    let growth = if holes { MOST_GROWTH.min((iterations as f32).sqrt() / 2.0) } else { 0.0 };
    // An operator that varies from place to place sums in several stages.
    ROUNDING * growth.max(if is_uniform { 1.0 } else { 4.0 })
}

/// Replaces `inputs` by their `results`, where those differ by more than `rounding`.
pub fn store_changes(inputs: &mut [f32], results: &[f32], rounding: f32) {
    for (cell, &result) in inputs.iter_mut().zip(results) {
        *cell = if (result - *cell).abs() <= rounding * cell.abs() { *cell } else { result };
    }
}
