//! The kernels that were timed, under the device's two ceilings.

use ratatui::layout::{Position, Rect};

use crate::engine::text::number;
use crate::tui::app::{App, Trial};
use crate::tui::ui::chart;
use crate::tui::ui::curve::{Curve, Point};
use crate::tui::ui::pen::{Pen, Phrase, phrase, width};
use crate::tui::ui::theme::Ink;

/// Each kernel's useful operations a second, against its operations per byte. Both axes are logarithmic.
pub fn draw(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "roofline"], &phrase![Faint "GFLOP/s by FLOP/byte"]);
    let Some(Ok(ceilings)) = app.device_ceilings() else { return pen.placeholder(inside, "measuring this device…") };
    let is_here = |trial: &&Trial| app.frame().is_some_and(|frame| frame.stage.setup.device == trial.setup.device);
    let points: Vec<(&Trial, f64, f64)> = (app.trials.iter().filter(is_here))
        .filter_map(|trial| {
            let (flops, bytes) = trial.work?;
            Some((trial, flops / bytes, flops / trial.seconds()? / 1e9))
        })
        .collect();
    let ridge = ceilings.gflop_per_s / ceilings.memory_gb_per_s;
    let ends = |values: &mut dyn Iterator<Item = f64>, from: f64| {
        values.fold((from, from), |(low, high), value| (low.min(value), high.max(value)))
    };
    let (left, right) = ends(&mut points.iter().map(|point| point.1), ridge);
    let (left, right) = (left / 1.5, right * 1.5);
    let rates = &mut points.iter().map(|point| point.2).chain([left * ceilings.memory_gb_per_s]);
    let (low, high) = ends(rates, ceilings.gflop_per_s);
    let (plot, axis) = chart::frame(pen, inside, &number(low, 2), &number(high, 2));
    if plot.is_empty() {
        return;
    }
    pen.left(axis, &phrase![Faint number(left, 2)]);
    pen.right(axis, &phrase![Faint number(right, 2)]);
    // On these axes the roof is two straight lines.
    let share = |value: f64, from: f64, to: f64| (value / from).ln() / (to / from).ln();
    let roof = [left, ridge, right].map(|intensity| {
        let rate = ceilings.gflop_per_s.min(intensity * ceilings.memory_gb_per_s);
        Some(Point::at(share(intensity, left, right), share(rate, low, high)))
    });
    chart::in_dots(pen, plot, &Curve::new(roof), Ink::Faint);
    let step = |share: f64, steps: u16| ((share * f64::from(steps)) as u16).min(steps - 1);
    let place = |intensity, rate| {
        let (across, down) = (share(intensity, left, right), 1.0 - share(rate, low, high));
        (plot.x + step(across, plot.width), plot.y + step(down, plot.height))
    };
    let marks = points.iter().rev().map(|&(trial, intensity, rate)| {
        let name = match &trial.setup.version {
            Some(version) => (if trial.may_rank() { Ink::Key } else { Ink::Bad }, format!("#{}", version.number)),
            None => (Ink::Plain, trial.setup.stepping.to_string()),
        };
        (Position::from(place(intensity, rate)), name)
    });
    draw_marks(pen, plot, marks);
}

/// Each dot stays in its place, and points that coincide share it. Their names go beside it, the first one nearest.
fn draw_marks(pen: &mut Pen, plot: Rect, marks: impl Iterator<Item = (Position, (Ink, String))>) {
    let mut dots: Vec<(Position, Phrase)> = Vec::new();
    for (place, (ink, name)) in marks {
        match dots.iter_mut().find(|(taken, _)| *taken == place) {
            Some((_, names)) => names.push((ink, format!(",{name}"))),
            None => dots.push((place, vec![(ink, name)])),
        }
    }
    let mut taken: Vec<Rect> = dots.iter().map(|(place, _)| Rect::new(place.x, place.y, 1, 1)).collect();
    for (Position { x, y }, names) in dots {
        pen.put(x, y, '•', pen.theme.style(names[0].0));
        let (in_row, needed) = (|| taken.iter().filter(|other| other.y == y), width(&names));
        let right = in_row().map(|other| other.x).filter(|&start| start > x).fold(plot.right(), u16::min) - x - 1;
        let left = x - in_row().map(|other| other.right()).filter(|&end| end <= x).fold(plot.x, u16::max);
        let spot = match right >= needed || right >= left {
            true => Rect::new(x + 1, y, needed.min(right), 1),
            false => Rect::new(x - needed.min(left), y, needed.min(left), 1),
        };
        pen.left(spot, &names);
        taken.push(spot);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;

    use super::*;
    use crate::tui::ui::{ColorChoice, Theme};

    #[test]
    fn no_dot_leaves_its_place_for_a_name() {
        let mut buffer = Buffer::empty(Rect::new(0, 0, 24, 1));
        let (plot, theme) = (buffer.area, Theme::choose(ColorChoice::default(), false, |_| None));
        let marks = [(12, "#3"), (10, "naive"), (12, "#2"), (23, "#1")];
        let marks = marks.map(|(x, name)| (Position::new(x, 0), (Ink::Plain, name.to_owned())));
        draw_marks(
            &mut Pen { buffer: &mut buffer, theme, real_pixels: None, bitmaps: Vec::new() },
            plot,
            marks.into_iter(),
        );
        assert_eq!(buffer.content.iter().map(|cell| cell.symbol()).collect::<String>(), "     naive• •#3,#2   #1•");
    }
}
