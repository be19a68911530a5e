//! A smoothing as a user states it.

use std::sync::Arc;

use super::{Boundary, Diffusion, Lengths, Missing, Operator, Stencil, Taps, Volume, lengths::is_length};
use crate::engine::{
    Result,
    domain::{Axis, Geo, Metric, Surface, Width, WidthError},
    error::require,
    field::Axes,
};

/// What one iteration does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "program", derive(clap::ValueEnum))]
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

impl StencilKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Laplace => "laplace",
            Self::Diffusion => "diffusion",
        }
    }
}

/// Widths are in cells; `None` stands for the default.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub stencil: StencilKind,
    pub sigma: Axes<Option<f64>>,
    /// Where cells differ in size. `sigma` then says only what these come to in usual cells.
    pub lengths: Option<Lengths>,
    pub radius: Axes<Option<usize>>,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
    pub volume: Option<Volume>,
}

impl Recipe {
    /// The default 5×5 stencil.
    pub fn standard(boundary: Boundary) -> Self {
        Self {
            stencil: StencilKind::default(),
            sigma: Axes::default(),
            lengths: None,
            radius: Axes::default(),
            boundary: Axes::both(boundary),
            missing: Missing::default(),
            volume: None,
        }
    }

    /// With `sigma` measured on the cells that `geo` places, and notices about what that assumed.
    pub fn with_sigma(self, sigma: Axes<Option<Width>>, geo: &Geo) -> Result<(Self, Vec<String>)> {
        let lengths = match self.stencil {
            _ if sigma.all(|width| !is_length(width)) => None,
            StencilKind::Diffusion => Lengths::of_diffusion(sigma, geo)?,
            _ => match geo.surface()? {
                Surface::Curvilinear(_) => return Err(Lengths::need_diffusion()),
                // A radius cuts the weights off on the grid.
                Surface::Globe(globe) if self.radius.all(Option::is_none) => {
                    Lengths::of_gaussian(sigma, globe, geo)?.map(|lengths| (lengths, Vec::new()))
                }
                _ => None,
            },
        };
        if let Some((lengths, notices)) = lengths {
            return Ok((self.with_lengths(lengths), notices));
        }
        let (sigma, notices) = in_cells(sigma, geo)?;
        Ok((Self { sigma, lengths: None, ..self }, notices))
    }

    pub fn with_lengths(self, lengths: Lengths) -> Self {
        Self { sigma: lengths.in_cells().map(Some), lengths: Some(lengths), ..self }
    }

    /// The boundary of an axis for which none is given: `usual`, unless a length is measured round the globe.
    pub fn default_boundary(&self, usual: Boundary) -> Axes<Boundary> {
        let closed = self.lengths.as_ref().map(Lengths::closed_axes).unwrap_or_default();
        let is_refused = self.stencil == StencilKind::Diffusion && usual == Boundary::Fixed;
        let open = if is_refused { Boundary::Reflect } else { usual };
        closed.map(|is_closed| if is_closed { Boundary::Wrap } else { open })
    }

    pub fn operator(&self) -> Result<Operator> {
        if self.stencil == StencilKind::Diffusion {
            require!(self.radius.all(Option::is_none), "the diffusion stencil is not cut off: leave out the radius");
            require!(self.missing != Missing::Fill, "diffusion never enters a missing cell, so it cannot fill one");
        }
        let mut boundary = self.boundary;
        let stencil = match (self.stencil, &self.lengths) {
            (StencilKind::Gaussian | StencilKind::Diffusion, Some(lengths)) => lengths.stencil(&mut boundary)?,
            (StencilKind::Diffusion, None) => {
                let sigma = self.sigma.map(|sigma| sigma.unwrap_or(Taps::STANDARD_SIGMA));
                Stencil::Diffusion(Diffusion::new(Arc::new(Metric::unit()), sigma, boundary)?)
            }
            (StencilKind::Gaussian, None) => Stencil::Gaussian(Axes {
                x: Taps::gaussian(self.sigma.x, self.radius.x)?,
                y: Taps::gaussian(self.sigma.y, self.radius.y)?,
            }),
            (StencilKind::Laplace, _) => {
                require!(
                    self.sigma.all(Option::is_none) && self.radius.all(Option::is_none),
                    "the laplace stencil has no width: leave out sigma, fwhm and radius"
                );
                Stencil::Laplace
            }
        };
        Operator { stencil, boundary, missing: self.missing, volume: None }.through(self.volume.clone())
    }
}

/// `widths` in the cells that `geo` places, with notices about what that assumed.
pub fn in_cells(widths: Axes<Option<Width>>, geo: &Geo) -> Result<(Axes<Option<f64>>, Vec<String>)> {
    let mut notices = Vec::new();
    let mut convert = |width: Width, axis: Axis| {
        geo.cells_for(width, axis).map_err(WidthError::invalid).map(|(cells, said)| {
            notices.extend(said);
            cells
        })
    };
    let x = widths.x.map(|width| convert(width, Axis::X)).transpose()?;
    let y = widths.y.map(|width| convert(width, Axis::Y)).transpose()?;
    notices.dedup();
    Ok((Axes { x, y }, notices))
}
