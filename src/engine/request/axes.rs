//! What a request means along each dimension.

use super::options::Request;
use super::per_dimension::PerDimension;
use super::value::StencilKind;
use crate::engine::domain::{Axis, Dimension, Domain, GivenWidth, Surface, Width, metres_per};
use crate::engine::error::require;
use crate::engine::field::{Axes, Boundary};
use crate::engine::limits::MAX_RADIUS;
use crate::engine::op::{Cutoff, FWHM_PER_SIGMA, Lead, Spec, UnevenTaps, Volume};
use crate::engine::text::printable;
use crate::engine::{Error, Result};

/// Looks the dimensions up that `request` names.
pub fn spec<'a>(request: &'a Request, domain: &'a Domain) -> Result<Spec<'a>> {
    let (map, mut each) = (domain.map(), Along::each(request, domain)?);
    // The one row of a line is no axis, so nothing is done across it.
    if domain.dimensions[map.y].name.is_empty() {
        let width = request.widths().map(|_| Width::of_cells(0.0).into());
        each[map.y] = Along { width, radius: None, boundary: None, ..each[map.y] };
    }
    let mut spec = Spec {
        request,
        domain,
        sigma: Axes::default(),
        radius: Axes::default(),
        boundary: map.map(|axis| each[axis].boundary),
        uneven: Axes::default(),
        volume: None,
        notices: Vec::new(),
    };
    let on_map = map.zip(Axis::BOTH).zip(spec.flat_boundary());
    let on_map = on_map.try_map(|((axis, direction), boundary)| each[axis].on_map(&mut spec, direction, boundary))?;
    spec.sigma = on_map.as_ref().map(|own| own.sigma);
    spec.radius = on_map.as_ref().map(|own| own.radius);
    spec.uneven = on_map.map(|own| own.uneven);
    let leads = each[..map.y].iter().map(Along::lead).collect::<Result<_>>()?;
    spec.volume = Volume::new(domain.shape().rows, leads);

    for along in each[..map.y].iter().filter(|along| along.dimension().len == 1) {
        let name = printable(&along.dimension().name);
        let has_width = along.sigma().is_some_and(|width| width.value > 0.0 && !width.is_in_cells());
        spec.notices.extend(has_width.then(|| format!("{name} has one slice, so there is nothing to smooth along it")));
    }
    for along in each.iter().filter(|along| along.counts_uneven_slices()) {
        spec.notices.push(format!(
            "{} is not evenly spaced, but its slices count as if it were; give the width a unit",
            printable(&along.dimension().name)
        ));
    }
    if matches!(request.radius, Some(PerDimension::One(_)))
        && map.all(|&axis| each[axis].width.as_ref().is_some_and(|width| width.value == 0.0))
    {
        spec.notices
            .push(format!("one {} is for the map, which is not smoothed; name the dimension", request.spell("radius")));
    }
    Ok(spec)
}

/// What a request gives for one dimension.
struct Along<'a> {
    request: &'a Request,
    domain: &'a Domain,
    axis: usize,
    /// σ or the FWHM. `None` is the default: the standard width on the map, and none elsewhere.
    width: Option<GivenWidth>,
    radius: Option<&'a GivenWidth>,
    boundary: Option<Boundary>,
}

/// What that means for an axis of the map. See [`Spec`].
struct OnMap {
    sigma: Option<Width>,
    radius: Option<usize>,
    uneven: Option<UnevenTaps>,
}

impl<'a> Along<'a> {
    fn each(request: &'a Request, domain: &'a Domain) -> Result<Vec<Self>> {
        let widths = for_each(request, request.width_option(), request.widths(), domain)?;
        let mut widths = Vec::from_iter(widths.into_iter().map(|width| width.cloned().flatten()));
        let Axes { x, y } = request.widths().map(|widths| widths.on_map(domain)).transpose()?.unwrap_or_default();
        widths.splice(domain.map().y.., [y, x]);
        let radii = for_each(request, "radius", request.radius.as_ref(), domain)?;
        let mut boundaries = for_each(request, "boundary", request.boundary.as_ref(), domain)?;
        if let Some(PerDimension::One(boundary)) = &request.boundary {
            boundaries.fill(Some(boundary));
        }
        let along = |(axis, width): (usize, _)| {
            let (radius, boundary) = (radii[axis].and_then(Option::as_ref), boundaries[axis].copied());
            Self { request, domain, axis, width, radius, boundary }
        };
        Ok(widths.into_iter().enumerate().map(along).collect())
    }

