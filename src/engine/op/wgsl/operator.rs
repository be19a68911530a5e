//! A user's kernel as an operator.

use std::ops::Range;
use std::sync::Arc;

use super::UserKernel;
use super::gpu::{Compiled, KernelJob};
use crate::engine::device::Backend;
use crate::engine::op::{Operator, Profile, Properties, Site, Workload};
use crate::engine::{
    Axes, Device, FieldId, FieldTraits, Kernel, Mode, Program, Result, Shape, Steps, Summary, Volume, Window, require,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Wgsl {
    pub kernel: Arc<UserKernel>,
    /// The built-in program that the kernel replaces, and is checked against.
    pub meant: Program,
}

impl Wgsl {
    /// The weights that the kernel is given, if its contract can describe the program.
    pub fn weights(&self) -> Result<Vec<f32>> {
        self.kernel.weights(&self.meant)
    }

    /// With `hidden_rows`, it is being examined: see [`KernelJob::hidden_rows`].
    pub(super) fn launch(
        &self,
        device: &mut dyn Device,
        field: FieldId,
        steps: Steps,
        hidden_rows: Option<usize>,
    ) -> Result<()> {
        let Backend::Gpu(gpu) = device.backend() else { return Err(self.kernel.refusal_of_cpu()) };
        let flops_per_cell = self.kernel.flops_per_cell(&self.meant);
        let job = KernelJob { weights: self.weights()?, flops_per_cell, steps, hidden_rows };
        let compiled = gpu.compiled.get(&self.kernel, || Compiled::new(&mut gpu.context, &self.kernel))?;
        compiled.step(&mut gpu.context, &mut gpu.pool, &mut gpu.grids[field], &job)
    }

    /// What the latest launch left in `change`, if the kernel uses that.
    pub(super) fn reported_change(&self, device: &mut dyn Device) -> Result<Option<f32>> {
        let (Backend::Gpu(gpu), true) = (device.backend(), self.kernel.reports_change) else { return Ok(None) };
        let compiled = gpu.compiled.get(&self.kernel, || Compiled::new(&mut gpu.context, &self.kernel))?;
        compiled.change(&mut gpu.context).map(Some)
    }
}

impl Operator for Wgsl {
    /// A user's kernel sees the unscaled values in one buffer, and its result need not be a mean.
    fn properties(&self) -> Properties {
        Properties {
            name: Some(self.kernel.name.clone()),
            keeps_offset: false,
            takes_scale: false,
            stays_in_range: false,
            can_be_cut: false,
            profile: Profile::Other,
            ..Properties::clone(&self.meant)
        }
    }

    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        self.meant.operator.reach(iterations, traits)
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        Program::new(Self { meant: self.meant.operator.part(stored, volume), ..self.clone() })
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Custom
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        self.kernel.ensure_divides(steps.iterations)?;
        self.launch(device, field, steps, None)
    }

    /// Bits that are no distance are no sign of convergence.
    fn largest_change(&self, device: &mut dyn Device, field: FieldId, rows: Range<usize>) -> Result<f32> {
        match self.reported_change(device)? {
            Some(change) => Ok(if change >= 0.0 { change } else { f32::INFINITY }),
            None => device.largest_change(field, rows),
        }
    }

    fn step_seconds(&self, workload: Workload) -> f64 {
        self.meant.operator.step_seconds(workload)
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        self.meant.operator.working_fields(on_gpu, masked, None)
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, wanted: Window) -> Vec<f64> {
        self.meant.operator.reference(cells, shape, iterations, wanted)
    }

    fn reference_seconds(&self, shape: Shape, masked: bool, iterations: u64, wanted: Window) -> f64 {
        self.meant.operator.reference_seconds(shape, masked, iterations, wanted)
    }

    /// Compiles the kernel, and makes sure that its loops end on this field.
    fn prepare(&self, device: &mut dyn Device, field: FieldId, input: &Summary) -> Result<Option<Program>> {
        require!(
            input.missing == 0 || device.gpu().is_none(),
            "{} cannot step a field with missing cells, and this one has {}: a kernel is given no mask",
            self.kernel.name,
            input.missing
        );
        self.launch(device, field, Steps::new(Mode::default(), Kernel::Custom, 0), None).map(|()| None)
    }

    fn depth(&self, _site: Site, _kernel: Kernel) -> u64 {
        self.kernel.steps
    }

    /// Only a kernel that seeks parity is bound to hold the edges.
    fn holds(&self, _row: usize, _col: usize) -> Option<bool> {
        (!self.kernel.seeks_parity).then_some(false)
    }
}
