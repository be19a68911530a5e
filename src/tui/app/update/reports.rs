//! The engine's reports.

use anyhow::Result;

use crate::engine::device::DeviceInfo;
use crate::engine::spans::Span;
use crate::report::profile::Ceilings;
use crate::tui::app::{App, Changes, Effect, Parity, Samples, Timings, Trial};
use crate::tui::live::{Command, Frame, Setup, Update};

impl App {
    pub(super) fn on_report(&mut self, report: Update) {
        match report {
            Update::Frame(frame) => self.on_frame(frame),
            Update::Checked(Some(check)) => self.parity.record(check),
            Update::Checked(None) => self.parity.forget_checks(),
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
