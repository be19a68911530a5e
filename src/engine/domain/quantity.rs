//! What a field's values are. That decides how they are smoothed.

use std::f64::consts::TAU;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "files have more kinds"))]
pub enum Quantity {
    #[default]
    Number,
    /// Classes or flags, which have no mean.
    Classes,
    /// Bits that are 0 where a cell is good.
    QualityBits,
    /// Part of the grid: a cell's area, size or position, or a land mask.
    Grid,
    /// How far off another field may be, where nothing says how its errors are correlated.
    Uncertainty,
    /// An angle, of which `turn` makes a full circle.
    Direction {
        turn: f64,
    },
    /// One of the two horizontal components of a vector.
    Component(Component),
    Noise(Noise),
    /// The channels of a picture.
    Colours,
    /// Directions in some bands of a raster, and plain numbers in others.
    Mixed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// The vector's name, which both components have.
    pub of: String,
    /// Whether it runs along the grid's x or y. Otherwise it runs east or north.
    pub follows_grid: bool,
    /// Whether it is the one along y, or northward.
    pub is_second: bool,
}

/// How a plane gives the noise of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Noise {
    /// The standard deviation.
    Error,
    Variance,
    InverseVariance,
}

impl Quantity {
    /// In degrees, unless `units` are radians.
    pub fn direction(units: Option<&str>) -> Self {
        let is_in_radians = units.is_some_and(Self::is_radians);
        Self::Direction { turn: if is_in_radians { TAU } else { 360.0 } }
    }

    pub fn is_radians(units: &str) -> bool {
        ["rad", "radian", "radians"].iter().any(|name| units.trim().eq_ignore_ascii_case(name))
    }

    /// Whether a bare array whose last axes have these lengths is taken for a picture, with its channels last.
    #[cfg(feature = "program")]
    pub fn has_channels_last([rows, cols, channels]: [usize; 3]) -> bool {
        (3..=4).contains(&channels) && rows.min(cols) > channels
    }

    pub fn has_a_mean(&self) -> bool {
        !matches!(self, Self::Classes | Self::QualityBits)
    }

    /// Whether it is smoothed when every field is asked for.
    #[cfg(feature = "program")]
    pub fn is_measured(&self) -> bool {
        self.has_a_mean() && !matches!(self, Self::Grid | Self::Uncertainty)
    }

    /// One word, for programs to read.
    #[cfg(feature = "program")]
    pub fn name(&self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Classes | Self::QualityBits => "classes",
            Self::Grid => "grid",
            Self::Uncertainty => "uncertainty",
            Self::Direction { .. } => "direction",
            Self::Component(_) => "vector",
            Self::Noise(Noise::Error) => "error",
            Self::Noise(Noise::Variance) => "variance",
            Self::Noise(Noise::InverseVariance) => "inverse variance",
            Self::Colours => "colours",
            Self::Mixed => "mixed",
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Number => "plain numbers",
            Self::Classes => "classes or flags",
            Self::QualityBits => "quality flags",
            Self::Grid => "part of the grid",
            Self::Uncertainty => "the uncertainty of another field",
            Self::Direction { turn } if *turn == TAU => "directions, in radians",
            Self::Direction { .. } => "directions, in degrees",
            Self::Component(Component { follows_grid, is_second, .. }) => match (follows_grid, is_second) {
                (true, false) => "the x component of a vector",
                (true, true) => "the y component of a vector",
                (false, false) => "the eastward component of a vector",
                (false, true) => "the northward component of a vector",
            },
            Self::Noise(Noise::Error) => "noise, as a standard error",
            Self::Noise(Noise::Variance) => "noise, as a variance",
            Self::Noise(Noise::InverseVariance) => "noise, as an inverse variance",
            Self::Colours => "colours",
            Self::Mixed => "directions in some bands, and plain numbers in others",
        })
    }
}
