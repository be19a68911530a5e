//! A session that keeps its start, so that it can go back, change course and outlive its device.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::history::History;

use super::smoothing::Smoothing;
use super::treated::Treated;
use super::{Setup, Start, Version};
use crate::engine::device::cpu::Cpu;
use crate::engine::device::{Device, DeviceInfo};
use crate::engine::field::{Field, FieldTraits, Shape, Summary, Window};
use crate::engine::op::Profile;
use crate::engine::op::wgsl::UserKernel;
use crate::engine::request::Product;
use crate::engine::session::{Moment, ParitySample, Watch, unwatched};
use crate::engine::spans::Span;
use crate::engine::{Error, ErrorKind, Result, Session, Settings, Strategy};

/// The longest time for one leap. Keys wait for it to end, but longer leaps are much more efficient.
const LONGEST_LEAP: Duration = Duration::from_millis(250);

/// Beyond this radius, in cells, a leap makes even one iteration several times as fast as a step does.
const WIDEST_STEP: usize = 32;

/// Every method that meets a failing GPU moves to the CPU, replays to the same iteration, leaves a
/// notice and tries again. A user's kernel that cannot go on gives way to a built-in one likewise.
pub struct Explorer {
    session: Session,
    start: Arc<Field>,
    start_summary: Summary,
    /// Where `start` is a volume, the slice that is on show.
    shown: Option<ShownSlice>,
    /// Where the session's own field is not the result.
    treated: Option<Treated>,
    /// As the user chose it. The session's differs while it seeks, and for `auto`.
    strategy: Strategy,
    /// Whether `auto` leaps through single iterations too.
    is_too_wide_to_step: bool,
    history: History,
    samples_taken: usize,
    notices: Vec<String>,
    /// Why the user's kernel was given up, until that has been told.
    dropped: Option<Error>,
}

struct ShownSlice {
    number: usize,
    start: Arc<Field>,
    summary: Summary,
}

impl Explorer {
    pub fn new(
        device: Box<dyn Device>,
        start: Arc<Field>,
        settings: Settings,
        treated: Option<Treated>,
    ) -> Result<Self> {
        let mut explorer = Self {
            strategy: settings.strategy,
            is_too_wide_to_step: false,
            session: Session::new(device, settings),
            history: History::new(start.shape()),
            start_summary: start.summary(),
            start,
            shown: None,
            treated,
            samples_taken: 0,
            notices: Vec::new(),
            dropped: None,
        };
        explorer.choose_rung();
        explorer.guarded(0, Self::load_start)?;
        Ok(explorer)
    }

    pub fn device(&self) -> &DeviceInfo {
        self.session.device()
    }

    /// As it was chosen. That may be `auto`, unless `auto` comes to a leap.
    pub fn strategy(&self) -> Strategy {
        if self.strategy == Strategy::Auto && self.is_too_wide_to_step { Strategy::Leap } else { self.strategy }
    }

    fn fastest_strategy(&self) -> Strategy {
        Strategy::Auto.on(FieldTraits::of(self.start.values(), &self.start_summary))
    }

    fn choose_rung(&mut self) {
        let program = &self.session.settings().program;
        let is_wide = matches!(program.profile, Profile::Separable(_)) && program.radius.max() > WIDEST_STEP;
        self.is_too_wide_to_step = is_wide && self.fastest_strategy().may_leap();
        if self.kernel().is_none() {
            self.session.set_strategy(self.strategy().rung());
        }
    }

    /// What [`advance`](Self::advance) really runs.
    pub fn strategy_used(&self) -> Strategy {
        self.session.strategy_used()
    }

    /// Assumes that a strategy other than `auto` runs as it was asked for. The first step corrects that.
    pub fn setup(&self, version: Option<&Version>) -> Setup {
        let strategy = self.strategy();
        let stepping = if strategy == Strategy::Auto { self.strategy_used() } else { strategy };
        let version = self.kernel().and(version).cloned();
        Setup { device: self.device().clone(), strategy, stepping, version }
    }

    pub fn iteration(&self) -> u64 {
        self.session.iteration()
    }

    /// Iterations that one launch makes. Multiples of it run fastest.
    pub fn depth(&self) -> u64 {
        self.session.depth()
    }

