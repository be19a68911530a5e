//! Which values the two ends of a colour map stand for.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

use super::Levels;
use crate::engine::text::number;

/// Two finite values in rising order. Written as `LO,HI`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    pub lo: f64,
    pub hi: f64,
}

impl fmt::Display for ValueRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", End::Value(self.lo), End::Value(self.hi))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    Value(f64),
    Percentile(f64),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Percentile(percent) => write!(f, "{percent}%"),
            Self::Value(value) => {
                // A cell's value needs only the digits that tell it from any other `f32`.
                let is_cell = f64::from(value as f32) == value;
                let shortest = if is_cell { (value as f32).to_string().parse().unwrap_or(value) } else { value };
                write!(f, "{}", number(shortest, 17))
            }
        }
    }
}

impl FromStr for End {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim().strip_suffix('%');
        let value: f64 = digits.unwrap_or(text).trim().parse().ok().context(EXPECTED)?;
        if digits.is_some() {
            ensure!((0.0..=100.0).contains(&value), "a percentile lies between 0% and 100%");
            return Ok(Self::Percentile(value));
        }
        ensure!((value as f32).is_finite(), "LO and HI must be finite as 32-bit floats");
        Ok(Self::Value(value))
    }
}

const EXPECTED: &str = "expected LO,HI as two numbers or percentiles, such as -1,1 or 2%,98%";

/// The value of `--range`. Each end is a value, or a percentile of iteration 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GivenRange([End; 2]);

impl GivenRange {
    pub const fn percentiles(lo: f64, hi: f64) -> Self {
        Self([End::Percentile(lo), End::Percentile(hi)])
    }

    /// From −`most` to `most`, which is rounded up to three digits.
    pub fn centred(most: f64) -> Self {
        let step = 10f64.powf(most.log10().floor() - 2.0);
        // The slack keeps a round value that was stored as `f32`.
        let most = number((most / step - 1e-4).ceil() * step, 3).parse().unwrap_or(most).min(f32::MAX.into());
        Self([End::Value(-most), End::Value(most)])
    }

    /// Where percentiles meet or cross the other end, as on a field that is mostly one value, they become extremes.
    pub fn resolve(self, levels: &Levels) -> Option<(f64, f64)> {
        let at = |end, instead: Option<f64>| match end {
            End::Value(value) => Some(value),
            End::Percentile(percent) => levels.percentile(instead.unwrap_or(percent)).map(f64::from),
        };
        let [lo, hi] = self.0;
        let as_given = at(lo, None).zip(at(hi, None)).filter(|(lo, hi)| lo < hi);
        as_given.or_else(|| at(lo, Some(0.0)).zip(at(hi, Some(100.0))))
    }

    pub fn is_in_percentiles(self) -> bool {
        self.0.iter().all(|end| matches!(end, End::Percentile(_)))
    }

    /// Such as `2–98 %` or `0 to 255`.
    pub fn label(self) -> String {
        match self.0 {
            [End::Percentile(lo), End::Percentile(hi)] => format!("{lo}–{hi} %"),
            [lo, hi] => format!("{lo} to {hi}"),
        }
    }
}

impl fmt::Display for GivenRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.0[0], self.0[1])
    }
}

impl FromStr for GivenRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let [lo, hi] = text.split(',').collect::<Vec<_>>()[..] else { bail!(EXPECTED) };
        let ends = [lo.parse()?, hi.parse()?];
        if let [End::Value(lo), End::Value(hi)] | [End::Percentile(lo), End::Percentile(hi)] = ends {
            ensure!(lo < hi, "LO must be less than HI");
        }
        Ok(Self(ends))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RangeMode {
    /// The extremes of iteration 0, so that smoothing shows as a loss of contrast.
    #[default]
    Locked,
    /// The extremes of the pixels in view.
    Following,
    /// The 2nd to 98th percentile of the pixels in view.
    Percentile,
    /// Centred on 0, out to the largest magnitude in view.
    Symmetric,
    /// The positive values in view, under the log stretch.
    Logarithmic,
    Given(GivenRange),
}

impl RangeMode {
    /// The modes that every field has.
    pub const USUAL: [Self; 5] = [Self::Locked, Self::Following, Self::Percentile, Self::Symmetric, Self::Logarithmic];

    /// Whether the range changes with what is in view.
    pub fn follows(self) -> bool {
        !matches!(self, Self::Locked | Self::Given(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_parsed_and_written_back() {
        for text in ["-1.5,2", "-3e-9,-1e-9", "0.1,1432.6172", "2%,98%", "0,99.5%"] {
            assert_eq!(text.parse::<GivenRange>().unwrap().to_string(), text);
        }
        for text in ["", "1", "1,1", "2,1", "0,inf", "nan,1", "1,2,3", "a,b", "-1e308,1e308", "9%,2%", "0%,101%", "%,1"]
        {
            assert!(text.parse::<GivenRange>().is_err(), "{text}");
        }
        assert_eq!(ValueRange { lo: 0.1f32.into(), hi: 0.7 }.to_string(), "0.1,0.7");
    }
}
