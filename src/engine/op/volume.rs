//! Slices that are smoothed together, along dimensions in front of their rows.
//!
//! They lie one after the other as one tall field, so a step along such a dimension is a fixed number
//! of rows, and everything that holds, moves or cuts a field serves for a volume too.

use std::ops::Range;

use super::Taps;
use crate::engine::{Boundary, Result};

/// A leading dimension, and the filter along it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    pub name: String,
    pub len: usize,
    /// In slices.
    pub sigma: f64,
    pub taps: Taps,
    pub boundary: Boundary,
}

impl Lead {
    pub fn new(name: &str, len: usize, sigma: f64, radius: Option<usize>, boundary: Boundary) -> Result<Self> {
        Ok(Self { name: name.to_owned(), len, sigma, taps: Taps::gaussian(Some(sigma), radius)?, boundary })
    }
}

/// A [`Lead`] as it lies in a field.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    pub len: usize,
    /// Rows from one of its cells to the next.
    pub stride: usize,
    pub taps: &'a Taps,
    pub boundary: Boundary,
}

impl Strided<'_> {
    /// Where `row` lies along it.
    pub fn index(&self, row: usize) -> usize {
        row / self.stride % self.len
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub slice_rows: usize,
    /// Outermost first. That one is smoothed, and it is where a field is cut into parts.
    pub leads: Vec<Lead>,
}

impl Volume {
    /// Of the dimensions from the outermost smoothed one inwards; `None` if none is smoothed.
    pub fn new(slice_rows: usize, mut leads: Vec<Lead>) -> Option<Self> {
        let first = leads.iter().position(|lead| lead.taps.radius() > 0)?;
        Some(Self { slice_rows, leads: leads.split_off(first) })
    }

    pub fn slices(&self) -> usize {
        self.leads.iter().map(|lead| lead.len).product()
    }

    /// Rows from one cell of the outermost dimension to the next.
    pub fn outer_stride(&self) -> usize {
        self.slices() / self.leads[0].len * self.slice_rows
    }

    /// The dimensions of a field of `rows`. It may be a part, and so shorter along the outermost.
    pub fn strided(&self, rows: usize) -> Vec<Strided<'_>> {
        let mut strided = Vec::new();
        let mut stride = rows;
        for (depth, Lead { len, taps, boundary, .. }) in self.leads.iter().enumerate() {
            let len = if depth == 0 { rows / self.outer_stride() } else { *len };
            stride /= len;
            strided.push(Strided { len, stride, taps, boundary: *boundary });
        }
        strided
    }

    /// Those of them that are smoothed.
    pub fn smoothed(&self, rows: usize) -> Vec<Strided<'_>> {
        self.strided(rows).into_iter().filter(|axis| axis.taps.radius() > 0).collect()
    }

    /// The same with other filters, for a field of `rows`.
    pub fn with_taps(&self, rows: usize, mut taps: impl FnMut(Strided) -> Option<Taps>) -> Option<Self> {
        let lead = |(axis, lead): (Strided, &Lead)| Some(Lead { len: axis.len, taps: taps(axis)?, ..lead.clone() });
        let leads = self.strided(rows).into_iter().zip(&self.leads).map(lead).collect::<Option<_>>()?;
        Some(Self { slice_rows: self.slice_rows, leads })
    }

    /// The same with these `lengths`, and slices of so many rows.
    pub fn resized(&self, lengths: impl IntoIterator<Item = usize>, slice_rows: usize) -> Self {
        let leads = self.leads.iter().zip(lengths).map(|(lead, len)| Lead { len, ..lead.clone() });
        Self { slice_rows, leads: leads.collect() }
    }

    /// For each slice of a field of `rows`, whether `fixed` holds it whole.
    pub fn held_slices(&self, rows: usize) -> Vec<bool> {
        let free = |axis: &Strided| axis.boundary.free_cells(axis.len, axis.taps.radius());
        let axes: Vec<(Strided, Range<usize>)> =
            self.strided(rows).into_iter().map(|axis| (axis, free(&axis))).collect();
        let is_held = |row: usize| axes.iter().any(|(axis, free)| !free.contains(&axis.index(row)));
        (0..rows).step_by(self.slice_rows).map(is_held).collect()
    }
}
