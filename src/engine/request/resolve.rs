//! What a request means for some data.

use super::axes::spec;
use super::options::Request;
#[cfg(feature = "program")]
use crate::engine::domain::Width;
use crate::engine::domain::{Axis, Beams, Domain};
use crate::engine::error::require;
#[cfg(feature = "program")]
use crate::engine::field::Axes;
use crate::engine::field::{Boundary, Shape};
use crate::engine::op::{self, Lead, Program};
use crate::engine::treatment::{self, Chosen};
use crate::engine::{Job, Result, Settings};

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

/// Whether `fixed` leaves nothing to change, in slices of `shape`. A free cell lies in the middle row or column, if any does.
fn holds_every_cell(program: &Program, shape: Shape) -> bool {
    let middle_row = (0..shape.cols).map(|col| (shape.rows / 2, col));
    let mut cross = middle_row.chain((0..shape.rows).map(|row| (row, shape.cols / 2)));
    program.has_edge(Boundary::Fixed)
        && (program.leads().any(Lead::is_all_held) || cross.all(|(row, col)| program.holds(shape, row, col)))
}
