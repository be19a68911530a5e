//! Timing one strategy through the session, and checking what it computed.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::Instant;

use super::timing::{Budget, Timing};
use crate::engine::check::{self, Verdict, windows};
use crate::engine::device::DeviceKind;
use crate::engine::field::{Field, Shape, Summary};
use crate::engine::op::stencil::Stencil;
use crate::engine::op::{Missing, Program};
use crate::engine::session::{Moment, unwatched};
use crate::engine::spans::Work;
use crate::engine::{Result, Session, Strategy, limits};
use crate::report::profile::{Profile, Totals, Traffic};

/// A field to time on, scanned once.
pub struct BenchField {
    pub field: Field,
    summary: Summary,
}

impl BenchField {
    pub fn new(field: Field) -> Self {
        Self { summary: field.summary(), field }
    }

    /// The first `shape` cells.
    pub fn corner(&self, shape: Shape) -> Self {
        Self::new(self.field.crop(shape.whole()))
    }

    pub fn load(&self, session: &mut Session) -> Result<()> {
        session.load(Cow::Borrowed(&self.field), self.summary)
    }
}

/// One strategy's measurement. It may be of fewer iterations or cells than were asked for.
#[derive(Clone, Debug)]
pub struct Rung {
    pub asked: Strategy,
    pub ran: Strategy,
    pub shape: Shape,
    pub iterations: u64,
    pub timing: Timing,
    /// The smoothing kernels of all the samples.
    pub kernels: Totals,
    pub traffic: Option<Traffic>,
    pub verdict: Verdict,
    pub checked_iterations: u64,
}

impl Rung {
    /// For a leap, this counts the iterations that it stands for.
    pub fn gcells_per_s(&self) -> f64 {
        self.timing.rate(self.shape.cells() as f64 * self.iterations as f64)
    }

    pub fn is_leap(&self) -> bool {
        self.ran == Strategy::Leap
    }

    /// Times up to `iterations` of the session's strategy on `input`.
    pub fn measure(session: &mut Session, input: &BenchField, iterations: u64, budget: Budget) -> Result<Self> {
        // The warm-up finds how many iterations fit a sample. The clock starts after the first
        // batch, which compiles the shaders.
        input.load(session)?;
        let mut started = None;
        session.advance(iterations, &mut |_| {
            let over = started.get_or_insert_with(Instant::now).elapsed() >= budget.longest_sample;
            if over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let iterations = session.iteration();
        let (verdict, checked_iterations) = verify(session, input, budget)?;

        // With holes, later iterations are unlike the first under `fill` or a leap, so each sample starts from the
        // input.
        let is_first_unlike =
            session.settings().program.missing == Missing::Fill || session.strategy_used() == Strategy::Leap;
        let starts_over = input.summary.missing > 0 && is_first_unlike;
        if starts_over {
            input.load(session)?;
            session.checkpoint(Moment::Start)?;
        }
        session.take_spans()?;
        let mut profile = Profile::default();
        let timing = Timing::measure(budget.sampling, || {
            if starts_over {
                session.restore(Moment::Start)?;
                session.take_spans()?;
            }
            let before = session.effort().compute;
            session.advance(iterations, &mut unwatched)?;
            profile.extend(session.take_spans()?);
            Ok(session.effort().compute - before)
        })?;
        Ok(Self {
            asked: session.settings().strategy,
            ran: session.strategy_used(),
            shape: session.shape(),
            iterations,
            timing,
            kernels: profile.totals(Work::Kernel),
            traffic: profile.traffic(),
            verdict,
            checked_iterations,
        })
    }
}

/// Holds the session's present field to the reference. Where even one window of so many iterations
/// would take too long, a shorter run is checked. Returns the iterations with the verdict.
fn verify(session: &mut Session, input: &BenchField, budget: Budget) -> Result<(Verdict, u64)> {
    let seconds = budget.checking.as_secs_f64();
    let whole = session.shape().whole();
    let corner = windows::samples(whole, &[])[0];
    let mut shorter = session.check();
    let stride = session.settings().stride();
    while shorter.iterations > stride && shorter.seconds_for(&[corner]) > 2.0 * seconds {
        shorter.iterations = shorter.iterations / stride / 2 * stride;
    }
    if shorter.iterations < session.iteration() {
        input.load(session)?;
        session.advance(shorter.iterations, &mut unwatched)?;
    }
    let check = session.check();
    let windows = check.windows(whole, &session.seams(), check::Budget { seconds, bytes: limits::available_memory() });
    let start = |window| Ok(input.field.crop(window));
    let worst = check.compare_windows(&windows, start, |window| session.read(Moment::Present, window))?;
    Ok((check.verdict(worst), check.iterations))
}

/// The part of `shape` on which one iteration of `strategy` ends within a second or so, or `None`
/// where that part would be mostly edge. Only the naive kernel, whose cost grows with the square
/// of the radius, needs less than the whole.
pub fn affordable_part(shape: Shape, program: &Program, strategy: Strategy, device: DeviceKind) -> Option<Shape> {
    let radius = program.radius;
    if !matches!(strategy, Strategy::Roundtrip | Strategy::Naive) || program.downcast::<Stencil>().is_none() {
        return Some(shape);
    }
    let taps = (2 * radius.x + 1) * (2 * radius.y + 1);
    let most_taps = match device {
        DeviceKind::Discrete => 1e11,
        DeviceKind::Integrated => 1e10,
        DeviceKind::Software | DeviceKind::Cpu => 4.2e8,
    };
    let part = at_most(shape, (most_taps / taps as f64) as usize);
    let roomy = |side: usize, whole: usize, radius: usize| side == whole || side >= 16 * radius;
    (roomy(part.rows, shape.rows, radius.y) && roomy(part.cols, shape.cols, radius.x)).then_some(part)
}

/// `shape`, with its longer side halved until it has no more than `cells`.
pub fn at_most(mut shape: Shape, cells: usize) -> Shape {
    while shape.cells() > cells.max(1) {
        if shape.rows >= shape.cols {
            shape.rows /= 2;
        } else {
            shape.cols /= 2;
        }
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::tests::program;

    #[test]
    fn only_the_naive_kernel_is_given_less_than_the_field() {
        let field = Shape::new(16384, 16384);
        let part = |options, strategy, device| affordable_part(field, &program(options, field), strategy, device);
        assert_eq!(part("", Strategy::Naive, DeviceKind::Discrete), Some(field));
        assert_eq!(part("", Strategy::Naive, DeviceKind::Cpu), Some(Shape::new(4096, 4096)));
        assert_eq!(part("sigma=100", Strategy::Naive, DeviceKind::Cpu), None);
        assert_eq!(part("sigma=100", Strategy::Fused, DeviceKind::Cpu), Some(field));
    }
}
