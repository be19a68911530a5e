//! The product of a chain's two links, written plainly in `f64` from their own references.

use crate::engine::op::missing::settle;
use crate::engine::{Missing, Program, Shape, Window};

pub struct Links<'a> {
    pub map: &'a Program,
    pub across: &'a Program,
    pub shape: Shape,
}

impl Links<'_> {
    pub fn iterate(
        &self,
        mut cells: Vec<f64>,
        is_held: impl Fn(usize, usize) -> bool,
        iterations: u64,
        wanted: Window,
    ) -> Vec<f64> {
        for left in (0..iterations).rev() {
            let next = self.step(&cells, self.needed(wanted, left));
            for (index, (cell, next)) in cells.iter_mut().zip(next).enumerate() {
                if !is_held(index / self.shape.cols, index % self.shape.cols) {
                    *cell = next;
                }
            }
        }
        cells
    }

    /// About how long one thread takes over [`iterate`](Self::iterate).
    pub fn seconds(&self, masked: bool, iterations: u64, wanted: Window) -> f64 {
        let slice = self.across.slice_shape(self.shape);
        let one = |left: u64| {
            let of_map = self.map.operator.reference_seconds(slice, false, 1, self.needed(wanted, left));
            (self.shape.rows / slice.rows) as f64 * of_map
                + self.across.operator.reference_seconds(self.shape, false, 1, wanted)
        };
        let channels = if masked { 2.0 } else { 1.0 };
        channels * (one(0) + one(1) * iterations.saturating_sub(1) as f64)
    }

    /// The cells of each slice that decide `wanted`, with so many iterations `left` to come.
    fn needed(&self, wanted: Window, left: u64) -> Window {
        let slice = self.across.slice_shape(self.shape);
        let row = wanted.row % slice.rows;
        if left == 0 && row + wanted.rows <= slice.rows { Window { row, ..wanted } } else { slice.whole() }
    }

    fn step(&self, cells: &[f64], needed: Window) -> Vec<f64> {
        let filter = |channel: &dyn Fn(f64) -> f64| {
            let slice = self.across.slice_shape(self.shape);
            let of_slice = |cells: &[f64]| {
                self.map.operator.reference(cells.iter().copied().map(channel).collect(), slice, 1, needed)
            };
            let maps = cells.chunks(slice.cells()).flat_map(of_slice).collect();
            self.across.operator.reference(maps, self.shape, 1, self.shape.whole())
        };
        if self.map.stops_at_holes || !cells.iter().any(|cell| cell.is_nan()) {
            return filter(&|cell| cell);
        }
        let sums = filter(&|cell| if cell.is_nan() { 0.0 } else { cell });
        // As 1 − G(1 − m), the mask is 1 beyond a `zero` edge.
        let holes = filter(&|cell| f64::from(cell.is_nan()));
        let filled = if self.map.missing == Missing::Fill { filter(&|cell| cell) } else { cells.to_vec() };
        let next = |i: usize| {
            if filled[i].is_nan() { cells[i] } else { settle(self.map.missing, cells[i], sums[i], 1.0 - holes[i]) }
        };
        (0..cells.len()).map(next).collect()
    }
}
