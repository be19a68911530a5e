//! A sum along one axis on the GPU.

use serde::Serialize;

use super::weights::{Summand, Weights};
use crate::engine::device::gpu::{Context, Grid, parameters, shader};
use crate::engine::op::Line;
use crate::engine::{Result, Span, Work};

const BLOCK: [u32; 2] = [64, 4];

#[derive(Debug, Serialize)]
struct PassShader {
    block: [u32; 2],
}

shader!(PassShader, "sums/pass", BLOCK);

pub fn sum(context: &mut Context, grid: &mut Grid, line: Line, summand: Summand, span: Span) -> Result<()> {
    let kernel = context.kernel(&PassShader { block: BLOCK })?;
    let (next, layout) = (grid.begin_pass(context)?, &grid.layout);
    let (mut launches, mut tables) = (Vec::new(), Vec::new());
    for (slab, (from, to)) in layout.slabs().iter().zip(grid.cells.iter().zip(&next)) {
        // A slab is summed as if it were the whole field.
        let is_cut = line.rows > 0 && layout.slabs().len() > 1;
        let part = line.uneven.filter(|_| is_cut).map(|uneven| uneven.part(slab.stored()));
        let line = if is_cut { Line { len: slab.len, uneven: part.as_ref(), ..line } } else { line };
        for Weights { indices, cells, values } in Weights::blocks(line, summand) {
            // The earlier block's tables are given up first.
            if indices.start > 0 {
                context.run(Span::pending(span.name, Work::Support), &std::mem::take(&mut launches))?;
                tables.clear();
            }
            let own = [context.table("cells", &cells)?, context.table("weights", &values)?];
            let parameters = parameters!(
                rows: slab.len,
                cols: layout.shape.cols,
                pitch: layout.pitch,
                len: line.len,
                row_stride: line.rows,
                first_index: indices.start,
                end_index: indices.end
            );
            let groups = [layout.shape.cols.div_ceil(BLOCK[0] as usize), slab.len.div_ceil(BLOCK[1] as usize)];
            launches.push(context.dispatch(&kernel, &[to, from, &own[0], &own[1]], parameters, groups));
            tables.push(own);
        }
    }
    context.run(span, &launches)?;
    grid.end_pass(next);
    Ok(())
}

#[test]
fn it_translates() {
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    variants.add(&PassShader { block: BLOCK });
    variants.assert_translate("sums");
}
