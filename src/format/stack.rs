//! Where a slice lies along its leading dimensions, and the way to the others.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::model::{Dimension, Pick, Take};
use super::selection::Selection;
use super::storage::guarded;

/// A slice's place along one leading dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Which of the variable's dimensions it is.
    pub axis: usize,
    pub dimension: String,
    pub index: usize,
    pub len: usize,
    /// Such as `2017-08-20 01:00`, `850 hPa` or `1.420406 GHz`.
    pub coordinate: Option<String>,
}

impl Selection {
    /// The slices that lie with this one along `axes`, as far as `chosen` takes them, and its place among them.
    pub fn among(&self, chosen: &Self, axes: &[usize]) -> Result<(Self, usize)> {
        let (mut takes, mut place) = (self.pick.0.clone(), 0);
        for &axis in axes {
            let (range, name) = (chosen.pick.0[axis].range(), &self.variable().dimensions[axis].name);
            let index =
                self.index_along(axis).context("pick one channel with --slice to smooth across the channels")?;
            ensure!(range.contains(&index), "only {name} {} to {} is smoothed together", range.start, range.end - 1);
            place = place * range.len() + index - range.start;
            takes[axis] = Take::Range(range);
        }
        Ok((self.with_pick(Pick(takes)), place))
    }

    /// Whether the two are the same cells, from one opening of a file.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cache, &other.cache) && self.pick == other.pick && self.shape() == other.shape()
    }

    /// One for each dimension that has several slices, other than the channels of a colour picture.
    pub fn places(&self) -> Vec<Place> {
        let stacked = self.variable().stacked_dimensions();
        let long = stacked.iter().enumerate().filter(|(_, dimension)| dimension.len > 1);
        let place = |(axis, dimension): (usize, &Dimension)| {
            let index = self.index_along(axis)?;
            let coordinate = self.coordinate(axis, index);
            Some(Place { axis, dimension: dimension.name.clone(), index, len: dimension.len, coordinate })
        };
        long.filter_map(place).collect()
    }

    /// `None` where a range is taken, and for the channel of a colour picture that is read as luma.
    pub fn index_along(&self, axis: usize) -> Option<usize> {
        if let Some(&Take::At(index)) = self.pick.0.get(axis) { Some(index) } else { None }
    }

    /// The slice at `index` along `axis`, and at this one's place along the others.
    pub fn moved(&self, axis: usize, index: usize) -> Result<Self> {
        let dimension = self.variable().dimensions.get(axis).context("there is no such dimension")?;
        ensure!(index < dimension.len, "{} runs from 0 to {}", dimension.name, dimension.len - 1);
        let mut indices = self.index(0);
        indices.resize(indices.len().max(axis + 1), 0);
        indices[axis] = index;
        Ok(self.with_pick(Pick::one(indices)))
    }

    /// With all the channels, where this is the luma of a colour picture.
    pub fn in_colour(&self) -> Option<Self> {
        let channels = self.variable().dimensions.get(self.pick.0.len())?;
        Some(self.with_pick(Pick([self.pick.0.clone(), vec![Take::Range(0..channels.len)]].concat())))
    }

    /// Red, green and blue, where this is the luma of a colour picture.
    pub fn channels(&self) -> Option<[Self; 3]> {
        let axis = self.variable().dimensions.len().checked_sub(1)?;
        if !self.variable().is_colour || self.pick.is_stack() || self.index_along(axis).is_some() {
            return None;
        }
        // A colour is nodata only where all its channels are, which the luma shows.
        let mut unmasked = self.clone();
        unmasked.ignores_nodata = true;
        let [red, green, blue] = [0, 1, 2].map(|channel| unmasked.moved(axis, channel).ok());
        Some([red?, green?, blue?])
    }

    /// A coordinate that cannot be read is left out, since the slice can be shown without it.
    pub(super) fn coordinate(&self, axis: usize, index: usize) -> Option<String> {
        Some(guarded(|| Ok(self.dataset().reader.coordinate(self.variable, axis, index))).ok()??.to_string())
    }
}
