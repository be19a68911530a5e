//! News from the other threads: files that have been read, and the engine's reports.

use std::sync::Arc;

use anyhow::Result;

use crate::engine::device::DeviceInfo;
use crate::engine::spans::Span;
use crate::format::{ChoiceNeeded, Dataset, Selection};
use crate::report::profile::Ceilings;
use crate::tui::app::{App, Changes, Effect, Loaded, Overlay, Parity, Samples, Timings, Tone, Trial, Viewport, Wanted};
use crate::tui::live::{Command, Frame, Setup, Update};

impl App {
    pub(super) fn on_opened(&mut self, source: Result<Dataset>) {
        let source = match source {
            Ok(source) => source,
            Err(error) => return self.cannot_open(error),
        };
        self.message.take_if(|(tone, _)| *tone == Tone::Plain);
        match source.select_one(&self.options.choice_for(source.origin())) {
            Ok(selection) => self.load(selection),
            Err(error) => match error.downcast_ref() {
                Some(ChoiceNeeded::Field { choices, .. }) => {
                    self.overlay = Some(Overlay::Picker { choices: choices.clone(), source, selected: 0 });
                    self.is_opening = false;
                    self.replay_early_keys();
                }
                _ => self.cannot_open(error),
            },
        }
    }

    /// Ends the program only if there is no field to stay with.
    pub(super) fn cannot_open(&mut self, error: anyhow::Error) {
        if self.layer.is_some() {
            self.give_up_opening();
            self.complain(&error);
        } else {
            self.effects.push(Effect::Fail(error));
        }
    }

    /// The keys that were meant for the other input are dropped.
    pub(super) fn give_up_opening(&mut self) {
        self.is_opening = false;
        self.early_keys.clear();
        self.give_up_reading();
    }

    /// Whatever is being read will be ignored when it comes.
    pub(super) fn give_up_reading(&mut self) {
        self.ticket.0 += 1;
        self.loading = None;
        self.load_next = None;
        self.smoothing = self.smoothing_before.take().or(self.smoothing.take());
    }

    /// One layer is read at a time; of those asked for meanwhile, only the last matters.
    pub(super) fn load(&mut self, selection: Selection) {
        if self.loading.is_some() {
            self.load_next = Some(selection);
        } else {
            let origin = selection.dataset().origin();
            let (choice, given) = (self.options.choice_for(origin), self.options.request_for(origin));
            let (request, fallback) = match (&self.layer, &self.smoothing) {
                (Some(layer), Some(edited))
                    if self.smoothing_is_edited && !self.is_opening && layer.origin() == origin =>
                {
                    let is_other_field = layer.selection.variable().name != selection.variable().name;
                    (edited.request.clone(), is_other_field.then_some(given))
                }
                _ => (given, None),
            };
            self.loading = Some(selection.clone());
            self.effects.push(Effect::Load(self.ticket, Box::new(Wanted { selection, choice, request, fallback })));
        }
    }

    pub(super) fn on_loaded(&mut self, loaded: Result<Box<Loaded>>) {
        self.loading = None;
        if let Some(next) = self.load_next.take() {
            return self.load(next);
        }
        let Loaded { layer, start, smoothing, notices } = match loaded {
            Ok(loaded) => *loaded,
            Err(error) => return self.cannot_open(error),
        };
        let layer = Arc::new(layer);
        self.smoothing_before = None;
        let is_other_input = std::mem::take(&mut self.is_opening)
            || self.layer.as_ref().is_some_and(|known| known.origin() != layer.origin());
        if is_other_input {
            self.travel(Command::GoTo(0));
            self.smoothing_is_edited = false;
            self.look_is_edited = false;
        }
        if is_other_input || self.shape() != Some(layer.selection.shape()) {
            self.viewport = Viewport::FIT;
            self.probe = layer.first_probe;
        }
        if is_other_input || self.layer.as_ref().is_none_or(|known| !known.is_same_field(&layer)) {
            self.dimension = 0;
            self.open_look(&layer);
            self.notices_shown.clear();
        } else if self.anchor.as_ref().is_some_and(|anchor| anchor.levels.extremes.is_none_or(|(min, max)| min == max))
        {
            // A slice that is empty or constant gives no range to hold.
            self.open_look(&layer);
        }
        for notice in notices {
            if !self.notices_shown.contains(&notice) {
                self.notify(&notice);
                self.notices_shown.push(notice);
            }
        }
        if !self.smoothing_is_edited {
            self.given_boundary = Some(smoothing.boundary());
        }
        self.layer = Some(layer);
        self.smoothing = Some(smoothing.clone());
        self.sight = None;
        self.recolor();
        self.loads += 1;
        self.command(Command::Load(start, smoothing));
        if self.loads == 1 {
            self.command(Command::Parity(self.parity.enabled));
            self.command(Command::SetPace(self.pace));
            self.send_kernel();
            self.command(Command::GoTo(self.options.first_iteration));
        }
        self.replay_early_keys();
    }

