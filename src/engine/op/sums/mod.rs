//! Sums along one axis after another, in which each cell has weights of its own.
//!
//! They make the Gaussian where an axis is uneven and, with the weights squared, the variance that a Gaussian leaves.

mod cpu;
mod gpu;
pub(super) mod reference;
mod weights;

use std::ops::Range;

pub(super) use self::weights::Summand;
use super::pointwise::{self, Pointwise, apply};
use super::{
    Kernel, Line, Missing, Operator, Profile, Program, Properties, Site, Spec, Steps, Taps, UnevenTaps, Volume,
    Workload, stencil,
};
use crate::engine::device::Backend;
use crate::engine::domain::Width;
use crate::engine::request::StencilKind;
use crate::engine::{Axes, Boundary, Device, FieldId, FieldTraits, Result, Shape, Span, Window, Work, require, spans};

/// Working fields: the sums of the cells, and those of the mask.
const SUMS: FieldId = FieldId("the sums along each axis");
const COVERS: FieldId = FieldId("the covers along each axis");
const PAIRED_COVERS: FieldId = FieldId("the second filter's covers");

/// `fill` divides by a product of weights, which must be over this for `f32`.
const LEAST_FILLING_WEIGHT: f64 = 1e-30;

#[derive(Clone, Debug, PartialEq)]
pub struct Sums {
    pub taps: Axes<Taps>,
    /// In place of `taps`.
    pub uneven: Axes<Option<UnevenTaps>>,
    /// For a covariance, the second filter.
    paired: Option<Axes<Taps>>,
    /// What the cells are summed as.
    summand: Summand,
    properties: Properties,
}

/// Takes a Gaussian that goes by uneven coordinates within a slice, as in a section or a series.
pub fn build(spec: &mut Spec) -> Result<Option<Program>> {
    let request = spec.request;
    if spec.uneven.all(Option::is_none) {
        return Ok(None);
    }
    let stencil = request.stencil.unwrap_or_default();
    let other =
        if request.preserve.is_some() { "preserve".into() } else { format!("stencil={}", <&str>::from(stencil)) };
    require!(
        stencil == StencilKind::Gaussian && request.preserve.is_none(),
        "{} takes no width with a unit along an uneven axis within a slice",
        request.spell(&other)
    );
    let (taps, missing) = (spec.taps()?, request.missing.unwrap_or_default());
    Sums::mean(taps, spec.uneven.clone(), spec.flat_boundary(), missing, spec.volume.clone()).map(Some)
}

impl Sums {
    pub fn mean(
        taps: Axes<Taps>,
        uneven: Axes<Option<UnevenTaps>>,
        boundary: Axes<Boundary>,
        missing: Missing,
        volume: Option<Volume>,
    ) -> Result<Program> {
        let even = stencil::gaussian(taps.clone(), boundary, missing, None)?;
        let sums = Self::new(taps, uneven, Summand::Values, Properties { volume, ..Properties::clone(&even) });
        if missing == Missing::Fill {
            let lines = sums.lines(sums.smallest_shape());
            require!(
                lines.iter().map(Line::least).product::<f64>() > LEAST_FILLING_WEIGHT,
                "filling along an uneven axis with so large a radius needs weights too small for f32"
            );
        }
        Ok(Program::new(sums))
    }

    /// `properties` are those of the mean.
    pub fn variance(taps: Axes<Taps>, uneven: Axes<Option<UnevenTaps>>, properties: Properties) -> Program {
        let properties = Properties {
            name: Some("variance".into()),
            radius: taps.as_ref().map(Taps::radius),
            sigma: taps.as_ref().map(|taps| taps.variance().sqrt()),
            profile: Profile::Other,
            is_linear: false,
            keeps_offset: false,
            stays_in_range: false,
            ..properties
        };
        Program::new(Self::new(taps, uneven, Summand::Variances, properties))
    }

