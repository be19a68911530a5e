//! The wgpu backend. No other module names wgpu.

mod adapters;
mod along;
pub mod ceilings;
mod context;
mod fused;
mod grid;
mod kernel;
mod layout;
mod overrides;
mod pool;
mod reduce;
mod shaders;
mod step;
mod timer;
mod transfer;
mod two_grid;
mod wide;

use std::{collections::HashMap, ops::Range};

pub use adapters::{adapters, silence_drivers};
use anyhow::Result;
use context::Context;
use fused::Fused;
use grid::Grid;
use layout::Layout;
pub use overrides::Overrides;
use pool::Pool;
use wide::Wide;

use super::{Backend, DeviceFault, DeviceInfo, DeviceKind, Kernel, MAX_CHANGES, Setup, Slot, stepped};
use crate::engine::{
    field::{Field, Shape, Summary, Window},
    operator::{
        Stencil,
        leap::{Costs, Filter, Form},
    },
    spans::{Span, Work},
};

const CHANGES: &str = "changes";

pub struct Gpu {
    info: DeviceInfo,
    setup: Setup,
    grids: HashMap<Slot, Grid>,
    pool: Pool,
    /// Changes recorded and not yet read.
    changes: usize,
    context: Context,
}

impl Gpu {
    pub fn open(info: &DeviceInfo) -> Result<Self> {
        Self::open_with(info, Overrides::from_env()?)
    }

    pub fn open_with(info: &DeviceInfo, overrides: Overrides) -> Result<Self> {
        Ok(Self {
            context: Context::open(info, overrides)?,
            info: info.clone(),
            setup: Setup::default(),
            grids: HashMap::new(),
            pool: Pool::default(),
            changes: 0,
        })
    }

    fn layout(&self, shape: Shape) -> Result<Layout> {
        let operator = &self.setup.operator;
        let halo = fused::MAX_LAG.max(operator.radius().y);
        let max_own = self.context.overrides.slab_rows.unwrap_or(usize::MAX);
        Layout::new(shape, operator.boundary.y, halo, self.context.max_buffer_bytes(), max_own).ok_or_else(|| {
            DeviceFault::Unsuitable(format!(
                "{} rows of a {shape} field do not fit one of its buffers",
                2 * halo + halo / 2 + 1
            ))
            .into()
        })
    }
}