    fn replay_early_keys(&mut self) {
        let message = self.message.take();
        for key in std::mem::take(&mut self.early_keys) {
            self.settle();
            self.on_key(key);
        }
        self.message = self.message.take().or(message);
    }

    pub(super) fn on_report(&mut self, report: Update) {
        match report {
            Update::Frame(frame) => self.on_frame(frame),
            Update::Checked(Some(check)) if self.parity.enabled => self.parity.record(check),
            Update::Checked(_) => self.parity = Parity::new(self.parity.enabled),
            Update::Examined(exam) if self.parity.enabled => {
                self.parity.record_exam(exam, self.lab.version.as_ref().map_or(1, |version| version.kernel.steps));
            }
            Update::Examined(_) => {}
            Update::Judged(setup, mark) => {
                let trial = self.trial_of(&setup);
                trial.mark = trial.mark.max(Some(mark));
            }
            Update::KernelTaken(version) => self.on_kernel_taken(version),
            Update::KernelRefused(error) => self.on_kernel_refused(error),
            Update::KernelDropped(error) => self.lab.trouble = Some(error),
            Update::Timed(setup, span) => self.on_timed(&setup, &span),
            Update::CopyTimed(device, seconds) => self.lab.copy_times.push((device, seconds)),
            Update::Surveyed(device, ceilings) => self.on_surveyed(device, ceilings),
            Update::CheckEnded(reason) => {
                self.parity = Parity::new(false);
                self.complain(&anyhow::anyhow!(reason));
            }
            Update::Captured(capture) => self.on_captured(capture),
            Update::Stopped(reason) => {
                // A key may have restarted the engine after it sent this report, so it is paused again to match the
                // screen.
                self.running = false;
                self.command(Command::Run(false));
                self.notify(&reason);
            }
            Update::Devices(devices) => self.devices = devices,
            Update::Notice(notice) => self.notify(&notice),
            Update::Refused(error) => self.complain(&error),
            Update::Failed(error) => self.effects.push(Effect::Fail(error)),
        }
    }

    fn on_frame(&mut self, frame: Box<Frame>) {
        let (Some(layer), true) = (self.layer.clone(), frame.stage.loads == self.loads) else { return };
        let (stage, before) = (&frame.stage, self.frame().map(|frame| frame.stage.clone()));
        if before.as_ref().is_none_or(|before| before.setup != stage.setup) {
            self.warn_of_idle_workgroup(&stage.setup);
        }
        if let Some(before) = before {
            let is_other_problem = (before.loads, &before.smoothing.program) != (stage.loads, &stage.smoothing.program);
            if is_other_problem {
                (self.trials, self.changes) = (Vec::new(), Changes::default());
                self.lab.copy_times.clear();
            }
            if is_other_problem || before.setup.device != stage.setup.device {
                self.timings = Timings::default();
            } else if before.setup != stage.setup {
                self.timings.start_over();
            }
        }
        if let Some(seconds) = self.timings.record(&frame, self.running) {
            self.trial_of(&stage.setup).iteration.push(seconds);
        }
        frame.changes.iter().for_each(|&(iteration, change)| self.changes.record(iteration, change));
        if frame.answered == self.commands_sent && self.smoothing_before.is_none() {
            // The engine may have refused the last change.
            self.smoothing = Some(stage.smoothing.clone());
        }
        self.shown = Some((frame, layer));
        self.recolor();
        self.record_frame();
    }

    fn trial_of(&mut self, setup: &Setup) -> &mut Trial {
        let found = self.trials.binary_search_by_key(&Trial::key(setup), |trial| Trial::key(&trial.setup));
        let index = found.unwrap_or_else(|index| {
            let trial =
                Trial { setup: setup.clone(), iteration: Samples::default(), best_round: None, mark: None, work: None };
            self.trials.insert(index, trial);
            index
        });
        &mut self.trials[index]
    }

    fn on_timed(&mut self, setup: &Setup, span: &Span) {
        let each = |total: f64| total / span.iterations as f64;
        let trial = self.trial_of(setup);
        let seconds = each(span.duration.as_secs_f64());
        trial.best_round = Some(trial.best_round.map_or(seconds, |best| best.min(seconds)));
        trial.work = Some((each(span.flops as f64), each(span.bytes as f64)));
    }

    fn warn_of_idle_workgroup(&mut self, setup: &Setup) {
        let is_used = setup.device.adapter.is_some() && setup.stepping.takes_workgroup();
        if self.options.has_workgroup && !is_used {
            self.notify(
                "--workgroup applies only to the roundtrip, naive and tiled strategies on a GPU; s and d lead there",
            );
        }
    }

    fn on_surveyed(&mut self, device: DeviceInfo, ceilings: Result<Ceilings>) {
        // The device may have changed since the question, and the other is then asked again.
        self.ceilings.retain(|(asked, answer)| *asked != device && answer.is_some());
        self.ceilings.push((device, Some(ceilings.map_err(|error| format!("{error:#}")))));
        self.timings.restart_rates();
    }
}
