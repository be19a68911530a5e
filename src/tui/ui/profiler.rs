//! The flat profile, and the advice that follows from it.

use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::pen::{Pen, Phrase, phrase};
use super::theme::Ink;
use super::words;
use crate::report::profile::{COLUMNS, Track};
use crate::tui::app::App;

/// Indices into [`COLUMNS`], in the order in which they are given room.
const BY_IMPORTANCE: [usize; 12] = [0, 2, 3, 6, 4, 7, 5, 8, 9, 10, 11, 1];
const LONGEST_NAME: usize = 22;

pub fn ink_of(track: Track) -> Ink {
    match track {
        Track::Host => Ink::Faint,
        Track::Kernel => Ink::Accent,
        Track::Transfer => Ink::Warm,
    }
}

pub fn table(pen: &mut Pen, app: &App, area: Rect) {
    let legend = phrase![Accent "kernel ", Warm "transfer ", Faint "host"];
    let inside = pen.panel(area, &phrase![Strong "profiler"], &legend);
    let rows = app.timings.profile.rows();
    let mut cells = vec![COLUMNS.map(String::from)];
    cells.extend(rows.iter().map(|row| row.cells()));
    let longest_name = LONGEST_NAME.min(usize::from(inside.width) * 2 / 5);
    cells.iter_mut().for_each(|row| row[0] = words::shorten(&row[0], longest_name));
    let width =
        |column: usize| cells.iter().map(|row| row[column].width()).max().unwrap_or(0) + usize::from(column > 0);

    let mut left = usize::from(inside.width);
    let fits = |&column: &usize| left.checked_sub(width(column)).map(|rest| left = rest).is_some();
    let mut shown: Vec<usize> = BY_IMPORTANCE.into_iter().take_while(fits).collect();
    shown.sort_unstable();
    let gap = (left / shown.len().saturating_sub(1).max(1)).min(3);

    let inks = rows.iter().map(|row| (ink_of(Track::of(row.work)), Ink::Plain));
    let lines = cells.iter().zip([(Ink::Faint, Ink::Faint)].into_iter().chain(inks)).map(|(row, (name, figures))| {
        let cell = |&column: &usize| match column {
            0 => (name, format!("{:<1$}", row[0], width(0))),
            _ => (figures, format!("{:>1$}", row[column], width(column) + gap)),
        };
        shown.iter().map(cell).collect::<Phrase>()
    });
    pen.lines(inside, &lines.collect::<Vec<_>>());
}

pub fn advice(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "advice"], &[]);
    let ceilings = app.device_ceilings().and_then(|ceilings| ceilings.as_ref().ok());
    let advice = app.frame().and_then(|frame| app.timings.profile.advice(frame.stage.setup.device.kind, ceilings));
    let Some(advice) = advice else { return pen.placeholder(inside, "step or run to have something to judge") };
    let [in_full, in_brief] =
        [advice.to_string(), advice.in_brief()].map(|text| words::wrap(&text, inside.width.into()));
    let lines = if in_full.len() <= inside.height.into() { in_full } else { in_brief };
    pen.lines(inside, &lines.iter().map(|line| phrase![Plain line]).collect::<Vec<_>>());
}
