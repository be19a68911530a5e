//! The CPU backend: threads, and vector instructions chosen at run time.

pub mod ceilings;
mod missing;
mod naive;
mod patch;
mod reduce;
mod simd;
mod sweep;
mod tiles;
mod two_grid;
mod wide;

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use anyhow::Result;
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::{Backend, DeviceInfo, DeviceKind, Kernel, Setup, Slot};
use crate::engine::{
    field::{Field, RowSink, Shape, Summary, Window},
    operator::{
        Stencil,
        leap::{Costs, Filter, Form},
    },
    spans::{self, Span, Work},
};

struct Grid {
    field: Field,
    /// Where the next pass is written, and the field before the last one until then.
    spare: Option<Field>,
}

impl Grid {
    fn pass(&mut self, kernel: impl FnOnce(&Field, &mut Field)) -> Result<()> {
        let mut target = self.spare.take().map_or_else(|| Field::zeros(self.field.shape()), Ok)?;
        kernel(&self.field, &mut target);
        self.spare = Some(std::mem::replace(&mut self.field, target));
        Ok(())
    }
}

pub struct Cpu {
    info: DeviceInfo,
    setup: Setup,
    grids: HashMap<Slot, Grid>,
    changes: Vec<f32>,
    spans: Vec<Span>,
}

impl Cpu {
    pub fn new() -> Self {
        Self::with_setup(Setup::default())
    }

    pub fn with_setup(setup: Setup) -> Self {
        Self { info: Self::describe(), setup, grids: HashMap::new(), changes: Vec::new(), spans: Vec::new() }
    }

