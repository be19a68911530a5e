//! Kernels that make a little from a whole field, so that only that comes back.

use std::ops::Range;

use super::{Buffer, Context, Dispatch, Grid, Plain, Pool, parameters};
use crate::engine::{DeviceKind, Result, Shape, Span, Summary, Work, spans};

#[cfg(feature = "program")]
use crate::engine::device::BINS;

pub const RESULTS: &str = "results";
pub const LANES: usize = 128;
/// The most workgroups in a scan of one slab.
pub const MAX_GROUPS: usize = 4096;

pub const SUMMARY: Plain = Plain { name: "summary", block: [LANES as u32, 1] };
#[cfg(feature = "program")]
pub const HISTOGRAM: Plain = Plain { name: "histogram", block: [LANES as u32, 1] };
pub const CHANGE: Plain = Plain { name: spans::CHANGE, block: [LANES as u32, 1] };

/// `Subtotal` in `shaders/subtotal.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Subtotal {
    low: f32,
    high: f32,
    sum: f32,
    valid: u32,
}

pub fn summarize(context: &mut Context, pool: &mut Pool, grid: &Grid) -> Result<Summary> {
    pool.reserve(context, RESULTS, (grid.cells.len() * MAX_GROUPS * size_of::<Subtotal>()) as u64)?;
    let mut parts = 0;
    let next_output = |groups| {
        parts += groups;
        parts - groups
    };
    Scan::new(SUMMARY, grid, &pool[RESULTS]).run(context, next_output)?;
    Ok(total(&context.read_back(&pool[RESULTS], parts)?, grid.layout.shape.cells()))
}

/// The statistics of so many `cells`, whose valid ones `parts` have counted.
pub fn total(parts: &[Subtotal], cells: usize) -> Summary {
    let summaries = parts.iter().filter(|part| part.valid > 0).map(|part| Summary {
        valid: part.valid.into(),
        missing: 0,
        min: part.low,
        max: part.high,
        sum: part.sum.into(),
    });
    let summary = summaries.fold(Summary::EMPTY, Summary::merge);
    Summary { missing: cells as u64 - summary.valid, ..summary }
}

#[cfg(feature = "program")]
pub fn histogram(context: &mut Context, pool: &mut Pool, grid: &Grid, low: f32, high: f32) -> Result<Vec<u64>> {
    // Each slab has counts of its own, since a whole field's may not fit 32 bits.
    let words = grid.cells.len() * BINS;
    pool.reserve_zeroed(context, RESULTS, 4 * words as u64)?;
    let density = (BINS as f32 / (high - low)).min(f32::MAX);
    let mut outputs = (0..).step_by(BINS);
    let scan = Scan { low, density, ..Scan::new(HISTOGRAM, grid, &pool[RESULTS]) };
    scan.run(context, |_| outputs.next().unwrap_or_default())?;
    let counts: Vec<u32> = context.read_back(&pool[RESULTS], words)?;
    Ok((0..BINS).map(|bin| counts[bin..].iter().step_by(BINS).map(|&count| u64::from(count)).sum()).collect())
}

/// The largest change in `rows` between the grid's two planes.
pub fn largest_change(context: &mut Context, pool: &mut Pool, grid: &Grid, rows: Range<usize>) -> Result<f32> {
    pool.reserve_zeroed(context, RESULTS, size_of::<f32>() as u64)?;
    Scan { rows, with_previous: true, ..Scan::new(CHANGE, grid, &pool[RESULTS]) }.run(context, |_| 0)?;
    Ok(context.read_back(&pool[RESULTS], 1)?[0])
}

/// The workgroups that share a scan of so many `quads`.
pub fn groups_for(context: &Context, quads: usize) -> usize {
    // A software driver pays dearly for each workgroup's barriers.
    let quads_each = if context.kind == DeviceKind::Software { 64 } else { 4 };
    quads.div_ceil(LANES * quads_each).min(MAX_GROUPS)
}

/// A kernel built on `shaders/scan.wgsl`.
struct Scan<'a> {
    shader: Plain,
    grid: &'a Grid,
    rows: Range<usize>,
    with_previous: bool,
    results: &'a Buffer,
    low: f32,
    density: f32,
}

impl<'a> Scan<'a> {
    fn new(shader: Plain, grid: &'a Grid, results: &'a Buffer) -> Self {
        let rows = 0..grid.layout.shape.rows;
        Self { shader, grid, rows, with_previous: false, results, low: 0.0, density: 0.0 }
    }

    /// `output` is told each slab's number of workgroups, and says where its results go.
    fn run(&self, context: &mut Context, mut output: impl FnMut(usize) -> usize) -> Result<()> {
        let layout = &self.grid.layout;
        let kernel = context.kernel(&self.shader)?;
        let pitch = layout.pitch / 4;
        let launches = layout.partition.owners(self.rows.clone()).map(|(index, slab, rows)| {
            let groups = groups_for(context, rows.len() * pitch);
            let parameters = parameters! {
                cols: layout.shape.cols,
                pitch: pitch,
                first: slab.local(rows.start) * pitch,
                end: slab.local(rows.end) * pitch,
                step: groups * LANES,
                output: output(groups),
                low: self.low.to_bits(),
                density: self.density.to_bits(),
            };
            let previous = self.grid.spare.as_ref().unwrap_or(&self.grid.cells);
            let buffers = [self.results, &self.grid.cells[index], &previous[index]];
            context.dispatch(&kernel, &buffers, parameters, [groups, 1])
        });
        let launches: Vec<Dispatch> = launches.collect();
        let bytes = Shape::new(self.rows.len(), layout.shape.cols).bytes() * if self.with_previous { 2 } else { 1 };
        context.run(Span { bytes, ..Span::pending(self.shader.name, Work::Support) }, &launches)
    }
}
