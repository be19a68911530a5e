//! News from the other threads: files that have been read, and the engine's reports.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    engine::device::DeviceInfo,
    format::{ChoiceNeeded, Selection, Source},
    report::profile::Ceilings,
    tui::{
        app::{App, Changes, Effect, Loaded, Overlay, Parity, Series, Timings, Trial, Viewport, keys::Turn},
        live::{Command, Frame, Update},
    },
};

impl App {
    pub(super) fn on_opened(&mut self, source: Result<Source>) {
        match source.and_then(|source| self.source.insert(source).select_one(&self.options.request)) {
            Ok(selection) => self.load(selection),
            Err(error) => match error.downcast_ref() {
                Some(ChoiceNeeded::Field { choices, .. }) => {
                    self.overlay = Some(Overlay::Picker { choices: choices.clone(), selected: 0 });
                    self.replay_early_keys();
                }
                _ => self.effects.push(Effect::Fail(error)),
            },
        }
    }

    /// One layer is read at a time; of those asked for meanwhile, only the last matters.
    pub(super) fn load(&mut self, selection: Selection) {
        if self.loading.is_some() {
            self.load_next = Some(selection);
        } else {
            self.loading = Some(selection.clone());
            self.effects.push(Effect::Load(selection));
        }
    }

    pub(super) fn turn_slice(&mut self, turn: Turn) {
        let shown = self.layer.as_ref().map(|layer| &layer.selection);
        let latest = self.load_next.as_ref().or(self.loading.as_ref()).or(shown);
        match latest.and_then(|selection| selection.neighbour(turn == Turn::Next)) {
            Some(selection) => self.load(selection),
            None => self.say("this field has only one slice"),
        }
    }

    pub(super) fn on_loaded(&mut self, loaded: Result<Box<Loaded>>) {
        self.loading = None;
        if let Some(next) = self.load_next.take() {
            return self.load(next);
        }
        let Loaded { layer, field, recipe, width, notices } = match loaded {
            Ok(loaded) => *loaded,
            Err(error) if self.layer.is_none() => return self.effects.push(Effect::Fail(error)),
            Err(error) => return self.complain(&error),
        };
        if self.shape() != Some(field.shape()) {
            (self.viewport, self.probe) = (Viewport::FIT, (field.shape().rows / 2, field.shape().cols / 2));
        }
        self.given_boundary = Some(recipe.boundary);
        self.carry_width(width, &layer.geo);
        let recipe = self.recipe.filter(|_| self.recipe_is_edited).unwrap_or(recipe);
        let is_new_variable = |known: &Selection| known.variable().name != layer.selection.variable().name;
        if self.layer.as_ref().is_none_or(|known| is_new_variable(&known.selection)) {
            notices.iter().for_each(|notice| self.notify(notice));
            let slices = layer.selection.variable().layers();
            if slices > 1 && !layer.selection.variable().is_colour {
                self.notify(&format!("[ and ] go through the {slices} slices"));
            }
        }
        (self.layer, self.recipe, self.sight) = (Some(Arc::new(layer)), Some(recipe), None);
        self.loads += 1;
        self.command(Command::Load(field, recipe));
        if self.loads == 1 {
            self.command(Command::Parity(self.parity.enabled));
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
            Update::CheckEnded(reason) => {
                self.parity = Parity::new(false);
                self.complain(&anyhow::anyhow!(reason));
            }
            Update::Captured(capture) => self.on_captured(capture),
            Update::Stopped(reason) => {
                // A key may have crossed this report, so the engine is told what the screen will show.
                self.running = false;
                self.command(Command::Run(false));
                self.notify(&reason);
            }
            Update::Notice(notice) => self.notify(&notice),
            Update::Refused(error) => self.complain(&error),
            Update::Failed(error) => self.effects.push(Effect::Fail(error)),
        }
    }

    fn on_frame(&mut self, frame: Box<Frame>) {
        let Some(layer) = self.layer.clone().filter(|_| frame.stage.loads == self.loads) else { return };
        let (stage, before) = (&frame.stage, self.frame().map(|frame| frame.stage.clone()));
        if let Some(before) = before {
            let is_other_problem = (before.loads, before.recipe) != (stage.loads, stage.recipe);
            if is_other_problem {
                (self.trials, self.changes) = (Vec::new(), Changes::default());
            }
            if is_other_problem || before.setup.device != stage.setup.device {
                self.timings = Timings::default();
            } else if before.setup != stage.setup {
                self.timings.start_over();
            }
        }
        if let Some(seconds) = self.timings.record(&frame, self.running) {
            self.trial_of(&frame).push(seconds);
        }
        frame.changes.iter().for_each(|&(iteration, change)| self.changes.record(iteration, change));
        if frame.answered == self.commands_sent {
            // The engine may have refused the last change.
            self.recipe = Some(stage.recipe);
        }
        self.shown = Some((frame, layer));
        self.recolor();
        self.record_frame();
    }

    fn trial_of(&mut self, frame: &Frame) -> &mut Series {
        let setup = &frame.stage.setup;
        let key = (setup.device.kind, setup.device.adapter, setup.stepping);
        let found = self.trials.binary_search_by_key(&key, |Trial { setup, .. }| {
            (setup.device.kind, setup.device.adapter, setup.stepping)
        });
        let index = found.unwrap_or_else(|index| {
            self.trials.insert(index, Trial { setup: setup.clone(), iteration: Series::default() });
            index
        });
        &mut self.trials[index].iteration
    }

    pub(super) fn recolor(&mut self) {
        let shown = self.shown.as_ref();
        self.heatmap = shown.and_then(|(frame, layer)| self.coloring.heatmap(&frame.picture, &layer.summary));
    }

    pub(super) fn on_surveyed(&mut self, device: DeviceInfo, ceilings: Result<Ceilings>) {
        // The device may have changed since the question, and the other is then asked again.
        self.ceilings.retain(|(asked, answer)| *asked != device && answer.is_some());
        self.ceilings.push((device, Some(ceilings.map_err(|error| format!("{error:#}")))));
        self.timings.restart_rates();
    }
}
