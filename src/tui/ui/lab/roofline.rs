//! The kernels that were timed, under the device's two ceilings.

use ratatui::layout::Rect;

use crate::engine::text::number;
use crate::tui::app::{App, Trial};
use crate::tui::ui::chart;
use crate::tui::ui::pen::{Pen, phrase, width};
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
    let step = |value: f64, from: f64, to: f64, steps: u16| {
        ((value / from).ln() / (to / from).ln() * f64::from(steps - 1)).round().min(f64::from(steps - 1)) as u16
    };
    let place = |intensity, rate| {
        (plot.x + step(intensity, left, right, plot.width), plot.bottom() - 1 - step(rate, low, high, plot.height))
    };
    for column in 0..plot.width {
        let intensity = left * (right / left).powf(f64::from(column) / f64::from(plot.width.max(2) - 1));
        let (x, y) = place(intensity, ceilings.gflop_per_s.min(intensity * ceilings.memory_gb_per_s));
        pen.put(x, y, '·', pen.theme.style(Ink::Faint));
    }
    // Labels that would fall together stand side by side, and the latest version has its own place.
    let mut taken: Vec<Rect> = Vec::new();
    for &(trial, intensity, rate) in points.iter().rev() {
        let label = match &trial.setup.version {
            Some(version) => {
                vec![(if trial.may_rank() { Ink::Key } else { Ink::Bad }, format!("•#{}", version.number))]
            }
            None => phrase![Plain format!("•{}", trial.setup.stepping)],
        };
        let (x, y) = place(intensity, rate);
        let mut spot = Rect::new(x, y, width(&label), 1);
        while let Some(other) = taken.iter().find(|other| other.intersects(spot)) {
            spot.x = other.right();
        }
        pen.left(spot.intersection(plot), &label);
        taken.push(spot);
    }
}
