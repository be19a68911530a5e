//! What is written around the pictures: their titles, their look, the probe's reading, and the times in brief.

use ratatui::layout::Rect;

use super::pen::{Pen, Phrase, fitting, joined, line, phrase, rect, rest, width};
use super::{timings, words};
use crate::engine::text::number;
use crate::report::color::{RangeMode, Stretch};
use crate::tui::app::{App, Panel, View};

/// The corners of a border, and the spaces around its two labels.
const BORDER_TRIM: u16 = 7;

pub fn draw(pen: &mut Pen, app: &App) {
    let border = rect(app.layout.border);
    if !border.is_empty() {
        pen.panel(border, &[], &[]);
    }
    titles(pen, app);
    if !border.is_empty() && app.layer.is_some() && app.gallery.is_none() {
        let (reading, times) = base_line(app, border.width - BORDER_TRIM);
        pen.label_border(line(border, border.height - 1), &reading, &times);
    }
}

fn titles(pen: &mut Pen, app: &App) {
    let mut area = rect(app.layout.titles);
    if area.is_empty() {
        return;
    }
    let zoom = match app.placement() {
        Some(placed) if !app.viewport.is_fitted() => format!(" {}", placed.window.shape()),
        _ => String::new(),
    };
    let derived = app.frame().and_then(|frame| frame.stage.smoothing.derived());
    let name = match (app.coloring.view, app.divider_column()) {
        _ if app.gallery.is_some() => "six widths",
        (View::Field, _) if let Some(derived) = derived => derived,
        (view, None) => view.titles()[0],
        (_, Some(column)) => {
            area = around_divider(pen, area, column, zoom.trim());
            ""
        }
    };
    let title = if name.is_empty() { Phrase::new() } else { phrase![Strong name, Faint zoom] };
    let room = area.width.saturating_sub(width(&title) + BORDER_TRIM);
    pen.label_border(area, &title, &look(app, !pen.theme.uses_ramp(), room));
}

/// Names the two sides of the divider at `column`. Returns the rest of the line, on their right.
fn around_divider(pen: &mut Pen, area: Rect, column: u16, zoom: &str) -> Rect {
    let [before, after] = [0, 1].map(|side| phrase![Strong format!(" {} ", View::Compare.titles()[side])]);
    let (left, right) = (Rect { width: column - area.x, ..area }, rest(area, column + 1 - area.x, 0));
    if left.width > width(&before) + width(&phrase![Plain zoom]) + 3 {
        pen.label_border(left, &phrase![Faint zoom], &[]);
    }
    if left.width > width(&before) {
        pen.right(left, &before);
    }
    if right.width > width(&after) {
        pen.left(right, &after);
    }
    pen.left(Rect { x: column, width: 1, ..area }, &phrase![Strong "┬"]);
    rest(right, width(&after) - 1, 0)
}

/// The colour map, the range, the stretch and the shading, as fully as `room` allows.
fn look(app: &App, in_color: bool, room: u16) -> Phrase {
    let (coloring, Some(heatmap)) = (app.coloring, &app.heatmap) else { return Phrase::new() };
    let stretch = match heatmap.scale.stretch() {
        _ if coloring.view == View::Error => return Phrase::new(),
        Stretch::Linear if coloring.look.wanted_stretch() == Stretch::Log => "no positive value for log",
        Stretch::Linear => "",
        stretch => stretch.name(),
    };
    let percentiles = coloring.percentiles().map(|range| range.label()).unwrap_or_default();
    if coloring.view == View::Removed {
        return joined([phrase![Faint percentiles], phrase![Faint stretch]]);
    }
    if coloring.is_photo() && heatmap.previews.iter().any(|preview| preview.red_and_blue.is_none()) {
        let when = if app.running { "colours return on pause" } else { "colours catching up" };
        if app.layer.as_ref().is_some_and(|layer| layer.is_photo) && !app.is_lab() {
            return fitting(room, [phrase![Warm when], phrase![Warm "grey"]]);
        }
    }
    let map = if in_color { coloring.look.map.name() } else { "" };
    let (range, brief_range) = range(app);
    let shading = coloring.shading.map(|shading| shading.label()).unwrap_or_default();
    let shaded = if shading.is_empty() { "" } else { "shaded" };
    let is_usual = coloring.look.range == RangeMode::Locked && held_from(app).is_none();
    let telling_range = if is_usual { "" } else { &brief_range };
    let forms = [
        [map, &range, stretch, &shading],
        [map, &brief_range, stretch, &shading],
        [map, telling_range, stretch, &shading],
        [map, telling_range, stretch, shaded],
        ["", telling_range, stretch, shaded],
        ["", telling_range, "", ""],
        ["", if is_usual || coloring.look.range.follows() { "" } else { "range held" }, "", ""],
    ];
    fitting(room, forms.map(|parts| joined(parts.map(|part| phrase![Faint part]))))
}

