//! A whole job as one pass on the CPU, from a caller's cells to the result's, each in its own type.

use std::sync::Arc;

use super::Mode;
use crate::engine::cells::Cells;
use crate::engine::{Normalization, Result};

/// The memory that a pass reads, and the memory that it fills. No cell is infinite.
pub struct Ends<'a> {
    pub input: Cells<&'a [u8]>,
    pub result: Cells<&'a mut [u8]>,
    /// The fields that alternate from cell to cell, as a picture's colours do. Several have no missing cells, and are
    /// no volumes.
    pub interleaved: usize,
    /// Between those cells and the values that are summed.
    pub normalization: Normalization,
}

#[derive(Clone)]
pub struct OnePass {
    pub run: Arc<RunPass>,
    pub leaps: bool,
    /// Whether it leaves a Gaussian's tails uncut.
    pub uncut: bool,
}

type RunPass = dyn Fn(Ends, Mode) -> Result<()> + Send + Sync;
