//! The engine thread's loop: take commands, do one batch of work, publish a frame.

mod lab;
mod motion;
mod setup;
mod showing;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use anyhow::Result;

use super::camera::Camera;
use super::channels::Channels;
use super::chores::Chores;
use super::explorer::Explorer;
use super::itinerary::Itinerary;
use super::pace::{Batches, Throttle};
use super::parity::{Checker, Comparison};
use super::treated::Treated;

use super::{Command, Pace, Sight, Spent, Stage, Update, Version};
use crate::engine::device::cpu::Cpu;
use crate::engine::device::{self, Device, DeviceChoice, DeviceInfo, Fallback};
use crate::engine::field::Field;
use crate::engine::limits::MAX_ITERATIONS;
use crate::engine::op::wgsl::Mark;
use crate::engine::{Error, ErrorKind, Settings, Strategy, spans};
use crate::report::bench;

/// A seek that takes longer than this shows where it has got to, this often.
const PROGRESS_PERIOD: Duration = Duration::from_millis(150);

pub struct Config {
    pub device: DeviceChoice,
    pub strategy: Strategy,
    pub workgroup: Option<[u32; 2]>,
    /// Of the parity check, where the user gave one.
    pub tolerance: Option<f64>,
    /// Running pauses once no cell changes by this much.
    pub until: Option<f64>,
    /// Whether the first step of each set-up is checked, until the user turns the check on or off.
    pub checks_once: bool,
}

pub enum Message {
    Command(Command),
    Compared(Comparison),
    Stop,
}

struct Worker<'a> {
    config: Config,
    inbox: Receiver<Message>,
    /// A message that a seek took from the inbox while checking for input. It is handled next.
    peeked: Option<Message>,
    report: &'a dyn Fn(Update),
    explorer: Explorer,
    stage: Stage,
    /// The last device that `d` tried, which it must get past if that failed.
    tried_device: Option<DeviceInfo>,
    itinerary: Itinerary,
    camera: Camera,
    red_and_blue: Option<[Arc<Field>; 2]>,
    channels: Option<Channels>,
    /// Whether the colour channels have fallen behind. They then catch up only when the run pauses.
    channels_lag: bool,
    /// Whether a seek has come since the change was last measured.
    has_jumped: bool,
    checker: Checker,
    /// The last accepted version of a user's kernel. It is kept while a built-in strategy is in use.
    version: Option<Version>,
    chores: Chores,
    sight: Option<Sight>,
    running: bool,
    converged: bool,
    largest_batch: u64,
    pace: Pace,
    batches: Batches,
    next_beat: Duration,
    statistics: Throttle,
    measuring: Throttle,
    /// When the last frame was made, and what its pictures cost.
    last_frame: (Duration, Duration),
    frame_is_owed: bool,
    changes: Vec<(u64, f64)>,
    spent: Spent,
}

fn open(choice: &DeviceChoice, report: &dyn Fn(Update)) -> Result<Box<dyn Device>> {
    match choice.resolve(Fallback::Software).and_then(|info| device::open(&info)) {
        Err(error) if *choice == DeviceChoice::Auto => {
            report(Update::Notice(format!("{error}; computing on the CPU")));
            Ok(Box::new(Cpu::new()))
        }
        opened => Ok(opened?),
    }
}

