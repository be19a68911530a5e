//! The kernels' sources. They are Jinja templates, so that loops can be unrolled around the
//! stencil's weights.

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use crate::engine::{
    device::Setup,
    field::Axes,
    op::{Boundary, Missing, Stencil},
};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$((concat!($name, ".wgsl"), include_str!(concat!("../../../../shaders/", $name, ".wgsl")))),*]
    };
}

pub const SOURCES: &[(&str, &str)] = embedded![
    "across",
    "along",
    "boundary",
    "cells",
    "change",
    "coarsen",
    "copy",
    "diffusion",
    "direct",
    "fused",
    "fused_level",
    "held",
    "hillshade",
    "histogram",
    "line",
    "missing",
    "naive",
    "preview",
    "refine",
    "refine_holes",
    "scan",
    "series",
    "settle",
    "shift",
    "sphere/couple",
    "sphere/gaps",
    "sphere/gather",
    "sphere/lines",
    "sphere/resample",
    "sphere/spread",
    "summary",
    "tails",
    "team",
    "team_main",
    "tiled",
];

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in SOURCES {
        templates.add_template(name, source).expect("the embedded shaders are well formed");
    }
    templates
});

/// One variant of a kernel. Its fields are the names that the template may use.
pub trait Shader: Serialize + std::fmt::Debug {
    /// The file in `shaders/`, without its extension.
    fn name(&self) -> &'static str;

    /// The size of its workgroups.
    fn block(&self) -> [u32; 2];

    fn wgsl(&self) -> String {
        let template = TEMPLATES.get_template(&format!("{}.wgsl", self.name())).expect("the shader is embedded");
        template.render(minijinja::value::Serde(self)).expect("the variant has what the shader uses")
    }
}

/// A kernel with one variant.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plain {
    pub name: &'static str,
    pub block: [u32; 2],
}

impl Shader for Plain {
    fn name(&self) -> &'static str {
        self.name
    }

    fn block(&self) -> [u32; 2] {
        self.block
    }
}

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
        let operator = &setup.operator;
        let radius = operator.radius();
        // One cell out, `nearest` is `reflect`, which needs no work between fused iterations.
        let boundary = operator.boundary.zip(radius).map(|axis| match axis {
            (Boundary::Nearest, 0 | 1) => Boundary::Reflect,
            (boundary, _) => boundary,
        });
        let weights = match &operator.stencil {
            Stencil::Gaussian(taps) => taps.as_ref().map(|taps| literals(&taps.rounded(1.0))),
            Stencil::Sphere(_) | Stencil::Diffusion(_) => unreachable!("these have kernels of their own"),
            Stencil::Laplace => Axes::both(literals(&[0.25, 0.25])),
        };
        Self {
            boundary: boundary.map(Boundary::name),
            radius,
            along: weights.x,
            across: weights.y,
            laplace: operator.stencil == Stencil::Laplace,
            missing: setup.missing().map(Missing::name),
        }
    }
}

/// `weights` as WGSL literals that lose no digit.
pub fn literals(weights: &[f32]) -> Vec<String> {
    weights.iter().map(|weight| format!("{weight:e}f")).collect()
}
