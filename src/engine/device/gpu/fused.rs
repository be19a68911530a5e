//! The shape of the fused kernel on a given device. See `shaders/fused.wgsl`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    context::Context,
    grid::Plane,
    kernel::{Dispatch, parameters},
    layout::Layout,
    shaders::literals,
    step::{self, MAX_TILED_RADIUS},
};
use crate::engine::{
    device::{DeviceKind, Setup},
    operator::{Missing, Stencil, Taps},
};

/// The most rows that one pass uses up of a halo.
pub const MAX_LAG: usize = 32;
const MAX_DEPTH: usize = 8;
/// Longer walks repeat less work, but leave the device half idle at the end of a launch.
const MAX_ROWS_PER_LEVEL: usize = 28;
const INTEL: u32 = 0x8086;

pub struct Fused {
    /// Iterations in a full pass.
    pub depth: usize,
    variant: Value,
    /// Lanes in a team, as far as the host can know.
    lanes: usize,
    /// Quads of four columns that a lane owns.
    quads: usize,
    radius_x: usize,
    /// Teams that keep the whole device busy.
    teams: usize,
}

impl Fused {
    /// `None` where the stencil is too wide, or where a cell's fate depends on more than G(m).
    pub fn new(context: &Context, setup: &Setup) -> Option<Self> {
        let operator = &setup.operator;
        let (along, mut across) = match &operator.stencil {
            _ if operator.radius().max() > MAX_TILED_RADIUS => return None,
            _ if setup.masked && operator.missing == Missing::Fill => return None,
            Stencil::Laplace if setup.masked => return None,
            Stencil::Laplace => (vec![0.0, 1.0], vec![0.25, 0.25]),
            Stencil::Gaussian(taps) => Taps::folded(&taps.x, &taps.y),
        };
        // The kernel needs at least one running sum on each side of a row.
        across.resize(across.len().max(2), 0.0);
        let (radius_x, radius_y) = (along.len() - 1, across.len() - 1);

        let adapter = &context.adapter;
        let subgroups = context.device.features().contains(wgpu::Features::SUBGROUP) && adapter.subgroup_min_size >= 4;
        let (fewest_lanes, lanes) = match subgroups {
            true => (
                adapter.subgroup_min_size as usize,
                32.clamp(adapter.subgroup_min_size, adapter.subgroup_max_size) as usize,
            ),
            false => (64, 64),
        };
        // NVIDIA's and AMD's cards have about twice the registers of other GPUs. Measured on an H100,
        // more than 96 for the sums leaves too few lanes running to hide the loads.
        let roomy = context.kind == DeviceKind::Discrete && adapter.vendor != INTEL;
        let registers = context.overrides.registers.unwrap_or(if roomy { 96 } else { 64 });
        // One quad a lane makes every load and store whole; a narrow team needs two, or it is all overlap.
        let quads = if radius_x <= 4 && fewest_lanes >= 32 { 1 } else { 2 };
        let widest_overlap = (4 * quads * fewest_lanes * 3 / 8) / 4 * 4;
        let depth = (registers / (8 * quads * radius_y)).min(widest_overlap / radius_x.max(1)).clamp(1, MAX_DEPTH);

        // The weight of the first row of a `nearest` edge, with those of the rows beyond it, in each row that it feeds.
        let full: Vec<f64> = across[1..].iter().rev().chain(&across).map(|&weight| weight.into()).collect();
        let from_here: Vec<f32> = (0..full.len()).map(|slot| full[slot..].iter().sum::<f64>() as f32).collect();
        let quads_ahead = if setup.masked { 2 } else { 4 };
        let mut variant = step::variant(setup);
        variant["along"] = json!(literals(&along));
        variant["across"] = json!(literals(&across));
        variant["from_here"] = json!(literals(&from_here));
        variant["subgroups"] = json!(subgroups);
        variant["one_subgroup"] = json!(fewest_lanes == lanes && adapter.subgroup_max_size as usize == lanes);
        variant["lanes"] = json!(lanes);
        variant["quads"] = json!(quads);
        variant["rows_ahead"] = json!(if roomy { quads_ahead / quads } else { 1 });
        variant["edge_rows_ahead"] = json!(if roomy { 2 / quads } else { 1 });
        let teams = match context.kind {
            // wgpu does not tell a GPU's size. This is what an H100 runs at once.
            DeviceKind::Discrete => 132 * 12,
            DeviceKind::Integrated => 256,
            _ => 4 * rayon::current_num_threads(),
        };
        Some(Self { depth, variant, lanes, quads, radius_x, teams })
    }

    /// One pass of `levels` iterations.
    pub fn launches(
        &self,
        context: &mut Context,
        layout: &Layout,
        levels: usize,
        from: &Plane,
        covers: Option<&Plane>,
        to: &Plane,
    ) -> Result<Vec<Dispatch>> {
        self.launches_of(
            self.variant.clone(),
            context,
            layout,
            levels,
            &[to, from].into_iter().chain(covers).collect::<Vec<_>>(),
        )
    }

    /// Computes G(m) of `cells` into `covers`.
    pub fn cover_launches(
        &self,
        context: &mut Context,
        layout: &Layout,
        cells: &Plane,
        covers: &Plane,
    ) -> Result<Vec<Dispatch>> {
        let mut variant = self.variant.clone();
        variant["making_covers"] = json!(true);
        self.launches_of(variant, context, layout, 1, &[covers, cells])
    }

    fn launches_of(
        &self,
        mut variant: Value,
        context: &mut Context,
        layout: &Layout,
        levels: usize,
        planes: &[&Plane],
    ) -> Result<Vec<Dispatch>> {
        let overlap = (levels * self.radius_x).next_multiple_of(4);
        variant["levels"] = json!(levels);
        variant["overlap"] = json!(overlap);
        let kernel = context.kernel("fused", [self.lanes as u32, 1], &variant)?;
        let cols = layout.shape.cols;
        let groups = (cols + overlap % 8).div_ceil(4 * self.quads * self.lanes - 2 * overlap);
        let launches = layout.slabs.iter().enumerate().map(|(index, slab)| {
            let own = slab.own_local();
            // A team repeats a few rows at each end, so it takes many, unless that leaves the device idle.
            let team_rows = own.len().div_ceil((self.teams / groups).max(1)).clamp(8, MAX_ROWS_PER_LEVEL * levels);
            let parameters = parameters! {
                rows: slab.stored_rows,
                cols: cols,
                pitch: layout.pitch / 4,
                top: own.start,
                bottom: own.end,
                team_rows: team_rows,
                groups: groups,
            };
            context.dispatch(
                &kernel,
                &planes.iter().map(|plane| &plane[index]).collect::<Vec<_>>(),
                parameters,
                [groups, own.len().div_ceil(team_rows)],
            )
        });
        Ok(launches.collect())
    }
}
