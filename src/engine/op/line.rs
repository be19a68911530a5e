//! One axis of a field with its filter, whether its cells are evenly spaced or not.

use std::ops::RangeInclusive;

use super::{Taps, UnevenTaps};
use crate::engine::Boundary;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// The rows from one of its cells to the next: 0 along a row.
    pub rows: usize,
    pub len: usize,
    pub taps: &'a Taps,
    /// In place of `taps`.
    pub uneven: Option<&'a UnevenTaps>,
    /// A second filter. A variance is then summed with the products of the two, and not with the squares.
    pub paired: Option<&'a Taps>,
    pub boundary: Boundary,
}

impl Line<'_> {
    pub fn radius(&self) -> usize {
        self.uneven.map_or(self.taps.radius(), UnevenTaps::radius)
    }

    /// The same axis with the second filter, if there is one.
    pub fn partner(&self) -> Option<Self> {
        Some(Self { taps: self.paired?, paired: None, ..*self })
    }

    /// The most cells that one sums.
    pub fn span(&self) -> usize {
        self.len.min(2 * self.radius() + 1)
    }

    /// About the smallest weight.
    pub fn least(&self) -> f64 {
        self.uneven.map_or_else(|| self.taps.least(), UnevenTaps::least)
    }

    /// From cell `index` to those that it sees, which may lie beyond the ends.
    pub fn offsets(&self, index: usize) -> RangeInclusive<isize> {
        let radius = self.taps.radius() as isize;
        self.uneven.map_or(-radius..=radius, |uneven| uneven.offsets(index))
    }

    /// The weights at those [`offsets`](Self::offsets).
    pub fn weights(&self, index: usize) -> Vec<f64> {
        match self.uneven {
            Some(uneven) => uneven.weights(index),
            None => self.offsets(index).map(|offset| self.taps.at(offset)).collect(),
        }
    }

    pub fn sees_beyond_an_end(&self, index: usize) -> bool {
        let (first, last) = self.offsets(index).into_inner();
        first.unsigned_abs() > index
            || index + last.unsigned_abs() >= self.len
            || self.partner().is_some_and(|other| other.sees_beyond_an_end(index))
    }

    /// Whether a `fixed` edge holds cell `index`.
    pub fn holds(&self, index: usize) -> bool {
        self.boundary == Boundary::Fixed && self.sees_beyond_an_end(index)
    }
}
