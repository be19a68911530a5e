//! A stencil's kernels on a GPU.

mod along;
mod around_holes;
mod fused;
mod iteration;
mod series;
mod step;
#[cfg(test)]
mod tests;
mod trial;
mod two_grid;
mod walk;
mod wide;

use self::fused::{Fused, FusedShader};
use self::series::SeriesState;
use self::wide::Wide;
use super::leap::Form;
use super::{Costs, Direct, Filter, Series, Setup, Stencil, Weights};
use crate::engine::device::gpu::Gpu;
use crate::engine::op::Lead;
use crate::engine::{
    Boundary, Device, Error, FieldId, Kernel, LeapEnd, Result, Shape, Slabs, Span, Steps, Volume, Work,
};

pub fn costs(gpu: &Gpu, setup: &Setup, shape: Shape) -> Costs {
    let is_wide = kernel(gpu, setup, Kernel::Tiled) == Kernel::Wide;
    let slabs = Slabs::WithHalo { halo: setup.stencil.radius.y, boundary: setup.stencil.boundary.y };
    Costs {
        speeds: gpu.speeds(setup.masked),
        depth: fused_depth(gpu, setup).unwrap_or(usize::from(!is_wide)),
        series_depth: fused(gpu, setup).map(|fused| fused.series_depth).or(is_wide.then_some(0)),
        max_direct_radius: gpu.layout(shape, slabs).map_or(0, |layout| layout.widest_radius()),
        walked_radius: gpu.context.takes_software_kernels().then_some(walk::MAX_RADIUS),
        // The coarse field's rows are padded.
        max_coarse_cells: gpu.context.max_buffer_bytes() as usize / 5,
    }
}

pub fn kernel(gpu: &Gpu, setup: &Setup, asked: Kernel) -> Kernel {
    let widest = if asked == Kernel::Naive { step::MAX_NAIVE_RADIUS } else { step::MAX_TILED_RADIUS };
    match asked {
        _ if setup.stencil.radius.max() > widest || setup.stencil.volume.is_some() => Kernel::Wide,
        Kernel::Wide if setup.stencil.weights == Weights::Laplace => kernel(gpu, setup, Kernel::Fused),
        Kernel::Fused if fused_depth(gpu, setup).is_none() => Kernel::Tiled,
        _ => asked,
    }
}

/// A stack is a volume whose leading dimension is not smoothed.
pub fn stacked(stencil: &Stencil, count: usize, slice_rows: usize) -> Option<Stencil> {
    /// A volume takes every weight. Up to this radius, that is still quicker than the bus.
    const WIDEST: usize = 128;
    if stencil.weights == Weights::Laplace || stencil.volume.is_some() || stencil.radius.max() > WIDEST {
        return None;
    }
    let leads = vec![Lead::new("slice", count, 0.0, None, Boundary::Reflect).ok()?];
    Some(Stencil::new(stencil.weights.clone(), stencil.boundary, stencil.missing, Some(Volume { slice_rows, leads })))
}

fn fused(gpu: &Gpu, setup: &Setup) -> Option<Fused> {
    Fused::new(gpu.tuning?, setup)
}

/// Iterations in one pass of `fused`, if it can step. It takes a cell with no valid neighbour
/// for a missing one, and only Laplace has such cells.
fn fused_depth(gpu: &Gpu, setup: &Setup) -> Option<usize> {
    let has_lone_cells = setup.masked && setup.stencil.weights == Weights::Laplace;
    if has_lone_cells { None } else { Some(fused(gpu, setup)?.depth) }
}

/// The fused kernel, once each of the variants that `needed` names has been right on a tiny field.
/// Drivers differ most in what that kernel rests on, so a wrong one gives way to a plainer one.
fn trusted_fused(gpu: &mut Gpu, setup: &Setup, needed: &dyn Fn(&Fused) -> Vec<FusedShader>) -> Result<Option<Fused>> {
    let Some(fused) = fused(gpu, setup) else { return Ok(None) };
    for shader in needed(&fused) {
        let variant = format!("{shader:?}");
        if gpu.trusted.contains(&variant) {
            continue;
        }
        if !gpu.context.aside("try kernel", |context| trial::is_right(context, &fused, setup, &shader))? {
            gpu.tuning = gpu.tuning.and_then(|tuning| tuning.step_down());
            let instead = if gpu.tuning.is_some() { "one without subgroups" } else { "the tiled one" };
            gpu.notices.push(format!("the fused kernel is wrong on {}, so {instead} does its work", gpu.info().name));
            return trusted_fused(gpu, setup, needed);
        }
        gpu.trusted.insert(variant);
    }
    Ok(Some(fused))
}

pub fn step(gpu: &mut Gpu, field: FieldId, setup: &Setup, steps: Steps) -> Result<()> {
    if setup.masked && setup.stencil.fill_needs_f64() {
        return Err(Error::unsupported("filling with so large a radius needs weights too small for f32"));
    }
    let needed = |fused: &Fused| {
        step::passes(steps.iterations, fused.depth as u64).map(|(levels, _)| fused.shader(levels as usize)).collect()
    };
    let fused = if steps.kernel == Kernel::Fused { trusted_fused(gpu, setup, &needed)? } else { None };
    let steps = Steps { kernel: kernel(gpu, setup, steps.kernel), ..steps };
    let grid = &mut gpu.grids[field];
    if steps.kernel != Kernel::Wide {
        return step::step(&mut gpu.context, grid, setup, steps, fused.as_ref());
    }
    let shape = grid.layout.shape;
    let wide = Wide::new(&mut gpu.context, &mut gpu.pool, &grid.layout, Direct::of(setup.stencil, shape), Some(setup))?;
    let span = Span { bytes: wide.bytes(), ..Span::pending(steps.kernel.name(), Work::Kernel) };
    let span = steps.describe(span, 1, shape, setup.stencil.flops_per_cell(steps.kernel));
    wide.run(&mut gpu.context, grid, steps.iterations, &span)
}

pub fn filter(gpu: &mut Gpu, field: FieldId, filter: &Filter) -> Result<()> {
    match &filter.form {
        Form::TwoGrid(axes) => two_grid::filter(gpu, field, filter, axes),
        Form::Direct(taps) => {
            let grid = &mut gpu.grids[field];
            let wide = Wide::new(&mut gpu.context, &mut gpu.pool, &grid.layout, filter.direct(taps), None)?;
            let span = Span {
                iterations: filter.iterations,
                leap: true,
                bytes: wide.bytes(),
                flops: filter.flops(grid.layout.shape),
                ..Span::pending("leap, direct", Work::Kernel)
            };
            wide.run(&mut gpu.context, grid, 1, &span)
        }
    }
}

pub fn series(gpu: &mut Gpu, field: FieldId, setup: &Setup, series: Series) -> Result<LeapEnd> {
    let fused = trusted_fused(gpu, setup, &|fused| vec![fused.series_shader()])?;
    if fused.is_none() && kernel(gpu, setup, Kernel::Fused) != Kernel::Wide {
        return Ok(LeapEnd::Declined);
    }
    gpu.pool = Default::default();
    let state = SeriesState::new(&mut gpu.context, &mut gpu.grids[field], setup)?;
    match fused {
        Some(fused) => state.sum_fused(&mut gpu.context, &fused, series),
        None => state.sum_wide(&mut gpu.context, &mut gpu.pool, series),
    }
}
