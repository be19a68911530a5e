//! The shape of the fused kernel on a given device. See `shaders/stencil/fused.wgsl`.

use serde::Serialize;

use super::iteration::Iteration;
use crate::engine::device::gpu::shaders::literals;
use crate::engine::device::gpu::tuning::Exchange;
use crate::engine::device::gpu::{
    Buffer, Context, Dispatch, Grid, Layout, Plane, Shader, Tuning, halo_launches, parameters,
};
use crate::engine::op::stencil::{Setup, Weights};
use crate::engine::{Missing, Result, Span, Taps, Work};

/// A lane owns eight columns at most, and borrows only from the lanes beside it.
pub const MAX_RADIUS: usize = 8;
const MAX_DEPTH: usize = 8;
/// A team repeats a few rows at each end of its walk. Longer walks repeat less, but leave the
/// device half idle at the end of a launch.
const MAX_ROWS_PER_LEVEL: usize = 28;
const FEWEST_ROWS: usize = 8;

/// What a pass that makes covers filters.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CoverSource {
    Mask,
    Holes,
}

#[derive(Clone, Debug, Serialize)]
pub struct FusedShader {
    #[serde(flatten)]
    iteration: Iteration,
    /// The weight of the first row of a `nearest` edge, with those of the rows beyond it, in each row that it feeds.
    from_here: Vec<String>,
    exchange: Exchange,
    lanes: usize,
    /// Quads of four columns that a lane owns.
    quads: usize,
    rows_ahead: usize,
    edge_rows_ahead: usize,
    drops_stray_stores: bool,
    pub levels: usize,
    /// Columns at each side of a team that go wrong.
    overlap: usize,
    making_covers: Option<CoverSource>,
    pub series: bool,
}

impl Shader for FusedShader {
    fn name(&self) -> &'static str {
        if self.series { "stencil/series" } else { "stencil/fused" }
    }

    fn block(&self) -> [u32; 2] {
        [self.lanes as u32, 1]
    }
}

pub struct Fused {
    /// Iterations in a full pass.
    pub depth: usize,
    /// Terms of a series in a pass.
    pub series_depth: usize,
    shader: FusedShader,
    tuning: Tuning,
}

impl Fused {
    /// `None` where the stencil is too wide, or where a cell's fate depends on more than G(m).
    pub fn new(tuning: Tuning, setup: &Setup) -> Option<Self> {
        let stencil = setup.stencil;
        let (along, mut across) = match &stencil.weights {
            _ if stencil.radius.max() > MAX_RADIUS || stencil.volume.is_some() => return None,
            _ if setup.missing() == Some(Missing::Fill) => return None,
            Weights::Laplace => (vec![0.0, 1.0], vec![0.25, 0.25]),
            Weights::Gaussian(taps) => Taps::folded(&taps.x, &taps.y),
        };
        // The kernel needs at least one running sum on each side of a row.
        across.resize(across.len().max(2), 0.0);
        let radius_x = along.len() - 1;
        let radius_y = across.len() - 1;

        // With one quad a lane, loads and stores coalesce. A narrow team needs two, or all its columns would overlap.
        let quads = if radius_x <= 4 && tuning.wide_teams { 1 } else { 2 };
        let narrowest_team = 4 * quads * tuning.fewest_lanes;
        let widest_overlap = (narrowest_team * 3 / 8) / 4 * 4;
        let registers_per_level = 4 * quads * 2 * radius_y;
        let depth = (tuning.registers / registers_per_level).min(widest_overlap / radius_x.max(1)).clamp(1, MAX_DEPTH);
        // A series also keeps its term, change and sum in registers. That pays, although fewer lanes then run at once.
        let series_registers = tuning.registers * if tuning.roomy { 7 } else { 5 } / 3;
        let series_depth = (series_registers / (registers_per_level * 5 / 2)).clamp(1, depth);

        let full: Vec<f64> = across[1..].iter().rev().chain(&across).map(|&weight| weight.into()).collect();
        let from_here: Vec<f32> = (0..full.len()).map(|slot| full[slot..].iter().sum::<f64>() as f32).collect();
        let quads_ahead = if setup.masked { 2 } else { 4 };
        let shader = FusedShader {
            iteration: Iteration { along: literals(&along), across: literals(&across), ..Iteration::new(setup) },
            from_here: literals(&from_here),
            exchange: tuning.exchange,
            lanes: tuning.lanes,
            quads,
            rows_ahead: if tuning.roomy { quads_ahead / quads } else { 1 },
            edge_rows_ahead: if tuning.roomy { 2 / quads } else { 1 },
            drops_stray_stores: tuning.drops_stray_stores,
            levels: 0,
            overlap: 0,
            making_covers: None,
            series: false,
        };
        Some(Self { depth, series_depth, shader, tuning })
    }

