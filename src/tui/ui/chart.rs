//! Small charts from block characters, which every font has.

use ratatui::layout::Rect;
use ratatui::style::Color;

use super::pen::{Pen, line, phrase, rest, width};
use super::theme::Ink;
use crate::report::color::Tick;

/// A pale orange, since inks that suit both black and white have no contrast with each other.
const ON_BAR: Color = Color::Indexed(223);
const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// One bar for each column, of a height from 0 to 1. Even the lowest shows; `None` does not.
pub fn bars(pen: &mut Pen, area: Rect, heights: impl IntoIterator<Item = Option<f64>>, ink: Ink) {
    for (x, height) in (area.left()..area.right()).zip(heights) {
        let Some(height) = height else { continue };
        let eighths = ((height.clamp(0.0, 1.0) * f64::from(area.height) * 8.0).round() as usize).max(1);
        for (level, y) in (area.top()..area.bottom()).rev().enumerate().take(eighths.div_ceil(8)) {
            pen.put(x, y, EIGHTHS[(eighths - 8 * level).min(8) - 1], pen.theme.style(ink));
        }
    }
}

/// A second series as one dot in each column, laid over [`bars`] of the ink `under`.
pub fn dots(pen: &mut Pen, area: Rect, heights: impl IntoIterator<Item = Option<f64>>, ink: Ink, under: Ink) {
    if area.is_empty() {
        return;
    }
    for (x, height) in (area.left()..area.right()).zip(heights) {
        let Some(height) = height else { continue };
        let y = area.bottom() - 1 - ((height.clamp(0.0, 1.0) * f64::from(area.height)) as u16).min(area.height - 1);
        let mut style = pen.theme.style(ink);
        let is_on_bar = pen.buffer.cell((x, y)).is_some_and(|cell| matches!(cell.symbol(), "▅" | "▆" | "▇" | "█"));
        if is_on_bar && !pen.theme.uses_ramp() {
            (style.fg, style.bg) = (Some(ON_BAR), pen.theme.style(under).fg);
        }
        pen.put(x, y, '•', style);
    }
}

/// `samples`, from zero up to their largest.
pub fn sparkline(pen: &mut Pen, area: Rect, samples: &[f64], ink: Ink) {
    let top = samples.iter().copied().filter(|sample| sample.is_finite()).fold(f64::MIN_POSITIVE, f64::max);

    // The gap at the top keeps stacked sparklines apart.
    bars(pen, area, samples.iter().map(|sample| Some(0.87 * sample / top)), ink);
}

/// A bar that is filled from the left to `share`.
pub fn gauge(pen: &mut Pen, area: Rect, share: f64, ink: Ink) {
    if area.is_empty() {
        return;
    }
    let filled = (share.clamp(0.0, 1.0) * f64::from(area.width)).ceil() as u16;
    for x in 0..area.width {
        let (glyph, ink) = if x < filled { ('■', ink) } else { ('·', Ink::Border) };
        pen.put(area.x + x, area.y, glyph, pen.theme.style(ink));
    }
}

/// Labels along a line, each centred on its position. One that would touch the last is left out.
pub fn axis(pen: &mut Pen, area: Rect, ticks: &[Tick]) {
    let mut free = 0;
    for tick in ticks {
        let label = phrase![Faint tick.label];
        let centre = (tick.position * f64::from(area.width.saturating_sub(1))).round() as u16;
        let Some(last) = area.width.checked_sub(width(&label)) else { continue };
        let first = centre.saturating_sub(width(&label) / 2).min(last);
        if first >= free {
            pen.left(rest(area, first, 0), &label);
            free = first + width(&label) + 1;
        }
    }
}

/// Labels the top and the bottom of a plot on its left. Returns the plot and the line under it.
pub fn frame(pen: &mut Pen, area: Rect, bottom: &str, top: &str) -> (Rect, Rect) {
    let (bottom, top) = (phrase![Faint bottom], phrase![Faint top]);
    // A margin that seldom changes keeps a running plot from jumping about.
    let margin = Rect { width: width(&bottom).max(width(&top)).max(5).min(area.width), ..area };
    pen.right(line(margin, area.height.saturating_sub(2)), &bottom);
    pen.right(line(margin, 0), &top);
    let inside = rest(area, margin.width + 1, 0);
    let height = inside.height.saturating_sub(1);
    (Rect { height, ..inside }, line(inside, height))
}
