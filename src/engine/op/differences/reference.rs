//! The differences as the manual defines them, in `f64`.

use rayon::prelude::*;

use super::stencil::{Differences, Form};
use crate::engine::Shape;

pub const SECONDS_PER_CELL: f64 = 150e-9;

pub fn step(operator: &Differences, cells: &[f64], shape: Shape) -> Vec<f64> {
    let next = |(index, &own): (usize, &f64)| {
        let (row, col) = (index / shape.cols, index % shape.cols);
        let in_slice = row % operator.slice_rows();
        // Along each axis, the two neighbours' values and factors.
        let mut axes = vec![[0, 1].map(|side| {
            (cells[index - col + operator.neighbours.x[side][col]], operator.factors.x[side].at(in_slice, col))
        })];
        for (axis, rows) in operator.neighbouring_rows(row, shape).into_iter().enumerate() {
            axes.push([0, 1].map(|side| {
                let factor = if axis == 0 { operator.factors.y[side].at(in_slice, col) } else { rows[side].1.into() };
                (cells[rows[side].0 * shape.cols + col], factor)
            }));
        }
        let or_itself =
            |(value, factor): (f64, f64)| if value.is_nan() || factor == 0.0 { (own, 0.0) } else { (value, factor) };
        if operator.form == Form::Laplacian {
            if operator.skews.at(in_slice, col) == 1.0 {
                return f64::NAN;
            }
            return axes.concat().into_iter().map(or_itself).map(|(value, factor)| factor * (value - own)).sum();
        }
        let slope = |sides: [(f64, f64); 2]| {
            let [(before, back), (after, on)] = sides.map(or_itself);
            if own.is_nan() { own } else { (after - before) / (back + on) }
        };
        let (slopes, skew) = (Vec::from_iter(axes.into_iter().map(slope)), operator.skews.at(in_slice, col));
        let on_map = (slopes[0].powi(2) + slopes[1].powi(2) - 2.0 * skew * slopes[0] * slopes[1]) / (1.0 - skew * skew);
        let gradient = (on_map + slopes[2..].iter().map(|slope| slope * slope).sum::<f64>()).sqrt();
        match operator.form {
            Form::Slope { per_height } => (gradient * f64::from(per_height)).atan().to_degrees(),
            _ => gradient,
        }
    };
    cells.par_iter().enumerate().map(next).collect()
}
