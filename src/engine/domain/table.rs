//! A number for each cell of a slice, in the little room that a regular grid needs.

use rayon::prelude::*;

use crate::engine::{Axes, Shape};

/// A cell's number is the product of its row's and its column's.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub rows: Vec<f32>,
    /// For each column, or on a curvilinear grid for each cell.
    pub cols: Vec<f32>,
    /// From one row's `cols` to the next's; 0 where all rows share them.
    pub pitch: usize,
}

impl Table {
    pub fn of_axes(factors: Axes<Vec<f64>>) -> Self {
        let Axes { x: cols, y: rows } = factors.map(|own| own.into_iter().map(|factor| factor as f32).collect());
        Self { rows, cols, pitch: 0 }
    }

    /// What is not a finite number becomes 0.
    pub fn of_cells(shape: Shape, cell: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        let finite = |index| Some(cell(index / shape.cols, index % shape.cols) as f32).filter(|own| own.is_finite());
        let cols = (0..shape.cells()).into_par_iter().map(|index| finite(index).unwrap_or(0.0)).collect();
        Self { rows: vec![1.0; shape.rows], cols, pitch: shape.cols }
    }

    /// The factors of the columns in `row`.
    pub fn line(&self, row: usize) -> &[f32] {
        if self.pitch == 0 { &self.cols } else { &self.cols[row * self.pitch..][..self.pitch] }
    }

    pub fn at(&self, row: usize, col: usize) -> f64 {
        f64::from(self.rows[row]) * f64::from(self.line(row)[col])
    }

    /// For a field that is made of these columns and rows.
    pub fn pick(&self, Axes { x, y }: &Axes<Vec<usize>>) -> Self {
        let lines = if self.pitch == 0 { &y[..1] } else { y };
        Self {
            rows: y.iter().map(|&row| self.rows[row]).collect(),
            cols: lines.iter().flat_map(|&row| x.iter().map(move |&col| self.line(row)[col])).collect(),
            pitch: if self.pitch == 0 { 0 } else { x.len() },
        }
    }

    /// Divided by `other`, which is of the same grid. Where that is 0, so is the quotient.
    pub fn over(&self, other: &Self) -> Self {
        let divide = |own: &[f32], other: &[f32]| {
            own.iter().zip(other).map(|(own, &other)| if other > 0.0 { own / other } else { 0.0 }).collect()
        };
        Self { rows: divide(&self.rows, &other.rows), cols: divide(&self.cols, &other.cols), pitch: self.pitch }
    }

    /// The median of the numbers that are above 0, or about that; 1 if there are none.
    pub fn usual(&self) -> f64 {
        let median = |factors: &[f32]| {
            let mut positive = Vec::from_iter(factors.iter().copied().filter(|&factor| factor > 0.0));
            let middle = positive.len() / 2;
            if positive.is_empty() {
                1.0
            } else {
                f64::from(*positive.select_nth_unstable_by(middle, f32::total_cmp).1)
            }
        };
        median(&self.rows) * median(&self.cols)
    }
}

/// The cells of an axis of `len` that a part stores. Under `wrap` they may run past an end.
pub fn stored_cells(stored: std::ops::Range<isize>, len: usize) -> Vec<usize> {
    stored.map(|cell| cell.rem_euclid(len as isize) as usize).collect()
}