    pub fn describe() -> DeviceInfo {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
            let brand = system.as_ref().ok().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim());
            brand.filter(|brand| !brand.is_empty()).unwrap_or("CPU").to_owned()
        });
        let details = vec![("threads", rayon::current_num_threads().into()), ("simd", simd::name().into())];
        DeviceInfo { name: NAME.clone(), backend: "cpu", kind: DeviceKind::Cpu, adapter: None, details }
    }

    fn grid(&mut self, slot: Slot) -> &mut Grid {
        self.grids.get_mut(&slot).expect("the slot was allocated")
    }

    /// Runs `job` on the field in `slot`, and records that it moved `cells`.
    fn timed<T>(
        &mut self,
        slot: Slot,
        name: &'static str,
        work: Work,
        cells: usize,
        job: impl FnOnce(&mut Grid) -> T,
    ) -> T {
        let start = spans::now();
        let result = job(self.grid(slot));
        self.spans.push(Span { bytes: 4 * cells as u64, ..Span::since(start, name, work) });
        result
    }

    fn cells(&self, slot: Slot) -> usize {
        self.grids[&slot].field.shape().cells()
    }
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn configure(&mut self, setup: Setup) -> Result<()> {
        if setup.operator != self.setup.operator {
            self.grids.clear();
        }
        self.setup = setup;
        Ok(())
    }

    fn allocate(&mut self, slot: Slot, shape: Shape) -> Result<()> {
        if self.grids.get(&slot).is_none_or(|grid| grid.field.shape() != shape) {
            self.grids.remove(&slot);
            self.adopt(slot, Field::zeros(shape)?)?;
        }
        Ok(())
    }

    fn adopt(&mut self, slot: Slot, field: Field) -> Result<()> {
        let spare = self.grids.remove(&slot).and_then(|grid| grid.spare).filter(|spare| spare.shape() == field.shape());
        self.grids.insert(slot, Grid { field, spare });
        Ok(())
    }

    fn release(&mut self, slot: Slot) -> Option<Field> {
        // The spare stays for the next field, since fresh pages cost as much as a pass.
        let grid = self.grids.get_mut(&slot)?;
        Some(std::mem::replace(&mut grid.field, Field::new(Shape::new(0, 0), Vec::new())))
    }

    fn write(&mut self, slot: Slot, first_row: usize, values: &[f32]) -> Result<()> {
        self.timed(slot, "copy in", Work::Upload, values.len(), |grid| grid.field.write(first_row, values))
    }

    fn read(&mut self, slot: Slot, window: Window, values: &mut [f32]) -> Result<()> {
        self.timed(slot, "copy out", Work::Download, values.len(), |grid| grid.field.copy_to(window, values));
        Ok(())
    }

    fn copy(&mut self, from: Slot, window: Window, to: Slot, row: usize, col: usize) -> Result<()> {
        let source = self.grids.remove(&from).expect("the slot was allocated");
        let cells = 2 * window.shape().cells();
        self.timed(to, "copy", Work::Support, cells, |grid| grid.field.paste(&source.field, window, row, col));
        self.grids.insert(from, source);
        Ok(())
    }

    fn step(&mut self, slot: Slot, kernel: Kernel, iterations: u64) -> Result<()> {
        let start = spans::now();
        let setup = self.setup.clone();
        let grid = self.grid(slot);
        let shape = grid.field.shape();
        let operator = &setup.operator;
        let missing = setup.masked.then_some(operator.missing);
        let (name, depth) = match (kernel, tiles::depth(operator, shape)) {
            (Kernel::Naive, _) => ("naive", 1),
            (_, 0) => ("wide", 1),
            (Kernel::Tiled, _) => ("tiled", 1),
            (Kernel::Fused, depth) => ("fused", depth as u64),
        };
        let passes = iterations.div_ceil(depth);
        for pass in 0..passes {
            let levels = depth.min(iterations - pass * depth) as usize;
            grid.pass(|source, target| match &operator.stencil {
                _ if kernel == Kernel::Naive => naive::step(source, target, operator, missing),
                Stencil::Gaussian(taps) if name == "wide" => {
                    wide::filter(source, target, taps, operator.boundary, operator.free_cells(shape), missing);
                }
                _ => tiles::step(source, target, operator, missing, levels),
            })?;
        }
        let span = Span { calls: passes, bytes: 2 * passes * shape.bytes(), ..Span::since(start, name, Work::Kernel) };
        self.spans.push(super::stepped(span, slot, operator, kernel, shape, iterations));
        Ok(())
    }

    fn filter(&mut self, slot: Slot, filter: &Filter) -> Result<()> {
        let start = spans::now();
        let grid = self.grid(slot);
        let shape = grid.field.shape();
        let name = match &filter.form {
            Form::Direct(taps) => {
                grid.pass(|source, target| wide::filter(source, target, taps, filter.boundary, filter.free, None))?;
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

    fn record_change(&mut self, slot: Slot, rows: Range<usize>) -> Result<()> {
        let cols = self.grid(slot).field.shape().cols;
        let cells = rows.start * cols..rows.end * cols;
        let change = self.timed(slot, "change", Work::Support, 2 * cells.len(), |grid| {
            let before = grid.spare.as_ref().expect("a step came first");
            reduce::largest_change(&before.values()[cells.clone()], &grid.field.values()[cells])
        });
        self.changes.push(change);
        Ok(())
    }

    fn take_changes(&mut self) -> Result<Vec<f32>> {
        Ok(std::mem::take(&mut self.changes))
    }

    fn preview(&mut self, slot: Slot, window: Window, pixels: Shape) -> Result<Field> {
        let cells = window.shape().cells();
        Ok(self.timed(slot, "downsample", Work::Downsample, cells, |grid| grid.field.preview(window, pixels)))
    }

    fn summarize(&mut self, slot: Slot) -> Result<Summary> {
        Ok(self.timed(slot, "summary", Work::Support, self.cells(slot), |grid| grid.field.summary()))
    }

    fn histogram(&mut self, slot: Slot, low: f32, high: f32) -> Result<Vec<u64>> {
        let count = |grid: &mut Grid| reduce::histogram(grid.field.values(), low, high);
        Ok(self.timed(slot, "histogram", Work::Support, self.cells(slot), count))
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        Ok(std::mem::take(&mut self.spans))
    }

    fn costs(&self, shape: Shape) -> Costs {
        // From a Zen 3 core with AVX2. A few cores are enough to fill the memory bus.
        let threads = rayon::current_num_threads() as f64;
        Costs {
            copy: 0.7e-9 / threads.min(6.0),
            tap: 0.028e-9 / threads,
            wide_tap: 0.035e-9 / threads,
            launch: 10e-6,
            repeated_cells: 0,
            depth: tiles::depth(&self.setup.operator, shape),
            max_direct_radius: usize::MAX,
            max_coarse_cells: usize::MAX,
        }
    }
}
