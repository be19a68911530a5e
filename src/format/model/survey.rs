//! What reading the cells showed: lost digits, their range, and markers of missing cells that nothing declares.

/// Magnitudes that programs commonly store for a missing cell, beside the end of the `f32` range.
const MARKERS: [f32; 17] = [
    999.9,
    9999.0,
    9999.9,
    9999.99,
    32767.0,
    65535.0,
    99999.0,
    999_999.0,
    2_147_483_648.0,
    1e20,
    1e30,
    1e34,
    1e35,
    1e36,
    1e37,
    9.969_21e36,
    1.701_41e38,
];
/// Those that are markers only when negative.
const NEGATIVE_MARKERS: [f32; 7] = [-99.9, -99.99, -999.0, -999.99, -7777.0, -8888.0, -32768.0];
/// The end of the `f32` range, as it reads when printed with as few as two digits.
const NEAR_F32_MAX: f64 = 3.399e38;

pub fn is_usual_marker(value: f64) -> bool {
    NEGATIVE_MARKERS.contains(&(value as f32)) || MARKERS.contains(&(value.abs() as f32)) || value.abs() >= NEAR_F32_MAX
}

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Extent {
    pub fn include(&mut self, value: f64) {
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
    }

    fn merge(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// With the fewest digits that name each end as an `f32`.
    pub fn as_printed_f32(self) -> Self {
        let printed = |end: f64| if end.is_finite() { format!("{:e}", end as f32).parse().unwrap_or(end) } else { end };
        Self { low: printed(self.low), high: printed(self.high) }
    }

    /// None where there were no numbers.
    pub fn ends(self) -> impl Iterator<Item = f64> {
        (self.low <= self.high).then_some([self.low, self.high]).into_iter().flatten()
    }
}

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
    /// Of the usual markers among the valid cells, and of all the others, each as `--nodata` would name it.
    pub(super) markers: Extent,
    pub(super) others: Extent,
    /// A band that could be data, but was taken as opacity and hid cells.
    pub alpha_band: Option<usize>,
}

impl Survey {
    pub fn merge(self, other: Self) -> Self {
        Self {
            rounding: self.rounding.worse(other.rounding),
            values: self.values.merge(other.values),
            markers: self.markers.merge(other.markers),
            others: self.others.merge(other.others),
            alpha_band: self.alpha_band.or(other.alpha_band),
        }
    }

    /// Whether the values, as degrees, run round most of a circle and no further.
    pub fn spans_a_circle(self) -> bool {
        (300.0..=360.0).contains(&(self.values.high - self.values.low))
    }

    /// Whether they run from just above 0 to just below 360, which bare numbers seldom do by chance.
    pub fn fills_a_compass(self) -> bool {
        (0.0..=3.0).contains(&self.values.low) && (357.0..=360.0).contains(&self.values.high)
    }

    pub fn notices(self) -> Vec<String> {
        let alpha = self.alpha_band.map(|band| {
            format!(
                "band {band} is marked as alpha, so cells where it is 0 are missing in the other bands; if it is data, such as infrared, `gdal_edit -colorinterp_{} undefined` unmarks it",
                band + 1
            )
        });
        let mut markers: Vec<f64> = self.markers.ends().filter(|&marker| self.lies_far_outside(marker)).collect();
        markers.dedup();
        self.lost_digits().into_iter().chain(markers.into_iter().map(undeclared)).chain(alpha).collect()
    }

    /// Whether `marker` is further from the other values than half their spread. A real depth of 9999 m has others near it.
    fn lies_far_outside(self, marker: f64) -> bool {
        let Extent { low, high } = self.others;
        low <= high && (low - marker).max(marker - high) > (high - low) / 2.0
    }

    /// A notice, if rounding to `f32` lost digits.
    /// 0.1 is not an `f32`, but comes back from one with all its digits: that is no loss. Nor is
    /// the last digit of an `f32` that was printed with 15.
    fn lost_digits(self) -> Option<String> {
        let Rounding { value, error } = self.rounding;
        (error > 1e-14 * value.abs() && (value as f32).to_string().parse() != Ok(value))
            .then(|| "f32 keeps about 7 digits, and the input has more, which are rounded off".into())
    }
}

fn undeclared(marker: f64) -> String {
    let marker = if marker.abs() < 1e9 { format!("{marker}") } else { format!("{marker:e}") };
    format!(
        "some cells hold {marker}, far from all the others, and are read as data; if that means missing, add --nodata {marker}"
    )
}
