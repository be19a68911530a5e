//! The differences on the GPU.

use serde::Serialize;

use super::stencil::{ARCTANGENT, Differences, Scales};
use crate::engine::device::gpu::{Context, Grid, parameters, shader};
use crate::engine::{Result, Span};

const BLOCK: [u32; 2] = [128, 1];
/// Rows that one invocation makes. It reads the columns' factors once for them all.
const ROWS: usize = 8;

#[derive(Debug, Serialize)]
struct DifferencesShader {
    form: &'static str,
    /// The leading dimensions that count.
    depths: usize,
    is_curvilinear: bool,
    arctangent: [f32; 9],
    block: [u32; 2],
    rows: usize,
}

shader!(DifferencesShader, "differences/step", BLOCK);

impl DifferencesShader {
    fn new(form: &'static str, depths: usize, is_curvilinear: bool) -> Self {
        Self { form, depths, is_curvilinear, arctangent: ARCTANGENT, block: BLOCK, rows: ROWS }
    }
}

pub fn step(operator: &Differences, context: &mut Context, grid: &mut Grid, scales: Scales, span: Span) -> Result<()> {
    let (Differences { factors, skews, neighbours, .. }, depths) = (operator, operator.depths.iter().flatten().count());
    let kernel = context.kernel(&DifferencesShader::new(operator.form.into(), depths, skews.pitch > 0))?;
    let (next, layout) = (grid.begin_pass(context)?, &grid.layout);

    let tables = [&factors.x[0], &factors.x[1], &factors.y[0], &factors.y[1], skews];
    let others = neighbours.x.iter().flatten().map(|&col| col as u32);
    let cols = Vec::from_iter(others.chain(tables.iter().flat_map(|table| &table.cols).map(|factor| factor.to_bits())));
    let cols = context.table("the columns' factors", &cols)?;
    let (mut launches, mut kept) = (Vec::new(), Vec::new());
    for (slab, (from, to)) in layout.slabs().iter().zip(grid.cells.iter().zip(&next)) {
        let mut rows: Vec<[u32; 4]> = Vec::new();
        for row in slab.own.clone() {
            let own = row % operator.slice_rows();
            let [back, on, skew] = [&factors.x[0], &factors.x[1], skews].map(|table| table.rows[own].to_bits());
            rows.push([back, on, skew, own as u32]);
            for [(before, back), (after, on)] in operator.neighbouring_rows(row, layout.shape) {
                let start = |other: usize| (slab.local(other).min(slab.len - 1) * layout.pitch) as u32;
                rows.push([back.to_bits(), on.to_bits(), start(before), start(after)]);
            }
        }
        kept.push(context.table("the rows' factors", &rows)?);
        let parameters = parameters! {
            top: slab.own_local().start,
            rows: slab.own.len(),
            cols: layout.shape.cols,
            pitch: layout.pitch,
            table_len: skews.cols.len(),
            before: scales.before.to_bits(),
            after: scales.after.to_bits(),
            degrees: scales.degrees.to_bits(),
        };
        let groups = [layout.shape.cols.div_ceil(BLOCK[0] as usize), slab.own.len().div_ceil(ROWS)];
        launches.push(context.dispatch(&kernel, &[to, from, &kept[kept.len() - 1], &cols], parameters, groups));
    }
    context.run(span, &launches)?;
    grid.end_pass(next);
    Ok(())
}

#[test]
fn every_variant_translates() {
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    for (form, depths, is_curvilinear) in [("gradient", 1, false), ("slope", 0, true), ("laplacian", 2, false)] {
        variants.add(&DifferencesShader::new(form, depths, is_curvilinear));
    }
    variants.assert_translate("differences");
}