    /// The iterations of which every advance must be a multiple.
    pub fn stride(&self) -> u64 {
        self.session.settings().stride()
    }

    pub fn kernel(&self) -> Option<&Arc<UserKernel>> {
        self.session.settings().kernel()
    }

    /// Iteration 0 of the slice that is shown.
    pub fn start(&self) -> &Arc<Field> {
        self.shown.as_ref().map_or(&self.start, |shown| &shown.start)
    }

    pub fn start_summary(&self) -> &Summary {
        self.shown.as_ref().map_or(&self.start_summary, |shown| &shown.summary)
    }

    /// Whether what is shown comes from a run, and not from the session.
    pub fn is_treated(&self) -> bool {
        self.treated.is_some()
    }

    pub fn holds(&self, cells: &Arc<Field>) -> bool {
        Arc::ptr_eq(cells, &self.start)
    }

    /// Turns to the slice of its volume that `start` is, if it is one.
    pub fn show(&mut self, start: &Start) {
        let Some((_, number)) = start.volume else { return };
        self.shown = Some(ShownSlice { number, start: Arc::clone(&start.field), summary: start.field.summary() });
        self.session.set_page(number);
    }

    /// Runs `iterations` more. With `measure`, the last is a step of its own, and its largest
    /// change is returned.
    pub fn advance(&mut self, iterations: u64, measure: bool) -> Result<Option<f64>> {
        let target = self.iteration() + iterations;
        let measured = measure && iterations > 0 && self.stride() == 1;
        self.guarded(self.iteration(), |this| {
            this.session.take_effort();
            this.run_to(target - u64::from(measured), &mut unwatched)?;
            let rows = 0..this.start.shape().rows;
            if measured { this.session.advance_measured(1, rows, &mut unwatched) } else { Ok(None) }
        })
    }

    /// Goes to any iteration by the fastest way. If `watch` calls it off, the field stays at the
    /// iteration that it had reached.
    pub fn seek(&mut self, target: u64, watch: Watch) -> Result<()> {
        self.guarded(self.iteration(), |this| this.seek_unguarded(target, watch))
    }

    /// Goes to iteration 0 under `smoothing`, of another field if there is a `start`.
    pub fn start_over(&mut self, start: Option<&Start>, smoothing: &Arc<Smoothing>) -> Result<()> {
        let extras = start.map(|start| &start.extras).or(self.treated.as_ref().map(|treated| &treated.extras));
        let (start, extras) = (start.map(Start::cells), extras.cloned().unwrap_or_default());
        self.treated = Treated::new(smoothing, start.unwrap_or(&self.start), &extras)?;
        let (program, kernel) = (smoothing.program.clone(), self.kernel().cloned());
        self.session.configure(Settings { program, ..self.session.settings().clone() }.with_kernel(kernel));
        if let Some(start) = start
            && !self.holds(start)
        {
            self.start = Arc::clone(start);
            self.start_summary = start.summary();
            self.shown = None;
        }
        self.choose_rung();
        self.rewind()
    }

    fn rewind(&mut self) -> Result<()> {
        self.history = History::new(self.start.shape());
        self.guarded(0, Self::load_start)
    }

    /// Keeps the field, unless a user's kernel made it: then it goes back to iteration 0.
    pub fn set_strategy(&mut self, strategy: Strategy) -> Result<()> {
        let had_kernel = self.kernel().is_some();
        self.use_built_in(strategy);
        if had_kernel { self.rewind() } else { Ok(()) }
    }

    /// Goes back to iteration 0 with a user's kernel. After an error all is as it was.
    pub fn set_kernel(&mut self, kernel: &Arc<UserKernel>, strategy: Strategy) -> Result<()> {
        let settings = Settings { strategy, ..self.session.settings().clone() }.with_kernel(Some(Arc::clone(kernel)));
        self.session.ensure_can_take(&settings)?;
        self.strategy = Strategy::Custom;
        self.session.configure(settings);
        self.rewind()
    }

    fn use_built_in(&mut self, strategy: Strategy) {
        self.strategy = strategy;
        self.session.configure(
            Settings { strategy: self.strategy().rung(), ..self.session.settings().clone() }.with_kernel(None),
        );
    }

