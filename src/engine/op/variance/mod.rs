//! The variance that a Gaussian leaves of independent noise: Σw²v ÷ (Σw)², over the valid cells.
//!
//! w is the whole run's weight on a cell. Near an edge a cell and its reflections count as one, so that their weights
//! are added before they are squared.

mod pass;
mod reference;
mod weights;

use std::ops::Range;

use self::weights::{Line, Weights};
use super::pointwise::{self, Pointwise, apply};
use super::{Kernel, Missing, Operator, Profile, Program, Properties, Site, Steps, Taps, Volume, Workload, stencil};
use crate::engine::{Axes, Device, FieldId, FieldTraits, Result, Shape, Span, Window, Work, require};

/// Working fields: Σw²v and Σw.
const SUMS: FieldId = FieldId("a variance's sums");
const COVERS: FieldId = FieldId("a variance's covers");

/// Each cell within the radius of an edge has weights of its own, so their number grows with its square.
const MAX_RADIUS: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Variance {
    taps: Axes<Taps>,
    properties: Properties,
}

/// The program of which one iteration propagates a variance through `iterations` of `program`.
pub fn of(program: &Program, iterations: u64) -> Result<Program> {
    let name = program.name.as_deref().unwrap_or("a Gaussian on the sphere");
    let Profile::Separable(taps) = &program.profile else {
        return Err(crate::engine::Error::invalid(format!("the weights of {name} are not known in advance")));
    };
    require!(program.missing != Missing::Conserve, "conserve gives a cell beside a gap a weight of its own");
    require!(
        iterations == 1 || program.is_periodic() && program.missing == Missing::Normalize,
        "several iterations add up to one filter only with normalize, and edges that reflect, mirror or wrap"
    );
    let whole = |taps: &Taps| {
        let sigma = (taps.variance() * iterations as f64).sqrt();
        require!(sigma <= MAX_RADIUS as f64 / 6.0, "σ is over {} cells in all", MAX_RADIUS / 6);
        require!(taps.radius() <= MAX_RADIUS, "the radius is over {MAX_RADIUS} cells");
        Ok(stencil::repeated(taps, iterations))
    };
    let (taps, mut volume) = (taps.as_ref().try_map(whole)?, program.volume.clone());
    for lead in volume.iter_mut().flat_map(|volume| &mut volume.leads) {
        lead.taps = whole(&lead.taps)?;
    }
    let properties = Properties {
        name: Some("variance".into()),
        volume,
        radius: taps.as_ref().map(Taps::radius),
        sigma: taps.as_ref().map(|taps| taps.variance().sqrt()),
        profile: Profile::Other,
        is_linear: false,
        keeps_offset: false,
        stays_in_range: false,
        ..Properties::clone(program)
    };
    Ok(Program::new(Variance { taps, properties }))
}

impl Variance {
    /// The axes of a field of `shape`.
    fn lines(&self, shape: Shape) -> Vec<Line<'_>> {
        let Properties { boundary, volume, .. } = &self.properties;
        let slice_rows = self.properties.slice_shape(shape).rows;
        let leads = volume.iter().flat_map(|volume| volume.smoothed(shape.rows));
        let leads =
            leads.map(|lead| Line { rows: lead.stride, len: lead.len, taps: lead.taps, boundary: lead.boundary });
        let map = [
            Line { rows: 1, len: slice_rows, taps: &self.taps.y, boundary: boundary.y },
            Line { rows: 0, len: shape.cols, taps: &self.taps.x, boundary: boundary.x },
        ];
        leads.chain(map).filter(|line| line.taps.radius() > 0).collect()
    }

    fn tap_count(&self, shape: Shape) -> f64 {
        self.lines(shape).iter().map(|line| line.len.min(2 * line.taps.radius() + 1) as f64).sum()
    }
}

impl Operator for Variance {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    fn reach(&self, iterations: u64, _traits: FieldTraits) -> Axes<usize> {
        self.properties.radius.map(|radius| radius * iterations as usize)
    }

    fn part(&self, _stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        Program::new(Self { properties: Properties { volume, ..self.properties.clone() }, ..self.clone() })
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let shape = device.shape(field);
        let slabs = Program::new(self.clone()).slabs(shape);
        [SUMS, COVERS].into_iter().try_for_each(|id| device.allocate(id, shape, slabs))?;
        for _ in 0..steps.iterations {
            for (id, channel, weights) in [
                (SUMS, Pointwise::Values, Weights::squared as fn(Line) -> _),
                (COVERS, Pointwise::Mask, Weights::plain),
            ] {
                apply(device, channel, id, [field; 2])?;
                self.lines(shape).into_iter().try_for_each(|line| pass::filter(device, id, line, weights))?;
            }
            let describe = |span| steps.describe(Span { work: Work::Kernel, ..span }, 1, shape, 1.0);
            pointwise::apply_as(device, Pointwise::Variance(self.properties.missing), field, [SUMS, COVERS], describe)?;
        }
        Ok(())
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        /// Trips through memory.
        const PASSES: f64 = 8.0;
        let speeds = site.device.speeds(false);
        speeds.kernel(site.shape.cells(), PASSES, 2.0 * self.tap_count(site.shape) * speeds.tap)
    }

    fn working_fields(&self, _on_gpu: bool, _masked: bool, _leaps_over: Option<u64>) -> f64 {
        // The sums and the covers, each with its spare.
        4.0
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, _wanted: Window) -> Vec<f64> {
        let lines = self.lines(shape);
        (0..iterations).fold(cells, |cells, _| reference::propagate(&cells, shape, &lines, self.properties.missing))
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, iterations: u64, _wanted: Window) -> f64 {
        reference::SECONDS_PER_TAP * self.tap_count(shape) * shape.cells() as f64 * iterations as f64
    }
}
