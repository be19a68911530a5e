//! The distance between slices.

use std::fmt;

use super::metres_per;
use crate::engine::text::number;

/// Between neighbours along a dimension whose coordinates are even.
#[derive(Clone, Debug, PartialEq)]
pub struct Spacing {
    /// Above 0, whichever way the coordinates run.
    pub step: f64,
    /// As the file names it, such as `days` or `Hz`, but lengths go by their symbols. It may be empty.
    pub unit: String,
}

impl Spacing {
    #[cfg(feature = "program")]
    pub fn new(step: f64, unit: &str) -> Option<Self> {
        let symbols = [("km", 1e3), ("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("um", 1e-6), ("nm", 1e-9)];
        let symbol = symbols.into_iter().find(|&(_, metres)| metres_per(unit) == Some(metres));
        step.is_normal()
            .then(|| Self { step: step.abs(), unit: symbol.map_or(unit.trim(), |(symbol, _)| symbol).into() })
    }

    /// The steps that `value` of `unit` makes; `None` where the two units measure different things.
    pub fn steps_in(&self, value: f64, unit: &str) -> Option<f64> {
        let ratio = match (measure(unit), measure(&self.unit)) {
            _ if unit == self.unit => 1.0,
            (Some((kind, given)), Some((own_kind, own))) if kind == own_kind => given / own,
            _ => unit.eq_ignore_ascii_case(&self.unit).then_some(1.0)?,
        };
        Some(value * ratio / self.step)
    }

    /// `None` unless `coordinates` are even, but for `rounding` in each.
    #[cfg(feature = "program")]
    pub fn of(coordinates: &[f64], rounding: f64, unit: &str) -> Option<Self> {
        let (first, last) = (coordinates.first()?, coordinates.last()?);
        let step = (last - first) / (coordinates.len() - 1) as f64;
        let slack = (1e-4 * step.abs()).max(rounding);
        let is_even = (0..).zip(coordinates).all(|(i, own)| (own - first - f64::from(i) * step).abs() <= slack);
        if is_even { Self::new(step, unit) } else { None }
    }
}

/// The base unit of what `unit` measures, and how many of it make one.
fn measure(unit: &str) -> Option<(&'static str, f64)> {
    let own = match unit.to_lowercase().as_str() {
        "ms" | "millisecond" | "milliseconds" => ("s", 1e-3),
        "s" | "sec" | "second" | "seconds" => ("s", 1.0),
        "min" | "minute" | "minutes" => ("s", 60.0),
        "h" | "hr" | "hour" | "hours" => ("s", 3600.0),
        "d" | "day" | "days" => ("s", 86_400.0),
        "week" | "weeks" => ("s", 604_800.0),
        // These two have no length in seconds.
        "month" | "months" => ("month", 1.0),
        "year" | "years" => ("month", 12.0),
        "hz" => ("Hz", 1.0),
        "khz" => ("Hz", 1e3),
        "mhz" => ("Hz", 1e6),
        "ghz" => ("Hz", 1e9),
        "m/s" | "m s-1" | "m.s-1" => ("m/s", 1.0),
        "km/s" | "km s-1" | "km.s-1" => ("m/s", 1e3),
        "pa" => ("Pa", 1.0),
        "hpa" | "mbar" | "millibar" | "millibars" => ("Pa", 100.0),
        "dbar" | "decibar" => ("Pa", 1e4),
        "deg" | "degree" | "degrees" | "degrees_north" | "degrees_east" => ("deg", 1.0),
        "angstrom" | "å" => ("m", 1e-10),
        _ => ("m", metres_per(unit)?),
    };
    Some(own)
}

impl fmt::Display for Spacing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", number(self.step, 7), self.unit).trim_end())
    }
}
