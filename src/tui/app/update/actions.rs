//! What each key does.

use std::path::PathBuf;

use crate::tui::app::history::Parity;
use crate::tui::app::keys::{self, Action, Turn};
use crate::tui::app::{App, Cycle, Effect, Key, Overlay, Question, Viewport};
use crate::tui::live::Command;

/// More early keys than this are a stuck key or a paste gone wrong.
const MOST_EARLY_KEYS: usize = 1 << 16;

impl App {
    pub(super) fn on_key(&mut self, key: Key) {
        let action = keys::action(key);
        let is_urgent = matches!(action, Some(Action::Interrupt | Action::Suspend));
        if !is_urgent && self.overlay_takes(key) {
            return;
        }
        // A slice that arrives closes the gallery, so that waits for it, and so do the keys after it.
        let awaits_slice = self.loading.is_some() && (action == Some(Action::Gallery) || !self.early_keys.is_empty());
        let is_early = self.is_changing() || awaits_slice;
        let awaits_field = self.layer.is_none() || (is_early && action != Some(Action::Cancel));
        let needs_no_field = matches!(action, Some(Action::Quit | Action::Help | Action::Page(_)));
        if awaits_field && !is_urgent && (!needs_no_field || self.is_typing_early()) {
            if self.early_keys.len() < MOST_EARLY_KEYS {
                self.early_keys.push(key);
            }
        } else if !self.gallery_takes(key, action)
            && let Some(action) = action
        {
            self.message = None;
            self.cycling = None;
            self.act(action);
        }
    }

    /// Whether another field or other cells are on their way, which the keys that follow are meant for.
    fn is_changing(&self) -> bool {
        let on_show = self.layer.as_ref().map(|layer| &layer.selection.variable().name);
        let is_other_field = self.latest_selection().map(|selection| &selection.variable().name) != on_show;
        let is_read_again = self.smoothing_before.is_some() || self.edit.is_some() || self.reloading.is_some();
        self.is_opening || is_other_field || is_read_again
    }

    /// Whether the early keys end within an answer, where a `q` is a letter.
    fn is_typing_early(&self) -> bool {
        let last_line = self.early_keys.rsplit(|key| matches!(key, Key::Enter | Key::Escape)).next();
        last_line.unwrap_or_default().iter().any(|&key| keys::action(key).is_some_and(Action::takes_text))
    }

    fn act(&mut self, action: Action) {
        match action {
            _ if self.fault_view_takes(action) => {}
            Action::RunOrPause => self.set_running(!self.running),
            Action::Step => self.travel(Command::Step),
            Action::Back => self.travel(Command::Back),
            Action::Rewind => self.travel(Command::GoTo(0)),
            Action::AskIteration => self.ask(Question::Iteration),
            Action::Pace(turn) => {
                self.pace = if turn == Turn::Next { self.pace.faster() } else { self.pace.slower() };
                self.timings.restart_rates();
                self.command(Command::SetPace(self.pace));
            }
            Action::Cancel if self.is_opening || self.loading.is_some() || self.reloading.is_some() => {
                self.give_up_opening();
                self.say("cancelled");
            }
            Action::Cancel if self.is_waiting() => {
                self.travel(Command::Cancel);
                self.say("cancelled");
            }
            Action::Cancel => self.lab.trouble = None,

            Action::ZoomIn => self.zoom(true, None),
            Action::ZoomOut => self.zoom(false, None),
            Action::Fit => self.viewport = Viewport::FIT,
            Action::Probe(right, down) => self.move_probe(right, down),
            Action::Pan(right, down) => self.pan_by_key(right, down),
            Action::ZoomToSmoothing => self.zoom_to_smoothing(),
            Action::View(turn) => self.turn_view(turn),
            Action::Divider(turn) => self.move_divider(turn),
            Action::ColorMap => self.next_colors(),
            Action::RangeMode => self.next_range(),
            Action::Stretch => self.next_stretch(),
            Action::Shade => self.next_shade(),
            Action::RealPixels => self.toggle_pixels(),
            Action::WholeScreen => self.toggle_whole_screen(),
            Action::Page(turn) => self.turn_page(turn),

            Action::Sigma(turn) => self.step_sigma(turn),
            Action::AskSigma => self.ask(Question::Sigma),
            Action::Gallery => self.open_gallery(),
            Action::AskOptions => self.ask(Question::Options),
            Action::Boundary => self.next_boundary(),
            Action::MissingRule => self.next_missing_rule(),
            Action::Strategy => self.compute_otherwise(Command::NextStrategy, Cycle::Strategy),
            Action::Device => self.compute_otherwise(Command::NextDevice, Cycle::Device),
            Action::Parity => {
                self.parity = Parity::new(!self.parity.enabled);
                self.command(Command::Parity(self.parity.enabled));
                if self.parity.enabled && self.smoothing.as_ref().is_some_and(|own| own.is_beyond_a_session) {
                    self.say("parity and the times are of the plain smoothing; run --check checks the whole result");
                }
            }

            Action::Open => self.browse(PathBuf::new()),
            Action::Reload => self.reload(),
            Action::PickField => self.open_picker(),
            Action::Slice(turn) => self.turn_slice(turn),
            Action::StepAlong(turn) => self.step_along(turn),
            Action::Dimension => self.next_dimension(),
            Action::AskSlice => self.ask_for_slice(),
            Action::ExportFigure => self.export_figure(),
            Action::WriteValues => self.write_values(None),
            Action::AskFileName => self.ask(Question::FileName),
            Action::Record => self.toggle_recording(),

            Action::Help => self.overlay = Some(Overlay::Help { scroll: 0 }),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit(),
            Action::Interrupt => self.effects.push(Effect::Quit { at_once: true }),
        }
    }

    fn compute_otherwise(&mut self, command: Command, cycle: Cycle) {
        self.command(command);
        self.show_choices(cycle);
        self.show_timings();
    }

    pub(super) fn quit(&mut self) {
        self.set_running(false);
        if self.is_recording() {
            self.toggle_recording();
        }
        self.effects.push(Effect::Quit { at_once: false });
    }

    pub(super) fn set_running(&mut self, running: bool) {
        if running != self.running {
            self.running = running;
            self.command(Command::Run(running));
            if running {
                self.timings.restart_rates();
            }
        }
    }

    /// Pauses before moving, so that the iteration that was asked for stays on screen.
    pub(super) fn travel(&mut self, command: Command) {
        self.set_running(false);
        self.command(command);
    }
}