    fn dimension(&self) -> &'a Dimension {
        &self.domain.dimensions[self.axis]
    }

    fn blame(&self, option: &str, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{}: {cause}", self.request.spell(option)))
    }

    fn sigma_per_width(&self) -> f64 {
        if self.request.fwhm.is_some() { FWHM_PER_SIGMA.recip() } else { 1.0 }
    }

    fn sigma(&self) -> Option<GivenWidth> {
        self.width.clone().map(|width| GivenWidth { value: width.value * self.sigma_per_width(), ..width })
    }

    /// `given` is the value of `option`.
    fn steps(&self, option: &str, given: &GivenWidth) -> Result<f64> {
        self.domain.steps_along(self.axis, given).map_err(|error| self.blame(option, error))
    }

    /// Whether the slices are uneven, and the width is a distance.
    fn goes_by_coordinates(&self) -> bool {
        self.dimension().uneven().is_some() && self.width.as_ref().is_some_and(|width| !width.is_in_cells())
    }

    fn counts_uneven_slices(&self) -> bool {
        let is_leading = self.axis < self.domain.map().y;
        let is_smoothed = self.width.as_ref().map_or(!is_leading, |width| width.value > 0.0);
        let is_uneven = self.dimension().uneven().is_some() && (is_leading || !self.domain.geo.is_map());
        is_uneven && is_smoothed && !self.goes_by_coordinates()
    }

    /// In cells, for a filter that counts those.
    fn radius_in_steps(&self, given: &GivenWidth) -> Result<f64> {
        if self.dimension().uneven().is_some() && !given.is_in_cells() {
            let name = printable(&self.dimension().name);
            return Err(self.blame("radius", format!("{name} is not evenly spaced, so its width needs a unit too")));
        }
        self.steps("radius", given)
    }

    /// The filter of a dimension that [`goes_by_coordinates`](Self::goes_by_coordinates), if it changes anything.
    fn uneven_taps(&self, boundary: Boundary) -> Result<Option<UnevenTaps>> {
        let (option, name) = (self.request.width_option(), printable(&self.dimension().name));
        let Some((cells, width)) = self.dimension().uneven().zip(self.sigma()) else { return Ok(None) };
        let sigma = self.steps(option, &width)?;
        if let Some(index) = cells.first_out_of_order() {
            let cause = format!(
                "the coordinates of {name} repeat, turn back or are missing at its slice {index}; \
                 sort them and drop the repeats, or give the width in slices"
            );
            return Err(self.blame(option, cause));
        }
        let cutoff = self.radius.map(|given| match given.is_in_cells() {
            true => Ok(Cutoff::Cells(given.value.round() as usize)),
            false => self.steps("radius", given).map(Cutoff::Distance),
        });
        UnevenTaps::new(cells.clone(), width, sigma, cutoff.transpose()?, boundary)
            .map_err(|error| self.blame(option, format!("along {name} {error}")))
    }

    /// Whether a Gaussian on a map goes by this axis's own coordinates. Other filters know the map's geometry.
    fn is_uneven_on_a_flat_map(&self, direction: Axis) -> Result<bool> {
        let is_length = self.dimension().spacing.as_ref().is_some_and(|spacing| metres_per(&spacing.unit).is_some());
        Ok(self.goes_by_coordinates()
            && is_length
            && self.domain.geo.shrink() == [1.0; 2]
            && !self.domain.geo.is_distorted()
            && self.domain.geo.grid.as_ref().is_some_and(|grid| grid.step(direction).is_none())
            && self.request.stencil.unwrap_or_default() == StencilKind::Gaussian
            && matches!(self.domain.surface()?, Surface::Flat))
    }

    fn on_map(&self, spec: &mut Spec, direction: Axis, boundary: Boundary) -> Result<OnMap> {
        // The two axes of a section have the units of their own coordinates.
        let has_own_units =
            !self.domain.geo.is_map() && (self.dimension().spacing.is_some() || self.dimension().len == 1);
        if has_own_units && self.goes_by_coordinates() || self.is_uneven_on_a_flat_map(direction)? {
            return Ok(OnMap { sigma: Some(Width::of_cells(0.0)), radius: None, uneven: self.uneven_taps(boundary)? });
        }
        let option = self.request.width_option();
        let sigma = self.width.as_ref().map(|given| match has_own_units {
            true => self.steps(option, given).map(Width::of_cells),
            false => given.on_map().map_err(|error| self.blame(option, error)),
        });
        let sigma = sigma.transpose()?.map(|width| width.times(self.sigma_per_width()));
        let radius = self.radius.map(|given| {
            let cells = match has_own_units {
                true => self.radius_in_steps(given)?,
                false => {
                    spec.in_cells(given.on_map().map_err(|error| self.blame("radius", error))?, direction, "radius")?
                }
            };
            let cells = cells.round() as usize;
            require!(cells <= MAX_RADIUS, "{} may be {MAX_RADIUS} cells at most", self.request.spell("radius"));
            Ok(cells)
        });
        Ok(OnMap { sigma, radius: radius.transpose()?, uneven: None })
    }

    fn lead(&self) -> Result<Lead> {
        let Self { request, .. } = self;
        let (&Dimension { ref name, len, is_sliced, .. }, option) = (self.dimension(), request.width_option());
        let sigma = self.sigma().map(|given| self.steps(option, &given)).transpose()?;
        require!(
            self.radius.is_none() || sigma.is_some(),
            "{} names {}, which is given no width",
            request.spell("radius"),
            printable(name)
        );
        let (sigma, boundary) = (sigma.unwrap_or(0.0), self.boundary.unwrap_or(Boundary::Reflect));
        require!(
            sigma == 0.0 || !is_sliced,
            "{}: only one slice of {} is chosen, so there is nothing to smooth along; see {}",
            request.spell(option),
            printable(name),
            request.spell("slice")
        );
        if self.goes_by_coordinates() {
            let idle = || Lead::new(name, len, 0.0, None, boundary);
            return self.uneven_taps(boundary)?.map_or_else(idle, |taps| Ok(Lead::uneven(name, taps)));
        }
        let radius = self.radius.map(|given| self.radius_in_steps(given)).transpose()?;
        // A single cell that sees only copies of itself needs no filter.
        let sees_only_itself = len == 1 && !matches!(boundary, Boundary::Zero | Boundary::Fixed);
        let sigma = if sees_only_itself { 0.0 } else { sigma };
        Lead::new(name, len, sigma, radius.map(|steps| steps.round() as usize), boundary)
    }
}

/// The value of `option` for each dimension of `domain`.
fn for_each<'a, T>(
    request: &Request,
    option: &str,
    given: Option<&'a PerDimension<T>>,
    domain: &Domain,
) -> Result<Vec<Option<&'a T>>> {
    let Some(given) = given else { return Ok(vec![None; domain.dimensions.len()]) };
    given.for_each(domain).map_err(|error| Error::invalid(format!("{} names {error}", request.spell(option))))
}
