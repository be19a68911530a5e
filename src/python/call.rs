//! A call's plain data, and the request and the domain that it stands for.

use anyhow::Result;
use pyo3::prelude::*;

use super::errors::exception;
use super::labels::{self, GivenLabel};
use crate::engine::domain::{Beams, Dimension, Domain, Geo, Quantity};
use crate::engine::op::derivatives::{Derivatives, Gaussian};
use crate::engine::request::{Given, Request, Value};
use crate::engine::screen::Screen;
use crate::engine::{Boundary, Program};
use crate::format::labels::{Labels, SkyAttributes};

/// `_plan.Call`.
#[derive(FromPyObject)]
pub struct Call {
    dimensions: Vec<(String, usize)>,
    options: Vec<(String, GivenValue)>,
    labels: Option<(Vec<GivenLabel>, String)>,
    markers: String,
    is_unpacked: bool,
    has_channels: bool,
    has_partner: bool,
    is_weighted: bool,
    is_in_order: bool,
    units: Option<String>,
    pub uncertainties: Vec<String>,
    pub derivatives: Option<GivenDerivatives>,
}

#[derive(FromPyObject)]
enum GivenValue {
    Text(String),
    Each(Vec<(String, String)>),
}

/// `_plan.Derivatives`.
#[derive(FromPyObject)]
pub struct GivenDerivatives {
    gaussians: Vec<(f64, usize, String)>,
    orders: Vec<Vec<usize>>,
    is_magnitude: bool,
}

impl GivenDerivatives {
    pub fn program(&self, domain: &Domain) -> Result<Program> {
        let gaussian = |&(sigma, radius, ref boundary): &(f64, usize, String)| {
            Ok(Gaussian { sigma, radius, boundary: <Boundary as Value>::parse(boundary)? })
        };
        let gaussians = self.gaussians.iter().map(gaussian).collect::<Result<Vec<_>>>()?;
        Ok(Derivatives::of(&gaussians, &self.orders, self.is_magnitude, domain)?)
    }
}

impl Call {
    pub fn request(&self) -> Result<Request> {
        let given = |value: &GivenValue| match value {
            GivenValue::Text(text) => Given::Text(text.clone()),
            GivenValue::Each(each) => Given::Each(each.clone()),
        };
        let options = Vec::from_iter(self.options.iter().map(|(name, value)| (name.as_str(), given(value))));
        Ok(Request::of_keywords(options.iter().map(|(name, value)| (*name, value)))?)
    }

    /// With the name of the field among them.
    pub fn labels(&self) -> Result<Option<(Labels, &str)>> {
        self.labels.as_ref().map(|(labels, field)| Ok((labels::read(labels)?, field.as_str()))).transpose()
    }

    pub fn describe(&self, labels: Option<&(Labels, &str)>) -> Result<(Domain, Screen, Option<SkyAttributes>)> {
        let dimensions = dimensions(&self.dimensions);
        let (mut domain, mut screen) = match labels {
            Some((labels, field)) => (labels.domain(field, dimensions)?, labels.screen(field, self.is_unpacked)?),
            None => (Domain::new(dimensions, Geo::default()), Screen::default()),
        };
        let sky = labels.filter(|_| self.is_in_order).and_then(|(labels, field)| labels.sky(field, &domain));
        if let Some(sky) = &sky {
            domain = sky.domain(domain);
        }
        screen.guesses = self.markers != "none";
        screen.is_declared |= self.markers == "declared";
        if let Some(axis) = self.channel_axis() {
            domain.quantity = Quantity::Colours;
            domain.dimensions[axis].is_colour = true;
        }
        (domain.has_partner, domain.is_weighted) = (self.has_partner, self.is_weighted);
        domain.beams.is_per_beam |= self.units.as_deref().is_some_and(Beams::is_in_unit);
        domain.geo.units = self.units.clone().or(domain.geo.units);
        Ok((domain, screen, sky))
    }

    fn channel_axis(&self) -> Option<usize> {
        self.dimensions.len().checked_sub(3).filter(|_| self.has_channels)
    }

    /// The axis whose slices a treatment would take together.
    pub fn joined_axis(&self) -> Option<usize> {
        self.channel_axis().or(self.has_partner.then_some(0))
    }
}

fn dimensions(given: &[(String, usize)]) -> Vec<Dimension> {
    given.iter().map(|(name, len)| Dimension::new(name, *len)).collect()
}

/// Which of the `given` dimensions, the map's two last, is called `name` in `option`.
#[pyfunction]
pub fn find_axis(given: Vec<(String, usize)>, option: &str, name: &str) -> PyResult<Option<usize>> {
    let found = Domain::new(dimensions(&given), Geo::default()).find(name);
    found.map_err(|error| exception(anyhow::anyhow!("{option} names {error}")))
}

/// Whether a bare array whose last axes have these lengths is taken for a picture.
#[pyfunction]
pub fn has_channels_last(lengths: [usize; 3]) -> bool {
    Quantity::has_channels_last(lengths)
}
