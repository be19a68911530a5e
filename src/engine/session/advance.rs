//! Advancing the field: by steps in batches, or by leaps.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use super::Session;
use super::state::{PRESENT, Watch};
use crate::engine::op::{FEW_ITERATIONS, Leap, Site, Workload};
use crate::engine::{
    DeviceKind, Field, FieldId, Job, Kernel, LeapEnd, Missing, Result, Span, Steps, Strategy, Work, spans,
};

/// Short enough for keys to stay live, and long enough to hide the wait between batches.
const BATCH_TIME: Duration = Duration::from_millis(40);
/// A short batch is mostly overhead, and says little about one that is longer by more than this.
const MOST_BATCH_GROWTH: f64 = 16.0;

const KEPT_LEAPS: usize = 16;
/// What `roundtrip` uploads each iteration.
const TRAVELLING: FieldId = FieldId("the uploaded field");

impl Session {
    /// Tells a session that has been loaded of the whole `job`. Where that is a few iterations, a GPU makes them with
    /// the `wide` kernel, which reads its weights: compiling `fused` around them would take longer than it saves.
    pub fn expect(&mut self, job: &Job) {
        let is_few = job.settings.strategy == Strategy::Auto && job.iterations <= FEW_ITERATIONS;
        self.is_brief = is_few && self.device.gpu().is_some();
    }

