//! Charts of measurements, side by side, with a logarithmic y axis.

use std::io::Write;

use anyhow::Result;

use super::canvas::{Anchor, Canvas, FAINT_INK, INK, Pen, Rect};
use super::layout::draw_heading;
use crate::report::color::{Rgb, Tick, decade_ticks};

const EM: i32 = 22;
const PEN: Pen = Pen { size: EM, color: INK };
const SMALL_PEN: Pen = Pen { size: EM * 9 / 10, color: INK };
const PLOT_WIDTH: i32 = 36 * EM;
const PLOT_HEIGHT: i32 = 26 * EM;
const LEGEND_LINE: i32 = 13 * EM / 10;
const GRID: Rgb = [228, 228, 228];
/// Okabe and Ito's colours, which stay apart with any colour blindness.
const COLORS: [Rgb; 7] =
    [[0, 114, 178], [213, 94, 0], [0, 158, 115], [204, 121, 167], [230, 159, 0], [86, 180, 233], [0, 0, 0]];

/// Points joined by a line. Every coordinate is positive.
pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// Drawn in grey and without marks, since its corners are not measurements.
    pub is_limit: bool,
}

pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// Places on the logarithmic x axis and their labels. With none, powers of ten are marked.
    pub x_ticks: Vec<(f64, String)>,
    pub curves: Vec<Curve>,
}

/// A logarithmic axis that holds some values, with a margin.
struct Axis {
    lo: f64,
    hi: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (lo, hi) = (values.clone().reduce(f64::min).unwrap_or(1.0), values.reduce(f64::max).unwrap_or(1.0));
        let margin = (hi / lo).powf(0.06).max(1.1);
        Self { lo: lo / margin, hi: hi * margin }
    }

    fn position(&self, value: f64) -> f64 {
        (value / self.lo).ln() / (self.hi / self.lo).ln()
    }

    fn ticks(&self) -> Vec<Tick> {
        decade_ticks(self.lo, self.hi, 10)
    }
}

pub fn write_charts(title: &str, caption: &str, charts: &[Chart], out: impl Write) -> Result<()> {
    let (top, pitch) = (13 * EM / 2, PLOT_WIDTH + 7 * EM);
    let legend_lines = charts.iter().map(|chart| chart.curves.len().div_ceil(2)).max().unwrap_or(0) as i32;
    let mut canvas = Canvas::new(pitch * charts.len() as i32, top + PLOT_HEIGHT + 5 * EM + legend_lines * LEGEND_LINE);
    draw_heading(&mut canvas, title, caption, EM);
    for (chart, index) in charts.iter().zip(0..) {
        chart.draw(&mut canvas, Rect::new(index * pitch + 11 * EM / 2, top, PLOT_WIDTH, PLOT_HEIGHT));
    }
    canvas.write_png(out, &[("Title".to_owned(), title.to_owned())])
}

impl Chart {
    fn draw(&self, canvas: &mut Canvas, plot: Rect) {
        let points = self.curves.iter().flat_map(|curve| &curve.points);
        let (x_axis, y_axis) = (Axis::around(points.clone().map(|p| p.0)), Axis::around(points.map(|p| p.1)));
        self.draw_axes(canvas, plot, &x_axis, &y_axis);

        let place = |&(x, y): &(f64, f64)| {
            let (along, up) = (x_axis.position(x) as f32, y_axis.position(y) as f32);
            (plot.x as f32 + along * plot.width as f32, plot.bottom() as f32 - up * plot.height as f32)
        };
        let mut colors = COLORS.into_iter().cycle();
        for (curve, index) in self.curves.iter().zip(0..) {
            let color = if curve.is_limit { FAINT_INK } else { colors.next().unwrap_or(INK) };
            // Each line's marks are smaller than the last's, so that two lines that coincide both show.
            let mark = if curve.points.len() > 1 { (9.0 - 2.0 * index as f32).max(4.0) } else { 8.0 };
            curve.draw(canvas, &curve.points.iter().map(place).collect::<Vec<_>>(), color, mark);

            let (x, y) = (plot.x + index % 2 * plot.width / 2, plot.bottom() + 9 * EM / 2 + index / 2 * LEGEND_LINE);
            let key = if curve.is_limit { &[0, EM][..] } else { &[EM / 2] };
            curve.draw(canvas, &key.iter().map(|dx| ((x + dx) as f32, y as f32)).collect::<Vec<_>>(), color, mark);
            let name = SMALL_PEN.shortened(&curve.name, plot.width / 2 - 2 * EM);
            canvas.text((x + 3 * EM / 2, y), Anchor::Start, SMALL_PEN, &name);
        }
    }

    fn draw_axes(&self, canvas: &mut Canvas, plot: Rect, x_axis: &Axis, y_axis: &Axis) {
        let given = |(x, label): &(f64, String)| Tick { position: x_axis.position(*x), label: label.clone() };
        let x_ticks = if self.x_ticks.is_empty() { x_axis.ticks() } else { self.x_ticks.iter().map(given).collect() };
        for tick in x_ticks {
            let x = plot.x + (tick.position * f64::from(plot.width)) as i32;
            canvas.fill(Rect::new(x, plot.y, 1, plot.height), GRID);
            canvas.text((x, plot.bottom() + EM), Anchor::Middle, SMALL_PEN, &tick.label);
        }
        for tick in y_axis.ticks() {
            let y = plot.bottom() - (tick.position * f64::from(plot.height)) as i32;
            canvas.fill(Rect::new(plot.x, y, plot.width, 1), GRID);
            canvas.text((plot.x - EM / 2, y), Anchor::End, SMALL_PEN, &tick.label);
        }
        canvas.outline(plot, FAINT_INK);
        let (x, y) = plot.centre();
        canvas.text((x, plot.y - EM), Anchor::Middle, PEN, &self.title);
        canvas.text((x, plot.bottom() + 5 * EM / 2), Anchor::Middle, PEN, &self.x_label);
        canvas.text((plot.x - 4 * EM, y), Anchor::Upright, PEN, &self.y_label);
    }
}

impl Curve {
    fn draw(&self, canvas: &mut Canvas, pixels: &[(f32, f32)], color: Rgb, mark_radius: f32) {
        for &[from, to] in pixels.array_windows() {
            stroke(canvas, from, to, 1.5, color);
        }
        if !self.is_limit {
            for &point in pixels {
                stroke(canvas, point, point, mark_radius, color);
            }
        }
    }
}

/// Colours what lies within `radius` of a segment, with a soft edge.
fn stroke(canvas: &mut Canvas, from: (f32, f32), to: (f32, f32), radius: f32, color: Rgb) {
    let span = |a: f32, b: f32| (a.min(b) - radius - 1.0) as i32..=(a.max(b) + radius + 1.0) as i32;
    let (dx, dy) = (to.0 - from.0, to.1 - from.1);
    for y in span(from.1, to.1) {
        for x in span(from.0, to.0) {
            let (px, py) = (x as f32 - from.0, y as f32 - from.1);
            let along = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-6)).clamp(0.0, 1.0);
            canvas.blend(x, y, color, radius + 0.5 - (px - along * dx).hypot(py - along * dy));
        }
    }
}
