//! The plots of the data: the values along a row, the histogram and the change per iteration.

use ratatui::layout::Rect;

use super::curve::{Curve, Point};
use super::pen::{Pen, Phrase, line, phrase};
use super::theme::Ink;
use super::{chart, words};
use crate::engine::text::number;
use crate::report::color::{decade_ticks, index_ticks};
use crate::tui::app::App;
use crate::tui::live::Envelope;

/// The least room for a label on the vertical axis. With it, a running plot seldom moves.
const VALUE_WIDTH: usize = 6;
const START: Ink = Ink::Warm;
const NOW: Ink = Ink::Accent;

#[derive(Clone, Copy)]
enum Plot {
    Transect,
    Histogram,
    Change,
}

/// At iteration 0 there is only one curve.
fn legend(app: &App) -> Phrase {
    let key = |ink, name: &str| [(ink, "━ ".to_owned()), (Ink::Faint, name.to_owned())];
    if app.iteration() > 0 { [key(START, "start "), key(NOW, "now")].concat() } else { Phrase::new() }
}

fn start_and_now(app: &App, start: Curve, now: Curve) -> Vec<(Curve, Ink)> {
    (app.iteration() > 0)
        .then_some((Curve { thickness: 1.0, ..start }, START))
        .into_iter()
        .chain([(now, NOW)])
        .collect()
}

/// Moves an end outwards where the line at 0 would run through the row of its label, though well clear of it.
fn with_room_for_zero(low: f64, high: f64, rows: u16) -> (f64, f64) {
    // Of the height, a little over one row.
    let share = 1.02 / f64::from(rows);
    let widened = |end: f64, other: f64| {
        let is_crowded = rows >= 3 && (share / 2.0..share).contains(&(end / (end - other)));
        if is_crowded { -other * share / (1.0 - share) } else { end }
    };
    (widened(low, high), widened(high, low))
}

pub fn transect(pen: &mut Pen, app: &App, area: Rect) {
    let (row, _) = app.in_file(app.frame().map_or(app.probe, |frame| frame.probe.0));
    let inside = pen.panel(area, &phrase![Strong "values", Faint format!(" along row {row}")], &legend(app));
    let Some((frame, layer)) = &app.shown else { return };
    let Some(transect) = &frame.transect else { return };
    let extremes = transect.start.iter().chain(transect.now.iter()).flatten().copied();
    let Some((low, high)) = extremes.reduce(|all, own| (all.0.min(own.0), all.1.max(own.1))) else {
        return pen.placeholder(inside, "every cell of this row is missing");
    };
    let (low, high) = if layer.levels.is_signed() { (low.min(0.0), high.max(0.0)) } else { (low, high) };
    let (low, high) = with_room_for_zero(low.into(), high.into(), inside.height.saturating_sub(1));
    let label = |value| format!("{:>VALUE_WIDTH$}", words::among(value, high - low));
    let (plot, axis) = chart::frame(pen, inside, &label(low), &label(high));
    let height = |value: f32| if high > low { (f64::from(value) - low) / (high - low) } else { 0.5 };
    let curve = |envelope: &Envelope| {
        let x = |index: usize| (index as f64 + 0.5) / envelope.len() as f64;
        let point = |index, (low, high)| Point { x: x(index), low: height(low), high: height(high) };
        Curve::new(envelope.iter().enumerate().map(|(index, extremes)| Some(point(index, (*extremes)?))))
    };
    let zero = (low < 0.0 && 0.0 <= high).then(|| height(0.0));
    let zero_line = zero.map_or(0, |zero| ((1.0 - zero) * f64::from(plot.height)) as u16);
    if (1..plot.height.saturating_sub(1)).contains(&zero_line) {
        pen.right(Rect { width: plot.x - inside.x - 1, ..line(inside, zero_line) }, &phrase![Faint "0"]);
    }
    chart::lines(
        pen,
        plot,
        Plot::Transect as u8,
        start_and_now(app, curve(&transect.start), curve(&transect.now)),
        zero,
    );

    let window = frame.picture.window;
    let (_, first) = app.in_file((window.row, window.col));
    chart::axis(pen, axis, &index_ticks(first..first + window.cols, usize::from(axis.width / 9)));
    let along = (frame.probe.0.1.saturating_sub(window.col) as f64 + 0.5) / window.cols as f64;
    let x = axis.x + (along * f64::from(axis.width)) as u16;
    // The probe's column is marked unless a label is in the way.
    if x < axis.right() && pen.buffer.cell((x, axis.y)).is_some_and(|cell| cell.symbol() == " ") {
        pen.put(x, axis.y, '^', pen.theme.style(Ink::Strong));
    }
}

