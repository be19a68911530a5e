//! A Gaussian of the great-circle distance, weighted by area, on a grid of meridians and parallels.

mod cpu;
pub(super) mod gpu;
mod kernel;
mod nodes;
mod reference;
mod zones;

use std::ops::Range;

pub use kernel::Sphere;

use super::{
    Credit, Kernel, Leap, LeapEnd, Missing, Operator, Profile, Program, Properties, Site, Spec, Steps, Volume, Workload,
};
use crate::engine::device::Backend;
use crate::engine::domain::{Axis, Surface};
use crate::engine::request::StencilKind;
use crate::engine::{Axes, Device, Error, FieldId, FieldTraits, Result, Shape, Span, Window, Work, require, spans};

/// Weights and nodes, in copies of the field. As much again turns a field whose rows are meridians.
const WORKING_FIELDS: f64 = 2.0;

/// Takes a Gaussian whose width along the parallels is a length, unless a radius cuts it off on the grid.
pub fn build(spec: &mut Spec) -> Result<Option<Program>> {
    if spec.request.stencil.unwrap_or_default() != StencilKind::Gaussian || !spec.has_length() {
        return Ok(None);
    }
    let [sigma, diffusion] = [spec.request.width_option(), "stencil=diffusion"].map(|name| spec.request.spell(name));
    let globe = match spec.domain.surface()? {
        Surface::Globe(globe) if spec.radius.all(Option::is_none) => globe,
        Surface::Curvilinear(_) => {
            return Err(Error::invalid(format!(
                "{sigma}: on a curvilinear grid a Gaussian takes its width in cells; {diffusion} takes a length"
            )));
        }
        _ => return Ok(None),
    };
    let is_transposed = globe.eastward == Axis::Y;
    let is_even = globe.step.is_some();
    let east_west = spec.sigma.swapped_if(is_transposed).x;
    if !(globe.stretches_northward
        || east_west.is_some_and(|width| spec.is_length(width) || width.value == 0.0 && is_even))
    {
        return Ok(None);
    }
    require!(is_even, "{sigma}: the longitudes are not evenly spaced; {diffusion} takes a length on such a grid");
    let [x, y] = globe.central_cell();
    let sigma = spec.sigma_as_distance(Axes { x, y }.swapped_if(is_transposed))?;
    let closed = Axes { x: globe.circle.is_some(), y: false }.swapped_if(is_transposed);
    let sphere = Sphere::new(globe, sigma, spec.boundary(closed, spec.usual_boundary()))?;
    Ok(Some(Program::new(GreatCircle { sphere, missing: spec.request.missing.unwrap_or_default() })))
}

#[derive(Clone, Debug, PartialEq)]
pub struct GreatCircle {
    pub sphere: Sphere,
    pub missing: Missing,
}

impl Operator for GreatCircle {
    fn properties(&self) -> Properties {
        let sphere = &self.sphere;
        Properties {
            name: None,
            boundary: sphere.boundary.swapped_if(sphere.is_transposed),
            missing: self.missing,
            volume: None,
            radius: sphere.radius(),
            sigma: sphere.sigma_in_cells(),
            width: sphere.width(),
            profile: Profile::Gaussian,
            is_linear: true,
            keeps_offset: true,
            constant_gain: 1.0,
            amplification: None,
            is_same_in_each_slice: true,
            takes_scale: true,
            stays_in_range: true,
            is_uniform: false,
            can_be_cut: true,
            stops_at_holes: false,
            tolerance: [1e-3, 1e-2],
        }
    }

    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let properties = self.properties();
        // σ counts in the narrowest cells.
        properties.radius.map(|radius| properties.walk(radius, radius as f64 / Sphere::REACH, iterations, traits))
    }

    fn part(&self, stored: Axes<Range<isize>>, _volume: Option<Volume>) -> Program {
        Program::new(Self { sphere: self.sphere.part(stored), ..*self })
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (Self { sphere, missing }, shape) = (self, device.shape(field));
        let rule = steps.mode.masked.then_some(*missing);
        let describe =
            |span| steps.describe(Span { bytes: 2 * shape.bytes(), ..span }, 1, shape, sphere.flops_per_cell());
        match device.backend() {
            Backend::Cpu(cpu) => (0..steps.iterations).try_for_each(|_| {
                cpu.grids[field].pass(|source, target, cache| {
                    let weigh =
                        || Ok(spans::host_phase(&mut cpu.spans, "plan", || cpu::Summation::new(sphere, *missing)));
                    let summation = cache.get(self, weigh)?;
                    let start = spans::now();
                    summation.step(source, target, rule)?;
                    cpu.spans.push(describe(Span::since(start, "sphere", Work::Kernel)));
                    Ok(())
                })
            }),
            Backend::Gpu(gpu) => {
                let (context, grid) = (&mut gpu.context, &mut gpu.grids[field]);
                let weigh =
                    || context.aside("plan", |context| gpu::Summation::new(context, sphere, &grid.layout, *missing));
                let summation = gpu.prepared.get(self, weigh)?;
                let span = describe(Span::pending("sphere", Work::Kernel));
                (0..steps.iterations).try_for_each(|_| summation.step(context, &mut gpu.pool, grid, rule, span.clone()))
            }
        }
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        let speeds = site.device.speeds(site.mode.masked);
        speeds.kernel(site.shape.cells(), 3.0, self.sphere.flops_per_cell() * speeds.wide_tap)
    }

    fn working_fields(&self, _on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        WORKING_FIELDS * (1.0 + f64::from(self.sphere.is_transposed)) + f64::from(masked)
    }

    fn reference(&self, cells: Vec<f64>, _shape: Shape, iterations: u64, wanted: Window) -> Vec<f64> {
        reference::iterate(&cells, &self.sphere, self.missing, iterations, wanted)
    }

    fn reference_seconds(&self, _shape: Shape, masked: bool, iterations: u64, wanted: Window) -> f64 {
        reference::seconds(&self.sphere, masked, iterations, wanted)
    }

    /// Several iterations on a full globe are one wider iteration.
    fn leap(&self, workload: Workload) -> Option<Leap> {
        let (Workload { site, iterations: wanted, .. }, longest) = (workload, self.sphere.longest_leap());
        if site.mode.masked || longest.min(wanted) < 2 {
            return None;
        }
        let iterations = wanted.div_ceil(wanted.div_ceil(longest));
        let wider = Self { sphere: self.sphere.widened(iterations), ..*self };
        if let Some(gpu) = site.device.gpu() {
            let layout = gpu.layout(site.shape, Program::new(self.clone()).slabs(site.shape)).ok()?;
            if wider.sphere.radius().y > layout.widest_radius() {
                return None;
            }
        }
        Some(Leap::new(iterations, wanted, wider.step_seconds(workload), move |device, field, steps, _| {
            let steps = Steps { iterations: 1, credit: Credit::Leap(iterations), ..steps };
            wider.step(device, field, steps).map(|()| LeapEnd::Done)
        }))
    }

    #[cfg(feature = "program")]
    fn leap_is_approximate(&self, iterations: u64) -> bool {
        self.sphere.longest_leap().min(iterations) > 1
    }

    fn stacked(&self, _count: usize, _rows: usize) -> Option<Program> {
        (self.missing != Missing::Fill).then(|| Program::new(self.clone()))
    }

    fn holds(&self, row: usize, col: usize) -> Option<bool> {
        let Axes { x, y } = Axes { x: col, y: row }.swapped_if(self.sphere.is_transposed);
        Some(!self.sphere.free_cols(y).contains(&x))
    }
}
