//! A stencil as its shaders' templates take it.

use serde::Serialize;

use crate::engine::device::gpu::shaders::literals;
use crate::engine::op::stencil::{Setup, Weights};
use crate::engine::{Axes, Boundary, Missing};

/// What every stepping shader is told of the iteration.
#[derive(Clone, Debug, Serialize)]
pub struct Iteration {
    pub boundary: Axes<&'static str>,
    pub radius: Axes<usize>,
    /// The weights along and across rows, from the centre outwards.
    pub along: Vec<String>,
    pub across: Vec<String>,
    pub laplace: bool,
    pub missing: Option<&'static str>,
}

impl Iteration {
    pub fn new(setup: &Setup) -> Self {
        let stencil = setup.stencil;
        let radius = stencil.radius;
        // One cell out, `nearest` is `reflect`, which needs no work between fused iterations.
        let boundary = stencil.boundary.zip(radius).map(|axis| match axis {
            (Boundary::Nearest, 0 | 1) => Boundary::Reflect,
            (boundary, _) => boundary,
        });
        let weights = match &stencil.weights {
            Weights::Gaussian(taps) => taps.as_ref().map(|taps| literals(&taps.rounded(1.0))),
            Weights::Laplace => Axes::both(literals(&[0.25, 0.25])),
        };
        Self {
            boundary: boundary.map(Boundary::name),
            radius,
            along: weights.x,
            across: weights.y,
            laplace: stencil.weights == Weights::Laplace,
            missing: setup.missing().map(Missing::name),
        }
    }
}
