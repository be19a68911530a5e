//! The versions of a user's kernel, ranked beside the built-in ones.

use ratatui::layout::Rect;

use crate::engine::Strategy;
use crate::engine::op::wgsl::Mark;
use crate::engine::text::printable;
use crate::tui::app::{App, Trial, brief_device};
use crate::tui::ui::chart;
use crate::tui::ui::pen::{Pen, line, phrase, rest, width};
use crate::tui::ui::theme::Ink;
use crate::tui::ui::words::{self, brief_seconds};

const NAME_WIDTH: usize = 13;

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

pub fn draw(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "tried"], &phrase![Faint "time, share of copy's rate"]);
    let mut timed: Vec<(&Trial, f64)> = app.trials.iter().filter_map(|trial| Some((trial, trial.seconds()?))).collect();
    if timed.is_empty() {
        return pen.placeholder(inside, "each version that you save is timed here");
    }
    let best_of = |own_only: bool| {
        let ranked = timed.iter().filter(|(trial, _)| trial.may_rank() && (trial.setup.version.is_some() || !own_only));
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
        let is_fastest = trial.may_rank() && Some(seconds) == best;
        let verdict = match (&trial.setup.version, trial.mark) {
            _ if trial.setup.stepping == Strategy::Leap => phrase![Faint "equivalent"],
            (_, Some(Mark::Wrong)) => phrase![Bad "FAIL"],
            (Some(_), None) => phrase![Faint "unchecked"],
            (_, Some(Mark::RightAtThisSize)) => phrase![Warm "ok here only"],
            (Some(_), Some(Mark::Right)) => phrase![Good if is_fastest { "ok fastest" } else { "ok" }],
            (None, _) => phrase![Good if is_fastest { "fastest" } else { "" }],
        };
        let ink = if is_present(app, trial) { Ink::Strong } else { Ink::Plain };
        let figures = vec![(ink, format!("{:<NAME_WIDTH$} {:>6} {share:>5} ", name(trial), brief_seconds(seconds)))];
        let row = line(inside, index);
        pen.left(row, &[figures.clone(), verdict].concat());
        if let Some(best) = best
            && trial.may_rank()
        {
            chart::gauge(pen, rest(row, width(&figures) + "ok fastest ".len() as u16, 0), best / seconds, Ink::Accent);
        }
    }
}