/// The slice that sets the range, if it is not the one shown.
fn held_from(app: &App) -> Option<String> {
    let (anchor, layer) = app.anchor.as_ref().zip(app.layer.as_ref())?;
    (anchor.places != layer.places).then(|| words::indices(&anchor.places))
}

/// In full, and in brief.
fn range(app: &App) -> (String, String) {
    let start = held_from(app).unwrap_or("the start".to_owned());
    let both = |full: &str, brief: &str| (full.to_owned(), brief.to_owned());
    match app.coloring.look.range {
        RangeMode::Locked if app.coloring.is_photo() => both("black to white", ""),
        RangeMode::Locked => both(&format!("range locked to {start}"), &format!("range of {start}")),
        RangeMode::Following | RangeMode::Logarithmic => both("range following the view", "range of the view"),
        RangeMode::Percentile => both("2–98 % of the view", "2–98 %"),
        RangeMode::Symmetric => both("range symmetric about 0", "symmetric"),
        RangeMode::Given(given) if given.is_in_percentiles() => {
            (format!("{} of {start}", given.label()), given.label())
        }
        RangeMode::Given(given) => (format!("range {}", given.label()), given.label()),
    }
}

/// The probe's reading, and beside it the times if nothing else has them.
pub fn base_line(app: &App, room: u16) -> (Phrase, Phrase) {
    let are_shown = app.layout.shows(Panel::Timings) || !app.layout.strip.is_empty();
    let times = if are_shown { Phrase::new() } else { timings::brief(app, room / 2) };
    let reading = reading(app, (room + 3).saturating_sub(if times.is_empty() { 0 } else { width(&times) + 3 }));
    (reading, times)
}

/// The probe's cell and its value.
fn reading(app: &App, room: u16) -> Phrase {
    let (row, col) = app.in_file(app.probe);
    let place = phrase![Faint "row ", Plain row, Faint " col ", Plain col];
    let Some((frame, layer)) = app.shown.as_ref().filter(|(frame, _)| frame.probe.0 == app.probe) else {
        return place;
    };
    let values = &frame.probe.1;
    let (label, value) = match (app.coloring.view, frame.probe_error) {
        (View::Removed, _) => (" removed ", frame.probe_removed.unwrap_or(values.start - values.now)),
        (View::Error, Some(error)) => (" error ", error),
        (View::Error, None) if !values.now.is_nan() => return [place, phrase![Faint " not checked"]].concat(),
        _ => (" = ", values.now),
    };
    let units = if value.is_nan() {
        None
    } else {
        words::units(layer, &frame.stage.smoothing, app.coloring.view).or(layer.is_photo.then(|| "luma".into()))
    };
    let units = units.map(|units| phrase![Plain format!(" {units}")]).unwrap_or_default();
    let span = layer.summary.range().map_or(0.0, |(min, max)| f64::from(max) - f64::from(min));
    let figure = match app.coloring.view {
        _ if value.is_nan() => words::cell(value, span),
        View::Error => number(value.into(), 2),
        // Differences of neighbours keep few of their digits.
        View::Field | View::Compare if frame.stage.smoothing.smoothed.derivative.is_some() => number(value.into(), 3),
        _ => words::cell(value, span),
    };
    let value = phrase![Faint label, Strong figure];
    let was = match (frame.stage.iteration, app.coloring.view) {
        (0, _) | (_, View::Error) => Phrase::new(),
        _ if frame.stage.smoothing.derived().is_some() => Phrase::new(),
        _ => phrase![Faint format!(", was {}", words::cell(values.start, span))],
    };
    let brief = phrase![Plain format!("{row},{col}")];
    let choices = [
        [&place[..], &value, &units, &was],
        [&place, &value, &units, &[]],
        [&place, &value, &[], &[]],
        [&brief, &value, &[], &[]],
    ];
    fitting(room, choices.map(|parts| parts.concat()))
}
