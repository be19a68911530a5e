//! The plain serial loop: every weight at every cell. `shaders/naive.wgsl` is its twin.
//!
//! It sums in `f64`, so it also serves a `fill` whose weights are too small for `f32`.

use super::missing::Channel;
use crate::{
    field::Field,
    stencil::{Missing, Operator, Stencil},
};

pub fn step(source: &Field, target: &mut Field, operator: &Operator, missing: Option<Missing>) {
    let shape = source.shape();
    let (radius, free) = (operator.radius(), operator.free_cells(shape));
    let taps = weights(operator);
    let flat: Vec<(isize, f64)> =
        taps.iter().map(|&(dy, dx, weight)| (dy * shape.cols as isize + dx, weight)).collect();
    let (cells, out) = (source.values(), target.values_mut());
    out.copy_from_slice(cells);
    for row in free.row_range() {
        for col in free.col_range() {
            let index = row * shape.cols + col;
            let inside =
                row >= radius.y && row + radius.y < shape.rows && col >= radius.x && col + radius.x < shape.cols;
            out[index] = if inside {
                let neighbours =
                    flat.iter().map(|&(offset, weight)| (weight, cells[index.wrapping_add_signed(offset)]));
                next_value(cells[index], neighbours, missing)
            } else {
                let neighbours = taps.iter().map(|&(dy, dx, weight)| {
                    let y = operator.boundary.y.source(row as isize + dy, shape.rows);
                    let x = operator.boundary.x.source(col as isize + dx, shape.cols);
                    (weight, y.zip(x).map_or(0.0, |(y, x)| source.get(y, x)))
                });
                next_value(cells[index], neighbours, missing)
            };
        }
    }
}

/// Row offset, column offset and weight of every tap.
fn weights(operator: &Operator) -> Vec<(isize, isize, f64)> {
    let radius = operator.radius().map(|radius| radius as isize);
    match &operator.stencil {
        Stencil::Gaussian(taps) => (-radius.y..=radius.y)
            .flat_map(|dy| (-radius.x..=radius.x).map(move |dx| (dy, dx, taps.y.at(dy) * taps.x.at(dx))))
            .collect(),
        Stencil::Laplace => vec![(-1, 0, 0.25), (0, -1, 0.25), (0, 1, 0.25), (1, 0, 0.25)],
    }
}

fn next_value(centre: f32, neighbours: impl Iterator<Item = (f64, f32)>, missing: Option<Missing>) -> f32 {
    let Some(rule) = missing else {
        return neighbours.map(|(weight, cell)| weight * f64::from(cell)).sum::<f64>() as f32;
    };
    let (mut sum, mut cover) = (0.0, 0.0);
    for (weight, cell) in neighbours {
        sum += weight * f64::from(Channel::Values.of(cell));
        cover += weight * f64::from(Channel::Mask.of(cell));
    }
    match rule {
        _ if cover == 0.0 || (centre.is_nan() && rule != Missing::Fill) => centre,
        Missing::Conserve => (sum + f64::from(centre) * (1.0 - cover)) as f32,
        Missing::Normalize | Missing::Fill => (sum / cover) as f32,
    }
}
