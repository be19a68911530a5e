//! The status line: a question, a message, the choices of a setting, or the smoothing and where the probe is.

use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::widgets::{Clear, Widget};

use super::pen::{Pen, Phrase, fitting, joined, padded, phrase, rect, rest, width};
use super::theme::Ink;
use super::{chrome, field_box, footer, words};
use crate::engine::domain::Quantity;
use crate::engine::op::Missing;
use crate::engine::request::{StencilKind, TargetBeam};
use crate::engine::text::{number, printable};
use crate::report::color::Stretch;
use crate::report::words::count;
use crate::tui::app::{App, Choices, Overlay, Question, Room, Tone};
use crate::tui::live::{Pace, Smoothing};

/// The most lines that a message may take from the panels.
const MESSAGE_LINES: usize = 4;
const LEAVE_HINT_WIDTH: u16 = 9;
/// For the probe's reading and the kernel's time.
const LEAST_READING_WIDTH: u16 = 28;

/// Returns the area that it took, which a long message extends upwards.
pub fn draw(pen: &mut Pen, app: &App) -> Rect {
    let area = padded(rect(app.layout.status));
    if area.is_empty() {
        return area;
    }
    if let Some(Overlay::Prompt { question, answer, .. }) = &app.overlay {
        let (words, example) = question.wording();
        // The end of a long answer is the part being typed.
        let room = usize::from(area.width).saturating_sub(words.len() + 4);
        let tail: String = answer.chars().skip(answer.chars().count().saturating_sub(room)).collect();
        let mark = if *question == Question::Options { "" } else { " › " };
        let typed = phrase![Key format!("{words}{mark}"), Strong tail, Accent "█"];
        pen.left(area, &fitting(area.width, [[typed.clone(), phrase![Faint format!("  {example}")]].concat(), typed]));
    } else if let Some((from, to)) = app.frame().and_then(|frame| frame.journey).filter(|(from, to)| to > &(from + 1)) {
        let label = phrase![Plain format!("going to {to}  "), Key "Esc", Faint " cancels  "];
        let share = app.iteration().saturating_sub(from) as f64 / (to - from) as f64;
        pen.left(area, &label);
        super::chart::gauge(pen, rest(area, width(&label), 0), share, Ink::Accent);
    } else if let Some((tone, text)) = &app.message {
        return message(pen, app, *tone, text);
    } else if let Some(choices) = app.cycling.and_then(|cycle| app.choices(cycle)) {
        list(pen, area, &choices);
    } else if let Some(gallery) = &app.gallery {
        let width = &gallery.shown()[gallery.chosen].stop.width;
        let length = words::length(width);
        let unit = if width.is_in_cells() { words::cells_after(&length) } else { "" };
        let chosen = phrase![Key "Enter", Plain " takes ", Strong format!("σ {length}{unit}")];
        let has_shares = app.smoothing.as_ref().is_some_and(|smoothing| smoothing.removes_variance());
        let legend = match &app.layer {
            Some(layer) if layer.is_per_beam => " · all six are per the original beam, to share one scale",
            _ if has_shares => " · each % is the share of the variance that is removed",
            _ => "",
        };
        pen.left(area, &[chosen, phrase![Faint legend]].concat());
    } else if app.room == Room::Picture && app.layer.is_some() {
        under_whole_picture(pen, app, area);
    } else {
        let (settings, remark) = settings_and_remark(app, area.width);
        pen.left(area, &settings);
        let room = area.width.saturating_sub(width(&settings) + 2);
        pen.right(area, &activity(app, room).unwrap_or(remark));
    }
    area
}

