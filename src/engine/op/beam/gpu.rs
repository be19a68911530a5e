//! One pass on the GPU.

use serde::Serialize;

use super::weights::Pass;
use crate::engine::device::gpu::{Context, Grid, parameters, shader};
use crate::engine::{Axes, Boundary, Result, Span};

const BLOCK: [u32; 2] = [32, 8];

#[derive(Debug, Serialize)]
struct PassShader {
    boundary: Axes<&'static str>,
    block: [u32; 2],
}

shader!(PassShader, "beam/pass", BLOCK);

pub fn sum(
    context: &mut Context,
    grid: &mut Grid,
    pass: &Pass,
    boundary: Axes<Boundary>,
    outside: f32,
    span: Span,
) -> Result<()> {
    let kernel = context.kernel(&PassShader { boundary: boundary.map(Boundary::name), block: BLOCK })?;
    let taps =
        Vec::from_iter(pass.taps().map(|(step, weight)| [step.x as u32, step.y as u32, (weight as f32).to_bits(), 0]));
    let (table, radius) = (context.weights(&taps)?, pass.radius());
    let (next, layout) = (grid.begin_pass(context)?, &grid.layout);
    let mut launches = Vec::new();
    for (slab, (from, to)) in layout.slabs().iter().zip(grid.cells.iter().zip(&next)) {
        let parameters = parameters! {
            rows: slab.len,
            cols: layout.shape.cols,
            pitch: layout.pitch,
            count: taps.len(),
            radius_x: radius.x,
            radius_y: radius.y,
            outside: outside.to_bits(),
        };
        let groups = [layout.shape.cols.div_ceil(BLOCK[0] as usize), slab.len.div_ceil(BLOCK[1] as usize)];
        launches.push(context.dispatch(&kernel, &[to, from, &table], parameters, groups));
    }
    context.run(span, &launches)?;
    grid.end_pass(next);
    Ok(())
}

#[test]
fn it_translates() {
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    variants.add(&PassShader { boundary: Axes { x: "zero", y: "reflect" }, block: BLOCK });
    variants.assert_translate("beam");
}
