//! What a field's values are like, as far as that decides how it can be smoothed.

use super::Summary;

/// A cell is faint where the largest magnitude is more than this many times its own.
const CONTRAST: f32 = 1e4;
/// Cells that are looked at.
const SAMPLES: usize = 4096;
/// A field counts as faint if this share of the sample is. The promise is for half; the rest is sampling error.
const FAINT_SHARE: f64 = 0.4;
/// The share for a band or a rank. It is lower, since a part may hold only a little of the field's faint area.
const FAINT_SHARE_OF_A_PART: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldTraits {
    pub holes: bool,
    /// Much of it is so far below its peak, as a sky is below a star, that a leap's errors would drown it.
    pub faint: bool,
}

impl FieldTraits {
    pub const ROUGHEST: Self = Self { holes: true, faint: true };

    /// Of a whole field, whose statistics are `summary`.
    pub fn of(values: &[f32], summary: &Summary) -> Self {
        let limit = summary.magnitude() / CONTRAST;
        let count = |(faint, all), level| (faint + u32::from(level < limit), all + 1);
        let (faint, all) = levels(values).fold((0, 0), count);
        Self { holes: summary.missing > 0, faint: faint > 0 && f64::from(faint) >= FAINT_SHARE * f64::from(all) }
    }

    /// Of a band or a rank's rows. `summary` may also take in other parts.
    pub fn of_part(values: &[f32], summary: &Summary) -> Self {
        Self::above(Floor::of_part(values), summary)
    }

    pub fn above(floor: Floor, summary: &Summary) -> Self {
        Self { holes: summary.missing > 0, faint: floor.0 < summary.magnitude() / CONTRAST }
    }

    pub fn union(self, other: Self) -> Self {
        Self { holes: self.holes || other.holes, faint: self.faint || other.faint }
    }
}

/// The magnitude of a field's dim cells. Those that are exactly 0 have no digits to lose, and are not dim.
#[derive(Clone, Copy)]
pub struct Floor(f32);

impl Floor {
    pub const NONE: Self = Self(f32::INFINITY);

    /// The level that a small share of the valid cells do not exceed.
    pub fn of_part(values: &[f32]) -> Self {
        let mut levels: Vec<f32> = levels(values).collect();
        match ((FAINT_SHARE_OF_A_PART * levels.len() as f64).ceil() as usize).checked_sub(1) {
            Some(rank) => Self(*levels.select_nth_unstable_by(rank, f32::total_cmp).1),
            None => Self::NONE,
        }
    }

    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

/// The cells that are looked at, of a field that has `count`.
pub fn sampled_cells(count: usize) -> impl Iterator<Item = usize> {
    // Steps of the golden ratio fall evenly on any pattern of rows and columns.
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_894_9;
    let scattered = move |turn: usize| ((turn as f64 * GOLDEN_RATIO).fract() * count as f64) as usize;
    (0..count.min(SAMPLES)).map(move |turn| if count <= SAMPLES { turn } else { scattered(turn) })
}

/// The magnitudes of a sample of the valid cells, with ∞ for 0.
fn levels(values: &[f32]) -> impl Iterator<Item = f32> {
    let level = |value: f32| if value == 0.0 { f32::INFINITY } else { value.abs() };
    sampled_cells(values.len()).map(|cell| values[cell]).filter(|value| !value.is_nan()).map(level)
}
