//! Where the parts of a figure go.
//!
//! ```text
//! title
//! iteration N · caption
//!            panel title            panel title
//!      row ┌─────────────┐    row ┌─────────────┐ █ units
//!          └─────────────┘        └─────────────┘ █
//!              column                 column      ▪ missing
//! ```

use super::canvas::{Anchor, Canvas, FAINT_INK, INK, Pen, Rect};
use super::style::Style;
use super::{Figure, Panel, heatmap};
use crate::engine::field::Shape;

/// The places of one panel's heatmap and colour bar.
#[derive(Clone, Copy, Debug)]
struct Slot {
    image: Rect,
    bar: Option<Rect>,
}

#[derive(Clone, Debug)]
pub struct Sheet {
    style: Style,
    width: i32,
    height: i32,
    slots: Vec<Slot>,
}

impl Sheet {
    pub fn new(figure: &Figure, style: Style) -> Self {
        let em = style.em;
        let stacked = figure.panels.iter().all(|panel| panel.shape().cols >= 2 * panel.shape().rows);
        let titled = figure.panels.iter().any(|panel| !panel.title.is_empty());
        let (mut left, mut top) = (0, 9 * em / 2);
        let mut layout = Self { style, width: 26 * em, height: top, slots: Vec::new() };
        for (index, panel) in figure.panels.iter().enumerate() {
            let size = style.image_shape(panel.shape(), style.bounds);
            let (width, height) = (size.cols as i32, size.rows as i32);
            let title_overhang = (style.pen().width(&panel.title).min(16 * em) - width).max(0) / 2;
            let x = left + (em + heatmap::row_axis_width(panel, style)).max(title_overhang + em);
            let bar_height = height.max(6 * em);
            let bar_y = top + if titled { 3 * em / 2 } else { 0 };
            let image = Rect::new(x, bar_y + (bar_height - height) / 2, width, height);

            let shares_next_bar =
                !stacked && figure.panels.get(index + 1).is_some_and(|next| next.scale == panel.scale);
            let bar = (!shares_next_bar).then(|| Rect::new(image.right() + 3 * em / 2, bar_y, em, bar_height));
            let right = bar.map_or(image.right() + em / 2, |bar| {
                let labels = heatmap::bar_label_width(&panel.scale, bar, style).max(style.label_room * em);
                bar.right() + labels + 3 * em
            });
            let (right, bottom) = (right.max(image.right() + title_overhang), bar_y + bar_height + 4 * em);

            layout.slots.push(Slot { image, bar });
            layout.width = layout.width.max(right);
            layout.height = layout.height.max(bottom);
            (left, top) = if stacked { (0, bottom) } else { (right, top) };
        }
        layout
    }

    /// Draws `figure`, which need not be the one that was laid out: its panels are fitted into the slots.
    pub fn draw(&self, figure: &Figure) -> Canvas {
        let mut canvas = Canvas::new(self.width, self.height);
        let separator = if figure.caption.is_empty() { "" } else { " · " };
        let caption = format!("iteration {}{separator}{}", figure.iteration, figure.caption);
        draw_heading(&mut canvas, &figure.title, &caption, self.style.em);
        let has_missing = |panel: &Panel| panel.preview.values.values().iter().any(|value| value.is_nan());
        let any_missing = figure.panels.iter().any(has_missing);
        for (panel, slot) in figure.panels.iter().zip(&self.slots) {
            heatmap::draw_panel(&mut canvas, panel, self.fit(panel, slot.image), self.style);
            if let Some(bar) = slot.bar {
                let units = panel.units.as_ref().unwrap_or(&figure.units);
                heatmap::draw_bar(&mut canvas, &panel.scale, units, bar, self.style);
                if any_missing {
                    heatmap::draw_missing_key(&mut canvas, panel.scale.map, bar, self.style);
                }
            }
        }
        canvas
    }

    fn fit(&self, panel: &Panel, slot: Rect) -> Rect {
        let room = Shape::new(slot.height as usize, slot.width as usize);
        let mut size = self.style.image_shape(panel.shape(), self.style.bounds);
        if size.rows > room.rows || size.cols > room.cols {
            size = self.style.image_shape(panel.shape(), room);
        }
        let (width, height) = (size.cols as i32, size.rows as i32);
        Rect::new(slot.x + (slot.width - width) / 2, slot.y + (slot.height - height) / 2, width, height)
    }
}

pub fn draw_heading(canvas: &mut Canvas, title: &str, caption: &str, em: i32) {
    let lines = [
        (8 * em / 5, Pen { size: 7 * em / 5, color: INK }, title),
        (31 * em / 10, Pen { size: em, color: FAINT_INK }, caption),
    ];
    for (y, pen, text) in lines {
        canvas.text((em, y), Anchor::Start, pen, &pen.shortened(text, canvas.width - 2 * em));
    }
}
