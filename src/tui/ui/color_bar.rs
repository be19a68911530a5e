//! The colour bar under the heatmap.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;

use super::pen::{Pen, line, phrase, rect, rest, width};
use super::{chart, words};
use crate::engine::text::number;
use crate::report::color::Scale;
use crate::tui::app::{App, View};

const WIDEST: u16 = 120;

pub fn draw(pen: &mut Pen, app: &App) {
    let (Some(heatmap), Some((frame, layer))) = (&app.heatmap, &app.shown) else { return };
    let area = rect(app.layout.color_bar);
    let area = area.inner(Margin::new((area.width.saturating_sub(WIDEST) / 2).max(1), 0));
    if area.is_empty() || (app.coloring.view == View::Error && !app.parity.enabled) {
        return;
    }
    let (scale, range) = (&heatmap.scale, heatmap.scale.range());
    // Enough digits to tell the two ends apart.
    let digits = (range.lo.abs().max(range.hi.abs()) / (range.hi - range.lo)).log10().max(0.0) as usize + 3;
    let units = words::units(layer, &frame.stage.smoothing, app.coloring.view)
        .filter(|units| units.len() <= usize::from(area.width / 4));
    let low = phrase![Plain number(range.lo, digits), Plain " "];
    let high = phrase![Plain " ", Plain number(range.hi, digits), Faint units.map(|units| format!(" {units}")).unwrap_or_default()];

    let mut bar = line(area, 0);
    let gap = match app.coloring.view {
        View::Error => heatmap.previews[0].values.values().iter().any(|error| error.is_nan()).then_some(" no check"),
        _ => (frame.summary.missing > 0).then_some(" missing"),
    };
    if let Some(gap) =
        gap.filter(|gap| !pen.theme.uses_ramp() && bar.width >= width(&low) + width(&high) + gap.len() as u16 + 12)
    {
        pen.right(bar, &phrase![Faint gap]);
        bar.width -= gap.len() as u16 + 3;
        pen.put(bar.right() + 2, bar.y, '█', Style::new().fg(pen.theme.color(scale.map.missing())));
    }
    pen.left(bar, &low);
    pen.right(bar, &high);
    bar.width = bar.width.saturating_sub(width(&high));
    let bar = rest(bar, width(&low), 0);
    gradient(pen, bar, scale);
    if area.height > 1 && !bar.is_empty() {
        chart::axis(pen, Rect { y: bar.y + 1, ..bar }, &scale.ticks(usize::from(bar.width / 10)));
    }
}

fn gradient(pen: &mut Pen, bar: Rect, scale: &Scale) {
    for x in 0..bar.width {
        let position = f64::from(x) / f64::from(bar.width.max(2) - 1);
        if pen.theme.uses_ramp() {
            pen.put(bar.x + x, bar.y, pen.theme.glyph(position), Style::new());
        } else {
            // The lower half only, which leaves a gap under the picture.
            pen.put(bar.x + x, bar.y, '▄', Style::new().fg(pen.theme.map_color(scale.map, position)));
        }
    }
}
