//! One iteration as the manual defines it, in `f64`.

use rayon::prelude::*;

use super::weights::Bilateral;
use crate::engine::{Shape, Window};

pub const SECONDS_PER_TAP: f64 = 10e-9;

/// Cells outside `wanted` are left as they are.
pub fn step(filter: &Bilateral, cells: &[f64], shape: Shape, wanted: Window) -> Vec<f64> {
    let (boundary, free) = (filter.properties.boundary, filter.properties.free_cells(shape));
    let radius = filter.properties.radius.map(|radius| radius as isize);
    let next = |(index, &centre): (usize, &f64)| {
        let (row, col) = (index / shape.cols, index % shape.cols);
        let is_inside = |window: Window| window.row_range().contains(&row) && window.col_range().contains(&col);
        if centre.is_nan() || !is_inside(free) || !is_inside(wanted) {
            return centre;
        }
        let (mut sum, mut total) = (0.0, 0.0);
        for dy in -radius.y..=radius.y {
            let row = boundary.y.source(row as isize + dy, shape.rows);
            for dx in -radius.x..=radius.x {
                let col = boundary.x.source(col as isize + dx, shape.cols);
                let value = row.zip(col).map_or(0.0, |(row, col)| cells[row * shape.cols + col]);
                if !value.is_nan() {
                    let likeness = (-0.5 * ((value - centre) / filter.height).powi(2)).exp();
                    let weight = filter.taps.x.at(dx) * filter.taps.y.at(dy) * likeness;
                    sum += weight * value;
                    total += weight;
                }
            }
        }
        sum / total
    };
    cells.par_iter().enumerate().map(next).collect()
}