/// On the whole screen there is no border or footer, so this line shows as much of their content as fits.
fn under_whole_picture(pen: &mut Pen, app: &App, area: Rect) {
    let mut room = area.width.saturating_sub(LEAVE_HINT_WIDTH + 3);
    let slice = app.shown.as_ref().map(|(_, layer)| phrase![Strong words::places(&layer.places, false)]);
    let pending = (app.iteration() == 0).then(|| phrase![Key "n", Plain " smooths"]);
    let stretch = app.heatmap.as_ref().map(|heatmap| heatmap.scale.stretch()).filter(|&own| own != Stretch::Linear);
    let range = app.coloring.percentiles().map(|range| phrase![Faint range.label()]);
    let tip = footer::tips(app).into_iter().next().map(|(key, text)| phrase![Key key, Warm format!(" {text}")]);
    let mut parts = Vec::new();
    for part in [slice, pending, range, stretch.map(|stretch| phrase![Faint stretch.name()]), tip].into_iter().flatten()
    {
        if width(&part) > 0 && width(&part) + 3 + LEAST_READING_WIDTH <= room {
            room -= width(&part) + 3;
            parts.push(part);
        }
    }
    let (reading, times) = field_box::base_line(app, room);
    pen.left(area, &reading);
    pen.right(area, &joined(parts.into_iter().chain([times, phrase![Key "F", Plain " back"]])));
}

/// The chosen one stands out. Where not all fit, the first ones go.
fn list(pen: &mut Pen, area: Rect, choices: &Choices) {
    let setting = phrase![Key choices.setting, Plain " "];
    pen.left(area, &setting);
    let mut area = rest(area, width(&setting), 0);
    let names: Vec<Phrase> = choices.names.iter().map(|name| phrase![Plain format!(" {name} ")]).collect();
    let chosen = choices.chosen.unwrap_or(0);
    let fits = |&first: &usize| names[first..=chosen].iter().map(|name| width(name)).sum::<u16>() <= area.width;
    let first = (0..chosen).find(fits).unwrap_or(chosen);
    for (index, name) in names.iter().enumerate().skip(first) {
        pen.left(area, name);
        if Some(index) == choices.chosen {
            pen.buffer
                .set_style(Rect { width: width(name).min(area.width), ..area }, Modifier::REVERSED | Modifier::BOLD);
        }
        area = rest(area, width(name), 0);
    }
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
        let forms = if is_pressing { &settings[..] } else { &settings[..2] };
        Some((forms.iter().find(|form| fits(form, &remark))?.clone(), remark))
    });
    pair.unwrap_or_else(|| (fitting(room, settings), Phrase::new()))
}

/// What one iteration does, and how fast they come, in ever shorter forms. Only defaults are left out.
fn settings(app: &App) -> Vec<Phrase> {
    let Some((smoothing, layer)) = app.smoothing.as_ref().zip(app.layer.as_ref()) else {
        let keys = app.early_keys.len() as u64;
        return vec![if keys > 0 { phrase![Faint format!("{} waiting", count(keys, "key"))] } else { Phrase::new() }];
    };
    let (program, (size, is_in_cells)) = (&smoothing.program, words::given_width(smoothing));
    let leading = words::leading_widths(smoothing, 1);
    let total = app.frame().filter(|frame| frame.stage.iteration > 1 && frame.stage.setup.version.is_none() && app.size.cols < chrome::WIDE_HEADER).map(|frame| {
        let [reached, unit, leading] = words::sigma_reached(&frame.stage);
        phrase![Faint ", ", Plain reached, Faint if is_in_cells { String::new() } else { format!(" {unit}") }, Plain leading, Faint " in all"]
    });
    let form = |in_full: bool, with_total: bool| {
        // On a globe a bare number would be read as degrees.
        let has_unit = is_in_cells && (in_full || layer.geo.varies_with_latitude());
        let unit = if has_unit { words::cells_after(&size) } else { "" };
        let stencil = match &program.name {
            _ if smoothing.request.stencil == Some(StencilKind::Laplace) => phrase![Plain "laplace"],
            _ if let Some(TargetBeam::Given(beam, _)) = &smoothing.request.beam => {
                phrase![Plain format!("beam {beam}")]
            }
            Some(name) => phrase![Plain name, Plain " ", Plain size, Plain unit, Plain leading],
            None => phrase![Plain size, Plain unit, Plain leading],
        };
        let stencil = match app.iteration() {
            _ if let Some(version) = app.frame().and_then(|frame| frame.stage.setup.version.as_ref()) => {
                [phrase![Strong version.kernel.name, Faint " for "], stencil].concat()
            }
            0 => [phrase![Key "n", Plain " applies "], stencil].concat(),
            1 if smoothing.request.beam.is_some() => stencil,
            _ => [
                stencil,
                phrase![Faint " a step"],
                if with_total { total.clone().unwrap_or_default() } else { Phrase::new() },
            ]
            .concat(),
        };
        let edges = phrase![Faint "edges: ", Plain words::boundary(smoothing)];
        let has_rule = layer.has_holes && !program.stops_at_holes && (in_full || program.missing != Missing::default());
        let missing = has_rule.then(|| phrase![Faint "missing: ", Plain program.missing.name()]);
        let pace = ((in_full && app.running) || app.pace != Pace::default()).then(|| phrase![Plain app.pace]);
        joined([stencil].into_iter().chain(other_options(smoothing)).chain([edges]).chain(missing).chain(pace))
    };
    vec![form(true, true), form(false, true), form(false, false)]
}

