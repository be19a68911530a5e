//! The fault view's map: the wrong cells, on the grid of the workgroups that made them.

use ratatui::layout::Rect;
use ratatui::style::Modifier;

use crate::engine::Axes;
use crate::engine::field::bin;
use crate::engine::op::wgsl::fault::Symptoms;
use crate::engine::text::number;
use crate::tui::app::FaultZoom;
use crate::tui::ui::pen::{Pen, phrase};
use crate::tui::ui::theme::Ink;

/// The characters for a cell's value, with a space before it.
const VALUE_WIDTH: usize = 8;

/// What a column or a line of characters shows.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    /// The grid's line before this workgroup.
    Rule(usize),
    /// One or two cells from `first` on, of whose characters this is number `part`.
    Cells { first: usize, count: usize, part: usize },
}

/// The slots that fit in `room` around the `cursor`, where `step` cells take so many `characters`.
fn slots(len: usize, tile: usize, (step, characters): (usize, usize), cursor: usize, room: u16) -> Vec<Slot> {
    let mut slots = Vec::new();
    for (workgroup, start) in (0..len).step_by(tile).enumerate() {
        slots.push(Slot::Rule(workgroup));
        let end = len.min(start + tile);
        for first in (start..end).step_by(step) {
            slots.extend((0..characters).map(|part| Slot::Cells { first, count: step.min(end - first), part }));
        }
    }
    slots.push(Slot::Rule(len.div_ceil(tile)));
    let middle = slots.iter().position(|slot| slot.has(cursor)).unwrap_or(0) + characters / 2;
    let first = middle.saturating_sub(usize::from(room / 2)).min(slots.len().saturating_sub(room.into()));
    let mut shown = &slots[first..slots.len().min(first + usize::from(room))];
    // Part of a number would mislead.
    while let [Slot::Cells { part: 1.., .. }, rest @ ..] = shown {
        shown = rest;
    }
    if let [.., Slot::Cells { part, .. }] = shown
        && part + 1 < characters
    {
        shown = &shown[..shown.len() - part - 1];
    }
    shown.to_vec()
}

impl Slot {
    fn has(self, cell: usize) -> bool {
        matches!(self, Self::Cells { first, count, .. } if (first..first + count).contains(&cell))
    }
}

pub fn draw(
    pen: &mut Pen,
    area: Rect,
    symptoms: &Symptoms,
    tile: Axes<usize>,
    cursor: (usize, usize),
    zoom: FaultZoom,
) {
    let (across, down) = match zoom {
        FaultZoom::Whole => return whole_field(pen, area, symptoms, cursor),
        FaultZoom::Workgroups => ((1, 1), (2, 1)),
        FaultZoom::Cells => ((1, 2), (1, 1)),
        FaultZoom::Values => ((1, VALUE_WIDTH), (1, 2)),
    };
    let shape = symptoms.found.shape();
    let columns = slots(shape.cols, tile.x, across, cursor.1, area.width);
    let lines = slots(shape.rows, tile.y, down, cursor.0, area.height);
    for (y, &line) in (area.y..).zip(&lines) {
        for (x, &column) in (area.x..).zip(&columns) {
            let (glyph, ink) = character(symptoms, zoom, line, column);
            let style = pen.theme.style(ink);
            match zoom {
                _ if !(line.has(cursor.0) && column.has(cursor.1)) => pen.put(x, y, glyph, style),
                FaultZoom::Values => pen.put(x, y, glyph, style.add_modifier(Modifier::REVERSED)),
                _ => pen.put(x, y, '◆', pen.theme.style(Ink::Key)),
            }
        }
        // Each workgroup has its number on the rule above it.
        for (x, &column) in (area.x + 2..).zip(&columns) {
            if let (Slot::Rule(down), Slot::Rule(along)) = (line, column) {
                let name = format!("↓({along}, {down})");
                let length = name.chars().count();
                let room = (tile.x.min(shape.cols.saturating_sub(along * tile.x)) * across.1).saturating_sub(1);
                if down * tile.y < shape.rows && length < room.min(area.right().saturating_sub(x).into()) {
                    pen.left(Rect::new(x, y, length as u16, 1), &phrase![Faint name]);
                }
            }
        }
    }
}

fn character(symptoms: &Symptoms, zoom: FaultZoom, line: Slot, column: Slot) -> (char, Ink) {
    let (row, rows, line_part, col, part) = match (line, column) {
        (Slot::Rule(_), Slot::Rule(_)) => return ('┼', Ink::Border),
        (Slot::Rule(_), _) => return ('─', Ink::Border),
        (_, Slot::Rule(_)) => return ('│', Ink::Border),
        (Slot::Cells { first: row, count, part: line_part }, Slot::Cells { first: col, part, .. }) => {
            (row, count, line_part, col, part)
        }
    };
    let is_wrong = |row| symptoms.error_at(row, col) > 0.0;
    let ink = if (row..row + rows).any(|row| symptoms.is_unwritten(row, col)) { Ink::Warm } else { Ink::Bad };
    let digit = |value: f32| {
        let fixed = format!("{value:.4}");
        let text = if fixed.len() < VALUE_WIDTH { fixed } else { number(value.into(), 1) };
        format!("{text:>VALUE_WIDTH$}").chars().nth(part).unwrap_or(' ')
    };
    match (zoom, is_wrong(row), rows > 1 && is_wrong(row + 1)) {
        // A wrong value has the right one under it.
        (FaultZoom::Values, is_wrong, _) if line_part == 0 => {
            (digit(symptoms.found.get(row, col)), if is_wrong { ink } else { Ink::Faint })
        }
        (FaultZoom::Values, true, _) => (digit(symptoms.expected.get(row, col)), Ink::Good),
        (FaultZoom::Values, false, _) => (' ', Ink::Plain),
        (FaultZoom::Cells, true, _) | (_, true, true) => ('█', ink),
        (_, true, false) => ('▀', ink),
        (_, false, true) => ('▄', ink),
        (_, false, false) => (if part == 0 { '·' } else { ' ' }, Ink::Border),
    }
}

/// The denser a character, the more of the cells under it are wrong. The largest error would fill them all alike.
fn whole_field(pen: &mut Pen, area: Rect, symptoms: &Symptoms, cursor: (usize, usize)) {
    let shape = symptoms.found.shape();
    let scale = (f64::from(area.width) / shape.cols as f64).min(2.0 * f64::from(area.height) / shape.rows as f64);
    let width = ((scale * shape.cols as f64).round() as u16).max(1).min(area.width);
    let height = ((scale * shape.rows as f64 / 2.0).round() as u16).max(1).min(area.height);
    for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
        let (rows, cols) = (bin(y.into(), height.into(), shape.rows), bin(x.into(), width.into(), shape.cols));
        let wrong_in = |row| cols.clone().filter(|&col| symptoms.error_at(row, col) > 0.0).count();
        let (glyph, ink) = match rows.clone().map(wrong_in).sum::<usize>() as f64 / (rows.len() * cols.len()) as f64 {
            _ if rows.contains(&cursor.0) && cols.contains(&cursor.1) => ('◆', Ink::Key),
            0.0 => ('·', Ink::Border),
            ..0.2 => ('░', Ink::Bad),
            ..0.5 => ('▒', Ink::Bad),
            ..0.9 => ('▓', Ink::Bad),
            _ => ('█', Ink::Bad),
        };
        pen.put(area.x + (area.width - width) / 2 + x, area.y + y, glyph, pen.theme.style(ink));
    }
}
