//! How a field is coloured. The screen, its exports and `run` all go by this.

use std::f64::consts::TAU;

use super::{Colormap, GivenRange, Levels, RangeMode, Scale, Shade, Shading, Stretch};
use crate::engine::domain::{Geo, Quantity};
use crate::engine::field::Field;

/// A picture is nearly flat where 96 % of its cells take less than this share of the colour bar.
const NEARLY_FLAT: f64 = 0.25;
/// Leaves out hot pixels and bright spots.
const ROBUST: GivenRange = GivenRange::percentiles(2.0, 98.0);
/// Under `asinh` there is room for all but the cores of stars.
const ROBUST_FOR_ASINH: GivenRange = GivenRange::percentiles(0.5, 99.5);
/// Where the median lies below this share of that range, a faint background needs `asinh`.
const FAINT_BACKGROUND: f64 = 0.15;

/// The options that colour a heatmap.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct GivenLook {
    /// Colours of the heatmap and its exports [default: viridis; cyclic for directions]
    #[arg(long, value_enum, value_name = "NAME")]
    pub colormap: Option<Colormap>,
    /// The two ends of the colour bar, as values or as percentiles such as 2%,98% [default: the extremes of iteration 0]
    #[arg(long, value_name = "LO,HI", allow_hyphen_values = true)]
    pub range: Option<GivenRange>,
    /// How values are spread along the colour bar [default: linear]
    #[arg(long, value_enum)]
    pub stretch: Option<Stretch>,
    /// Shade the heatmap as a landscape [default: none]
    #[arg(long, value_enum)]
    pub shade: Option<Shade>,
    /// Multiply heights by this for shading [default: 1, or up to 10 for gentle land]
    #[arg(long, value_name = "FACTOR", value_parser = factor, allow_negative_numbers = true)]
    pub exaggerate: Option<f64>,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor: &f64| factor.is_normal() && *factor > 0.0).ok_or("expected a number above 0")
}

impl GivenLook {
    pub fn look(&self) -> Look {
        Look {
            map: self.colormap.unwrap_or_default(),
            range: self.range.map_or(RangeMode::Locked, RangeMode::Given),
            stretch: self.stretch.unwrap_or_default(),
            shade: self.shade.unwrap_or_default(),
            exaggeration: self.exaggerate,
        }
    }

    /// Directions get the cyclic map, unless another was given.
    pub fn for_quantity(mut self, quantity: &Quantity) -> Self {
        if let Quantity::Direction { .. } = quantity {
            self.colormap.get_or_insert(Colormap::Cyclic);
        }
        self
    }

    /// Picks a percentile range if no range was given and a linear bar would leave the picture nearly flat.
    pub fn robust_look(&self, start: &Levels) -> Look {
        let look = self.look();
        let at = |percent| start.percentile(percent).map_or(0.0, f64::from);
        let is_flat = at(98.0) - at(2.0) < NEARLY_FLAT * (at(100.0) - at(0.0));
        // A field that is nearly all one value, such as an impulse, has no bulk to spread out.
        if !is_flat
            || look.map == Colormap::Cyclic
            || at(0.5) == at(99.5)
            || self.range.is_some()
            || look.stretch == Stretch::Log
        {
            return look;
        }
        let is_faint = at(50.0) - at(0.5) < FAINT_BACKGROUND * (at(99.5) - at(0.5));
        let stretch = self.stretch.unwrap_or(if is_faint { Stretch::Asinh } else { Stretch::Linear });
        let range = if stretch == Stretch::Asinh || at(2.0) == at(98.0) { ROBUST_FOR_ASINH } else { ROBUST };
        Look { range: RangeMode::Given(range), stretch, ..look }
    }

    /// A robust look for values that outgrow their start, whose range follows them unless one was given.
    pub fn following_look(&self, start: &Levels) -> Look {
        let look = self.robust_look(start);
        match look.range {
            _ if self.range.is_some() => look,
            RangeMode::Given(_) => Look { range: RangeMode::Percentile, ..look },
            _ => Look { range: RangeMode::Following, ..look },
        }
    }

