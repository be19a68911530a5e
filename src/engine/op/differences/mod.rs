//! The gradient, the slope and the Laplacian of a field, from the differences between neighbouring cells.

mod cpu;
mod gpu;
mod measure;
mod reference;
mod stencil;

use std::ops::Range;

pub use measure::Measure;

use self::stencil::{Depth, Differences, Form};
use super::{Kernel, Lead, Operator, Profile, Program, Properties, Site, Spec, Steps, Taps, Volume, Workload};
use crate::engine::device::Backend;
use crate::engine::domain::sizes::{self, Neighbours, Sizes};
use crate::engine::domain::{Axis, Dimension, Surface, Table, metres_per, stored_cells};
use crate::engine::request::Product;
use crate::engine::text::printable;
use crate::engine::{Axes, Boundary, Device, FieldId, FieldTraits, Missing, Result, Shape, Span, Window, Work, spans};

const FLOPS_PER_CELL: f64 = 16.0;

/// The program for the result that `spec` asks for, and what that measures; `None` if it is no derivative.
/// `smoothed` are the leading dimensions that the steps before it smooth along.
pub fn build(spec: &mut Spec, smoothed: &[&Lead]) -> Result<Option<(Program, Measure)>> {
    let (domain, boundary) = (spec.domain, spec.flat_boundary());
    let Some(measure) = Measure::of(spec)? else { return Ok(None) };
    let form = match measure.product {
        Product::Laplacian => Form::Laplacian,
        Product::Slope => Form::Slope { per_height: measure.height_in_lengths(spec)? as f32 },
        _ => Form::Gradient,
    };
    let sizes =
        if measure.metres.is_some() { Sizes::of(domain, boundary)? } else { Sizes::in_cells(domain, boundary)? };
    let metres = measure.metres.unwrap_or(1.0);
    let mut factors = Axis::BOTH.map(|axis| match form {
        Form::Laplacian => {
            let areas = sizes.areas();
            sizes.faces(axis).map(|faces| times(faces.over(&areas), metres * metres))
        }
        _ => sizes.distances(axis).map(|distances| times(distances, metres.recip())),
    });
    // An axis of one cell has no differences, and takes no cell's gradient away.
    for (tables, len) in [(&mut factors.x, sizes.shape().cols), (&mut factors.y, sizes.shape().rows)] {
        if len == 1 {
            tables.iter_mut().flat_map(|table| table.rows.iter_mut().chain(&mut table.cols)).for_each(|own| *own = 1.0);
        }
    }

    let (mut leads, mut depths) = (Vec::new(), Vec::new());
    let widths = spec.request.widths().map(|widths| widths.for_each(domain)).transpose()?.unwrap_or_default();
    for (axis, dimension) in domain.leading().iter().enumerate() {
        let lead = smoothed.iter().find(|lead| lead.name == dimension.name);
        // A width counts even where it is too small to reach the next slice.
        let has_width = matches!(widths.get(axis), Some(Some(Some(width))) if width.value > 0.0);
        let boundary = lead.map_or(Boundary::Reflect, |lead| lead.boundary);
        let counts = dimension.len > 1 && (lead.is_some() || has_width);
        let depth = if counts { depth(spec, dimension, boundary, &measure, form) } else { None };
        leads.push(Lead::reaching(&dimension.name, dimension.len, depth.is_some().into(), boundary));
        depths.push(depth);
    }
    let volume = Volume::new(domain.shape().rows, leads);
    let depths = depths.split_off(depths.len() - volume.as_ref().map_or(0, |volume| volume.leads.len()));

    let usual = factors.as_ref().map(|[_, after]| after.usual());
    let amplification = match form {
        Form::Laplacian => 4.0 * (usual.x + usual.y),
        Form::Gradient => 2.0 * usual.x.recip().hypot(usual.y.recip()),
        Form::Slope { per_height } => f64::from(2.0 * per_height).to_degrees() * usual.x.recip().hypot(usual.y.recip()),
    };
    let plain = super::stencil::gaussian(Axes::both(Taps::identity()), boundary, Missing::Normalize, None)?;
    let properties = Properties {
        name: Some(<&str>::from(measure.product).into()),
        boundary: boundary.map(|own| if own == Boundary::Wrap { own } else { Boundary::Reflect }),
        radius: Axes::both(1),
        profile: Profile::Other,
        is_linear: false,
        constant_gain: 0.0,
        amplification: Some(amplification),
        stays_in_range: false,
        is_uniform: false,
        is_same_in_each_slice: volume.is_none(),
        volume,
        ..Properties::clone(&plain)
    };
    let skews = sizes.poles().filter(|_| form == Form::Laplacian).unwrap_or_else(|| sizes.skews());
    let is_closed = matches!(domain.surface()?, Surface::Globe(globe) if globe.circle.is_some() && globe.poles == [true; 2] && !globe.is_sky);
    let differences = Differences { form, factors, skews, is_closed, neighbours: sizes.neighbours, depths, properties };
    Ok(Some((Program::new(differences), measure)))
}

