//! The rungs of the offload ladder.

use std::fmt;

use super::FieldTraits;

/// How iterations are computed. All give the same field within the tolerance.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, strum::EnumMessage, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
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
    #[doc(hidden)]
    Wide,
    /// Several iterations for each trip to memory
    Fused,
    /// Many iterations as one filter; steps where that cannot be right
    Leap,
    /// Your own kernel
    #[doc(hidden)]
    Custom,
}

impl Strategy {
    /// From the slowest up.
    #[cfg(feature = "program")]
    pub(crate) const LADDER: [Self; 5] = [Self::Roundtrip, Self::Naive, Self::Tiled, Self::Fused, Self::Leap];

    /// Those that can be asked for.
    pub(crate) const CHOICES: [Self; 6] =
        [Self::Auto, Self::Roundtrip, Self::Naive, Self::Tiled, Self::Fused, Self::Leap];

    /// The strategy that takes single steps in its place.
    pub(crate) fn stepping(self) -> Self {
        if self.may_leap() { Self::Fused } else { self }
    }

    /// Its place on the [ladder](Self::LADDER). `auto` counts as `fused`, which is what it uses for single steps.
    #[cfg(feature = "program")]
    pub(crate) fn rung(self) -> Self {
        if self == Self::Auto { Self::Fused } else { self }
    }

    /// Whether its kernel on a GPU takes a workgroup size.
    pub(crate) fn takes_workgroup(self) -> bool {
        matches!(self, Self::Roundtrip | Self::Naive | Self::Tiled)
    }

    /// A leap's errors are relative to the brightest cell, so `auto` steps a field with faint parts.
    pub(crate) fn on(self, traits: FieldTraits) -> Self {
        if self == Self::Auto && traits.faint { Self::Fused } else { self }
    }

    pub(crate) fn may_leap(self) -> bool {
        matches!(self, Self::Auto | Self::Leap)
    }

    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