fn grid(grids: &mut HashMap<Slot, Grid>, slot: Slot) -> &mut Grid {
    grids.get_mut(&slot).expect("the slot was allocated")
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn configure(&mut self, setup: Setup) -> Result<()> {
        if setup.operator != self.setup.operator {
            (self.grids, self.pool) = Default::default();
        }
        self.setup = setup;
        Ok(())
    }

    fn allocate(&mut self, slot: Slot, shape: Shape) -> Result<()> {
        if self.grids.get(&slot).is_none_or(|grid| grid.layout.shape != shape) {
            // The old buffers are freed only once the work on them is done.
            if self.grids.remove(&slot).is_some() {
                self.context.finish()?;
            }
            let layout = self.layout(shape)?;
            self.grids.insert(slot, Grid::new(&mut self.context, layout)?);
        }
        Ok(())
    }

    fn release(&mut self, slot: Slot) -> Option<Field> {
        self.grids.remove(&slot);
        None
    }

    fn write(&mut self, slot: Slot, first_row: usize, values: &[f32]) -> Result<()> {
        grid(&mut self.grids, slot).write(&mut self.context, first_row, values)
    }

    fn read(&mut self, slot: Slot, window: Window, values: &mut [f32]) -> Result<()> {
        self.grids[&slot].read(&mut self.context, window, values)
    }

    fn copy(&mut self, from: Slot, window: Window, to: Slot, row: usize, col: usize) -> Result<()> {
        let [Some(source), Some(target)] = self.grids.get_disjoint_mut([&from, &to]) else {
            unreachable!("both slots were allocated");
        };
        target.paste(&mut self.context, source, window, row, col)
    }

    fn step(&mut self, slot: Slot, kernel: Kernel, iterations: u64) -> Result<()> {
        let (operator, grid) = (&self.setup.operator, grid(&mut self.grids, slot));
        let widest = if kernel == Kernel::Naive { step::MAX_NAIVE_RADIUS } else { step::MAX_TILED_RADIUS };
        match &operator.stencil {
            Stencil::Gaussian(taps) if operator.radius().max() > widest => {
                let shape = grid.layout.shape;
                let span = Span { bytes: 4 * shape.bytes(), ..Span::pending("wide", Work::Kernel) };
                let span = stepped(span, slot, operator, Kernel::Tiled, shape, 1);
                let missing = self.setup.masked.then_some(operator.missing);
                let wide = Wide { taps, boundary: operator.boundary, free: operator.free_cells(shape), missing };
                wide.run(&mut self.context, &mut self.pool, grid, iterations, &span)
            }
            _ => step::step(&mut self.context, grid, slot, &self.setup, kernel, iterations),
        }
    }

    fn filter(&mut self, slot: Slot, filter: &Filter) -> Result<()> {
        let grid = grid(&mut self.grids, slot);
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

    fn record_change(&mut self, slot: Slot, rows: Range<usize>) -> Result<()> {
        if self.changes == 0 {
            self.pool.reserve_zeroed(&mut self.context, CHANGES, 4 * MAX_CHANGES as u64)?;
        }
        self.changes += 1;
        reduce::record_change(&mut self.context, &self.grids[&slot], rows, &self.pool[CHANGES], self.changes - 1)
    }

    fn take_changes(&mut self) -> Result<Vec<f32>> {
        match std::mem::take(&mut self.changes) {
            0 => Ok(Vec::new()),
            count => self.context.read_back(&self.pool[CHANGES], count),
        }
    }

    fn preview(&mut self, slot: Slot, window: Window, pixels: Shape) -> Result<Field> {
        reduce::preview(&mut self.context, &mut self.pool, &self.grids[&slot], window, pixels)
    }

    fn summarize(&mut self, slot: Slot) -> Result<Summary> {
        reduce::summarize(&mut self.context, &mut self.pool, &self.grids[&slot])
    }

    fn histogram(&mut self, slot: Slot, low: f32, high: f32) -> Result<Vec<u64>> {
        reduce::histogram(&mut self.context, &mut self.pool, &self.grids[&slot], low, high)
    }

    fn seams(&self, slot: Slot) -> Vec<usize> {
        self.grids[&slot].layout.slabs.iter().skip(1).map(|slab| slab.own.start).collect()
    }

    fn finish(&mut self) -> Result<()> {
        self.context.finish()
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.context.take_spans()
    }

    fn costs(&self, shape: Shape) -> Costs {
        // The first row is an H100's; an integrated GPU is taken as a fiftieth of that.
        let (copy, tap, wide_tap, launch, repeated_cells) = match self.info.kind {
            DeviceKind::Discrete => (2.7e-12, 0.05e-12, 0.08e-12, 10e-6, 14_000_000),
            DeviceKind::Integrated => (135e-12, 2.5e-12, 4e-12, 20e-6, 1_000_000),
            _ => (1.5e-9, 0.15e-9, 0.3e-9, 100e-6, 0),
        };
        let too_wide = self.setup.operator.radius().max() > step::MAX_TILED_RADIUS;
        Costs {
            copy,
            tap,
            wide_tap,
            launch,
            repeated_cells,
            depth: Fused::new(&self.context, &self.setup).map_or(usize::from(!too_wide), |fused| fused.depth),
            max_direct_radius: self.layout(shape).map_or(0, |layout| layout.halo),
            // The coarse field's rows are padded.
            max_coarse_cells: self.context.max_buffer_bytes() as usize / 5,
        }
    }
}
