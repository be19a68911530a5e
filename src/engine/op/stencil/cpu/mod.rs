//! A stencil's kernels on the CPU.

mod around_holes;
mod covers;
mod lead;
mod naive;
pub mod one_pass;
mod patch;
mod planar;
mod rows;
mod series;
mod sweep;
mod tails;
mod tiles;
mod two_grid;
mod wide;

use self::rows::{Input, Layout, Results};
pub use self::tiles::is_wide;
use self::two_grid::Grids;
use self::wide::Wide;
use super::leap::Form;
use super::{AroundHoles, Costs, Direct, Filter, Series, Setup};
use crate::engine::cells::Cells;
use crate::engine::device::cpu::Cpu;
use crate::engine::{Device, FieldId, Kernel, LeapEnd, Result, Shape, Span, Speeds, Steps, Work, spans};

pub fn costs(setup: &Setup, shape: Shape) -> Costs {
    let depth = tiles::depth(setup.stencil, shape);
    Costs {
        speeds: Speeds::of_cpu(setup.masked),
        depth,
        series_depth: Some(depth),
        max_direct_radius: usize::MAX,
        max_coarse_cells: usize::MAX,
        walked_radius: None,
    }
}

pub fn kernel(setup: &Setup, asked: Kernel) -> Kernel {
    match asked {
        // Only `naive` sums in `f64`.
        _ if setup.masked && setup.stencil.fill_needs_f64() => Kernel::Naive,
        Kernel::Naive if setup.stencil.volume.is_none() => asked,
        _ if is_wide(setup.stencil) => Kernel::Wide,
        _ => asked,
    }
}

pub fn step(cpu: &mut Cpu, field: FieldId, setup: &Setup, steps: Steps) -> Result<()> {
    let start = spans::now();
    let (Steps { kernel, iterations, .. }, stencil, shape) = (steps, setup.stencil, cpu.shape(field));
    let depth = if kernel == Kernel::Fused { tiles::depth(stencil, shape) as u64 } else { 1 };
    let passes = iterations.div_ceil(depth);
    for pass in 0..passes {
        let levels = depth.min(iterations - pass * depth) as usize;
        // With no radius, `wide` is a copy, which changes no bit.
        cpu.grids[field].pass(|source, target, cache| {
            match if stencil.radius.max() == 0 { Kernel::Wide } else { kernel } {
                Kernel::Naive => naive::step(source, target, stencil, setup.missing()),
                Kernel::Wide => Wide::kept_in(cache)?.filter(source, target, Direct::of(stencil, shape), Some(setup)),
                _ => tiles::step(source, target, setup, levels),
            }
        })?;
    }
    let bytes = 2 * passes * shape.bytes();
    let span = Span { calls: passes, bytes, ..Span::since(start, kernel.name(), Work::Kernel) };
    cpu.spans.push(steps.describe(span, iterations, shape, stencil.flops_per_cell(kernel)));
    Ok(())
}

pub fn filter(cpu: &mut Cpu, field: FieldId, filter: &Filter) -> Result<()> {
    let (start, shape) = (spans::now(), cpu.shape(field));
    let grid = &mut cpu.grids[field];
    let name = match &filter.form {
        Form::Direct(taps) => {
            grid.pass(|source, target, cache| Wide::kept_in(cache)?.filter(source, target, filter.direct(taps), None))?;
            "leap, direct"
        }
        Form::TwoGrid(axes) => {
            let slice_rows = filter.volume.as_ref().map_or(shape.rows, |volume| volume.slice_rows);
            let layout = Layout::plain(Shape::new(slice_rows, shape.cols));
            let results = Results { input: None, layout, free: filter.free, missing: None, are_flat: false };
            let grids = Grids { layout, axes };
            let coarse = grids.first_half(Input::of(&grid.field), filter)?;
            grids.second_half(&coarse, Cells::of_f32_mut(grid.field.values_mut()), results)?;
            "leap, two grids"
        }
    };
    cpu.spans.push(Span {
        iterations: filter.iterations,
        leap: true,
        bytes: 2 * shape.bytes(),
        flops: filter.flops(shape),
        ..Span::since(start, name, Work::Kernel)
    });
    Ok(())
}

pub fn around_holes(cpu: &mut Cpu, field: FieldId, leap: AroundHoles) -> Result<LeapEnd> {
    let (start, shape) = (spans::now(), cpu.shape(field));
    let grid = &mut cpu.grids[field];
    let mut other = grid.take_spare()?;
    let is_done = around_holes::filter(Input::of(&grid.field), shape, Cells::of_f32_mut(other.values_mut()), leap)?;
    if is_done {
        std::mem::swap(&mut grid.field, &mut other);
    }
    grid.spare = Some(other);
    cpu.spans.push(Span {
        iterations: is_done.into(),
        leap: true,
        bytes: 3 * shape.bytes(),
        flops: 2 * leap.filter.flops(shape),
        ..Span::since(start, "leap, two grids", Work::Kernel)
    });
    Ok(if is_done { LeapEnd::Done } else { LeapEnd::Declined })
}

pub fn series(cpu: &mut Cpu, field: FieldId, setup: &Setup, series: Series) -> Result<LeapEnd> {
    /// A pass reads and writes the sum, the term and its change.
    const FIELDS_MOVED: u64 = 6;
    let (start, shape) = (spans::now(), cpu.shape(field));
    let Series { terms, iterations, .. } = series;
    let end = series::sum(&mut cpu.grids[field], setup, series)?;
    let calls = terms.len().div_ceil(tiles::depth(setup.stencil, shape).max(1)) as u64;
    let bytes = FIELDS_MOVED * calls * shape.bytes();
    let span = Span { calls, bytes, ..Span::since(start, "leap, series", Work::Kernel) };
    cpu.spans.push(setup.describe_series(span, shape, terms.len(), iterations));
    Ok(end)
}
