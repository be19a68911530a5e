//! Where the blocks lie, and what each cell weighs in its own.

use crate::engine::domain::Table;
use crate::engine::op::Properties;
use crate::engine::{Axes, Window};

#[derive(Clone, Debug, PartialEq)]
pub struct Blocks {
    /// Of a whole block, in cells.
    pub sides: Axes<usize>,
    /// For each column and each row: how many the block has that starts there, or 0 if none does.
    pub(super) counts: Axes<Vec<u32>>,
    pub(super) areas: Table,
    /// Whether the cells are variances, so that the weights are squared.
    pub(super) is_squared: bool,
    pub(super) properties: Properties,
}

impl Blocks {
    /// With blocks that start at the first cell of `window`, and end with it.
    pub fn within(self, window: Window) -> Self {
        let axes = Axes { x: window.col_range(), y: window.row_range() }.zip(self.sides).zip(self.counts.as_ref());
        let counts = axes.map(|((cells, side), all)| {
            let mut counts = vec![0; all.len()];
            cells.clone().step_by(side).for_each(|first| counts[first] = side.min(cells.end - first) as u32);
            counts
        });
        Self { counts, ..self }
    }
}
