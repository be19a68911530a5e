//! Above the line after `:`: the options that could follow, or the values of the one that is being typed.

use ratatui::layout::Rect;

use super::pen::{Pen, Phrase, phrase};
use super::theme::Ink;
use super::words;
use crate::tui::app::{App, Completions};

const WIDEST: u16 = 120;
const MOST_HELP_LINES: usize = 3;

/// Takes the bottom of `room`, and returns the area that it covered.
pub fn draw(pen: &mut Pen, app: &App, room: Rect, line: &str, selected: usize) -> Rect {
    let Completions { option, offers, .. } = Completions::of(line);
    let width = room.width.min(WIDEST);
    let help = option.as_ref().map(|option| words::wrap(&option.help, usize::from(width - 4))).unwrap_or_default();
    let mut lines: Vec<Phrase> = help.iter().take(MOST_HELP_LINES).map(|line| phrase![Faint line]).collect();

    let rows = usize::from(room.height / 2).saturating_sub(lines.len() + 2).max(1);
    let first = selected.saturating_sub(rows / 2).min(offers.len().saturating_sub(rows));
    let name_width = offers.iter().map(|offer| offer.word.len() + offer.placeholder.len()).max().unwrap_or(0);
    lines.extend(offers.iter().enumerate().skip(first).take(rows).map(|(index, offer)| {
        let (mark, ink) = if index == selected { ("▶ ", Ink::Key) } else { ("  ", Ink::Plain) };
        let rest = format!(" {:1$}  {2}", offer.placeholder, name_width - offer.word.len(), offer.help);
        vec![(ink, format!("{mark}{}", offer.word)), (Ink::Faint, rest)]
    }));
    if lines.is_empty() {
        return Rect::ZERO;
    }
    let height = room.height.min(lines.len() as u16 + 2);
    let area = Rect { y: room.bottom() - height, height, width, ..room };
    let title = match &option {
        Some(option) => phrase![Strong option.word, Faint format!(" {}", option.placeholder)],
        None => {
            phrase![Strong "options", Faint if offers.len() > rows { format!(" {} of {}", selected + 1, offers.len()) } else { String::new() }]
        }
    };
    let present = app.smoothing.as_ref().map(|smoothing| smoothing.request.arguments().join(" ")).unwrap_or_default();
    let inside = pen.panel(area, &title, &phrase![Faint if present.is_empty() { "" } else { "now " }, Plain present]);
    pen.lines(inside, &lines);
    area
}
