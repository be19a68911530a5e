//! What takes the keys for a while: the help, a question, and the picker of fields.

use crate::engine::request::Value;
use crate::format::{Choice, Dataset};
use crate::tui::app::{App, Completions, Key, Mouse, Overlay, Question, keys};
use crate::tui::live::Command;

/// Longer than any path.
const LONGEST_ANSWER: usize = 4096;
/// The most lines of the help that are no binding.
const HELP_BESIDE_KEYS: usize = 24;

impl App {
    pub(super) fn ask(&mut self, question: Question) {
        self.overlay = Some(Overlay::Prompt { question, answer: String::new(), selected: 0 });
    }

    pub(super) fn open_picker(&mut self) {
        let Some(layer) = &self.layer else { return };
        let source = layer.selection.dataset().clone();
        let choices = source.variables().to_vec();
        if choices.len() < 2 {
            return self.say("there is no other field here");
        }
        let selected = choices.iter().position(|choice| choice.name == layer.selection.variable().name).unwrap_or(0);
        self.overlay = Some(Overlay::Picker { source, choices, selected });
    }

    /// Gives `key` to the overlay. Returns false if the key should also be handled as usual.
    pub(super) fn overlay_takes(&mut self, key: Key) -> bool {
        let mut overlay = match self.overlay.take() {
            None => return false,
            Some(Overlay::Browser(browser)) => {
                self.browser_takes(browser, key);
                return true;
            }
            Some(overlay) => overlay,
        };
        let (is_up, is_down) = (matches!(key, Key::Up | Key::Char('k')), matches!(key, Key::Down | Key::Char('j')));
        let moved =
            |at: usize, count: usize| (at + usize::from(is_down)).saturating_sub(usize::from(is_up)).min(count - 1);
        match (&mut overlay, key) {
            // With no field chosen there is nothing to go back to.
            (Overlay::Picker { .. }, Key::Escape) if self.layer.is_none() && self.loading.is_none() => self.quit(),
            (_, Key::Escape) | (Overlay::Help { .. }, Key::Char('?') | Key::Enter) => return true,
            (Overlay::Help { scroll }, _) if is_up || is_down => {
                *scroll = moved(*scroll, keys::bindings().count() + HELP_BESIDE_KEYS)
            }
            // A key read in the help can be tried at once.
            (Overlay::Help { .. }, _) => return false,

            (Overlay::Prompt { question, answer, .. }, Key::Enter) => {
                self.answer(*question, answer.trim());
                return true;
            }
            (Overlay::Prompt { question: Question::Iteration, .. }, Key::Char('q')) => return false,
            (Overlay::Prompt { question: Question::Options, answer, selected }, Key::Up | Key::Down) => {
                *selected = moved(*selected, Completions::of(answer).offers.len().max(1));
            }
            (Overlay::Prompt { question, answer, selected }, _) => {
                match key {
                    Key::Char(c) if answer.len() < LONGEST_ANSWER => answer.push(c),
                    Key::Backspace => drop(answer.pop()),
                    Key::Ctrl('u') => answer.clear(),
                    Key::Tab if *question == Question::Options => Completions::of(answer).complete(answer, *selected),
                    _ => {}
                }
                *selected = 0;
            }
            (Overlay::Browser(_), _) => {}

            (Overlay::Picker { source, choices, selected }, Key::Enter) => {
                self.pick(source, &choices[*selected].name);
                return true;
            }
            (Overlay::Picker { choices, selected, .. }, _) if is_up || is_down => {
                *selected = moved(*selected, choices.len())
            }
            // Any other key is for the field that shows meanwhile.
            (Overlay::Picker { .. }, _) if self.layer.is_some() || self.loading.is_some() => return false,
            (Overlay::Picker { .. }, Key::Char('q')) => return false,
            (Overlay::Picker { .. }, _) => {}
        }
        self.overlay = Some(overlay);
        true
    }

    pub(super) fn scroll_overlay(&mut self, mouse: Mouse) {
        match mouse {
            Mouse::WheelUp => self.on_key(Key::Up),
            Mouse::WheelDown => self.on_key(Key::Down),
            Mouse::Press if matches!(self.overlay, Some(Overlay::Help { .. })) => self.overlay = None,
            _ => {}
        }
    }

    fn answer(&mut self, question: Question, answer: &str) {
        if self.layer.is_none() || answer.is_empty() {
            return;
        }
        match question {
            Question::Iteration => match u64::parse(answer) {
                Ok(iteration) => self.travel(Command::GoTo(iteration)),
                Err(error) => self.complain(&anyhow::anyhow!("cannot go to {answer}: {error}")),
            },
            Question::Sigma => self.type_sigma(answer),
            Question::Options => self.type_options(answer),
            Question::Slice => self.go_to_slice(answer),
            Question::FileName => self.write_values(Some(answer.into())),
        }
    }

    pub(super) fn pick(&mut self, source: &Dataset, name: &str) {
        let choice = Choice { field: Some(name.to_owned()), ..self.choice_for(source.origin()) };
        // The slice on the command line may have been meant for a field of other dimensions.
        let first_slice = |_| source.select_one(&Choice { slice: None, ..choice.clone() });
        match source.select_one(&choice).or_else(first_slice) {
            Ok(selection) => self.load(selection),
            Err(error) => self.cannot_open(error),
        }
    }
}
