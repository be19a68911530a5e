//! Text and boxes that never stray outside their area.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::bitmap::Bitmap;
use super::theme::{Ink, Theme};
use super::words::shorten;
use crate::engine::text::printable;
use crate::tui::app::{Area, Graphics};

/// A line of text, in pieces.
pub type Phrase = Vec<(Ink, String)>;

/// `phrase![Faint "min ", Plain value]`
macro_rules! phrase {
    ($($ink:ident $text:expr),* $(,)?) => { Vec::from([$(($crate::tui::ui::theme::Ink::$ink, ($text).to_string())),*]) };
}
pub(super) use phrase;

pub fn width(phrase: &[(Ink, String)]) -> u16 {
    phrase.iter().map(|(_, text)| printable(text).width()).sum::<usize>().min(u16::MAX.into()) as u16
}

/// The first of `choices` that fits in `room`, or else the last.
pub fn fitting(room: u16, choices: impl IntoIterator<Item = Phrase>) -> Phrase {
    let mut last = Phrase::new();
    for choice in choices {
        if width(&choice) <= room {
            return choice;
        }
        last = choice;
    }
    last
}

/// The parts that are not empty, with a dot between them.
pub fn joined(parts: impl IntoIterator<Item = Phrase>) -> Phrase {
    parts.into_iter().filter(|part| width(part) > 0).collect::<Vec<_>>().join(&(Ink::Faint, " · ".to_owned()))
}

pub fn rect(area: Area) -> Rect {
    Rect::new(area.x, area.y, area.width, area.height)
}

/// A line across the screen, with a margin where there is room for one.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(u16::from(area.width >= 40), 0))
}

pub fn centred(room: Rect, width: u16, height: usize) -> Rect {
    // A narrow margin would show only scraps of the borders behind.
    let fit =
        |wanted: usize, room: u16, margin: usize| if wanted + margin > room.into() { room } else { wanted as u16 };
    let (width, height) = (fit(width.into(), room.width, 6), fit(height, room.height, 3));
    Rect::new(room.x + (room.width - width) / 2, room.y + (room.height - height) / 2, width, height)
}

/// Line `index` of `area`; empty beyond its end.
pub fn line(area: Rect, index: u16) -> Rect {
    if index < area.height { Rect { y: area.y + index, height: 1, ..area } } else { Rect::ZERO }
}

/// `area` without `left` columns and `top` lines.
pub fn rest(area: Rect, left: u16, top: u16) -> Rect {
    let (left, top) = (left.min(area.width), top.min(area.height));
    Rect::new(area.x + left, area.y + top, area.width - left, area.height - top)
}

pub struct Pen<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: Theme,
    /// Where the terminal has them: how, and how many across a character and down it.
    pub real_pixels: Option<(Graphics, (usize, usize))>,
    /// What is to be shown in place of the characters under it.
    pub bitmaps: Vec<Bitmap>,
}

impl Pen<'_> {
    pub fn put(&mut self, x: u16, y: u16, glyph: char, style: Style) {
        if let Some(cell) = self.buffer.cell_mut((x, y)) {
            cell.reset();
            cell.set_char(glyph).set_style(style);
        }
    }

    /// All text passes through here, where control characters are spelled out. What is cut off ends in `…`.
    pub fn left(&mut self, area: Rect, phrase: &[(Ink, String)]) {
        let mut area = area.intersection(self.buffer.area);
        for (ink, text) in phrase {
            if area.is_empty() {
                return;
            }
            let text = shorten(&printable(text), area.width.into());
            let used = (text.width() as u16).min(area.width);
            Clear.render(Rect { width: used, height: 1, ..area }, self.buffer);
            self.buffer.set_stringn(area.x, area.y, &text, area.width.into(), self.theme.style(*ink));
            area = rest(area, used, 0);
        }
    }

    pub fn right(&mut self, area: Rect, phrase: &[(Ink, String)]) {
        self.left(rest(area, area.width.saturating_sub(width(phrase)), 0), phrase);
    }

    pub fn centre(&mut self, area: Rect, phrase: &[(Ink, String)]) {
        self.left(rest(area, area.width.saturating_sub(width(phrase)) / 2, 0), phrase);
    }

    pub fn lines(&mut self, area: Rect, phrases: &[Phrase]) {
        (0..area.height).zip(phrases).for_each(|(index, phrase)| self.left(line(area, index), phrase));
    }

    /// A faint sentence in the middle of an area that has nothing else to show.
    pub fn placeholder(&mut self, area: Rect, text: &str) {
        let lines = super::words::wrap(text, area.width.into());
        let area = rest(area, 0, area.height.saturating_sub(lines.len() as u16) / 2);
        (0..area.height).zip(lines).for_each(|(index, text)| self.centre(line(area, index), &phrase![Faint text]));
    }

    /// Draws a box with a title and, if there is room, a remark. Returns the inside, less a margin.
    pub fn panel(&mut self, area: Rect, title: &[(Ink, String)], remark: &[(Ink, String)]) -> Rect {
        Clear.render(area, self.buffer);
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(self.theme.style(Ink::Border));
        block.render(area, self.buffer);
        self.label_border(line(area, 0), title, remark);
        area.inner(Margin::new(2, 1))
    }

    /// Writes on the top or the bottom line of a box; `right` gives way to `left`.
    pub fn label_border(&mut self, border: Rect, left: &[(Ink, String)], right: &[(Ink, String)]) {
        let border = border.inner(Margin::new(1, 0));
        let padded = |text: &[(Ink, String)]| [&phrase![Plain " "], text, &phrase![Plain " "]].concat();
        if width(left) > 0 {
            self.left(border, &padded(left));
        }
        if width(right) > 0 && width(left).saturating_add(width(right)).saturating_add(5) <= border.width {
            self.right(border, &padded(right));
        }
    }
}
