//! Which cells of an array in memory are missing, beside those that are NaN.

use super::cells::{CellType, Cells};
use super::domain::markers::{Census, Extent, Markers, may_be_marker};

/// Every finite number.
pub const FINITE: [f64; 2] = [f64::MIN, f64::MAX];

#[derive(Clone, Copy, Debug)]
pub struct Screen {
    /// The values that the data declares to be valid.
    pub range: [f64; 2],
    /// Whether usual markers are looked for, and whether one is declared. See [`Census::markers`].
    pub guesses: bool,
    pub is_declared: bool,
    /// The scale and the offset, where the values have been unpacked from integers. It is those that are the markers.
    pub packing: Option<[f64; 2]>,
}

impl Default for Screen {
    fn default() -> Self {
        Self { range: FINITE, guesses: true, is_declared: false, packing: None }
    }
}

impl Screen {
    /// Takes the values within `range` for valid, and no others.
    pub fn within(range: [f64; 2]) -> Self {
        Self { range, guesses: false, ..Self::default() }
    }

    /// Whether cells with this `extent` are sure to be valid. A marker between its ends lies among the data.
    pub fn passes(&self, extent: Extent) -> bool {
        let [low, high] = self.range;
        extent.ends().all(|end| (low..=high).contains(&end) && !(self.guesses && may_be_marker(self.stored(end))))
    }

    fn stored(&self, value: f64) -> f64 {
        self.packing.map_or(value, |[scale, offset]| ((value - offset) / scale).round())
    }

    /// The range of the valid values among `cells`, and the markers that it leaves out.
    pub fn apply(&self, cells: Cells<&[u8]>) -> ([f64; 2], Markers) {
        let Self { range: [low, high], packing, .. } = *self;
        if !self.guesses || cells.kind == CellType::Uint8 {
            return (self.range, Markers::default());
        }
        let stored = |value: f64| self.stored(value);
        let is_valid = |value: &f64| (low..=high).contains(value);
        let pieces = cells.survey(|extent: Extent, values| {
            let mut census = Census::default();
            if self.passes(extent) {
                extent.ends().for_each(|end| census.include(stored(end)));
            } else {
                values.filter(is_valid).for_each(|value| census.include(stored(value)));
            }
            census
        });
        let markers = pieces.into_iter().fold(Census::default(), Census::merge).markers(self.is_declared);
        let [first, second] = markers.valid().map(|end| packing.map_or(end, |[scale, offset]| end * scale + offset));
        ([low.max(first.min(second)), high.min(first.max(second))], markers)
    }
}
