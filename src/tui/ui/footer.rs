//! The last line: what is worth trying on this field, and the keys that fit.

use super::pen::{Pen, Phrase, fitting, line, padded, phrase, rect, width};
use super::words;
use crate::tui::app::{App, Overlay, Question, View, keys};

/// Tips leave this much of the line to help, quit, run and step.
const KEYS_WIDTH: u16 = 33;
/// A picture that spans less of the colour bar than this looks flat.
const FLAT: f64 = 0.04;
/// So does one with more than this share beyond the bar's ends.
const MOSTLY: f64 = 0.5;

fn hint(key: &str, word: &str) -> Phrase {
    phrase![Key key, Plain format!(" {word}  ")]
}

pub fn draw(pen: &mut Pen, app: &App) {
    let area = padded(rect(app.layout.footer));
    let choices = if app.message.is_none() { app.cycling.and_then(|cycle| app.choices(cycle)) } else { None };
    let mut hints = match (&app.overlay, choices.filter(|choices| !choices.meaning.is_empty())) {
        (Some(Overlay::Prompt { question: Question::Options, .. }), _) => {
            let keys = [hint("Tab", "complete"), hint("Enter", "apply"), hint("Esc", "cancel")].concat();
            [keys, phrase![Faint "with no value, an option is unset"]].concat()
        }
        (Some(Overlay::Prompt { .. }), _) => [hint("Enter", "accept"), hint("Esc", "cancel")].concat(),
        (Some(Overlay::Picker { .. }), _) => {
            [hint("↑ ↓", "choose"), hint("Enter", "open"), hint("Esc", "close")].concat()
        }
        (Some(Overlay::Browser(_)), _) => {
            [hint("↑ ↓", "choose"), hint("Enter", "open"), hint("Backspace", "up a folder"), hint("Esc", "cancel")]
                .concat()
        }
        (Some(Overlay::Help { .. }), _) => [hint("Esc", "close"), hint("↑ ↓", "scroll"), hint("q", "quit")].concat(),
        (None, Some(choices)) => phrase![Faint choices.meaning],
        (None, None) if app.gallery.is_some() => {
            let take = [hint("1–6 Enter", "take one"), hint("← →", "choose"), hint("< >", "narrower, wider")];
            [take.concat(), hint("z x", "zoom"), hint("Esc", "back")].concat()
        }
        (None, None) => {
            let mut shown = Phrase::new();
            for (key, text) in tips(app) {
                let tip = phrase![Key key, Warm format!(" {text}  ")];
                if width(&shown) + width(&tip) + KEYS_WIDTH <= area.width {
                    shown.extend(tip);
                }
            }
            let keys = keys_that_fit(app, area.width - width(&shown));
            [shown, keys].concat()
        }
    };
    hints.last_mut().into_iter().for_each(|(_, word)| word.truncate(word.trim_end().len()));
    pen.left(line(area, 0), &hints);
}

/// Keys that would show more of this field, the most pressing first.
pub fn tips(app: &App) -> Vec<(&'static str, String)> {
    let (Some((_, layer)), Some(heatmap)) = (&app.shown, &app.heatmap) else { return Vec::new() };
    let shows_values = app.coloring.view.shows_values();
    let wants_shade = shows_values && layer.is_elevation && app.coloring.shading.is_none() && !app.knows_shade;
    let is_too_fine = app.is_smoothing_too_fine();
    let too_fine = "zooms: smoothing is finer than a pixel";
    let is_unsmoothed = app.iteration() == 0 && !app.is_lab();
    let has_held_pixels = app.graphics.as_ref().is_err_and(|none| none.is_held_by_tmux);
    let refit = format!("refits: {} is beyond the colour bar", words::percent(heatmap.beyond));
    let tips = [
        (app.coloring.view == View::Removed && app.iteration() > 0, "w", "writes what was removed"),
        // The status line says so, unless a message has taken it.
        (is_unsmoothed && app.message.is_some(), "n", "applies the smoothing"),
        (heatmap.beyond > MOSTLY, "a", refit.as_str()),
        (heatmap.beyond <= MOSTLY && heatmap.spread.is_some_and(|spread| spread < FLAT), "a", "stretches the colours"),
        (is_too_fine && app.iteration() > 0, "Z", too_fine),
        (wants_shade, "S", "shades it: this looks like elevation"),
        (layer.places.len() == 1 && app.iteration() == 0, "[ ]", "slices"),
        (layer.places.len() > 1 && app.iteration() == 0, "[ ] { } D G", "move through the slices"),
        (is_too_fine && app.iteration() == 0, "Z", too_fine),
        (has_held_pixels && is_unsmoothed, "P", "real pixels through tmux"),
    ];
    tips.into_iter().filter(|(applies, ..)| *applies).map(|(_, key, text)| (key, text.to_owned())).collect()
}

fn keys_that_fit(app: &App, room: u16) -> Phrase {
    let up_to = |limit: u8| {
        let shown =
            keys::bindings().filter_map(|binding| Some((binding, binding.hint.filter(|hint| hint.1 <= limit)?.0)));
        let hints = shown.flat_map(|(binding, word)| match binding.keys[0] {
            (key, keys::Action::RunOrPause) if app.running => hint(&key.label(), "pause"),
            (_, keys::Action::Pace(_) | keys::Action::Sigma(_) | keys::Action::ZoomIn) => hint(&binding.label(), word),
            (key, _) => hint(&key.label(), word),
        });
        hints.collect::<Phrase>()
    };
    // "pause" is two letters longer than "run", and must not push another key off.
    let room = room + if app.running { 2 } else { 0 };
    fitting(room, (0..keys::bindings().count() as u8).rev().map(up_to))
}
