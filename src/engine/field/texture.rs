//! What a field's values are like, as far as that decides how it can be smoothed.

use super::Summary;

/// A cell is faint where the largest magnitude is more than this many times its own.
const CONTRAST: f32 = 1e4;
/// Cells that are looked at.
const SAMPLES: usize = 4096;
/// A field is promised care if its median is faint. This leaves room for the sample's error.
const FAINT_SHARE: f64 = 0.4;
/// A part may hold little of the faint area, and still need it right.
const FAINT_SHARE_OF_A_PART: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Texture {
    pub holes: bool,
    /// Much of it is so far below its peak, as a sky is below a star, that a leap's errors would drown it.
    pub faint: bool,
}

impl Texture {
    pub const ROUGHEST: Self = Self { holes: true, faint: true };

    /// Of a whole field, whose statistics are `summary`.
    pub fn of(values: &[f32], summary: &Summary) -> Self {
        Self { holes: summary.missing > 0, faint: faint_share(values, summary) >= FAINT_SHARE }
    }

    /// Of a band or a rank's rows. `summary` may also take in other parts.
    pub fn of_part(values: &[f32], summary: &Summary) -> Self {
        Self { holes: summary.missing > 0, faint: faint_share(values, summary) >= FAINT_SHARE_OF_A_PART }
    }

    pub fn union(self, other: Self) -> Self {
        Self { holes: self.holes || other.holes, faint: self.faint || other.faint }
    }
}

fn faint_share(values: &[f32], summary: &Summary) -> f64 {
    // Steps of the golden ratio fall evenly on any pattern of rows and columns.
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_894_9;
    let level = summary.magnitude() / CONTRAST;
    let count = SAMPLES.min(values.len());
    let place = |turn: usize| {
        if count == values.len() { turn } else { ((turn as f64 * GOLDEN_RATIO).fract() * values.len() as f64) as usize }
    };
    let valid = (0..count).map(|turn| values[place(turn)].abs()).filter(|value| !value.is_nan());
    let (faint, all) =
        valid.fold((0, 0), |(faint, all), value| (faint + u32::from(value > 0.0 && value < level), all + 1));
    f64::from(faint) / f64::from(u32::max(all, 1))
}
