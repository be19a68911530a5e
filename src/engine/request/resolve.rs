//! What a request means for some data.

use std::sync::Arc;

use super::axes::spec;
use super::options::Request;
use super::value::StencilKind;
use crate::engine::domain::{Beams, Domain, Order, Surface, Width};
use crate::engine::error::require;
use crate::engine::field::{Axes, Boundary, Shape};
use crate::engine::op::inpaint::Inpainting;
use crate::engine::op::weighted::Weighted;
use crate::engine::op::{self, Lead, Program, Reordered, Spec, blocks, differences};
use crate::engine::text::printable;
use crate::engine::treatment::{self, Chosen};
use crate::engine::{Beyond, Job, Result, Settings};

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

impl Resolution {
    /// Whether the result has the first meridian again as its last column.
    pub fn repeats_first_column(&self) -> bool {
        self.skips_last_column && self.job.beyond.blocks.is_none()
    }

    /// For slices that are `stored` so.
    pub fn shape_of_result(&self, stored: Shape) -> Shape {
        let is_dropped = self.skips_last_column && !self.repeats_first_column();
        Shape::new(stored.rows, stored.cols - usize::from(is_dropped)).in_blocks(self.job.beyond.block_sides())
    }
}

/// The job that `request` means for `domain`, or a refusal. It reads no cells and opens no device.
pub fn resolve(request: &Request, domain: &Domain) -> Result<Resolution> {
    let [sigma, fwhm] = ["sigma", "fwhm"].map(|name| request.spell(name));
    require!(request.sigma.is_none() || request.fwhm.is_none(), "{sigma} and {fwhm} cannot both be given");
    let spec_as_stored = spec(request, domain)?;
    ensure_no_list_is_smoothed(&spec_as_stored)?;
    let Axes { x, y } = orders(&spec_as_stored)?;
    if x.repeats() != 1 || x.is_cut() || request.iterations == Some(0) && !request.goes_beyond_a_mean() {
        return resolve_spec(spec_as_stored);
    }
    // Sources and sinks leave this one column out themselves, so that it counts once in the statistics too.
    let cropped = domain.arranged(&Axes { x, y: Order::as_stored(y.len) });
    Ok(Resolution { skips_last_column: true, ..resolve_spec(spec(request, &cropped)?)? })
}

/// Neighbours in a list of cells lie anywhere.
fn ensure_no_list_is_smoothed(spec: &Spec) -> Result<()> {
    let Spec { request, domain, .. } = spec;
    let Some(list) = &domain.geo.list else { return Ok(()) };
    let is_listed = |axis: usize| domain.dimensions[axis].name == *list;
    let spares_the_map = domain.map().zip(spec.sigma).all(|&(axis, width)| !is_listed(axis) || is_zero(width));
    let spares_the_rest =
        spec.volume.iter().flat_map(|volume| &volume.leads).all(|lead| lead.name != *list || lead.sigma == 0.0);
    require!(
        spares_the_map && spares_the_rest || request.iterations == Some(0) && !request.goes_beyond_a_mean(),
        "{} is a list of cells, as on an unstructured grid, and no map: its neighbours lie anywhere; \
         regrid it, or name only other dimensions in {}",
        printable(list),
        request.spell(request.width_option())
    );
    Ok(())
}

fn is_zero(width: Option<Width>) -> bool {
    width.is_some_and(|width| width.value == 0.0)
}

/// The order in which the cells along each axis are to be smoothed.
fn orders(spec: &Spec) -> Result<Axes<Order>> {
    let Spec { request, domain, .. } = spec;
    let orders = domain.orders()?.clone();
    let is_idle = spec.sigma.zip(spec.uneven.as_ref()).map(|(width, uneven)| is_zero(width) && uneven.is_none());
    let is_plain = orders.all(Order::is_as_stored) || is_idle.all(|&idle| idle);
    // A curvilinear metric has the repeated cells, and needs them to find a fold.
    let is_measured = !is_plain && request.stencil == Some(StencilKind::Diffusion) && spec.has_length();
    let is_joined = is_measured && matches!(domain.surface()?, Surface::Curvilinear(_));
    Ok(orders.zip(spec.flat_boundary()).zip(is_idle).map(|((order, boundary), is_idle)| {
        let matters = match order.goes_round {
            _ if order.is_cut() => true,
            true => boundary == Boundary::Wrap && !is_idle && !is_joined,
            false => spec.has_length(),
        };
        if matters && !is_plain { order } else { Order::as_stored(order.len) }
    }))
}

/// The program for the cells as they are stored. A user's kernel sees them so.
fn build(stored: &mut Spec) -> Result<Program> {
    /// Models repeat up to this many columns as a matter of course.
    const USUAL_REPEATS: usize = 2;
    let (request, orders) = (stored.request, orders(stored)?);
    if orders.all(Order::is_as_stored) || request.kernel.is_some() {
        return op::build(stored);
    }
    let domain = stored.domain.arranged(&orders);
    let mut in_order = spec(request, &domain)?;
    let program = op::build(&mut in_order)?;
    stored.notices = in_order.notices;
    let repeats = orders.as_ref().map(Order::repeats).max();
    if repeats > USUAL_REPEATS {
        stored.notices.push(format!("{repeats} meridians are stored twice; each counts once, and both get its result"));
    }
    Ok(Reordered::around(program, orders))
}

