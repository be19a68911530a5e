//! A Gaussian of the distance along an axis whose cells are not evenly spaced.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::engine::domain::{GivenWidth, Uneven};
use crate::engine::limits::MAX_RADIUS;
use crate::engine::{Boundary, Result, require};

/// Where the Gaussian is cut off.
#[derive(Clone, Copy)]
pub enum Cutoff {
    Cells(usize),
    /// In mean steps.
    Distance(f64),
}

/// Each cell weighs the others by exp(−d²/2σ²), times their extents.
#[derive(Clone, Debug, PartialEq)]
pub struct UnevenTaps {
    /// σ in the user's unit, and in mean steps.
    pub width: GivenWidth,
    pub sigma: f64,
    pub boundary: Boundary,
    cells: Arc<Uneven>,
    /// The first and the last step of the whole axis, by which it goes on beyond its ends.
    end_steps: [f64; 2],
    /// A cell sees those that are within both: this distance, and so many cells.
    reach: f64,
    radius: usize,
}

impl UnevenTaps {
    /// `cells` are in order, and two at least. `None` where no cell is within the reach of another.
    pub fn new(
        cells: Arc<Uneven>,
        width: GivenWidth,
        sigma: f64,
        cutoff: Option<Cutoff>,
        boundary: Boundary,
    ) -> Result<Option<Self>> {
        let steps = Vec::from_iter(cells.positions.windows(2).map(|pair| pair[1] - pair[0]));
        // An even axis rounds its radius to whole steps. So an absent day is what a day of missing cells would be.
        let rounding = 0.500_001 * steps.iter().copied().fold(f64::INFINITY, f64::min);
        let (reach, radius) = match cutoff.unwrap_or(Cutoff::Distance(4.0 * sigma)) {
            Cutoff::Cells(radius) => (f64::INFINITY, radius),
            Cutoff::Distance(distance) => (distance + rounding, usize::MAX),
        };
        let (end_steps, radius) = ([steps[0], steps[steps.len() - 1]], radius.min(MAX_RADIUS + 1));
        let taps = Self { width, sigma, boundary, cells, end_steps, reach, radius };
        let seen = (0..taps.len()).map(|index| taps.offsets(index));
        let radius = seen.map(|offsets| offsets.end().max(&-offsets.start()).unsigned_abs()).max().unwrap_or(0);
        require!(radius <= MAX_RADIUS, "the radius may be {MAX_RADIUS} slices at most");
        Ok((sigma > 0.0 && radius > 0).then_some(Self { radius, ..taps }))
    }

    pub fn len(&self) -> usize {
        self.cells.positions.len()
    }

    /// The most cells that any sees on one side.
    pub fn radius(&self) -> usize {
        self.radius
    }

    /// For the `stored` cells as an axis of their own. Under `wrap` they may run past an end.
    pub fn part(&self, stored: Range<isize>) -> Self {
        let positions = stored.clone().map(|index| self.position(index)).collect();
        let extents = self.cells.extents.as_ref().map(|_| stored.map(|index| self.extent(index)).collect());
        Self { cells: Arc::new(Uneven { positions, extents }), ..self.clone() }
    }

    /// From cell `index` to those that it sees, which may lie beyond the ends.
    pub fn offsets(&self, index: usize) -> RangeInclusive<isize> {
        let furthest = |side: isize| {
            let (mut seen, mut unseen) = (0, self.radius as isize + 1);
            while seen + 1 < unseen {
                let middle = seen.midpoint(unseen);
                if self.distance(index, side * middle) <= self.reach {
                    seen = middle;
                } else {
                    unseen = middle;
                }
            }
            side * seen
        };
        furthest(-1)..=furthest(1)
    }

    /// The weights at those [`offsets`](Self::offsets). They sum to 1.
    pub fn weights(&self, index: usize) -> Vec<f64> {
        let weight = |offset: isize| self.gaussian(index, offset) * self.extent(index as isize + offset);
        let mut weights = Vec::from_iter(self.offsets(index).map(weight));
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        weights
    }

    /// The Gaussian at the furthest distance that any cell sees.
    pub fn least(&self) -> f64 {
        let least = |index: usize| {
            let (first, last) = self.offsets(index).into_inner();
            self.gaussian(index, first).min(self.gaussian(index, last))
        };
        (0..self.len()).map(least).fold(1.0, f64::min)
    }

    fn gaussian(&self, index: usize, offset: isize) -> f64 {
        (-0.5 * (self.distance(index, offset) / self.sigma).powi(2)).exp()
    }

    fn distance(&self, index: usize, offset: isize) -> f64 {
        (self.position(index as isize + offset) - self.cells.positions[index]).abs()
    }

    /// Of any cell of the axis as the boundary extends it.
    fn position(&self, index: isize) -> f64 {
        let (positions, len) = (&self.cells.positions, self.len());
        if (0..len as isize).contains(&index) {
            return positions[index as usize];
        }
        let ([before, after], first, last) = (self.end_steps, positions[0], positions[len - 1]);
        let Some(period) = self.boundary.period(len) else {
            let (end, step) = if index < 0 { (0, before) } else { (len - 1, after) };
            return positions[end] + (index - end as isize) as f64 * step;
        };
        let [low, high] =
            if self.boundary == Boundary::Mirror { [first, last] } else { [first - before / 2.0, last + after / 2.0] };
        let length = if self.boundary == Boundary::Wrap { high - low } else { 2.0 * (high - low) };
        let (turns, phase) = (index.div_euclid(period as isize), index.rem_euclid(period as isize));
        let source = positions[self.source(index)];
        turns as f64 * length + if phase < len as isize { source } else { 2.0 * high - source }
    }

    fn extent(&self, index: isize) -> f64 {
        self.cells.extents.as_ref().map_or(1.0, |extents| extents[self.source(index)])
    }

    /// The cell that `index` is a copy of. Those beyond a `zero` edge are as large as the one at the edge.
    fn source(&self, index: isize) -> usize {
        self.boundary.source(index, self.len()).unwrap_or(if index < 0 { 0 } else { self.len() - 1 })
    }
}
