//! Where a rank keeps its rows of a slice between two passes.

use std::ops::Range;

use super::delivery::Delivery;
use crate::engine::{Effort, Error, Field, FieldTraits, Result, Summary};

/// Rows are counted among those of the rank's share, halos included.
pub trait RowStore {
    /// Makes a pass of `iterations` from iteration `from`. Returns the last one's largest change, if it is `measured`.
    fn advance(&mut self, from: u64, iterations: u64, measured: bool) -> Result<f64, Retry>;

    /// Makes the last pass, which may have no iterations, and hands its result over. Returns what all the passes took,
    /// and the statistics of the input if that was not surveyed.
    fn deliver(&mut self, from: u64, iterations: u64, delivery: &mut Delivery) -> Result<(Summary, Effort), Retry>;

    fn read_rows(&mut self, rows: Range<usize>) -> Result<Field>;

    fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()>;

    /// Keeps a checkpoint, in place of any earlier one.
    fn save(&mut self) -> Result<()>;

    fn restore(&mut self) -> Result<()>;

    /// Host memory that it no longer needs.
    fn spare(&mut self) -> Option<Field>;
}

/// Why a slice must be planned again.
pub enum Retry {
    /// The field has traits that the plan was not made for, and that need deeper halos.
    Traits(FieldTraits),
    Failed(Error),
}

impl From<Error> for Retry {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
