//! One iteration on the GPU.

use serde::Serialize;

use super::weights::Exponents;
use crate::engine::device::gpu::{Context, Grid, parameters, shader};
use crate::engine::op::Properties;
use crate::engine::{Axes, Boundary, Result, Span};

/// `TILE` in the shader.
const TILE: usize = 32;

#[derive(Debug, Serialize)]
pub struct BilateralShader {
    pub boundary: Axes<&'static str>,
    pub radius: Axes<usize>,
}

shader!(BilateralShader, "bilateral/step", [TILE as u32, TILE as u32 / 4]);

pub fn step(
    context: &mut Context,
    grid: &mut Grid,
    properties: &Properties,
    exponents: Exponents,
    span: Span,
) -> Result<()> {
    let kernel = context
        .kernel(&BilateralShader { boundary: properties.boundary.map(Boundary::name), radius: properties.radius })?;
    let (next, layout) = (grid.begin_pass(context)?, &grid.layout);
    let mut launches = Vec::new();
    for (slab, (from, to)) in layout.slabs().iter().zip(grid.cells.iter().zip(&next)) {
        let own = slab.own_local();
        let parameters = parameters! {
            rows: slab.len,
            cols: layout.shape.cols,
            pitch: layout.pitch,
            top: own.start,
            bottom: own.end,
            gain: exponents.gain.to_bits(),
            falloff_x: exponents.falloff.x.to_bits(),
            falloff_y: exponents.falloff.y.to_bits(),
        };
        launches.push(context.dispatch(
            &kernel,
            &[to, from],
            parameters,
            [layout.shape.cols, own.len()].map(|len| len.div_ceil(TILE)),
        ));
    }

    context.run(span, &launches)?;
    grid.end_pass(next);
    Ok(())
}
