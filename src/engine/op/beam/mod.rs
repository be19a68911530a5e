//! Brings each plane of a sky from its own beam to one beam, with the Gaussian that makes up the difference.

mod cpu;
mod gpu;
mod weights;

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use self::weights::{Pass, passes};
use super::missing::settle;
use super::pointwise::{self, Pointwise, apply};
use super::{
    FWHM_PER_SIGMA, Kernel, Operator, Profile, Program, Properties, Site, Slices, Spec, Steps, Taps, Volume, Workload,
    stencil,
};
use crate::engine::device::Backend;
use crate::engine::domain::{Beam, Moments, Surface, Width};
use crate::engine::request::{StencilKind, TargetBeam};
use crate::engine::{
    Axes, Boundary, Device, Error, FieldId, FieldTraits, Result, Shape, Span, Window, Work, require, spans,
};

/// Working fields: G(f) and G(m).
const SUMS: FieldId = FieldId("the sums under a beam");
const COVERS: FieldId = FieldId("the covers under a beam");
/// In cells. One invocation sums a whole pass, and some drivers end a longer loop.
const MAX_SIGMA: f64 = 500.0;
/// A beam may be wider than the target by this factor, which is the rounding of its printed digits.
const ROUNDING: f64 = 1.0002;

#[derive(Clone, Debug, PartialEq)]
pub struct ToBeam {
    pub target: Beam,
    /// The second moments of the Gaussian in cells: one for all planes, or one for each.
    each: Arc<[Moments]>,
    /// Those of the plane in hand; until that is known, of the one that needs the most.
    passes: Vec<Pass>,
    properties: Properties,
}

pub fn build(spec: &mut Spec) -> Result<Option<Program>> {
    let (request, domain, option) = (spec.request, spec.domain, spec.request.spell("beam"));
    let Some(asked) = &request.beam else { return Ok(None) };
    let boundary = spec.flat_boundary();
    let unsuited = [
        (request.width_option(), request.widths().is_some()),
        ("radius", request.radius.is_some()),
        ("preserve", request.preserve.is_some()),
        ("stencil", request.stencil.unwrap_or_default() != StencilKind::Gaussian),
        ("kernel", request.kernel.is_some()),
        ("until", request.until.is_some()),
        ("boundary=fixed", !boundary.all(|&own| own != Boundary::Fixed)),
    ];
    for (other, is_given) in unsuited {
        require!(!is_given, "{option} does not go with {}", request.spell(other));
    }
    let known = Vec::from_iter(domain.beams.each.iter().flatten().copied());
    require!(
        !known.is_empty(),
        "{option} needs the input's own beam, and it has no BMAJ, nor a table of beams; a plain smoothing needs none"
    );
    let steps = domain
        .geo
        .sky_steps()
        .ok_or_else(|| Error::invalid(format!("{option} needs the size of a cell on the sky")))?;
    require!(
        matches!(domain.surface()?, Surface::Flat),
        "{option} needs cells of one size, and on this wide map they differ; give {} as an angle",
        request.spell("fwhm")
    );
    let common = || Beam::common(&known).expect("there is a beam");
    let target = if let TargetBeam::Given(beam, _) = asked { *beam } else { common() };
    require!(
        known.iter().all(|beam| beam.shortfall(target) <= ROUNDING),
        "a smoothing cannot narrow a beam to {target}; the least that can be reached is {}",
        common()
    );

    let in_cells = |beam: &Option<Beam>| beam.map_or([0.0; 3], |beam| difference(beam, target, steps));
    let each: Arc<[Moments]> = domain.beams.each.iter().map(in_cells).collect();
    let widest = *each.iter().max_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1]))).expect("there is a beam");
    require!(widest[0] + widest[1] <= MAX_SIGMA.powi(2), "{option} may add a σ of {MAX_SIGMA} cells at most");
    let radius_of = |&moments: &Moments| total_radius(&passes(moments));
    let radius =
        each.iter().map(radius_of).fold(Axes::both(0), |most, own| most.zip(own).map(|(most, own)| most.max(own)));
    let sigma = Axes { x: widest[0], y: widest[1] }.map(|variance| variance.max(0.0).sqrt());
    let plain = stencil::gaussian(Axes::both(Taps::identity()), boundary, request.missing.unwrap_or_default(), None)?;
    let properties = Properties {
        name: Some("the change of beam".into()),
        radius,
        sigma,
        width: sigma.map(Width::of_cells),
        profile: Profile::Other,
        // A filter that is narrower than a cell has some small negative weights.
        stays_in_range: false,
        is_uniform: each.len() == 1,
        is_same_in_each_slice: each.len() == 1,
        ..Properties::clone(&plain)
    };
    Ok(Some(Program::new(ToBeam { target, each, passes: passes(widest), properties })))
}

