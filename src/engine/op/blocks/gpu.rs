//! The means of blocks on the GPU: the values and the mask are summed along the rows, and then both down the columns.

use serde::Serialize;

use super::layout::Blocks;
use crate::engine::device::gpu::grid::plane;
use crate::engine::device::gpu::{Context, Grid, parameters, shader};
use crate::engine::{Axes, Result, Span};

const BLOCK: [u32; 2] = [64, 4];

#[derive(Debug, Serialize)]
struct SumShader {
    /// `values`, `mask` or `means`.
    stage: &'static str,
    is_squared: bool,
    block: [u32; 2],
}

shader!(SumShader, "blocks/sum", BLOCK);

pub fn step(blocks: &Blocks, context: &mut Context, grid: &mut Grid, span: Span) -> Result<()> {
    let (next, layout) = (grid.begin_pass(context)?, &grid.layout);
    let (sums, covers) = (plane(context, layout, "the blocks' sums")?, plane(context, layout, "the blocks' covers")?);
    let (mut launches, mut tables) = (Vec::new(), Vec::new());
    for (index, slab) in layout.slabs().iter().enumerate() {
        let own = blocks.cut(Axes { x: 0..layout.shape.cols as isize, y: slab.stored() });
        let areas = own.areas.rows.iter().chain(&own.areas.cols).map(|area| area.to_bits());
        let table = Vec::from_iter(own.counts.y.iter().chain(&own.counts.x).copied().chain(areas));
        tables.push(context.table("the blocks", &table)?);
        let (cells, sums, covers) = (&grid.cells[index], &sums[index], &covers[index]);
        for (stage, [to, first, second]) in [
            ("values", [sums, cells, cells]),
            ("mask", [covers, cells, cells]),
            ("means", [&next[index], sums, covers]),
        ] {
            let kernel = context.kernel(&SumShader { stage, is_squared: blocks.is_squared, block: BLOCK })?;
            let parameters =
                parameters!(rows: slab.len, cols: layout.shape.cols, pitch: layout.pitch, area_pitch: own.areas.pitch);
            let groups = [layout.shape.cols.div_ceil(BLOCK[0] as usize), slab.len.div_ceil(BLOCK[1] as usize)];
            launches.push(context.dispatch(&kernel, &[to, first, second, &tables[index]], parameters, groups));
        }
    }
    context.run(span, &launches)?;
    grid.end_pass(next);
    Ok(())
}

#[test]
fn every_variant_translates() {
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    for (stage, is_squared) in [("values", true), ("mask", false), ("means", false), ("means", true)] {
        variants.add(&SumShader { stage, is_squared, block: BLOCK });
    }
    variants.assert_translate("blocks");
}
