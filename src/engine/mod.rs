//! A run: a field on a device, and the strategies that advance it. The TUI, every subcommand and
//! the library drive this one engine.

mod advance;
pub mod api;
pub mod bands;
pub mod check;
pub mod contain;
pub mod device;
mod explorer;
pub mod field;
mod history;
pub mod job;
pub mod limits;
pub mod operator;
mod padded;
#[cfg(feature = "mpi")]
pub mod ranks;
pub mod reference;
pub mod spans;
mod strategy;
#[cfg(test)]
mod tests;
pub mod text;
pub mod until;

use std::{borrow::Cow, ops::ControlFlow, time::Duration};

use anyhow::Result;
use check::Check;
pub use explorer::{Explorer, Moment};
use rayon::prelude::*;
pub use strategy::Strategy;

use crate::engine::{
    device::{Backend, DeviceFault, DeviceInfo, DeviceKind, Setup, Slot},
    field::{Field, Shape, Summary, Window},
    operator::{Missing, Operator, leap::Leap},
    spans::Span,
};

/// Told the iteration reached, every few tens of milliseconds; it may call the work off.
pub type Watch<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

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

pub struct Engine {
    backend: Box<dyn Backend>,
    settings: Settings,
    shape: Shape,
    /// Of the field as it was loaded.
    input: Summary,
    /// The power of two by which the device's values exceed the user's.
    scale: f64,
    masked: bool,
    iteration: u64,
    /// Iterations that took about one batch's time when last stepped.
    batch: u64,
    /// Recent leaps, by the iterations that they were planned for.
    plans: Vec<(u64, Option<Leap>)>,
    /// The host's copy of the present iteration under `roundtrip`.
    travelling: Option<Field>,
    ran: Option<Strategy>,
    uncut: bool,
    compute: Duration,
    spans: Vec<Span>,
}

impl Engine {
    /// An engine with no field yet: [`load`](Self::load) comes next.
    pub fn new(backend: Box<dyn Backend>, settings: Settings) -> Self {
        Self {
            backend,
            settings,
            shape: Shape::new(0, 0),
            input: Summary::EMPTY,
            scale: 1.0,
            masked: false,
            iteration: 0,
            batch: 0,
            plans: Vec::new(),
            travelling: None,
            ran: None,
            uncut: false,
            compute: Duration::ZERO,
            spans: Vec::new(),
        }
    }

    /// Starts again at iteration 0 with `field`. On the CPU an owned field is not copied.
    pub fn load(&mut self, field: Cow<Field>) -> Result<()> {
        let input = spans::host_phase(&mut self.spans, "scan", || field.summary());
        self.load_part(field, input)
    }

    /// As [`load`](Self::load), where `input` describes a larger field that this one may take
    /// cells from, or is known already.
    pub fn load_part(&mut self, mut field: Cow<Field>, input: Summary) -> Result<()> {
        if field.shape() != self.shape {
            self.plans.clear();
            self.batch = 0;
        }
        self.shape = field.shape();
        self.input = input;
        self.scale = safe_scale(&input, self.settings.operator.missing);
        self.arrive_at(0)?;
        (self.ran, self.uncut, self.compute) = (None, false, Duration::ZERO);
        if self.scale != 1.0 {
            rescale(field.to_mut().values_mut(), self.scale);
        }
        match field {
            Cow::Owned(field) => self.backend.adopt(Slot::Field, field)?,
            Cow::Borrowed(field) => {
                self.backend.allocate(Slot::Field, self.shape)?;
                self.backend.write(Slot::Field, 0, field.values())?;
            }
        }
        self.backend.finish()
    }

