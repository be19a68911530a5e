//! The values that options take, and how each is read.

use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::engine::device::DeviceChoice;
use crate::engine::domain::{Beam, GivenWidth};
use crate::engine::field::Boundary;
use crate::engine::limits::{MAX_ITERATIONS, MAX_SIDE};
use crate::engine::op::Missing;
use crate::engine::text::printable;
use crate::engine::{Error, Result, Strategy, require};

/// What one iteration does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum StencilKind {
    /// A Gaussian-weighted mean of the cells within the radius
    #[default]
    Gaussian,
    /// The mean of the four neighbours, which converges to a solution of Laplace's equation
    Laplace,
    /// Spreads as far as a Gaussian does, but never across a missing cell, and keeps the area-weighted total
    Diffusion,
}

/// What a run gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Product {
    /// The smoothed field
    #[default]
    Smooth,
    /// The input minus the smoothed field
    Removed,
    /// The magnitude of its gradient: per metre on the ground, per a microscope's unit, or else per cell
    Gradient,
    /// The angle of that gradient, in degrees, for heights
    Slope,
    /// Its Laplacian
    Laplacian,
}

impl Product {
    pub(crate) fn is_derivative(self) -> bool {
        !matches!(self, Self::Smooth | Self::Removed)
    }
}

/// The cells of the largest void that is filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VoidLimit(pub u64);

/// In cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockSide(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub enum TargetBeam {
    Common,
    /// With the text that gave it.
    Given(Beam, String),
}

/// What the values are, where the caller says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum StatedQuantity {
    /// Plain numbers, which are averaged
    Number,
    /// Angles round a circle, in degrees unless their units are radians
    Direction,
    /// The variance of an image's noise, which becomes that of the smoothed image
    Variance,
    /// The same as a standard deviation
    Error,
}

/// An option's value as front ends pass it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Given {
    /// As the command takes it.
    Text(String),
    /// A value for each of some dimensions, whose names may hold any character.
    Each(Vec<(String, String)>),
}

impl std::fmt::Display for Given {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Each(each) => {
                f.write_str(&Vec::from_iter(each.iter().map(|(name, value)| format!("{name}={value}"))).join(","))
            }
        }
    }
}

pub trait Value: Sized {
    fn parse(text: &str) -> Result<Self>;

    /// What reads back as the same value.
    fn given(&self) -> Given;

    fn parse_each(_each: &[(String, String)]) -> Result<Self> {
        Err(Error::invalid("it takes one value, and none for each dimension"))
    }

    /// The names that it may have, each with its meaning, where it is one of a few.
    #[cfg(feature = "program")]
    fn choices() -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }
}

/// Makes each of `$all` a value by its name.
macro_rules! one_of {
    ($($type:ty: $all:expr),* $(,)?) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self> {
                let found = $all.iter().find(|&own| text.eq_ignore_ascii_case(own.into()));
                found.copied().ok_or_else(|| {
                    let names = Vec::from_iter($all.iter().map(<&str>::from)).join(", ");
                    Error::invalid(format!("it cannot be '{}'; choose from {names}", printable(text)))
                })
            }

            fn given(&self) -> Given {
                Given::Text(<&str>::from(self).into())
            }

            #[cfg(feature = "program")]
            fn choices() -> Vec<(&'static str, &'static str)> {
                $all.iter().map(|own| (own.into(), own.get_documentation().unwrap_or_default())).collect()
            }
        }
    )*};
}

one_of! {
    Boundary: Boundary::VARIANTS,
    Missing: Missing::VARIANTS,
    Product: Product::VARIANTS,
    StatedQuantity: StatedQuantity::VARIANTS,
    StencilKind: StencilKind::VARIANTS,
    Strategy: Strategy::CHOICES,
}

/// A count of iterations, which may be written as `1e6` or `1_000_000`.
impl Value for u64 {
    fn parse(text: &str) -> Result<Self> {
        match text.replace('_', "").parse::<f64>() {
            Ok(count) if count.fract() == 0.0 && (0.0..=MAX_ITERATIONS as f64).contains(&count) => Ok(count as u64),
            _ => Err(Error::invalid(format!("expected a whole number from 0 to {MAX_ITERATIONS} at most"))),
        }
    }

    fn given(&self) -> Given {
        Given::Text(self.to_string())
    }
}

/// An amount in the field's units.
impl Value for f64 {
    fn parse(text: &str) -> Result<Self> {
        let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
        amount.ok_or_else(|| Error::invalid("expected a number above 0"))
    }

    fn given(&self) -> Given {
        Given::Text(if (1e-4..1e9).contains(self) { self.to_string() } else { format!("{self:e}") })
    }
}

impl Value for DeviceChoice {
    fn parse(text: &str) -> Result<Self> {
        let Ok(choice) = text.parse();
        Ok(choice)
    }

    fn given(&self) -> Given {
        Given::Text(self.to_string())
    }
}

/// `None` is spelled `default`. It lets one axis keep the default while others are named.
impl Value for Option<GivenWidth> {
    fn parse(text: &str) -> Result<Self> {
        if text == "default" {
            return Ok(None);
        }
        text.parse::<GivenWidth>().map(Some).map_err(|error| Error::invalid(error.to_string()))
    }

    fn given(&self) -> Given {
        Given::Text(self.as_ref().map_or("default".into(), ToString::to_string))
    }
}

/// A whole number from 1 on, which may be written as a float.
fn count(text: &str) -> Option<u64> {
    text.replace('_', "")
        .parse()
        .ok()
        .filter(|count: &f64| count.fract() == 0.0 && *count >= 1.0)
        .map(|count| count as u64)
}

impl Value for VoidLimit {
    fn parse(text: &str) -> Result<Self> {
        let cells = if text.eq_ignore_ascii_case("all") { Some(u64::MAX) } else { count(text) };
        cells.map(Self).ok_or_else(|| Error::invalid("expected all, or the cells of the largest void to fill"))
    }

    fn given(&self) -> Given {
        Given::Text(if self.0 == u64::MAX { "all".into() } else { self.0.to_string() })
    }
}

impl Value for BlockSide {
    fn parse(text: &str) -> Result<Self> {
        let side = count(text).filter(|&side| side <= MAX_SIDE as u64).map(|side| Self(side as usize));
        side.ok_or_else(|| Error::invalid("expected a whole number of cells, 1 or more"))
    }

    fn given(&self) -> Given {
        Given::Text(self.0.to_string())
    }
}

impl Value for TargetBeam {
    fn parse(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("common") {
            return Ok(Self::Common);
        }
        let width = |text: &str| text.trim().parse::<GivenWidth>().ok()?.on_map().ok()?.degrees();
        let angle = |text: &str| text.trim().trim_end_matches(['°', ' ']).trim_end_matches("deg").trim().parse().ok();
        let beam = || match Vec::from_iter(text.split(','))[..] {
            [round] => Beam::new(width(round)?, width(round)?, 0.0),
            [major, minor, turn] => Beam::new(width(major)?, width(minor)?, angle(turn)?),
            _ => None,
        };
        let expected = "expected common, one width such as 7arcsec, or two and an angle such as 9arcsec,6arcsec,70deg";
        let beam = beam().ok_or_else(|| Error::invalid(expected))?;
        require!(beam.major >= beam.minor, "the major axis comes first, and cannot be the shorter");
        Ok(Self::Given(beam, text.into()))
    }

    fn given(&self) -> Given {
        Given::Text(if let Self::Given(_, text) = self { text.clone() } else { "common".into() })
    }
}
