//! An engine that keeps its start, so that it can go back, change course and outlive its device.

use std::{borrow::Cow, ops::ControlFlow, sync::Arc, time::Instant};

use anyhow::Result;

use super::{
    Engine, Settings, Strategy, Watch,
    check::{Check, Verdict, sample_windows},
    history::History,
};
use crate::engine::{
    device::{Backend, DeviceFault, DeviceInfo, Slot, cpu::Cpu},
    field::{Field, Shape, Summary, Window},
    operator::Operator,
    spans::Span,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Start,
    Present,
}

/// Every method that meets a [`DeviceFault`] moves to the CPU, replays to the same iteration,
/// leaves a notice and tries again.
pub struct Explorer {
    engine: Engine,
    start: Arc<Field>,
    start_summary: Summary,
    /// As the user chose it. The engine's differs while it seeks, and for `auto`.
    strategy: Strategy,
    history: History,
    samples_taken: usize,
    notices: Vec<String>,
}

impl Explorer {
    pub fn new(backend: Box<dyn Backend>, start: Arc<Field>, settings: Settings) -> Result<Self> {
        let mut explorer = Self {
            strategy: settings.strategy,
            engine: Engine::new(backend, settings),
            history: History::new(start.shape()),
            start_summary: start.summary(),
            start,
            samples_taken: 0,
            notices: Vec::new(),
        };
        explorer.set_strategy(explorer.strategy);
        explorer.guarded(Self::load_start)?;
        Ok(explorer)
    }

    pub fn device(&self) -> &DeviceInfo {
        self.engine.device()
    }

    /// As it was chosen, which may be `auto`.
    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// What [`advance`](Self::advance) really runs: `fused` for `auto`, and for a `leap` that
    /// could not be right.
    pub fn strategy_used(&self) -> Strategy {
        self.engine.strategy_used()
    }

    pub fn iteration(&self) -> u64 {
        self.engine.iteration
    }

    /// Iterations that one launch makes. Multiples of it run fastest.
    pub fn depth(&self) -> u64 {
        self.engine.depth()
    }

    pub fn start(&self) -> &Arc<Field> {
        &self.start
    }

    pub fn start_summary(&self) -> &Summary {
        &self.start_summary
    }

    /// Runs `iterations` more. With `measure`, the last is a step of its own, and its largest
    /// change is returned.
    pub fn advance(&mut self, iterations: u64, measure: bool) -> Result<Option<f64>> {
        let target = self.iteration() + iterations;
        self.guarded(|this| {
            let measured = u64::from(measure && target > this.iteration());
            this.engine.ran = None;
            this.run_to(target - measured, &mut |_| ControlFlow::Continue(()))?;
            let rows = 0..this.engine.shape.rows;
            Ok(if measured > 0 { this.engine.advance_measured(1, 1, rows)?.pop() } else { None })
        })
    }

    /// Goes to any iteration by the fastest way. If `watch` calls it off, the field stays at the
    /// iteration that it had reached.
    pub fn seek(&mut self, target: u64, watch: Watch) -> Result<()> {
        self.guarded(|this| this.seek_unguarded(target, watch))
    }

    /// Goes back to iteration 0 under another operator.
    pub fn set_operator(&mut self, operator: Operator) -> Result<()> {
        self.engine.settings.operator = operator;
        self.set_start(Arc::clone(&self.start))
    }

    /// Goes to iteration 0 of another field.
    pub fn set_start(&mut self, start: Arc<Field>) -> Result<()> {
        if !Arc::ptr_eq(&start, &self.start) {
            self.start_summary = start.summary();
        }
        self.history = History::new(start.shape());
        self.start = start;
        (self.engine.iteration, self.engine.batch) = (0, 0);
        self.engine.plans.clear();
        self.guarded(Self::load_start)
    }

    pub fn set_strategy(&mut self, strategy: Strategy) {
        self.strategy = strategy;
        self.engine.set_strategy(if strategy == Strategy::Auto { Strategy::Fused } else { strategy });
    }

    /// Moves the field, at its iteration, to another device. After an error it is where it was.
    pub fn set_device(&mut self, backend: Box<dyn Backend>) -> Result<()> {
        let present = self.read(self.start.shape().whole())?;
        let moved = Engine::new(backend, self.engine.settings.clone());
        let former = std::mem::replace(&mut self.engine, moved);
        let arrived = self.load_start().and_then(|()| self.engine.write_rows(0, present.values()));
        match arrived {
            Ok(()) => self.engine.iteration = former.iteration,
            Err(_) => self.engine = former,
        }
        arrived
    }

    /// `window` at `pixels`, reduced on the device. See [`Field::preview`].
    pub fn preview(&mut self, moment: Moment, window: Window, pixels: Shape) -> Result<Field> {
        let slot = if moment == Moment::Start { Slot::Start } else { Slot::Field };
        self.guarded(|this| this.engine.preview_slot(slot, window, pixels))
    }

    /// The exact cells of the present iteration.
    pub fn read(&mut self, window: Window) -> Result<Field> {
        self.guarded(|this| this.engine.read(window))
    }

