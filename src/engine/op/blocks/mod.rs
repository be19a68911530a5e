//! The means of blocks of cells, by area. Each is left in its block's first cell, and the others turn missing.
//!
//! The field keeps its shape, so bands, ranks and the check need no case for it. `run/coarse.rs` picks the means out.

mod cpu;
mod gpu;
mod layout;

use std::ops::Range;

pub use layout::Blocks;

use super::{Kernel, Operator, Profile, Program, Properties, Site, Spec, Steps, Taps, Volume, Workload, stencil};
use crate::engine::device::Backend;
use crate::engine::domain::sizes::Sizes;
use crate::engine::domain::{Axis, Dimension, Quantity, Surface, stored_cells};
use crate::engine::text::printable;
use crate::engine::{
    Axes, Boundary, Device, Error, FieldId, FieldTraits, Missing, Result, Shape, Span, Window, Work, require, spans,
};

/// One invocation sums a block's side, and some drivers end a longer loop.
const MAX_SIDE: usize = 30_000;

/// `None` unless `spec` asks for blocks of several cells.
pub fn build(spec: &mut Spec) -> Result<Option<Blocks>> {
    let (request, domain, option) = (spec.request, spec.domain, spec.request.spell("coarsen"));
    let Some(given) = &request.coarsen else { return Ok(None) };
    let map = domain.map_beside.as_deref().unwrap_or(domain);
    let mut each = given.for_each(map).map_err(|error| Error::invalid(format!("{option} names {error}")))?;
    if domain.map_beside.is_some() {
        let side = |own: &Dimension| each[map.dimensions.iter().position(|other| other.name == own.name)?];
        each = domain.dimensions.iter().map(side).collect();
    }
    for (dimension, side) in domain.leading().iter().zip(&each) {
        let name = printable(&dimension.name);
        require!(side.is_none_or(|side| side.0 == 1), "{option} works on the map, and not along {name}");
    }
    let sides = domain.map().map(|axis| each[axis].map_or(1, |side| side.0));
    let shape = domain.shape();
    require!(
        sides.x.min(shape.cols).max(sides.y.min(shape.rows)) <= MAX_SIDE,
        "{option} may be {MAX_SIDE} cells at most"
    );
    require!(domain.geo.list.is_none(), "{option} needs a map, and this is a list of cells");
    if sides == Axes::both(1) {
        return Ok(None);
    }
    let is_cut = domain.orders()?.as_ref().zip(sides).map(|(order, side)| order.is_cut() && order.first % side != 0);
    require!(
        !is_cut.x && !is_cut.y,
        "a block of {option} would join the two edges of this basin; put its longitudes in order"
    );

    if let Surface::Globe(globe) = domain.surface()?
        && let Some(circle) = globe.circle
        && !circle.is_multiple_of(if globe.eastward == Axis::X { sides.x } else { sides.y })
    {
        spec.notices.push(format!("{option} does not divide the {circle} meridians, so the last block is narrower, and the result is no even globe"));
    }

    let mut areas = Sizes::of(domain, spec.flat_boundary())?.areas();
    for factors in [&mut areas.rows, &mut areas.cols] {
        /// The share of the largest that a cell has whose area is not known.
        const LEAST: f32 = 1e-6;
        let largest = factors.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        factors.iter_mut().for_each(|factor| *factor = (*factor / largest).max(LEAST));
    }
    let is_squared = matches!(spec.quantity(), Quantity::Noise(_));
    let plain =
        stencil::gaussian(Axes::both(Taps::identity()), Axes::both(Boundary::Reflect), Missing::Normalize, None)?;
    let properties = Properties {
        name: Some("block means".into()),
        radius: sides.zip(shape.into()).map(|(side, len)| side.min(len) - 1),
        profile: Profile::Other,
        is_linear: false,
        keeps_offset: !is_squared,
        stays_in_range: !is_squared,
        is_uniform: false,
        ..Properties::clone(&plain)
    };
    let counts = Axes::from(shape).map(|len| vec![0; len]);
    Ok(Some(Blocks { sides, counts, areas, is_squared, properties }.within(shape.whole())))
}

impl Blocks {
    /// For the `stored` columns and rows.
    pub fn cut(&self, stored: Axes<Range<isize>>) -> Self {
        let cells = stored.zip(self.counts.as_ref()).map(|(stored, counts)| stored_cells(stored, counts.len()));
        let counts = cells.as_ref().zip(self.counts.as_ref()).map(|(cells, counts)| {
            cells.iter().enumerate().map(|(place, &cell)| counts[cell].min((cells.len() - place) as u32)).collect()
        });
        Self { counts, areas: self.areas.pick(&cells), properties: self.properties.clone(), ..*self }
    }
}

impl Operator for Blocks {
    fn properties(&self) -> Properties {
        self.properties.clone()
    }

    fn reach(&self, _iterations: u64, _traits: FieldTraits) -> Axes<usize> {
        self.properties.radius
    }

    fn part(&self, stored: Axes<Range<isize>>, _volume: Option<Volume>) -> Program {
        Program::new(self.cut(stored))
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (start, shape) = (spans::now(), device.shape(field));
        let describe = |span| steps.describe(Span { bytes: 2 * shape.bytes(), ..span }, 1, shape, 4.0);
        match device.backend() {
            Backend::Cpu(cpu) => cpu.grids[field].pass(|source, target, _| {
                cpu::step(self, source, target)?;
                cpu.spans.push(describe(Span::since(start, "block means", Work::Kernel)));
                Ok(())
            }),
            Backend::Gpu(gpu) => gpu::step(
                self,
                &mut gpu.context,
                &mut gpu.grids[field],
                describe(Span::pending("block means", Work::Kernel)),
            ),
        }
    }

    fn step_seconds(&self, Workload { site, .. }: Workload) -> f64 {
        site.device.speeds(false).kernel(site.shape.cells(), 1.0, 0.0)
    }

    fn working_fields(&self, on_gpu: bool, _masked: bool, _leaps_over: Option<u64>) -> f64 {
        f64::from(self.areas.pitch > 0) + if on_gpu { 2.0 } else { 0.0 }
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, _iterations: u64, _wanted: Window) -> Vec<f64> {
        let power = if self.is_squared { 2 } else { 1 };
        let mean = |index: usize| {
            let (top, left, mut sum, mut cover) = (index / shape.cols, index % shape.cols, 0.0, 0.0_f64);
            for row in top..top + self.counts.y[top] as usize {
                for col in left..left + self.counts.x[left] as usize {
                    let (cell, area) = (cells[row * shape.cols + col], self.areas.at(row, col));
                    if !cell.is_nan() {
                        sum += area.powi(power) * cell;
                        cover += area;
                    }
                }
            }
            sum / cover.powi(power)
        };
        (0..cells.len()).map(mean).collect()
    }

    fn reference_seconds(&self, shape: Shape, _masked: bool, _iterations: u64, _wanted: Window) -> f64 {
        20e-9 * shape.cells() as f64
    }
}
