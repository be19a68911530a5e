//! The filter, and its weights as the kernels take them.

use std::f64::consts::LOG2_E;

use crate::engine::Axes;
use crate::engine::op::{Mode, Properties, Taps};

#[derive(Clone, Debug, PartialEq)]
pub struct Bilateral {
    pub taps: Axes<Taps>,
    /// H, in the field's units.
    pub height: f64,
    pub properties: Properties,
}

/// The kernels multiply cells by `gain`. A neighbour then weighs 2^−(`falloff`·offset² + difference²).
#[derive(Clone, Copy)]
pub struct Exponents {
    pub gain: f32,
    pub falloff: Axes<f32>,
}

/// What the kernels take a missing cell for. It is so far from any value that its weight is 0.
pub const FAR: f32 = 1e19;

impl Bilateral {
    pub fn exponents(&self, mode: Mode) -> Exponents {
        // Below the first, the filter is a plain Gaussian. Above the second it changes nothing, and squares overflow.
        const MAGNITUDES: [f64; 2] = [1e-6, FAR as f64 / 10.0];
        let magnitude = f64::from(mode.range[0].abs().max(mode.range[1].abs()));
        let [least, most] = MAGNITUDES.map(|wanted| if magnitude > 0.0 { wanted / magnitude } else { 1.0 });
        let gain = ((0.5 * LOG2_E).sqrt() / (self.height * mode.scale)).clamp(least, most);
        // Any weight below 2^−1000 is as good as 0.
        let falloff = self.taps.as_ref().map(|taps| (taps.at(0) / taps.at(1)).log2().min(1000.0) as f32);
        Exponents { gain: gain as f32, falloff }
    }

    pub fn tap_count(&self) -> f64 {
        let Axes { x, y } = self.properties.radius;
        ((2 * x + 1) * (2 * y + 1)) as f64
    }
}
