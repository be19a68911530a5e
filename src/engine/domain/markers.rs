//! Numbers that stand for a missing cell although nothing declares them.

/// No measurement is likely to be exactly one of these.
const NEGATIVE: [f32; 21] = [
    -99.0,
    -99.9,
    -99.99,
    -999.0,
    -999.9,
    -999.99,
    -7777.0,
    -8888.0,
    -9999.0,
    -9999.9,
    -9999.99,
    -32767.0,
    -32768.0,
    -99999.0,
    -999_999.0,
    -9_999_999.0,
    -2_147_483_648.0,
    -9.99e8,
    -1e10,
    -9e33,
    -9.99e33,
];
const OF_EITHER_SIGN: [f32; 8] = [1e20, 1e30, 1e34, 1e35, 1e36, 1e37, 9.969_21e36, 1.701_41e38];
/// The end of the `f32` range, as it reads when printed with as few as two digits.
const NEAR_F32_MAX: f64 = 3.399e38;
/// Some programs mark missing cells so, but these are also where displays saturate.
const DOUBTFUL: [f32; 5] = [999.9, 9999.0, 9999.9, 99999.0, 999_999.0];

/// A marker is missing if it lies further from all other values than this share of their spread.
const GAP: f64 = 0.1;

fn is_usual(value: f64) -> bool {
    let is_an_end = |end: f64| (value.abs() / end - 1.0).abs() < 1e-3;
    NEGATIVE.contains(&(value as f32))
        || OF_EITHER_SIGN.contains(&(value.abs() as f32))
        || value.abs() >= NEAR_F32_MAX && (is_an_end(f32::MAX.into()) || is_an_end(f64::MAX))
}

/// Whether cells whose least or greatest is `value` need a [`Census`].
#[inline]
pub fn may_be_marker(value: f64) -> bool {
    (value <= -99.0 || value > 999.0) && (is_usual(value) || DOUBTFUL.contains(&(value as f32)))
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
    #[inline]
    pub fn include(&mut self, value: f64) {
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
    }

    pub fn merge(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// None where there were no numbers.
    pub fn ends(self) -> impl Iterator<Item = f64> {
        (self.low <= self.high).then_some([self.low, self.high]).into_iter().flatten()
    }

    fn is_far_from(self, value: f64) -> bool {
        (self.low - value).max(value - self.high) > GAP * (self.high - self.low)
    }
}

/// The possible markers among some numbers, and the extent of the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    /// Each once, and 0 in the places that are left.
    suspects: [f64; 8],
    others: Extent,
}

/// What a [`Census`] found.
#[derive(Clone, Debug, Default)]
pub struct Markers {
    /// These stand for missing cells.
    pub missing: Vec<f64>,
    /// These lie as far out, but are read as data.
    doubtful: Vec<f64>,
    data: Extent,
}

impl Census {
    #[inline]
    pub fn include(&mut self, value: f64) {
        if !may_be_marker(value) {
            self.others.include(value);
        } else if let Some(place) = self.suspects.iter_mut().find(|known| **known == value || **known == 0.0) {
            *place = value;
        }
    }

    #[cfg(feature = "program")]
    pub fn has_suspects(&self) -> bool {
        self.suspects[0] != 0.0
    }

    fn suspects(self) -> impl Iterator<Item = f64> {
        self.suspects.into_iter().take_while(|&value| value != 0.0)
    }

    pub fn merge(mut self, other: Self) -> Self {
        other.suspects().for_each(|value| self.include(value));
        Self { others: self.others.merge(other.others), ..self }
    }

    /// Where a marker `is_declared`, the file's author has said what is missing, and no other is taken for one.
    pub fn markers(&self, is_declared: bool) -> Markers {
        let (mut suspects, mut others) = (Vec::from_iter(self.suspects()), self.others);
        // One that is data brings the data nearer to the next.
        while let Some(near) =
            suspects.iter().position(|&value| others.low <= others.high && !others.is_far_from(value))
        {
            others.include(suspects.remove(near));
        }
        suspects.sort_by(f64::total_cmp);
        let (missing, doubtful) = suspects.into_iter().partition(|&value| is_usual(value) && !is_declared);
        Markers { missing, doubtful: if others.low <= others.high { doubtful } else { Vec::new() }, data: others }
    }
}

impl Markers {
    /// The numbers that are not missing.
    pub fn valid(&self) -> [f64; 2] {
        let Extent { low, high } =
            if self.data.low <= self.data.high { self.data } else { Extent { low: 0.0, high: 0.0 } };
        let below = self.missing.iter().rfind(|&&marker| marker < low).map(|marker| marker.midpoint(low));
        let above = self.missing.iter().find(|&&marker| marker > high).map(|marker| marker.midpoint(high));
        [below.unwrap_or(f64::MIN), above.unwrap_or(f64::MAX)]
    }

    /// `spell` writes `nodata=VALUE` as the front end does.
    pub fn notices(&self, spell: impl Fn(&str) -> String) -> Vec<String> {
        let text = |&marker: &f64| match (marker as f32, marker.abs() < 1e9) {
            (short, true) => format!("{short}"),
            (short, false) if short.is_finite() => format!("{short:e}"),
            _ => format!("{marker:e}"),
        };
        let missing = self.missing.iter().map(text).map(|marker| {
            let none = spell("none");
            format!("cells that hold {marker}, far from all the others, are taken for missing; {none} keeps them")
        });
        let doubtful = self.doubtful.iter().map(text).map(|marker| {
            let nodata = spell(&marker);
            format!("cells that hold {marker}, far from all the others, are read as data; if that means missing, add {nodata}")
        });
        missing.chain(doubtful).collect()
    }
}

#[test]
fn a_marker_is_missing_only_where_it_stands_apart() {
    let missing = |values: &[f64], is_declared| {
        let mut census = Census::default();
        values.iter().for_each(|&value| census.include(value));
        census.markers(is_declared).missing
    };
    assert_eq!(missing(&[100.0, 200.0, -99.0, -9999.0, 1e20], false), [-9999.0, -99.0, 1e20]);
    assert_eq!(missing(&[0.0, -4000.0, -999.0, -9999.0], false), [-9999.0]);
    assert_eq!(missing(&[0.0, -900.0, -999.0], false), [-999.0]);
    assert_eq!(missing(&[f64::MIN, 1.0], false), [f64::MIN]);
    for data in [&[0.0, -910.0, -999.0][..], &[1.0, 2.0, 65535.0, 32767.0, 9999.0], &[1.0, 1e39]] {
        assert!(missing(data, false).is_empty(), "{data:?}");
    }
    assert!(missing(&[100.0, 200.0, -9999.0], true).is_empty());
}
