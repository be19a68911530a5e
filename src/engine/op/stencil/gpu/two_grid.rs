//! The two-grid filter, in place. Each slab adds its part to one coarse field, and is then remade
//! from it, so no halo is needed however wide the filter. The slices of a volume are coarsened apart, and its
//! leading dimensions are filtered on the coarse grid.

use std::ops::Range;
use std::sync::Arc;

use super::along::{Along, AlongShader, Decode, Lines};
use super::wide::filter_lead;
use crate::engine::device::gpu::{Buffer, Context, Dispatch, Gpu, Grid, Pool, layout, parameters, shader};
use crate::engine::op::stencil::{Filter, Resampling};
use crate::engine::schedule::Partition;
use crate::engine::{Axes, Boundary, FieldId, Part, Result, Shape, Span, Work};

pub const COARSE: &str = "the coarse field";
/// The passes along a volume's leading dimensions take turns with it.
const SPARE_COARSE: &str = "the next coarse field";
/// Coarse across rows, at full width.
pub const MIDDLE: &str = "filtered rows";
pub const LANES: usize = 64;
/// Workgroups of `coarsen` that an H100 runs at once.
const WALKS: usize = 768;
/// Rows that a workgroup of `refine` makes.
pub const REFINED_ROWS: usize = 64;

#[derive(Debug, serde::Serialize)]
pub struct CoarsenShader {
    pub boundary: Axes<&'static str>,
    /// Sums that a row feeds.
    pub span: usize,
    /// Rows that are loaded together.
    pub group: usize,
    /// Whether each stride's rows are summed apart.
    pub long: bool,
    /// Whether the values and the mask are both filtered.
    pub holes: bool,
}

shader!(CoarsenShader, "stencil/coarsen", [LANES as u32, 1]);

#[derive(Debug, serde::Serialize)]
pub struct RefineShader {
    /// Coarse rows under a result.
    pub span: usize,
}

shader!(RefineShader, "stencil/refine", [LANES as u32, 1]);

pub fn filter(gpu: &mut Gpu, field: FieldId, filter: &Filter, axes: &Axes<Resampling>) -> Result<()> {
    let (context, pool, grid) = (&mut gpu.context, &mut gpu.pool, &mut gpu.grids[field]);
    let mut two_grid = TwoGrid::new(context, pool, grid, filter, axes, 1)?;
    let (layout, coarse_bytes) = (&grid.layout, two_grid.coarse_bytes());
    let mut coarsening = two_grid.coarsen(context)?;
    coarsening.extend(two_grid.filter_leads(context)?);
    let halves = [("leap, coarsen", coarsening, 0), ("leap, refine", two_grid.refine(context)?, filter.iterations)];
    for (name, launches, iterations) in halves {
        let (bytes, flops) = (layout.shape.bytes() + coarse_bytes, filter.flops(layout.shape) / 2);
        context.run(Span { iterations, leap: true, bytes, flops, ..Span::pending(name, Work::Kernel) }, &launches)?;
    }
    grid.overwritten();
    Ok(())
}

pub struct TwoGrid<'a> {
    pub pool: &'a Pool,
    grid: &'a Grid,
    filter: &'a Filter,
    axes: &'a Axes<Resampling>,
    /// Rows that stand for one coarse row: of the values, and of the mask if there are two.
    channels: usize,
    /// The coarse rows of each slice that [`MIDDLE`] holds.
    middle_rows: usize,
    /// More than 1 for a volume, which has one slab.
    slices: usize,
    /// Of one slice.
    shape: Shape,
    partition: Partition,
    /// The buffer that holds the coarse field.
    coarse: &'static str,
}

/// The rows of one slab that one launch refines, from the coarse rows that are in [`MIDDLE`].
pub struct Stretch<'a> {
    pub slab: usize,
    pub part: &'a Part,
    pub rows: Range<usize>,
    pub first_sample: usize,
    /// Strides of rows, and the coarse rows under them.
    pub strides: usize,
    pub samples: usize,
}

