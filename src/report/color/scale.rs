//! From a value to its place on a colour bar, and to its colour.

use super::{Colormap, Levels, RangeMode, Rgb, Tick, ValueRange, decade_ticks, linear_ticks};

/// The most decades on a logarithmic scale. A smoothed impulse would otherwise span 45.
const MAX_DECADES: i32 = 8;

/// A colour map laid over a range that is never empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub map: Colormap,
    range: ValueRange,
    logarithmic: bool,
}

impl Scale {
    /// The scale that `mode` gives, from the levels at iteration 0 and at present.
    /// A logarithmic one is linear where no value is positive.
    pub fn new(map: Colormap, mode: RangeMode, start: &Levels, now: &Levels) -> Self {
        let between = |ends: Option<(f32, f32)>| {
            let (lo, hi) = ends.unwrap_or((0.0, 1.0));
            Self::linear(map, lo.into(), hi.into())
        };
        match mode {
            RangeMode::Locked => between(start.extremes.or(now.extremes)),
            RangeMode::Following => between(now.extremes),
            RangeMode::Percentile => between(now.bulk.filter(|(lo, hi)| lo < hi).or(now.extremes)),
            RangeMode::Symmetric => between(now.extremes.map(|(lo, hi)| lo.abs().max(hi.abs())).map(|m| (-m, m))),
            RangeMode::Logarithmic => match now.extremes {
                Some((min, max)) if max > 0.0 => {
                    let least = if min > 0.0 { min } else { now.least_positive.unwrap_or(0.0) };
                    let hi = f64::from(max);
                    let lo = f64::from(least).max(hi * 10f64.powi(-MAX_DECADES));
                    Self { map, range: ValueRange { lo: if lo < hi { lo } else { hi / 10.0 }, hi }, logarithmic: true }
                }
                extremes => between(extremes),
            },
            RangeMode::Given(range) => Self::linear(map, range.lo, range.hi),
        }
    }

    /// A linear scale. Where `lo` equals `hi`, that value lies in the middle.
    pub fn linear(map: Colormap, lo: f64, hi: f64) -> Self {
        let range = match (lo.is_finite() && hi.is_finite(), lo < hi) {
            (true, true) => ValueRange { lo, hi },
            (true, false) if lo != 0.0 => ValueRange { lo: lo - 0.1 * lo.abs(), hi: lo + 0.1 * lo.abs() },
            _ => ValueRange { lo: -1.0, hi: 1.0 },
        };
        Self { map, range, logarithmic: false }
    }

    pub fn range(&self) -> ValueRange {
        self.range
    }

    pub fn is_logarithmic(&self) -> bool {
        self.logarithmic
    }

    /// Where `value` lies, from 0 to 1, or `None` if it is missing. Values beyond an end stay there.
    pub fn position(&self, value: f32) -> Option<f64> {
        let ValueRange { lo, hi } = self.range;
        let value = f64::from(value).clamp(lo, hi);
        let position = if self.logarithmic { (value / lo).ln() / (hi / lo).ln() } else { (value - lo) / (hi - lo) };
        (!position.is_nan()).then_some(position)
    }

    pub fn color(&self, value: f32) -> Rgb {
        self.position(value).map_or(self.map.missing(), |position| self.map.color(position))
    }

    /// Round values along the scale, rising: two or more, and `at_most` of them.
    pub fn ticks(&self, at_most: usize) -> Vec<Tick> {
        let ticks = if self.logarithmic { decade_ticks } else { linear_ticks };
        ticks(self.range.lo, self.range.hi, at_most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::field::{Field, Shape};

    const MODES: [RangeMode; 5] =
        [RangeMode::Locked, RangeMode::Following, RangeMode::Percentile, RangeMode::Symmetric, RangeMode::Logarithmic];

    fn levels(values: &[f32]) -> Levels {
        Levels::of(&Field::new(Shape::new(1, values.len()), values.to_vec()))
    }

    #[test]
    fn each_mode_takes_its_own_ends() {
        let now: Vec<f32> = (-20..=80).map(|value| value as f32).collect();
        let ends = MODES.map(|mode| Scale::new(Colormap::Grey, mode, &levels(&[-50.0, 200.0]), &levels(&now)).range());
        let expected = [(-50.0, 200.0), (-20.0, 80.0), (-18.0, 78.0), (-80.0, 80.0), (1.0, 80.0)];
        assert_eq!(ends.map(|range| (range.lo, range.hi)), expected);
    }

    #[test]
    fn a_logarithmic_scale_puts_what_is_not_positive_at_the_bottom() {
        let now = levels(&[-5.0, 0.0, 1.0, 100.0]);
        let scale = Scale::new(Colormap::Grey, RangeMode::Logarithmic, &now, &now);
        assert_eq!([-5.0, 0.0, 10.0, 1e9].map(|value| scale.position(value)), [0.0, 0.0, 0.5, 1.0].map(Some));
        assert_eq!(scale.color(f32::NAN), Colormap::Grey.missing());
    }

    #[test]
    fn awkward_fields_get_a_usable_scale() {
        let fields: [&[f32]; 8] = [
            &[0.0],
            &[7.0, 7.0],
            &[f32::NAN],
            &[f32::MIN, f32::MAX],
            &[f32::MAX],
            &[0.0, 1e-45],
            &[-3.0, -2.0],
            &[1000.0, 1000.00006],
        ];
        for (values, mode) in fields.into_iter().flat_map(|values| MODES.map(|mode| (values, mode))) {
            let scale = Scale::new(Colormap::Viridis, mode, &levels(values), &levels(values));
            for &value in values {
                assert_eq!(scale.position(value).is_some_and(|at| (0.0..=1.0).contains(&at)), !value.is_nan());
            }
            let ticks = scale.ticks(6);
            assert!((2..=6).contains(&ticks.len()), "{values:?} {mode:?}: {ticks:?}");
            let distinct = |pair: &[Tick]| pair[0].label != pair[1].label && pair[0].position < pair[1].position;
            assert!(ticks.windows(2).all(distinct), "{values:?} {mode:?}: {ticks:?}");
        }
    }
}