    /// Σw·u·v ÷ (Σw·Σu), where `taps` are the weights w and `paired` the weights u.
    pub fn covariance(taps: Axes<Taps>, paired: Axes<Taps>, properties: Properties) -> Program {
        let radius = taps.as_ref().zip(paired.as_ref()).map(|(own, other)| own.radius().max(other.radius()));
        let variance = Self::variance(taps, Axes::default(), properties);
        let sums = variance.downcast::<Self>().expect("a variance is made of sums").clone();
        Program::new(Self { paired: Some(paired), properties: Properties { radius, ..sums.properties }, ..sums })
    }

    /// `even` are the properties that `taps` alone give.
    fn new(taps: Axes<Taps>, uneven: Axes<Option<UnevenTaps>>, summand: Summand, even: Properties) -> Self {
        let (own, is_uniform) = (uneven.as_ref().map(Option::as_ref), uneven.all(Option::is_none));
        let properties = Properties {
            radius: own.zip(even.radius).map(|(own, radius)| own.map_or(radius, UnevenTaps::radius)),
            sigma: own.zip(even.sigma).map(|(own, sigma)| own.map_or(sigma, |own| own.sigma)),
            width: own.zip(even.width).map(|(own, width)| own.map_or(width, |own| Width::of_cells(own.sigma))),
            profile: if is_uniform { even.profile } else { Profile::Other },
            is_uniform,
            ..even
        };
        Self { taps, uneven, paired: None, summand, properties }
    }

    /// The axes that are smoothed, in a field of `shape`.
    fn lines(&self, shape: Shape) -> Vec<Line<'_>> {
        let leads = self.properties.volume.iter().flat_map(|volume| volume.lines(shape.rows));
        let extents = Axes { x: (0, shape.cols), y: (1, self.properties.slice_shape(shape).rows) };
        let axes = self.taps.as_ref().zip(self.uneven.as_ref()).zip(self.properties.boundary).zip(extents);
        let paired = self.paired.as_ref().map_or(Axes::both(None), |paired| paired.as_ref().map(Some));
        let Axes { x, y } = axes.zip(paired).map(|((((taps, uneven), boundary), (rows, len)), paired)| Line {
            paired,
            rows,
            len,
            taps,
            uneven: uneven.as_ref(),
            boundary,
        });
        leads.chain([y, x]).filter(|line| line.partner().unwrap_or(*line).radius().max(line.radius()) > 0).collect()
    }

    /// A field that will do where only the filters of the [`lines`](Self::lines) matter.
    fn smallest_shape(&self) -> Shape {
        Shape::new(self.properties.volume.as_ref().map_or(1, Volume::outer_stride), 1)
    }

    /// Whether Σw is 1 at every cell that may change, and every cell may.
    fn needs_no_covers(&self, masked: bool) -> bool {
        !masked && !self.properties.has_edge(Boundary::Fixed)
    }

    /// Whether an iteration is a single sum, which needs no working field.
    fn is_one_pass(&self, masked: bool) -> bool {
        self.needs_no_covers(masked) && self.lines(self.smallest_shape()).len() == 1
    }

    fn tap_count(&self, shape: Shape) -> f64 {
        self.lines(shape).iter().map(|line| line.span() as f64).sum()
    }
}

/// Replaces `field`, which has no missing cell, by its sums along `line`. `describe` makes its span.
pub(super) fn pass(
    device: &mut dyn Device,
    field: FieldId,
    line: Line,
    summand: Summand,
    describe: impl Fn(Span) -> Span,
) -> Result<()> {
    let (start, bytes) = (spans::now(), 2 * device.shape(field).bytes());
    let span = || describe(Span { bytes, ..Span::since(start, "sums", Work::Support) });
    match device.backend() {
        Backend::Gpu(gpu) => gpu::sum(&mut gpu.context, &mut gpu.grids[field], line, summand, span()),
        Backend::Cpu(cpu) => cpu.grids[field].pass(|source, target, _| {
            cpu::sum(source, target, line, summand)?;
            cpu.spans.push(span());
            Ok(())
        }),
    }
}

