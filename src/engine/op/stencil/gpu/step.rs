//! Stepping: the passes of `naive`, `tiled` and `fused` over a grid.

use serde::Serialize;

use super::Fused;
use super::iteration::Iteration;
use crate::engine::device::gpu::{Context, Covers, Dispatch, Grid, Layout, Plane, Shader, halo_launches, parameters};
use crate::engine::op::stencil::Setup;
use crate::engine::{Kernel, Result, Span, Steps, Work, require};

/// The widest stencils that the one-pass kernels take. Beyond, two wide passes do the work.
pub const MAX_NAIVE_RADIUS: usize = 32;
pub const MAX_TILED_RADIUS: usize = 8;
/// Passes that share a span, and so a submission.
const PASSES_PER_SPAN: u64 = 8;
const DEFAULT_BLOCK: [u32; 2] = [64, 4];

/// `naive` or `tiled`.
#[derive(Debug, Serialize)]
pub struct CellShader {
    #[serde(flatten)]
    pub iteration: Iteration,
    pub tiled: bool,
    pub block: [u32; 2],
    /// Rows that an invocation makes.
    pub rows_each: usize,
}

impl Shader for CellShader {
    fn name(&self) -> &'static str {
        if self.tiled { "stencil/tiled" } else { "stencil/naive" }
    }

    fn block(&self) -> [u32; 2] {
        self.block
    }
}

/// Steps with `fused` where that is given, and otherwise with the kernel that `steps` names.
pub fn step(context: &mut Context, grid: &mut Grid, setup: &Setup, steps: Steps, fused: Option<&Fused>) -> Result<()> {
    let mut spare = grid.begin_pass(context)?;
    if setup.masked
        && let Some(fused) = fused
    {
        let are_precise = setup.precise_covers;
        if let Some(plane) = grid.covers_to_make(context, are_precise)? {
            fused.make_covers(context, grid, &plane, are_precise.then_some(&spare))?;
            grid.covers = Some(Covers { plane, are_precise });
        }
    }

    for (levels, passes) in passes(steps.iterations, fused.map_or(1, |fused| fused.depth as u64)) {
        let layout = &grid.layout;
        let mut pass = |from: &Plane, to: &Plane| -> Result<Vec<Dispatch>> {
            let mut launches = match fused {
                Some(fused) => {
                    let planes: Vec<_> =
                        [to, from].into_iter().chain(grid.covers.as_ref().map(|covers| &covers.plane)).collect();
                    fused.launches(context, &fused.shader(levels as usize), layout, &planes)?
                }
                None => cell_launches(context, layout, setup, steps, from, to)?,
            };
            launches.extend(halo_launches(context, layout, to)?);
            Ok(launches)
        };
        let there = pass(&grid.cells, &spare)?;
        let back = if passes > 1 { pass(&spare, &grid.cells)? } else { Vec::new() };
        let fields_moved = if fused.is_some() && setup.masked { 3 } else { 2 };
        for first in (0..passes).step_by(PASSES_PER_SPAN as usize) {
            let calls = PASSES_PER_SPAN.min(passes - first);
            let bytes = fields_moved * calls * layout.shape.bytes();
            let span = Span { calls, bytes, ..Span::pending(steps.kernel.name(), Work::Kernel) };
            let launches = (first..first + calls).flat_map(|pass| if pass % 2 == 0 { &there } else { &back });
            let flops = setup.stencil.flops_per_cell(steps.kernel);
            context.run(steps.describe(span, calls * levels, layout.shape, flops), launches)?;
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

/// `iterations` as so many levels, so many times: the full passes, and then what is left.
pub fn passes(iterations: u64, depth: u64) -> impl Iterator<Item = (u64, u64)> {
    [(depth, iterations / depth), (iterations % depth, 1)].into_iter().filter(|&(levels, passes)| levels * passes > 0)
}

/// One iteration of `naive` or `tiled`.
fn cell_launches(
    context: &mut Context,
    layout: &Layout,
    setup: &Setup,
    steps: Steps,
    from: &Plane,
    to: &Plane,
) -> Result<Vec<Dispatch>> {
    let limits = context.device.limits();
    let block = steps.mode.workgroup.unwrap_or(DEFAULT_BLOCK);
    let [width, height] = block.map(|side| side as usize);
    let allowed = limits.max_compute_invocations_per_workgroup;
    require!(
        block[0] * block[1] <= allowed
            && block[0] <= limits.max_compute_workgroup_size_x
            && block[1] <= limits.max_compute_workgroup_size_y,
        "a workgroup of {width}x{height} is too large: this device allows {allowed} invocations in one"
    );
    let tiled = steps.kernel == Kernel::Tiled;
    let mut rows_each = 1;
    if tiled {
        let sum_bytes = if setup.masked { 8 } else { 4 };
        let bytes = |rows_each: usize| width * (height * rows_each + 2 * setup.stencil.radius.y) * sum_bytes;
        let memory = limits.max_compute_workgroup_storage_size as usize;
        rows_each = [8, 4, 2].into_iter().find(|&rows| bytes(rows) <= memory).unwrap_or(1);
        require!(
            bytes(rows_each) <= memory,
            "the tile of a workgroup of {width}x{height} does not fit the {memory} bytes of workgroup memory"
        );
    }
    let kernel = context.kernel(&CellShader { iteration: Iteration::new(setup), tiled, block, rows_each })?;
    let launches = layout.slabs().iter().zip(from.iter().zip(to)).map(|(slab, (from, to))| {
        let own = slab.own_local();
        let parameters = parameters! {
            rows: slab.len,
            cols: layout.shape.cols,
            pitch: layout.pitch,
            top: own.start,
            bottom: own.end,
        };
        let groups = [layout.shape.cols.div_ceil(width), own.len().div_ceil(height * rows_each)];
        context.dispatch(&kernel, &[to, from], parameters, groups)
    });
    Ok(launches.collect())
}
