//! What reading the cells showed: lost digits, their range, and markers of missing cells that nothing declares.

use anyhow::{Result, ensure};

use crate::engine::domain::markers::{Census, Extent};

/// The value that rounding to `f32` moved furthest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rounding {
    pub value: f64,
    pub error: f64,
}

impl Rounding {
    pub fn worse(self, other: Self) -> Self {
        if other.error > self.error { other } else { self }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    pub(super) rounding: Rounding,
    /// Of the valid cells' values.
    pub(super) values: Extent,
    /// Of the valid cells, each as `--nodata` would name it.
    pub census: Census,
    /// A band that could be data, but was taken as opacity and hid cells.
    pub alpha_band: Option<usize>,
}

impl Survey {
    pub fn merge(self, other: Self) -> Self {
        Self {
            rounding: self.rounding.worse(other.rounding),
            values: self.values.merge(other.values),
            census: self.census.merge(other.census),
            alpha_band: self.alpha_band.or(other.alpha_band),
        }
    }

    pub fn ensure_within_f32(&self) -> Result<()> {
        let Rounding { value, error } = self.rounding;
        ensure!(
            error.is_finite(),
            "the value {value:e} is beyond the range of f32; if it marks missing cells, give it to --nodata"
        );
        Ok(())
    }

    /// Whether `f32` has fewer than a thousand steps from the least value to the greatest, or changes the only one.
    pub fn is_flattened_by_f32(&self) -> bool {
        let Extent { low, high } = self.values;
        let step = f64::from(f32::EPSILON) * low.abs().max(high.abs());
        if low < high { 1e3 * step > high - low } else { self.loses_digits() }
    }

    /// Whether the values, as degrees, run round most of a circle and no further.
    pub fn spans_a_circle(&self) -> bool {
        let Extent { low, high } = self.values;
        (300.0..=361.0).contains(&(high - low)) && low >= -180.0 && high <= 360.0
    }

    /// Whether they run from just above 0 to just below 360, which bare numbers seldom do by chance.
    pub fn fills_a_compass(&self) -> bool {
        (0.0..=3.0).contains(&self.values.low) && (357.0..=360.0).contains(&self.values.high)
    }

    pub fn notices(&self) -> Vec<String> {
        let alpha = self.alpha_band.map(|band| {
            format!(
                "band {band} is marked as alpha, so cells where it is 0 are missing in the other bands; if it is data, such as infrared, `gdal_edit -colorinterp_{} undefined` unmarks it",
                band + 1
            )
        });
        let digits = "the kernels work in f32, which keeps about 7 digits of the values' range, and the input has more";
        self.loses_digits().then(|| digits.into()).into_iter().chain(alpha).collect()
    }

    /// 0.1 is not an `f32`, but comes back from one with all its digits: that is no loss. Nor is
    /// the last digit of an `f32` that was printed with 15.
    fn loses_digits(&self) -> bool {
        let Rounding { value, error } = self.rounding;
        error > 1e-14 * value.abs() && (value as f32).to_string().parse() != Ok(value)
    }
}
