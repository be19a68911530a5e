//! The values on a device, as against the user's.

use rayon::prelude::*;

use crate::engine::{
    field::{CELLS_PER_TASK, Summary},
    operator::Missing,
};

/// The powers of two between which a field's largest magnitude is left alone. Above, the kernels'
/// sums could overflow; below, what matters of the field would come near the denormals.
const HIGHEST_EXPONENT: i32 = 90;
const LOWEST_EXPONENT: i32 = -20;
/// `fill` multiplies a value by two of the smallest weights before it divides by them.
const LOWEST_EXPONENT_FOR_FILL: i32 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Units {
    /// The power of two by which the device's values exceed the user's. It is 1 for any ordinary field.
    pub scale: f64,
}

impl Units {
    pub const PLAIN: Self = Self { scale: 1.0 };

    pub fn new(input: &Summary, missing: Missing) -> Self {
        let fills = input.missing > 0 && missing == Missing::Fill;
        let lowest = if fills { LOWEST_EXPONENT_FOR_FILL } else { LOWEST_EXPONENT };
        let magnitude = f64::from(input.magnitude());
        let exponent = if magnitude > 0.0 { magnitude.log2().floor() as i32 } else { lowest };
        Self { scale: 2f64.powi(exponent.clamp(lowest, HIGHEST_EXPONENT) - exponent) }
    }

    pub fn to_device(self, values: &mut [f32]) {
        multiply(values, self.scale);
    }

    pub fn to_user(self, values: &mut [f32]) {
        multiply(values, self.scale.recip());
    }
}

fn multiply(values: &mut [f32], factor: f64) {
    if factor == 1.0 {
        return;
    }
    values.par_chunks_mut(CELLS_PER_TASK).for_each(|chunk| {
        for value in chunk {
            // Rounding may have lifted the largest value just past the largest `f32`.
            *value = (f64::from(*value) * factor).clamp(f32::MIN.into(), f32::MAX.into()) as f32;
        }
    });
}
