//! Examining a user's kernel: at the size and radius of its job, and then at others.

use std::fmt;

use super::Wgsl;
use super::fault::Fault;
use super::hazard::Cause;
use super::trial::Trial;
use crate::engine::check::Verdict;
use crate::engine::op::stencil::{self, Stencil, Weights};
use crate::engine::{Axes, Device, Field, Result, Shape, Taps};

/// A long side is examined at this length, plus what it leaves over from a multiple, so that the same tiles fit it.
const SIDE: usize = 1024;
/// Two primes, so that no tile fits it.
const AWKWARD: Shape = Shape::new(131, 211);

/// Another job that a kernel must get right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    Size(Shape),
    Radius(usize),
}

impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(shape) => write!(f, "{shape}"),
            Self::Radius(radius) => write!(f, "radius {radius}"),
        }
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Exam {
    /// Relative to noise between −1 and 1. The error is infinite for a fault that has left the values right.
    pub verdict: Verdict,
    pub fault: Option<Fault>,
    /// The largest error of each cell, and 1 at most.
    pub errors: Field,
    /// Where `fault` was found, if not in the job itself.
    pub found_at: Option<Variation>,
    /// For a kernel that is right in this job: another in which it is not, and how.
    pub elsewhere: Option<(Variation, Result<Fault>)>,
    /// Why no search for races came to its end.
    pub unsearched: Option<String>,
}

impl Exam {
    fn new(Trial { verdict, fault, errors, unsearched }: Trial, found_at: Option<Variation>) -> Self {
        Self { verdict, fault, errors, found_at, elsewhere: None, unsearched }
    }

    /// If the exam found a fault but `run` passed, replaces that verdict by the exam's. Returns whether it did.
    pub fn overrule(&self, run: &mut Verdict) -> bool {
        let overrules = run.passed() && self.fault.is_some();
        if overrules {
            *run = self.verdict;
        }
        overrules
    }
}

impl Wgsl {
    /// For a field of `shape`. Beside one other size and one other radius, it tries those in `more`.
    pub fn examine(
        &self,
        device: &mut dyn Device,
        shape: Shape,
        tolerance: Option<f64>,
        more: &[Variation],
    ) -> Result<Exam> {
        let reach = self.reach()?;
        let shortened = |len: usize| len.min((4 * reach + 1).next_multiple_of(SIDE) + len % SIDE);
        let shape = Shape::new(shortened(shape.rows), shortened(shape.cols));
        let mut exam = Exam::new(self.try_at(device, shape, tolerance)?, None);
        if exam.fault.is_some() {
            return Ok(exam);
        }
        for variation in self.variations(more)? {
            let trouble = match self.try_variation(device, variation, tolerance) {
                Ok(trial) => {
                    // WGSL forbids a divergent barrier at any size. And this may be the first search to get so far.
                    let hazard = trial.fault.as_ref().and_then(|fault| fault.hazard.as_ref());
                    if hazard.is_some_and(|hazard| hazard.cause == Cause::DivergentBarrier || exam.unsearched.is_some())
                    {
                        return Ok(Exam::new(trial, Some(variation)));
                    }
                    exam.unsearched = trial.unsearched.and(exam.unsearched);
                    trial.fault.map(Ok)
                }
                Err(error) if error.diagnostic().is_some() => Some(Err(error)),
                Err(error) => return Err(error),
            };
            if let Some(trouble) = trouble {
                return Ok(Exam { elsewhere: Some((variation, trouble)), ..exam });
            }
        }
        Ok(exam)
    }

    /// Those that the kernel claims to be able to do. Laplace has only one radius.
    fn variations(&self, more: &[Variation]) -> Result<Vec<Variation>> {
        let (own, most) = (self.weights()?.len() / 2, self.kernel.max_radius.unwrap_or(usize::MAX));
        let is_gaussian = self.meant.downcast::<Stencil>().is_some_and(|stencil| stencil.weights != Weights::Laplace);
        let reach = self.reach()?;
        let size = (reach < SIDE).then(|| Variation::Size(awkward(reach)));
        let radius = [3, 2, 1].into_iter().find(|&radius| radius != own && radius <= most).map(Variation::Radius);
        let mut chosen = Vec::new();
        for variation in size.into_iter().chain(radius).chain(more.iter().copied()) {
            let variation = match variation {
                Variation::Radius(radius) if is_gaussian && radius.min(most) != own => {
                    Variation::Radius(radius.min(most))
                }
                Variation::Radius(_) => continue,
                size => size,
            };
            if !chosen.contains(&variation) {
                chosen.push(variation);
            }
        }
        Ok(chosen)
    }

    fn try_variation(&self, device: &mut dyn Device, variation: Variation, tolerance: Option<f64>) -> Result<Trial> {
        match variation {
            Variation::Size(shape) => self.try_at(device, shape, tolerance),
            Variation::Radius(radius) => {
                // So wide a Gaussian that its outermost weights matter.
                let taps = Taps::gaussian(Some(radius as f64 / 2.0), Some(radius))?;
                let meant = stencil::gaussian(Axes::both(taps), self.meant.boundary, self.meant.missing, None)?;
                let other = Self { meant, ..self.clone() };
                other.try_at(device, awkward(other.reach()?.min(SIDE / 4)), tolerance)
            }
        }
    }
}

fn awkward(reach: usize) -> Shape {
    Shape::new(AWKWARD.rows + 2 * reach, AWKWARD.cols + 2 * reach)
}
