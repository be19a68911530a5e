//! The lines around the panels: header, tabs, status line and footer.

use ratatui::{
    layout::{Margin, Rect},
    style::Modifier,
    widgets::{Clear, Widget},
};

use super::{
    parity,
    pen::{Pen, Phrase, fitting, line, phrase, rect, rest, width},
    theme::Ink,
    words,
};
use crate::{
    engine::{
        operator::{Missing, StencilKind},
        text::{number, printable},
    },
    report::color::RangeMode,
    tui::{
        app::{App, Overlay, Tone, keys},
        live::Pace,
    },
};

/// The most lines that a message may take from the panels.
const MESSAGE_LINES: usize = 4;

fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(u16::from(area.width >= 40), 0))
}

fn joined(parts: impl IntoIterator<Item = Phrase>) -> Phrase {
    parts.into_iter().filter(|part| width(part) > 0).collect::<Vec<_>>().join(&(Ink::Faint, " · ".to_owned()))
}

/// The iteration and the parity are always there; the rest takes what room is left.
pub fn header(pen: &mut Pen, app: &App) {
    let area = padded(rect(app.layout.header));
    let iteration = phrase![Strong format!("iteration {}", app.iteration())];
    if area.height > 1 {
        return pen.lines(area, &[iteration, parity::verdict(app)]);
    }
    let motion = match (app.is_recording(), app.running) {
        (true, true) => phrase![Bad "● REC ", Good "▶ "],
        (true, false) => phrase![Bad "● REC ", Faint "‖ "],
        (false, true) => phrase![Good "▶ "],
        (false, false) => phrase![Faint "‖ "],
    };
    let sigma = app.frame().map(|frame| words::sigma_reached(&frame.stage));
    let state = |unit: Option<&str>| {
        let sigma = sigma.as_ref().zip(unit).map(|(sigma, unit)| phrase![Plain format!("σ {sigma}{unit}")]);
        joined([[motion.clone(), iteration.clone()].concat(), sigma.unwrap_or_default(), parity::verdict(app)])
    };
    let state = match area.width {
        100.. => state(Some(" cells")),
        _ => fitting(area.width.saturating_sub(30), [state(Some("")), state(None)]),
    };
    let state = fitting(area.width, [state, joined([iteration.clone(), parity::verdict(app)])]);
    pen.right(area, &state);
    let room = area.width.saturating_sub(width(&state) + 2);
    pen.left(Rect { width: room, ..area }, &identity(app, room));
}

fn identity(app: &App, room: u16) -> Phrase {
    let selection = app.shown.as_ref().map(|(_, layer)| layer).or(app.layer.as_ref()).map(|data| &data.selection);
    let name = printable(&selection.map_or_else(|| app.options.name.clone(), |selection| selection.label(0)));
    let shape = selection.map(|selection| format!(" {}", selection.shape())).unwrap_or_default();
    let setup = app.frame().map(|frame| &frame.stage.setup);
    let device = setup.map_or("", |setup| words::device(&setup.device));
    let whole_device = setup.map_or_else(String::new, |setup| setup.device.to_string());
    let strategy = setup.map(words::strategy).unwrap_or_default();
    let describe = |title: &str, name: &str, shape: &str, device: &str| {
        joined([phrase![Key title, Strong name, Plain shape], phrase![Plain device], phrase![Accent strategy]])
    };
    let brief_device = words::shorten(device.trim_start_matches("NVIDIA "), 10);
    let left_for_name = room.saturating_sub(width(&describe("", "?", "", &brief_device)) - 1).max(8);
    fitting(
        room,
        [
            describe("smooth-tui  ", &name, &shape, &whole_device),
            describe("smooth-tui  ", &name, &shape, device),
            describe("", &name, &shape, device),
            describe("", &name, &shape, &brief_device),
            describe("", &words::shorten(&name, left_for_name.into()), "", &brief_device),
            phrase![Strong name],
        ],
    )
}

pub fn tabs(pen: &mut Pen, app: &App) {
    for (page, area) in app.layout.tabs() {
        let is_open = page == app.page;
        pen.left(rect(area), &[(if is_open { Ink::Key } else { Ink::Faint }, format!(" {} ", page.name()))]);
        if is_open {
            pen.buffer.set_style(rect(area).inner(Margin::new(1, 0)), Modifier::UNDERLINED);
        }
    }
}

