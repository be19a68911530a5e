//! Any linear operator within each slice, followed by a Gaussian from one slice to the next, evenly spaced or not.
//!
//! G is the product of the two. With missing cells the values and the mask each go through it, and are divided once.

mod reference;

use std::ops::Range;

use super::pointwise::{self, Pointwise, apply};
use super::sums::Sums;
use super::{
    Credit, Kernel, Missing, Mode, Operator, Program, Properties, Site, Steps, Taps, Volume, Workload, stencil,
};
use crate::engine::{
    Axes, Boundary, Device, Field, FieldId, FieldTraits, Result, Shape, Slabs, Span, Summary, Window, Work, require,
};

/// Working fields: the volume that is being filtered, one slice of it, and G(m).
const WORK: FieldId = FieldId("a chain's sums");
const SLICE: FieldId = FieldId("a chain's slice");
const COVERS: FieldId = FieldId("a chain's covers");

#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    map: Program,
    /// The Gaussian along the leading dimensions.
    across: Program,
    /// `map` as it was prepared for each slice of the field that is loaded, where that differs.
    prepared: Vec<Option<Program>>,
}

impl Chain {
    pub fn through(map: Program, volume: Volume) -> Result<Program> {
        let name = map.name.as_deref().unwrap_or("this filter");
        require!(map.is_linear, "{name} works on one map at a time, and takes no width along a third axis");
        let none = Axes::both(Taps::identity());
        let across = match volume.is_uneven() {
            true => Sums::mean(none, Axes::default(), map.boundary, map.missing, Some(volume))?,
            false => stencil::gaussian(none, map.boundary, map.missing, Some(volume))?,
        };
        if map.profile == across.profile {
            // The map is not smoothed.
            return Ok(across);
        }
        Ok(Program::new(Self { map, across, prepared: Vec::new() }))
    }

    fn volume(&self) -> &Volume {
        self.across.volume.as_ref().expect("a chain has a volume")
    }

    fn slices(&self, shape: Shape) -> impl Iterator<Item = Window> + use<> {
        let rows = self.volume().slice_rows;
        (0..shape.rows).step_by(rows).map(move |top| Window::new(top..top + rows, 0..shape.cols))
    }

    /// Copies `slice` of `field` to where `map` can work on it.
    fn lift(&self, device: &mut dyn Device, field: FieldId, slice: Window) -> Result<()> {
        device.allocate(SLICE, slice.shape(), self.map.slabs(slice.shape()))?;
        device.copy(field, slice, SLICE, 0, 0)
    }

    /// Takes [`WORK`] through both links. If it is `masked`, each follows its own rule for missing cells.
    fn filter(&self, device: &mut dyn Device, mode: Mode, masked: bool) -> Result<()> {
        let mode = Mode { masked, ..mode };
        let step = |device: &mut dyn Device, program: &Program, field: FieldId| {
            let kernel = program.operator.kernel(Site { device, shape: device.shape(field), mode }, Kernel::Fused);
            program.operator.step(device, field, Steps { credit: Credit::Nothing, ..Steps::new(mode, kernel, 1) })
        };
        for (index, slice) in self.slices(device.shape(WORK)).enumerate() {
            self.lift(device, WORK, slice)?;
            step(device, self.prepared.get(index).and_then(Option::as_ref).unwrap_or(&self.map), SLICE)?;
            device.copy(SLICE, slice.shape().whole(), WORK, slice.row, 0)?;
        }
        step(device, &self.across, WORK)
    }

    /// Whether G(f) is divided by G(m). A map that stops at holes keeps the mask as it is, so only `across` divides.
    fn divides(&self, masked: bool) -> bool {
        masked && !self.map.stops_at_holes
    }

    /// Makes [`COVERS`] what the sums are divided by, and 0 at the cells that must not change.
    fn make_covers(&self, device: &mut dyn Device, field: FieldId, mode: Mode) -> Result<()> {
        let (shape, properties) = (device.shape(field), self.properties());
        if self.divides(mode.masked) {
            apply(device, Pointwise::Mask, WORK, [field; 2])?;
            self.filter(device, mode, false)?;
            device.copy(WORK, shape.whole(), COVERS, 0, 0)?;
            if properties.has_edge(Boundary::Zero) {
                apply(device, Pointwise::Holes, WORK, [field; 2])?;
                self.filter(device, mode, false)?;
                apply(device, Pointwise::AddOutside, COVERS, [WORK; 2])?;
            }
            // A filter's tails go further than `fill` reaches, so the links themselves say which cells turn valid.
            if properties.missing == Missing::Fill {
                device.copy(field, shape.whole(), WORK, 0, 0)?;
                self.filter(device, mode, true)?;
                apply(device, Pointwise::ZeroWhereMissing, COVERS, [WORK; 2])?;
            }
        } else {
            apply(device, Pointwise::Mask, COVERS, [field; 2])?;
        }
        if properties.has_edge(Boundary::Fixed) {
            let is_held = self.held_cells(shape);
            let held = Field::from_fn(shape, |row, col| if is_held(row, col) { f32::NAN } else { 0.0 });
            device.write(WORK, 0, held.values())?;
            apply(device, Pointwise::ZeroWhereMissing, COVERS, [WORK; 2])?;
        }
        Ok(())
    }