pub fn run(config: Config, inbox: Receiver<Message>, outbox: Sender<Message>, report: &dyn Fn(Update)) -> Result<()> {
    let device = open(&config.device, report)?;
    if config.device == DeviceChoice::Auto && device.info().adapter.is_none() {
        report(Update::Notice("no GPU is in use, so the CPU computes; `smooth-tui devices` says why".into()));
    }
    let mut itinerary = Itinerary::default();
    itinerary.answered = 1;
    let (start, smoothing) = loop {
        match inbox.recv()? {
            Message::Command(Command::Load(start, smoothing)) => break (start, smoothing),
            Message::Command(command) => itinerary.add(command),
            Message::Compared(_) | Message::Stop => return Ok(()),
        }
    };
    let settings =
        Settings { workgroup: config.workgroup, ..Settings::new(smoothing.program.clone(), config.strategy) };

    let treated = Treated::new(&smoothing, start.cells(), &start.extras)?;
    let mut explorer = Explorer::new(device, Arc::clone(start.cells()), settings, treated)?;
    explorer.show(&start);
    let mut worker = Worker {
        stage: Stage { loads: 1, iteration: 0, smoothing, setup: explorer.setup(None) },
        checker: Checker::new(config.tolerance, move |comparison| drop(outbox.send(Message::Compared(comparison))))?,
        config,
        inbox,
        peeked: None,
        report,
        explorer,
        tried_device: None,
        itinerary,
        camera: Camera::default(),
        red_and_blue: start.red_and_blue,
        channels: None,
        channels_lag: false,
        has_jumped: false,
        version: None,
        chores: Chores::default(),
        sight: None,
        running: false,
        converged: false,
        largest_batch: u64::MAX,
        pace: Pace::default(),
        batches: Batches::default(),
        next_beat: Duration::ZERO,
        statistics: Throttle::default(),
        measuring: Throttle::default(),
        last_frame: Default::default(),
        frame_is_owed: true,
        changes: Vec::new(),
        spent: Spent::default(),
    };
    worker.checker.checks_once = worker.config.checks_once;
    worker.restart_channels();
    worker.spent.loading = worker.take_spans()?;
    while worker.receive().is_continue() {
        worker.turn()?;
    }
    Ok(())
}

/// Returns an out-of-memory error as a value: it leaves the field intact, so the program can go on.
fn shortage_in(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome.map_err(anyhow::Error::downcast::<Error>) {
        Ok(()) => Ok(None),
        Err(Ok(error)) if error.kind() == ErrorKind::OutOfMemory => Ok(Some(error)),
        Err(Ok(error)) => Err(error.into()),
        Err(Err(error)) => Err(error),
    }
}

