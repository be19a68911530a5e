//! Statistics over the valid cells.

use rayon::prelude::*;

/// Counts, extremes and sum. With no valid cell, `min` is +∞ and `max` is −∞.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub valid: u64,
    pub missing: u64,
    pub min: f32,
    pub max: f32,
    pub sum: f64,
}

impl Default for Summary {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Summary {
    pub const EMPTY: Self = Self { valid: 0, missing: 0, min: f32::INFINITY, max: f32::NEG_INFINITY, sum: 0.0 };

    pub fn of(values: &[f32]) -> Self {
        let parts: Vec<Self> = values.par_chunks(1 << 16).map(Self::of_chunk).collect();
        parts.into_iter().fold(Self::EMPTY, Self::merge)
    }

    fn of_chunk(values: &[f32]) -> Self {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => Self::of_lanes(values))
    }

    /// Independent lanes without branches, which the compiler turns into vector code.
    #[inline(always)]
    fn of_lanes(values: &[f32]) -> Self {
        const LANES: usize = 16;
        let (mut min, mut max) = ([f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
        let (mut sum, mut valid) = ([0f64; LANES], [0u32; LANES]);
        let (groups, rest) = values.as_chunks::<LANES>();
        let mut last = [f32::NAN; LANES];
        last[..rest.len()].copy_from_slice(rest);
        for part in [groups, &[last]] {
            for group in part {
                for (lane, &value) in group.iter().enumerate() {
                    min[lane] = if value < min[lane] { value } else { min[lane] };
                    max[lane] = if value > max[lane] { value } else { max[lane] };
                    valid[lane] += u32::from(!value.is_nan());
                    sum[lane] += f64::from(if value.is_nan() { 0.0 } else { value });
                }
            }
        }
        let valid = u64::from(valid.iter().sum::<u32>());
        Self {
            valid,
            missing: values.len() as u64 - valid,
            min: min.into_iter().fold(f32::INFINITY, f32::min),
            max: max.into_iter().fold(f32::NEG_INFINITY, f32::max),
            sum: sum.iter().sum(),
        }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            valid: self.valid + other.valid,
            missing: self.missing + other.missing,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            sum: self.sum + other.sum,
        }
    }

    pub fn cells(&self) -> u64 {
        self.valid + self.missing
    }

    /// The smallest and the largest valid value.
    pub fn range(&self) -> Option<(f32, f32)> {
        (self.valid > 0).then_some((self.min, self.max))
    }

    #[cfg(feature = "program")]
    pub fn mean(&self) -> Option<f64> {
        (self.valid > 0).then(|| self.sum / self.valid as f64)
    }

    /// max|f|, to which tolerances are relative; 0 with no valid cell.
    pub fn magnitude(&self) -> f32 {
        self.range().map_or(0.0, |(min, max)| min.abs().max(max.abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_cells_are_counted_and_left_out() {
        let mut values: Vec<f32> = (0..=100).map(|i| i as f32 - 60.0).collect();
        values[0] = f32::NAN;
        let summary = Summary::of(&values);
        assert_eq!(summary, Summary { valid: 100, missing: 1, min: -59.0, max: 40.0, sum: -950.0 });
        assert_eq!(summary.magnitude(), 59.0);
        assert_eq!(Summary::of(&[f32::NAN]).mean(), None);
    }
}
