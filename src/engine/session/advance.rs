//! Advancing the field: by steps in batches, or by leaps.

use std::{
    ops::{ControlFlow, Range},
    time::{Duration, Instant},
};

use super::state::{PRESENT, Role, Session, Watch};
use crate::engine::{
    Result, Strategy,
    device::{DeviceKind, FieldId, Kernel, Steps},
    field::Field,
    op::Missing,
    spans::{self, Span, Work},
};

/// Short enough for keys to stay live, and long enough to hide the wait between batches.
const BATCH_TIME: Duration = Duration::from_millis(40);
/// A short batch is mostly overhead, and says little about one that is longer by more than this.
const MOST_BATCH_GROWTH: f64 = 16.0;
/// Up to this many iterations, the rounding of G(m) adds up to nothing that matters.
const FEW_ITERATIONS: u64 = 8;

impl Session {
    /// Runs `iterations` more, or until `watch` says stop, and waits for the device.
    pub fn advance(&mut self, iterations: u64, watch: Watch) -> Result<()> {
        self.settings.kernel.iter().try_for_each(|kernel| kernel.ensure_divides(iterations))?;
        let target = self.iteration + iterations;
        self.setup.precise_covers = target.max(self.horizon) > FEW_ITERATIONS;
        self.timed(|session| {
            while session.iteration < target {
                let left = target - session.iteration;
                let flow = match session.leap_for(left) {
                    Some(leap) => session.leap(&leap, watch)?,
                    None => session.step_in_batches(left, watch)?,
                };
                if flow.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Steps `iterations` times, at least once, and returns the largest change that the last made in
    /// `rows`. That is `None` if `watch` said stop.
    pub fn advance_measured(&mut self, iterations: u64, rows: Range<usize>, watch: Watch) -> Result<Option<f64>> {
        let before_last = iterations - 1;
        self.setup.precise_covers = (self.iteration + iterations).max(self.horizon) > FEW_ITERATIONS;
        // On a GPU, a pass of a new depth is a new kernel to compile, so the remainder goes singly.
        let singles = if self.device().kind == DeviceKind::Cpu { 0 } else { before_last % self.depth() };
        let target = self.iteration + before_last - singles;
        self.timed(|session| {
            while session.iteration < target {
                if session.step_in_batches(target - session.iteration, watch)?.is_break() {
                    return Ok(None);
                }
            }
            for _ in 0..singles {
                session.step(1)?;
            }
            let stepped = session.step(1)?;
            let change = f64::from(session.device.largest_change(stepped, rows)?) / session.normalization.scale;
            Ok(watch(session.iteration).is_continue().then_some(change))
        })
    }

    /// The strategy that has done the work so far, or that would step next. Never `auto`.
    pub fn strategy_used(&self) -> Strategy {
        self.effort.strategy.unwrap_or_else(|| self.stepping_strategy())
    }

    /// Iterations that one launch makes. Multiples of it run fastest.
    pub fn depth(&self) -> u64 {
        self.depth_of(self.kernel())
    }

    /// The iterations of which every advance is a multiple.
    pub fn stride(&self) -> u64 {
        self.settings.kernel.as_ref().map_or(1, |kernel| kernel.steps)
    }

    pub(super) fn depth_of(&self, kernel: Kernel) -> u64 {
        match kernel {
            Kernel::Custom => self.stride(),
            Kernel::Fused => self.device.costs(&self.setup, self.shape).depth.max(1) as u64,
            _ => 1,
        }
    }

    /// The kernel that steps: the one asked for, or the nearest that the device has for this operator.
    pub(super) fn kernel(&self) -> Kernel {
        let asked = match self.settings.strategy {
            _ if self.settings.kernel.is_some() => Kernel::Custom,
            _ if self.needs_f64() => Kernel::Naive,
            Strategy::Roundtrip | Strategy::Naive => Kernel::Naive,
            Strategy::Tiled => Kernel::Tiled,
            Strategy::Wide | Strategy::Fused | Strategy::Leap | Strategy::Auto | Strategy::Custom => Kernel::Fused,
        };
        self.device.kernel_for(&self.setup, asked)
    }

    fn stepping_strategy(&self) -> Strategy {
        match self.kernel() {
            Kernel::Custom => Strategy::Custom,
            _ if self.settings.strategy == Strategy::Roundtrip => Strategy::Roundtrip,
            Kernel::Naive => Strategy::Naive,
            Kernel::Tiled => Strategy::Tiled,
            Kernel::Wide => Strategy::Wide,
            Kernel::Fused => Strategy::Fused,
        }
    }

    /// Counts as compute time all from the first submission of `work` until its end, less what the
    /// host spent compiling and planning in between.
    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let called = spans::now();
        let earlier = self.spans.len();
        let result = work(self)?;
        let end = spans::now();
        self.spans.extend(self.device.take_spans()?);
        let (host, device): (Vec<&Span>, Vec<&Span>) =
            self.spans[earlier..].iter().partition(|span| span.work == Work::Host);
        let start = device.iter().map(|span| span.start).filter(|&start| start >= called).min().unwrap_or(called);
        let preparing = host.iter().filter(|span| span.start >= start).map(|span| span.duration);
        self.effort.compute += end.saturating_sub(start + preparing.sum());
        Ok(result)
    }

    /// Returns early once `fill` has closed every hole, since the rest may then leap.
    pub(super) fn step_in_batches(&mut self, iterations: u64, watch: Watch) -> Result<ControlFlow<()>> {
        let target = self.iteration + iterations;
        let depth = self.depth();
        while self.iteration < target {
            let count = self.batch.max(depth).min(target - self.iteration);
            let start = Instant::now();
            self.step(count)?;
            self.device.finish()?;
            if count >= self.batch {
                let growth = BATCH_TIME.div_duration_f64(start.elapsed()).min(MOST_BATCH_GROWTH);
                self.batch = (count as f64 * growth) as u64 / depth * depth;
            }
            if watch(self.iteration).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let filling = self.setup.masked && self.settings.operator.missing == Missing::Fill;
            if filling && self.device.summarize(self.id(PRESENT))?.missing == 0 {
                self.setup.masked = false;
                break;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Queues `iterations` steps, and returns the field on which the kernel ran.
    fn step(&mut self, iterations: u64) -> Result<FieldId> {
        let stepped = if self.settings.strategy == Strategy::Roundtrip {
            self.round_trips(iterations)?
        } else {
            let present = self.id(PRESENT);
            let steps = Steps::new(&self.setup, self.kernel(), iterations);
            self.device.step(present, Steps { first: self.iteration, ..steps })?;
            present
        };
        self.iteration += iterations;
        self.effort.stepped = true;
        self.effort.strategy = self.effort.strategy.max(Some(self.stepping_strategy()));
        Ok(stepped)
    }

    /// Iterations as a first port does them, with the field living on the host.
    fn round_trips(&mut self, iterations: u64) -> Result<FieldId> {
        let whole = self.shape.whole();
        let present = self.id(PRESENT);
        let travelling = self.allocate(Role::Travelling, self.shape)?;
        let mut host = self.host.take().map_or_else(|| Field::zeros(self.shape), Ok)?;
        if self.host_iteration.take() != Some(self.iteration) {
            self.device.read(present, whole, host.values_mut())?;
        }
        let stride = self.stride();
        for first in (self.iteration..self.iteration + iterations).step_by(stride as usize) {
            self.device.write(travelling, 0, host.values())?;
            self.device.step(travelling, Steps { first, ..Steps::new(&self.setup, self.kernel(), stride) })?;
            self.device.copy(travelling, whole, present, 0, 0)?;
            self.device.read(present, whole, host.values_mut())?;
        }
        self.host = Some(host);
        self.host_iteration = Some(self.iteration + iterations);
        Ok(travelling)
    }
}