fn times(mut table: Table, factor: f64) -> Table {
    table.rows.iter_mut().for_each(|own| *own = (f64::from(*own) * factor) as f32);
    table
}

/// The factors along a smoothed leading `dimension`, if it is measured as the map is.
fn depth(spec: &mut Spec, dimension: &Dimension, boundary: Boundary, measure: &Measure, form: Form) -> Option<Depth> {
    let is_other = dimension.is_colour || dimension.is_no_depth || Dimension::is_named_as_time(&dimension.name);
    let length = dimension.spacing.as_ref().and_then(|spacing| Some(spacing.step * metres_per(&spacing.unit)?));
    let is_bare = dimension.spacing.as_ref().is_none_or(|spacing| spacing.unit.is_empty());
    let step = match (length, measure.metres) {
        _ if is_other || length.is_none() && !is_bare => return None,
        (Some(length), Some(metres)) if dimension.uneven().is_none_or(|own| own.first_out_of_order().is_none()) => {
            length / metres
        }
        (None, None) => 1.0,
        _ => {
            let (name, product) = (printable(&dimension.name), <&str>::from(measure.product));
            spec.notices
                .push(format!("{name} and the map have no unit of length in common, so the {product} is the map's"));
            return None;
        }
    };
    let positions = dimension.uneven().filter(|_| length.is_some()).map(|uneven| &uneven.positions);
    let after = |slice: usize| step * positions.map_or(1.0, |positions| positions[slice + 1] - positions[slice]);
    let steps = sizes::steps(&sizes::in_line(dimension.len, boundary == Boundary::Wrap), after);
    let extents = sizes::extents(&steps);
    let factor = |(step, extent): (f64, &f64)| match form {
        Form::Laplacian if step > 0.0 => (step * extent).recip() as f32,
        _ => step as f32,
    };
    Some(steps.map(|steps| steps.into_iter().zip(&extents).map(factor).collect()))
}

impl Operator for Differences {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    /// An axis that is stored out of order cannot be cut.
    fn reach(&self, _iterations: u64, _traits: FieldTraits) -> Axes<usize> {
        self.neighbours.as_ref().map(|[before, after]| {
            let len = before.len();
            let is_near = |(cell, &other): (usize, &usize)| [0, 1, len - 1].contains(&cell.abs_diff(other));
            let is_in_order = before.iter().enumerate().chain(after.iter().enumerate()).all(is_near);
            let has_seam = after[len - 1] == 0 && after.iter().enumerate().any(|(cell, &other)| cell == other);
            if is_in_order && (!has_seam || len == 1) { 1 } else { len }
        })
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let cells =
            stored.clone().zip(self.neighbours.as_ref()).map(|(stored, own)| stored_cells(stored, own[0].len()));
        // Where it is cut, a part has the edges of the whole, as the smoothing has that it commutes with.
        let in_line = |len: usize, boundary: Boundary| sizes::in_line(len, boundary == Boundary::Wrap);
        let cut = |((stored, boundary), own): ((Range<isize>, Boundary), &Neighbours)| {
            if stored == (0..own[0].len() as isize) { own.clone() } else { in_line(stored.len(), boundary) }
        };
        let depth = |(depth, lead): (&Option<Depth>, &Lead)| {
            let (depth, neighbours) = (depth.as_ref()?, in_line(lead.len, lead.boundary));
            let slices = stored_cells(lead.stored(), depth[0].len());
            Some([0, 1].map(|side| {
                let factor = |place| if neighbours[side][place] == place { 0.0 } else { depth[side][slices[place]] };
                (0..lead.len).map(factor).collect()
            }))
        };
        Program::new(Self {
            form: self.form,
            is_closed: self.is_closed,
            neighbours: stored.zip(self.properties.boundary).zip(self.neighbours.as_ref()).map(cut),
            factors: self.factors.as_ref().map(|tables| tables.each_ref().map(|table| table.pick(&cells))),
            skews: self.skews.pick(&cells),
            depths: self.depths.iter().zip(volume.iter().flat_map(|volume| &volume.leads)).map(depth).collect(),
            properties: Properties { volume, ..self.properties.clone() },
        })
    }

