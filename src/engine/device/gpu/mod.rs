//! The GPU, through wgpu. No other module names wgpu.

mod adapters;
mod along;
mod buffer;
pub mod ceilings;
mod context;
mod fused;
mod grid;
mod hillshade;
mod kernel;
mod layout;
mod overrides;
mod pipeline;
mod pool;
mod reduce;
mod shaders;
mod step;
#[cfg(test)]
mod tests;
mod timer;
mod transfer;
mod trial;
mod tuning;
mod two_grid;
mod visible;
mod wide;

use std::{collections::HashSet, ops::Range};

pub use adapters::{adapters, wrap_loading};
pub use overrides::Overrides;
pub use visible::VISIBILITY_VARIABLES;

use self::{context::Context, fused::Fused, grid::Grid, layout::Layout, pool::Pool, tuning::Tuning, wide::Wide};
use super::{Device, DeviceInfo, DeviceKind, FieldId, Kernel, Setup, Steps, fields::Fields};
use crate::engine::{
    Error, ErrorKind, Result,
    field::{Field, Relief, Shape, Summary, Window},
    operator::{
        Operator, Stencil,
        leap::{Costs, Filter, Form},
    },
    spans::{Span, Work},
};

/// What a card is taken to be when it has no room to be measured.
const UNMEASURED_SLOWDOWN: f64 = 16.0;

pub struct Gpu {
    info: DeviceInfo,
    grids: Fields<Grid>,
    pool: Pool,
    /// `None` once no variant of `fused` can be trusted.
    tuning: Option<Tuning>,
    /// The variants of `fused` that have passed their trial.
    trusted: HashSet<String>,
    /// `None` for a software adapter, which is not like a slower card.
    slowdown: Option<f64>,
    notices: Vec<String>,
    context: Context,
}

impl Gpu {
    pub fn open(info: &DeviceInfo, overrides: Overrides) -> Result<Self> {
        let mut context = Context::open(info, overrides)?;
        let slowdown = match context.overrides.slowdown {
            None if info.kind == DeviceKind::Software => None,
            None => match context.aside("measure device", trial::slowdown) {
                Err(error) if error.kind() == ErrorKind::OutOfDeviceMemory => Some(UNMEASURED_SLOWDOWN),
                measured => Some(measured?),
            },
            given => given,
        };
        Ok(Self {
            info: info.clone(),
            grids: Fields::default(),
            pool: Pool::default(),
            tuning: Some(context.tuning()),
            trusted: HashSet::new(),
            slowdown,
            notices: Vec::new(),
            context,
        })
    }

    fn layout(&self, shape: Shape, operator: &Operator) -> Result<Layout> {
        let halo = fused::MAX_LAG.max(operator.radius().y);
        let max_own = self.context.overrides.slab_rows.unwrap_or(usize::MAX);
        Layout::new(shape, operator.boundary.y, halo, self.context.max_buffer_bytes(), max_own).ok_or_else(|| {
            Error::unsupported(&format!("one of its buffers does not hold enough rows of a {shape} field"))
        })
    }

    fn fused(&self, setup: &Setup) -> Option<Fused> {
        Fused::new(self.tuning?, setup)
    }