fn resolve_spec(mut spec: Spec) -> Result<Resolution> {
    let (request, domain) = (spec.request, spec.domain);
    let program = Weighted::around(build(&mut spec)?, &spec)?;
    if request.kernel.is_some() {
        request.ensure_strategy_suits_a_kernel()?;
    }
    let settings = Settings::new(program, request.strategy.unwrap_or_default()).with_kernel(request.kernel.clone());
    let program = &settings.program;
    let iterations = request.iterations.unwrap_or(if request.until.is_some() { UNTIL_CAP } else { settings.stride() });

    if iterations == 0 {
        spec.notices.clear();
    }
    let mut beyond = beyond(&mut spec, program)?;
    spec.notices.extend(likely_mistake(request, program, iterations, &beyond));
    let Chosen { treatment, of_blocks, beams, result } = treatment::choose(&mut spec, program, iterations, &beyond)?;
    beyond.treatment = of_blocks;

    if iterations > 0 && holds_every_cell(program, domain.shape()) {
        spec.notices
            .push("the boundary is fixed and every cell is within the radius of an edge, so nothing changes".into());
    }
    let mut notices = Vec::new();
    for notice in std::mem::take(&mut spec.notices) {
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }
    Ok(Resolution {
        #[cfg(feature = "program")]
        sigma: match program.is_uniform && request.beam.is_none() {
            true => spec.sigma_in_cells()?.map(|cells| cells.map(Width::of_cells)),
            false => program.width.map(Some),
        },
        job: Job {
            treatment,
            until: request.until,
            result,
            beyond,
            ..Job::new(settings, request.device.clone().unwrap_or_default(), iterations)
        },
        skips_last_column: false,
        beams,
        notices,
    })
}

/// A notice where the steps are all as asked, but are unlikely to be what was meant.
fn likely_mistake(request: &Request, program: &Program, iterations: u64, beyond: &Beyond) -> Option<String> {
    let is_smoothing_asked = request.widths().is_some()
        || request.beam.is_some()
        || request.kernel.is_some()
        || request.iterations.is_some()
        || request.until.is_some()
        || request.stencil.unwrap_or_default() != StencilKind::Gaussian;
    let is_no_wider = |background: &Program| {
        let widths = background.sigma.zip(program.sigma);
        background.leads().next().is_none() && widths.all(|&(own, other)| own <= other * (iterations as f64).sqrt())
    };
    if !is_smoothing_asked && (beyond.inpainting.is_some() || beyond.blocks.is_some()) {
        Some(format!(
            "with no width, the field is also smoothed by the 5×5 stencil; {} leaves that out",
            request.spell("iterations=0")
        ))
    } else if request.beam.is_some() && iterations > 1 {
        Some(format!("one iteration reaches {}, and each further one widens the beam again", request.spell("beam")))
    } else if beyond.background.as_ref().is_some_and(is_no_wider) {
        Some(format!(
            "{} is no wider than the smoothing, so the result is 0 or has the opposite sign",
            request.spell("background")
        ))
    } else {
        None
    }
}

/// The steps around the iterations of `program`.
fn beyond(spec: &mut Spec, program: &Program) -> Result<Beyond> {
    let (request, domain) = (spec.request, spec.domain);
    let mut background = None;
    if let Some(own) = request.of_background() {
        require!(
            request.kernel.is_none(),
            "{} does not go with {}",
            request.spell("background"),
            request.spell("kernel")
        );
        let mut own = self::spec(&own, domain)?;
        ensure_no_list_is_smoothed(&own)?;
        background = Some(Weighted::around(build(&mut own)?, &own)?);
        spec.notices.extend(own.notices);
    }
    let smoothed = Vec::from_iter([program].into_iter().chain(&background).flat_map(|own| own.leads()));
    let derivative = differences::build(spec, &smoothed)?;
    // The steps are cut into the same parts. Only a length on a whole globe overrules a boundary that is given.
    let wraps = |own: &Program| own.boundary.map(|own| own == Boundary::Wrap);
    let mut others = background.iter().chain(derivative.iter().map(|(own, _)| own));
    require!(
        request.boundary.is_none()
            || others.all(|own| wraps(own) == wraps(program))
            || !matches!(domain.surface(), Ok(Surface::Globe(globe)) if globe.poles == [true; 2]),
        "{} would join the two poles in some steps and not in others; leave it out, since the longitudes wrap anyway",
        request.spell("boundary=wrap")
    );
    Ok(Beyond {
        inpainting: Inpainting::of(spec)?.map(Arc::new),
        derivative,
        blocks: blocks::build(spec)?.map(Arc::new),
        background,
        treatment: None,
    })
}

/// Whether `fixed` leaves nothing to change, in slices of `shape`. A free cell lies in the middle row or column, if any does.
fn holds_every_cell(program: &Program, shape: Shape) -> bool {
    let middle_row = (0..shape.cols).map(|col| (shape.rows / 2, col));
    let mut cross = middle_row.chain((0..shape.rows).map(|row| (row, shape.cols / 2)));
    program.has_edge(Boundary::Fixed)
        && (program.leads().any(Lead::is_all_held) || cross.all(|(row, col)| program.holds(shape, row, col)))
}
