//! One wide iteration on a field with holes: the two-grid filter of the values and of the mask.
//! See `op/stencil/leap/tails.rs` for the cells that are then summed directly.

use super::two_grid::{COARSE, LANES, MIDDLE, REFINED_ROWS, TwoGrid, walks};
use crate::engine::device::gpu::{
    Buffer, Context, Dispatch, Gpu, Grid, Layout, Plane, Pool, Shader, layout, parameters, shader,
};
use crate::engine::op::stencil::leap::tails::{FINE_SHARE, MARGIN, TILE, WIDENING, are_few};
use crate::engine::op::stencil::{AroundHoles, Tails, Weights};
use crate::engine::{Axes, Boundary, FieldId, LeapEnd, Result, Span, Taps, Work};

const LEAST_COVERS: &str = "the least safe covers";
const LISTED: &str = "the tiles to sum directly";
const MOST_DIRECT_LANES: usize = 256;

#[derive(Debug, serde::Serialize)]
pub struct RefineHolesShader {
    pub span: usize,
    /// Rows that are loaded together.
    pub group: usize,
    pub missing: &'static str,
    pub tails: bool,
    /// Whether an edge is `zero`.
    pub outside: bool,
    pub tile: usize,
}

shader!(RefineHolesShader, "stencil/refine_holes", [LANES as u32, 1]);

#[derive(Debug, serde::Serialize)]
pub struct TailsShader {
    margin: f32,
    fine_share: f32,
    widening: [(i32, f32); 3],
}

pub const TAILS: TailsShader = TailsShader { margin: MARGIN, fine_share: FINE_SHARE, widening: WIDENING };

shader!(TailsShader, "stencil/tails", [32, 8]);

#[derive(Debug, serde::Serialize)]
pub struct DirectShader {
    boundary: Axes<&'static str>,
    tile: usize,
    lanes: usize,
}

impl DirectShader {
    /// There are few tiles, so each is given as many invocations as it has columns for.
    pub fn new(boundary: Axes<Boundary>, radius_x: usize) -> Self {
        let lanes = (TILE + radius_x).next_power_of_two().clamp(LANES, MOST_DIRECT_LANES);
        Self { boundary: boundary.map(Boundary::name), tile: TILE, lanes }
    }
}

impl Shader for DirectShader {
    fn name(&self) -> &'static str {
        "stencil/direct"
    }

    fn block(&self) -> [u32; 2] {
        [self.lanes as u32, 1]
    }
}

