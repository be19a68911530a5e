//! Drawing a panel with its axes, and a colour bar.

use std::ops::Range;

use super::Panel;
use super::canvas::{Anchor, Canvas, FAINT_INK, Pen, Rect};
use super::style::Style;
use crate::report::color::{Brush, Colormap, Scale, Stretch, Tick, index_ticks};

fn tick_pen(style: Style) -> Pen {
    Pen { size: style.em * 9 / 10, ..style.pen() }
}

fn tick_length(style: Style) -> i32 {
    style.em / 3
}

/// The pixel at `position` along `length` pixels.
fn offset(position: f64, length: i32) -> i32 {
    ((position * f64::from(length)) as i32).min(length - 1)
}

/// The name and the cells of an axis.
type Axis = (&'static str, Range<usize>);

/// Down and across.
fn axes(panel: &Panel) -> (Axis, Axis) {
    panel.orientation.swap((("row", panel.window.row_range()), ("column", panel.window.col_range())))
}

fn row_label_width(panel: &Panel, style: Style) -> i32 {
    let ((_, cells), _) = axes(panel);
    tick_pen(style).width(&(cells.end - 1).to_string())
}

/// The room that the row axis takes, left of the heatmap.
pub fn row_axis_width(panel: &Panel, style: Style) -> i32 {
    row_label_width(panel, style) + 2 * style.em
}

pub fn draw_panel(canvas: &mut Canvas, panel: &Panel, area: Rect, style: Style) {
    let (orientation, brush) = (panel.orientation, Brush::new(panel.preview, panel.scale));
    let pixels = orientation.shape(panel.preview.values.shape());
    let middle = |at: usize, len: i32| (at as f64 + 0.5) / f64::from(len);
    canvas.paint(area, |x, y| {
        let down = orientation.down(middle(y, area.height)) * pixels.rows as f64;
        let across = orientation.across(middle(x, area.width)) * pixels.cols as f64;
        let (row, col) = orientation.swap((down as usize, across as usize));
        brush.color(row, col)
    });
    canvas.outline(area, FAINT_INK);
    let title = style.pen().shortened(&panel.title, area.width.max(16 * style.em));
    canvas.text((area.centre().0, area.y - style.em), Anchor::Middle, style.pen(), &title);
    draw_row_axis(canvas, panel, area, style);
    draw_column_axis(canvas, panel, area, style);
}

fn draw_row_axis(canvas: &mut Canvas, panel: &Panel, area: Rect, style: Style) {
    let (em, length) = (style.em, tick_length(style));
    let ((name, cells), _) = axes(panel);
    for tick in index_ticks(cells, (area.height / (3 * em)).clamp(2, 9) as usize) {
        let y = area.y + offset(panel.orientation.down(tick.position), area.height);
        canvas.fill(Rect::new(area.x - length, y, length, 1), FAINT_INK);
        canvas.text((area.x - length - em / 4, y), Anchor::End, tick_pen(style), &tick.label);
    }
    let x = area.x - row_label_width(panel, style) - 3 * em / 2;
    canvas.text((x, area.centre().1), Anchor::Upright, style.pen(), name);
}

fn draw_column_axis(canvas: &mut Canvas, panel: &Panel, area: Rect, style: Style) {
    let (em, length) = (style.em, tick_length(style));
    let (_, (name, cells)) = axes(panel);
    let widest = tick_pen(style).width(&cells.end.to_string());
    for tick in index_ticks(cells, (area.width / (widest + 2 * em)).min(9) as usize) {
        let x = area.x + offset(panel.orientation.across(tick.position), area.width);
        canvas.fill(Rect::new(x, area.bottom(), 1, length), FAINT_INK);
        canvas.text((x, area.bottom() + em), Anchor::Middle, tick_pen(style), &tick.label);
    }
    canvas.text((area.centre().0, area.bottom() + 12 * em / 5), Anchor::Middle, style.pen(), name);
}

fn bar_ticks(scale: &Scale, bar: Rect, style: Style) -> Vec<Tick> {
    let ticks = scale.ticks((bar.height / (2 * style.em)).min(9) as usize);
    ticks.into_iter().map(|tick| Tick { label: tick.label.replace('-', "−"), ..tick }).collect()
}

pub fn bar_label_width(scale: &Scale, bar: Rect, style: Style) -> i32 {
    bar_ticks(scale, bar, style).iter().map(|tick| tick_pen(style).width(&tick.label)).max().unwrap_or(0)
}

pub fn draw_bar(canvas: &mut Canvas, scale: &Scale, units: &str, bar: Rect, style: Style) {
    let (em, length) = (style.em, tick_length(style));
    canvas.paint(bar, |_, y| scale.map.color(1.0 - y as f64 / f64::from(bar.height - 1)));
    canvas.outline(bar, FAINT_INK);
    for tick in bar_ticks(scale, bar, style) {
        let y = bar.y + offset(1.0 - tick.position, bar.height);
        canvas.fill(Rect::new(bar.right(), y, length, 1), FAINT_INK);
        canvas.text((bar.right() + length + em / 4, y), Anchor::Start, tick_pen(style), &tick.label);
    }
    let name = if units.is_empty() { "value" } else { units };
    let label = match scale.stretch() {
        Stretch::Linear => name.to_owned(),
        stretch => format!("{name} ({} scale)", stretch.name()),
    };
    let x = bar.right() + bar_label_width(scale, bar, style) + 3 * em / 2;
    canvas.text((x, bar.centre().1), Anchor::Upright, style.pen(), &style.pen().shortened(&label, bar.height + 3 * em));
}

/// A swatch under the colour bar.
pub fn draw_missing_key(canvas: &mut Canvas, map: Colormap, bar: Rect, style: Style) {
    let swatch = Rect::new(bar.x, bar.bottom() + 19 * style.em / 10, bar.width, bar.width);
    canvas.fill(swatch, map.missing());
    canvas.outline(swatch, FAINT_INK);
    canvas.text((swatch.right() + style.em / 2, swatch.centre().1), Anchor::Start, tick_pen(style), "missing");
}
