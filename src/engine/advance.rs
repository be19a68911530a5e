//! Advancing the field: by steps in batches, or by leaps.

use std::{
    ops::{ControlFlow, Range},
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{Engine, Strategy, Watch};
use crate::engine::{
    device::{Kernel, Slot},
    field::{Field, Shape, Window},
    operator::{
        Missing,
        leap::{self, Leap},
    },
    spans::{self, Span, Work},
};

/// Short enough for keys to stay live, and long enough to hide the wait between batches.
const BATCH_TIME: Duration = Duration::from_millis(40);

impl Engine {
    /// Runs `iterations` more, and waits until the device is done.
    pub fn advance(&mut self, iterations: u64) -> Result<()> {
        self.advance_watched(iterations, &mut |_| ControlFlow::Continue(()))
    }

    /// As [`advance`](Self::advance), but stops early if `watch` says so.
    pub fn advance_watched(&mut self, iterations: u64, watch: Watch) -> Result<()> {
        let target = self.iteration + iterations;
        self.timed(|engine| {
            while engine.iteration < target {
                let left = target - engine.iteration;
                let flow = match engine.plan(left) {
                    Some(leap) => engine.leap(&leap, watch)?,
                    None => engine.step_in_batches(left, watch)?,
                };
                if flow.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Steps `iterations` times, and returns the largest change in `rows` made by each of the
    /// last `measured`, with one readback for all.
    pub fn advance_measured(&mut self, iterations: u64, measured: u64, rows: Range<usize>) -> Result<Vec<f64>> {
        self.timed(|engine| {
            let target = engine.iteration + iterations - measured;
            while engine.iteration < target {
                let _ = engine.step_in_batches(target - engine.iteration, &mut |_| ControlFlow::Continue(()))?;
            }
            for _ in 0..measured {
                let stepped = engine.step(1)?;
                engine.backend.record_change(stepped, rows.clone())?;
            }
            Ok(engine.backend.take_changes()?.iter().map(|&change| f64::from(change) / engine.scale).collect())
        })
    }

    /// The strategy that has done the work so far, or that would step next. Never `auto`.
    pub fn strategy_used(&self) -> Strategy {
        self.ran.unwrap_or_else(|| self.stepping_strategy())
    }

    /// Iterations that one launch makes. Multiples of it run fastest.
    pub fn depth(&self) -> u64 {
        if self.kernel() == Kernel::Fused { self.backend.costs(self.shape).depth.max(1) as u64 } else { 1 }
    }

    fn stepping_strategy(&self) -> Strategy {
        match self.settings.strategy {
            Strategy::Roundtrip => Strategy::Roundtrip,
            _ if self.needs_f64() => Strategy::Naive,
            chosen => chosen.stepping(),
        }
    }

    pub(super) fn kernel(&self) -> Kernel {
        match self.stepping_strategy() {
            Strategy::Roundtrip | Strategy::Naive => Kernel::Naive,
            Strategy::Tiled => Kernel::Tiled,
            _ => Kernel::Fused,
        }
    }

    /// Adds to the compute time that from the first submission of `work` until its end, less what
    /// the host spent compiling and planning in between.
    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (called, earlier) = (spans::now(), self.spans.len());
        let result = work(self)?;
        let end = spans::now();
        self.spans.extend(self.backend.take_spans()?);
        let (host, device): (Vec<&Span>, Vec<&Span>) =
            self.spans[earlier..].iter().partition(|span| span.work == Work::Host);
        let start = device.iter().map(|span| span.start).filter(|&start| start >= called).min().unwrap_or(called);
        let preparing = host.iter().filter(|span| span.start >= start).map(|span| span.duration);
        self.compute += end.saturating_sub(start + preparing.sum());
        Ok(result)
    }

    /// The leap to take towards `iterations`, if the strategy calls for one.
    pub(super) fn plan(&mut self, iterations: u64) -> Option<Leap> {
        let strategy = self.settings.strategy;
        if self.masked || !matches!(strategy, Strategy::Auto | Strategy::Leap) {
            return None;
        }
        let (operator, costs) = (&self.settings.operator, self.backend.costs(self.shape));
        let known = self.plans.iter().position(|(planned, _)| *planned == iterations).unwrap_or_else(|| {
            let plan = || leap::plan(operator, self.shape, iterations, &costs);
            self.plans.truncate(15);
            self.plans.insert(0, (iterations, spans::host_phase(&mut self.spans, "plan", plan)));
            0
        });
        let stepping = costs.stepping(&operator.fitted(self.shape), self.shape.cells(), iterations) / iterations as f64;
        let wanted = |leap: &&Leap| leap.cost < stepping || strategy == Strategy::Leap;
        self.plans[known].1.as_ref().filter(wanted).cloned()
    }

    fn leap(&mut self, leap: &Leap, watch: Watch) -> Result<ControlFlow<()>> {
        for _ in 0..leap.repeats {
            self.leap_once(Slot::Field, leap)?;
            self.backend.finish()?;
            self.iteration += leap.filter.iterations;
            (self.ran, self.uncut) = (Some(Strategy::Leap), self.uncut || leap.uncut);
            if watch(self.iteration).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The two ends of an axis are joined into one small field and stepped. What goes wrong at
    /// the joint does not get as far as the outer halves, which are copied back.
    pub(super) fn leap_once(&mut self, slot: Slot, leap: &Leap) -> Result<()> {
        let Shape { rows, cols } = self.shape;
        let axes = [(Slot::RowBands, leap.bands.y, rows), (Slot::ColBands, leap.bands.x, cols)];
        let axes = axes.into_iter().filter(|&(_, band, _)| band > 0);
        let strip = |bands: Slot, first: usize, count: usize| match bands {
            Slot::RowBands => Window::new(first..first + count, 0..cols),
            _ => Window::new(0..rows, first..first + count),
        };
        let backend = &mut self.backend;
        for (bands, band, len) in axes.clone() {
            backend.allocate(bands, strip(bands, 0, 4 * band).shape())?;
            for (from, to) in [(0, 0), (len - 2 * band, 2 * band)] {
                let target = strip(bands, to, 0);
                backend.copy(slot, strip(bands, from, 2 * band), bands, target.row, target.col)?;
            }
            backend.step(bands, Kernel::Fused, leap.filter.iterations)?;
        }
        backend.filter(slot, &leap.filter)?;
        for (bands, band, len) in axes {
            for (from, to) in [(0, 0), (3 * band, len - band)] {
                let target = strip(bands, to, 0);
                backend.copy(bands, strip(bands, from, band), slot, target.row, target.col)?;
            }
        }
        Ok(())
    }

    /// Returns early once `fill` has closed every hole, since the rest may then leap.
    fn step_in_batches(&mut self, iterations: u64, watch: Watch) -> Result<ControlFlow<()>> {
        let target = self.iteration + iterations;
        let depth = self.depth();
        while self.iteration < target {
            let count = self.batch.max(depth).min(target - self.iteration);
            let start = Instant::now();
            self.step(count)?;
            self.backend.finish()?;
            if count >= self.batch {
                let fitting = count as f64 * BATCH_TIME.div_duration_f64(start.elapsed()).min(16.0);
                self.batch = fitting as u64 / depth * depth;
            }
            if watch(self.iteration).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            let filling = self.masked && self.settings.operator.missing == Missing::Fill;
            if filling && self.backend.summarize(Slot::Field)?.missing == 0 {
                self.set_masked(false)?;
                break;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Queues `iterations` steps, and returns the slot in which the kernel ran.
    fn step(&mut self, iterations: u64) -> Result<Slot> {
        let strategy = self.stepping_strategy();
        let stepped = if strategy == Strategy::Roundtrip {
            (0..iterations).try_for_each(|_| self.round_trip())?;
            Slot::Travelling
        } else {
            self.backend.step(Slot::Field, self.kernel(), iterations)?;
            Slot::Field
        };
        self.iteration += iterations;
        self.ran = self.ran.or(Some(strategy));
        Ok(stepped)
    }

    /// One iteration as a first port does it, with the field living on the host.
    fn round_trip(&mut self) -> Result<()> {
        let whole = self.shape.whole();
        let mut host = match self.travelling.take() {
            Some(host) => host,
            None => {
                let mut host = Field::zeros(self.shape)?;
                self.backend.read(Slot::Field, whole, host.values_mut())?;
                host
            }
        };
        self.backend.allocate(Slot::Travelling, self.shape)?;
        self.backend.write(Slot::Travelling, 0, host.values())?;
        self.backend.step(Slot::Travelling, Kernel::Naive, 1)?;
        self.backend.copy(Slot::Travelling, whole, Slot::Field, 0, 0)?;
        self.backend.read(Slot::Field, whole, host.values_mut())?;
        self.travelling = Some(host);
        Ok(())
    }
}
