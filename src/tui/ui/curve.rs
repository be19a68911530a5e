//! A line through measured points, at any resolution.

use crate::report::color::Rgb;

/// The least and the greatest value at one place. All three run from 0 to 1, rightwards and upwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f64,
    pub low: f64,
    pub high: f64,
}

impl Point {
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, low: y, high: y }
    }
}

/// Points from left to right. `None` is a gap, across which no line is drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub points: Vec<Option<Point>>,
    /// In pixels. Dots of characters have no choice.
    pub thickness: f64,
}

impl Curve {
    pub fn new(points: impl IntoIterator<Item = Option<Point>>) -> Self {
        Self { points: points.into_iter().collect(), thickness: 1.6 }
    }

    /// The lowest and the highest that it gets in each of so many columns.
    pub fn spans(&self, columns: usize) -> Vec<Option<(f64, f64)>> {
        let mut spans: Vec<Option<(f64, f64)>> = vec![None; columns];
        let column_of = |x: f64| (x as usize).min(columns - 1);
        let mut include = |column: usize, y: f64| {
            let (low, high) = spans[column].unwrap_or((y, y));
            spans[column] = Some((low.min(y), high.max(y)));
        };
        for point in self.points.iter().flatten() {
            [point.low, point.high].into_iter().for_each(|y| include(column_of(point.x * columns as f64), y));
        }
        for pair in self.points.array_windows() {
            let [Some(left), Some(right)] = *pair else { continue };
            // The line joins the nearest ends of the two.
            let from = right.low.clamp(left.low, left.high);
            let to = from.clamp(right.low, right.high);
            let (first, last) = (left.x * columns as f64, right.x * columns as f64);
            for column in column_of(first) + 1..=column_of(last) {
                let y = from + (to - from) * (column as f64 - first) / (last - first);
                include(column - 1, y);
                include(column, y);
            }
        }
        spans
    }

    /// The points that no line leads to.
    pub fn lone_points(&self) -> impl Iterator<Item = Point> {
        self.points.split(Option::is_none).filter_map(|run| if let [lone] = run { *lone } else { None })
    }

    /// Draws it with soft edges on `pixels`, which are rows of `width`.
    pub fn paint(&self, pixels: &mut [[u8; 4]], width: usize, [r, g, b]: Rgb) {
        const DOT_RADIUS: f64 = 2.0;
        let height = pixels.len() / width;
        let down = |y: f64| DOT_RADIUS + (1.0 - y) * (height as f64 - 2.0 * DOT_RADIUS);
        let mut stroke = |x: usize, top: f64, bottom: f64| {
            for y in top.max(0.0) as usize..(bottom.ceil() as usize).min(height) {
                let opacity = (255.0 * (bottom.min(y as f64 + 1.0) - top.max(y as f64))) as u8;
                let pixel = &mut pixels[y * width + x];
                if opacity >= pixel[3] / 2 {
                    *pixel = [r, g, b, opacity.max(pixel[3])];
                }
            }
        };
        let (spans, half) = (self.spans(width), self.thickness / 2.0);
        for (x, span) in spans.iter().enumerate() {
            let Some((low, high)) = *span else { continue };
            stroke(x, down(high) - half, down(low) + half);
            // A steep stretch would be thinner than a level one.
            if spans.get(x + 1).is_some_and(Option::is_some) {
                stroke(x + 1, down(high), down(low));
            }
        }
        for Point { x, low, high } in self.lone_points() {
            let first = ((x * width as f64 - DOT_RADIUS) as usize).min(width.saturating_sub(2 * DOT_RADIUS as usize));
            for x in (first..width).take(2 * DOT_RADIUS as usize) {
                stroke(x, down(high) - DOT_RADIUS, down(low) + DOT_RADIUS);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_joins_neighbours_keeps_a_peak_and_crosses_no_gap() {
        let peak = Point { x: 0.3125, low: 0.5, high: 1.0 };
        let curve = Curve::new([Some(Point::at(0.0625, 0.0)), Some(peak), None, Some(Point::at(1.0, 0.25))]);
        let drawn = [Some((0.0, 0.125)), Some((0.125, 0.375)), Some((0.375, 1.0))];
        assert_eq!(curve.spans(8), [&drawn[..], &[None; 4], &[Some((0.25, 0.25))]].concat());
    }
}
