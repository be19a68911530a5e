//! Diffusion between neighbouring cells: one iteration is exp(σ²Δ/2), summed as a Chebyshev series.

mod cpu;
mod faces;
pub(super) mod gpu;
mod reference;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

pub use faces::Diffusion;

use super::{
    Kernel, Leap, LeapEnd, Missing, Operator, Profile, Program, Properties, SeriesWatch, Site, Spec, Steps, Taps,
    Volume, Workload,
};
use crate::engine::device::Backend;
use crate::engine::device::cpu::tasks::uninterrupted;
use crate::engine::domain::{Component, Metric, Quantity, Width};
use crate::engine::request::StencilKind;
use crate::engine::schedule::series::expand;
use crate::engine::{
    Axes, Boundary, Device, Field, FieldId, FieldTraits, Result, Shape, Span, Summary, Term, Window, Work, require,
    spans,
};

/// Two fluxes, their sum, and the recurrence.
const FLOPS_PER_TERM: f64 = 13.0;

pub fn build(spec: &mut Spec) -> Result<Option<Program>> {
    let request = spec.request;
    if request.stencil != Some(StencilKind::Diffusion) {
        return Ok(None);
    }
    let missing = request.missing.unwrap_or_default();
    require!(spec.radius.all(Option::is_none), "diffusion is not cut off: leave out {}", request.spell("radius"));
    require!(missing != Missing::Fill, "diffusion never enters a missing cell, so it cannot fill one");
    let measured = if spec.has_length() { spec.domain.metric()? } else { None };
    let (metric, sigma) = match measured {
        Some((metric, notices)) => {
            spec.notices.extend(notices.iter().cloned());
            let [x, y] = metric.cell;
            (Arc::clone(metric), spec.sigma_as_distance(Axes { x, y })?)
        }
        None => (Arc::new(Metric::unit()), spec.sigma_in_cells()?.map(|sigma| sigma.unwrap_or(Taps::STANDARD_SIGMA))),
    };
    let [x, y] = metric.joins.overlap.map(|overlap| overlap.is_some());
    let boundary =
        spec.boundary(if measured.is_some() { Axes { x, y } } else { spec.domain.closed() }, Boundary::Reflect);
    let diffusion = Diffusion::new(metric, sigma, boundary, missing)?;
    // With its partner it is turned into Cartesian components, which keep their sign.
    let is_lone_component = matches!(spec.quantity(), Quantity::Component(Component { follows_grid: true, .. }))
        && !spec.domain.has_partner;
    Ok(Some(Program::new(if is_lone_component { diffusion.of_component() } else { diffusion })))
}

impl Diffusion {
    /// The series that make `time` iterations, one after the other. σ²Δ/2 takes the place of P − 1.
    ///
    /// In a small pool the rounding of a long series adds up: that of large changes, where the field is rough,
    /// and that of tiny ones, which roughens it. So a far shorter series comes before and after.
    fn stages(&self, time: f64) -> Vec<Vec<Term>> {
        const MOST_TERMS_ALONE: f64 = 500.0;
        /// It takes a 32nd as many terms.
        const SHARE_OF_THE_SHORTER: f64 = 1.0 / 1024.0;
        let count = self.term_count(time);
        let shorter = if count > MOST_TERMS_ALONE { time * SHARE_OF_THE_SHORTER } else { 0.0 };
        let own = time - 2.0 * shorter;
        let terms = expand(self.stiffness / 2.0, 2 * count as usize + 8, |decay| (-decay * own).exp());
        let around = if shorter > 0.0 { self.stages(shorter) } else { Vec::new() };
        [around.clone(), vec![if terms.is_empty() { vec![Term::IDLE] } else { terms }], around].concat()
    }

    /// Sums `stages` on `field`. `describe` adds to a span what they count as, given their flops for each cell.
    fn sum(
        &self,
        device: &mut dyn Device,
        field: FieldId,
        stages: &[Vec<Term>],
        describe: impl Fn(Span, f64) -> Span,
        watch: SeriesWatch,
    ) -> Result<LeapEnd> {
        let (start, shape) = (spans::now(), device.shape(field));
        let flops = FLOPS_PER_TERM * stages.iter().map(Vec::len).sum::<usize>() as f64;
        match device.backend() {
            Backend::Cpu(cpu) => {
                let end = cpu.grids[field].pass(|source, target, cache| {
                    Ok(cache.get(self, || cpu::Diffuser::new(self, shape))?.sum(source, target, stages, watch))
                })?;
                let calls = cpu::passes(stages).count() as u64;
                let bytes = gpu::FIELDS_MOVED * calls * shape.bytes();
                cpu.spans.push(describe(Span { calls, bytes, ..Span::since(start, "diffusion", Work::Kernel) }, flops));
                Ok(end)
            }
            Backend::Gpu(gpu) => {
                let (context, grid) = (&mut gpu.context, &mut gpu.grids[field]);
                let prepare = || gpu::Diffuser::new(context, self, &grid.layout);
                let diffuser = gpu.prepared.get(&(self.clone(), shape), prepare)?;
                diffuser.sum(context, grid, stages, &describe(Span::pending("diffusion", Work::Kernel), flops), watch)
            }
        }
    }

