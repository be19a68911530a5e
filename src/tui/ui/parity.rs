//! The comparison with the CPU's reference.

use ratatui::layout::Rect;

use super::pen::{Pen, Phrase, fitting, phrase, rest};
use super::theme::Ink;
use super::{chart, words};
use crate::engine::op::wgsl::Exam;
use crate::engine::op::wgsl::fault::Fault;
use crate::engine::text::number;
use crate::report::words::count;
use crate::tui::app::App;

pub fn ink(app: &App) -> Ink {
    match (app.parity.enabled, app.parity.passed()) {
        (false, None) => Ink::Faint,
        (true, None) => Ink::Warm,
        (_, Some(true)) => Ink::Good,
        (_, Some(false)) => Ink::Bad,
    }
}

pub fn verdict(app: &App) -> Phrase {
    vec![(ink(app), app.parity.label(app.iteration()).to_owned())]
}

pub fn draw(pen: &mut Pen, app: &App, area: Rect) {
    let parity = &app.parity;
    let checks = match parity.count {
        0 => String::new(),
        _ if !parity.enabled => "once; p checks more".to_owned(),
        checks => count(checks, "check"),
    };
    let inside = pen.panel(area, &verdict(app), &phrase![Faint checks]);
    let (Some(worst), Some(latest)) = (parity.worst, parity.latest) else {
        let text = match (parity.enabled, parity.checks_once) {
            (true, _) => "the CPU is computing the reference",
            (false, true) => "the first step is compared with the CPU in f64",
            (false, false) => "p compares with the CPU in f64",
        };
        return pen.placeholder(inside, text);
    };
    let (error, tolerance) = (number(worst.verdict.max_error, 2), number(worst.verdict.tolerance, 2));
    let size = |unit: &str| phrase![Faint "worst ", Strong error, Faint unit, Plain tolerance, Faint " allowed"];
    let (row, col) = app.in_file((worst.verdict.row, worst.verdict.col));
    let place = phrase![Faint "at row ", Plain row, Faint " col ", Plain col];
    let cells = format!("{} of cells", words::percent(latest.verdict.coverage));
    let steps = format!("{} on a copy", count(latest.iterations, "step"));
    let tails = if latest.verdict.uncut { ", tails uncut" } else { "" };
    let covered = [format!("{cells}{tails}, {steps}"), format!("{cells}{tails}")].map(|text| phrase![Faint text]);
    let size = fitting(inside.width, [size(" of the largest value, "), size(" of max|f|, "), size(", ")]);
    if let Some(exam) = parity.exam.as_ref().filter(|exam| exam.finding().is_some()) {
        return pen.lines(inside, &finding(exam, inside));
    }
    let lines = [size, place, fitting(inside.width, covered)];
    pen.lines(inside, &lines);
    // With no line to itself, the history goes beside the place.
    let room = match inside.height {
        4.. => super::pen::line(inside, 3),
        _ => rest(super::pen::line(inside, 1), super::pen::width(&lines[1]) + 2, 0),
    };
    chart::sparkline(pen, room, &parity.errors.latest(room.width.into()), ink(app));
}

/// What an exam found. The fault view has room for all of it.
fn finding(exam: &Exam, area: Rect) -> Vec<Phrase> {
    let wrapped = |ink, text: &str| words::wrap(text, area.width.into()).into_iter().map(move |line| vec![(ink, line)]);
    let mut lines: Vec<Phrase> = match exam.fault.as_ref().map(Fault::headline) {
        Some((headline, hint)) => wrapped(Ink::Strong, &headline).chain(wrapped(Ink::Warm, hint)).collect(),
        None => wrapped(Ink::Warm, &exam.finding().unwrap_or_default()).collect(),
    };
    if exam.any_fault().is_some() {
        lines.truncate(usize::from(area.height.max(3) - 1));
        lines.push(phrase![Key "V", Faint " shows the fault"]);
    }
    lines
}
