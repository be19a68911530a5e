//! A user's kernel: why it does not run, and how its versions compare with the built-in ones.

use ratatui::layout::Rect;

use super::{
    chart,
    pen::{Pen, Phrase, line, phrase, rect, rest, width},
    theme::Ink,
    words::{self, brief_seconds},
};
use crate::{
    engine::{self, Strategy, text::number, text::printable},
    tui::app::{App, Trial, brief_device},
};

/// In a narrower box over the picture, a line of source would be cut short.
const LEAST_TROUBLE_WIDTH: u16 = 64;
const NAME_WIDTH: usize = 13;

/// The compiler's error, over the bottom of the picture. Returns the area that it covered.
pub fn trouble(pen: &mut Pen, app: &App) -> Rect {
    let Some(error) = &app.lab.trouble else { return Rect::ZERO };
    let (layout, cols) = (&app.layout, app.size.cols);
    let height = app.size.rows - layout.header.height - layout.status.height - layout.footer.height;
    let border = rect(layout.border);
    let room =
        if border.width >= LEAST_TROUBLE_WIDTH { border } else { Rect::new(0, layout.header.height, cols, height) };
    if room.width < 8 || room.height < 3 {
        return Rect::ZERO;
    }
    let inner = usize::from(room.width - 4);
    let wrapped = |ink, text: &str| -> Vec<Phrase> {
        words::wrap(&printable(text), inner).into_iter().take(4).map(|line| vec![(ink, line)]).collect()
    };
    let mut lines = wrapped(Ink::Strong, &format!("{error:#}"));
    if let Some(complaint) = error.downcast_ref::<engine::Error>().and_then(engine::Error::complaint) {
        if let Some([source, carets]) = complaint.excerpt.as_ref().map(|excerpt| excerpt.lines(inner)) {
            lines.extend([phrase![Plain source], phrase![Bad carets]]);
        }
        lines.extend(complaint.notes.iter().take(2).flat_map(|note| wrapped(Ink::Faint, note)));
    }
    let height = room.height.min(lines.len() as u16 + 2);
    let area = Rect { y: room.bottom() - height, height, ..room };
    let meanwhile = app.frame().map(|frame| match &frame.stage.setup.version {
        Some(version) => format!("version {} stays", version.number),
        None => format!("the built-in {} steps meanwhile", frame.stage.setup.stepping),
    });
    let inside = pen.panel(area, &phrase![Bad "kernel error"], &phrase![Faint meanwhile.unwrap_or_default()]);
    pen.lines(inside, &lines);
    area
}

/// Its iterations were really made, and were right.
fn may_rank(trial: &Trial) -> bool {
    trial.setup.stepping != Strategy::Leap && (trial.setup.version.is_none() || trial.passed == Some(true))
}

fn is_present(app: &App, trial: &Trial) -> bool {
    app.frame().is_some_and(|frame| trial.is_of(&frame.stage.setup))
}

fn name(trial: &Trial) -> String {
    match &trial.setup.version {
        Some(version) => {
            let number = format!(" #{}", version.number);
            words::shorten(&printable(&version.kernel.name), NAME_WIDTH - number.len()) + &number
        }
        None if trial.setup.device.adapter.is_none() => {
            format!("{} {}", brief_device(&trial.setup.device), trial.setup.stepping)
        }
        None => trial.setup.stepping.to_string(),
    }
}

