//! What an exam says of a user's kernel, in words.

use super::Exam;
use super::fault::{Fault, Place};
use crate::engine::op::stencil::{Stencil, Weights};
use crate::engine::{Axes, Boundary};

const NO_BARRIER: &str = "it has workgroup memory, but no workgroupBarrier()";

/// What a check makes of a user's kernel, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Right,
    RightAtThisSize,
    Wrong,
}

impl Exam {
    pub fn mark(&self) -> Mark {
        match (&self.fault, &self.elsewhere) {
            (Some(_), _) => Mark::Wrong,
            (None, Some(_)) => Mark::RightAtThisSize,
            (None, None) => Mark::Right,
        }
    }

    /// What is wrong with the kernel, if anything, and a question that may lead to the cause.
    pub fn finding(&self) -> Option<String> {
        match (&self.fault, &self.elsewhere) {
            (Some(fault), _) => Some(format!("one dispatch on noise leaves {fault}; {}", fault.hint())),
            (None, Some((shape, trouble))) => Some(format!("right at this size, but not at {shape}: {trouble}")),
            (None, None) => self.lacks_barrier.then(|| format!("right on this device, though {NO_BARRIER}")),
        }
    }
}

impl Fault {
    /// For scripts, the most telling first.
    pub fn kinds(&self) -> Vec<&'static str> {
        let kinds = [
            (self.unwritten > 0, "unwritten"),
            (self.overruns, "overrun"),
            (self.is_unsteady, "unsteady"),
            (self.place == Some(Place::Edges), "edges"),
            (self.place == Some(Place::Seams), "seams"),
        ];
        kinds.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)).collect()
    }

    /// A question that leads to the usual cause.
    pub fn hint(&self) -> &'static str {
        match self.place {
            _ if !self.kernel.seeks_parity => "it has PARITY = false, so it is not meant to pass",
            _ if self.is_late => "it is right at iteration 0: does it go by params.iteration?",
            _ if self.reads_result => "does it read result? That holds old values",
            _ if self.only_copies => "it only copies",
            _ if self.unwritten > 0 => "does every path write its cell of result?",
            _ if self.overruns => "are the bounds checked? The last workgroups hang over the edge",
            _ if self.kernel.lacks_barrier => NO_BARRIER,
            Some(Place::Edges) if self.meant.boundary != Axes::both(Boundary::Fixed) => {
                "does it implement this boundary? The starters have only fixed"
            }
            Some(Place::Edges) => "are the bounds checked, and the cells within the radius kept?",
            _ if self.is_unsteady => "is a barrier missing, or a cell written twice?",
            Some(Place::Seams) => "is the halo whole?",
            None if self.meant.downcast::<Stencil>().is_some_and(|own| own.weights == Weights::Laplace) => {
                "does it implement Laplace? The starters do not"
            }
            None if self.kernel.steps > 1 => "does one dispatch make all its STEPS?",
            None => "are the weights right, and is each index row * cols + col?",
        }
    }
}
