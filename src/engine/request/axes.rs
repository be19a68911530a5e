//! What a request means along each dimension.

use super::options::Request;
use super::per_dimension::PerDimension;
use crate::engine::domain::{Axis, Dimension, Domain, GivenWidth, Width};
use crate::engine::error::require;
use crate::engine::field::{Axes, Boundary};
use crate::engine::limits::MAX_RADIUS;
use crate::engine::op::{FWHM_PER_SIGMA, Lead, Spec, Volume};
use crate::engine::text::printable;
use crate::engine::{Error, Result};

/// Looks the dimensions up that `request` names.
pub fn spec<'a>(request: &'a Request, domain: &'a Domain) -> Result<Spec<'a>> {
    let (option, map) = (request.width_option(), domain.map());
    let sigma_per_unit = if request.fwhm.is_some() { FWHM_PER_SIGMA.recip() } else { 1.0 };
    let widths = for_each(request, option, request.widths(), domain)?;
    let mut on_the_map = request.widths().map(|widths| widths.on_map(domain)).transpose()?.unwrap_or_default();
    let mut radii = for_each(request, "radius", request.radius.as_ref(), domain)?;
    let mut boundaries = for_each(request, "boundary", request.boundary.as_ref(), domain)?;
    if let Some(PerDimension::One(boundary)) = &request.boundary {
        boundaries.fill(Some(boundary));
    }
    // The one row of a line is no axis, so nothing is done across it.
    if domain.dimensions[map.y].name.is_empty() {
        on_the_map.y = request.widths().map(|_| Width::of_cells(0.0).into());
        (radii[map.y], boundaries[map.y]) = (None, None);
    }
    let blame = |option: &str, error: Error| Error::invalid(format!("{}: {error}", request.spell(option)));
    let in_its_units = |axis: usize, option: &str, given: &GivenWidth| {
        let dimension = &domain.dimensions[axis];
        // The two axes of a section have the units of their own coordinates.
        let width = match !domain.geo.is_map() && (dimension.spacing.is_some() || dimension.is_uneven) {
            true => dimension.steps_in(given).map(Width::of_cells),
            false => given.on_map().map_err(|error| Error::invalid(error.to_string())),
        };
        width.map_err(|error| blame(option, error))
    };
    let sigma = map.zip(on_the_map).try_map(|(axis, given)| {
        given.map(|given| Ok(in_its_units(axis, option, &given)?.times(sigma_per_unit))).transpose()
    })?;
    let boundary = map.map(|axis| boundaries[axis].copied());
    let mut spec =
        Spec { request, domain, sigma, radius: Axes::default(), boundary, volume: None, notices: Vec::new() };
    spec.radius = map.zip(Axis::BOTH).try_map(|(axis, along)| {
        let Some(Some(given)) = radii[axis] else { return Ok(None) };
        let cells = spec.in_cells(in_its_units(axis, "radius", given)?, along, "radius")?.round() as usize;
        require!(cells <= MAX_RADIUS, "{} may be {MAX_RADIUS} cells at most", request.spell("radius"));
        Ok(Some(cells))
    })?;

    let mut leads = Vec::new();
    for (axis, dimension) in domain.leading().iter().enumerate() {
        let steps = |option: &str, given: Option<&Option<GivenWidth>>| {
            given
                .and_then(Option::as_ref)
                .map(|given| dimension.steps_in(given).map_err(|error| blame(option, error)))
                .transpose()
        };
        let (sigma, radius) = (steps(option, widths[axis])?, steps("radius", radii[axis])?);
        let name = printable(&dimension.name);
        require!(
            radius.is_none() || sigma.is_some(),
            "{} names {name}, which is given no width",
            request.spell("radius")
        );
        let (sigma, boundary) =
            (sigma.unwrap_or(0.0) * sigma_per_unit, boundaries[axis].copied().unwrap_or(Boundary::Reflect));
        require!(
            sigma == 0.0 || !dimension.is_sliced,
            "{}: only one slice of {name} is chosen, so there is nothing to smooth along; see {}",
            request.spell(option),
            request.spell("slice")
        );
        leads.push(lead(dimension, sigma, radius.map(|steps| steps.round() as usize), boundary)?);
    }
    let counted = leads
        .iter()
        .map(|lead| lead.sigma > 0.0)
        .chain([sigma.y, sigma.x].map(|width| !domain.geo.is_map() && width.is_none_or(|width| width.value > 0.0)));
    for (dimension, _) in domain.dimensions.iter().zip(counted).filter(|(own, is_counted)| own.is_uneven && *is_counted)
    {
        spec.notices
            .push(format!("{} is not evenly spaced, but its slices count as if it were", printable(&dimension.name)));
    }
    if matches!(request.radius, Some(PerDimension::One(_)))
        && sigma.all(|width| width.is_some_and(|width| width.value == 0.0))
    {
        spec.notices
            .push(format!("one {} is for the map, which is not smoothed; name the dimension", request.spell("radius")));
    }
    spec.volume = Volume::new(domain.shape().rows, leads);
    Ok(spec)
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

/// A single cell that sees only copies of itself needs no filter.
fn lead(dimension: &Dimension, sigma: f64, radius: Option<usize>, boundary: Boundary) -> Result<Lead> {
    let sees_only_itself = dimension.len == 1 && !matches!(boundary, Boundary::Zero | Boundary::Fixed);
    Lead::new(&dimension.name, dimension.len, if sees_only_itself { 0.0 } else { sigma }, radius, boundary)
}
