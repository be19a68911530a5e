//! Widths on the ground, where cells differ in size.

use std::sync::Arc;

use super::{Boundary, Stencil, Taps, diffusion::Diffusion, sphere::Sphere};
use crate::engine::{
    Error, Result,
    domain::{Axis, Geo, Globe, Metric, Width, WidthError},
    error::require,
    field::Axes,
};

/// σ along each of a field's axes, and the cells that it is measured on.
#[derive(Clone, Debug, PartialEq)]
pub struct Lengths {
    pub metres: Axes<f64>,
    cells: Cells,
}

#[derive(Clone, Debug)]
enum Cells {
    /// For a Gaussian.
    Globe(Arc<Globe>),
    /// For diffusion.
    Metric(Arc<Metric>),
}

/// Most comparisons are of clones, and a metric can be large.
impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Globe(a), Self::Globe(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Metric(a), Self::Metric(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => false,
        }
    }
}

impl Cells {
    /// The sides of a usual one, in metres.
    fn size(&self) -> Axes<f64> {
        let ([x, y], is_transposed) = match self {
            Self::Globe(globe) => (globe.central_cell(), globe.eastward == Axis::Y),
            Self::Metric(metric) => (metric.cell, false),
        };
        Axes { x, y }.swapped_if(is_transposed)
    }
}

pub(super) fn is_length(width: &Option<Width>) -> bool {
    width.is_some_and(|width| width.value > 0.0 && width.metres().is_some())
}

impl Lengths {
    pub(super) fn need_diffusion() -> Error {
        Error::invalid(
            "on a curvilinear grid a Gaussian takes its width in cells; the diffusion stencil takes a length",
        )
    }

    /// For a Gaussian; `None` where its width along a parallel is in cells or degrees.
    pub(super) fn of_gaussian(sigma: Axes<Option<Width>>, globe: Globe, geo: &Geo) -> Result<Option<Self>> {
        let east_west = sigma.swapped_if(globe.eastward == Axis::Y).x;
        let is_even = globe.step.is_some();
        let is_zero = east_west.is_some_and(|width| width.value == 0.0);
        if !(is_length(&east_west) || is_zero && is_even) {
            return Ok(None);
        }
        require!(is_even, "the longitudes are not evenly spaced; the diffusion stencil takes a length on such a grid");
        Self::new(sigma, Cells::Globe(Arc::new(globe)), geo).map(Some)
    }

    /// For diffusion, with notices; `None` where all cells are alike.
    pub(super) fn of_diffusion(sigma: Axes<Option<Width>>, geo: &Geo) -> Result<Option<(Self, Vec<String>)>> {
        let Some((metric, notices)) = geo.metric()? else { return Ok(None) };
        Ok(Some((Self::new(sigma, Cells::Metric(Arc::new(metric)), geo)?, notices)))
    }

    /// A width that is no length is measured in usual cells.
    fn new(sigma: Axes<Option<Width>>, cells: Cells, geo: &Geo) -> Result<Self> {
        let metres = |width: Option<Width>, axis: Axis, cell: f64| {
            let width = width.unwrap_or(Width::of_cells(Taps::STANDARD_SIGMA));
            width
                .metres()
                .map_or_else(|| Ok::<_, Error>(geo.cells_for(width, axis).map_err(WidthError::invalid)?.0 * cell), Ok)
        };
        let size = cells.size();
        Ok(Self { metres: Axes { x: metres(sigma.x, Axis::X, size.x)?, y: metres(sigma.y, Axis::Y, size.y)? }, cells })
    }

    pub fn widths(&self) -> Axes<Width> {
        self.metres.map(Width::of_metres)
    }

    pub fn with_metres(&self, metres: Axes<f64>) -> Self {
        Self { metres, cells: self.cells.clone() }
    }

    /// In usual cells.
    pub fn in_cells(&self) -> Axes<f64> {
        self.metres.zip(self.cells.size()).map(|(metres, cell)| metres / cell)
    }

    /// The axes whose last cells adjoin their first.
    pub fn closed_axes(&self) -> Axes<bool> {
        match &self.cells {
            Cells::Globe(globe) => Axes { x: globe.circle.is_some(), y: false }.swapped_if(globe.eastward == Axis::Y),
            Cells::Metric(metric) => {
                Axes { x: metric.joins.overlap[0].is_some(), y: metric.joins.overlap[1].is_some() }
            }
        }
    }

    /// No `boundary` applies between two poles, so that one is made the plainest.
    pub(super) fn stencil(&self, boundary: &mut Axes<Boundary>) -> Result<Stencil> {
        Ok(match &self.cells {
            Cells::Globe(globe) => {
                let sphere = Sphere::new(globe, self.metres, *boundary)?;
                *boundary = sphere.boundary.swapped_if(sphere.is_transposed);
                Stencil::Sphere(sphere)
            }
            Cells::Metric(metric) => Stencil::Diffusion(Diffusion::new(Arc::clone(metric), self.metres, *boundary)?),
        })
    }
}