/// Returns the area that it took, which a long message extends upwards.
pub fn status(pen: &mut Pen, app: &App) -> Rect {
    let area = padded(rect(app.layout.status));
    if area.is_empty() {
        return area;
    }
    if let Some(Overlay::Prompt { question, answer }) = &app.overlay {
        let (words, example) = question.wording();
        // The end of a long answer is the part being typed.
        let room = usize::from(area.width).saturating_sub(words.len() + 4);
        let tail: String = answer.chars().skip(answer.chars().count().saturating_sub(room)).collect();
        let typed = phrase![Key format!("{words} › "), Strong tail, Accent "█"];
        pen.left(area, &fitting(area.width, [[typed.clone(), phrase![Faint format!("  {example}")]].concat(), typed]));
    } else if let Some((from, to)) = app.frame().and_then(|frame| frame.journey).filter(|(from, to)| to > &(from + 1)) {
        let label = phrase![Plain format!("going to {to}  "), Key "Esc", Faint " cancels  "];
        let share = app.iteration().saturating_sub(from) as f64 / (to - from) as f64;
        pen.left(area, &label);
        super::chart::gauge(pen, rest(area, width(&label), 0), share, Ink::Accent);
    } else if let Some((tone, text)) = &app.message {
        return message(pen, app, *tone, text);
    } else {
        let (settings, remark) = settings_and_remark(app, area.width);
        pen.left(area, &settings);
        let room = area.width.saturating_sub(width(&settings) + 2);
        pen.right(area, &activity(app, room).unwrap_or(remark));
    }
    area
}

fn message(pen: &mut Pen, app: &App, tone: Tone, text: &str) -> Rect {
    let status = rect(app.layout.status);
    let ink = match tone {
        Tone::Plain => Ink::Plain,
        Tone::Notice => Ink::Warm,
        Tone::Error => Ink::Bad,
    };
    let mut lines = words::wrap(&printable(text), padded(status).width.into());
    let most = MESSAGE_LINES.min(usize::from(app.size.rows / 6)).max(1);
    if lines.len() > most {
        let overflow = lines.split_off(most - 1).join(" ");
        lines.push(overflow);
    }
    let height = lines.len().max(1) as u16;
    let area = Rect { y: status.y + 1 - height, height, ..status };
    Clear.render(area, pen.buffer);
    pen.lines(padded(area), &lines.into_iter().map(|line| vec![(ink, line)]).collect::<Vec<_>>());
    area
}

/// The most useful remark that fits, beside the fullest settings that leave room for it.
fn settings_and_remark(app: &App, room: u16) -> (Phrase, Phrase) {
    let settings = settings(app);
    let fits = |left: &Phrase, right: &Phrase| width(left).saturating_add(width(right)).saturating_add(2) <= room;
    let pair = remarks(app).into_iter().find_map(|(remark, is_pressing)| {
        let forms = if is_pressing { &settings[..] } else { &settings[..1] };
        Some((forms.iter().find(|form| fits(form, &remark))?.clone(), remark))
    });
    pair.unwrap_or_else(|| (fitting(room, settings), Phrase::new()))
}

/// What one iteration does, and how fast they come, in ever shorter forms. Only defaults are left out.
fn settings(app: &App) -> Vec<Phrase> {
    let Some((recipe, layer)) = app.recipe.zip(app.layer.as_ref()) else {
        let keys = app.early_keys.len() as u64;
        return vec![if keys > 0 {
            phrase![Faint format!("{} waiting", words::count(keys, "key"))]
        } else {
            Phrase::new()
        }];
    };
    let size = match app.width.as_ref().filter(|given| given.describes(&recipe)) {
        Some(given) => format!("{} {}", if given.is_fwhm { "FWHM" } else { "σ" }, given.text),
        None => format!("σ {}", words::sigma(&recipe, 3)),
    };
    let form = |with_pace: bool, in_full: bool| {
        let stencil = match recipe.stencil {
            StencilKind::Gaussian => phrase![Plain size, Faint if in_full { " a step" } else { "" }],
            StencilKind::Laplace => phrase![Plain words::stencil(&recipe)],
        };
        let has_rule = layer.summary.missing > 0 && (in_full || recipe.missing != Missing::default());
        let missing = has_rule.then(|| phrase![Plain recipe.missing.name()]);
        let pace = (with_pace || app.pace != Pace::default()).then(|| phrase![Plain app.pace]);
        joined([stencil, phrase![Plain words::boundary(&recipe)]].into_iter().chain(missing).chain(pace))
    };
    vec![form(true, true), form(false, true), form(false, false)]
}

