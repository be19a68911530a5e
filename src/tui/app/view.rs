//! The views of a field, and the colours that each gets. The screen and the exports share them.

use super::LayerInfo;
use crate::engine::field::{Field, Shape, Window};
use crate::report::color::{Colormap, GivenRange, Levels, Look, Preview, RangeMode, Scale, Shading, Stretch};
use crate::tui::live::{Framing, Picture};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Field,
    Compare,
    Removed,
    Error,
}

impl View {
    pub const ALL: [Self; 4] = [Self::Field, Self::Compare, Self::Removed, Self::Error];

    pub fn name(self) -> &'static str {
        match self {
            Self::Field => "field",
            Self::Compare => "before and after",
            Self::Removed => "removed",
            Self::Error => "parity error",
        }
    }

    /// The title of each of its pictures. The screen shows two as one, with a divider.
    pub fn titles(self) -> &'static [&'static str] {
        match self {
            Self::Field => &["field"],
            Self::Compare => &["before", "after"],
            Self::Removed => &["removed: start − now"],
            Self::Error => &["parity error"],
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Field => "The present iteration",
            Self::Compare => "Iteration 0 left of the present; drag the divider, or move it with ( and )",
            Self::Removed => "What the smoothing has taken away",
            Self::Error => "Where the device differs from the CPU's reference",
        }
    }

    /// Whether its colours stand for the field's own values.
    pub fn shows_values(self) -> bool {
        matches!(self, Self::Field | Self::Compare)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coloring {
    pub view: View,
    pub look: Look,
    /// What the look's shade comes to on this field.
    pub shading: Option<Shading>,
}

/// A picture, ready to be drawn.
#[derive(Clone, Debug)]
pub struct Heatmap {
    pub window: Window,
    /// One for each of the view's titles.
    pub previews: Vec<Preview>,
    pub scale: Scale,
    /// The share of the colour bar that the present takes, where a range that is held could leave it flat.
    pub spread: Option<f64>,
    /// The share of its pixels that lie beyond the ends of such a range.
    pub beyond: f64,
}

fn share_beyond(pixels: &Field, scale: &Scale) -> f64 {
    let (range, valid) = (scale.range(), pixels.values().iter().filter(|value| !value.is_nan()));
    let beyond = valid.clone().filter(|&&value| !(range.lo..=range.hi).contains(&value.into()));
    beyond.count() as f64 / valid.count().max(1) as f64
}

impl Coloring {
    pub fn is_photo(self) -> bool {
        self.look.map == Colormap::Photo
    }

    pub fn framing(self, window: Window, pixels: Shape) -> Framing {
        Framing {
            window,
            pixels,
            with_start: matches!(self.view, View::Compare | View::Removed),
            with_removed: self.view == View::Removed,
            with_error: self.view == View::Error,
            with_channels: self.is_photo() && self.view.shows_values(),
            relief: if self.view.shows_values() { self.shading.map(|shading| shading.relief) } else { None },
        }
    }

    /// `None` where `picture` was made for another view. `start` has the levels that a locked range goes by.
    pub fn heatmap(self, picture: &Picture, start: &Levels) -> Option<Heatmap> {
        let now = &picture.now;
        let (previews, scale) = match self.view {
            View::Field => (vec![now.clone()], self.scale_of_values(picture, start)),
            View::Compare => (vec![picture.start.clone()?, now.clone()], self.scale_of_values(picture, start)),
            View::Removed => {
                let pairs = picture.start.as_ref()?.values.values().iter().zip(now.values.values());
                let difference = pairs.map(|(start, now)| (start - now).clamp(f32::MIN, f32::MAX));
                let removed = picture
                    .removed
                    .as_deref()
                    .cloned()
                    .unwrap_or_else(|| Field::new(now.values.shape(), difference.collect()));
                let scale = self.scale_of_removed(&removed);
                (vec![Preview::plain(removed)], scale)
            }
            View::Error => {
                let error = picture.error.clone()?;
                let worst = error.summary().magnitude();
                let magnitude = start.extremes.map_or(0.0, |(min, max)| max.max(-min));
                let top = if worst > 0.0 { worst } else { f32::EPSILON * magnitude.max(f32::MIN_POSITIVE) };
                (vec![Preview::plain(error)], Scale::linear(Colormap::Magma, 0.0, top.into()))
            }
        };
        let may_be_flat = self.view.shows_values() && !self.look.range.follows();
        let extremes = may_be_flat.then(|| now.values.summary().range()).flatten().filter(|(min, max)| min < max);
        let spread = extremes.and_then(|(min, max)| Some(scale.position(max)? - scale.position(min)?));
        let beyond = if may_be_flat { share_beyond(&now.values, &scale) } else { 0.0 };
        Some(Heatmap { window: picture.window, previews, scale, spread, beyond })
    }

    /// The percentiles that the colour bar spans. What was removed has its outliers left out if the field has.
    pub fn percentiles(self) -> Option<GivenRange> {
        let is_clipped = self.view == View::Removed && matches!(self.look.range, RangeMode::Given(_));
        self.look.percentiles().or(is_clipped.then_some(GivenRange::percentiles(0.5, 99.5)))
    }

    /// A range that follows the view takes in both sides of the divider.
    fn scale_of_values(self, picture: &Picture, start: &Levels) -> Scale {
        let now = &picture.now.values;
        match &picture.start {
            Some(before) if self.view == View::Compare && self.look.range.follows() => {
                let both = Shape::new(2 * now.shape().rows, now.shape().cols);
                self.look.scale(start, &Field::new(both, [before.values.values(), now.values()].concat()))
            }
            _ => self.look.scale(start, now),
        }
    }

    /// Centred on 0.
    fn scale_of_removed(self, removed: &Field) -> Scale {
        let summary = removed.summary();
        let bulk = self.percentiles().and_then(|range| range.resolve(&Levels::of(removed, &summary)));
        let most = bulk.map_or(summary.magnitude().into(), |(lo, hi)| hi.max(-lo));
        let stretch = if self.look.wanted_stretch() == Stretch::Linear { Stretch::Linear } else { Stretch::Asinh };
        Scale::linear(Colormap::Diverging, -most, most).stretched(stretch)
    }

    /// The options that give a figure of `layer` the look that the field has in `picture`. Those of `run` are for
    /// the input's scale, so a result on another has none.
    pub fn arguments(self, picture: &Picture, start: &Levels, layer: &LayerInfo) -> Vec<String> {
        if layer.derived.is_some() {
            return Vec::new();
        }
        let scale = self.scale_of_values(picture, start);
        self.look.arguments(&scale, self.shading, &layer.geo, &layer.levels)
    }
}