    /// For a pass of `levels` iterations.
    pub fn shader(&self, levels: usize) -> FusedShader {
        let overlap = (levels * self.shader.iteration.radius.x).next_multiple_of(4);
        FusedShader { levels, overlap, ..self.shader.clone() }
    }

    pub fn cover_shader(&self, source: CoverSource) -> FusedShader {
        FusedShader { making_covers: Some(source), ..self.shader(1) }
    }

    pub fn series_shader(&self) -> FusedShader {
        FusedShader { series: true, rows_ahead: 1, edge_rows_ahead: 1, ..self.shader(self.series_depth) }
    }

    /// Computes G(m) of `grid` into `covers`. With a `spare` plane for the first of two sums, it is precise.
    pub fn make_covers(&self, context: &mut Context, grid: &Grid, covers: &Plane, spare: Option<&Plane>) -> Result<()> {
        let (layout, cells) = (&grid.layout, &grid.cells);
        let rough = spare.unwrap_or(covers);
        let mut launches = self.launches(context, &self.cover_shader(CoverSource::Mask), layout, &[rough, cells])?;
        if spare.is_some() {
            let shader = self.cover_shader(CoverSource::Holes);
            launches.extend(self.launches(context, &shader, layout, &[covers, cells, rough])?);
        }
        launches.extend(halo_launches(context, layout, covers)?);
        context.run(Span { bytes: 2 * layout.shape.bytes(), ..Span::pending("covers", Work::Support) }, &launches)
    }

    /// The rows and columns of the smallest field that runs both the edge code and the interior code of `shader`.
    pub fn telling_size(&self, shader: &FusedShader) -> (usize, usize) {
        let lag = shader.levels * shader.iteration.radius.y.max(1);
        (2 * lag + 3 * FEWEST_ROWS + 1, 3 * 4 * shader.quads * self.tuning.likely_lanes + 3)
    }

    /// One pass of `shader` over `planes`, which are in the order of its bindings.
    pub fn launches(
        &self,
        context: &mut Context,
        shader: &FusedShader,
        layout: &Layout,
        planes: &[&Plane],
    ) -> Result<Vec<Dispatch>> {
        let launch = |index: usize| {
            let buffers: Vec<_> = planes.iter().map(|plane| &plane[index]).collect();
            self.launch(context, shader, layout, index, &buffers, &[])
        };
        (0..layout.slabs().len()).map(launch).collect()
    }

    /// One pass over slab number `index`. `more` are the parameters that only a series has.
    pub fn launch(
        &self,
        context: &mut Context,
        shader: &FusedShader,
        layout: &Layout,
        index: usize,
        buffers: &[&Buffer],
        more: &[(&str, i64)],
    ) -> Result<Dispatch> {
        let kernel = context.kernel(shader)?;
        let Tuning { lanes, likely_lanes, teams, .. } = self.tuning;
        let cols = layout.shape.cols;
        let cols_per_group = lanes / likely_lanes * (4 * shader.quads * likely_lanes - 2 * shader.overlap);
        let groups = (cols + shader.overlap % 8).div_ceil(cols_per_group);
        let slab = &layout.slabs()[index];
        let own = slab.own_local();
        let team_rows = own.len().div_ceil((teams / groups).max(1));
        let team_rows = team_rows.clamp(FEWEST_ROWS, MAX_ROWS_PER_LEVEL * shader.levels);
        let most_walks = layout.spare_quads() / (groups * lanes);
        let team_rows = team_rows.max(own.len().div_ceil(most_walks));
        let parameters = parameters! {
            rows: slab.len,
            cols: cols,
            pitch: layout.pitch / 4,
            top: own.start,
            bottom: own.end,
            team_rows: team_rows,
            groups: groups,
        };
        Ok(context.dispatch(&kernel, buffers, &[parameters, more].concat(), [groups, own.len().div_ceil(team_rows)]))
    }
}
