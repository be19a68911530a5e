//! The CPU: threads, and vector instructions chosen at run time.

mod around_holes;
pub mod ceilings;
mod covers;
mod diffusion;
mod lead;
mod missing;
mod naive;
mod patch;
mod reduce;
mod series;
mod simd;
mod sphere;
mod sweep;
mod tails;
mod tiles;
mod two_grid;
mod wide;

use std::{
    ops::{ControlFlow, Range},
    sync::LazyLock,
};

use sysinfo::{CpuRefreshKind, RefreshKind, System};

pub use self::tiles::is_wide;
use self::{diffusion::Diffuser, sphere::Summation, wide::Wide};
use super::{
    Detail, Device, DeviceInfo, DeviceKind, Direct, FieldId, Kernel, LeapEnd, SeriesWatch, Setup, Steps,
    fields::Fields, prepared::Prepared,
};
use crate::engine::{
    Result,
    field::{Field, Relief, Shape, Summary, Window},
    normalization::Normalization,
    op::{
        Operator, Stencil,
        leap::{Costs, Filter, Form, Term, series::of_diffusion, tails::Tails},
        sphere::Sphere,
    },
    spans::{self, Span, Work},
};

struct Grid {
    field: Field,
    /// Where the next pass is written, and the field before the last one until then.
    spare: Option<Field>,
    wide: Wide,
}

impl Grid {
    fn take_spare(&mut self) -> Result<Field> {
        self.spare.take().map_or_else(|| Field::zeros(self.field.shape()), Ok)
    }

    fn pass(&mut self, kernel: impl FnOnce(&Field, &mut Field, &mut Wide) -> Result<()>) -> Result<()> {
        let mut target = self.take_spare()?;
        kernel(&self.field, &mut target, &mut self.wide)?;
        self.spare = Some(std::mem::replace(&mut self.field, target));
        Ok(())
    }
}

pub struct Cpu {
    info: DeviceInfo,
    grids: Fields<Grid>,
    summation: Prepared<Summation>,
    diffuser: Prepared<Diffuser>,
    spans: Vec<Span>,
}

impl Cpu {
    pub fn new() -> Self {
        Self {
            info: Self::describe(),
            grids: Fields::default(),
            summation: Prepared::default(),
            diffuser: Prepared::default(),
            spans: Vec::new(),
        }
    }

    pub fn describe() -> DeviceInfo {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
            let brand = system.as_ref().ok().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim());
            brand.filter(|brand| !brand.is_empty()).unwrap_or("CPU").to_owned()
        });
        let threads = Detail::Count(rayon::current_num_threads() as u64);
        let details = vec![("threads", threads), ("simd", Detail::Text(simd::name()))];
        DeviceInfo { name: NAME.clone(), backend: "cpu", kind: DeviceKind::Cpu, adapter: None, details }
    }

    /// Runs `task` on the grids, and records that it moved `cells`.
    fn timed<T>(
        &mut self,
        name: &'static str,
        work: Work,
        cells: usize,
        task: impl FnOnce(&mut Fields<Grid>) -> T,
    ) -> T {
        let start = spans::now();
        let result = task(&mut self.grids);
        self.spans.push(Span { bytes: 4 * cells as u64, ..Span::since(start, name, work) });
        result
    }

    fn shape(&self, field: FieldId) -> Shape {
        self.grids[field].field.shape()
    }

    fn step_on_sphere(&mut self, field: FieldId, steps: Steps, sphere: &Sphere) -> Result<()> {
        let (setup, shape) = (steps.setup, self.shape(field));
        let weigh =
            || Ok(spans::host_phase(&mut self.spans, "plan", || Summation::new(sphere, setup.operator.missing)));
        let summation = self.summation.get(&setup.operator, shape, weigh)?;
        let start = spans::now();
        for _ in 0..steps.iterations {
            self.grids[field].pass(|source, target, _| summation.step(source, target, setup.missing()))?;
        }
        let calls = steps.iterations;
        let span = Span { calls, bytes: 2 * calls * shape.bytes(), ..Span::since(start, "sphere", Work::Kernel) };
        self.spans.push(steps.describe(span, shape));
        Ok(())
    }

    /// Sums the `stages` of diffusion, and gives their span for the caller to describe.
    fn sum_stages(
        &mut self,
        field: FieldId,
        operator: &Operator,
        stages: &[Vec<Term>],
        watch: SeriesWatch,
    ) -> Result<(LeapEnd, Span)> {
        /// A pass reads and writes the sum, the term and its change.
        const FIELDS_MOVED: u64 = 6;
        let (start, shape) = (spans::now(), self.shape(field));
        let diffuser = self.diffuser.get(operator, shape, || Diffuser::new(operator.diffusion(), shape))?;
        let mut end = LeapEnd::Done;
        self.grids[field].pass(|source, target, _| {
            end = diffuser.sum(source, target, stages, watch);
            Ok(())
        })?;
        let calls = diffusion::passes(stages).count() as u64;
        let span = Span::since(start, "diffusion", Work::Kernel);
        Ok((end, Span { calls, bytes: FIELDS_MOVED * calls * shape.bytes(), ..span }))
    }
}