impl Worker<'_> {
    /// Takes all that has come, after waiting for as long as there is nothing to do.
    fn receive(&mut self) -> ControlFlow<()> {
        let has_chores = self.chores.peek().is_some() && !self.checker.is_judging();
        let mut message = self.peeked.take().or_else(|| {
            if !self.itinerary.is_idle() || ((self.frame_is_owed || has_chores) && self.sight.is_some()) {
                self.inbox.try_recv().ok()
            } else if self.running {
                self.inbox.recv_timeout(self.next_beat.saturating_sub(spans::now())).ok()
            } else {
                self.inbox.recv().ok()
            }
        });
        loop {
            match message {
                None => return ControlFlow::Continue(()),
                Some(Message::Stop) => return ControlFlow::Break(()),
                Some(Message::Command(command)) => self.itinerary.add(command),
                Some(Message::Compared(comparison)) => {
                    if let Some(check) = self.checker.accept(comparison, self.explorer.start().shape()) {
                        (self.report)(Update::Checked(Some(check)));
                        self.judge(if check.verdict.passed() { Mark::Right } else { Mark::Wrong });
                        self.frame_is_owed |= self.sight.is_some_and(|sight| sight.framing.with_error);
                    }
                }
            }
            message = self.inbox.try_recv().ok();
        }
    }

    fn turn(&mut self) -> Result<()> {
        let answered = self.itinerary.answered;
        while let Some(command) = self.itinerary.next() {
            self.obey(command)?;
        }
        self.frame_is_owed |= self.itinerary.answered > answered;
        self.plan_measuring();
        let moved = match self.itinerary.goal {
            Some(goal) => self.travel(goal),
            None if self.running && spans::now() >= self.next_beat => self.run_one_frame(),
            None => Ok(()),
        };
        if let Some(shortage) = shortage_in(moved)? {
            self.itinerary.goal = None;
            self.has_jumped = false;
            self.frame_is_owed = true;
            self.stop(format!("cannot go on: {shortage}"));
        }
        // A short replay would only flash earlier iterations on the screen.
        let is_hushed = self
            .itinerary
            .goal
            .is_some_and(|goal| !goal.by_steps && spans::now() < goal.since.max(self.last_frame.0) + PROGRESS_PERIOD);
        if self.frame_is_owed
            && !is_hushed
            && let Some(sight) = self.sight
        {
            self.publish(sight)?;
        }
        if self.itinerary.goal.is_none() && self.sight.is_some() {
            if let Some(shortage) = shortage_in(self.check())? {
                (self.checker.enabled, self.checker.checks_once) = (false, false);
                (self.report)(Update::CheckEnded(format!("cannot check parity: {shortage}")));
            }
            self.notice_recovery();
            // A verdict that is on its way is more pressing, and its threads would disturb the times.
            if !self.checker.is_judging() {
                self.do_chore()?;
                self.notice_recovery();
            }
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        if let Some(exam) = self.checker.examine(&mut self.explorer)? {
            self.judge(exam.mark());
            (self.report)(Update::Examined(Arc::new(exam)));
            self.frame_is_owed = true;
        }
        self.checker.sample(&mut self.explorer, self.running)
    }

    fn judge(&self, mark: Mark) {
        if self.stage.setup.version.is_some() {
            (self.report)(Update::Judged(self.stage.setup.clone(), mark));
        }
    }

    /// Heads for `iteration`, or the last one before it at which a dispatch ends.
    fn head_for(&mut self, iteration: u64, by_steps: bool) {
        let (iteration, stride) = (iteration.min(MAX_ITERATIONS), self.explorer.stride());
        self.itinerary.head_for(iteration - iteration % stride, self.explorer.iteration(), by_steps);
    }

    fn obey(&mut self, command: Command) -> Result<()> {
        let (destination, stride) = (self.itinerary.destination(self.explorer.iteration()), self.explorer.stride());
        match command {
            Command::Load(start, smoothing) => {
                self.red_and_blue = start.red_and_blue.clone();
                self.stage.loads += 1;
                self.sight = None;
                let is_same_shape = start.field.shape() == self.explorer.start().shape()
                    && smoothing.program.slices() == self.stage.smoothing.program.slices();
                match self.restart(Some(&start), smoothing) {
                    Err(error) if is_same_shape => {
                        (self.report)(Update::Refused(error));
                        self.restart(Some(&start), self.stage.smoothing.clone())?;
                    }
                    outcome => outcome?,
                }
            }
            Command::SetSmoothing(smoothing) => {
                if let Err(error) = self.restart(None, smoothing) {
                    (self.report)(Update::Refused(error));
                    self.restart(None, self.stage.smoothing.clone())?;
                }
            }
            Command::Kernel(kernel) => self.take_up(kernel)?,
            Command::NextStrategy => self.next_strategy()?,
            Command::NextDevice => match self.next_device() {
                Ok(()) => {
                    self.set_up_anew();
                    self.spent.loading = self.take_spans()?;
                }
                Err(error) => (self.report)(Update::Refused(error)),
            },
            Command::Run(running) => {
                self.running = running;
                self.next_beat = spans::now();
            }
            Command::SetPace(pace) => {
                self.pace = pace;
                self.next_beat = spans::now();
            }
            Command::SetUntil(until) => (self.config.until, self.converged) = (until, false),
            Command::LeaveStart if destination > 0 => {}
            Command::Step | Command::LeaveStart => self.head_for(destination + stride, true),
            Command::Back => self.head_for(destination.saturating_sub(1), false),
            Command::GoTo(iteration) => {
                if !iteration.is_multiple_of(stride) {
                    (self.report)(Update::Notice(format!("with STEPS = {stride} there is no iteration {iteration}")));
                }
                self.head_for(iteration, false);
            }
            Command::Cancel => self.has_jumped = false,
            Command::Parity(enabled) => {
                self.checker.enabled = enabled;
                self.checker.checks_once &= !enabled;
                self.forget_checks();
            }
            Command::Look(sight) => self.sight = Some(sight),
            Command::Capture(subject) => {
                let capture = self.capture(subject);
                (self.report)(Update::Captured(capture.map(Box::new)));
                // An export's readback would drown the frames' own in the timings.
                self.take_spans()?;
            }
            Command::Survey => {
                let device = self.explorer.device();
                (self.report)(Update::Surveyed(device.clone(), bench::ceilings(device)));
            }
        }
        Ok(())
    }

    fn stage(&self) -> Stage {
        Stage { iteration: self.explorer.iteration(), ..self.stage.clone() }
    }
}
