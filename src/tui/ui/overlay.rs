//! The help, the picker of fields and the list of things to open, over the middle of the screen.

use clap::ValueEnum;
use ratatui::layout::Rect;
use ratatui::style::Modifier;

use super::pen::{Pen, Phrase, line, phrase, rest};
use super::theme::Ink;
use crate::format::Variable;
use crate::tui::app::{App, Browser, Entry, Overlay, keys};

const HELP_COLUMN: u16 = 38;
const MOUSE_HELP: [(&str, &str); 3] = [("click", "probe"), ("drag", "pan"), ("wheel", "zoom")];

/// Returns the area that it covered.
pub fn draw(pen: &mut Pen, app: &App) -> Rect {
    let header = app.layout.header.height;
    let room = Rect::new(0, header, app.size.cols, app.size.rows - header - app.layout.footer.height);
    match &app.overlay {
        _ if room.width < 6 || room.height < 3 => Rect::ZERO,
        Some(Overlay::Help { scroll }) => help(pen, room, *scroll),
        Some(Overlay::Picker { choices, selected, .. }) => picker(pen, room, choices, *selected),
        Some(Overlay::Browser(browser)) => {
            // A folder that cannot be listed is reported on the status line.
            browse(pen, Rect { height: room.height - app.layout.status.height, ..room }, browser)
        }
        _ => Rect::ZERO,
    }
}

fn centred(room: Rect, width: u16, height: usize) -> Rect {
    let (width, height) = (width.min(room.width), height.min(room.height.into()) as u16);
    Rect::new(room.x + (room.width - width) / 2, room.y + (room.height - height) / 2, width, height)
}

fn help(pen: &mut Pen, room: Rect, scroll: usize) -> Rect {
    let entry = |keys: &str, help: &str| phrase![Key format!("{keys:>9}"), Plain format!("  {help}")];
    let heading = |name: &str| phrase![Strong format!("{:11}{name}", "")];
    let group = |(name, bindings): &(&str, &[keys::Binding])| -> Vec<Phrase> {
        [heading(name)]
            .into_iter()
            .chain(bindings.iter().map(|binding| entry(&binding.label(), binding.help)))
            .collect()
    };
    let [step, smooth, mut look, files, program] = keys::GROUPS.each_ref().map(group);
    look.extend(MOUSE_HELP.map(|(keys, help)| entry(keys, help)));
    let columns = match (room.width - 4) / HELP_COLUMN {
        3.. => vec![vec![step, smooth], vec![look], vec![files, program]],
        2 => vec![vec![step, smooth, files], vec![look, program]],
        _ => vec![vec![step, smooth, look, files, program]],
    };
    let is_roomy = room.height >= 32 || columns.len() != 2;
    let columns: Vec<Vec<Phrase>> =
        columns.iter().map(|groups| if is_roomy { groups.join(&Phrase::new()) } else { groups.concat() }).collect();
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);

    let area = centred(room, HELP_COLUMN * columns.len() as u16 + 4, height + 2);
    let hidden = (height + 2).saturating_sub(area.height.into());
    let more = if scroll < hidden { "↓ more" } else { "" };
    let inside = pen.panel(area, &phrase![Strong "keys"], &phrase![Faint more]);
    for (index, column) in (0..).zip(&columns) {
        pen.lines(rest(inside, index * HELP_COLUMN, 0), column.get(scroll.min(hidden)..).unwrap_or_default());
    }
    area
}

fn picker(pen: &mut Pen, room: Rect, choices: &[Variable], selected: usize) -> Rect {
    let area = centred(room, 80, choices.len() + 2);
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