    /// Runs `iterations` more, or until `watch` says stop, and waits for the device.
    pub fn advance(&mut self, iterations: u64, watch: Watch) -> Result<()> {
        let target = self.iteration + iterations;
        self.mode.precise_covers = target.max(self.horizon) > FEW_ITERATIONS;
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
        self.mode.precise_covers = (self.iteration + iterations).max(self.horizon) > FEW_ITERATIONS;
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
            let change = session.program.operator.largest_change(&mut *session.device, stepped, rows)?;
            let change = f64::from(change) / session.normalization.scale;
            Ok(watch(session.iteration).is_continue().then_some(change))
        })
    }

    /// Iterations that one launch makes. Multiples of it run fastest.
    pub fn depth(&self) -> u64 {
        self.program.operator.depth(self.site(), self.kernel())
    }

    pub(super) fn site(&self) -> Site<'_> {
        Site { device: &*self.device, shape: self.shape, mode: self.mode }
    }

    /// The kernel that steps: the one asked for, or the nearest that the operator has for this device.
    fn kernel(&self) -> Kernel {
        let asked = match self.settings.strategy {
            Strategy::Roundtrip | Strategy::Naive => Kernel::Naive,
            Strategy::Tiled => Kernel::Tiled,
            _ if self.is_brief => Kernel::Wide,
            Strategy::Wide | Strategy::Fused | Strategy::Leap | Strategy::Auto | Strategy::Custom => Kernel::Fused,
        };
        self.program.operator.kernel(self.site(), asked)
    }

    /// So many `iterations` from the present one.
    pub(super) fn steps(&self, iterations: u64) -> Steps {
        let may_leap = self.settings.strategy.may_leap();
        Steps { first: self.iteration, may_leap, ..Steps::new(self.mode, self.kernel(), iterations) }
    }

    pub(super) fn stepping_strategy(&self) -> Strategy {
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
        if !self.only_queues {
            self.spans.extend(self.device.take_spans()?);
        }
        let (host, device): (Vec<&Span>, Vec<&Span>) =
            self.spans[earlier..].iter().partition(|span| span.work == Work::Host);
        let start = device.iter().map(|span| span.start).filter(|&start| start >= called).min().unwrap_or(called);
        let preparing = host.iter().filter(|span| span.start >= start).map(|span| span.duration);
        self.effort.compute += end.saturating_sub(start + preparing.sum());
        Ok(result)
    }

    fn wait(&mut self) -> Result<()> {
        if self.only_queues { Ok(()) } else { self.device.finish() }
    }

    /// The leap to take towards `iterations`, if the strategy calls for one.
    pub(super) fn leap_for(&mut self, iterations: u64) -> Option<Leap> {
        if !self.settings.strategy.may_leap() || !self.program.is_linear {
            return None;
        }
        // Holes magnify uncut tails, which would add up from one iteration to the next.
        let cuts_tails = self.settings.cuts_tails || (self.mode.masked && self.iteration > 0);
        let patience = self.patience.map_or(f64::INFINITY, |patience| patience.as_secs_f64());
        let site = Site { device: &*self.device, shape: self.shape, mode: self.mode };
        let (workload, operator) = (Workload { site, iterations, patience, cuts_tails }, &self.program.operator);
        let key = (iterations, self.mode.masked, cuts_tails);
        if self.leaps.iter().all(|(planned, _)| *planned != key) {
            self.leaps.insert(0, (key, spans::host_phase(&mut self.spans, "plan", || operator.leap(workload))));
            self.leaps.truncate(KEPT_LEAPS);
        }
        let leap = self.leaps.iter().find(|(planned, _)| *planned == key)?.1.as_ref()?;
        let is_wanted = self.settings.strategy == Strategy::Leap || leap.cost < operator.step_seconds(workload);
        is_wanted.then(|| leap.clone())
    }

    fn leap(&mut self, leap: &Leap, watch: Watch) -> Result<ControlFlow<()>> {
        for _ in 0..leap.repeats {
            let (start, is_patient, steps) = (self.iteration, self.patience.is_some(), self.steps(leap.iterations));
            let on_the_way = &mut |share: f64| {
                if is_patient {
                    ControlFlow::Continue(())
                } else {
                    watch(start + (share * leap.iterations as f64) as u64)
                }
            };
            match (leap.run)(&mut *self.device, PRESENT, steps, on_the_way)? {
                LeapEnd::Cancelled => return Ok(ControlFlow::Break(())),
                LeapEnd::Declined => return self.step_in_batches(leap.iterations, watch),
                LeapEnd::Done => {
                    self.iteration += leap.iterations;
                    self.effort.strategy = Some(Strategy::Leap);
                    self.effort.uncut |= leap.uncut;
                }
            }
            self.wait()?;
            if watch(self.iteration).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Returns early once `fill` has closed every hole, since the rest may then leap.
    fn step_in_batches(&mut self, iterations: u64, watch: Watch) -> Result<ControlFlow<()>> {
        let target = self.iteration + iterations;
        let depth = self.depth();
        while self.iteration < target {
            let count = self.batch.max(depth).min(target - self.iteration);
            let start = Instant::now();
            self.step(count)?;
            self.wait()?;
            if count >= self.batch {
                let growth = BATCH_TIME.div_duration_f64(start.elapsed()).min(MOST_BATCH_GROWTH);
                self.batch = (count as f64 * growth) as u64 / depth * depth;
            }
            if watch(self.iteration).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let filling = self.mode.masked && self.program.missing == Missing::Fill;
            if filling && self.device.summarize(PRESENT)?.missing == 0 {
                self.mode.masked = false;
                break;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Queues `iterations` steps, and returns the field on which the kernel ran.
    fn step(&mut self, iterations: u64) -> Result<FieldId> {
        let (steps, travels) = (self.steps(iterations), self.settings.strategy == Strategy::Roundtrip);
        if travels {
            self.round_trips(steps)?;
        } else {
            self.program.operator.step(&mut *self.device, PRESENT, steps)?;
        }
        self.iteration += iterations;
        self.effort.stepped = true;
        self.effort.strategy = self.effort.strategy.max(Some(self.stepping_strategy()));
        Ok(if travels { TRAVELLING } else { PRESENT })
    }

    /// Iterations as a first port does them, with the field living on the host.
    fn round_trips(&mut self, steps: Steps) -> Result<()> {
        let (whole, stride) = (self.shape.whole(), self.settings.stride());
        self.allocate(TRAVELLING, self.shape)?;
        let mut host = self.host.take().map_or_else(|| Field::zeros(self.shape), Ok)?;
        if self.host_iteration.take() != Some(self.iteration) {
            self.device.read(PRESENT, whole, host.values_mut())?;
        }
        let end = self.iteration + steps.iterations;
        for first in (self.iteration..end).step_by(stride as usize) {
            self.device.write(TRAVELLING, 0, host.values())?;
            self.program.operator.step(&mut *self.device, TRAVELLING, Steps { first, iterations: stride, ..steps })?;
            self.device.copy(TRAVELLING, whole, PRESENT, 0, 0)?;
            self.device.read(PRESENT, whole, host.values_mut())?;
        }
        self.host = Some(host);
        self.host_iteration = Some(end);
        Ok(())
    }
}
