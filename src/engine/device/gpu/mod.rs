//! The GPU, through wgpu. No other module names wgpu.

mod adapters;
mod along;
mod around_holes;
mod buffer;
pub mod ceilings;
mod context;
mod custom;
mod diffusion;
mod fused;
mod grid;
mod hillshade;
mod kernel;
mod layout;
mod overrides;
mod pipeline;
mod pool;
mod reduce;
mod series;
mod shaders;
mod sphere;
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

use std::{
    collections::HashSet,
    ops::{ControlFlow, Range},
};

pub use adapters::{adapters, wrap_loading};
pub use overrides::Overrides;
pub use visible::VISIBILITY_VARIABLES;

use self::{
    around_holes::AroundHoles,
    context::Context,
    custom::Compiled,
    diffusion::Diffuser,
    fused::{Fused, FusedShader},
    grid::Grid,
    layout::Layout,
    pool::Pool,
    series::Series,
    sphere::Summation,
    tuning::Tuning,
    wide::Wide,
};
use super::{
    Device, DeviceInfo, DeviceKind, Direct, FieldId, Kernel, LeapEnd, SeriesWatch, Setup, Steps, fields::Fields,
    prepared::Prepared,
};
use crate::engine::{
    Error, ErrorKind, Result,
    field::{Field, Relief, Shape, Summary, Window},
    op::{
        Operator, Stencil,
        leap::{Costs, Filter, Form, Term, series::of_diffusion, tails::Tails},
        sphere::Sphere,
    },
    spans::{Span, Work},
};

/// What a card is taken to be when it has no room to be measured.
const UNMEASURED_SLOWDOWN: f64 = 16.0;

