//! The passes of `wide` on a software adapter, where an invocation walks a whole line so as to load each cell once.

use std::sync::Arc;

use serde::Serialize;

use super::along::Decode;
use crate::engine::device::gpu::{Buffer, Context, Dispatch, layout, parameters, shader};
use crate::engine::{Axes, Boundary, Result, Shape, Taps};

/// The code grows with the radius, and beyond this one takes too long to compile.
pub const MAX_RADIUS: usize = 40;
const LANES: usize = 16;
/// Cells in one walk, which loads twice the radius more.
const LENGTH: usize = 1024;

/// What both shaders are told of a walk.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Walk {
    /// The radius, rounded up to whole quads. So a new σ seldom needs a new shader.
    reach: usize,
    lanes: usize,
    length: usize,
}

impl Walk {
    pub fn new(radius: usize) -> Self {
        Self { reach: radius.next_multiple_of(4), lanes: LANES, length: LENGTH }
    }

    /// With its weights, if that is the way to apply `taps` on this device.
    pub fn of(context: &mut Context, taps: &Taps) -> Result<Option<(Self, Arc<Buffer>)>> {
        let radius = taps.radius();
        if !context.takes_software_kernels() || radius > MAX_RADIUS {
            return Ok(None);
        }
        let (walk, mut half) = (Self::new(radius), taps.full().split_off(radius));
        half.resize(walk.reach + 4, 0.0);
        Ok(Some((walk, context.weights(&half)?)))
    }

    /// The workgroups for so many `lines` side by side, in each of so many `blocks`.
    pub fn groups(lines: usize, len: usize, blocks: usize) -> [usize; 2] {
        [lines.div_ceil(LANES), len.div_ceil(LENGTH) * blocks]
    }
}

/// `variant` has what the shader for a GPU is told.
#[derive(Debug, Serialize)]
pub struct WalkAcrossShader<V> {
    #[serde(flatten)]
    pub walk: Walk,
    #[serde(flatten)]
    pub variant: V,
}

impl<V: Serialize + std::fmt::Debug> crate::engine::device::gpu::Shader for WalkAcrossShader<V> {
    fn name(&self) -> &'static str {
        "stencil/walk_across"
    }

    fn block(&self) -> [u32; 2] {
        [LANES as u32, 1]
    }
}

#[derive(Debug, Serialize)]
pub struct WalkAlongShader {
    #[serde(flatten)]
    walk: Walk,
    boundary: Axes<&'static str>,
    decode: Decode,
}

shader!(WalkAlongShader, "stencil/walk_along", [LANES as u32, 1]);

impl WalkAlongShader {
    pub fn new(walk: Walk, boundary: Boundary, decode: Decode) -> Self {
        Self { walk, boundary: Axes::both(boundary.name()), decode }
    }

    /// `buffers` are the result, the source and the weights.
    pub fn launch(&self, context: &mut Context, buffers: [&Buffer; 3], shape: Shape) -> Result<Dispatch> {
        let (kernel, pitch) = (context.kernel(self)?, layout::pitch(shape.cols));
        let parameters = parameters! { rows: shape.rows, cols: shape.cols, pitch: pitch / 4 };
        Ok(context.dispatch(&kernel, &buffers, parameters, Walk::groups(shape.rows, pitch, 1)))
    }
}
