//! The help: three words of the screen, and every key.

use ratatui::layout::Rect;

use super::pen::{Pen, Phrase, centred, phrase, rest};
use crate::tui::app::keys;

const HELP_COLUMN: u16 = 38;
const MOUSE_HELP: [(&str, &str); 3] = [("click", "probe"), ("drag", "pan, or move the divider"), ("wheel", "zoom")];
const WORDS: [(&str, &str); 3] = [
    ("σ", "the width of one iteration's Gaussian; four iterations double it"),
    ("strategy", "how the device computes an iteration; all give the same result"),
    ("parity", "whether that result matches a plain f64 loop on the CPU"),
];

/// Returns the area that it covered.
pub fn draw(pen: &mut Pen, room: Rect, scroll: usize) -> Rect {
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
    let words = WORDS.map(|(word, meaning)| phrase![Strong format!("{word:>9}"), Plain format!("  {meaning}")]);
    let words = [&words[..], &[Phrase::new()]].concat();
    let height = words.len() + columns.iter().map(Vec::len).max().unwrap_or(0);

    let area = centred(room, HELP_COLUMN * columns.len() as u16 + 4, height + 2);
    let hidden = (height + 2).saturating_sub(area.height.into());
    let more = if scroll < hidden { "↓ more" } else { "" };
    let inside = pen.panel(area, &phrase![Strong "help"], &phrase![Faint more]);
    let scroll = scroll.min(hidden);
    let above = words.get(scroll..).unwrap_or_default();
    pen.lines(inside, above);
    for (index, column) in (0..).zip(&columns) {
        let shown = column.get(scroll.saturating_sub(words.len())..).unwrap_or_default();
        pen.lines(rest(inside, index * HELP_COLUMN, above.len() as u16), shown);
    }
    area
}
