//! Small charts: bars of block characters, and lines of Braille dots or real pixels.

use ratatui::layout::Rect;
use ratatui::symbols::braille::BRAILLE;

use super::bitmap::{Bitmap, Content};
use super::curve::{Curve, Point};
use super::pen::{Pen, line, phrase, rest, width};
use super::theme::Ink;
use crate::report::color::Tick;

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

/// `curves` with the last on top, over a line at the height `zero`. `number` tells the plots of a screen apart.
pub fn lines(pen: &mut Pen, area: Rect, number: u8, curves: Vec<(Curve, Ink)>, zero: Option<f64>) {
    if area.is_empty() {
        return;
    }
    if let Some(zero) = zero {
        let y = area.y + (row_of_dots(area, zero) / 4) as u16;
        (area.left()..area.right()).for_each(|x| pen.put(x, y, '·', pen.theme.style(Ink::Border)));
    }
    // A character has one colour, which is that of the topmost curve that passes through it.
    for (curve, ink) in &curves {
        in_dots(pen, area, curve, *ink);
    }
    if let Some((graphics, density)) = pen.real_pixels {
        let level = |y| Curve { thickness: 1.0, ..Curve::new([0.0, 1.0].map(|x| Some(Point::at(x, y)))) };
        let all = zero.map(|y| (level(y), Ink::Border)).into_iter().chain(curves);
        let content = Content::Plot(all.map(|(curve, ink)| (curve, pen.theme.rgb(ink))).collect());
        pen.bitmaps.push(Bitmap { area, slot: Bitmap::FIRST_PLOT_SLOT + number, graphics, density, content });
    }
}

fn row_of_dots(area: Rect, y: f64) -> usize {
    let rows = 4 * usize::from(area.height);
    (((1.0 - y) * rows as f64) as usize).min(rows - 1)
}

/// Adds `curve` to the Braille that is there. Text can be written over it. `area` is not empty.
pub fn in_dots(pen: &mut Pen, area: Rect, curve: &Curve, ink: Ink) {
    let (columns, row_of) = (2 * usize::from(area.width), |y| row_of_dots(area, y));
    for (x, pair) in (area.left()..).zip(curve.spans(columns).chunks(2)) {
        let mut patterns = vec![0; area.height.into()];
        for (side, span) in pair.iter().enumerate() {
            let dots = span.iter().flat_map(|&(low, high)| row_of(high)..=row_of(low));
            dots.for_each(|row| patterns[row / 4] |= 1 << (2 * (row % 4) + side));
        }
        for (y, pattern) in (area.top()..).zip(patterns).filter(|&(_, pattern)| pattern > 0) {
            let there = pen.buffer.cell((x, y)).and_then(|cell| cell.symbol().chars().next());
            let earlier = BRAILLE.iter().position(|&glyph| Some(glyph) == there).unwrap_or(0);
            pen.put(x, y, BRAILLE[pattern | earlier], pen.theme.style(ink));
        }
    }
    // One dot of Braille is easily missed.
    for point in curve.lone_points().filter(|point| point.low == point.high) {
        let x = ((point.x * f64::from(area.width)) as u16).min(area.width - 1);
        pen.put(area.x + x, area.y + (row_of(point.low) / 4) as u16, '•', pen.theme.style(ink));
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
    // xterm drops a picture that is larger than it allows.
    let largest = pen.real_pixels.map(|(graphics, density)| graphics.largest_in_characters(density));
    let (widest, highest) = largest.unwrap_or((area.width, area.height));
    let area = Rect { height: area.height.min(highest.saturating_add(1)), ..area };
    // A margin that seldom changes keeps a running plot from jumping about.
    let margin = Rect { width: width(&bottom).max(width(&top)).max(5).min(area.width), ..area };
    pen.right(line(margin, area.height.saturating_sub(2)), &bottom);
    pen.right(line(margin, 0), &top);
    let inside = rest(area, margin.width + 1, 0);
    let inside = Rect { width: inside.width.min(widest), ..inside };
    let height = inside.height.saturating_sub(1);
    (Rect { height, ..inside }, line(inside, height))
}