/// From a Zen 3 core with AVX2.
pub fn costs(setup: &Setup, shape: Shape) -> Costs {
    /// Cores that are enough to fill the memory bus.
    const BUS_THREADS: f64 = 6.0;
    /// Missing cells take a division, and three patches in the cache.
    const MASKED_SLOWDOWN: f64 = 2.5;
    let threads = rayon::current_num_threads() as f64;
    let arithmetic = if setup.masked { MASKED_SLOWDOWN } else { 1.0 } / threads;
    Costs {
        copy: 0.7e-9 / threads.min(BUS_THREADS),
        tap: 0.028e-9 * arithmetic,
        wide_tap: 0.035e-9 * arithmetic,
        launch: 10e-6,
        repeated_cells: 0,
        depth: setup.only_kernel().map_or_else(|| tiles::depth(&setup.operator, shape), |_| 1),
        series_depth: Some(tiles::depth(&setup.operator, shape)),
        max_direct_radius: usize::MAX,
        max_coarse_cells: usize::MAX,
    }
}

impl Device for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&mut self, shape: Shape, _operator: &Operator) -> Result<FieldId> {
        Ok(self.grids.insert(Grid { field: Field::zeros(shape)?, spare: None, wide: Wide::default() }))
    }

    fn free(&mut self, field: FieldId) -> Result<()> {
        self.grids.remove(field);
        Ok(())
    }

    fn clear(&mut self) {
        self.grids.clear();
        self.summation = Prepared::default();
        self.diffuser = Prepared::default();
    }

    fn hand_over(&mut self, field: FieldId, values: Field) -> Result<Option<Field>> {
        let grid = &mut self.grids[field];
        // Fresh pages cost as much as a pass, so the memory that it replaces becomes the spare.
        grid.spare = Some(std::mem::replace(&mut grid.field, values));
        Ok(None)
    }

    fn take_back(&mut self, field: FieldId, _room: Option<Field>) -> Result<Field> {
        let grid = &mut self.grids[field];
        let spare = grid.take_spare()?;
        Ok(std::mem::replace(&mut grid.field, spare))
    }

    fn write(&mut self, field: FieldId, first_row: usize, values: &[f32]) -> Result<()> {
        self.timed("copy in", Work::Upload, values.len(), |grids| grids[field].field.set_rows(first_row, values));
        Ok(())
    }

    fn read(&mut self, field: FieldId, window: Window, values: &mut [f32]) -> Result<()> {
        self.timed("copy out", Work::Download, values.len(), |grids| grids[field].field.copy_to(window, values));
        Ok(())
    }

    fn copy(&mut self, from: FieldId, window: Window, to: FieldId, row: usize, col: usize) -> Result<()> {
        self.timed("copy", Work::Support, 2 * window.shape().cells(), |grids| {
            let [source, target] = grids.pair(from, to);
            target.field.paste(&source.field, window, row, col);
        });
        Ok(())
    }

    fn shift(&mut self, field: FieldId, range: [f32; 2], amount: f32) -> Result<()> {
        let normalization = Normalization { offset: amount.into(), scale: 1.0, range };
        let cells = 2 * self.shape(field).cells();
        self.timed("shift", Work::Support, cells, |grids| normalization.to_user(grids[field].field.values_mut()));
        Ok(())
    }

    fn kernel_for(&self, setup: &Setup, asked: Kernel) -> Kernel {
        let has_naive = asked == Kernel::Naive && setup.operator.volume.is_none();
        setup.only_kernel().unwrap_or(if tiles::is_wide(&setup.operator) && !has_naive { Kernel::Wide } else { asked })
    }

    fn step(&mut self, field: FieldId, steps: Steps) -> Result<()> {
        let start = spans::now();
        let Steps { setup, kernel, iterations, .. } = steps;
        let (operator, missing, shape) = (&setup.operator, setup.missing(), self.shape(field));
        match &operator.stencil {
            Stencil::Sphere(sphere) => return self.step_on_sphere(field, steps, sphere),
            Stencil::Diffusion(diffusion) => {
                let stages = of_diffusion(diffusion, 1);
                for _ in 0..iterations {
                    let (_, span) = self.sum_stages(field, operator, &stages, &mut |_| ControlFlow::Continue(()))?;
                    self.spans.push(Steps { iterations: 1, ..steps }.describe(span, shape));
                }
                return Ok(());
            }
            _ => {}
        }
        let depth = if kernel == Kernel::Fused { tiles::depth(operator, shape) as u64 } else { 1 };
        let passes = iterations.div_ceil(depth);
        for pass in 0..passes {
            let levels = depth.min(iterations - pass * depth) as usize;
            self.grids[field].pass(|source, target, wide| {
                match kernel {
                    Kernel::Naive => naive::step(source, target, operator, missing),
                    Kernel::Wide => wide.filter(source, target, Direct::of(operator, shape), Some(setup))?,
                    Kernel::Tiled | Kernel::Fused => tiles::step(source, target, setup, levels),
                    Kernel::Custom => unreachable!("a session on the CPU refuses a user's kernel"),
                }
                Ok(())
            })?;
        }
        let span = Span::since(start, kernel.name(), Work::Kernel);
        self.spans.push(steps.describe(Span { calls: passes, bytes: 2 * passes * shape.bytes(), ..span }, shape));
        Ok(())
    }

    fn filter(&mut self, field: FieldId, filter: &Filter) -> Result<()> {
        let start = spans::now();
        let grid = &mut self.grids[field];
        let shape = grid.field.shape();
        let name = match &filter.form {
            Form::Direct(taps) => {
                grid.pass(|source, target, wide| wide.filter(source, target, Direct::of_leap(filter, taps), None))?;
                "leap, direct"
            }
            Form::TwoGrid(axes) => {
                two_grid::filter(&mut grid.field, axes, filter.boundary, filter.free)?;
                "leap, two grids"
            }
        };
        self.spans.push(Span {
            iterations: filter.iterations,
            leap: true,
            bytes: 2 * shape.bytes(),
            flops: filter.flops(shape),
            ..Span::since(start, name, Work::Kernel)
        });
        Ok(())
    }

    fn filter_around_holes(
        &mut self,
        field: FieldId,
        setup: &Setup,
        filter: &Filter,
        tails: Option<&Tails>,
    ) -> Result<LeapEnd> {
        let start = spans::now();
        let Form::TwoGrid(axes) = &filter.form else { return Ok(LeapEnd::Declined) };
        let grid = &mut self.grids[field];
        let shape = grid.field.shape();
        let mut other = grid.take_spare()?;
        let is_made = around_holes::filter(&grid.field, &mut other, setup, axes, tails)?;
        if is_made {
            std::mem::swap(&mut grid.field, &mut other);
        }
        grid.spare = Some(other);
        self.spans.push(Span {
            iterations: is_made.into(),
            leap: true,
            bytes: 3 * shape.bytes(),
            flops: 2 * filter.flops(shape),
            ..Span::since(start, "leap, two grids", Work::Kernel)
        });
        Ok(if is_made { LeapEnd::Done } else { LeapEnd::Declined })
    }

    fn series(
        &mut self,
        field: FieldId,
        setup: &Setup,
        terms: &[Term],
        iterations: u64,
        watch: SeriesWatch,
    ) -> Result<LeapEnd> {
        /// A pass reads and writes the sum, the term and its change.
        const FIELDS_MOVED: u64 = 6;
        let start = spans::now();
        let grid = &mut self.grids[field];
        let shape = grid.field.shape();
        let spare = grid.take_spare()?;
        let end = series::sum(&mut grid.field, spare, &mut grid.wide, setup, terms, watch)?;
        let calls = terms.len().div_ceil(tiles::depth(&setup.operator, shape).max(1)) as u64;
        let span = Span {
            calls,
            bytes: FIELDS_MOVED * calls * shape.bytes(),
            ..Span::since(start, "leap, series", Work::Kernel)
        };
        self.spans.push(setup.describe_series(span, shape, terms.len(), iterations));
        Ok(end)
    }

    fn diffuse(&mut self, field: FieldId, setup: &Setup, iterations: u64, watch: SeriesWatch) -> Result<LeapEnd> {
        let stages = of_diffusion(setup.operator.diffusion(), iterations);
        let (end, span) = self.sum_stages(field, &setup.operator, &stages, watch)?;
        self.spans.push(setup.describe_series(span, self.shape(field), stages.iter().map(Vec::len).sum(), iterations));
        Ok(end)
    }

    fn largest_change(&mut self, field: FieldId, rows: Range<usize>) -> Result<f32> {
        let cells = 2 * rows.len() * self.shape(field).cols;
        Ok(self.timed(spans::CHANGE, Work::Support, cells, |grids| {
            let Grid { field, spare, .. } = &grids[field];
            let before = spare.as_ref().expect("a step came first");
            reduce::largest_change(before.rows(rows.clone()), field.rows(rows))
        }))
    }

    fn preview(&mut self, field: FieldId, window: Window, pixels: Shape) -> Result<Field> {
        let cells = window.shape().cells();
        Ok(self.timed("downsample", Work::Downsample, cells, |grids| grids[field].field.preview(window, pixels)))
    }

    fn hillshade(&mut self, field: FieldId, window: Window, pixels: Shape, relief: Relief) -> Result<Field> {
        let cells = window.shape().cells();
        Ok(self
            .timed("hillshade", Work::Downsample, cells, |grids| grids[field].field.hillshade(window, pixels, relief)))
    }

    fn summarize(&mut self, field: FieldId) -> Result<Summary> {
        Ok(self.timed("summary", Work::Support, self.shape(field).cells(), |grids| grids[field].field.summary()))
    }

    fn histogram(&mut self, field: FieldId, low: f32, high: f32) -> Result<Vec<u64>> {
        let count = |grids: &mut Fields<Grid>| reduce::histogram(grids[field].field.values(), low, high);
        Ok(self.timed("histogram", Work::Support, self.shape(field).cells(), count))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        Ok(std::mem::take(&mut self.spans))
    }

    fn costs(&self, setup: &Setup, shape: Shape) -> Costs {
        costs(setup, shape)
    }
}