impl<'a> TwoGrid<'a> {
    pub fn new(
        context: &mut Context,
        pool: &'a mut Pool,
        grid: &'a Grid,
        filter: &'a Filter,
        axes: &'a Axes<Resampling>,
        channels: usize,
    ) -> Result<Self> {
        let layout = &grid.layout;
        let (shape, partition) = match &filter.volume {
            Some(volume) => (
                Shape::new(volume.slice_rows, layout.shape.cols),
                Partition::new(volume.slice_rows, 1, 0, filter.boundary.y),
            ),
            None => (layout.shape, layout.partition.clone()),
        };
        let (slices, row_bytes) = (layout.shape.rows / shape.rows, (4 * layout.pitch * channels) as u64);
        let tallest = partition.parts.iter().map(|slab| slab.own.len()).max().unwrap_or_default();
        let middle_rows = tallest / axes.y.stride + axes.y.span + axes.y.down_span() + 2;
        let middle_rows = if slices > 1 {
            axes.y.samples
        } else {
            middle_rows.min((context.max_buffer_bytes() / row_bytes) as usize)
        };
        pool.reserve(context, MIDDLE, (slices * middle_rows) as u64 * row_bytes)?;
        if layout.slabs().len() > 1 {
            pool.reserve_zeroed(context, COARSE, coarse_bytes(axes, channels))?;
        } else {
            pool.reserve(context, COARSE, coarse_bytes(axes, channels * slices))?;
        }
        if filter.volume.is_some() {
            pool.reserve(context, SPARE_COARSE, coarse_bytes(axes, channels * slices))?;
        }
        Ok(Self { pool, grid, filter, axes, channels, middle_rows, slices, shape, partition, coarse: COARSE })
    }

    pub fn coarse_bytes(&self) -> u64 {
        coarse_bytes(self.axes, self.channels * self.slices)
    }

    fn filter_leads(&mut self, context: &mut Context) -> Result<Vec<Dispatch>> {
        let (filter, slice_quads) = (self.filter, coarse_bytes(self.axes, 1) as usize / 16);
        let mut launches = Vec::new();
        for axis in filter.volume.iter().flat_map(|volume| volume.smoothed(self.grid.layout.shape.rows)) {
            let (next, step) =
                (if self.coarse == COARSE { SPARE_COARSE } else { COARSE }, axis.stride / self.shape.rows);
            let (buffers, blocks) = ([&self.pool[next], &self.pool[self.coarse]], self.slices / (axis.len * step));
            launches.push(filter_lead(context, axis, buffers, blocks, step * slice_quads)?);
            self.coarse = next;
        }
        Ok(launches)
    }

    pub fn coarsen(&self, context: &mut Context) -> Result<Vec<Dispatch>> {
        let adds = self.grid.layout.slabs().len() > 1;
        let (layout, y) = (&self.grid.layout, &self.axes.y);
        let (boundary, long, holes) = (self.filter.boundary.map(Boundary::name), y.is_long(), self.channels > 1);
        let variants =
            walks(y.down_span(), y.stride).map(|(span, group)| CoarsenShader { boundary, span, group, long, holes });
        let shader @ CoarsenShader { span, group, .. } = context.readiest(variants);
        let weight = |phase: usize, k: usize| if phase < y.stride { y.down.get(k * y.stride + phase) } else { None };
        let weights = context.weights(&table(y.stride.next_multiple_of(group), span, weight))?;
        let across = context.kernel(&shader)?;
        let along = Along::down(context, &self.axes.x)?;
        let along_kernel = context.kernel(&AlongShader::down(self.filter.boundary.x, adds))?;

        let mut launches = Vec::new();
        // A lane keeps four sums for each coarse row: of four cells, or of two cells in two channels.
        let lanes_in_a_row = layout.pitch * self.channels / 4;
        let groups = lanes_in_a_row.div_ceil(LANES);
        for (slab, buffer) in self.partition.parts.iter().zip(&self.grid.cells) {
            for samples in self.samples_fed_by(slab) {
                // Each walk repeats a span of rows, so there are no more than fill the device.
                let samples_each = samples.len().div_ceil((WALKS / (groups * self.slices)).max(1)).max(4);
                let samples_each = samples_each.min((8192 / y.stride).max(1));
                let parameters = parameters! {
                    rows: self.shape.rows,
                    pitch: lanes_in_a_row,
                    own_top: slab.own.start,
                    own_bottom: slab.own.end,
                    stored_top: slab.first,
                    first: y.first + (samples.start * y.stride) as isize,
                    stride: y.stride,
                    samples: samples.len(),
                    samples_each: samples_each,
                };
                let groups = [groups, self.slices * samples.len().div_ceil(samples_each)];
                launches.push(context.dispatch(&across, &[&self.pool[MIDDLE], buffer, &weights], parameters, groups));
                let (from, to) = (self.middle(), self.coarse(samples.start));
                launches.push(along.launch(
                    context,
                    &along_kernel,
                    from,
                    to,
                    samples.len() * self.channels * self.slices,
                ));
            }
        }
        Ok(launches)
    }

