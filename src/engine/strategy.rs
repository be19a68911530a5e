//! The rungs of the offload ladder.

use std::fmt;

use super::field::FieldTraits;

/// How iterations are computed. All give the same field within the tolerance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "program", derive(clap::ValueEnum))]
pub enum Strategy {
    /// The fastest: fused or leap
    #[default]
    Auto,
    /// Upload, smooth, copy back and download, every iteration
    Roundtrip,
    /// The field stays on the device; every weight at every cell
    Naive,
    /// Two separable passes through fast memory
    Tiled,
    /// What `tiled` and `fused` come to for a large radius: two passes through the device's memory
    #[cfg_attr(feature = "program", value(skip))]
    Wide,
    /// Several iterations for each trip to memory
    Fused,
    /// Many iterations as one filter; steps where that cannot be right
    Leap,
    /// Your own kernel
    #[cfg_attr(feature = "program", value(skip))]
    Custom,
}

impl Strategy {
    /// From the slowest up.
    pub const LADDER: [Self; 5] = [Self::Roundtrip, Self::Naive, Self::Tiled, Self::Fused, Self::Leap];

    /// The strategy that takes single steps in its place.
    pub fn stepping(self) -> Self {
        if self.may_leap() { Self::Fused } else { self }
    }

    /// Its place on the [ladder](Self::LADDER), for one who advances a little at a time.
    pub fn rung(self) -> Self {
        if self == Self::Auto { Self::Fused } else { self }
    }

    /// Whether its kernel on a GPU takes a workgroup size.
    pub fn takes_workgroup(self) -> bool {
        matches!(self, Self::Roundtrip | Self::Naive | Self::Tiled)
    }

    /// A leap's errors are relative to the brightest cell, so `auto` steps a field with faint parts.
    pub fn on(self, traits: FieldTraits) -> Self {
        if self == Self::Auto && traits.faint { Self::Fused } else { self }
    }

    pub fn may_leap(self) -> bool {
        matches!(self, Self::Auto | Self::Leap)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Roundtrip => "roundtrip",
            Self::Naive => "naive",
            Self::Tiled => "tiled",
            Self::Wide => "wide",
            Self::Fused => "fused",
            Self::Leap => "leap",
            Self::Custom => "custom",
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