    /// Expected seconds for one series of `iterations`.
    fn seconds(&self, site: Site, iterations: u64) -> f64 {
        /// Terms in a pass, which moves three fields each way, and what each costs in weights.
        const DEPTH: f64 = 8.0;
        const TAPS: f64 = 12.0;
        let (speeds, cells) = (site.device.speeds(site.mode.masked), site.shape.cells());
        let passes = self.term_count(iterations as f64) / DEPTH;
        speeds.kernel(cells, 1.0, 0.0) + passes * speeds.kernel(cells, 3.0, DEPTH * TAPS * speeds.tap)
    }
}

impl Operator for Diffusion {
    fn properties(&self) -> Properties {
        let (sigma, distance) = (self.sigma_in_cells(), self.distance());
        Properties {
            name: Some("diffusion".into()),
            boundary: self.boundary,
            missing: self.missing,
            volume: None,
            radius: self.halo(1),
            sigma,
            width: distance.unwrap_or(sigma.map(Width::of_cells)),
            profile: Profile::Gaussian,
            is_linear: true,
            keeps_offset: !self.joins.negates,
            constant_gain: 1.0,
            amplification: None,
            is_same_in_each_slice: true,
            takes_scale: true,
            stays_in_range: !self.joins.negates,
            is_uniform: distance.is_none(),
            can_be_cut: true,
            stops_at_holes: true,
            tolerance: [1e-4; 2],
        }
    }

    fn reach(&self, iterations: u64, _traits: FieldTraits) -> Axes<usize> {
        self.halo(iterations)
    }

    fn part(&self, stored: Axes<Range<isize>>, _volume: Option<Volume>) -> Program {
        Program::new(self.cropped(stored))
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Fused
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (stages, shape) = (self.stages(1.0), device.shape(field));
        let describe = |span, flops| steps.describe(span, 1, shape, flops);
        let watch = &mut |_| uninterrupted().map_or(ControlFlow::Break(()), ControlFlow::Continue);
        for _ in 0..steps.iterations {
            self.sum(device, field, &stages, describe, watch)?;
            uninterrupted()?;
        }
        Ok(())
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        self.seconds(site, 1) + site.device.speeds(site.mode.masked).launch
    }

    fn working_fields(&self, _on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        /// Two terms, each with its change.
        const SERIES_FIELDS: f64 = 4.0;
        const FACE_FIELDS: f64 = 3.0;
        SERIES_FIELDS + f64::from(masked) + if self.is_curvilinear() { FACE_FIELDS } else { 0.0 }
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, _wanted: Window) -> Vec<f64> {
        reference::diffuse(&cells, shape, self, iterations)
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, iterations: u64, _wanted: Window) -> f64 {
        reference::seconds(self, iterations, shape.cells())
    }

    /// A tripolar grid hides its tiniest cells under land, where they need not slow the series.
    fn prepare(&self, device: &mut dyn Device, field: FieldId, _input: &Summary) -> Result<Option<Program>> {
        if !self.is_curvilinear() {
            return Ok(None);
        }
        let mut cells = Field::zeros(device.shape(field))?;
        device.read(field, cells.shape().whole(), cells.values_mut())?;
        Ok(Some(Program::new(self.on_valid_cells(&cells)?)))
    }

    /// Even one iteration is better made as a leap, which can be cancelled.
    fn leap(&self, Workload { site, iterations: wanted, patience, .. }: Workload) -> Option<Leap> {
        /// Rounding grows with the terms of one series.
        const MOST_TERMS: f64 = 20_000.0;
        let is_short = |iterations: u64| self.term_count(iterations as f64) <= MOST_TERMS || iterations == 1;
        let mut lengths = (0..u64::BITS).map(|halvings| wanted.div_ceil(1 << halvings));
        let iterations = lengths.find(|&each| is_short(each) && self.seconds(site, each) <= patience)?;
        let diffusion = self.clone();
        Some(Leap::new(iterations, wanted, self.seconds(site, iterations), move |device, field, _, watch| {
            let cells = device.shape(field).cells() as f64;
            let describe = |span, flops: f64| Span { leap: true, iterations, flops: (flops * cells) as u64, ..span };
            diffusion.sum(device, field, &diffusion.stages(iterations as f64), describe, watch)
        }))
    }

    /// A slab's halos are brought up to date after each pass, so the least that a GPU keeps is enough.
    fn launch_halo(&self, _shape: Shape) -> Option<usize> {
        (!self.uncuttable().y).then_some(0)
    }
}
