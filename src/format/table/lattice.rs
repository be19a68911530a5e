//! The lines of equal x and of equal y on which some points lie.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::domain::{Affine, Placement};
use crate::engine::field::Shape;

/// Coordinates that differ by less than this share of their whole range are one.
const NOISE: f64 = 1e-9;
/// The share of a step by which printing may have moved a coordinate.
const ROUNDING: f64 = 0.05;
/// Lines that would be a smaller share of an even grid's are taken to be unevenly spaced.
const LEAST_SHARE: f64 = 0.25;

/// The coordinates along one axis, ascending.
pub struct Lines(Vec<f64>);

impl Lines {
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let noise = NOISE * (values[values.len() - 1] - values[0]);
        values.dedup_by(|later, earlier| *later - *earlier <= noise);
        Self(values)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    fn number(&self, value: f64) -> usize {
        self.0.partition_point(|&line| line <= value) - 1
    }

    /// The step of an even grid, and the place of each line on it. It may have lines with no point.
    fn even(&self) -> Option<(f64, Vec<usize>)> {
        let gaps = || self.0.windows(2).map(|pair| pair[1] - pair[0]);
        let least = gaps().fold(f64::MAX, f64::min);
        let single: Vec<f64> = gaps().filter(|&gap| gap < 1.5 * least).collect();
        let rough = single.iter().sum::<f64>() / single.len() as f64;
        let (first, span) = (self.0[0], self.0[self.len() - 1] - self.0[0]);
        let steps: f64 = gaps().map(|gap| (gap / rough).round()).sum();
        let places = || self.0.iter().map(|line| (line - first) / span * steps);
        let is_even = self.len() as f64 > LEAST_SHARE * steps && places().all(|at| (at - at.round()).abs() <= ROUNDING);
        is_even.then(|| (span / steps, places().map(|at| at.round() as usize).collect()))
    }
}

pub struct Lattice {
    /// Along x and y.
    pub lines: [Lines; 2],
    /// The numbers of each point's two lines.
    points: Vec<[usize; 2]>,
    /// The points before the first that repeats a place.
    pub distinct: usize,
}

impl Lattice {
    /// There is a point at least, and all are finite.
    pub fn of(points: &[[f64; 2]]) -> Self {
        let lines = [0, 1].map(|axis| Lines::of(points.iter().map(|point| point[axis]).collect()));
        let points: Vec<_> = points.iter().map(|point| [0, 1].map(|axis| lines[axis].number(point[axis]))).collect();
        let mut seen = HashSet::new();
        let distinct = points.iter().take_while(|&point| seen.insert(point)).count();
        Self { lines, points, distinct }
    }

    /// The axis along which the distinct points run, one line after the other, if they do.
    pub fn fast_axis(&self) -> Option<usize> {
        let is_in_order = |points: &[[usize; 2]], axis: usize| {
            points.is_sorted_by_key(|point| point[axis]) || points.iter().rev().is_sorted_by_key(|point| point[axis])
        };
        let points = &self.points[..self.distinct];
        (0..2).find(|&fast| {
            let mut runs = points.chunk_by(|a, b| a[1 - fast] == b[1 - fast]);
            is_in_order(points, 1 - fast) && runs.all(|run| is_in_order(run, fast))
        })
    }

    /// The grid, whose columns run east, and the cell of each point by its number.
    pub fn lay_out(&self, runs_south: bool) -> Result<(Shape, Placement, impl Fn(usize) -> usize)> {
        let [x, y] = &self.lines;
        let (placement, cols, rows) = match (x.even(), y.even()) {
            (Some((dx, cols)), Some((dy, rows))) => {
                let (top, dy) = if runs_south { (y.0[y.len() - 1], -dy) } else { (y.0[0], dy) };
                (Placement::Affine(Affine::upright([x.0[0] - dx / 2.0, top - dy / 2.0], dx, dy)), cols, rows)
            }
            _ => {
                let down = if runs_south { y.0.iter().rev().copied().collect() } else { y.0.clone() };
                (Placement::Centres { x: x.0.clone(), y: down }, (0..x.len()).collect(), (0..y.len()).collect())
            }
        };
        let shape = Shape::checked(rows[y.len() - 1] as u64 + 1, cols[x.len() - 1] as u64 + 1)?;
        let cell = move |point: usize| {
            let [col, row] = self.points[point];
            (if runs_south { shape.rows - 1 - rows[row] } else { rows[row] }) * shape.cols + cols[col]
        };
        Ok((shape, placement, cell))
    }
}