    /// For a derivative or a band-pass, in the colours that `run` draws it in. Smoothing shrinks its values many
    /// times over, so its range follows them.
    pub fn derived_look(&self, start: &Levels) -> Look {
        let (map, range) = match start.extremes {
            Some((min, _)) if min < 0.0 => (Colormap::Diverging, RangeMode::Symmetric),
            _ => (Colormap::Magma, RangeMode::Following),
        };
        Look { map: self.colormap.unwrap_or(map), range: self.range.map_or(range, RangeMode::Given), ..self.look() }
    }

    /// A robust look, in which signed values get the diverging map with 0 in its middle, unless another look was given.
    pub fn centred_look(&self, start: &Levels) -> Look {
        let look = self.robust_look(start);
        let is_free = matches!(self.colormap, None | Some(Colormap::Diverging))
            && self.range.is_none()
            && look.stretch != Stretch::Log;
        if !is_free || !start.is_signed() {
            return look;
        }
        let ends = look.scale_of(start).range();
        Look { map: Colormap::Diverging, range: RangeMode::Given(GivenRange::centred(ends.hi.max(-ends.lo))), ..look }
    }
}

/// The whole circle, in radians or in degrees, that holds these angles.
fn circle(min: f64, max: f64) -> (f64, f64) {
    let turn = if max.max(-min) < TAU + 1e-4 { TAU } else { 360.0 };
    if min < 0.0 && max <= 0.5001 * turn { (-turn / 2.0, turn / 2.0) } else { (0.0, turn) }
}

/// The value of white in a photograph: the top of a usual range that holds `brightest`, or else `brightest` itself.
fn white(brightest: f64) -> f64 {
    // Green is worked out from the luma, with a little rounding.
    [1.0, 255.0].into_iter().find(|&white| brightest <= white * 1.001).unwrap_or(brightest)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    pub map: Colormap,
    pub range: RangeMode,
    pub stretch: Stretch,
    pub shade: Shade,
    pub exaggeration: Option<f64>,
}

impl Look {
    /// The stretch that is asked for, by itself or by the range mode.
    pub fn wanted_stretch(&self) -> Stretch {
        if self.range == RangeMode::Logarithmic { Stretch::Log } else { self.stretch }
    }

    /// The percentiles that the range goes by, if it does.
    pub fn percentiles(&self) -> Option<GivenRange> {
        match self.range {
            RangeMode::Percentile => Some(GivenRange::percentiles(2.0, 98.0)),
            RangeMode::Given(given) => Some(given).filter(|given| given.is_in_percentiles()),
            _ => None,
        }
    }

    /// What a figure's caption adds where its colour bar leaves out the extremes.
    pub fn clipping(&self) -> String {
        self.percentiles().map(|range| format!(" · colours span {}", range.label())).unwrap_or_default()
    }

    /// The scale for a field that began with the levels `start`, and of which `in_view` is a preview.
    pub fn scale(&self, start: &Levels, in_view: &Field) -> Scale {
        if !self.range.follows() {
            return self.scale_of(start);
        }
        let (summary, is_log) = (in_view.summary(), self.wanted_stretch() == Stretch::Log);
        let needs_sample = is_log || self.range == RangeMode::Percentile;
        self.scale_of(&if needs_sample { Levels::of(in_view, &summary) } else { Levels::of_extremes(&summary) })
    }

    pub fn scale_of(&self, levels: &Levels) -> Scale {
        let extremes = levels.extremes.map(|(min, max)| (f64::from(min), f64::from(max)));
        let ends = match self.range {
            RangeMode::Locked if self.map == Colormap::Photo => {
                extremes.map(|(min, max)| (min.min(0.0), white(levels.brightest_channel.map_or(max, f64::from))))
            }
            RangeMode::Locked if self.map == Colormap::Cyclic => extremes.map(|(min, max)| circle(min, max)),
            RangeMode::Locked | RangeMode::Following | RangeMode::Logarithmic => extremes,
            RangeMode::Percentile => GivenRange::percentiles(2.0, 98.0).resolve(levels),
            RangeMode::Symmetric => extremes.map(|(min, max)| max.max(-min)).map(|most| (-most, most)),
            RangeMode::Given(range) => range.resolve(levels),
        };
        let (lo, hi) = ends.unwrap_or((0.0, 1.0));
        let (scale, stretch) = (Scale::linear(self.map, lo, hi), self.wanted_stretch());
        let has_own_floor = lo > 0.0 && matches!(self.range, RangeMode::Given(_));
        let needs_floor = stretch == Stretch::Log && !has_own_floor && ends.is_some() && hi > 0.0;
        if needs_floor { scale.positive(levels.least_positive()) } else { scale }.stretched(stretch)
    }