/// The options that the settings have no words of their own for.
fn other_options(smoothing: &Smoothing) -> impl Iterator<Item = Phrase> {
    const WORDED: [&str; 7] = ["sigma", "fwhm", "beam", "stencil", "preserve", "boundary", "missing"];
    let others = smoothing.request.entries().into_iter().filter(|(name, _)| !WORDED.contains(name));
    let weighted = smoothing.domain.is_weighted.then(|| phrase![Plain "weighted"]);
    others.map(|(name, value)| phrase![Faint format!("{name}: "), Plain value]).chain(weighted)
}

/// Work under way, which takes the remark's place.
fn activity(app: &App, room: u16) -> Option<Phrase> {
    let forms = match &app.loading {
        Some(selection) => vec![phrase![Warm format!("reading {}…", selection.label(0))], phrase![Warm "reading…"]],
        None if app.lab.compiling > 0 => vec![phrase![Warm "compiling…"]],
        None if app.layer.is_some() && app.is_waiting() && !app.running => vec![phrase![Warm "working…"]],
        None => return None,
    };
    forms.into_iter().find(|form| width(form) <= room)
}

/// Things to add, the most useful first, and whether the settings should make room for each.
fn remarks(app: &App) -> Vec<(Phrase, bool)> {
    let Some((frame, layer)) = &app.shown else { return Vec::new() };
    let stack = |with_count| Some(words::places(&layer.places, with_count)).filter(|text| !text.is_empty());
    let channel = words::channel(layer);
    let [slice, brief_slice] =
        [true, false].map(|with_count| Some(phrase![Strong stack(with_count).or(channel.clone())?]));
    let indices = stack(false).map(|_| phrase![Strong words::indices(&layer.places)]);
    let place = layer.geo.coordinates(app.probe.0, app.probe.1).map(|place| phrase![Plain place]);
    let statistics = |is_brief: bool| {
        let ((min, max), mean) = frame.summary.range().zip(frame.summary.mean())?;
        let write =
            |value| if is_brief { number(value, 2) } else { words::among(value, f64::from(max) - f64::from(min)) };
        let [min, max, mean] = [min.into(), max.into(), mean].map(write);
        let is_direction = matches!(frame.stage.smoothing.quantity(), Quantity::Direction { .. });
        let mean = if is_direction { Phrase::new() } else { phrase![Faint " mean ", Plain mean] };
        Some([phrase![Faint "min ", Plain min, Faint " max ", Plain max], mean].concat())
    };
    let all = |parts: &[&Option<Phrase>]| joined(parts.iter().copied().flatten().cloned());
    let choices = [
        (all(&[&slice, &place, &statistics(false)]), false),
        (all(&[&slice, &place]), true),
        (all(&[&slice]), true),
        (all(&[&brief_slice]), true),
        (all(&[&indices]), true),
        (all(&[&place]), true),
        (all(&[&statistics(false)]), false),
        (all(&[&statistics(true)]), false),
    ];
    choices.into_iter().filter(|(choice, _)| width(choice) > 0).collect()
}
