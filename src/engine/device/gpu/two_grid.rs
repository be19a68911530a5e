//! The two-grid filter, in place. Each slab adds its part to one coarse field, and is then remade
//! from it, so no halo is needed however wide the filter.

use std::ops::Range;

use super::{
    along::{Along, AlongShader, Decode, Lines},
    context::Context,
    grid::Grid,
    kernel::{Dispatch, parameters},
    layout,
    pool::Pool,
    shaders::Shader,
};
use crate::engine::{
    Result,
    operator::{
        Axes, Boundary,
        leap::{Filter, Resampling},
    },
    partition::Part,
    spans::{Span, Work},
};

const COARSE: &str = "the coarse field";
/// Coarse across rows, at full width.
const MIDDLE: &str = "filtered rows";
const LANES: usize = 64;
/// Workgroups of `coarsen` that an H100 runs at once.
const WALKS: usize = 768;
/// Rows that a workgroup of `refine` makes.
const REFINED_ROWS: usize = 64;

#[derive(Debug, serde::Serialize)]
pub struct CoarsenShader {
    pub boundary: Axes<&'static str>,
    /// Sums that a row feeds.
    pub span: usize,
    /// Rows that are loaded together.
    pub group: usize,
    /// Whether each stride's rows are summed apart.
    pub long: bool,
}

impl Shader for CoarsenShader {
    fn name(&self) -> &'static str {
        "coarsen"
    }

    fn block(&self) -> [u32; 2] {
        [LANES as u32, 1]
    }
}

#[derive(Debug, serde::Serialize)]
pub struct RefineShader {
    /// Coarse rows under a result.
    pub span: usize,
}

impl Shader for RefineShader {
    fn name(&self) -> &'static str {
        "refine"
    }

    fn block(&self) -> [u32; 2] {
        [LANES as u32, 1]
    }
}

pub fn filter(
    context: &mut Context,
    pool: &mut Pool,
    grid: &mut Grid,
    filter: &Filter,
    axes: &Axes<Resampling>,
) -> Result<()> {
    let layout = &grid.layout;
    let row_bytes = 4 * layout.pitch as u64;
    let tallest = layout.slabs().iter().map(|slab| slab.own.len()).max().unwrap_or_default();
    let middle_rows = tallest / axes.y.stride + axes.y.span + axes.y.down_span() + 2;
    let middle_rows = middle_rows.min((context.max_buffer_bytes() / row_bytes) as usize);
    pool.reserve(context, MIDDLE, middle_rows as u64 * row_bytes)?;
    let coarse_bytes = 4 * (axes.y.samples * layout::pitch(axes.x.samples)) as u64;
    let adds = layout.slabs().len() > 1;
    if adds {
        pool.reserve_zeroed(context, COARSE, coarse_bytes)?;
    } else {
        pool.reserve(context, COARSE, coarse_bytes)?;
    }

    let two_grid = TwoGrid { pool, grid, filter, axes, middle_rows };
    let halves = [
        ("leap, coarsen", two_grid.coarsen(context, adds)?, 0),
        ("leap, refine", two_grid.refine(context)?, filter.iterations),
    ];
    for (name, launches, iterations) in halves {
        let (bytes, flops) = (layout.shape.bytes() + coarse_bytes, filter.flops(layout.shape) / 2);
        context.run(Span { iterations, leap: true, bytes, flops, ..Span::pending(name, Work::Kernel) }, &launches)?;
    }
    grid.overwritten();
    Ok(())
}

struct TwoGrid<'a> {
    pool: &'a Pool,
    grid: &'a Grid,
    filter: &'a Filter,
    axes: &'a Axes<Resampling>,
    /// The coarse rows that [`MIDDLE`] holds.
    middle_rows: usize,
}