    /// The fused kernel for `steps`, once each variant that they need has been right on a tiny field.
    /// Drivers differ most in what that kernel rests on, so a wrong one gives way to a plainer one.
    fn trusted_fused(&mut self, steps: Steps) -> Result<Option<Fused>> {
        let Some(fused) = self.fused(steps.setup) else { return Ok(None) };
        for (levels, _) in step::passes(steps.iterations, fused.depth as u64) {
            let variant = format!("{:?}", fused.shader(levels as usize));
            if self.trusted.contains(&variant) {
                continue;
            }
            if !self.context.aside("try kernel", |context| trial::is_right(context, &fused, steps.setup, levels))? {
                self.tuning = self.tuning.and_then(Tuning::step_down);
                let instead = if self.tuning.is_some() { "one without subgroups" } else { "the tiled one" };
                let name = &self.info.name;
                self.notices.push(format!("the fused kernel is wrong on {name}, so {instead} does its work"));
                return self.trusted_fused(steps);
            }
            self.trusted.insert(variant);
        }
        Ok(Some(fused))
    }
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&mut self, shape: Shape, operator: &Operator) -> Result<FieldId> {
        let layout = self.layout(shape, operator)?;
        Ok(self.grids.insert(Grid::new(&mut self.context, layout)?))
    }

    fn free(&mut self, field: FieldId) -> Result<()> {
        self.grids.remove(field);
        // Its buffers are freed only once the work on them is done.
        self.context.finish()
    }

    fn clear(&mut self) {
        self.grids.clear();
        self.pool = Pool::default();
        // A failure here is remembered, and the next call reports it.
        let _ = self.context.finish();
    }

    fn hand_over(&mut self, field: FieldId, values: Field) -> Result<Option<Field>> {
        self.write(field, 0, values.values()).map(|()| Some(values))
    }

    fn take_back(&mut self, field: FieldId, room: Option<Field>) -> Result<Field> {
        let shape = self.grids[field].layout.shape;
        let mut values = room.map_or_else(|| Field::zeros(shape), Ok)?;
        self.read(field, shape.whole(), values.values_mut()).map(|()| values)
    }

    fn write(&mut self, field: FieldId, first_row: usize, values: &[f32]) -> Result<()> {
        self.grids[field].write(&mut self.context, first_row, values)
    }

    fn read(&mut self, field: FieldId, window: Window, values: &mut [f32]) -> Result<()> {
        self.grids[field].read(&mut self.context, window, values)
    }

    fn copy(&mut self, from: FieldId, window: Window, to: FieldId, row: usize, col: usize) -> Result<()> {
        let [source, target] = self.grids.pair(from, to);
        target.paste(&mut self.context, source, window, row, col)
    }

    fn kernel_for(&self, setup: &Setup, asked: Kernel) -> Kernel {
        let widest = if asked == Kernel::Naive { step::MAX_NAIVE_RADIUS } else { step::MAX_TILED_RADIUS };
        match asked {
            _ if setup.operator.radius().max() > widest => Kernel::Wide,
            Kernel::Fused if self.fused(setup).is_none() => Kernel::Tiled,
            _ => asked,
        }
    }

    fn step(&mut self, field: FieldId, steps: Steps) -> Result<()> {
        let fused = if steps.kernel == Kernel::Fused { self.trusted_fused(steps)? } else { None };
        let steps = Steps { kernel: self.kernel_for(steps.setup, steps.kernel), ..steps };
        let operator = &steps.setup.operator;
        let grid = &mut self.grids[field];
        let (Kernel::Wide, Stencil::Gaussian(taps)) = (steps.kernel, &operator.stencil) else {
            return step::step(&mut self.context, grid, steps, fused.as_ref());
        };
        let shape = grid.layout.shape;
        let span = Span { bytes: 4 * shape.bytes(), ..Span::pending(steps.kernel.name(), Work::Kernel) };
        let span = Steps { iterations: 1, ..steps }.describe(span, shape);
        let missing = steps.setup.missing();
        let wide = Wide { taps, boundary: operator.boundary, free: operator.free_cells(shape), missing };
        wide.run(&mut self.context, &mut self.pool, grid, steps.iterations, &span)
    }

    fn filter(&mut self, field: FieldId, filter: &Filter) -> Result<()> {
        let grid = &mut self.grids[field];
        match &filter.form {
            Form::TwoGrid(axes) => two_grid::filter(&mut self.context, &mut self.pool, grid, filter, axes),
            Form::Direct(taps) => {
                let shape = grid.layout.shape;
                let span = Span {
                    iterations: filter.iterations,
                    leap: true,
                    bytes: 4 * shape.bytes(),
                    flops: filter.flops(shape),
                    ..Span::pending("leap, direct", Work::Kernel)
                };
                let wide = Wide { taps, boundary: filter.boundary, free: filter.free, missing: None };
                wide.run(&mut self.context, &mut self.pool, grid, 1, &span)
            }
        }
    }

    fn largest_change(&mut self, field: FieldId, rows: Range<usize>) -> Result<f32> {
        reduce::largest_change(&mut self.context, &mut self.pool, &self.grids[field], rows)
    }

    fn preview(&mut self, field: FieldId, window: Window, pixels: Shape) -> Result<Field> {
        reduce::preview(&mut self.context, &mut self.pool, &self.grids[field], window, pixels)
    }

    fn hillshade(&mut self, field: FieldId, window: Window, pixels: Shape, relief: Relief) -> Result<Field> {
        hillshade::hillshade(&mut self.context, &mut self.pool, &self.grids[field], window, pixels, relief)
    }

    fn summarize(&mut self, field: FieldId) -> Result<Summary> {
        reduce::summarize(&mut self.context, &mut self.pool, &self.grids[field])
    }

    fn histogram(&mut self, field: FieldId, low: f32, high: f32) -> Result<Vec<u64>> {
        reduce::histogram(&mut self.context, &mut self.pool, &self.grids[field], low, high)
    }

    fn seams(&self, field: FieldId) -> Vec<usize> {
        self.grids[field].layout.partition.seams()
    }

    fn finish(&mut self) -> Result<()> {
        self.context.finish()
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.context.take_spans()
    }

    fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    fn slowdown(&self) -> f64 {
        self.slowdown.unwrap_or(1.0)
    }

    fn costs(&self, setup: &Setup, shape: Shape) -> Costs {
        let lavapipe = Costs {
            copy: 1.5e-9,
            tap: 0.15e-9,
            wide_tap: 0.3e-9,
            launch: 100e-6,
            repeated_cells: 0,
            ..Costs::of_gpu(1.0)
        };
        let is_wide = setup.operator.radius().max() > step::MAX_TILED_RADIUS;
        Costs {
            depth: self.fused(setup).map_or(usize::from(!is_wide), |fused| fused.depth),
            max_direct_radius: self.layout(shape, &setup.operator).map_or(0, |layout| layout.halo),
            // The coarse field's rows are padded.
            max_coarse_cells: self.context.max_buffer_bytes() as usize / 5,
            ..self.slowdown.map_or(lavapipe, Costs::of_gpu)
        }
    }
}
