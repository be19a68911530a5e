//! The error that a result is promised to stay within.

use crate::engine::op::stencil::UNCUT_TOLERANCE;

/// Relative to the field's spread, as is the next.
const PER_ITERATION: f64 = 2e-7;
/// Beyond this a check would pass nearly anything.
const MOST: f64 = 1e-2;

/// How the iterations were made, as far as their error depends on it.
#[derive(Clone, Copy, Debug)]
pub enum Drift {
    /// Rounding adds up over so many iterations.
    Over(u64),
    /// A leap of a full field between periodic boundaries rounds only once.
    None,
}

/// In the field's units, for values of this `spread` and largest `magnitude`.
pub fn allowed_error(drift: Drift, uncut: bool, least: f64, spread: f64, magnitude: f32) -> f64 {
    let rounding = match drift {
        Drift::Over(iterations) => least.max(PER_ITERATION * iterations as f64),
        Drift::None => least,
    };
    let tails = if uncut { UNCUT_TOLERANCE } else { 0.0 };
    let step = f64::from(magnitude) - f64::from(magnitude.next_down());
    // At a power of two, the step above is the larger.
    let step_above = f64::from(magnitude.next_up().min(f32::MAX)) - f64::from(magnitude);
    (rounding + tails).min(MOST) * spread + step.max(step_above)
}