impl TwoGrid<'_> {
    fn coarsen(&self, context: &mut Context, adds: bool) -> Result<Vec<Dispatch>> {
        let (layout, y) = (&self.grid.layout, &self.axes.y);
        let (span, group) = (rounded_span(y.down_span()), rows_at_once(y.stride));
        let weight = |phase: usize, k: usize| y.down.get(k * y.stride + phase).filter(|_| phase < y.stride);
        let weights = context.table("weights", &table(y.stride.next_multiple_of(group), span, weight))?;
        let boundary = self.filter.boundary.map(Boundary::name);
        let across = context.kernel(&CoarsenShader { boundary, span, group, long: y.is_long() })?;
        let along = Along::down(context, &self.axes.x)?;
        let along_kernel = context.kernel(&AlongShader::new(self.filter.boundary.x, Decode::Plain, adds))?;

        let mut launches = Vec::new();
        let groups = (layout.pitch / 4).div_ceil(LANES);
        for (slab, buffer) in layout.slabs().iter().zip(&self.grid.cells) {
            for samples in self.samples_fed_by(slab) {
                // Each walk repeats a span of rows, so there are no more than fill the device.
                let samples_each = samples.len().div_ceil((WALKS / groups).max(1)).max(4);
                let samples_each = samples_each.min((8192 / y.stride).max(1));
                let parameters = parameters! {
                    rows: layout.shape.rows,
                    pitch: layout.pitch / 4,
                    own_top: slab.own.start,
                    own_bottom: slab.own.end,
                    stored_top: slab.first,
                    first: y.first + (samples.start * y.stride) as isize,
                    stride: y.stride,
                    samples: samples.len(),
                    samples_each: samples_each,
                };
                let walks = samples.len().div_ceil(samples_each);
                launches.push(context.dispatch(
                    &across,
                    &[&self.pool[MIDDLE], buffer, &weights],
                    parameters,
                    [groups, walks],
                ));
                launches.push(along.launch(
                    context,
                    &along_kernel,
                    self.middle(),
                    self.coarse(samples.start),
                    samples.len(),
                ));
            }
        }
        Ok(launches)
    }

    fn refine(&self, context: &mut Context) -> Result<Vec<Dispatch>> {
        let (layout, y, free) = (&self.grid.layout, &self.axes.y, self.filter.free);
        let span = rounded_span(y.span);
        let weights = context.table("weights", &table(y.stride, span, |phase, k| y.up_weights(phase).get(k)))?;
        let across = context.kernel(&RefineShader { span })?;
        let along = Along::up(context, &self.axes.x)?;
        let along_kernel = context.kernel(&AlongShader::new(Boundary::Zero, Decode::Plain, false))?;

        let mut launches = Vec::new();
        let samples_each = REFINED_ROWS.div_ceil(y.stride);
        for (index, slab, rows) in layout.partition.owners(free.row_range()) {
            let (strides, most) = (rows.start / y.stride..rows.end.div_ceil(y.stride), self.middle_rows + 1 - y.span);
            for first in strides.clone().step_by(most) {
                let count = most.min(strides.end - first);
                let samples = count + y.span - 1;
                launches.push(along.launch(context, &along_kernel, self.coarse(first), self.middle(), samples));
                let parameters = parameters! {
                    pitch: layout.pitch / 4,
                    top: rows.start,
                    bottom: rows.end.min((first + count) * y.stride),
                    left: free.col,
                    right: free.col_range().end,
                    stored_top: slab.first,
                    stride: y.stride,
                    first_sample: first,
                    samples: samples,
                    samples_each: samples_each,
                };
                let groups = [(layout.pitch / 4).div_ceil(LANES), count.div_ceil(samples_each)];
                launches.push(context.dispatch(
                    &across,
                    &[&self.grid.cells[index], &self.pool[MIDDLE], &weights],
                    parameters,
                    groups,
                ));
            }
        }
        Ok(launches)
    }

    /// The runs of coarse rows under which some row of `slab` lies, none longer than [`MIDDLE`].
    fn samples_fed_by(&self, slab: &Part) -> Vec<Range<usize>> {
        let (y, rows) = (&self.axes.y, self.grid.layout.shape.rows);
        let whole = self.grid.layout.slabs().len() == 1;
        let owned = |row: isize| self.filter.boundary.y.source(row, rows).is_some_and(|row| slab.own.contains(&row));
        // The extended field moves by a row at a time, so a slab cannot hide between these.
        let probes = (0..y.down.len()).step_by(slab.own.len()).chain([y.down.len() - 1]);
        let fed =
            |&sample: &usize| whole || probes.clone().any(|tap| owned(y.first + (sample * y.stride + tap) as isize));
        let mut runs: Vec<Range<usize>> = Vec::new();
        for sample in (0..y.samples).filter(fed) {
            match runs.last_mut() {
                Some(run) if run.end == sample && run.len() < self.middle_rows => run.end += 1,
                _ => runs.push(sample..sample + 1),
            }
        }
        runs
    }

    fn middle(&self) -> Lines<'_> {
        Lines { buffer: &self.pool[MIDDLE], row: 0, cols: self.grid.layout.shape.cols }
    }

    fn coarse(&self, row: usize) -> Lines<'_> {
        Lines { buffer: &self.pool[COARSE], row, cols: self.axes.x.samples }
    }
}

/// The rows that `coarsen` loads together: about four, with the least left over in a stride.
fn rows_at_once(stride: usize) -> usize {
    let groups = [4, 3, 5].into_iter().filter(|&group| group == 4 || stride < 16);
    groups.min_by_key(|&group| stride.next_multiple_of(group)).unwrap_or(4).min(stride)
}

/// Few spans mean few kernels to compile: nearly every leap then shares one.
fn rounded_span(span: usize) -> usize {
    if span == 1 { 1 } else { span.next_multiple_of(4).max(16) }
}

/// `span` weights for each phase, padded to whole quads.
fn table<'w>(phases: usize, span: usize, weight: impl Fn(usize, usize) -> Option<&'w f32>) -> Vec<f32> {
    let padded = span.next_multiple_of(4);
    (0..phases * padded).map(|i| weight(i / padded, i % padded).copied().unwrap_or(0.0)).collect()
}
