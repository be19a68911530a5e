//! The distances between slices.

use std::fmt;
use std::sync::Arc;

use super::units::{Equivalence, convert};
use crate::engine::text::number;

/// Between neighbours along a dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Spacing {
    /// Above 0, whichever way the coordinates run. The mean one, where they are uneven.
    pub step: f64,
    /// As the file names it, such as `days` or `Hz`, but lengths go by their symbols. It may be empty.
    pub unit: String,
    pub equivalence: Option<Equivalence>,
    pub uneven: Option<Arc<Uneven>>,
}

/// Where the slices of an uneven dimension lie.
#[derive(Clone, Debug, PartialEq)]
pub struct Uneven {
    /// In mean steps from the first. They rise, unless the coordinates are out of order.
    pub positions: Vec<f64>,
    /// How much of the axis each covers, in any unit, where the file has bounds.
    pub extents: Option<Vec<f64>>,
}

impl Spacing {
    #[cfg(feature = "program")]
    pub fn new(step: f64, unit: &str) -> Option<Self> {
        let symbols = [("km", 1e3), ("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("um", 1e-6), ("nm", 1e-9)];
        let symbol = symbols.into_iter().find(|&(_, metres)| super::metres_per(unit) == Some(metres));
        let unit = symbol.map_or(unit.trim(), |(symbol, _)| symbol).into();
        step.is_normal().then(|| Self { step: step.abs(), unit, equivalence: None, uneven: None })
    }

    /// The steps that `value` of `unit` makes; `None` where the two units measure different things.
    pub fn steps_in(&self, value: f64, unit: &str) -> Option<f64> {
        Some(convert(value, unit, &self.unit, self.equivalence)? / self.step)
    }

    /// `coordinates` count as even if they are so but for `rounding` in each. Only uneven ones need their `extents`.
    #[cfg(feature = "program")]
    pub fn of(
        coordinates: &[f64],
        rounding: f64,
        unit: &str,
        extents: impl FnOnce() -> Option<Vec<f64>>,
    ) -> Option<Self> {
        let (first, last) = (coordinates.first()?, coordinates.last()?);
        let mean = |span: f64| span / (coordinates.len() - 1) as f64;
        let step = mean(last - first);
        let slack = (1e-4 * step.abs()).max(rounding);
        if (0..).zip(coordinates).all(|(i, own)| (own - first - f64::from(i) * step).abs() <= slack) {
            return Self::new(step, unit);
        }
        // Coordinates that are out of order may end where they began.
        let [least, most] = [f64::min, f64::max].map(|pick| coordinates.iter().copied().fold(f64::NAN, pick));
        let step = mean(if last < first { least - most } else { most - least });
        let positions = coordinates.iter().map(|own| (own - first) / step).collect();
        Some(Self { uneven: Some(Arc::new(Uneven { positions, extents: extents() })), ..Self::new(step, unit)? })
    }
}

impl Uneven {
    /// The first slice that does not lie beyond the one before it.
    pub fn first_out_of_order(&self) -> Option<usize> {
        let rises = |index: usize| self.positions[index] > self.positions[index - 1];
        (1..self.positions.len()).find(|&index| !rises(index))
    }
}

impl fmt::Display for Spacing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", number(self.step, 7), self.unit).trim_end())?;
        f.write_str(if self.uneven.is_some() { " on average" } else { "" })
    }
}
