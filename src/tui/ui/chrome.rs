//! The header, and the names of the pages.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Modifier;

use super::pen::{Pen, Phrase, fitting, joined, padded, phrase, rect, width};
use super::theme::Ink;
use super::{parity, words};
use crate::engine::Strategy;
use crate::engine::text::printable;
use crate::tui::app::{App, brief_device};

/// From this width on, the header has the total σ. Below it, the status line does.
pub const WIDE_HEADER: u16 = 110;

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
    let sigma =
        app.frame().filter(|frame| app.size.cols >= WIDE_HEADER && frame.stage.setup.version.is_none()).map(|frame| {
            match frame.stage.iteration {
                0 => phrase![Plain "unsmoothed"],
                _ => {
                    let [reached, unit, leading] = words::sigma_reached(&frame.stage);
                    phrase![Faint "total σ ", Plain reached, Faint format!(" {unit}"), Plain leading]
                }
            }
        });
    let state = joined([[motion, iteration.clone()].concat(), sigma.unwrap_or_default(), parity::verdict(app)]);
    let state = fitting(area.width, [state, joined([iteration.clone(), parity::verdict(app)])]);
    pen.right(area, &state);
    let room = area.width.saturating_sub(width(&state) + 2);
    pen.left(Rect { width: room, ..area }, &identity(app, room));
}

fn identity(app: &App, room: u16) -> Phrase {
    let layer = app.shown.as_ref().map(|(_, layer)| layer).or(app.layer.as_ref());
    let name = layer.map_or_else(|| app.options.origin.name(), |layer| words::label(layer, app.coloring.is_photo()));
    let name = printable(&name);
    let shape = layer.map(|layer| format!(" {}", layer.selection.shape())).unwrap_or_default();
    let setup = app.frame().map(|frame| &frame.stage.setup);
    let device = setup.map_or("", |setup| brief_device(&setup.device));
    let whole_device = setup.map_or_else(String::new, |setup| setup.device.to_string());
    let strategy = setup.map(words::strategy).unwrap_or_default();
    let kind = match setup.map(|setup| &setup.version) {
        Some(Some(version)) => format!(" #{}{}", version.number, if version.is_roundtrip { ", roundtrip" } else { "" }),
        Some(None) if setup.is_some_and(|setup| setup.stepping != Strategy::Wide) => " strategy".to_owned(),
        _ => String::new(),
    };
    let describe = |title: &str, name: &str, shape: &str, device: &str| {
        joined([
            phrase![Key title, Strong name, Plain shape],
            phrase![Plain device],
            phrase![Accent strategy, Faint kind],
        ])
    };
    let is_stack = layer.is_some_and(|layer| !layer.places.is_empty());
    let short_device = words::shorten(device.trim_start_matches("NVIDIA "), 10);
    let left_for_name = room.saturating_sub(width(&describe("", "?", "", &short_device)) - 1).max(8);
    fitting(
        room,
        [
            describe("smooth-tui  ", &name, &shape, &whole_device),
            describe("smooth-tui  ", &name, &shape, device),
            describe("", &name, &shape, device),
            describe("", &name, &shape, &short_device),
            describe("", &name, "", &short_device),
            // Which slice it is matters more than which device.
            describe("", &name, "", if is_stack { "" } else { &short_device }),
            describe("", &words::shorten(&name, left_for_name.into()), "", &short_device),
            describe("", &words::shorten(&name, 8), "", ""),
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
