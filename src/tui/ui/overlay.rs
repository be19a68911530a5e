//! What takes the keys for a while. The picker of fields and the list of things to open are drawn here.

use clap::ValueEnum;
use ratatui::layout::Rect;
use ratatui::style::Modifier;

use super::pen::{Pen, centred, line, phrase, rect, rest};
use super::theme::Ink;
use super::{help, option_line};
use crate::format::Variable;
use crate::tui::app::{App, Browser, Entry, Overlay, Question};

/// Returns the area that it covered.
pub fn draw(pen: &mut Pen, app: &App) -> Rect {
    let header = app.layout.header.height;
    let room = Rect::new(0, header, app.size.cols, app.size.rows - header - app.layout.footer.height);
    match &app.overlay {
        _ if room.width < 6 || room.height < 3 => Rect::ZERO,
        Some(Overlay::Help { scroll }) => help::draw(pen, room, *scroll),
        Some(Overlay::Picker { choices, selected, .. }) => picker(pen, rect(app.layout.list), choices, *selected),
        Some(Overlay::Prompt { question: Question::Options, answer, selected }) => option_line::draw(
            pen,
            app,
            Rect { height: room.height - app.layout.status.height, ..room },
            answer,
            *selected,
        ),
        Some(Overlay::Browser(browser)) => {
            // A folder that cannot be listed is reported on the status line.
            browse(pen, Rect { height: room.height - app.layout.status.height, ..room }, browser)
        }
        _ => Rect::ZERO,
    }
}

fn picker(pen: &mut Pen, area: Rect, choices: &[Variable], selected: usize) -> Rect {
    let place = format!("{} of {}", selected + 1, choices.len());
    let inside = pen.panel(area, &phrase![Strong "pick a field"], &phrase![Faint place]);
    let height = usize::from(inside.height);
    let first = selected.saturating_sub(height / 2).min(choices.len().saturating_sub(height));
    let name_width = choices.iter().map(|choice| choice.name.chars().count()).max().unwrap_or(0).min(30);
    let size = |choice: &Variable| match choice.slices() {
        1 => choice.shape.to_string(),
        layers => format!("{} × {layers}", choice.shape),
    };
    let size_width = choices.iter().map(|choice| size(choice).chars().count()).max().unwrap_or(0);
    for (row, (index, choice)) in (0..inside.height).zip(choices.iter().enumerate().skip(first)) {
        let units = choice.units.as_ref().map(|units| format!(" [{units}]")).unwrap_or_default();
        let (mark, ink) = if index == selected { ("▶ ", Ink::Key) } else { ("  ", Ink::Plain) };
        let text = [
            (ink, format!("{mark}{:name_width$}  ", choice.name)),
            (Ink::Plain, format!("{:size_width$}  ", size(choice))),
            (Ink::Faint, format!("{}{units}", choice.title.as_deref().unwrap_or_default())),
        ];
        pen.left(line(inside, row), &text);
        if index == selected {
            pen.buffer.set_style(line(inside, row), Modifier::BOLD);
        }
    }
    area
}

fn browse(pen: &mut Pen, room: Rect, browser: &Browser) -> Rect {
    /// The box keeps its size while the list is narrowed down.
    const HEIGHT: usize = 20;
    let (area, matches) = (centred(room, 78, HEIGHT), browser.matches());
    let place =
        if matches.is_empty() { String::new() } else { format!("{} of {}", browser.selected + 1, matches.len()) };
    let inside = pen.panel(area, &phrase![Strong "open a pattern or a file"], &phrase![Faint place]);
    let folder = browser.folder.join("").display().to_string();
    let example = if browser.typed.is_empty() { "  type a name or a path" } else { "" };
    pen.left(line(inside, 0), &phrase![Key "› ", Faint folder, Strong browser.typed, Accent "█", Faint example]);
    let list = rest(inside, 0, 2);
    let height = usize::from(list.height);
    let first = browser.selected.saturating_sub(height / 2).min(matches.len().saturating_sub(height));
    for (row, (index, entry)) in (0..list.height).zip(matches.iter().enumerate().skip(first)) {
        let (mark, ink) = if index == browser.selected { ("▶ ", Ink::Key) } else { ("  ", Ink::Plain) };
        let (name, about) = match entry {
            Entry::Pattern(pattern) => {
                let about = pattern.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string));
                (format!("{:9}", entry.name()), about.unwrap_or_default())
            }
            Entry::Folder(_) => (entry.name(), "/".to_owned()),
            Entry::File(_) => (entry.name(), String::new()),
        };
        pen.left(line(list, row), &[(ink, format!("{mark}{name}")), (Ink::Faint, about)]);
    }
    area
}
