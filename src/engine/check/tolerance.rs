//! The error that a result is promised to stay within.

use crate::engine::op::stencil::UNCUT_TOLERANCE;

/// The error that each iteration may add, relative to the field's spread.
const PER_ITERATION: f64 = 2e-7;
/// The largest relative tolerance. With more, a check would pass nearly anything.
const MOST: f64 = 1e-2;

/// In the field's units, for values of this `spread` and largest `magnitude`, that were rounded `roundings` times.
pub fn allowed_error(roundings: u64, uncut: bool, least: f64, spread: f64, magnitude: f32) -> f64 {
    let rounding = least.max(PER_ITERATION * roundings as f64);
    let tails = if uncut { UNCUT_TOLERANCE } else { 0.0 };
    let step = f64::from(magnitude) - f64::from(magnitude.next_down());
    // At a power of two, the step above is the larger.
    let step_above = f64::from(magnitude.next_up().min(f32::MAX)) - f64::from(magnitude);
    (rounding + tails).min(MOST) * spread + step.max(step_above)
}

/// For a derivative with this `largest` magnitude. `amplified` is what it would make of an error as large as the
/// field's spread: where it is nearly 0 throughout, as on a plane, it shows only the field's rounding.
pub fn of_derivative(largest: f64, amplified: f64) -> f64 {
    (MOST * largest).max(PER_ITERATION * amplified)
}
