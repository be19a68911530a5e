//! The sums, written plainly in `f64`.

use std::collections::BTreeMap;

use crate::engine::op::Line;
use crate::engine::op::missing::settle;
use crate::engine::{Missing, Shape};

/// One iteration: Σwᵖf ÷ (Σw)ᵖ, where p is `power`. Paired lines have one factor w from each of their filters.
pub fn step(cells: &[f64], shape: Shape, lines: &[Line], power: i32, rule: Missing) -> Vec<f64> {
    let (sums, covers, is_held) = self::sums(cells, shape, lines, power);
    let partners = Option::<Vec<Line>>::from_iter(lines.iter().map(Line::partner));
    let paired = partners.map(|partners| self::sums(cells, shape, &partners, 1).1);
    let cover = |cell: usize| paired.as_ref().map_or(covers[cell].powi(power), |paired| covers[cell] * paired[cell]);
    let next = |cell: usize| settle(rule, cells[cell], sums[cell], cover(cell));
    (0..cells.len()).map(|cell| if is_held[cell] { cells[cell] } else { next(cell) }).collect()
}

/// For each cell: Σwᵖf, Σw, and whether `fixed` holds it.
pub fn sums(cells: &[f64], shape: Shape, lines: &[Line], power: i32) -> (Vec<f64>, Vec<f64>, Vec<bool>) {
    let mut sums = Vec::from_iter(cells.iter().map(|own| if own.is_nan() { 0.0 } else { *own }));
    let mut covers = Vec::from_iter(cells.iter().map(|own| f64::from(!own.is_nan())));
    let mut is_held = vec![false; cells.len()];
    for line in lines {
        let stride = (line.rows * shape.cols).max(1);
        let (mut next_sums, mut next_covers) = (vec![0.0; cells.len()], vec![0.0; cells.len()]);
        for index in 0..line.len {
            let paired = line.partner().map(|partner| totals(&partner, index));
            let (totals, holds) = (totals(line, index), line.holds(index));
            for start in (0..cells.len()).step_by(line.len * stride) {
                let cells_at = |index: usize| start + index * stride..start + (index + 1) * stride;
                is_held[cells_at(index)].iter_mut().for_each(|is_held| *is_held |= holds);
                for (&source, &weight) in &totals {
                    let Some(source) = source else {
                        next_covers[cells_at(index)].iter_mut().for_each(|cover| *cover += weight);
                        continue;
                    };
                    let other = |paired: &Totals| weight * paired.get(&Some(source)).unwrap_or(&0.0);
                    let raised = paired.as_ref().map_or(weight.powi(power), other);
                    for (cell, other) in cells_at(index).zip(cells_at(source)) {
                        next_sums[cell] += raised * sums[other];
                        next_covers[cell] += weight * covers[other];
                    }
                }
            }
        }
        (sums, covers) = (next_sums, next_covers);
    }
    (sums, covers, is_held)
}

/// About how long one thread takes over a [`step`].
pub fn seconds(shape: Shape, lines: &[Line]) -> f64 {
    /// To work a weight out, and to apply it to one cell.
    const PER_WEIGHT: f64 = 80e-9;
    const PER_TAP: f64 = 4e-9;
    let of_line = |line: &Line| {
        PER_WEIGHT * (line.len * (2 * line.radius() + 1)) as f64 + PER_TAP * (line.span() * shape.cells()) as f64
    };
    lines.iter().map(of_line).sum()
}

/// The weight that a cell gives to each cell, and to what lies beyond a `zero` edge.
type Totals = BTreeMap<Option<usize>, f64>;

fn totals(line: &Line, index: usize) -> Totals {
    let mut totals = BTreeMap::new();
    for (offset, weight) in line.offsets(index).zip(line.weights(index)) {
        *totals.entry(line.boundary.source(index as isize + offset, line.len)).or_default() += weight;
    }
    totals
}