    fn refine(&self, context: &mut Context) -> Result<Vec<Dispatch>> {
        let (layout, y, free) = (&self.grid.layout, &self.axes.y, self.filter.free);
        let shader = context.readiest(walks(y.span, y.stride).map(|(span, _)| RefineShader { span }));
        let (across, weights) = (context.kernel(&shader)?, self.up_weights(context, shader.span)?);
        let samples_each = REFINED_ROWS.div_ceil(y.stride);
        self.refine_with(context, free.row_range(), |context, stretch| {
            let walks = stretch.strides.div_ceil(samples_each);
            let parameters = parameters! {
                pitch: layout.pitch / 4,
                top: stretch.rows.start,
                bottom: stretch.rows.end,
                left: free.col,
                right: free.col_range().end,
                stored_top: stretch.part.first,
                stride: y.stride,
                first_sample: stretch.first_sample,
                samples: stretch.samples,
                samples_each: samples_each,
                walks: walks,
                slice_rows: self.shape.rows,
            };
            let groups = [(layout.pitch / 4).div_ceil(LANES), self.slices * walks];
            let buffers = [&self.grid.cells[stretch.slab], &self.pool[MIDDLE], &weights];
            context.dispatch(&across, &buffers, parameters, groups)
        })
    }

    /// For each row of a stride, the weights of the `span` coarse rows that a shader holds.
    pub fn up_weights(&self, context: &mut Context, span: usize) -> Result<Arc<Buffer>> {
        let y = &self.axes.y;
        context.weights(&table(y.stride, span, |phase, k| y.up_weights(phase).get(k)))
    }

    /// Refines `rows`: along rows, and then across them by the launch that `across` makes.
    pub fn refine_with(
        &self,
        context: &mut Context,
        rows: Range<usize>,
        across: impl Fn(&Context, Stretch) -> Dispatch,
    ) -> Result<Vec<Dispatch>> {
        let y = &self.axes.y;
        let along = Along::up(context, &self.axes.x)?;
        let kernel = context.kernel(&AlongShader::new(Boundary::Zero, Decode::Plain))?;
        let most = self.middle_rows + 1 - y.span;
        let mut launches = Vec::new();
        for (slab, part, rows) in self.partition.owners(rows) {
            let end = rows.end.div_ceil(y.stride);
            for first_sample in (rows.start / y.stride..end).step_by(most) {
                let strides = most.min(end - first_sample);
                let samples = strides + y.span - 1;
                let (from, to) = (self.coarse(first_sample), self.middle());
                launches.push(along.launch(context, &kernel, from, to, samples * self.channels * self.slices));
                let rows = rows.start..rows.end.min((first_sample + strides) * y.stride);
                launches.push(across(context, Stretch { slab, part, rows, first_sample, strides, samples }));
            }
        }
        Ok(launches)
    }

    /// The runs of coarse rows under which some row of `slab` lies, none longer than [`MIDDLE`].
    fn samples_fed_by(&self, slab: &Part) -> Vec<Range<usize>> {
        let (y, rows) = (&self.axes.y, self.shape.rows);
        let whole = self.grid.layout.slabs().len() == 1;
        let owned = |row: isize| self.filter.boundary.y.source(row, rows).is_some_and(|row| slab.own.contains(&row));
        // The probes are no further apart than the slab is tall, so one of them hits it if any row does.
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
        Lines { buffer: &self.pool[self.coarse], row: row * self.channels, cols: self.axes.x.samples }
    }
}

fn coarse_bytes(axes: &Axes<Resampling>, channels: usize) -> u64 {
    4 * (channels * axes.y.samples * layout::pitch(axes.x.samples)) as u64
}

/// The spans and the groups of the kernels that can walk down `span` coarse rows, `stride` apart. The first is the fastest.
pub fn walks(span: usize, stride: usize) -> impl Iterator<Item = (usize, usize)> {
    let spans = [rounded_span(span), rounded_span(span + 4)];
    spans.into_iter().flat_map(move |span| [rows_at_once(stride), 4, 3, 5, 2].map(|group| (span, group)))
}

/// The rows that a walk loads together: about four, with the least left over in a stride.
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