    /// Tells whether `fixed` holds a cell of a field of `shape`.
    fn held_cells(&self, shape: Shape) -> impl Fn(usize, usize) -> bool {
        let (slice, held_slices) = (self.across.slice_shape(shape), self.volume().held_slices(shape.rows));
        move |row, col| held_slices[row / slice.rows] || self.map.holds(slice, row % slice.rows, col)
    }
}

impl Operator for Chain {
    fn properties(&self) -> Properties {
        Properties { volume: self.across.volume.clone(), ..Properties::clone(&self.map) }
    }

    fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let is_steered_freely = traits.holes && !self.across.is_symmetric();
        self.map.operator.reach(iterations, if is_steered_freely { FieldTraits::ROUGHEST } else { traits })
    }

    fn part(&self, stored: Axes<Range<isize>>, volume: Option<Volume>) -> Program {
        let (map, across) = (self.map.operator.part(stored.clone(), None), self.across.operator.part(stored, volume));
        Program::new(Self { map, across, prepared: Vec::new() })
    }

    fn kernel(&self, _site: Site, _asked: Kernel) -> Kernel {
        Kernel::Wide
    }

    fn step(&self, device: &mut dyn Device, field: FieldId, steps: Steps) -> Result<()> {
        let (shape, mode) = (device.shape(field), steps.mode);
        let divides = self.divides(mode.masked);
        let rule = if divides { self.map.missing } else { Missing::Normalize };
        [WORK, COVERS].into_iter().try_for_each(|id| device.allocate(id, shape, Slabs::Never))?;
        for iteration in 0..steps.iterations {
            if iteration == 0 || rule == Missing::Fill {
                self.make_covers(device, field, mode)?;
            }
            if divides {
                apply(device, Pointwise::Values, WORK, [field; 2])?;
            } else {
                device.copy(field, shape.whole(), WORK, 0, 0)?;
            }
            self.filter(device, mode, mode.masked && !divides)?;
            let describe = |span| steps.describe(Span { work: Work::Kernel, ..span }, 1, shape, 1.0);
            pointwise::apply_as(device, Pointwise::Settle(rule), field, [WORK, COVERS], describe)?;
        }
        Ok(())
    }

    fn step_seconds(&self, workload: Workload) -> f64 {
        let site = Site { shape: self.across.slice_shape(workload.site.shape), ..workload.site };
        let slices = (workload.site.shape.rows / site.shape.rows) as f64;
        slices * self.map.operator.step_seconds(Workload { site, ..workload })
            + self.across.operator.step_seconds(workload)
    }

    fn working_fields(&self, on_gpu: bool, masked: bool, _leaps_over: Option<u64>) -> f64 {
        /// The sums and the covers, each with its spare.
        const OWN_FIELDS: f64 = 4.0;
        // A band has at least the slices under one result.
        let slices = self.across.leads().map(|lead| lead.len.min(2 * lead.radius() + 1)).product::<usize>();
        let of_map = (2.0 + self.map.operator.working_fields(on_gpu, masked, None)) / slices as f64;
        let across_meets_holes = masked && (self.map.stops_at_holes || self.map.missing == Missing::Fill);
        OWN_FIELDS + of_map + self.across.operator.working_fields(on_gpu, across_meets_holes, None)
    }

    fn reference(&self, cells: Vec<f64>, shape: Shape, iterations: u64, wanted: Window) -> Vec<f64> {
        let links = reference::Links { map: &self.map, across: &self.across, shape };
        links.iterate(cells, self.held_cells(shape), iterations, wanted)
    }

    fn reference_seconds(&self, shape: Shape, masked: bool, iterations: u64, wanted: Window) -> f64 {
        reference::Links { map: &self.map, across: &self.across, shape }.seconds(masked, iterations, wanted)
    }

    fn prepare(&self, device: &mut dyn Device, field: FieldId, input: &Summary) -> Result<Option<Program>> {
        let slices = self.slices(device.shape(field));
        let prepare =
            |slice| self.lift(device, field, slice).and_then(|()| self.map.operator.prepare(device, SLICE, input));
        Ok(Some(Program::new(Self { prepared: slices.map(prepare).collect::<Result<_>>()?, ..self.clone() })))
    }

    fn holds(&self, row: usize, col: usize) -> Option<bool> {
        self.map.operator.holds(row, col)
    }
}
