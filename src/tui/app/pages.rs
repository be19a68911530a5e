//! The panels, and the pages that hold them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    Timings,
    Parity,
    Tried,
    Transect,
    Histogram,
    Change,
    Profile,
    Advice,
    Timeline,
    Ceilings,
    Roofline,
}

impl Panel {
    /// The least height, with the border, and the height beyond which it gains nothing.
    pub(super) fn heights(self, width: u16) -> (u16, u16) {
        match self {
            Self::Timings => (9, 10),
            Self::Parity => (5, 6),
            Self::Tried => (7, 8),
            Self::Transect | Self::Histogram | Self::Change => (7, 40),
            Self::Profile => (10, 16),
            Self::Advice => (3 + 200 / width.max(25), 3 + 200 / width.max(25)),
            Self::Timeline => (7, 7),
            Self::Roofline => (11, 20),
            Self::Ceilings => (10, 10),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Page {
    #[default]
    Overview,
    Data,
    Profiler,
    Device,
}

impl Page {
    pub const ALL: [Self; 4] = [Self::Overview, Self::Data, Self::Profiler, Self::Device];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Rows of panels; the last are the first to go on a low screen.
    pub(super) fn rows(self, is_lab: bool) -> &'static [&'static [Panel]] {
        use Panel::*;
        match self {
            Self::Overview if is_lab => &[&[Parity], &[Tried], &[Timings], &[Transect], &[Histogram, Change]],
            Self::Profiler if is_lab => &[&[Profile], &[Advice], &[Timings], &[Timeline], &[Histogram, Change]],
            Self::Device if is_lab => &[&[Roofline], &[Ceilings], &[Tried], &[Timeline], &[Advice]],
            Self::Overview => &[&[Timings], &[Parity, Tried], &[Transect], &[Histogram, Change]],
            Self::Data => &[&[Transect], &[Histogram], &[Change]],
            Self::Profiler => &[&[Profile], &[Advice], &[Timeline], &[Timings], &[Histogram, Change]],
            Self::Device => &[&[Timeline], &[Ceilings], &[Tried], &[Advice], &[Timings], &[Transect]],
        }
    }
}
