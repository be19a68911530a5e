//! What a session asks of an operator's kernels.

use std::ops::ControlFlow;

use crate::engine::{Shape, Span};

/// Up to this many iterations, neither the rounding of G(m) nor a kernel that is tuned to its weights matters.
pub const FEW_ITERATIONS: u64 = 8;

/// The ways to step. An operator has some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kernel {
    Naive,
    Tiled,
    Wide,
    Fused,
    /// A user's own.
    Custom,
}

impl Kernel {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What kernels are told of the field and of the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// Whether cells may be missing. Without, the kernels do not look.
    pub masked: bool,
    /// Invocations in a workgroup along x and y, where the user chose.
    pub workgroup: Option<[u32; 2]>,
    /// Whether G(m) is worth a second sum. Its rounding is the same at every iteration, so it would
    /// add up to a bias. Where most neighbours are valid, 1 − G(1 − m) has next to none.
    pub precise_covers: bool,
    /// The cells on the device are the user's, less an offset, times this.
    pub scale: f64,
    /// The range of the cells on the device.
    pub range: [f32; 2],
    /// What errors are relative to, in the user's units.
    pub spread: f64,
}

/// Some iterations of one kernel.
#[derive(Clone, Copy)]
pub struct Steps {
    pub mode: Mode,
    /// A kernel that [`Operator::kernel`](super::Operator::kernel) has returned for this device.
    pub kernel: Kernel,
    pub iterations: u64,
    /// The iteration that they start from.
    pub first: u64,
    pub credit: Credit,
    /// Whether an iteration that is made of many may leap over those.
    pub may_leap: bool,
}

/// What some steps count as in the timings.
#[derive(Clone, Copy, PartialEq)]
pub enum Credit {
    Iterations,
    /// They are one link of a chain, whose last link counts.
    Nothing,
    /// They are on the edges of a leap, whose filter counts.
    LeapEdges,
    /// They stand for so many iterations of a narrower operator.
    Leap(u64),
}

impl Steps {
    pub fn new(mode: Mode, kernel: Kernel, iterations: u64) -> Self {
        Self { mode, kernel, iterations, first: 0, credit: Credit::Iterations, may_leap: false }
    }

    /// Adds to `span` what `iterations` of these steps amount to on a field of `shape`.
    pub fn describe(&self, span: Span, iterations: u64, shape: Shape, flops_per_cell: f64) -> Span {
        let span = Span { flops: (flops_per_cell * shape.cells() as f64 * iterations as f64) as u64, ..span };
        match self.credit {
            Credit::Iterations => Span { iterations, ..span },
            Credit::Nothing => span,
            Credit::LeapEdges => Span { name: "leap, edge bands", leap: true, ..span },
            Credit::Leap(iterations) => Span { iterations, leap: true, ..span },
        }
    }
}

/// How an attempt to leap ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeapEnd {
    Done,
    /// It could not be made right, and the field is as it was.
    Declined,
    /// The watch cancelled it, and the field's values are undefined.
    Cancelled,
}

/// Told the share of a series that is done. It may cancel the rest.
pub type SeriesWatch<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;
