//! The propagation, written plainly in `f64`.

use std::collections::BTreeMap;

use super::weights::Line;
use crate::engine::op::missing::settle;
use crate::engine::{Missing, Shape};

pub const SECONDS_PER_TAP: f64 = 8e-9;

pub fn propagate(variances: &[f64], shape: Shape, lines: &[Line], rule: Missing) -> Vec<f64> {
    let mut sums = Vec::from_iter(variances.iter().map(|own| if own.is_nan() { 0.0 } else { *own }));
    let mut covers = Vec::from_iter(variances.iter().map(|own| f64::from(!own.is_nan())));
    let mut is_held = vec![false; variances.len()];
    for line in lines {
        let (stride, free) = ((line.rows * shape.cols).max(1), line.boundary.free_cells(line.len, line.taps.radius()));
        let totals = Vec::from_iter((0..line.len).map(|index| totals(line, index)));
        let filter = |cell: usize| {
            let index = cell / stride % line.len;
            is_held[cell] |= !free.contains(&index);
            totals[index].iter().fold((0.0, 0.0), |(sum, cover), &(source, weight)| match source {
                Some(source) => {
                    let other = cell - index * stride + source * stride;
                    (sum + weight * weight * sums[other], cover + weight * covers[other])
                }
                None => (sum, cover + weight),
            })
        };
        (sums, covers) = (0..variances.len()).map(filter).unzip();
    }
    let next = |cell: usize| settle(rule, variances[cell], sums[cell], covers[cell].powi(2));
    (0..variances.len()).map(|cell| if is_held[cell] { variances[cell] } else { next(cell) }).collect()
}

/// The weight that cell `index` gives to each cell, and to what lies beyond a `zero` edge.
fn totals(line: &Line, index: usize) -> Vec<(Option<usize>, f64)> {
    let (radius, mut totals) = (line.taps.radius() as isize, BTreeMap::new());
    for offset in -radius..=radius {
        *totals.entry(line.boundary.source(index as isize + offset, line.len)).or_default() += line.taps.at(offset);
    }
    totals.into_iter().collect()
}
