//! Which values the two ends of a colour map stand for.

use std::{fmt, str::FromStr};

use anyhow::{Error, Result, bail, ensure};

use crate::engine::field::{Field, Summary};

/// Two finite values in rising order. Written and parsed as `LO,HI`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueRange {
    pub lo: f64,
    pub hi: f64,
}

impl fmt::Display for ValueRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = |value: f64| crate::engine::text::number(value, 17);
        write!(f, "{},{}", exact(self.lo), exact(self.hi))
    }
}

impl FromStr for ValueRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Result<Vec<f64>, _> = text.split(',').map(|part| part.trim().parse()).collect();
        let Ok(&[lo, hi]) = numbers.as_deref() else { bail!("expected LO,HI as two numbers, such as -1,1") };
        ensure!((lo as f32).is_finite() && (hi as f32).is_finite(), "LO and HI must be finite as 32-bit floats");
        ensure!(lo < hi, "LO must be less than HI");
        Ok(Self { lo, hi })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RangeMode {
    /// The extremes of iteration 0, so that smoothing shows as a loss of contrast.
    #[default]
    Locked,
    Following,
    /// The present 2nd to 98th percentile.
    Percentile,
    /// Centred on 0, out to the present max|f|.
    Symmetric,
    Logarithmic,
    Given(ValueRange),
}

impl RangeMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Locked => "locked to iteration 0",
            Self::Following => "following the data",
            Self::Percentile => "2–98 %",
            Self::Symmetric => "symmetric",
            Self::Logarithmic => "logarithmic",
            Self::Given(_) => "given by --range",
        }
    }

    /// The next mode in the cycle, of which `given` is a part where the user gave a range.
    pub fn next(self, given: Option<ValueRange>) -> Self {
        match self {
            Self::Locked => Self::Following,
            Self::Following => Self::Percentile,
            Self::Percentile => Self::Symmetric,
            Self::Symmetric => Self::Logarithmic,
            Self::Logarithmic => given.map_or(Self::Locked, Self::Given),
            Self::Given(_) => Self::Locked,
        }
    }
}

/// What the range modes need to know about a field. The default is a field with no valid cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Levels {
    pub extremes: Option<(f32, f32)>,
    /// The 2nd and the 98th percentile.
    pub bulk: Option<(f32, f32)>,
    pub least_positive: Option<f32>,
}

impl Levels {
    /// Percentiles come from about this many values, which puts them within 0.2 % of rank.
    const SAMPLE: usize = 1 << 15;

    /// The levels of a preview, or of a whole field.
    pub fn of(field: &Field) -> Self {
        let valid = || field.values().iter().copied().filter(|value| value.is_finite());
        // A stride that shared a factor with the row length would see only some columns.
        let coprime =
            |stride: &usize| (2..=*stride).all(|n| !(stride.is_multiple_of(n) && field.shape().cols.is_multiple_of(n)));
        let stride = (valid().count().div_ceil(Self::SAMPLE).max(1)..).find(coprime).unwrap_or(1);
        let mut sample: Vec<f32> = valid().step_by(stride).collect();
        let bulk = sample.len().checked_sub(1).map(|last| {
            let mut at =
                |share: f64| *sample.select_nth_unstable_by((share * last as f64).round() as usize, f32::total_cmp).1;
            (at(0.02), at(0.98))
        });
        Self {
            extremes: valid().reduce(f32::min).zip(valid().reduce(f32::max)),
            bulk,
            least_positive: valid().filter(|&value| value > 0.0).reduce(f32::min),
        }
    }

    /// These levels with the extremes of the cells themselves, which a preview averages away.
    pub fn with_extremes(self, summary: &Summary) -> Self {
        Self { extremes: summary.range(), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::field::Shape;

    #[test]
    fn ranges_are_parsed_and_written_back() {
        for text in ["-1.5,2", "-3e-9,-1e-9", "0.1,1432.6171875"] {
            assert_eq!(text.parse::<ValueRange>().unwrap().to_string(), text);
        }
        for text in ["", "1", "1,1", "2,1", "0,inf", "nan,1", "1,2,3", "a,b", "-1e308,1e308"] {
            assert!(text.parse::<ValueRange>().is_err(), "{text}");
        }
    }

    #[test]
    fn percentiles_see_every_column_of_a_large_field() {
        let levels = Levels::of(&Field::from_fn(Shape::new(32768, 100), |_, col| col as f32 - 10.0));
        let (lo, hi) = levels.bulk.unwrap();
        assert!((-9.0..=-8.0).contains(&lo) && (87.0..=88.0).contains(&hi), "{lo} {hi}");
        assert_eq!((levels.extremes, levels.least_positive), (Some((-10.0, 89.0)), Some(1.0)));
    }

    #[test]
    fn a_field_with_no_valid_cell_has_no_levels() {
        assert_eq!(Levels::of(&Field::from_fn(Shape::new(2, 2), |_, _| f32::NAN)), Levels::default());
    }
}