impl Operator for Sums {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let own = &self.properties;
        let traits = if own.is_uniform { traits } else { FieldTraits::ROUGHEST };
        own.radius.zip(own.sigma).map(|(radius, sigma)| own.walk(radius, sigma, iterations, traits))
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let uneven = self.uneven.as_ref().zip(stored).map(|(uneven, stored)| Some(uneven.as_ref()?.part(stored)));
        Program::new(Self { uneven, properties: Properties { volume, ..self.properties.clone() }, ..self.clone() })
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (shape, masked, rule) = (device.shape(field), steps.mode.masked, self.properties.missing);
        let (lines, flops) = (self.lines(shape), 2.0 * self.tap_count(shape));
        let describe = |span| steps.describe(Span { work: Work::Kernel, ..span }, 1, shape, flops);
        if self.is_one_pass(masked) {
            return (0..steps.iterations).try_for_each(|_| pass(device, field, lines[0], self.summand, describe));
        }
        let slabs = Program::new(self.clone()).slabs(shape);
        [SUMS, COVERS].into_iter().try_for_each(|id| device.allocate(id, shape, slabs))?;
        let sum = |device: &mut dyn Device, id, summand| {
            lines.iter().try_for_each(|&line| pass(device, id, line, summand, |span| span))
        };
        let settle =
            if self.summand == Summand::Variances { Pointwise::Variance(rule) } else { Pointwise::Settle(rule) };
        for iteration in 0..steps.iterations {
            if iteration == 0 || rule == Missing::Fill {
                apply(device, Pointwise::Mask, COVERS, [field; 2])?;
                if !self.needs_no_covers(masked) {
                    sum(device, COVERS, Summand::Mask)?;
                }
                if self.paired.is_some() && masked {
                    device.allocate(PAIRED_COVERS, shape, slabs)?;
                    apply(device, Pointwise::Mask, PAIRED_COVERS, [field; 2])?;
                    for line in lines.iter().filter_map(Line::partner) {
                        pass(device, PAIRED_COVERS, line, Summand::Mask, |span| span)?;
                    }
                    apply(device, Pointwise::GeometricMean, COVERS, [COVERS, PAIRED_COVERS])?;
                }
            }
            apply(device, Pointwise::Values, SUMS, [field; 2])?;
            sum(device, SUMS, self.summand)?;
            pointwise::apply_as(device, settle, field, [SUMS, COVERS], describe)?;
        }
        Ok(())
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        // Trips through memory, and the fields that are summed.
        let (passes, fields) = if self.is_one_pass(site.mode.masked) { (1.0, 1.0) } else { (8.0, 2.0) };
        let speeds = site.device.speeds(false);
        speeds.kernel(site.shape.cells(), passes, fields * self.tap_count(site.shape) * speeds.tap)
    }

    fn working_fields(&self, _on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        // The sums and the covers, each with its spare.
        if self.is_one_pass(masked) { 0.0 } else { 4.0 + 2.0 * f64::from(self.paired.is_some()) }
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, _wanted: Window) -> Vec<f64> {
        let (lines, rule) = (self.lines(shape), self.properties.missing);
        let power = if self.summand == Summand::Variances { 2 } else { 1 };
        (0..iterations).fold(cells, |cells, _| reference::step(&cells, shape, &lines, power, rule))
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, iterations: u64, _wanted: Window) -> f64 {
        reference::seconds(shape, &self.lines(shape)) * iterations as f64
    }

    fn holds(&self, row: usize, col: usize) -> Option<bool> {
        // Only an uneven axis knows its own length.
        let along = |(((uneven, taps), boundary), index): (((&Option<UnevenTaps>, _), _), _)| match uneven {
            Some(own) => {
                Some(Line { rows: 0, len: own.len(), taps, uneven: Some(own), paired: None, boundary }.holds(index))
            }
            None => (boundary != Boundary::Fixed || taps.radius() == 0).then_some(false),
        };
        let axes = self.uneven.as_ref().zip(self.taps.as_ref()).zip(self.properties.boundary);
        let Axes { x, y } = axes.zip(Axes { x: col, y: row }).map(along);
        Some(x? || y?)
    }
}