/// The moments in cells of what blurs `own` to `target`. `steps` lead from cell to cell, in degrees east and north.
fn difference(own: Beam, target: Beam, steps: Axes<[f64; 2]>) -> Moments {
    let [east, north, cross] = [0, 1, 2].map(|i| (target.moments()[i] - own.moments()[i]) / FWHM_PER_SIGMA.powi(2));
    let area = steps.x[0] * steps.y[1] - steps.x[1] * steps.y[0];
    // The columns and the rows that a degree east and a degree north make.
    let [x, y] = [[steps.y[1], -steps.y[0]], [-steps.x[1], steps.x[0]]].map(|cells| cells.map(|own| own / area));
    let moment =
        |a: [f64; 2], b: [f64; 2]| a[0] * b[0] * east + a[1] * b[1] * north + (a[0] * b[1] + a[1] * b[0]) * cross;
    [moment(x, x), moment(y, y), moment(x, y)]
}

fn total_radius(passes: &[Pass]) -> Axes<usize> {
    passes.iter().fold(Axes::both(0), |total, pass| total.zip(pass.radius()).map(|(total, own)| total + own))
}

impl ToBeam {
    fn tap_count(&self) -> f64 {
        self.passes.iter().map(|pass| pass.taps().count() as f64).sum()
    }

    /// Takes `field`, which has no missing cell, through the passes. Beyond a `zero` edge lies `outside`.
    fn filter(
        &self,
        device: &mut dyn Device,
        field: FieldId,
        outside: f32,
        describe: impl Fn(Span) -> Span,
    ) -> Result<()> {
        let (boundary, bytes) = (self.properties.boundary, 2 * device.shape(field).bytes());
        self.passes.iter().enumerate().try_for_each(|(index, pass)| {
            let start = spans::now();
            let span = || Span { bytes, ..Span::since(start, "beam", Work::Kernel) };
            let span = || if index == 0 { describe(span()) } else { span() };
            match device.backend() {
                Backend::Gpu(gpu) => gpu::sum(&mut gpu.context, &mut gpu.grids[field], pass, boundary, outside, span()),
                Backend::Cpu(cpu) => cpu.grids[field].pass(|source, target, _| {
                    cpu::sum(source, target, pass, boundary, outside).map(|()| cpu.spans.push(span()))
                }),
            }
        })
    }
}

impl Operator for ToBeam {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    fn reach(&self, iterations: u64, _traits: FieldTraits) -> Axes<usize> {
        let own = &self.properties;
        own.radius.zip(own.sigma).map(|(radius, sigma)| own.walk(radius, sigma, iterations, FieldTraits::ROUGHEST))
    }

    fn part(&self, _stored: Axes<Range<isize>>, _volume: Option<Volume>) -> Program {
        Program::new(self.clone())
    }

    fn bind(&self, slices: &Slices) -> Option<Program> {
        let own = *self.each.get(slices.first + slices.numbers[0]).filter(|_| self.each.len() > 1)?;
        Some(Program::new(Self { passes: passes(own), ..self.clone() }))
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let shape = device.shape(field);
        let describe = |span| steps.describe(span, 1, shape, 2.0 * self.tap_count());
        if !steps.mode.masked {
            return (0..steps.iterations).try_for_each(|_| self.filter(device, field, 0.0, describe));
        }
        let slabs = Program::new(self.clone()).slabs(shape);
        [SUMS, COVERS].into_iter().try_for_each(|id| device.allocate(id, shape, slabs))?;
        (0..steps.iterations).try_for_each(|_| {
            for (id, channel, outside) in [(SUMS, Pointwise::Values, 0.0), (COVERS, Pointwise::Mask, 1.0)] {
                apply(device, channel, id, [field; 2])?;
                self.filter(device, id, outside, |span| span)?;
            }
            pointwise::apply_as(device, Pointwise::Settle(self.properties.missing), field, [SUMS, COVERS], describe)
        })
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        let (speeds, fields) = (site.device.speeds(false), if site.mode.masked { 2.0 } else { 1.0 });
        speeds.kernel(site.shape.cells(), 2.0 * fields, fields * self.tap_count() * speeds.tap)
    }

    fn working_fields(&self, _on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        if masked { 4.0 } else { 0.0 }
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, _wanted: Window) -> Vec<f64> {
        let Properties { boundary, missing, .. } = self.properties;
        let filter = |cells: Vec<f64>, outside: f64| {
            self.passes.iter().fold(cells, |cells, pass| {
                let taps = Vec::from_iter(pass.taps());
                let sum = |index: usize| {
                    let term = |&(step, weight): &(Axes<isize>, f64)| {
                        let row = boundary.y.source((index / shape.cols) as isize + step.y, shape.rows);
                        let col = boundary.x.source((index % shape.cols) as isize + step.x, shape.cols);
                        weight * row.zip(col).map_or(outside, |(row, col)| cells[row * shape.cols + col])
                    };
                    taps.iter().map(term).sum()
                };
                (0..cells.len()).into_par_iter().map(sum).collect()
            })
        };
        (0..iterations).fold(cells, |cells, _| {
            let sums = filter(cells.iter().map(|&cell| if cell.is_nan() { 0.0 } else { cell }).collect(), 0.0);
            let covers = filter(cells.iter().map(|cell| f64::from(!cell.is_nan())).collect(), 1.0);
            (0..cells.len()).map(|cell| settle(missing, cells[cell], sums[cell], covers[cell].max(0.0))).collect()
        })
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, iterations: u64, _wanted: Window) -> f64 {
        10e-9 * self.tap_count() * shape.cells() as f64 * iterations as f64
    }
}