    /// Moves the field, at its iteration, to another device. After an error it is where it was.
    pub fn set_device(&mut self, device: Box<dyn Device>) -> Result<()> {
        let present = self.ask(|session| session.read(Moment::Present, session.shape().whole()))?;
        let moved = Session::new(device, self.session.settings().clone());
        let former = std::mem::replace(&mut self.session, moved);
        let arrived = self.load_start().and_then(|()| self.session.write_rows(former.iteration(), 0, present.values()));
        if arrived.is_err() {
            self.session = former;
        }
        arrived
    }

    /// Asks `question` of the session that has the values of `moment`, and of the moment that they are there.
    pub fn look<T>(
        &mut self,
        moment: Moment,
        mut question: impl FnMut(&mut Session, Moment) -> Result<T>,
    ) -> Result<T> {
        if moment == Moment::Start && self.treated.as_ref().is_some_and(Treated::starts_as_read) {
            return self.ask(|session| question(session, moment));
        }
        let iterations = if moment == Moment::Start { 0 } else { self.iteration() };
        match self.view(iterations, Product::Smooth)? {
            Some(view) => question(view, Moment::Present),
            None => self.ask(|session| question(session, moment)),
        }
    }

    /// `None` where the session has it. A result that cannot be had gives way to the start, with a notice.
    fn view(&mut self, iterations: u64, product: Product) -> Result<Option<&mut Session>> {
        let Some(treated) = &mut self.treated else { return Ok(None) };
        let refusal = treated.view(&self.session, iterations, product).err();
        let view = treated.view(&self.session, if refusal.is_some() { 0 } else { iterations }, product)?;
        self.notices.extend(refusal.map(|error| format!("the picture is that of iteration 0, since {error}")));
        view.set_page(self.shown.as_ref().map_or(0, |shown| shown.number));
        Ok(Some(view))
    }

    /// `window` at `pixels`, reduced on the device. See [`Field::preview`].
    pub fn preview(&mut self, moment: Moment, window: Window, pixels: Shape) -> Result<Field> {
        if self.treated.as_ref().is_some_and(Treated::is_cyclic) {
            return Ok(self.read(moment, window)?.sampled(window.shape().whole(), pixels));
        }
        self.look(moment, |session, moment| session.preview(moment, window, pixels))
    }

    /// The same of what has been removed, where that is not just the start less the present.
    pub fn preview_removed(&mut self, window: Window, pixels: Shape) -> Result<Option<Field>> {
        let view = self.view(self.iteration(), Product::Removed)?;
        view.map(|view| view.preview(Moment::Present, window, pixels)).transpose()
    }

    /// The exact cells.
    pub fn read(&mut self, moment: Moment, window: Window) -> Result<Field> {
        let cells = self.in_volume(window);
        self.look(moment, |session, moment| session.read(moment, cells))
    }

    /// The exact cells of the whole field, or of the whole volume.
    pub fn read_all(&mut self) -> Result<Field> {
        self.look(Moment::Present, |session, moment| session.read(moment, session.shape().whole()))
    }

    /// Where `window` of the slice on show lies in the field.
    fn in_volume(&self, window: Window) -> Window {
        Window {
            row: window.row + self.shown.as_ref().map_or(0, |shown| shown.number * shown.start.shape().rows),
            ..window
        }
    }

    /// See [`Session::parity_sample`].
    pub fn parity_sample(&mut self, tolerance: Option<f64>) -> Result<ParitySample> {
        let turn = self.samples_taken;
        self.samples_taken += 1;
        self.ask(|session| session.parity_sample(turn, tolerance))
    }

