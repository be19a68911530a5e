//! The bilateral filter: a Gaussian whose weights also fall with the difference in value, so that steps stay sharp.

mod cpu;
mod gpu;
mod reference;
#[cfg(test)]
mod tests;
mod weights;

use std::ops::Range;

use self::weights::Bilateral;
use super::{Kernel, Missing, Operator, Profile, Program, Properties, Site, Spec, Steps, Volume, Workload, stencil};
use crate::engine::device::{Backend, Device, FieldId};
use crate::engine::domain::Surface;
use crate::engine::request::StencilKind;
use crate::engine::text::number;
use crate::engine::{Axes, FieldTraits, Result, Shape, Span, Window, Work, require, spans};

/// The work grows with the square of the radius, since the weights are not separable.
const MAX_RADIUS: usize = 100;
/// A difference, its square, a power of two, and two sums.
const FLOPS_PER_TAP: f64 = 7.0;
/// The same in the taps of a linear filter. A power of two takes most of the time.
const COST_PER_TAP: f64 = 8.0;

pub fn build(spec: &mut Spec) -> Result<Option<Program>> {
    let request = spec.request;
    let Some(height) = request.preserve else { return Ok(None) };
    let [preserve, gaussian, normalize] =
        ["preserve", "stencil=gaussian", "missing=normalize"].map(|name| request.spell(name));
    require!(request.stencil.unwrap_or_default() == StencilKind::Gaussian, "{preserve} goes only with {gaussian}");
    require!(request.missing.unwrap_or_default() == Missing::Normalize, "{preserve} goes only with {normalize}");
    require!(request.kernel.is_none(), "{preserve} does not go with {}", request.spell("kernel"));
    require!(spec.volume.is_none(), "{preserve} works on one map at a time, and takes no width along a third axis");
    require!(
        !spec.has_length() || !matches!(spec.domain.surface()?, Surface::Globe(_) | Surface::Curvilinear(_)),
        "{preserve} needs a flat map, and the cells of this grid differ in size; give the width in cells"
    );
    let taps = spec.taps()?;
    require!(
        taps.all(|taps| taps.radius() <= MAX_RADIUS),
        "with {preserve} the radius may be {MAX_RADIUS} cells at most (σ {} by default); run more iterations",
        MAX_RADIUS / 4
    );
    let gaussian = stencil::gaussian(taps.clone(), spec.flat_boundary(), Missing::Normalize, None)?;
    let properties = Properties {
        name: Some(format!("bilateral (preserve {})", number(height, 6))),
        profile: Profile::Other,
        is_linear: false,
        ..Properties::clone(&gaussian)
    };
    Ok(Some(Program::new(Bilateral { taps, height, properties })))
}

impl Operator for Bilateral {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let own = &self.properties;
        own.radius.zip(own.sigma).map(|(radius, sigma)| own.walk(radius, sigma, iterations, traits))
    }

    fn part(&self, _stored: Axes<Range<isize>>, _volume: Option<Volume>) -> Program {
        Program::new(self.clone())
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Tiled
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (shape, exponents) = (device.shape(field), self.exponents(steps.mode));
        let describe = |span| {
            steps.describe(Span { bytes: 2 * shape.bytes(), ..span }, 1, shape, FLOPS_PER_TAP * self.tap_count())
        };
        match device.backend() {
            Backend::Cpu(cpu) => (0..steps.iterations).try_for_each(|_| {
                cpu.grids[field].pass(|source, target, _| {
                    let start = spans::now();
                    cpu::step(source, target, &self.properties, exponents)?;
                    cpu.spans.push(describe(Span::since(start, "bilateral", Work::Kernel)));
                    Ok(())
                })
            }),
            Backend::Gpu(gpu) => (0..steps.iterations).try_for_each(|_| {
                let span = describe(Span::pending("bilateral", Work::Kernel));
                gpu::step(&mut gpu.context, &mut gpu.grids[field], &self.properties, exponents, span)
            }),
        }
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        // Missing cells cost nothing more.
        let speeds = site.device.speeds(false);
        speeds.kernel(site.shape.cells(), 1.0, self.tap_count() * COST_PER_TAP * speeds.tap)
    }

    fn working_fields(&self, _on_gpu: bool, _masked: bool, _leaps_over: Option<u64>) -> f64 {
        0.0
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, wanted: Window) -> Vec<f64> {
        let window = |iteration| if iteration == iterations { wanted } else { shape.whole() };
        (1..=iterations).fold(cells, |cells, iteration| reference::step(self, &cells, shape, window(iteration)))
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, iterations: u64, wanted: Window) -> f64 {
        let cells = wanted.shape().cells() as f64 + iterations.saturating_sub(1) as f64 * shape.cells() as f64;
        cells * self.tap_count() * reference::SECONDS_PER_TAP
    }
}
