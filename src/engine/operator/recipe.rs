//! A smoothing as a user states it.

use super::{Axes, Boundary, Missing, Operator, Stencil, Taps};
use crate::engine::{Result, error::require};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "program", derive(clap::ValueEnum))]
pub enum StencilKind {
    /// A Gaussian-weighted mean of the cells within the radius
    #[default]
    Gaussian,
    /// The mean of the four neighbours, which converges to a solution of Laplace's equation
    Laplace,
}

/// Widths are in cells; `None` stands for the default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recipe {
    pub stencil: StencilKind,
    pub sigma: Axes<Option<f64>>,
    pub radius: Axes<Option<usize>>,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
}

impl Recipe {
    /// The default 5×5 stencil.
    pub fn standard(boundary: Boundary) -> Self {
        Self {
            stencil: StencilKind::default(),
            sigma: Axes::default(),
            radius: Axes::default(),
            boundary: Axes::both(boundary),
            missing: Missing::default(),
        }
    }

    pub fn operator(&self) -> Result<Operator> {
        let stencil = match self.stencil {
            StencilKind::Gaussian => Stencil::Gaussian(Axes {
                x: Taps::gaussian(self.sigma.x, self.radius.x)?,
                y: Taps::gaussian(self.sigma.y, self.radius.y)?,
            }),
            StencilKind::Laplace => {
                require!(
                    self.sigma.all(Option::is_none) && self.radius.all(Option::is_none),
                    "the laplace stencil has no width: leave out sigma, fwhm and radius"
                );
                Stencil::Laplace
            }
        };
        Ok(Operator { stencil, boundary: self.boundary, missing: self.missing, volume: None })
    }
}