    pub fn summary(&mut self) -> Result<Summary> {
        self.guarded(|this| this.engine.summary())
    }

    /// See [`Backend::histogram`].
    pub fn histogram(&mut self, moment: Moment, low: f32, high: f32) -> Result<Vec<u64>> {
        let slot = if moment == Moment::Start { Slot::Start } else { Slot::Field };
        self.guarded(|this| {
            let [low, high] = [low, high].map(|end| (f64::from(end) * this.engine.scale) as f32);
            this.engine.backend.histogram(slot, low, high)
        })
    }

    /// Runs a few iterations on a copy of the present, with the chosen strategy, and reads what
    /// is needed to judge them. On a large field each sample looks at another window.
    pub fn parity_sample(&mut self, tolerance: Option<f64>) -> Result<ParitySample> {
        self.samples_taken += 1;
        self.guarded(|this| {
            let engine = &mut this.engine;
            // Enough for a leap to use its coarse grid, and little enough for the reference.
            let leap = engine.plan((128 / engine.settings.operator.radius().max().max(1)).max(1) as u64);
            let check = Check {
                operator: engine.settings.operator.clone(),
                shape: engine.shape,
                iterations: leap.as_ref().map_or(engine.depth(), |leap| leap.filter.iterations),
                masked: engine.masked,
                magnitude: engine.input.magnitude(),
                tolerance,
                uncut: leap.as_ref().is_some_and(|leap| leap.uncut),
            };
            let whole = engine.shape.whole();
            let windows = if check.windows(&[], 0.25) == [whole] {
                vec![whole]
            } else {
                sample_windows(engine.shape, &engine.backend.seams(Slot::Field))
            };
            let window = windows[(this.samples_taken - 1) % windows.len()];

            // This is no part of the run, so its spans stay out of the timings.
            let earlier = engine.take_spans()?;
            let before = check.gather(window, |part| engine.read(part))?;
            engine.duplicate(Slot::Field, Slot::Trial)?;
            match &leap {
                Some(leap) => engine.leap_once(Slot::Trial, leap)?,
                None => engine.backend.step(Slot::Trial, engine.kernel(), check.iterations)?,
            }
            let after = engine.read_slot(Slot::Trial, window)?;
            engine.take_spans()?;
            engine.spans = earlier;
            Ok(ParitySample { from: engine.iteration, window, check, before, after })
        })
    }

    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.guarded(|this| this.engine.take_spans())
    }

    /// What the user should be told, such as a move to the CPU.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    fn load_start(&mut self) -> Result<()> {
        self.engine.load_part(Cow::Borrowed(&self.start), self.start_summary)?;
        self.engine.duplicate(Slot::Field, Slot::Start)
    }

    fn seek_unguarded(&mut self, target: u64, watch: Watch) -> Result<()> {
        self.engine.set_strategy(Strategy::Auto);
        let arrived = self.rewind_for(target).and_then(|()| self.run_to(target, watch));
        self.set_strategy(self.strategy);
        arrived
    }

    /// Goes back as far as the best starting point for `target`.
    fn rewind_for(&mut self, target: u64) -> Result<()> {
        let engine = &mut self.engine;
        // One leap from the start costs no more than one from here, and gathers no error.
        let in_one_leap = target > 0
            && engine.input.missing == 0
            && engine.plan(target).is_some_and(|leap| leap.filter.iterations == target && leap.bands.max() == 0);
        let checkpoint = self.history.before(target).filter(|_| !in_one_leap);
        let kept = checkpoint.map_or(0, |(iteration, _)| *iteration);
        if engine.iteration == target || (!in_one_leap && (kept..=target).contains(&engine.iteration)) {
            return Ok(());
        }
        match checkpoint {
            Some((_, field)) => {
                engine.iteration = kept;
                engine.write_rows(0, field.values())
            }
            None => engine.return_to(Slot::Start, 0),
        }
    }

    /// Advances to `target`, pausing for checkpoints on the way.
    fn run_to(&mut self, target: u64, watch: Watch) -> Result<()> {
        while self.engine.iteration < target {
            let (mut due, mut flow, mut last) = (false, ControlFlow::Continue(()), Instant::now());
            self.engine.advance_watched(target - self.engine.iteration, &mut |iteration| {
                due = self.history.is_due(iteration, std::mem::replace(&mut last, Instant::now()).elapsed());
                flow = watch(iteration);
                if due { ControlFlow::Break(()) } else { flow }
            })?;
            if due {
                self.history.keep(self.engine.iteration, self.engine.read(self.engine.shape.whole())?);
            }
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn guarded<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let iteration = self.iteration();
        let error = match work(self) {
            Err(error) if error.is::<DeviceFault>() => error,
            done => return done,
        };
        self.notices.push(format!("{error}; carrying on from iteration {iteration} on the CPU"));
        self.engine = Engine::new(Box::new(Cpu::new()), self.engine.settings.clone());
        self.load_start()?;
        self.seek_unguarded(iteration, &mut |_| ControlFlow::Continue(()))?;
        work(self)
    }
}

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
        self.check.compare(self.window, &self.before, &self.after)
    }
}
