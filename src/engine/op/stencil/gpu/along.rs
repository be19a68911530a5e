//! Filters along rows, as the matrices that `shaders/stencil/along.wgsl` applies.

use std::sync::Arc;

use crate::engine::device::gpu::{Buffer, Context, Dispatch, Pipeline, layout, parameters, shader};
use crate::engine::op::stencil::Resampling;
use crate::engine::{Axes, Boundary, Result, Taps};

/// Where cells are thinned out, neighbouring invocations read far apart. Each then loads this many
/// quads together, since the cache would have lost the rest by its next turn.
const QUADS_AT_ONCE_GOING_DOWN: usize = 4;

/// What the kernel makes of a stored cell.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub enum Decode {
    #[serde(rename = "bitcast<vec4f>")]
    Plain,
    #[serde(rename = "values_of")]
    Values,
    #[serde(rename = "mask_of")]
    Mask,
    #[serde(rename = "holes_of")]
    Holes,
}

#[derive(Debug, serde::Serialize)]
pub struct AlongShader {
    boundary: Axes<&'static str>,
    decode: Decode,
    /// Whether results are added to what is there.
    adds: bool,
    /// Quads that are loaded together.
    group: usize,
}

impl AlongShader {
    pub fn new(boundary: Boundary, decode: Decode) -> Self {
        Self { boundary: Axes::both(boundary.name()), decode, adds: false, group: 1 }
    }

    /// For [`Along::down`].
    pub fn down(boundary: Boundary, adds: bool) -> Self {
        Self { adds, group: QUADS_AT_ONCE_GOING_DOWN, ..Self::new(boundary, Decode::Plain) }
    }
}

shader!(AlongShader, "stencil/along", [32, 4]);

/// Rows of a buffer, from `row` on.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub buffer: &'a Buffer,
    pub row: usize,
    pub cols: usize,
}

pub struct Along {
    weights: Arc<Buffer>,
    /// These three count quads.
    first: isize,
    stride: usize,
    matrices: usize,
    phases: usize,
}

impl Along {
    pub fn direct(context: &mut Context, taps: &Taps) -> Result<Self> {
        Self::strided(context, &taps.full(), -(taps.radius() as isize), 1, 1)
    }

    pub fn down(context: &mut Context, axis: &Resampling) -> Result<Self> {
        Self::strided(context, &axis.down, axis.first, axis.stride, QUADS_AT_ONCE_GOING_DOWN)
    }

    pub fn up(context: &mut Context, axis: &Resampling) -> Result<Self> {
        let weight = |result: usize, cell: usize| {
            axis.up_weights(result % axis.stride).get(cell.checked_sub(result / axis.stride)?)
        };
        Self::new(context, 0, 1, axis.stride, (axis.span + 3).div_ceil(4), weight)
    }

    /// Result `i` is `weights` times the cells from `first + i·stride` on.
    fn strided(context: &mut Context, weights: &[f32], first: isize, stride: usize, group: usize) -> Result<Self> {
        let lead = first.rem_euclid(4) as usize;
        let weight = |result: usize, cell: usize| weights.get(cell.checked_sub(lead + result * stride)?);
        let matrices = (lead + 3 * stride + weights.len()).div_ceil(4).next_multiple_of(group);
        Self::new(context, first.div_euclid(4), stride, 1, matrices, weight)
    }

    /// `weight` takes a result and a cell, both counted from the start of a period of the pattern.
    fn new<'w>(
        context: &mut Context,
        first: isize,
        stride: usize,
        phases: usize,
        matrices: usize,
        weight: impl Fn(usize, usize) -> Option<&'w f32>,
    ) -> Result<Self> {
        let results = 4 * phases;
        let table: Vec<f32> =
            (0..4 * matrices * results).map(|i| weight(i % results, i / results).copied().unwrap_or(0.0)).collect();
        Ok(Self { weights: context.weights(&table)?, first, stride, matrices, phases })
    }

    pub fn launch(&self, context: &Context, kernel: &Pipeline, from: Lines, to: Lines, rows: usize) -> Dispatch {
        let [source_pitch, result_pitch] = [from, to].map(|lines| layout::pitch(lines.cols) / 4);
        let parameters = parameters! {
            rows: rows,
            source_row: from.row,
            source_cols: from.cols,
            source_pitch: source_pitch,
            result_row: to.row,
            result_pitch: result_pitch,
            first: self.first,
            stride: self.stride,
            phases: self.phases,
            matrices: self.matrices,
        };
        let groups = [result_pitch.div_ceil(32), rows.div_ceil(16)];
        context.dispatch(kernel, &[to.buffer, from.buffer, &self.weights], parameters, groups)
    }
}