    /// Why the user's kernel has been given up, if it has since the last call.
    pub fn take_dropped(&mut self) -> Option<Error> {
        self.dropped.take()
    }

    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.ask(Session::take_spans)
    }

    /// What the user should be told, such as a move to the CPU.
    pub fn take_notices(&mut self) -> Vec<String> {
        [std::mem::take(&mut self.notices), self.session.take_notices()].concat()
    }

    fn load_start(&mut self) -> Result<()> {
        self.session.set_patience(LONGEST_LEAP);
        let component = self
            .treated
            .as_ref()
            .and_then(|treated| treated.component.as_ref())
            .map(|(cells, summary)| (cells, *summary));
        let (start, summary) = component.unwrap_or((&self.start, self.start_summary));
        self.session.load(Cow::Borrowed(start), summary)?;
        self.session.set_page(self.shown.as_ref().map_or(0, |shown| shown.number));
        self.session.checkpoint(Moment::Start)
    }

    fn seek_unguarded(&mut self, target: u64, watch: Watch) -> Result<()> {
        if self.kernel().is_some() {
            return self.rewind_for(target).and_then(|()| self.run_to(target, watch));
        }
        self.session.set_strategy(self.fastest_strategy());
        let arrived = self.rewind_for(target).and_then(|()| self.run_to(target, watch));
        self.use_built_in(self.strategy);
        arrived
    }

    /// Goes back as far as the best starting point for `target`.
    fn rewind_for(&mut self, target: u64) -> Result<()> {
        let present = self.session.iteration();
        if present == target {
            return Ok(());
        }
        // One leap from the start costs no more than one from here, and gathers no error.
        if self.session.leaps_at_once(target) {
            return self.session.restore(Moment::Start);
        }
        match self.history.before(target) {
            Some((kept, _)) if (*kept..target).contains(&present) => Ok(()),
            Some((kept, field)) => self.session.write_rows(*kept, 0, field.values()),
            None if present < target => Ok(()),
            None => self.session.restore(Moment::Start),
        }
    }

    /// Advances to `target`, pausing for checkpoints on the way.
    fn run_to(&mut self, target: u64, watch: Watch) -> Result<()> {
        let mut flow = ControlFlow::Continue(());
        while self.session.iteration() < target && flow.is_continue() {
            let mut is_due = false;
            let mut last = Instant::now();
            let before = self.session.iteration();
            self.session.advance(target - before, &mut |iteration| {
                let spent = std::mem::replace(&mut last, Instant::now()).elapsed();
                is_due = iteration > before && self.history.is_due(iteration, spent);
                flow = watch(iteration);
                if is_due { ControlFlow::Break(()) } else { flow }
            })?;
            if is_due {
                self.keep_checkpoint()?;
            }
        }
        Ok(())
    }

    fn keep_checkpoint(&mut self) -> Result<()> {
        match self.session.read(Moment::Present, self.start.shape().whole()) {
            Ok(field) => self.history.keep(self.session.iteration(), field),
            // Checkpoints only save time, so they are dropped when memory is short.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => self.history.give_up(),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Calls the session, and recovers if the GPU fails. `question` must leave the field as it is.
    pub fn ask<T>(&mut self, mut question: impl FnMut(&mut Session) -> Result<T>) -> Result<T> {
        self.guarded(self.iteration(), |this| question(&mut this.session))
    }

    /// Does `work`, which starts from `iteration`, on the CPU if the GPU fails at it.
    fn guarded<T>(&mut self, iteration: u64, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let has_kernel = self.kernel().is_some();
        let ends_kernel =
            |error: &Error| error.diagnostic().is_some() || (has_kernel && error.kind() == ErrorKind::InvalidInput);
        let error = match work(self) {
            Err(error) if error.is_gpu_failure() || ends_kernel(&error) => error,
            done => return done,
        };
        let mut notice = Some(format!("{error}; carrying on from iteration {iteration} on the CPU"));
        if has_kernel || ends_kernel(&error) {
            self.use_built_in(Strategy::Auto);
            self.history = History::new(self.start.shape());
            self.dropped = Some(error);
            notice = None;
            if self.load_start().is_ok() {
                return self.seek_unguarded(iteration, &mut unwatched).and_then(|()| work(self));
            }
        }
        let on_cpu = Session::new(Box::new(Cpu::new()), self.session.settings().clone());
        let failed = std::mem::replace(&mut self.session, on_cpu);
        if let Err(shortage) = self.load_start() {
            // A GPU that is merely full can still show the field.
            self.session = failed;
            return Err(shortage);
        }
        drop(failed);
        self.notices.extend(notice);
        self.seek_unguarded(iteration, &mut unwatched)?;
        work(self)
    }
}
