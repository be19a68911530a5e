//! A sum along one axis, with each cell's own weights. `shaders/variance/pass.wgsl` is its twin.

use fearless_simd::{Level, dispatch};
use serde::Serialize;

use super::weights::{Line, Weights};
use crate::engine::device::Backend;
use crate::engine::device::gpu::{Context, Grid, parameters, shader};
use crate::engine::{Device, Field, FieldId, Result, Span, Work, spans};

const BLOCK: [u32; 2] = [64, 4];

#[derive(Debug, Serialize)]
struct PassShader {
    block: [u32; 2],
}

shader!(PassShader, "variance/pass", BLOCK);

/// Replaces `field`, which has no missing cell, by its sums along `line`.
pub fn filter(device: &mut dyn Device, field: FieldId, line: Line, weights: fn(Line) -> Weights) -> Result<()> {
    let (start, bytes) = (spans::now(), 2 * device.shape(field).bytes());
    let span = || Span { bytes, ..Span::since(start, "variance", Work::Support) };
    match device.backend() {
        Backend::Gpu(gpu) => launch(&mut gpu.context, &mut gpu.grids[field], line, weights, span()),
        Backend::Cpu(cpu) => cpu.grids[field].pass(|source, target, _| {
            let sum = if line.rows == 0 { along_row } else { across_rows };
            let weights = weights(line);
            source
                .shape()
                .whole()
                .for_each_line(target.values_mut(), |row, sums| sum(source, line, &weights, row, sums));
            cpu.spans.push(span());
            Ok(())
        }),
    }
}

fn across_rows(source: &Field, line: Line, weights: &Weights, row: usize, sums: &mut [f32]) {
    let index = row / line.rows % line.len;
    let cell = weights.cells[index];
    sums.fill(cell.constant);
    for (other, &weight) in (index as isize + cell.first as isize..).zip(weights.of(cell)) {
        let other = other.rem_euclid(line.len as isize) as usize;
        add_scaled(sums, weight, source.row(row - index * line.rows + other * line.rows));
    }
}

fn along_row(source: &Field, line: Line, weights: &Weights, row: usize, mut sums: &mut [f32]) {
    let (radius, cells) = (line.taps.radius().min(line.len), source.row(row));
    let extended = [&cells[line.len - radius..], cells, &cells[..radius]].concat();
    for run in weights.cells.chunk_by(PartialEq::eq) {
        let first = (line.len - sums.len() + radius).wrapping_add_signed(run[0].first as isize);
        let (own, seen) = (weights.of(run[0]), &extended[first..]);
        match sums.split_off_mut(..run.len()).expect("each cell has weights") {
            [sum] => *sum = run[0].constant + own.iter().zip(seen).map(|(weight, cell)| weight * cell).sum::<f32>(),
            sums => {
                sums.fill(run[0].constant);
                own.iter().enumerate().for_each(|(offset, &weight)| add_scaled(sums, weight, &seen[offset..]));
            }
        }
    }
}

fn add_scaled(sums: &mut [f32], weight: f32, cells: &[f32]) {
    dispatch!(Level::new(), _simd => sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += weight * cell));
}

fn launch(context: &mut Context, grid: &mut Grid, line: Line, weights: fn(Line) -> Weights, span: Span) -> Result<()> {
    let kernel = context.kernel(&PassShader { block: BLOCK })?;
    let (next, layout) = (grid.begin_pass(context)?, &grid.layout);
    let (mut launches, mut tables) = (Vec::new(), Vec::new());
    for (slab, (from, to)) in layout.slabs().iter().zip(grid.cells.iter().zip(&next)) {
        // A slab is summed as if it were the whole field.
        let len = if line.rows > 0 && layout.slabs().len() > 1 { slab.len } else { line.len };
        let Weights { cells, values } = weights(Line { len, ..line });
        let own = [context.table("cells", &cells)?, context.table("weights", &values)?];
        let parameters =
            parameters!(rows: slab.len, cols: layout.shape.cols, pitch: layout.pitch, len: len, row_stride: line.rows);
        let groups = [layout.shape.cols.div_ceil(BLOCK[0] as usize), slab.len.div_ceil(BLOCK[1] as usize)];
        launches.push(context.dispatch(&kernel, &[to, from, &own[0], &own[1]], parameters, groups));
        tables.push(own);
    }
    context.run(span, &launches)?;
    grid.end_pass(next);
    Ok(())
}

#[test]
fn it_translates() {
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    variants.add(&PassShader { block: BLOCK });
    variants.assert_translate("variance");
}
