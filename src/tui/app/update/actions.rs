//! What each key does.

use crate::tui::{
    app::{
        App, Effect, Key, Overlay, Page, Question, View, Viewport,
        history::Parity,
        keys::{self, Action, Turn},
    },
    live::Command,
};

/// More early keys than this are a stuck key or a paste gone wrong.
const MOST_EARLY_KEYS: usize = 1 << 16;

impl App {
    pub(super) fn on_key(&mut self, key: Key) {
        let action = keys::action(key);
        let is_urgent = matches!(action, Some(Action::Interrupt | Action::Suspend));
        if !is_urgent && self.overlay_takes(key) {
            return;
        }
        let needs_field = !is_urgent && !matches!(action, Some(Action::Quit | Action::Help | Action::Page(_)));
        if self.layer.is_none() && needs_field {
            if self.early_keys.len() < MOST_EARLY_KEYS {
                self.early_keys.push(key);
            }
        } else if let Some(action) = action {
            self.message = None;
            self.act(action);
        }
    }

    fn act(&mut self, action: Action) {
        match action {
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
            Action::Cancel if self.is_waiting() => {
                self.travel(Command::Cancel);
                self.say("cancelled");
            }
            Action::Cancel => {}

            Action::ZoomIn => self.zoom(true, None),
            Action::ZoomOut => self.zoom(false, None),
            Action::Fit => self.viewport = Viewport::FIT,
            Action::Probe(right, down) => self.move_probe(right, down),
            Action::Pan(right, down) => self.pan_by_key(right, down),
            Action::View(turn) => {
                self.coloring.view = turn.among(&View::ALL, self.coloring.view);
                self.recolor();
            }
            Action::ColorMap => {
                self.coloring.map = self.coloring.map.next();
                self.recolor();
                if matches!(self.coloring.view, View::Removed | View::Error) {
                    self.say(format!(
                        "the field is now in {}; this view keeps its own colours",
                        self.coloring.map.name()
                    ));
                }
            }
            Action::RangeMode => {
                self.coloring.range = self.coloring.range.next(self.options.colors.range);
                self.recolor();
            }
            Action::Page(turn) => self.page = turn.among(&Page::ALL, self.page),

            Action::Sigma(turn) => self.step_sigma(turn),
            Action::AskSigma => self.ask(Question::Sigma),
            Action::Boundary => self.next_boundary(),
            Action::MissingRule => self.next_missing_rule(),
            Action::Strategy => self.command(Command::NextStrategy),
            Action::Device => self.command(Command::NextDevice),
            Action::Parity => {
                self.parity = Parity::new(!self.parity.enabled);
                self.command(Command::Parity(self.parity.enabled));
            }

            Action::PickField => self.open_picker(),
            Action::Slice(turn) => self.turn_slice(turn),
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

    pub(super) fn quit(&mut self) {
        self.set_running(false);
        if self.is_recording() {
            self.toggle_recording();
        }
        self.effects.push(Effect::Quit { at_once: false });
    }

    fn set_running(&mut self, running: bool) {
        if running != self.running {
            self.running = running;
            self.command(Command::Run(running));
            if running {
                self.timings.restart_rates();
            }
        }
    }

    /// Whoever asks for an iteration wants to look at it, so running stops.
    pub(super) fn travel(&mut self, command: Command) {
        self.set_running(false);
        self.command(command);
    }
}
