//! What the CPU and the GPU both do.

use std::ops::{ControlFlow, Range};

use super::{DeviceInfo, FieldId};
use crate::engine::{
    Result,
    custom::Custom,
    field::{Axes, Field, Relief, Shape, Summary, Window},
    op::{
        Boundary, Diffusion, Missing, Operator, Stencil, Taps, Volume,
        leap::{Costs, Filter, Term, tails::Tails},
    },
    spans::Span,
};

/// Of a histogram.
pub const BINS: usize = 1024;
/// See [`Steps::marks_unwritten`]. It is small enough to be changed by a kernel that adds to it.
pub const UNWRITTEN: f32 = 4321.987;

/// The ways to step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Naive,
    Tiled,
    Wide,
    Fused,
    /// The one in [`Setup::custom`].
    Custom,
}

impl Kernel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Naive => "naive",
            Self::Tiled => "tiled",
            Self::Wide => "wide",
            Self::Fused => "fused",
            Self::Custom => "custom",
        }
    }
}

/// What a step computes.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub operator: Operator,
    /// Whether cells may be missing. Without, the kernels do not look.
    pub masked: bool,
    /// Invocations in a workgroup along x and y, where the user chose.
    pub workgroup: Option<[u32; 2]>,
    /// Whether G(m) is worth a second sum. Its rounding is the same at every iteration, so it would
    /// add up to a bias. Where most neighbours are valid, 1 − G(1 − m) has next to none.
    pub precise_covers: bool,
    pub custom: Option<Custom>,
}

impl Setup {
    pub fn new(operator: Operator, masked: bool) -> Self {
        Self { operator, masked, workgroup: None, precise_covers: true, custom: None }
    }

    /// What a series of `terms` for `iterations` amounts to on a field of `shape`, added to a kernel's `span`.
    pub(super) fn describe_series(&self, span: Span, shape: Shape, terms: usize, iterations: u64) -> Span {
        /// Two multiply-adds, a subtraction and an addition.
        const RECURRENCE_FLOPS: f64 = 6.0;
        let per_term = match self.operator.stencil {
            Stencil::Diffusion(_) => Diffusion::FLOPS_PER_TERM,
            _ => self.operator.flops_per_cell() + RECURRENCE_FLOPS,
        };
        let flops = per_term * (shape.cells() * terms) as f64;
        Span { leap: true, iterations, flops: flops as u64, ..span }
    }

    /// For each column and each row, the weight beyond a `zero` edge, which counts as valid.
    pub(super) fn weights_outside(&self, shape: Shape) -> Option<Axes<Vec<f32>>> {
        let Stencil::Gaussian(taps) = &self.operator.stencil else { return None };
        let boundary = self.operator.boundary;
        let axes = taps.as_ref().zip(boundary).zip(shape.into());
        let outside = |((taps, edge), len): ((&Taps, _), _)| match edge {
            Boundary::Zero => taps.weights_outside(len),
            _ => vec![0.0; len],
        };
        [boundary.x, boundary.y].contains(&Boundary::Zero).then(|| axes.map(outside))
    }

    /// The kernel of a stencil that has only one.
    pub(super) fn only_kernel(&self) -> Option<Kernel> {
        match self.operator.stencil {
            Stencil::Sphere(_) => Some(Kernel::Wide),
            Stencil::Diffusion(_) => Some(Kernel::Fused),
            _ => None,
        }
    }

    /// The rule for missing cells, where there may be any.
    pub fn missing(&self) -> Option<Missing> {
        self.masked.then_some(self.operator.missing)
    }
}

/// A separable filter that applies every weight at every cell.
#[derive(Clone, Copy)]
pub struct Direct<'a> {
    pub taps: &'a Axes<Taps>,
    pub boundary: Axes<Boundary>,
    /// The cells of a slice to write. The rest keep their values.
    pub free: Window,
    pub volume: Option<&'a Volume>,
}

impl<'a> Direct<'a> {
    /// One iteration of a Gaussian `operator` on a field of `shape`.
    pub fn of(operator: &'a Operator, shape: Shape) -> Self {
        let Stencil::Gaussian(taps) = &operator.stencil else { unreachable!("only a Gaussian is separable") };
        Self { taps, boundary: operator.boundary, free: operator.free_cells(shape), volume: operator.volume.as_ref() }
    }

    /// The `filter` whose form has these `taps`.
    pub fn of_leap(filter: &'a Filter, taps: &'a Axes<Taps>) -> Self {
        Self { taps, boundary: filter.boundary, free: filter.free, volume: filter.volume.as_ref() }
    }

    /// For each slice of a field of `rows`, whether it keeps all its values.
    pub fn held_slices(&self, rows: usize) -> Vec<bool> {
        self.volume.map_or_else(|| vec![false], |volume| volume.held_slices(rows))
    }

    /// Tells whether a row of a field of `rows` is written.
    pub fn free_rows(&self, rows: usize) -> impl Fn(usize) -> bool + use<> {
        let (held, free) = (self.held_slices(rows), self.free.row_range());
        let slice_rows = rows / held.len();
        move |row| !held[row / slice_rows] && free.contains(&(row % slice_rows))
    }
}

/// Some iterations of one kernel.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub setup: &'a Setup,
    /// One that [`Device::kernel_for`] gave.
    pub kernel: Kernel,
    pub iterations: u64,
    /// Whether they are on a leap's edges. Its filter is then credited with the iterations.
    pub within_leap: bool,
    /// The iteration that they start from, which a user's kernel is told.
    pub first: u64,
    /// Whether a user's kernel finds [`UNWRITTEN`] in every cell of its result, and not an earlier iteration.
    pub marks_unwritten: bool,
    /// The last rows, which a user's kernel is not told of. Its stores past the end then show there.
    pub hidden_rows: usize,
    /// The iterations of a narrower operator that they stand for, where they are a leap themselves.
    pub leaps_over: Option<u64>,
}

