//! The distance between slices.

use std::fmt;

use crate::{engine::text::number, format::crs::metres_per};

/// Between neighbours along a dimension whose coordinates are even.
#[derive(Clone, Debug, PartialEq)]
pub struct Spacing {
    /// Above 0, whichever way the coordinates run.
    pub step: f64,
    /// As the file names it, such as `days` or `Hz`, but lengths go by their symbols. It may be empty.
    pub unit: String,
}

impl Spacing {
    pub(in crate::format) fn new(step: f64, unit: &str) -> Option<Self> {
        let symbols = [("km", 1e3), ("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("um", 1e-6), ("nm", 1e-9)];
        let symbol = symbols.into_iter().find(|&(_, metres)| metres_per(unit) == Some(metres));
        step.is_normal()
            .then(|| Self { step: step.abs(), unit: symbol.map_or(unit.trim(), |(symbol, _)| symbol).into() })
    }

    /// `None` unless `coordinates` are even, but for `rounding` in each.
    pub(in crate::format) fn of(coordinates: &[f64], rounding: f64, unit: &str) -> Option<Self> {
        let (first, last) = (coordinates.first()?, coordinates.last()?);
        let step = (last - first) / (coordinates.len() - 1) as f64;
        let slack = (1e-4 * step.abs()).max(rounding);
        let is_even = (0..).zip(coordinates).all(|(i, own)| (own - first - f64::from(i) * step).abs() <= slack);
        Self::new(step, unit).filter(|_| is_even)
    }
}

impl fmt::Display for Spacing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", number(self.step, 7), self.unit).trim_end())
    }
}