pub fn histogram(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "histogram"], &legend(app));
    let Some((frame, layer)) = &app.shown else { return };
    let Some((low, high)) = layer.summary.range().map(|(low, high)| (f64::from(low), f64::from(high))) else {
        return pen.placeholder(inside, "every cell is missing");
    };
    if low == high {
        return pen.placeholder(inside, &format!("every cell started as {}", number(low, 6)));
    }
    let Some(counts) = &frame.histogram else { return };
    // Each bin takes a whole number of steps, and a character at least, so that it is not all noise.
    let steps_in_a_bin = (counts.now.len() / usize::from(inside.width.max(1))).max(4).next_power_of_two();
    let shares = |steps: &[f64]| Vec::from_iter(steps.chunks(steps_in_a_bin).map(|bin| bin.iter().sum::<f64>()));
    let (start, now) = (shares(&counts.start), shares(&counts.now));
    let top = start.iter().chain(&now).copied().fold(f64::MIN_POSITIVE, f64::max);
    let (plot, axis) = chart::frame(pen, inside, "0", &format!("{:>VALUE_WIDTH$}", words::percent(top.min(1.0))));
    let curve = |shares: &[f64]| {
        let point =
            |(bin, share): (usize, &f64)| Some(Point::at((bin as f64 + 0.5) / shares.len() as f64, share / top));
        Curve::new(shares.iter().enumerate().map(point))
    };
    chart::lines(pen, plot, Plot::Histogram as u8, start_and_now(app, curve(&start), curve(&now)), None);
    chart::axis(pen, axis, &counts.scale.ticks(usize::from(axis.width / 8)));
}

/// Both axes are logarithmic, on which diffusion is a straight line. Only iterations that follow each other are joined.
pub fn change(pen: &mut Pen, app: &App, area: Rect) {
    let changes = app.changes.up_to(app.iteration());
    let latest = changes
        .last()
        .map(|&(at, change)| match at == app.iteration() || app.running {
            true => phrase![Plain number(change, 3)],
            false => phrase![Plain number(change, 2), Faint format!(" at {at}")],
        })
        .unwrap_or_default();
    let inside = pen.panel(area, &phrase![Strong "change", Faint " per step, largest"], &latest);
    let points: Vec<(u64, f64)> = (changes.iter().filter(|(_, change)| change.is_normal()))
        .map(|&(iteration, change)| (iteration, change.log10()))
        .collect();
    let Some(&(end, _)) = points.last() else {
        let version = app.frame().and_then(|frame| frame.stage.setup.version.as_ref());
        let text = match changes.is_empty() {
            true if version.is_some_and(|version| version.kernel.steps > 1) => {
                "with STEPS, single iterations are not seen"
            }
            true => "step or run to see it fall",
            false => "nothing to plot",
        };
        return pen.placeholder(inside, text);
    };
    let (low, high) = points.iter().fold((f64::MAX, f64::MIN), |(low, high), &(_, y)| (low.min(y), high.max(y)));
    let (low, high, end) = (low.floor().min(high.ceil() - 1.0), high.ceil(), (end as f64).log10().max(1.0));
    let (plot, axis) = chart::frame(pen, inside, &number(10f64.powf(low), 1), &number(10f64.powf(high), 1));
    let point =
        |&(iteration, y): &(u64, f64)| Some(Point::at((iteration as f64).log10() / end, (y - low) / (high - low)));
    let runs = points.chunk_by(|before, after| before.0 + 1 == after.0);
    let curve = Curve::new(runs.flat_map(|run| run.iter().map(point).chain([None])));
    chart::lines(pen, plot, Plot::Change as u8, vec![(curve, Ink::Good)], None);
    chart::axis(pen, axis, &decade_ticks(1.0, 10f64.powf(end), usize::from(axis.width / 6)));
}
