//! Devices that hold fields and run kernels on them.

mod choice;
pub mod cpu;
pub mod gpu;

use std::ops::Range;

use anyhow::Result;
pub use choice::{DeviceChoice, DeviceInfo, DeviceKind, Fallback, devices, open, open_device};

use crate::engine::{
    field::{Field, Shape, Summary, Window},
    operator::{
        Boundary, Operator, Stencil,
        leap::{Costs, Filter},
    },
    spans::Span,
};

/// The fields that a device can hold at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The present iteration.
    Field,
    /// Iteration 0.
    Start,
    /// A copy to return to, or to step without moving the present.
    Trial,
    /// What `roundtrip` uploads each iteration.
    Travelling,
    /// The rows near the top and the bottom, during a leap.
    RowBands,
    /// The columns near the left and the right, during a leap.
    ColBands,
}

/// The ways to step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Naive,
    Tiled,
    Fused,
}

/// What a step computes.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub operator: Operator,
    /// Whether cells may be missing. Without, the kernels do not look.
    pub masked: bool,
    /// Invocations in a workgroup along x and y, where the user chose.
    pub workgroup: Option<[u32; 2]>,
}

impl Default for Setup {
    fn default() -> Self {
        Self { operator: Operator::standard(Boundary::Fixed), masked: false, workgroup: None }
    }
}

/// A failure of the device and not of the job: the CPU can still do it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DeviceFault {
    #[error("the GPU was lost ({0})")]
    Lost(String),
    #[error("the GPU is out of memory ({0})")]
    OutOfMemory(String),
    #[error("the GPU cannot do this: {0}")]
    Unsuitable(String),
}

/// Work may run behind the caller's back; whatever returns data waits for it.
pub trait Backend: Send {
    fn info(&self) -> &DeviceInfo;

    /// Sets what a step computes. A change of operator empties the slots.
    fn configure(&mut self, setup: Setup) -> Result<()>;

    /// Makes `slot` a field of `shape`, with any values.
    fn allocate(&mut self, slot: Slot, shape: Shape) -> Result<()>;

    /// Puts `field` in `slot`, without a copy where the device is the host.
    fn adopt(&mut self, slot: Slot, field: Field) -> Result<()> {
        self.allocate(slot, field.shape())?;
        self.write(slot, 0, field.values())
    }

    /// Empties `slot`, and returns its field if that needs no copy.
    fn release(&mut self, slot: Slot) -> Option<Field>;

    /// Overwrites whole rows.
    fn write(&mut self, slot: Slot, first_row: usize, values: &[f32]) -> Result<()>;

    fn read(&mut self, slot: Slot, window: Window, values: &mut [f32]) -> Result<()>;

    /// Copies `window` of `from` into another slot, with its first cell at `row`, `col`.
    fn copy(&mut self, from: Slot, window: Window, to: Slot, row: usize, col: usize) -> Result<()>;

    fn step(&mut self, slot: Slot, kernel: Kernel, iterations: u64) -> Result<()>;

    fn filter(&mut self, slot: Slot, filter: &Filter) -> Result<()>;

    /// Notes the largest change in `rows` made by the last `step`, which was of one iteration.
    /// A cell that turned valid changed infinitely.
    fn record_change(&mut self, slot: Slot, rows: Range<usize>) -> Result<()>;

    /// The changes noted since the last call, of which there may be [`MAX_CHANGES`].
    fn take_changes(&mut self) -> Result<Vec<f32>>;

    /// See [`Field::preview`].
    fn preview(&mut self, slot: Slot, window: Window, pixels: Shape) -> Result<Field>;

    fn summarize(&mut self, slot: Slot) -> Result<Summary>;

    /// Counts of the valid cells in [`BINS`] equal parts of `low..high`. The outer bins also
    /// take what lies beyond.
    fn histogram(&mut self, slot: Slot, low: f32, high: f32) -> Result<Vec<u64>>;

    /// The rows at which the field in `slot` passes from one buffer to the next.
    fn seams(&self, _slot: Slot) -> Vec<usize> {
        Vec::new()
    }

    /// Waits until the device is idle.
    fn finish(&mut self) -> Result<()>;

    /// The spans of the work done since the last call.
    fn take_spans(&mut self) -> Result<Vec<Span>>;

    /// For a field of `shape` under the present setup.
    fn costs(&self, shape: Shape) -> Costs;
}

pub const BINS: usize = 1024;
pub const MAX_CHANGES: usize = 64;

/// Adds to a kernel's `span` what `iterations` steps on a field of `shape` amount to.
fn stepped(span: Span, slot: Slot, operator: &Operator, kernel: Kernel, shape: Shape, iterations: u64) -> Span {
    let radius = operator.radius();
    let flops_per_cell = match (kernel, &operator.stencil) {
        (Kernel::Naive, Stencil::Gaussian(_)) => (2 * (2 * radius.x + 1) * (2 * radius.y + 1)) as f64,
        _ => operator.flops_per_cell(),
    };
    let span = Span { flops: (flops_per_cell * shape.cells() as f64 * iterations as f64) as u64, ..span };
    match slot {
        // The leap's filter is credited with these iterations.
        Slot::RowBands | Slot::ColBands => Span { name: "leap, edge bands", leap: true, ..span },
        _ => Span { iterations, ..span },
    }
}
