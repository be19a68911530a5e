//! A few iterations on a copy of the present, for the reference to repeat or for the clock.

use std::ops::ControlFlow;
use std::time::Duration;

use super::state::PRESENT;
use super::{Moment, Session};
use crate::engine::check::{Budget, Check, Verdict};
use crate::engine::{Field, Kernel, LeapEnd, Result, Span, Steps, Window, Work, limits, spans};

/// How far a sampled leap reaches, in cells: enough for it to use its coarse grid, and little
/// enough for the reference.
const LEAP_REACH: usize = 128;
/// What the reference may take on one sample.
const SECONDS: f64 = 0.25;

/// A window before and after a few iterations on the device. Judging it is slow, and needs no device.
pub struct ParitySample {
    /// The iteration that it started from.
    pub from: u64,
    /// Within the page, where there is one.
    pub window: Window,
    /// The field's row on which the page starts.
    top: usize,
    pub check: Check,
    before: Field,
    after: Field,
}

impl ParitySample {
    /// The verdict, and the error of each cell of the window.
    pub fn verdict(&self) -> (Verdict, Field) {
        let (worst, errors) =
            self.check.compare(Window { row: self.top + self.window.row, ..self.window }, &self.before, &self.after);
        let verdict = self.check.verdict(worst);
        (Verdict { row: verdict.row.saturating_sub(self.top), ..verdict }, errors)
    }
}

impl Session {
    /// The span of median speed, of those that `kernel` makes in about `sampling`. That is `None` where another
    /// kernel would run in its place. It uses up [`Moment::Saved`].
    pub fn time_kernel(&mut self, kernel: Kernel, sampling: Duration) -> Result<Option<Span>> {
        /// Short launches are timed up to this many at once, so that the wait for the last does not count.
        const MOST_LAUNCHES: u64 = 64;
        let built_in = self.settings.clone().with_kernel(None).program;
        let operator = if kernel == Kernel::Custom { self.program.clone() } else { built_in }.operator;
        let lacks_own = kernel == Kernel::Custom && self.settings.kernel().is_none();
        if lacks_own || operator.kernel(self.site(), kernel) != kernel {
            return Ok(None);
        }
        let (copy, depth) = (Moment::Saved.field(), operator.depth(self.site(), kernel));
        self.off_the_record(|session| {
            session.duplicate(PRESENT, copy)?;
            let (mut timed, mut launches, mut end) = (Vec::new(), 1, None);
            while end.is_none_or(|end| spans::now() < end) {
                operator.step(&mut *session.device, copy, Steps::new(session.mode, kernel, launches * depth))?;
                let earlier = timed.len();
                timed.extend(session.device.take_spans()?.into_iter().filter(|span| span.work == Work::Kernel));
                if timed[earlier..].iter().map(|span| span.duration).sum::<Duration>() < sampling / 16 {
                    launches = (4 * launches).min(MOST_LAUNCHES);
                }
                // The clock starts after the first sample, which may compile.
                end.get_or_insert(spans::now() + sampling);
            }
            timed.sort_by_key(|span| span.duration / span.iterations as u32);
            Ok(timed.get(timed.len().saturating_sub(1) / 2).cloned())
        })
    }

    /// On a large field each `turn` looks at another window. It uses up [`Moment::Saved`].
    pub fn parity_sample(&mut self, turn: usize, tolerance: Option<f64>) -> Result<ParitySample> {
        // In a volume the reference's work grows with the cube of the reach.
        let radius = if self.program.volume.is_some() { LEAP_REACH / 2 } else { self.program.radius.max() };
        let leap = self.leap_for((LEAP_REACH / radius.max(1)).max(1) as u64);
        let check = Check {
            iterations: leap.as_ref().map_or(self.depth(), |leap| leap.iterations),
            masked: self.mode.masked,
            uncut: leap.as_ref().is_some_and(|leap| leap.uncut),
            stepped: leap.is_none(),
            tolerance,
            ..self.check()
        };
        let whole = self.page.unwrap_or(self.shape.whole());
        let budget = Budget { seconds: SECONDS, bytes: limits::available_memory() / 2 };
        let mut windows = check.windows(whole, &[], budget);
        if windows != [whole] {
            windows = check.samples(whole, &self.seams(), budget);
        }
        let window = windows[turn % windows.len()];

        self.off_the_record(|session| {
            let before = check.gather(window, |part| session.read(Moment::Present, part))?;
            let (copy, steps) = (Moment::Saved.field(), session.steps(check.iterations));
            session.duplicate(PRESENT, copy)?;
            let end = match &leap {
                Some(leap) => (leap.run)(&mut *session.device, copy, steps, &mut |_| ControlFlow::Continue(()))?,
                None => LeapEnd::Declined,
            };
            if end == LeapEnd::Declined {
                session.program.operator.step(&mut *session.device, copy, steps)?;
            }
            let after = session.read(Moment::Saved, window)?;
            let window = Window { row: window.row - whole.row, ..window };
            Ok(ParitySample { from: session.iteration, window, top: whole.row, check, before, after })
        })
    }
}
