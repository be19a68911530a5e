//! Slices that are smoothed together, along dimensions in front of their rows.
//!
//! They lie one after the other as one tall field, so a step along such a dimension is a fixed number
//! of rows, and everything that holds, moves or cuts a field serves for a volume too.

use std::ops::Range;

use super::{Line, Taps, UnevenTaps};
use crate::engine::{Boundary, Result};

/// A leading dimension, and the filter along it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    pub name: String,
    pub len: usize,
    /// Where it starts along the dimension that it was last cut from.
    pub first: isize,
    /// In slices; in mean steps, where it goes by uneven coordinates.
    pub sigma: f64,
    pub taps: Taps,
    /// In place of `taps`, which then change nothing.
    pub uneven: Option<UnevenTaps>,
    pub boundary: Boundary,
}

impl Lead {
    pub fn new(name: &str, len: usize, sigma: f64, radius: Option<usize>, boundary: Boundary) -> Result<Self> {
        let taps = Taps::gaussian(Some(sigma), radius)?;
        Ok(Self { name: name.to_owned(), len, first: 0, sigma, taps, uneven: None, boundary })
    }

    pub fn uneven(name: &str, taps: UnevenTaps) -> Self {
        let (len, sigma, boundary) = (taps.len(), taps.sigma, taps.boundary);
        Self { name: name.to_owned(), len, first: 0, sigma, taps: Taps::identity(), uneven: Some(taps), boundary }
    }

    /// For an operator that has weights of its own along the dimension. Its `taps` only show how far those `reach`.
    pub fn reaching(name: &str, len: usize, reach: usize, boundary: Boundary) -> Self {
        let taps = Taps::normalized(vec![1.0; reach.min(len) + 1]);
        Self { name: name.to_owned(), len, first: 0, sigma: 0.0, taps, uneven: None, boundary }
    }

    /// Its cells along the dimension that it was last cut from.
    pub fn stored(&self) -> Range<isize> {
        self.first..self.first + self.len as isize
    }

    /// σ as a request gives it: in slices, unless it goes by uneven coordinates.
    #[cfg(feature = "program")]
    pub fn width(&self) -> crate::engine::domain::GivenWidth {
        let in_slices = || crate::engine::domain::Width::of_cells(self.sigma).into();
        self.uneven.as_ref().map_or_else(in_slices, |uneven| uneven.width.clone())
    }

    pub fn radius(&self) -> usize {
        self.line(1, self.len).radius()
    }

    /// Whether `fixed` leaves none of its slices free.
    pub fn is_all_held(&self) -> bool {
        (0..self.len).all(|index| self.line(1, self.len).holds(index))
    }

    fn line(&self, rows: usize, len: usize) -> Line<'_> {
        Line { rows, len, taps: &self.taps, uneven: self.uneven.as_ref(), paired: None, boundary: self.boundary }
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
        let first = leads.iter().position(|lead| lead.radius() > 0)?;
        Some(Self { slice_rows, leads: leads.split_off(first) })
    }

    /// Whether any of its filters goes by uneven coordinates.
    pub fn is_uneven(&self) -> bool {
        self.leads.iter().any(|lead| lead.uneven.is_some())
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

    /// The same with their filters, even or not.
    pub fn lines(&self, rows: usize) -> impl Iterator<Item = Line<'_>> {
        self.strided(rows).into_iter().zip(&self.leads).map(|(axis, lead)| lead.line(axis.stride, axis.len))
    }

    /// Those of them that have even taps.
    pub fn smoothed(&self, rows: usize) -> Vec<Strided<'_>> {
        self.strided(rows).into_iter().filter(|axis| axis.taps.radius() > 0).collect()
    }

    /// The same with other filters, for a field of `rows`.
    pub fn with_taps(&self, rows: usize, mut taps: impl FnMut(Strided) -> Option<Taps>) -> Option<Self> {
        let lead = |(axis, lead): (Strided, &Lead)| Some(Lead { len: axis.len, taps: taps(axis)?, ..lead.clone() });
        let leads = self.strided(rows).into_iter().zip(&self.leads).map(lead).collect::<Option<_>>()?;
        Some(Self { slice_rows: self.slice_rows, leads })
    }

    /// For a part that has the `stored` slices along each dimension, and so many rows of each.
    pub fn part(&self, stored: impl IntoIterator<Item = Range<isize>>, slice_rows: usize) -> Self {
        let part = |(lead, stored): (&Lead, Range<isize>)| Lead {
            len: stored.len(),
            first: stored.start,
            uneven: lead.uneven.as_ref().map(|uneven| uneven.part(stored)),
            ..lead.clone()
        };
        Self { slice_rows, leads: self.leads.iter().zip(stored).map(part).collect() }
    }

    /// For each slice of a field of `rows`, whether `fixed` holds it whole.
    pub fn held_slices(&self, rows: usize) -> Vec<bool> {
        let lines = Vec::from_iter(self.lines(rows));
        let is_held = |row: usize| lines.iter().any(|line| line.holds(row / line.rows % line.len));
        (0..rows).step_by(self.slice_rows).map(is_held).collect()
    }
}
