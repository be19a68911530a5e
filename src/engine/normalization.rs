//! The offset and the scale between the user's values and those that kernels work on.

use rayon::prelude::*;

use super::field::CELLS_PER_TASK;
use super::{Missing, Program, Summary};

/// The powers of two between which a field's largest magnitude is left alone. Above, the kernels'
/// sums could overflow; below, what matters of the field would come near the denormals.
const HIGHEST_EXPONENT: i32 = 90;
const LOWEST_EXPONENT: i32 = -20;
/// `fill` multiplies a value by two of the smallest weights before it divides by them.
const LOWEST_EXPONENT_FOR_FILL: i32 = 20;

/// A kernel sees `(value − offset) × scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normalization {
    pub offset: f64,
    /// A power of two. It is 1 for any ordinary field.
    pub scale: f64,
    /// The range to which results are clamped, in the kernel's units. Only rounding can take a mean outside it.
    pub range: [f32; 2],
}

impl Normalization {
    pub const PLAIN: Self = Self { offset: 0.0, scale: 1.0, range: [f32::MIN, f32::MAX] };

    /// For a field with the statistics `input`.
    pub fn new(input: &Summary, program: &Program) -> Self {
        let Some([low, high]) = program.range(input) else { return Self::PLAIN };
        let offset = if program.keeps_offset { centre([low, high]) } else { 0.0 };
        let fills = input.missing > 0 && program.missing == Missing::Fill;
        let lowest = if fills { LOWEST_EXPONENT_FOR_FILL } else { LOWEST_EXPONENT };
        let magnitude = (f64::from(high) - offset).max(offset - f64::from(low));
        let exponent = if magnitude > 0.0 { magnitude.log2().floor() as i32 } else { lowest };
        let shift = if program.takes_scale { exponent.clamp(lowest, HIGHEST_EXPONENT) - exponent } else { 0 };
        let scale = 2f64.powi(shift);
        let range = [low, high].map(|end| ((f64::from(end) - offset) * scale) as f32);
        Self { offset, scale, range: if program.stays_in_range { range } else { Self::PLAIN.range } }
    }

    /// For cells that are the user's less `offset`, and that have the statistics `cells`.
    pub fn less(offset: f64, cells: &Summary, program: &Program) -> Self {
        let range = if program.stays_in_range { program.range(cells) } else { None };
        Self { offset, scale: 1.0, range: range.unwrap_or(Self::PLAIN.range) }
    }

    /// Between the user's values and the results that `program` makes of cells which were normalized so.
    pub fn of_result(self, program: &Program) -> Self {
        Self { offset: self.offset * program.constant_gain, ..self }
    }

    /// Whether a kernel sees the user's own values.
    pub fn is_identity(&self) -> bool {
        self.offset == 0.0 && self.scale == 1.0
    }

    pub fn to_kernel(self, values: &mut [f32]) {
        if !self.is_identity() {
            map(values, |value| ((f64::from(value) - self.offset) * self.scale) as f32);
        }
    }

    /// Whether a kernel's values that have the statistics `summary` are the user's already.
    pub fn leave_as_is(&self, summary: &Summary) -> bool {
        self.is_identity() && summary.min >= self.range[0] && summary.max <= self.range[1]
    }

    /// Also brings the values within the range.
    pub fn to_user(self, values: &mut [f32]) {
        map(values, |value| self.user_value(value));
    }

    /// As [`to_user`](Self::to_user), with the statistics of the outcome. Values that need no change are only read.
    pub fn finish(self, values: &mut [f32]) -> Summary {
        let finish_chunk = |chunk: &mut [f32]| {
            let summary = Summary::of(chunk);
            if !self.leave_as_is(&summary) {
                self.to_user(chunk);
            }
            summary
        };
        let chunks: Vec<Summary> = values.par_chunks_mut(CELLS_PER_TASK).map(finish_chunk).collect();
        self.user_summary(chunks.into_iter().fold(Summary::EMPTY, Summary::merge))
    }

    pub fn user_summary(&self, summary: Summary) -> Summary {
        let Some((min, max)) = summary.range() else { return summary };
        let sum = summary.sum / self.scale + self.offset * summary.valid as f64;
        Summary { min: self.user_value(min), max: self.user_value(max), sum, ..summary }
    }

    #[inline(always)]
    fn user_value(&self, value: f32) -> f32 {
        let [low, high] = self.range;
        // Unlike `clamp`, these comparisons vectorise. NaN fails both.
        let value = if value < low { low } else { value };
        let value = if value > high { high } else { value };
        (f64::from(value) * self.scale.recip() + self.offset) as f32
    }
}

/// The middle of values that lie within a factor of two of each other, else 0. Subtracting it from
/// any of them is exact, and leaves all the digits of an `f32` to what varies.
pub fn centre([low, high]: [f32; 2]) -> f64 {
    let [low, high] = [low, high].map(f64::from);
    let is_offset = high - low <= low.abs().min(high.abs());
    if is_offset { f64::from(low.midpoint(high) as f32) } else { 0.0 }
}

fn map(values: &mut [f32], convert: impl Fn(f32) -> f32 + Sync) {
    values.par_chunks_mut(CELLS_PER_TASK).for_each(|chunk| {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => {
            for value in chunk {
                *value = convert(*value);
            }
        });
    });
}