    pub fn shading(&self, geo: &Geo, start: &Levels) -> Option<Shading> {
        (self.shade == Shade::Hill).then(|| Shading::new(geo, start, self.exaggeration))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::field::Shape;
    use crate::report::color::Tick;

    fn row(values: &[f32]) -> Field {
        Field::new(Shape::new(1, values.len()), values.to_vec())
    }

    fn levels(values: &[f32]) -> Levels {
        Levels::of(&row(values), &row(values).summary())
    }

    #[test]
    fn each_mode_takes_its_own_ends() {
        let now: Vec<f32> = (-20..=80).map(|value| value as f32).collect();
        let scale = |range| Look { range, ..Look::default() }.scale(&levels(&[-50.0, 200.0]), &row(&now));
        let expected = [(-50.0, 200.0), (-20.0, 80.0), (-18.0, 78.0), (-80.0, 80.0), (1.0, 80.0)];
        assert_eq!(RangeMode::USUAL.map(|mode| scale(mode).range()).map(|range| (range.lo, range.hi)), expected);
    }

    #[test]
    fn a_logarithmic_scale_puts_what_is_not_positive_at_the_bottom() {
        let scale = Look { stretch: Stretch::Log, ..Look::default() }.scale_of(&levels(&[-5.0, 0.0, 1.0, 100.0]));
        assert_eq!([-5.0, 0.0, 10.0, 1e9].map(|value| scale.position(value)), [0.0, 0.0, 0.5, 1.0].map(Some));
    }

    #[test]
    fn only_a_nearly_flat_picture_gets_a_robust_range() {
        let ramp: Vec<f32> = (0..1000).map(|value| value as f32).collect();
        let hot_pixel = [&ramp[..], &[1e5]].concat();
        let stars: Vec<f32> = ramp.iter().map(|rank| 1000.0 / (rank + 1.0)).collect();
        let impulse = [&[0.0; 999][..], &[1.0]].concat();
        let opening = |values: &[f32]| {
            let look = GivenLook::default().robust_look(&levels(values));
            (look.range, look.stretch)
        };
        assert_eq!([opening(&ramp), opening(&impulse)], [(RangeMode::Locked, Stretch::Linear); 2]);
        assert_eq!(opening(&hot_pixel), (RangeMode::Given(ROBUST), Stretch::Linear));
        assert_eq!(opening(&stars), (RangeMode::Given(ROBUST_FOR_ASINH), Stretch::Asinh));
    }

    #[test]
    fn only_signed_values_are_centred_on_zero() {
        let opening = |low: i32, high: i32, outlier: f32| {
            let values = Vec::from_iter((10 * low..=10 * high).map(|value| value as f32 / 10.0).chain([outlier]));
            let scale = GivenLook::default().centred_look(&levels(&values)).scale_of(&levels(&values));
            (scale.map == Colormap::Diverging).then(|| scale.range().to_string())
        };
        assert_eq!(opening(-20, 50, 51.234).as_deref(), Some("-51.3,51.3"));
        // A sea's temperature, and noise with a star.
        assert_eq!([opening(-2, 30, 0.0), opening(-30, 30, 5e3)], [None, None]);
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
        let looks =
            RangeMode::USUAL.map(|range| Stretch::ALL.map(|stretch| Look { range, stretch, ..Look::default() }));
        for (values, look) in
            fields.iter().flat_map(|values| looks.as_flattened().iter().map(move |look| (values, look)))
        {
            let scale = look.scale_of(&levels(values));
            for &value in *values {
                assert_eq!(scale.position(value).is_some_and(|at| (0.0..=1.0).contains(&at)), !value.is_nan());
            }
            let ticks = scale.ticks(6);
            assert!((2..=6).contains(&ticks.len()), "{values:?} {look:?}: {ticks:?}");
            let distinct = |pair: &[Tick]| pair[0].label != pair[1].label && pair[0].position < pair[1].position;
            assert!(ticks.windows(2).all(distinct), "{values:?} {look:?}: {ticks:?}");
        }
    }
}