/// Work under way, which takes the remark's place.
fn activity(app: &App, room: u16) -> Option<Phrase> {
    let forms = match &app.loading {
        Some(selection) => vec![phrase![Warm format!("reading {}…", selection.label(0))], phrase![Warm "reading…"]],
        None if app.layer.is_some() && app.is_waiting() && !app.running => vec![phrase![Warm "working…"]],
        None => return None,
    };
    forms.into_iter().find(|form| width(form) <= room)
}

/// Things to add, the most useful first, and whether the settings should make room for each.
fn remarks(app: &App) -> Vec<(Phrase, bool)> {
    let Some((frame, layer)) = &app.shown else { return Vec::new() };
    let span = |range: Option<(f32, f32)>| range.map_or(0.0, |(low, high)| f64::from(high) - f64::from(low));
    let looks_flat = span(frame.picture.now.summary().range()) < 0.04 * span(layer.summary.range());
    let hint = (looks_flat && app.coloring.range == RangeMode::Locked)
        .then(|| phrase![Key "a", Faint " stretches the colours"]);
    let slice = words::slice(&layer.selection).map(|slice| phrase![Strong slice]);
    let place = layer.geo.coordinates(app.probe.0, app.probe.1).map(|place| phrase![Plain place]);
    let statistics = |digits| {
        let ((min, max), mean) = frame.summary.range().zip(frame.summary.mean())?;
        let [min, max, mean] = [min.into(), max.into(), mean].map(|value| number(value, digits));
        Some(phrase![Faint "min ", Plain min, Faint " max ", Plain max, Faint " mean ", Plain mean])
    };
    let all = |parts: &[&Option<Phrase>]| joined(parts.iter().copied().flatten().cloned());
    let choices = [
        (all(&[&hint, &slice, &place, &statistics(6)]), false),
        (all(&[&hint, &slice, &place]), true),
        (all(&[&slice, &place]), true),
        (all(&[&slice]), true),
        (all(&[&place]), true),
        (all(&[&statistics(4)]), false),
        (all(&[&statistics(2)]), false),
    ];
    choices.into_iter().filter(|(choice, _)| width(choice) > 0).collect()
}

pub fn footer(pen: &mut Pen, app: &App) {
    let area = padded(rect(app.layout.footer));
    let hint = |key: &str, word: &str| phrase![Key key, Plain format!(" {word}  ")];
    let hints = match app.overlay {
        Some(Overlay::Prompt { .. }) => [hint("Enter", "accept"), hint("Esc", "cancel")].concat(),
        Some(Overlay::Picker { .. }) => [hint("↑ ↓", "choose"), hint("Enter", "open"), hint("Esc", "cancel")].concat(),
        Some(Overlay::Help { .. }) => [hint("Esc", "close"), hint("↑ ↓", "scroll"), hint("q", "quit")].concat(),
        None => {
            let up_to = |limit: u8| {
                let shown = keys::bindings()
                    .filter_map(|binding| Some((binding, binding.hint.filter(|hint| hint.1 <= limit)?.0)));
                let hints = shown.flat_map(|(binding, word)| match binding.keys[0] {
                    (key, keys::Action::RunOrPause) if app.running => hint(&key.label(), "pause"),
                    (_, keys::Action::Pace(_) | keys::Action::Sigma(_) | keys::Action::ZoomIn) => {
                        hint(&binding.label(), word)
                    }
                    (key, _) => hint(&key.label(), word),
                });
                hints.collect::<Phrase>()
            };
            // "pause" is two letters longer than "run", and must not push another key off.
            let room = area.width + if app.running { 2 } else { 0 };
            fitting(room, (0..keys::bindings().count() as u8).rev().map(up_to))
        }
    };
    let mut hints = hints;
    hints.last_mut().into_iter().for_each(|(_, word)| word.truncate(word.trim_end().len()));
    pen.left(line(area, 0), &hints);
}