    /// On an even grid the Laplacian is a convolution too, with edges that reflect or wrap. On a closed globe it and the
    /// sphere's Gaussian are each the same however the globe is turned.
    fn ahead_of(&self, others: &[&Properties]) -> Option<Program> {
        let is_even = |sides: [&Vec<f32>; 2]| {
            let mut factors = sides.into_iter().flatten().filter(|&&factor| factor > 0.0);
            factors.next().is_none_or(|first| factors.all(|factor| factor == first))
        };
        let is_even_map = self.factors.all(|[before, after]| {
            before.pitch == 0 && is_even([&before.rows, &after.rows]) && is_even([&before.cols, &after.cols])
        });
        let has_its_edges = |lead: &Lead| matches!(lead.boundary, Boundary::Reflect | Boundary::Wrap);
        let commutes = |other: &&Properties| {
            let is_alike = match other.profile {
                Profile::Separable(_) => is_even_map && other.is_uniform && other.boundary == self.properties.boundary,
                // Diffusion, which has a name, is not exact enough for the large differences next to a pole.
                Profile::Gaussian => {
                    self.is_closed && other.name.is_none() && !other.boundary.all(|own| *own != Boundary::Wrap)
                }
                Profile::Other => false,
            };
            is_alike && other.is_linear && other.leads().all(|lead| lead.uneven.is_none() && has_its_edges(lead))
        };
        let is_first = self.form == Form::Laplacian
            && self.depths.iter().flatten().all(|depth| is_even(depth.each_ref()))
            && others.iter().all(commutes);
        // The smoothing puts a pole's slivers together.
        is_first.then(|| Program::new(Self { skews: times(self.skews.clone(), 0.0), ..self.clone() }))
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (start, shape, scales) = (spans::now(), device.shape(field), self.scales(steps.mode));
        let describe = |span| steps.describe(Span { bytes: 2 * shape.bytes(), ..span }, 1, shape, FLOPS_PER_CELL);
        match device.backend() {
            Backend::Cpu(cpu) => cpu.grids[field].pass(|source, target, _| {
                cpu::step(self, source, target, scales)?;
                cpu.spans.push(describe(Span::since(start, "differences", Work::Kernel)));
                Ok(())
            }),
            Backend::Gpu(gpu) => {
                let span = describe(Span::pending("differences", Work::Kernel));
                gpu::step(self, &mut gpu.context, &mut gpu.grids[field], scales, span)
            }
        }
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        let speeds = site.device.speeds(false);
        speeds.kernel(site.shape.cells(), 1.0, FLOPS_PER_CELL * speeds.tap)
    }

    fn working_fields(&self, _on_gpu: bool, _masked: bool, _leaps_over: Option<u64>) -> f64 {
        /// Four factors and the skew.
        const TABLES: f64 = 5.0;
        if self.skews.pitch > 0 { TABLES } else { 0.0 }
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, _iterations: u64, _wanted: Window) -> Vec<f64> {
        reference::step(self, &cells, shape)
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, _iterations: u64, _wanted: Window) -> f64 {
        reference::SECONDS_PER_CELL * shape.cells() as f64
    }

    fn launch_halo(&self, _shape: Shape) -> Option<usize> {
        Some(self.reach(1, FieldTraits::ROUGHEST).y)
    }
}