pub fn tried(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "tried"], &phrase![Faint "time, share of copy's rate"]);
    let mut timed: Vec<(&Trial, f64)> = app.trials.iter().filter_map(|trial| Some((trial, trial.seconds()?))).collect();
    if timed.is_empty() {
        return pen.placeholder(inside, "each version that you save is timed here");
    }
    let best_of = |own_only: bool| {
        let ranked = timed.iter().filter(|(trial, _)| may_rank(trial) && (trial.setup.version.is_some() || !own_only));
        ranked.map(|&(_, seconds)| seconds).reduce(f64::min)
    };
    let (best, own_best) = (best_of(false), best_of(true));
    // Old versions go first, and then built-in rungs. The present and the user's best stay longest.
    while timed.len() > usize::from(inside.height) {
        let worth = |&index: &usize| {
            let (trial, seconds) = timed[index];
            (is_present(app, trial), Some(seconds) == own_best, trial.setup.version.is_none())
        };
        let least = (0..timed.len()).min_by_key(worth).unwrap_or(0);
        timed.remove(least);
    }
    for (index, (trial, seconds)) in (0..).zip(timed) {
        let copy = app.lab.copy_times.iter().find(|(device, _)| *device == trial.setup.device);
        let share = match copy.map(|(_, copy)| 100.0 * copy / seconds) {
            Some(share @ ..9999.5) => format!("{share:.*}%", usize::from(share < 9.95)),
            _ => "–".to_owned(),
        };
        let is_fastest = may_rank(trial) && Some(seconds) == best;
        let verdict = match (&trial.setup.version, trial.passed) {
            _ if trial.setup.stepping == Strategy::Leap => phrase![Faint "equivalent"],
            (_, Some(false)) => phrase![Bad "FAIL"],
            (Some(_), None) => phrase![Faint "unchecked"],
            (Some(_), Some(true)) => phrase![Good if is_fastest { "ok fastest" } else { "ok" }],
            (None, _) => phrase![Good if is_fastest { "fastest" } else { "" }],
        };
        let ink = if is_present(app, trial) { Ink::Strong } else { Ink::Plain };
        let figures = vec![(ink, format!("{:<NAME_WIDTH$} {:>6} {share:>5} ", name(trial), brief_seconds(seconds)))];
        let row = line(inside, index);
        pen.left(row, &[figures.clone(), verdict].concat());
        if let Some(best) = best.filter(|_| may_rank(trial)) {
            chart::gauge(pen, rest(row, width(&figures) + "ok fastest ".len() as u16, 0), best / seconds, Ink::Accent);
        }
    }
}

/// Each kernel's useful operations a second, against its operations per byte. Both axes are logarithmic.
pub fn roofline(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "roofline"], &phrase![Faint "GFLOP/s by FLOP/byte"]);
    let Some(Ok(ceilings)) = app.device_ceilings() else { return pen.placeholder(inside, "measuring this device…") };
    let is_here = |trial: &&Trial| app.frame().is_some_and(|frame| frame.stage.setup.device == trial.setup.device);
    let points: Vec<(&Trial, f64, f64)> = (app.trials.iter().filter(is_here))
        .filter_map(|trial| {
            let (flops, bytes) = trial.work?;
            Some((trial, flops / bytes, flops / trial.seconds()? / 1e9))
        })
        .collect();
    let ridge = ceilings.gflop_per_s / ceilings.memory_gb_per_s;
    let ends = |values: &mut dyn Iterator<Item = f64>, from: f64| {
        values.fold((from, from), |(low, high), value| (low.min(value), high.max(value)))
    };
    let (left, right) = ends(&mut points.iter().map(|point| point.1), ridge);
    let (left, right) = (left / 1.5, right * 1.5);
    let rates = &mut points.iter().map(|point| point.2).chain([left * ceilings.memory_gb_per_s]);
    let (low, high) = ends(rates, ceilings.gflop_per_s);
    let (plot, axis) = chart::frame(pen, inside, &number(low, 2), &number(high, 2));
    if plot.is_empty() {
        return;
    }
    pen.left(axis, &phrase![Faint number(left, 2)]);
    pen.right(axis, &phrase![Faint number(right, 2)]);
    let step = |value: f64, from: f64, to: f64, steps: u16| {
        ((value / from).ln() / (to / from).ln() * f64::from(steps - 1)).round().min(f64::from(steps - 1)) as u16
    };
    let place = |intensity, rate| {
        (plot.x + step(intensity, left, right, plot.width), plot.bottom() - 1 - step(rate, low, high, plot.height))
    };
    for column in 0..plot.width {
        let intensity = left * (right / left).powf(f64::from(column) / f64::from(plot.width.max(2) - 1));
        let (x, y) = place(intensity, ceilings.gflop_per_s.min(intensity * ceilings.memory_gb_per_s));
        pen.put(x, y, '·', pen.theme.style(Ink::Faint));
    }
    // Labels that would fall together stand side by side, and the latest version has its own place.
    let mut taken: Vec<Rect> = Vec::new();
    for &(trial, intensity, rate) in points.iter().rev() {
        let label = match &trial.setup.version {
            Some(version) => vec![(if may_rank(trial) { Ink::Key } else { Ink::Bad }, format!("•#{}", version.number))],
            None => phrase![Plain format!("•{}", trial.setup.stepping)],
        };
        let (x, y) = place(intensity, rate);
        let mut spot = Rect::new(x, y, width(&label), 1);
        while let Some(other) = taken.iter().find(|other| other.intersects(spot)) {
            spot.x = other.right();
        }
        pen.left(spot.intersection(plot), &label);
        taken.push(spot);
    }
}
