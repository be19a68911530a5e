//! The views of a field, and the colours that each gets. The screen and the exports share them.

use std::sync::Arc;

use crate::{
    engine::field::{Field, Shape, Summary, Window},
    report::color::{Colormap, Levels, RangeMode, Scale},
    tui::live::{Framing, Picture},
};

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

    /// The title of each of its pictures.
    pub fn titles(self) -> &'static [&'static str] {
        match self {
            Self::Field => &["field"],
            Self::Compare => &["before", "after"],
            Self::Removed => &["removed: start − now"],
            Self::Error => &["parity error"],
        }
    }

    pub fn framing(self, window: Window, pixels: Shape) -> Framing {
        Framing {
            window,
            pixels,
            with_start: matches!(self, Self::Compare | Self::Removed),
            with_error: self == Self::Error,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coloring {
    pub view: View,
    pub map: Colormap,
    pub range: RangeMode,
}

/// A picture, ready to be drawn.
#[derive(Clone, Debug)]
pub struct Heatmap {
    pub window: Window,
    /// One for each of the view's titles.
    pub previews: Vec<Arc<Field>>,
    pub scale: Scale,
}

impl Coloring {
    /// `None` where `picture` was made for another view. `start` summarises the cells of iteration 0.
    pub fn heatmap(self, picture: &Picture, start: &Summary) -> Option<Heatmap> {
        let locked = Levels::default().with_extremes(start);
        let scale_of = |preview: &Field| match self.range {
            RangeMode::Locked | RangeMode::Given(_) => Scale::new(self.map, self.range, &locked, &locked),
            _ => Scale::new(self.map, self.range, &locked, &Levels::of(preview)),
        };
        let (previews, scale) = match self.view {
            View::Field => (vec![picture.now.clone()], scale_of(&picture.now)),
            View::Compare => (vec![picture.start.clone()?, picture.now.clone()], scale_of(&picture.now)),
            View::Removed => {
                let pairs = picture.start.as_ref()?.values().iter().zip(picture.now.values());
                let difference = pairs.map(|(start, now)| (start - now).clamp(f32::MIN, f32::MAX));
                let removed = Field::new(picture.now.shape(), difference.collect());
                let mut levels = Levels::of(&removed);
                if self.range == RangeMode::Percentile {
                    levels.extremes = levels.bulk.filter(|(lo, hi)| lo < hi).or(levels.extremes);
                }
                (vec![Arc::new(removed)], Scale::new(Colormap::Diverging, RangeMode::Symmetric, &levels, &levels))
            }
            View::Error => {
                let error = picture.error.clone()?;
                let worst = error.summary().magnitude();
                let top = if worst > 0.0 { worst } else { f32::EPSILON * start.magnitude().max(f32::MIN_POSITIVE) };
                (vec![error], Scale::linear(Colormap::Magma, 0.0, top.into()))
            }
        };
        Some(Heatmap { window: picture.window, previews, scale })
    }

    /// The colour map and the range in a few words.
    pub fn describe(self, in_color: bool) -> String {
        let range = match self.range {
            RangeMode::Locked => "locked",
            RangeMode::Following => "following",
            RangeMode::Given(_) => "given",
            other => other.name(),
        };
        match self.view {
            View::Field | View::Compare if in_color => format!("{} · {range}", self.map.name()),
            View::Field | View::Compare => range.to_owned(),
            View::Removed if self.range == RangeMode::Percentile => range.to_owned(),
            View::Removed | View::Error => String::new(),
        }
    }

    /// The options that give a figure these colours, as far as there are any.
    pub fn arguments(self) -> Vec<String> {
        let map = (self.map != Colormap::default()).then(|| ["--colormap".to_owned(), self.map.name().to_owned()]);
        let range = if let RangeMode::Given(range) = self.range {
            Some(["--range".to_owned(), range.to_string()])
        } else {
            None
        };
        [map, range].into_iter().flatten().flatten().collect()
    }
}