    /// Overwrites whole rows of the present iteration with values within the input's range.
    pub fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        let mut values = Cow::from(values);
        if self.scale != 1.0 {
            rescale(values.to_mut(), self.scale);
        }
        self.arrive_at(self.iteration)?;
        self.backend.write(Slot::Field, first_row, &values)
    }

    pub fn device(&self) -> &DeviceInfo {
        self.backend.info()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn set_strategy(&mut self, strategy: Strategy) {
        if strategy != self.settings.strategy {
            (self.settings.strategy, self.batch, self.travelling, self.ran) = (strategy, 0, None, None);
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn iteration(&self) -> u64 {
        self.iteration
    }

    /// Wall time spent advancing since the load, without compiling shaders or planning.
    pub fn compute_time(&self) -> Duration {
        self.compute
    }

    /// Whether a leap since the load left a Gaussian's tails uncut.
    pub fn left_tails_uncut(&self) -> bool {
        self.uncut
    }

    /// What the present is held to, as the result of all the iterations since the load.
    pub fn check(&self) -> Check {
        Check { uncut: self.uncut, ..Check::new(&self.settings.operator, self.shape, self.iteration, &self.input) }
    }

    /// The rows at which the device passes from one buffer to the next.
    pub fn seams(&self) -> Vec<usize> {
        self.backend.seams(Slot::Field)
    }

    pub fn read(&mut self, window: Window) -> Result<Field> {
        self.read_slot(Slot::Field, window)
    }

    pub fn read_into(&mut self, window: Window, values: &mut [f32]) -> Result<()> {
        self.backend.read(Slot::Field, window, values)?;
        rescale(values, self.scale.recip());
        Ok(())
    }

    /// The present iteration, without a copy on the CPU. Only [`load`](Self::load) may follow.
    pub fn take_field(&mut self) -> Result<Field> {
        if self.device().kind != DeviceKind::Cpu {
            return self.read(self.shape.whole());
        }
        let mut field = self.backend.release(Slot::Field).expect("the CPU holds its fields on the host");
        rescale(field.values_mut(), self.scale.recip());
        Ok(field)
    }

    /// See [`Field::preview`].
    pub fn preview(&mut self, window: Window, pixels: Shape) -> Result<Field> {
        self.preview_slot(Slot::Field, window, pixels)
    }

    pub fn summary(&mut self) -> Result<Summary> {
        let summary = self.backend.summarize(Slot::Field)?;
        let mut extremes = [summary.min, summary.max];
        if summary.valid > 0 {
            rescale(&mut extremes, self.scale.recip());
        }
        Ok(Summary { min: extremes[0], max: extremes[1], sum: summary.sum / self.scale, ..summary })
    }

    /// The spans of all the work since the last call, in no particular order.
    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.spans.extend(self.backend.take_spans()?);
        Ok(std::mem::take(&mut self.spans))
    }

    fn read_slot(&mut self, slot: Slot, window: Window) -> Result<Field> {
        let mut field = Field::zeros(window.shape())?;
        self.backend.read(slot, window, field.values_mut())?;
        rescale(field.values_mut(), self.scale.recip());
        Ok(field)
    }

    fn preview_slot(&mut self, slot: Slot, window: Window, pixels: Shape) -> Result<Field> {
        let mut preview = self.backend.preview(slot, window, pixels)?;
        rescale(preview.values_mut(), self.scale.recip());
        Ok(preview)
    }

    /// Copies one whole slot to another.
    fn duplicate(&mut self, from: Slot, to: Slot) -> Result<()> {
        self.backend.allocate(to, self.shape)?;
        self.backend.copy(from, self.shape.whole(), to, 0, 0)
    }

    /// Makes the copy in `slot`, taken at `iteration`, the present.
    fn return_to(&mut self, slot: Slot, iteration: u64) -> Result<()> {
        self.arrive_at(iteration)?;
        self.duplicate(slot, Slot::Field)
    }

    /// Forgets what was known of the present, which is about to be replaced.
    fn arrive_at(&mut self, iteration: u64) -> Result<()> {
        self.iteration = iteration;
        self.travelling = None;
        self.set_masked(self.input.missing > 0)
    }

    fn set_masked(&mut self, masked: bool) -> Result<()> {
        self.masked = masked;
        if self.needs_f64() && self.device().kind != DeviceKind::Cpu {
            let why = "--missing fill with so large a radius needs weights too small for f32; lower --radius";
            return Err(DeviceFault::Unsuitable(why.to_owned()).into());
        }
        let operator = self.settings.operator.fitted(self.shape);
        self.backend.configure(Setup { operator, masked, workgroup: self.settings.workgroup })
    }

    fn needs_f64(&self) -> bool {
        self.masked && self.settings.operator.fill_needs_f64()
    }
}

/// A power of two that keeps the kernels' sums from overflowing, and what matters of the field
/// far above the denormals. It is 1 for any ordinary field.
fn safe_scale(input: &Summary, missing: Missing) -> f64 {
    // `fill` multiplies a value by two of the smallest weights before it divides by them.
    let lowest = if input.missing > 0 && missing == Missing::Fill { 20 } else { -20 };
    let magnitude = f64::from(input.magnitude());
    let exponent = if magnitude > 0.0 { magnitude.log2().floor() as i32 } else { lowest };
    2f64.powi(exponent.clamp(lowest, 90) - exponent)
}

fn rescale(values: &mut [f32], factor: f64) {
    if factor != 1.0 {
        // Rounding may have lifted the largest value just past the largest `f32`.
        let scaled = |value: f32| (f64::from(value) * factor).clamp(f32::MIN.into(), f32::MAX.into()) as f32;
        values.par_chunks_mut(1 << 16).for_each(|chunk| chunk.iter_mut().for_each(|value| *value = scaled(*value)));
    }
}
