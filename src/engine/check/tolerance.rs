//! The error that a result is promised to stay within.

use crate::engine::op::{Stencil, leap::UNCUT_TOLERANCE};

/// These are relative to the field's spread.
const LEAST: f64 = 1e-5;
const LEAST_OF_DIFFUSION: f64 = 1e-4;
const LEAST_ON_THE_SPHERE: f64 = 1e-3;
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

/// What is allowed however little the iterations drift.
pub fn least(stencil: &Stencil, iterations: u64) -> f64 {
    match stencil {
        Stencil::Sphere(_) if iterations > 1 => MOST,
        Stencil::Sphere(_) => LEAST_ON_THE_SPHERE,
        Stencil::Diffusion(_) => LEAST_OF_DIFFUSION,
        _ => LEAST,
    }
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
