//! Examining a user's kernel: at the size and radius of its job, and then at others.

use std::fmt;

use super::Wgsl;
use super::fault::Fault;
use super::interpreter::{FEWEST_WORKGROUPS, Obstacle};
use super::trial::Trial;
use crate::engine::check::Verdict;
use crate::engine::op::stencil::{self, Stencil, Weights};
use crate::engine::{Axes, Device, Field, Result, Shape, Taps};

/// A long side is examined at this length, plus what it leaves over from a multiple, so that the same tiles fit it.
const SIDE: usize = 1024;
/// Two primes, so that no tile fits it.
const AWKWARD: Shape = Shape::new(131, 211);

/// Smaller than a tile.
const SMALL: Shape = Shape::new(7, 11);
/// In the order in which they are tried. A halo of 2 or 4 does not suit them all.
const RADII: [usize; 4] = [3, 2, 1, 6];

/// How many other jobs an exam tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rigour {
    /// One other size, and one other radius.
    Usual,
    /// Also a small field, and all the [`RADII`].
    Thorough,
}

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
    /// Why races were not ruled out.
    pub unsearched: Option<Obstacle>,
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
    /// For a field of `shape`.
    pub fn examine(
        &self,
        device: &mut dyn Device,
        shape: Shape,
        tolerance: Option<f64>,
        rigour: Rigour,
    ) -> Result<Exam> {
        let reach = self.reach()?;
        let shortened = |len: usize| len.min((4 * reach + 1).next_multiple_of(SIDE) + len % SIDE);
        let shape = Shape::new(shortened(shape.rows), shortened(shape.cols));
        let mut exam = Exam::new(self.try_at(device, shape, tolerance)?, None);
        if exam.fault.is_some() {
            return Ok(exam);
        }
        let mut searches = vec![(shape, exam.unsearched)];
        for variation in self.variations(rigour)? {
            let trouble = match self.try_variation(device, variation, tolerance) {
                // WGSL forbids a race or a divergent barrier in any job.
                Ok(trial) if trial.fault.as_ref().and_then(Fault::telling_hazard).is_some() => {
                    return Ok(Exam::new(trial, Some(variation)));
                }
                Ok(trial) => {
                    searches.push((trial.errors.shape(), trial.unsearched));
                    trial.fault.map(Ok)
                }
                Err(error) if error.diagnostic().is_some() => Some(Err(error)),
                Err(error) => return Err(error),
            };
            if let Some(trouble) = trouble {
                exam.elsewhere = Some((variation, trouble));
                break;
            }
        }
        Ok(Exam { unsearched: self.obstacle(&searches), ..exam })
    }

    /// A search that is too long at a wide radius is made up for by one that ends, on a field of several workgroups.
    fn obstacle(&self, searches: &[(Shape, Option<Obstacle>)]) -> Option<Obstacle> {
        let is_ample = |shape| self.kernel.workgroups(shape).iter().product::<u32>() as usize >= FEWEST_WORKGROUPS;
        let is_made_up_for = searches.iter().any(|&(shape, obstacle)| obstacle.is_none() && is_ample(shape));
        let mut obstacles = searches.iter().filter_map(|&(_, obstacle)| obstacle);
        obstacles.find(|&obstacle| obstacle != Obstacle::TooLong || !is_made_up_for)
    }

    /// Those that the kernel claims to be able to do. Laplace has only one radius.
    fn variations(&self, rigour: Rigour) -> Result<Vec<Variation>> {
        let (own, most) = (self.weights()?.len() / 2, self.kernel.max_radius.unwrap_or(usize::MAX));
        let is_gaussian = self.meant.downcast::<Stencil>().is_some_and(|stencil| stencil.weights != Weights::Laplace);
        let (reach, is_thorough) = (self.reach()?, rigour == Rigour::Thorough);
        let sizes = [(reach < SIDE).then(|| awkward(reach)), is_thorough.then_some(SMALL)];
        let mut chosen: Vec<_> = sizes.into_iter().flatten().map(Variation::Size).collect();
        let radii = RADII.into_iter().map(|radius| radius.min(most)).filter(|&radius| is_gaussian && radius != own);
        for variation in radii.take(if is_thorough { RADII.len() } else { 1 }).map(Variation::Radius) {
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