impl AroundHoles<'_> {
    pub fn run_on_gpu(&self, gpu: &mut Gpu, field: FieldId) -> Result<LeapEnd> {
        let (context, pool, grid) = (&mut gpu.context, &mut gpu.pool, &mut gpu.grids[field]);
        let next = grid.begin_pass(context)?;
        let shape = grid.layout.shape;
        let tiles = tiles(&grid.layout);
        let coarse_cells = self.axes.y.samples * layout::pitch(self.axes.x.samples);
        pool.reserve(context, LEAST_COVERS, 4 * coarse_cells as u64)?;
        pool.reserve_zeroed(context, LISTED, 4 * (1 + 2 * tiles.x * tiles.y) as u64)?;
        let two_grid = TwoGrid::new(context, pool, grid, self.filter, self.axes, 2)?;

        let span = |name, fields: u64| {
            let bytes = fields * shape.bytes() + two_grid.coarse_bytes();
            Span { leap: true, bytes, flops: self.filter.flops(shape), ..Span::pending(name, Work::Kernel) }
        };
        let coarsen = two_grid.coarsen(context)?;
        let least_covers = self.tails.map(|tails| self.least_covers(context, two_grid.pool, tails)).transpose()?;
        let refine = self.refine(context, &two_grid, grid, &next)?;
        context.run(span("leap, coarsen", 1), &coarsen)?;
        context.run(Span { flops: 0, ..span("leap, tails", 0) }, &least_covers)?;
        context.run(Span { iterations: 1, ..span("leap, refine", 2) }, &refine)?;

        let mut listed = [0u32];
        if self.tails.is_some() {
            context.fetch(&pool[LISTED], bytemuck::cast_slice_mut(&mut listed))?;
        }
        let count = listed[0] as usize;
        if !are_few(count, self.setup.stencil.radius, shape.cells()) {
            grid.spare = Some(next);
            return Ok(LeapEnd::Declined);
        }
        if count > 0 {
            let launches = self.direct(context, &pool[LISTED], count, grid, &next)?;
            context.run(Span { leap: true, ..Span::pending("leap, direct tiles", Work::Kernel) }, &launches)?;
        }
        grid.spare = Some(std::mem::replace(&mut grid.cells, next));
        grid.halos_stale = true;
        Ok(LeapEnd::Done)
    }

    fn least_covers(&self, context: &mut Context, pool: &Pool, tails: &Tails) -> Result<Dispatch> {
        let Axes { x: cols, y: rows } = self.axes.as_ref().map(|axis| axis.samples);
        let parameters = parameters! {
            rows: rows,
            cols: cols,
            pitch: layout::pitch(cols),
            sigma_x: tails.sigma.x,
            sigma_y: tails.sigma.y,
            distance_x: tails.distance.x,
            distance_y: tails.distance.y,
            low: tails.range[0].to_bits(),
            high: tails.range[1].to_bits(),
            allowed: tails.allowed.to_bits(),
        };
        let kernel = context.kernel(&TAILS)?;
        let groups = [cols.div_ceil(32), rows.div_ceil(8)];
        Ok(context.dispatch(&kernel, &[&pool[LEAST_COVERS], &pool[COARSE]], parameters, groups))
    }

    fn refine(&self, context: &mut Context, two_grid: &TwoGrid, grid: &Grid, next: &Plane) -> Result<Vec<Dispatch>> {
        let (layout, pool, stride) = (&grid.layout, two_grid.pool, self.axes.y.stride);
        let outside = self.setup.weights_outside(layout.shape);
        let missing = self.setup.stencil.missing.name();
        let shader = context.readiest(walks(self.axes.y.span, stride).map(|(span, group)| RefineHolesShader {
            span,
            group,
            missing,
            tails: self.tails.is_some(),
            outside: outside.is_some(),
            tile: TILE,
        }));
        let (kernel, weights) = (context.kernel(&shader)?, two_grid.up_weights(context, shader.span)?);
        let frame = context.weights(&self.frame(layout, outside))?;
        let samples_each = (2 * REFINED_ROWS).div_ceil(stride);
        two_grid.refine_with(context, 0..layout.shape.rows, |context, stretch| {
            let parameters = parameters! {
                pitch: layout.pitch / 2,
                top: stretch.rows.start,
                bottom: stretch.rows.end,
                stored_top: stretch.part.first,
                stride: stride,
                first_sample: stretch.first_sample,
                samples: stretch.samples,
                samples_each: samples_each,
            };
            let (result, before) = (&next[stretch.slab], &grid.cells[stretch.slab]);
            let buffers = [result, &pool[MIDDLE], &weights, before, &frame, &pool[LEAST_COVERS], &pool[LISTED]];
            let groups = [(layout.pitch / 2).div_ceil(LANES), stretch.strides.div_ceil(samples_each)];
            context.dispatch(&kernel, &buffers, parameters, groups)
        })
    }

    /// The words of `Frame` in `shaders/stencil/refine_holes.wgsl`.
    fn frame(&self, layout: &Layout, outside: Option<Axes<Vec<f32>>>) -> Vec<u32> {
        let free = self.filter.free;
        let pairs = [
            Axes { x: free.col, y: free.row },
            Axes { x: free.col_range().end, y: free.row_range().end },
            self.axes.as_ref().map(|axis| axis.lead() / axis.stride),
            self.axes.as_ref().map(|axis| axis.samples - 1),
            tiles(layout),
            Axes { x: self.axes.x.stride, y: layout::pitch(self.axes.x.samples) },
        ];
        let Axes { x: mut along, y: across } = outside.unwrap_or_default();
        along.resize(if across.is_empty() { 2 } else { layout.pitch }, 0.0);
        let weights = along.into_iter().chain(across).map(f32::to_bits);
        pairs.into_iter().flat_map(|Axes { x, y }| [x as u32, y as u32]).chain(weights).collect()
    }

    fn direct(
        &self,
        context: &mut Context,
        listed: &Buffer,
        count: usize,
        grid: &Grid,
        next: &Plane,
    ) -> Result<Vec<Dispatch>> {
        let (layout, stencil, free) = (&grid.layout, self.setup.stencil, self.filter.free);
        let Weights::Gaussian(taps) = &stencil.weights else { unreachable!("only a Gaussian has two grids") };
        let padded = |taps: &Taps| [vec![0.0; TILE], taps.full(), vec![0.0; TILE + MOST_DIRECT_LANES]].concat();
        let along = context.weights(&padded(&taps.x))?;
        let across = context.weights(&padded(&taps.y))?;
        let kernel = context.kernel(&DirectShader::new(stencil.boundary, taps.x.radius()))?;
        let tiles = tiles(layout);
        let launches = layout.partition.owners(free.row_range()).map(|(index, slab, rows)| {
            let parameters = parameters! {
                rows: slab.len,
                cols: layout.shape.cols,
                pitch: layout.pitch,
                stored_top: slab.first,
                top: rows.start,
                bottom: rows.end,
                left: free.col,
                right: free.col_range().end,
                radius_x: taps.x.radius(),
                radius_y: taps.y.radius(),
                tiles_x: tiles.x,
                list: 1 + tiles.x * tiles.y,
            };
            let buffers = [&next[index], &grid.cells[index], &along, &across, listed];
            context.dispatch(&kernel, &buffers, parameters, [count, 1])
        });
        Ok(launches.collect())
    }
}

fn tiles(layout: &Layout) -> Axes<usize> {
    Axes::from(layout.shape).map(|cells| cells.div_ceil(TILE))
}
