//! A longitude and a latitude for each cell.

use std::fmt;
use std::sync::Arc;

use crate::engine::{Result, Window};

/// Gives the longitude and the latitude of each cell of a window, in degrees. NaN stands for unknown.
pub type ReadPositions = dyn Fn(Window) -> Result<Vec<[f64; 2]>> + Send + Sync;

/// The positions of a field's cells. They take more room than the field, so they are read only when needed.
#[derive(Clone)]
pub struct Positions {
    pub window: Window,
    pub read: Arc<ReadPositions>,
}

impl Positions {
    /// Whether the last row lies north of the first. Some cells may have made-up positions, so several are asked.
    #[cfg(feature = "program")]
    pub fn run_north(&self) -> bool {
        let latitudes = |row: usize| (self.read)(Window { row, rows: 1, ..self.window }).unwrap_or_default();
        let [first, last] = [self.window.row, self.window.row_range().end - 1].map(latitudes);
        let count = |order| first.iter().zip(&last).filter(|([_, a], [_, b])| a.partial_cmp(b) == Some(order)).count();
        count(std::cmp::Ordering::Less) > count(std::cmp::Ordering::Greater)
    }
}

impl fmt::Debug for Positions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Positions").field("window", &self.window).finish_non_exhaustive()
    }
}

impl PartialEq for Positions {
    fn eq(&self, other: &Self) -> bool {
        self.window == other.window && Arc::ptr_eq(&self.read, &other.read)
    }
}
