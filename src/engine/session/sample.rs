//! A parity sample: a few iterations on a copy of the present, for the reference to repeat.

use std::ops::ControlFlow;

use super::state::{Moment, PRESENT, Role, Session};
use crate::engine::{
    Result,
    check::{Budget, Check, Verdict},
    device::{Landing, Steps},
    field::{Field, Window},
    limits,
};

/// How far a sampled leap reaches, in cells: enough for it to use its coarse grid, and little
/// enough for the reference.
const LEAP_REACH: usize = 128;
/// What the reference may take on one sample.
const SECONDS: f64 = 0.25;

/// A window before and after a few iterations on the device. Judging it is slow, and needs no device.
pub struct ParitySample {
    /// The iteration that it started from.
    pub from: u64,
    pub window: Window,
    pub check: Check,
    before: Field,
    after: Field,
}

impl ParitySample {
    /// The verdict, and the error of each cell of the window.
    pub fn verdict(&self) -> (Verdict, Field) {
        let (worst, errors) = self.check.compare(self.window, &self.before, &self.after);
        (self.check.verdict(worst), errors)
    }
}

impl Session {
    /// On a large field each `turn` looks at another window. It uses up [`Moment::Saved`].
    pub fn parity_sample(&mut self, turn: usize, tolerance: Option<f64>) -> Result<ParitySample> {
        let operator = &self.settings.operator;
        // In a volume the reference's work grows with the cube of the reach.
        let radius = if operator.volume.is_some() { LEAP_REACH / 2 } else { operator.radius().max() };
        let leap = self.leap_for((LEAP_REACH / radius.max(1)).max(1) as u64);
        let check = Check {
            iterations: leap.as_ref().map_or(self.depth(), |leap| leap.iterations),
            masked: self.setup.masked,
            uncut: leap.as_ref().is_some_and(|leap| leap.uncut),
            stepped: leap.is_none(),
            tolerance,
            ..self.check()
        };
        let whole = self.shape.whole();
        let budget = Budget { seconds: SECONDS, bytes: limits::available_memory() / 2 };
        let mut windows = check.windows(whole, &[], budget);
        if windows != [whole] {
            windows = check.samples(whole, &self.seams());
        }
        let window = windows[turn % windows.len()];

        // This is no part of the run, so its spans stay out of the timings.
        let earlier = self.take_spans()?;
        let before = check.gather(window, |part| self.read(Moment::Present, part))?;
        let copy = Role::Iteration(Moment::Saved);
        self.duplicate(PRESENT, copy)?;
        let landing = match &leap {
            Some(leap) => self.leap_once(self.id(copy), leap, &mut |_| ControlFlow::Continue(()))?,
            None => Landing::Declined,
        };
        if landing == Landing::Declined {
            self.device.step(self.id(copy), Steps::new(&self.setup, self.kernel(), check.iterations))?;
        }
        let after = self.read(Moment::Saved, window)?;
        self.take_spans()?;
        self.spans = earlier;
        Ok(ParitySample { from: self.iteration, window, check, before, after })
    }
}
