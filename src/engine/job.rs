//! What is asked of the engine.

use super::{Strategy, device::DeviceChoice, field::Texture, operator::Operator};

/// What one iteration is, and how it is computed.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub operator: Operator,
    pub strategy: Strategy,
    /// Invocations in a workgroup along x and y, for the kernels that have a choice.
    pub workgroup: Option<[u32; 2]>,
}

impl Settings {
    pub fn new(operator: Operator, strategy: Strategy) -> Self {
        Self { operator, strategy, workgroup: None }
    }
}

/// Whether the result is compared with the reference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verify {
    No,
    /// To this tolerance, relative to max|f|, or else to the bound that applies to the run.
    Within(Option<f64>),
}

/// A whole smoothing, which is done to each slice of a source.
#[derive(Clone, Debug)]
pub struct Job {
    pub settings: Settings,
    pub device: DeviceChoice,
    /// With `until`, the most.
    pub iterations: u64,
    /// Stop once no cell changes by this much.
    pub until: Option<f64>,
    /// Bytes that the process should stay under.
    pub memory: Option<u64>,
    pub verify: Verify,
}

impl Job {
    pub fn new(settings: Settings, device: DeviceChoice, iterations: u64) -> Self {
        Self { settings, device, iterations, until: None, memory: None, verify: Verify::No }
    }

    pub fn may_leap(&self, texture: Texture) -> bool {
        self.settings.strategy.on(texture).may_leap() && self.until.is_none()
    }

    /// The settings for passes of `iterations` each, on a field of this `texture`.
    pub fn settings_for_pass(&self, iterations: u64, texture: Texture) -> Settings {
        let Settings { operator, strategy, workgroup } = &self.settings;
        // Tails left uncut in each of several passes would add up.
        let operator = if iterations == self.iterations { operator.clone() } else { operator.exact() };
        Settings { operator, strategy: strategy.on(texture), workgroup: *workgroup }
    }
}
