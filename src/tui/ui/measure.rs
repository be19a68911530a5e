//! A scale bar under the picture, or axes beside it.

use ratatui::layout::Rect;

use super::pen::{Pen, phrase, width};
use super::{chart, words};
use crate::engine::domain::{Frame, Grid};
use crate::engine::text::number;
use crate::report::color::{Tick, linear_ticks};
use crate::tui::app::{App, COARSE, Measure, Placement, Ruler};

pub fn draw(pen: &mut Pen, app: &App) {
    // Under the last row of pictures, where there are several.
    let picture = app.covered(app.layout.pictures.len() - app.layout.pictures_abreast());
    let (Some(picture), Some(placement), Some(layer)) = (picture, app.placement(), &app.layer) else { return };
    let under = Rect::new(picture.x, picture.y + picture.height, picture.width, 1);
    let cells_a_character = placement.cells_across_a_pixel() * app.density().0 as f64;
    match (app.layout.measure, layer.axes()) {
        (Some(Measure::Axes), Some(grid)) => {
            let margin = app.layout.margins().0;
            let left = Rect::new(picture.x.saturating_sub(margin), picture.y, margin - 1, picture.height);
            axes(pen, grid, placement, under, left);
        }
        (Some(Measure::ScaleBar), _) => {
            let room = app.layout.color_bar.x + app.layout.color_bar.width;
            scale_bar(
                pen,
                Rect { width: room.saturating_sub(under.x), ..under },
                layer.ruler,
                cells_a_character,
                picture.width,
            );
        }
        _ => {}
    }
}

/// Of the round lengths from about an eighth to a third of the picture, the one that whole characters fit best.
fn scale_bar(pen: &mut Pen, area: Rect, ruler: Ruler, cells_a_character: f64, picture_width: u16) {
    let longest = f64::from(picture_width / 3).max(10.0);
    let stops = ruler
        .stops(COARSE)
        .into_iter()
        .filter(|stop| stop.width.value >= 1.0)
        .map(|stop| (stop.cells / cells_a_character, stop.width));
    let misfit = |&(length, _): &(f64, _)| (length.round() / length - 1.0).abs().to_bits();
    let Some((length, distance)) =
        stops.filter(|(length, _)| (longest / 2.6..=longest).contains(length)).min_by_key(misfit)
    else {
        return;
    };
    // The ends lie in the middles of their characters.
    let bar = format!("├{}┤ ", "─".repeat(length.round() as usize - 1));
    let unit = if ruler == Ruler::Cells && distance.value != 1.0 {
        " cells"
    } else if ruler == Ruler::Cells {
        " cell"
    } else {
        ""
    };
    pen.left(area, &phrase![Faint bar, Plain words::length(&distance), Plain unit]);
}

fn axes(pen: &mut Pen, grid: &Grid, placement: Placement, under: Rect, left: Rect) {
    let (window, orientation) = (placement.window, placement.orientation);
    let sides = |own: [&'static str; 2]| match grid.frame {
        Frame::LonLat => Some(own),
        Frame::RotatedPole => Some([""; 2]),
        _ => None,
    };
    let xs = Vec::from_iter(window.col_range().map(|col| grid.centre(0, col)[0]));
    let mut across = ticks(&xs, usize::from(under.width / 8), sides(["E", "W"]));
    across.sort_by(|a, b| a.position.total_cmp(&b.position));
    chart::axis(pen, under, &across);
    let ys = Vec::from_iter(window.row_range().map(|row| grid.centre(row, 0)[1]));
    for tick in ticks(&ys, usize::from(left.height / 2).min(9), sides(["N", "S"])) {
        let y = ((orientation.down(tick.position) * f64::from(left.height)) as u16).min(left.height - 1);
        let label = phrase![Faint tick.label];
        if width(&label) <= left.width {
            pen.right(Rect { y: left.y + y, height: 1, ..left }, &label);
        }
    }
}

/// Round values among `centres`, which rise or fall. With the names of the two `sides` of 0, they are degrees.
fn ticks(centres: &[f64], at_most: usize, sides: Option<[&str; 2]>) -> Vec<Tick> {
    let (first, last) = (centres[0], centres[centres.len() - 1]);
    let (low, high) = (first.min(last), first.max(last));
    if !(low < high && (high - low).is_finite()) {
        return Vec::new();
    }
    let step = [10.0, 15.0, 30.0, 60.0, 90.0].into_iter().find(|step| (high - low) / step < at_most as f64);
    let values: Vec<(f64, String)> = match step {
        Some(step) if sides.is_some() && high - low > 40.0 => ((low / step).ceil() as i32
            ..=(high / step).floor() as i32)
            .map(|count| (f64::from(count) * step, String::new()))
            .collect(),
        _ => linear_ticks(low, high, at_most)
            .into_iter()
            .map(|tick| (low + tick.position * (high - low), tick.label))
            .collect(),
    };
    let tick = |(value, label): (f64, String)| {
        let after =
            centres.partition_point(|centre| (centre - value) * (last - first) < 0.0).clamp(1, centres.len() - 1);
        let cell = after as f64 - (centres[after] - value) / (centres[after] - centres[after - 1]);
        Tick {
            position: (cell + 0.5) / centres.len() as f64,
            label: sides.map_or(label, |sides| degrees(value, sides)),
        }
    };
    values.into_iter().map(tick).collect()
}

fn degrees(value: f64, [ahead, behind]: [&str; 2]) -> String {
    let value = ((value + 180.0).rem_euclid(360.0) * 1e6).round() / 1e6 - 180.0;
    match value {
        0.0 | -180.0 | 180.0 => format!("{}°", value.abs()),
        _ if behind.is_empty() => format!("{}°", number(value, 6)),
        _ => format!("{}°{}", number(value.abs(), 6), if value < 0.0 { behind } else { ahead }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_globe_is_marked_at_round_degrees_whichever_way_it_is_stored() {
        let marks = |centres: Vec<f64>, at_most, sides| {
            let marks = ticks(&centres, at_most, Some(sides)).into_iter();
            Vec::from_iter(marks.map(|tick| format!("{} at {:.3}", tick.label, tick.position))).join(", ")
        };
        let longitudes = (0..360).map(|col| f64::from(col) + 0.5).collect();
        assert_eq!(marks(longitudes, 5, ["E", "W"]), "90°E at 0.250, 180° at 0.500, 90°W at 0.750");
        let latitudes = (0..90).map(|row| 89.0 - 2.0 * f64::from(row)).collect();
        assert_eq!(marks(latitudes, 4, ["N", "S"]), "60°S at 0.833, 0° at 0.500, 60°N at 0.167");
    }
}
