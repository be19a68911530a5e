//! What a request means for some data.

use super::options::Request;
use super::per_dimension::PerDimension;
use crate::engine::domain::{Axis, Beams, Dimension, Domain, GivenWidth, Width};
use crate::engine::error::require;
use crate::engine::field::{Axes, Boundary, Shape};
use crate::engine::limits::MAX_RADIUS;
use crate::engine::op::{self, FWHM_PER_SIGMA, Lead, Program, Spec, Volume};
use crate::engine::text::printable;
use crate::engine::treatment::{self, Chosen};
use crate::engine::{Error, Job, Result, Settings};

/// The iterations that `until` may take where no count is given.
const UNTIL_CAP: u64 = 1_000_000;

#[derive(Clone, Debug)]
pub struct Resolution {
    pub job: Job,
    /// Whether the last column is the first meridian again, and is left out of the field so that it counts once.
    pub skips_last_column: bool,
    /// σ along the map as it was asked for: in cells, or as a length where cells differ in size. `None` is the default.
    #[cfg(feature = "program")]
    pub sigma: Axes<Option<Width>>,
    /// Those of the result.
    #[cfg_attr(not(feature = "program"), expect(dead_code, reason = "only files have beams"))]
    pub beams: Beams,
    /// What the user should know about how the request was understood.
    pub notices: Vec<String>,
}

/// The job that `request` means for `domain`, or a refusal. It reads no cells and opens no device.
pub fn resolve(request: &Request, domain: &Domain) -> Result<Resolution> {
    let [sigma, fwhm] = ["sigma", "fwhm"].map(|name| request.spell(name));
    require!(request.sigma.is_none() || request.fwhm.is_none(), "{sigma} and {fwhm} cannot both be given");
    let resolution = resolve_on_every_column(request, domain)?;
    let Job { settings, iterations, .. } = &resolution.job;
    if settings.program.boundary.x != Boundary::Wrap || *iterations == 0 || !domain.geo.repeats_a_meridian() {
        return Ok(resolution);
    }
    // A length is measured on the columns that are left.
    Ok(Resolution { skips_last_column: true, ..resolve_on_every_column(request, &domain.without_last_column())? })
}

fn resolve_on_every_column(request: &Request, domain: &Domain) -> Result<Resolution> {
    let mut spec = spec(request, domain)?;
    let program = op::build(&mut spec)?;
    if request.kernel.is_some() {
        request.ensure_strategy_suits_a_kernel()?;
    }
    let settings = Settings::new(program, request.strategy.unwrap_or_default()).with_kernel(request.kernel.clone());
    let program = &settings.program;
    let iterations = request.iterations.unwrap_or(if request.until.is_some() { UNTIL_CAP } else { settings.stride() });

    let Chosen { treatment, beams } = treatment::choose(&mut spec, program, iterations)?;

    let swaps = domain.geo.goes_round(Axis::Y);
    let is_open = spec.boundary.swapped_if(swaps).x.is_none() && program.boundary.swapped_if(swaps).x != Boundary::Wrap;
    let meets_the_seam = is_open && program.radius.swapped_if(swaps).x > 0;
    if (swaps || domain.geo.goes_round(Axis::X)) && meets_the_seam && request.kernel.is_none() {
        let wrap = request.spell(&format!("boundary={}=wrap", domain.map_names().swapped_if(swaps).x));
        spec.notices.push(format!("{SEAM_NOTICE}: {wrap} smooths across its seam"));
    }
    if holds_every_cell(program, domain.shape()) {
        spec.notices
            .push("the boundary is fixed and every cell is within the radius of an edge, so nothing changes".into());
    }
    let mut notices = Vec::new();
    for notice in std::mem::take(&mut spec.notices) {
        if iterations > 0 && !notices.contains(&notice) {
            notices.push(notice);
        }
    }
    Ok(Resolution {
        #[cfg(feature = "program")]
        sigma: match program.is_uniform {
            true => spec.sigma_in_cells()?.map(|cells| cells.map(Width::of_cells)),
            false => program.width.map(Some),
        },
        job: Job {
            treatment,
            until: request.until,
            result: request.result.unwrap_or_default(),
            ..Job::new(settings, request.device.clone().unwrap_or_default(), iterations)
        },
        skips_last_column: false,
        beams,
        notices,
    })
}

/// How the notice about a seam that is left open begins.
pub const SEAM_NOTICE: &str = "this grid goes round the globe";

/// Looks the dimensions up that `request` names.
fn spec<'a>(request: &'a Request, domain: &'a Domain) -> Result<Spec<'a>> {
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

/// Whether `fixed` leaves nothing to change, in slices of `shape`. A free cell lies in the middle row or column, if any does.
fn holds_every_cell(program: &Program, shape: Shape) -> bool {
    let is_held = |lead: &Lead| lead.boundary.free_cells(lead.len, lead.taps.radius()).is_empty();
    let middle_row = (0..shape.cols).map(|col| (shape.rows / 2, col));
    let mut cross = middle_row.chain((0..shape.rows).map(|row| (row, shape.cols / 2)));
    program.has_edge(Boundary::Fixed)
        && (program.leads().any(is_held) || cross.all(|(row, col)| program.holds(shape, row, col)))
}