pub struct Gpu {
    info: DeviceInfo,
    grids: Fields<Grid>,
    pool: Pool,
    summation: Prepared<Summation>,
    diffuser: Prepared<Diffuser>,
    /// `None` once no variant of `fused` can be trusted.
    tuning: Option<Tuning>,
    /// The variants of `fused` that have passed their trial.
    trusted: HashSet<String>,
    /// `None` for a software adapter, which is not like a slower card.
    slowdown: Option<f64>,
    notices: Vec<String>,
    /// The user's kernel that stepped last.
    custom: Option<Compiled>,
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
            summation: Prepared::default(),
            diffuser: Prepared::default(),
            tuning: Some(context.tuning()),
            trusted: HashSet::new(),
            slowdown,
            notices: Vec::new(),
            custom: None,
            context,
        })
    }

    fn layout(&self, shape: Shape, operator: &Operator) -> Result<Layout> {
        if operator.volume.is_some() {
            // Bands cut a volume where slabs would.
            let whole =
                Layout::new(shape, operator.boundary.y, shape.rows, self.context.max_buffer_bytes(), usize::MAX);
            return whole.ok_or_else(|| Error::out_of_device_memory("a volume must fit one of its buffers"));
        }
        let halo = match &operator.stencil {
            // Its halos are brought up to date after each pass.
            Stencil::Diffusion(diffusion) if !diffusion.uncuttable().y => fused::MAX_LAG,
            _ => fused::MAX_LAG.max(operator.radius().y),
        };
        let max_own = self.context.overrides.slab_rows.unwrap_or(usize::MAX);
        Layout::new(shape, operator.boundary.y, halo, self.context.max_buffer_bytes(), max_own).ok_or_else(|| {
            Error::unsupported(&format!("one of its buffers does not hold enough rows of a {shape} field"))
        })
    }

    fn step_on_sphere(&mut self, field: FieldId, steps: Steps, sphere: &Sphere) -> Result<()> {
        let Self { context, pool, grids, summation, .. } = self;
        let (operator, grid) = (&steps.setup.operator, &mut grids[field]);
        let shape = grid.layout.shape;
        let weigh = || context.aside("plan", |context| Summation::new(context, sphere, &grid.layout, operator.missing));
        let summation = summation.get(operator, shape, weigh)?;
        let span = Span { bytes: 2 * shape.bytes(), ..Span::pending("sphere", Work::Kernel) };
        let span = Steps { iterations: 1, ..steps }.describe(span, shape);
        (0..steps.iterations).try_for_each(|_| summation.step(context, pool, grid, steps.setup.missing(), span.clone()))
    }

    fn sum_stages(
        &mut self,
        field: FieldId,
        operator: &Operator,
        stages: &[Vec<Term>],
        span: &Span,
        watch: SeriesWatch,
    ) -> Result<LeapEnd> {
        let Self { context, grids, diffuser, .. } = self;
        let grid = &mut grids[field];
        let prepare = || Diffuser::new(context, operator.diffusion(), &grid.layout);
        diffuser.get(operator, grid.layout.shape, prepare)?.sum(context, grid, stages, span, watch)
    }

    fn fused(&self, setup: &Setup) -> Option<Fused> {
        Fused::new(self.tuning?, setup)
    }

    /// The fused kernel, once each of the variants that `needed` names has been right on a tiny field.
    /// Drivers differ most in what that kernel rests on, so a wrong one gives way to a plainer one.
    fn trusted_fused(&mut self, setup: &Setup, needed: &dyn Fn(&Fused) -> Vec<FusedShader>) -> Result<Option<Fused>> {
        let Some(fused) = self.fused(setup) else { return Ok(None) };
        for shader in needed(&fused) {
            let variant = format!("{shader:?}");
            if self.trusted.contains(&variant) {
                continue;
            }
            if !self.context.aside("try kernel", |context| trial::is_right(context, &fused, setup, &shader))? {
                self.tuning = self.tuning.and_then(Tuning::step_down);
                let instead = if self.tuning.is_some() { "one without subgroups" } else { "the tiled one" };
                let name = &self.info.name;
                self.notices.push(format!("the fused kernel is wrong on {name}, so {instead} does its work"));
                return self.trusted_fused(setup, needed);
            }
            self.trusted.insert(variant);
        }
        Ok(Some(fused))
    }

    /// Iterations in one pass of `fused`, if it can step. It takes a cell with no valid neighbour
    /// for a missing one, and only Laplace has such cells.
    fn fused_depth(&self, setup: &Setup) -> Option<usize> {
        let has_lone_cells = setup.masked && setup.operator.stencil == Stencil::Laplace;
        self.fused(setup).filter(|_| !has_lone_cells).map(|fused| fused.depth)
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
        self.summation = Prepared::default();
        self.diffuser = Prepared::default();
        self.context.idle.clear();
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

    fn shift(&mut self, field: FieldId, range: [f32; 2], amount: f32) -> Result<()> {
        self.grids[field].shift(&mut self.context, range, amount)
    }

    fn kernel_for(&self, setup: &Setup, asked: Kernel) -> Kernel {
        let widest = if asked == Kernel::Naive { step::MAX_NAIVE_RADIUS } else { step::MAX_TILED_RADIUS };
        if let Some(kernel) = setup.only_kernel() {
            return kernel;
        }
        match asked {
            Kernel::Custom => asked,
            _ if setup.operator.radius().max() > widest || setup.operator.volume.is_some() => Kernel::Wide,
            Kernel::Fused if self.fused_depth(setup).is_none() => Kernel::Tiled,
            _ => asked,
        }
    }

    fn step(&mut self, field: FieldId, steps: Steps) -> Result<()> {
        if let (Kernel::Custom, Some(custom)) = (steps.kernel, &steps.setup.custom) {
            let compiled = match self.custom.take().filter(|compiled| compiled.is_of(&custom.kernel)) {
                Some(compiled) => compiled,
                None => Compiled::new(&mut self.context, &custom.kernel)?,
            };
            return self.custom.insert(compiled).step(&mut self.context, &mut self.pool, &mut self.grids[field], steps);
        }
        let operator = &steps.setup.operator;
        match &operator.stencil {
            Stencil::Sphere(sphere) => return self.step_on_sphere(field, steps, sphere),
            Stencil::Diffusion(diffusion) => {
                let (stages, shape) = (of_diffusion(diffusion, 1), self.grids[field].layout.shape);
                let span = Steps { iterations: 1, ..steps }.describe(Span::pending("diffusion", Work::Kernel), shape);
                for _ in 0..steps.iterations {
                    self.sum_stages(field, operator, &stages, &span, &mut |_| ControlFlow::Continue(()))?;
                }
                return Ok(());
            }
            _ => {}
        }
        let needed = |fused: &Fused| {
            step::passes(steps.iterations, fused.depth as u64)
                .map(|(levels, _)| fused.shader(levels as usize))
                .collect()
        };
        let fused = if steps.kernel == Kernel::Fused { self.trusted_fused(steps.setup, &needed)? } else { None };
        let steps = Steps { kernel: self.kernel_for(steps.setup, steps.kernel), ..steps };
        let grid = &mut self.grids[field];
        if steps.kernel != Kernel::Wide {
            return step::step(&mut self.context, grid, steps, fused.as_ref());
        }
        let shape = grid.layout.shape;
        let direct = Direct::of(&steps.setup.operator, shape);
        let wide = Wide::new(&mut self.context, &mut self.pool, &grid.layout, direct, Some(steps.setup))?;
        let span = Span { bytes: wide.bytes(), ..Span::pending(steps.kernel.name(), Work::Kernel) };
        let span = Steps { iterations: 1, ..steps }.describe(span, shape);
        wide.run(&mut self.context, grid, steps.iterations, &span)
    }

    fn filter(&mut self, field: FieldId, filter: &Filter) -> Result<()> {
        let grid = &mut self.grids[field];
        match &filter.form {
            Form::TwoGrid(axes) => two_grid::filter(&mut self.context, &mut self.pool, grid, filter, axes),
            Form::Direct(taps) => {
                let shape = grid.layout.shape;
                let direct = Direct::of_leap(filter, taps);
                let wide = Wide::new(&mut self.context, &mut self.pool, &grid.layout, direct, None)?;
                let span = Span {
                    iterations: filter.iterations,
                    leap: true,
                    bytes: wide.bytes(),
                    flops: filter.flops(shape),
                    ..Span::pending("leap, direct", Work::Kernel)
                };
                wide.run(&mut self.context, grid, 1, &span)
            }
        }
    }

    fn filter_around_holes(
        &mut self,
        field: FieldId,
        setup: &Setup,
        filter: &Filter,
        tails: Option<&Tails>,
    ) -> Result<LeapEnd> {
        let Form::TwoGrid(axes) = &filter.form else { return Ok(LeapEnd::Declined) };
        AroundHoles { setup, filter, axes, tails }.run(&mut self.context, &mut self.pool, &mut self.grids[field])
    }

    fn series(
        &mut self,
        field: FieldId,
        setup: &Setup,
        terms: &[Term],
        iterations: u64,
        watch: SeriesWatch,
    ) -> Result<LeapEnd> {
        let fused = self.trusted_fused(setup, &|fused| vec![fused.series_shader()])?;
        if fused.is_none() && self.kernel_for(setup, Kernel::Fused) != Kernel::Wide {
            return Ok(LeapEnd::Declined);
        }
        self.pool = Pool::default();
        let series = Series::new(&mut self.context, &mut self.grids[field], setup)?;
        match fused {
            Some(fused) => series.fused(&mut self.context, &fused, terms, iterations, watch),
            None => series.wide(&mut self.context, &mut self.pool, terms, iterations, watch),
        }
    }

    fn diffuse(&mut self, field: FieldId, setup: &Setup, iterations: u64, watch: SeriesWatch) -> Result<LeapEnd> {
        let (stages, shape) = (of_diffusion(setup.operator.diffusion(), iterations), self.grids[field].layout.shape);
        let terms = stages.iter().map(Vec::len).sum();
        let span = setup.describe_series(Span::pending("diffusion", Work::Kernel), shape, terms, iterations);
        self.sum_stages(field, &setup.operator, &stages, &span, watch)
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
        let is_wide = self.kernel_for(setup, Kernel::Tiled) == Kernel::Wide;
        Costs {
            depth: self.fused_depth(setup).unwrap_or(usize::from(!is_wide)),
            series_depth: self.fused(setup).map(|fused| fused.series_depth).or(is_wide.then_some(0)),
            max_direct_radius: self.layout(shape, &setup.operator).map_or(0, |layout| layout.widest_radius()),
            // The coarse field's rows are padded.
            max_coarse_cells: self.context.max_buffer_bytes() as usize / 5,
            ..self.slowdown.map_or(lavapipe, Costs::of_gpu)
        }
    }
}
