//! The plots of the data: the values along a row, the histogram and the change per iteration.

use ratatui::layout::Rect;

use super::pen::{Pen, Phrase, phrase};
use super::theme::Ink;
use super::{chart, words};
use crate::engine::field::{Field, Summary, bin};
use crate::engine::text::number;
use crate::report::color::{decade_ticks, index_ticks};
use crate::tui::app::App;

/// Characters for a label on the vertical axis. It is fixed, since the labels depend on the plot's width.
const VALUE_WIDTH: usize = 6;

fn legend() -> Phrase {
    phrase![Warm "• ", Faint "start ", Accent "■ ", Faint "now"]
}

/// A dot takes a whole character, so the start is left out where it is too near the present to be told from it.
fn start_and_now<H: Iterator<Item = Option<f64>> + Clone>(pen: &mut Pen, plot: Rect, start: H, now: H) {
    let is_apart = |start: f64, now: f64| (start - now).abs() * f64::from(plot.height) >= 0.75;
    let apart = start.zip(now.clone()).map(|(start, now)| start.filter(|&start| is_apart(start, now.unwrap_or(0.0))));
    chart::bars(pen, plot, now, Ink::Accent);
    chart::dots(pen, plot, apart, Ink::Warm, Ink::Accent);
}

/// The parts of `values` that fall on each of `columns`.
fn spread<T>(values: &[T], columns: u16) -> impl Iterator<Item = &[T]> {
    (0..columns.into()).map(move |column| &values[bin(column, columns.into(), values.len())])
}

pub fn transect(pen: &mut Pen, app: &App, area: Rect) {
    let (row, _) = app.in_file(app.frame().map_or(app.probe, |frame| frame.probe.0));
    let inside = pen.panel(area, &phrase![Strong "values", Faint format!(" along row {row}")], &legend());
    let Some((frame, transect)) = app.frame().and_then(|frame| Some((frame, frame.transect.as_ref()?))) else { return };
    let columns = inside.width.saturating_sub(VALUE_WIDTH as u16 + 1).max(1);
    let means =
        |line: &Field| -> Vec<_> { spread(line.values(), columns).map(|part| Summary::of(part).mean()).collect() };
    let (start, now) = (means(&transect.start), means(&transect.now));
    let valid = || start.iter().chain(&now).flatten().copied();
    let Some((low, high)) = valid().reduce(f64::min).zip(valid().reduce(f64::max)) else {
        return pen.placeholder(inside, "every cell of this row is missing");
    };
    let label = |value| {
        let fitting = (1..=5).rev().map(|digits| number(value, digits)).find(|label| label.len() <= VALUE_WIDTH);
        format!("{:>VALUE_WIDTH$}", fitting.unwrap_or_default())
    };
    let (plot, axis) = chart::frame(pen, inside, &label(low), &label(high));
    let height = |mean: &Option<f64>| mean.map(|mean| if high > low { (mean - low) / (high - low) } else { 0.5 });
    start_and_now(pen, plot, start.iter().map(height), now.iter().map(height));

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
    let inside = pen.panel(area, &phrase![Strong "histogram"], &legend());
    let Some((frame, layer)) = &app.shown else { return };
    let Some((low, high)) = layer.summary.range().map(|(low, high)| (f64::from(low), f64::from(high))) else {
        return pen.placeholder(inside, "every cell is missing");
    };
    if low == high {
        return pen.placeholder(inside, &format!("every cell started as {}", number(low, 6)));
    }
    let Some(counts) = &frame.histogram else { return };
    let columns = inside.width.saturating_sub(VALUE_WIDTH as u16 + 1);
    // Columns take unequal numbers of steps, so each shows their mean, scaled to a column's share of the whole.
    let shares = |steps: &[f64]| -> Vec<f64> {
        let each = steps.len() as f64 / f64::from(columns.max(1));
        spread(steps, columns).map(|part| part.iter().sum::<f64>() / part.len() as f64 * each).collect()
    };
    let (start, now) = (shares(&counts.start), shares(&counts.now));
    let top = start.iter().chain(&now).copied().fold(0.0, f64::max);
    let (plot, axis) = chart::frame(pen, inside, "0", &format!("{:>VALUE_WIDTH$}", words::percent(top.min(1.0))));
    let height = |&share: &f64| (share > 0.0).then_some(share / top);
    start_and_now(pen, plot, start.iter().map(height), now.iter().map(height));
    chart::axis(pen, axis, &counts.scale.ticks(usize::from(axis.width / 8)));
}

/// Both axes are logarithmic, on which diffusion is a straight line.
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
    let points: Vec<(f64, f64)> = (changes.iter().filter(|(_, change)| change.is_normal()))
        .map(|&(iteration, change)| ((iteration as f64).log10(), change.log10()))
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
    let (low, high, end) = (low.floor().min(high.ceil() - 1.0), high.ceil(), end.max(1.0));
    let (plot, axis) = chart::frame(pen, inside, &number(10f64.powf(low), 1), &number(10f64.powf(high), 1));
    let step = end / f64::from(plot.width.max(2) - 1);
    let height = |column: u16| {
        let x = f64::from(column) * step;
        let after = points.partition_point(|point| point.0 < x - step / 2.0);
        let y = match (after.checked_sub(1).map(|before| points[before]), *points.get(after)?) {
            (_, (at, y)) if at <= x + step / 2.0 => y,
            (Some((x0, y0)), (x1, y1)) => y0 + (y1 - y0) * (x - x0) / (x1 - x0),
            (None, _) => return None,
        };
        Some((y - low) / (high - low))
    };
    chart::bars(pen, plot, (0..plot.width).map(height), Ink::Good);
    chart::axis(pen, axis, &decade_ticks(1.0, 10f64.powf(end), usize::from(axis.width / 6)));
}
