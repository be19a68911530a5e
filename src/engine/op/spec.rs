//! A request whose dimensions have been looked up: what an operator is built from.

use super::{Taps, UnevenTaps, Volume};
use crate::engine::domain::{Axis, Domain, Quantity, Width};
use crate::engine::request::Request;
use crate::engine::{Axes, Boundary, Error, Result};

pub struct Spec<'a> {
    pub request: &'a Request,
    pub domain: &'a Domain,
    /// Along the map. `None` stands for the default width.
    pub sigma: Axes<Option<Width>>,
    /// In cells, where one was given.
    pub radius: Axes<Option<usize>>,
    pub boundary: Axes<Option<Boundary>>,
    /// The filters along those of the map's axes that go by uneven coordinates. Their `sigma` is 0.
    pub uneven: Axes<Option<UnevenTaps>>,
    /// The filters along leading dimensions, if any is smoothed.
    pub volume: Option<Volume>,
    /// What the user should know about how the request was understood.
    pub notices: Vec<String>,
}

impl Spec<'_> {
    /// What the values are: what the user says, or else what the file does.
    pub fn quantity(&self) -> Quantity {
        self.request.quantity_of(self.domain)
    }

    /// Whether σ is a length along either axis. On the sky, an angle is one.
    pub fn has_length(&self) -> bool {
        !self.sigma.all(|width| width.is_none_or(|width| !self.is_length(width)))
    }

    pub fn is_length(&self, width: Width) -> bool {
        self.domain.geo.distance(width).is_some_and(|distance| distance > 0.0)
    }

    /// `width` in cells along `axis`. `option` is where it came from.
    pub fn in_cells(&mut self, width: Width, axis: Axis, option: &str) -> Result<f64> {
        let geo = &self.domain.geo;
        let converted = geo.ensure_measures(width).and_then(|()| geo.cells_for(width, axis));
        let (cells, notices) =
            converted.map_err(|error| Error::invalid(format!("{}: {error}", self.request.spell(option))))?;
        self.notices.extend(notices);
        Ok(cells)
    }

    pub fn sigma_in_cells(&mut self) -> Result<Axes<Option<f64>>> {
        let option = self.request.width_option();
        let widths = self.sigma.zip(Axis::BOTH);
        widths.try_map(|(width, axis)| width.map(|width| self.in_cells(width, axis, option)).transpose())
    }

    /// In metres, or on the sky in degrees. Any other width is measured in cells of the usual size, which is `cell`.
    pub fn sigma_as_distance(&mut self, cell: Axes<f64>) -> Result<Axes<f64>> {
        self.sigma.zip(Axis::BOTH).zip(cell).try_map(|((width, axis), cell)| {
            let width = width.unwrap_or(Width::of_cells(Taps::STANDARD_SIGMA));
            match self.domain.geo.distance(width) {
                Some(distance) => Ok(distance),
                None => Ok(self.in_cells(width, axis, self.request.width_option())? * cell),
            }
        })
    }

    /// The Gaussian's weights along each axis of a flat map.
    pub fn taps(&mut self) -> Result<Axes<Taps>> {
        self.sigma_in_cells()?.zip(self.radius).try_map(|(sigma, radius)| Taps::gaussian(sigma, radius))
    }

    /// For an open edge that is given no boundary. A user's kernel starts as the classic program, which holds its edges.
    pub fn usual_boundary(&self) -> Boundary {
        if self.domain.is_pattern || self.request.kernel.is_some() { Boundary::Fixed } else { Boundary::Reflect }
    }

    /// The boundaries that were given. Otherwise `closed` axes wrap, and the others have the `usual` one.
    pub fn boundary(&self, closed: Axes<bool>, usual: Boundary) -> Axes<Boundary> {
        self.boundary
            .zip(closed)
            .map(|(given, is_closed)| given.unwrap_or(if is_closed { Boundary::Wrap } else { usual }))
    }

    /// The same on a flat map. A user's kernel holds its edges on a globe too.
    pub fn flat_boundary(&self) -> Axes<Boundary> {
        self.boundary(
            if self.request.kernel.is_some() { Axes::both(false) } else { self.domain.closed() },
            self.usual_boundary(),
        )
    }
}
