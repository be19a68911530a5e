//! What is asked of the engine.

use std::sync::Arc;

use super::{
    Result, Strategy,
    custom::UserKernel,
    device::DeviceChoice,
    error::require,
    field::{Axes, FieldTraits},
    op::Operator,
    partition::Part,
};

/// What one iteration is, and how it is computed.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub operator: Operator,
    pub strategy: Strategy,
    /// Invocations in a workgroup along x and y, for the kernels that have a choice.
    pub workgroup: Option<[u32; 2]>,
    /// A user's kernel, which then does every step. See [`with_kernel`](Self::with_kernel).
    pub kernel: Option<Arc<UserKernel>>,
}

impl Settings {
    pub fn new(operator: Operator, strategy: Strategy) -> Self {
        Self { operator, strategy, workgroup: None, kernel: None }
    }

    /// Of the strategies, only `roundtrip` still means something beside a user's kernel.
    pub fn with_kernel(self, kernel: Option<Arc<UserKernel>>) -> Self {
        let is_replaced = kernel.is_some() && self.strategy != Strategy::Roundtrip;
        Self { strategy: if is_replaced { Strategy::Custom } else { self.strategy }, kernel, ..self }
    }

    /// For the rows that `part` stores of a field with `cols` columns.
    pub(super) fn for_part(&self, part: &Part, cols: usize) -> Self {
        Self {
            operator: self.operator.part(Axes { x: 0..cols as isize, y: part.stored() }),
            kernel: self.kernel.clone(),
            ..*self
        }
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

    /// The job as it is run. A user's kernel needs an adapter, of any kind, and cannot do every job.
    pub fn settled(&self, ranks: usize) -> Result<Self> {
        let Some(kernel) = &self.settings.kernel else { return Ok(self.clone()) };
        kernel.weights(&self.settings.operator)?;
        match self.until {
            Some(_) => kernel.ensure_single_steps()?,
            None => kernel.ensure_divides(self.iterations)?,
        }
        require!(
            self.iterations > 0 || matches!(self.verify, Verify::No),
            "with no iterations there is nothing of {} to check",
            kernel.name
        );
        require!(ranks == 1, "{} sees the field as one buffer, so ranks cannot share it", kernel.name);
        Ok(Self { device: self.device.for_kernel(kernel)?, ..self.clone() })
    }

    /// The quickest way through the first `iterations` of it, for a show that nobody times.
    pub fn for_replay(&self, iterations: u64) -> Self {
        let kernel = self.settings.kernel.clone().filter(|_| iterations > 0);
        let settings = Settings::new(self.settings.operator.clone(), Strategy::Auto).with_kernel(kernel);
        Self { settings, iterations, until: None, ..self.clone() }
    }

    pub fn with_strategy(&self, strategy: Strategy) -> Self {
        Self { settings: Settings { strategy, ..self.settings.clone() }, ..self.clone() }
    }

    pub fn may_leap(&self, traits: FieldTraits) -> bool {
        self.settings.strategy.on(traits).may_leap() && self.until.is_none()
    }

    /// The settings for passes of `iterations` each, on a field with these `traits`.
    pub fn settings_for_pass(&self, iterations: u64, traits: FieldTraits) -> Settings {
        let Settings { operator, strategy, .. } = &self.settings;
        // Tails left uncut in each of several passes would add up.
        let operator = if iterations == self.iterations { operator.clone() } else { operator.exact() };
        Settings { operator, strategy: strategy.on(traits), ..self.settings.clone() }
    }
}
