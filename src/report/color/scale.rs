//! From a value to its place on a colour bar, and to its colour.

use super::ticks::curved_ticks;
use super::{Colormap, Stretch, Tick, ValueRange, decade_ticks, linear_ticks};

/// The most decades on a logarithmic scale whose lower end was not given. A smoothed impulse would span 45.
const MAX_DECADES: i32 = 8;

/// A colour map laid over a range that is never empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub map: Colormap,
    range: ValueRange,
    stretch: Stretch,
}

impl Scale {
    /// A linear scale. Where `lo` equals `hi`, that value lies in the middle.
    pub fn linear(map: Colormap, lo: f64, hi: f64) -> Self {
        let range = match (lo.is_finite() && hi.is_finite(), lo < hi) {
            (true, true) => ValueRange { lo, hi },
            (true, false) if lo != 0.0 => ValueRange { lo: lo - 0.1 * lo.abs(), hi: lo + 0.1 * lo.abs() },
            _ => ValueRange { lo: -1.0, hi: 1.0 },
        };
        Self { map, range, stretch: Stretch::Linear }
    }

    /// Returns this scale under `stretch`. A logarithmic one stays linear where no value is positive.
    pub fn stretched(self, stretch: Stretch) -> Self {
        if stretch == Stretch::Log && self.range.lo <= 0.0 { self } else { Self { stretch, ..self } }
    }

    /// Raises the lower end to `least`, or further if a logarithmic scale would span too many decades.
    pub fn positive(self, least: Option<f32>) -> Self {
        let ValueRange { lo, hi } = self.range;
        if hi <= 0.0 {
            return self;
        }
        let lo = lo.max(least.map_or(0.0, f64::from)).max(hi * 10f64.powi(-MAX_DECADES));
        Self { range: ValueRange { lo: if lo < hi { lo } else { hi / 10.0 }, hi }, ..self }
    }

    pub fn in_map(self, map: Colormap) -> Self {
        Self { map, ..self }
    }

    pub fn range(&self) -> ValueRange {
        self.range
    }

    pub fn stretch(&self) -> Stretch {
        self.stretch
    }

    /// Where `value` lies, from 0 to 1, or `None` if it is missing. Values beyond an end stay there.
    pub fn position(&self, value: f32) -> Option<f64> {
        let ValueRange { lo, hi } = self.range;
        let position = self.stretch.position(f64::from(value).clamp(lo, hi), lo, hi);
        (!position.is_nan()).then_some(position)
    }

    /// The value at `position`, from 0 to 1.
    pub fn value(&self, position: f64) -> f64 {
        self.stretch.value(position, self.range.lo, self.range.hi)
    }

    /// Round values along the scale, rising: two or more, and `at_most` of them.
    pub fn ticks(&self, at_most: usize) -> Vec<Tick> {
        let ValueRange { lo, hi } = self.range;
        match self.stretch {
            Stretch::Linear => linear_ticks(lo, hi, at_most),
            Stretch::Log => decade_ticks(lo, hi, at_most),
            Stretch::Asinh => curved_ticks(|at| self.value(at), |value| self.stretch.position(value, lo, hi), at_most),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asinh_is_astropys_and_every_stretch_can_be_undone() {
        let scale = Scale::linear(Colormap::Grey, 100.0, 200.0);
        // AsinhStretch()(0.1) is asinh(1) ÷ asinh(10).
        assert!((scale.stretched(Stretch::Asinh).position(110.0).unwrap() - 0.293_965).abs() < 1e-5);
        let centred = Scale::linear(Colormap::Grey, -200.0, 200.0).stretched(Stretch::Asinh);
        assert_eq!(centred.position(0.0), Some(0.5));
        for scale in Stretch::ALL.map(|stretch| scale.stretched(stretch)).into_iter().chain([centred]) {
            assert!((scale.value(scale.position(130.0).unwrap()) - 130.0).abs() < 1e-9);
        }
    }

    #[test]
    fn ticks_suit_the_stretch() {
        let labels = |stretch, at_most| {
            let ticks = Scale::linear(Colormap::Grey, 109.0, 3618.0).stretched(stretch).ticks(at_most);
            ticks.into_iter().map(|tick| tick.label).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(labels(Stretch::Log, 6), "200 500 1000 2000");
        assert_eq!(labels(Stretch::Log, 3), "300 1000 3000");
        assert_eq!(labels(Stretch::Linear, 4), "1000 2000 3000");
    }
}