impl<'a> Steps<'a> {
    pub fn new(setup: &'a Setup, kernel: Kernel, iterations: u64) -> Self {
        Self {
            setup,
            kernel,
            iterations,
            within_leap: false,
            first: 0,
            marks_unwritten: false,
            hidden_rows: 0,
            leaps_over: None,
        }
    }

    /// Adds to a kernel's `span` what these steps amount to on a field of `shape`.
    pub(super) fn describe(&self, span: Span, shape: Shape) -> Span {
        let operator = &self.setup.operator;
        let radius = operator.radius();
        let flops_per_cell = match (self.kernel, &operator.stencil) {
            (Kernel::Naive, Stencil::Gaussian(_)) => (2 * (2 * radius.x + 1) * (2 * radius.y + 1)) as f64,
            _ => operator.flops_per_cell(),
        };
        let flops = (flops_per_cell * shape.cells() as f64 * self.iterations as f64) as u64;
        if self.within_leap {
            Span { name: "leap, edge bands", leap: true, flops, ..span }
        } else if let Some(iterations) = self.leaps_over {
            Span { iterations, leap: true, flops, ..span }
        } else {
            Span { iterations: self.iterations, flops, ..span }
        }
    }
}

/// How an attempt to leap ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeapEnd {
    Done,
    /// It could not be made right, and the field is as it was.
    Declined,
    /// The field has any values.
    Cancelled,
}

/// Told the share of a series that is done. It may call the rest off.
pub type SeriesWatch<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

/// An open device. Work may run behind the caller's back; whatever returns data waits for it.
pub trait Device: Send {
    fn info(&self) -> &DeviceInfo;

    /// A field with any values, for `operator` alone to work on.
    fn allocate(&mut self, shape: Shape, operator: &Operator) -> Result<FieldId>;

    fn free(&mut self, field: FieldId) -> Result<()>;

    /// Frees every field and all working memory. Pipelines stay.
    fn clear(&mut self);

    /// Overwrites `field`. The CPU keeps `values` as it is, and any other device gives it back.
    fn hand_over(&mut self, field: FieldId, values: Field) -> Result<Option<Field>>;

    /// The values of `field`, which then has any. A GPU downloads into `room`, if there is some.
    fn take_back(&mut self, field: FieldId, room: Option<Field>) -> Result<Field>;

    /// Overwrites whole rows.
    fn write(&mut self, field: FieldId, first_row: usize, values: &[f32]) -> Result<()>;

    fn read(&mut self, field: FieldId, window: Window, values: &mut [f32]) -> Result<()>;

    /// Copies `window` of `from` into another field, with its first cell at `row`, `col`.
    fn copy(&mut self, from: FieldId, window: Window, to: FieldId, row: usize, col: usize) -> Result<()>;

    /// Brings each valid cell within `range`, and adds `amount` to it.
    fn shift(&mut self, field: FieldId, range: [f32; 2], amount: f32) -> Result<()>;

    /// `asked`, or the nearest kernel that can do `setup` here.
    fn kernel_for(&self, setup: &Setup, asked: Kernel) -> Kernel;

    fn step(&mut self, field: FieldId, steps: Steps) -> Result<()>;

    fn filter(&mut self, field: FieldId, filter: &Filter) -> Result<()>;

    /// One iteration of `setup` by the two-grid `filter`, with the cells whose `tails` matter summed
    /// directly. It declines where those are too many.
    fn filter_around_holes(
        &mut self,
        field: FieldId,
        setup: &Setup,
        filter: &Filter,
        tails: Option<&Tails>,
    ) -> Result<LeapEnd>;

    /// Sums the series that stands for `iterations`.
    fn series(
        &mut self,
        field: FieldId,
        setup: &Setup,
        terms: &[Term],
        iterations: u64,
        watch: SeriesWatch,
    ) -> Result<LeapEnd>;

    /// Makes `iterations` of a `setup` of diffusion at once.
    fn diffuse(&mut self, field: FieldId, setup: &Setup, iterations: u64, watch: SeriesWatch) -> Result<LeapEnd>;

    /// The largest change in `rows` made by the last `step`, which was of one iteration.
    /// A cell that turned valid changed infinitely.
    fn largest_change(&mut self, field: FieldId, rows: Range<usize>) -> Result<f32>;

    /// See [`Field::preview`].
    fn preview(&mut self, field: FieldId, window: Window, pixels: Shape) -> Result<Field>;

    /// See [`Field::hillshade`].
    fn hillshade(&mut self, field: FieldId, window: Window, pixels: Shape, relief: Relief) -> Result<Field>;

    fn summarize(&mut self, field: FieldId) -> Result<Summary>;

    /// Counts of the valid cells in [`BINS`] equal parts of `low..high`. The outer bins also
    /// take what lies beyond.
    fn histogram(&mut self, field: FieldId, low: f32, high: f32) -> Result<Vec<u64>>;

    /// The rows at which `field` passes from one buffer to the next.
    fn seams(&self, _field: FieldId) -> Vec<usize> {
        Vec::new()
    }

    /// Waits until the device is idle.
    fn finish(&mut self) -> Result<()>;

    /// The spans of the work done since the last call.
    fn take_spans(&mut self) -> Result<Vec<Span>>;

    /// What the user should be told, since the last call.
    fn take_notices(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// A GPU's measured time for a copy, over an H100's.
    fn slowdown(&self) -> f64 {
        1.0
    }

    fn costs(&self, setup: &Setup, shape: Shape) -> Costs;
}
