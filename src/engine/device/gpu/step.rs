//! Stepping: the passes of `naive`, `tiled` and `fused` over a grid.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    context::Context,
    fused::Fused,
    grid::{Grid, Plane, halo_launches, plane},
    kernel::{Dispatch, parameters},
    layout::Layout,
    shaders::literals,
};
use crate::engine::{
    device::{Kernel, Setup, Slot, stepped},
    operator::{Axes, Boundary, Stencil},
    spans::{Span, Work},
};

/// The widest stencils that the one-pass kernels take. Beyond, two wide passes do the work.
pub const MAX_NAIVE_RADIUS: usize = 32;
pub const MAX_TILED_RADIUS: usize = 8;
/// Passes that share a span, and so a submission.
const PASSES_PER_SPAN: u64 = 8;

pub fn boundary_names(boundary: Axes<Boundary>) -> Value {
    json!({"x": boundary.x.name(), "y": boundary.y.name()})
}

/// What every stepping shader is told of the iteration.
pub fn variant(setup: &Setup) -> Value {
    let radius = setup.operator.radius();
    // One cell out, `nearest` is `reflect`, which needs no work between fused iterations.
    let boundary = setup.operator.boundary.zip(radius).map(|axis| match axis {
        (Boundary::Nearest, 0 | 1) => Boundary::Reflect,
        (boundary, _) => boundary,
    });
    let weights = match &setup.operator.stencil {
        Stencil::Gaussian(taps) => taps.as_ref().map(|taps| literals(&taps.rounded(1.0))),
        Stencil::Laplace => Axes::both(literals(&[0.25, 0.25])),
    };
    json!({
        "boundary": boundary_names(boundary),
        "radius": {"x": radius.x, "y": radius.y},
        "along": weights.x,
        "across": weights.y,
        "laplace": setup.operator.stencil == Stencil::Laplace,
        "missing": setup.masked.then(|| setup.operator.missing.name()),
    })
}

pub fn step(
    context: &mut Context,
    grid: &mut Grid,
    slot: Slot,
    setup: &Setup,
    kernel: Kernel,
    iterations: u64,
) -> Result<()> {
    let fused = Fused::new(context, setup).filter(|_| kernel == Kernel::Fused);
    let mut spare = grid.begin_pass(context)?;
    if let Some(fused) = fused.as_ref().filter(|_| setup.masked && grid.covers.is_none()) {
        let covers = plane(context, &grid.layout, "the missing cells' weights")?;
        let mut launches = fused.cover_launches(context, &grid.layout, &grid.cells, &covers)?;
        launches.extend(halo_launches(context, &grid.layout, &covers)?);
        context
            .run(Span { bytes: 2 * grid.layout.shape.bytes(), ..Span::pending("covers", Work::Support) }, &launches)?;
        grid.covers = Some(covers);
    }

    let depth = fused.as_ref().map_or(1, |fused| fused.depth as u64);
    for (levels, passes) in [(depth, iterations / depth), (iterations % depth, 1)] {
        if levels == 0 || passes == 0 {
            continue;
        }
        let layout = &grid.layout;
        let mut pass = |from: &Plane, to: &Plane| -> Result<Vec<Dispatch>> {
            let mut launches = match &fused {
                Some(fused) => fused.launches(context, layout, levels as usize, from, grid.covers.as_ref(), to)?,
                None => cell_launches(context, layout, setup, kernel != Kernel::Naive, from, to)?,
            };
            launches.extend(halo_launches(context, layout, to)?);
            Ok(launches)
        };
        let there_and_back =
            [pass(&grid.cells, &spare)?, if passes > 1 { pass(&spare, &grid.cells)? } else { Vec::new() }];
        let name = match (&fused, kernel) {
            (Some(_), _) => "fused",
            (None, Kernel::Naive) => "naive",
            (None, _) => "tiled",
        };
        let fields_moved = if fused.is_some() && setup.masked { 3 } else { 2 };
        for first in (0..passes).step_by(PASSES_PER_SPAN as usize) {
            let calls = PASSES_PER_SPAN.min(passes - first);
            let span =
                Span { calls, bytes: fields_moved * calls * layout.shape.bytes(), ..Span::pending(name, Work::Kernel) };
            let launches = (first..first + calls).flat_map(|pass| &there_and_back[pass as usize % 2]);
            context.run(stepped(span, slot, &setup.operator, kernel, layout.shape, calls * levels), launches)?;
            // The device starts on the first passes while the rest are recorded.
            if first == 0 && passes > PASSES_PER_SPAN {
                context.submit();
            }
        }
        if passes % 2 == 1 {
            std::mem::swap(&mut grid.cells, &mut spare);
        }
    }
    grid.spare = Some(spare);
    Ok(())
}

/// One iteration of `naive` or `tiled`.
fn cell_launches(
    context: &mut Context,
    layout: &Layout,
    setup: &Setup,
    tiled: bool,
    from: &Plane,
    to: &Plane,
) -> Result<Vec<Dispatch>> {
    let limits = context.device.limits();
    let block = setup.workgroup.unwrap_or([64, 4]);
    let [width, height] = block.map(|side| side as usize);
    let allowed = limits.max_compute_invocations_per_workgroup;
    ensure!(
        block[0] * block[1] <= allowed
            && block[0] <= limits.max_compute_workgroup_size_x
            && block[1] <= limits.max_compute_workgroup_size_y,
        "--workgroup {width}x{height}: this device allows {allowed} invocations in a workgroup"
    );
    let mut variant = variant(setup);
    variant["block"] = json!(block);
    let mut rows_each = 1;
    if tiled {
        let bytes = |rows_each: usize| {
            width * (height * rows_each + 2 * setup.operator.radius().y) * if setup.masked { 8 } else { 4 }
        };
        let memory = limits.max_compute_workgroup_storage_size as usize;
        rows_each = [8, 4, 2].into_iter().find(|&rows| bytes(rows) <= memory).unwrap_or(1);
        ensure!(
            bytes(rows_each) <= memory,
            "--workgroup {width}x{height}: its tile does not fit the {memory} bytes of workgroup memory"
        );
        variant["rows_each"] = json!(rows_each);
    }
    let kernel = context.kernel(if tiled { "tiled" } else { "naive" }, block, &variant)?;
    let launches = layout.slabs.iter().zip(from.iter().zip(to)).map(|(slab, (from, to))| {
        let own = slab.own_local();
        let parameters = parameters! {
            rows: slab.stored_rows,
            cols: layout.shape.cols,
            pitch: layout.pitch,
            top: own.start,
            bottom: own.end,
        };
        context.dispatch(
            &kernel,
            &[to, from],
            parameters,
            [layout.shape.cols.div_ceil(width), own.len().div_ceil(height * rows_each)],
        )
    });
    Ok(launches.collect())
}
