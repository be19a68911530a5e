//! A separable filter of any width: along rows, along a volume's leading dimensions, and across rows.

use std::ops::Range;
use std::sync::Arc;

use super::along::{Along, AlongShader, Decode, Lines};
use super::walk::{Walk, WalkAcrossShader, WalkAlongShader};
use crate::engine::device::gpu::{
    Buffer, Context, Covers, Dispatch, Grid, Layout, Plane, Pool, halo_launches, parameters, shader,
};
use crate::engine::op::stencil::{Direct, Setup};
use crate::engine::{Axes, Boundary, Missing, Result, Shape, Span, Strided, Taps, Term, Work};

/// Invocations of `shaders/stencil/across.wgsl` in a workgroup: along a row, and down the rows.
const BLOCK: [usize; 2] = [32, 4];
/// From this radius on, loading rows takes longer than a second set of sums costs in registers.
const RADIUS_FOR_MORE_ROWS: usize = 24;
const LINES: [&str; 2] = ["filtered rows", "filtered slices"];

/// What is made of the sums.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Step,
    /// A term of a series, which replaces the one before.
    Series,
    /// Sums that a later pass goes on with.
    Partial,
    /// G(m).
    Mask,
    /// G(1 − m), by which G(m) is made precise.
    Holes,
}

#[derive(Debug, serde::Serialize)]
pub struct AcrossShader {
    pub boundary: Axes<&'static str>,
    pub missing: Option<&'static str>,
    pub purpose: Purpose,
    /// Rows that an invocation makes.
    pub rows_each: usize,
    /// Whether workgroups start in order down the rows, which keeps rows of a whole slice in the cache.
    pub down_first: bool,
}

shader!(AcrossShader, "stencil/across", BLOCK.map(|side| side as u32));

/// A filter across rows, or across whole slices.
struct Across {
    weights: Arc<Buffer>,
    radius: usize,
    rows_each: usize,
    boundary: Boundary,
    walk: Option<Walk>,
}

impl Across {
    fn new(context: &mut Context, taps: &Taps, boundary: Boundary) -> Result<Self> {
        let (full, radius) = (taps.full(), taps.radius());
        let rows_each = if radius < RADIUS_FOR_MORE_ROWS { 8 } else { 16 };
        if let Some((walk, weights)) = Walk::of(context, taps)? {
            return Ok(Self { weights, radius, rows_each: 0, boundary, walk: Some(walk) });
        }
        let weight = |i: usize| (i / rows_each).checked_sub(i % rows_each).and_then(|tap| full.get(tap));
        let table = (0..(full.len() + rows_each - 1) * rows_each).map(|i| weight(i).copied().unwrap_or(0.0));
        Ok(Self { weights: context.weights(&table.collect::<Vec<_>>())?, radius, rows_each, boundary, walk: None })
    }

    fn shader(&self, purpose: Purpose, missing: Option<Missing>, down_first: bool) -> AcrossShader {
        let (boundary, missing) = (Axes::both(self.boundary.name()), missing.map(Missing::name));
        AcrossShader { boundary, missing, purpose, rows_each: self.rows_each, down_first }
    }

    /// `term` is as in [`Visit`].
    fn launch(
        &self,
        context: &mut Context,
        shader: &AcrossShader,
        blocks: Blocks,
        buffers: &[&Buffer],
        (term, sum_row): (Term, isize),
    ) -> Result<Dispatch> {
        let parameters = parameters! {
            rows: blocks.rows,
            pitch: blocks.quads,
            top: blocks.own.start,
            bottom: blocks.own.end,
            first_block: blocks.which.start,
            end_block: blocks.which.end,
            radius: self.radius,
            free_top: blocks.free_rows.start,
            free_bottom: blocks.free_rows.end,
            free_left: blocks.free_cols.start,
            free_right: blocks.free_cols.end,
            sum_row: sum_row,
            gain: term.gain.to_bits(),
            weight: term.weight.to_bits(),
        };
        if let Some(walk) = self.walk {
            let kernel = context.kernel(&WalkAcrossShader { walk, variant: shader })?;
            let groups = Walk::groups(blocks.quads, blocks.own.len(), blocks.which.len());
            return Ok(context.dispatch(&kernel, buffers, parameters, groups));
        }
        let walks = blocks.own.len().div_ceil(self.rows_each) * blocks.which.len();
        let [along, down] = [blocks.quads.div_ceil(BLOCK[0]), walks.div_ceil(BLOCK[1])];
        let kernel = context.kernel(shader)?;
        let groups = if shader.down_first { [down, along] } else { [along, down] };
        Ok(context.dispatch(&kernel, buffers, parameters, groups))
    }
}

/// Filters so many `blocks` along a leading dimension, one step along which is `quads` long. The result's buffer is first.
pub fn filter_lead(
    context: &mut Context,
    axis: Strided,
    [result, source]: [&Buffer; 2],
    blocks: usize,
    quads: usize,
) -> Result<Dispatch> {
    let across = Across::new(context, axis.taps, axis.boundary)?;
    let blocks = Blocks { which: 0..blocks, rows: axis.len, quads, own: 0..axis.len, ..Blocks::default() };
    let shader = across.shader(Purpose::Partial, None, true);
    across.launch(context, &shader, blocks, &[result, source, &across.weights], (Term::IDLE, 0))
}

/// A buffer seen as blocks of `rows` rows of `quads` each, which are filtered apart.
#[derive(Default)]
struct Blocks {
    which: Range<usize>,
    rows: usize,
    quads: usize,
    /// The rows to make, and the cells that may change.
    own: Range<usize>,
    free_rows: Range<isize>,
    free_cols: Range<usize>,
}

/// A filter along rows.
enum AlongRows {
    Matrices(Along),
    Walk(Walk, Arc<Buffer>),
}

pub struct Wide<'a> {
    layout: Layout,
    direct: Direct<'a>,
    missing: Option<Missing>,
    are_covers_precise: bool,
    along: AlongRows,
    leads: Vec<(Strided<'a>, Across)>,
    across: Across,
    pool: &'a Pool,
}

/// One slab's filter.
pub struct Visit<'a> {
    pub purpose: Purpose,
    pub slab: usize,
    pub source: &'a Buffer,
    pub result: &'a Buffer,
    /// The shader's bindings after its weights.
    pub others: Vec<&'a Buffer>,
    /// Of a series: its term, and the row of the sum on which the slab starts.
    pub term: (Term, isize),
}

impl<'a> Wide<'a> {
    /// Cells may be missing only as a `setup` says.
    pub fn new(
        context: &mut Context,
        pool: &'a mut Pool,
        layout: &Layout,
        direct: Direct<'a>,
        setup: Option<&Setup>,
    ) -> Result<Self> {
        let mut leads = Vec::new();
        for axis in direct.volume.iter().flat_map(|volume| volume.smoothed(layout.shape.rows)) {
            leads.push((axis, Across::new(context, axis.taps, axis.boundary)?));
        }
        let reads_result = setup.is_some_and(|setup| setup.precise_covers);
        for name in LINES.into_iter().take(if reads_result { 1 + leads.len() } else { 1 }) {
            pool.reserve(context, name, layout.slab_bytes())?;
        }
        Ok(Self {
            layout: layout.clone(),
            direct,
            missing: setup.and_then(Setup::missing),
            are_covers_precise: setup.is_some_and(|setup| setup.precise_covers),
            along: match Walk::of(context, &direct.taps.x)? {
                Some((walk, weights)) => AlongRows::Walk(walk, weights),
                None => AlongRows::Matrices(Along::direct(context, &direct.taps.x)?),
            },
            leads,
            across: Across::new(context, &direct.taps.y, direct.boundary.y)?,
            pool,
        })
    }

    /// What one filter moves: each of its passes reads and writes the field.
    pub fn bytes(&self) -> u64 {
        2 * (2 + self.leads.len() as u64) * self.layout.shape.bytes()
    }

    /// Filters `times` times, each as a `span`.
    pub fn run(&self, context: &mut Context, grid: &mut Grid, times: u64, span: &Span) -> Result<()> {
        let mut spare = grid.begin_pass(context)?;
        let fills = self.missing == Some(Missing::Fill);
        if self.missing.is_some()
            && let Some(plane) = grid.covers_to_make(context, self.are_covers_precise)?
        {
            if !fills {
                self.make_covers(context, &grid.cells, &plane)?;
            }
            grid.covers = Some(Covers { plane, are_precise: self.are_covers_precise });
        }
        let covers = if self.missing.is_some() { grid.covers.as_ref().map(|covers| &covers.plane) } else { None };
        let mut pass = |from: &Plane, to: &Plane| -> Result<Vec<Dispatch>> {
            let mut launches = match covers {
                Some(covers) if fills => self.cover_launches(context, from, covers)?,
                _ => Vec::new(),
            };
            for (slab, (source, result)) in from.iter().zip(to).enumerate() {
                let others = [source].into_iter().chain(covers.map(|covers| &covers[slab])).collect();
                let visit = Visit { purpose: Purpose::Step, slab, source, result, others, term: (Term::IDLE, 0) };
                launches.extend(self.launches(context, visit)?);
            }
            launches.extend(halo_launches(context, &self.layout, to)?);
            Ok(launches)
        };
        let there = pass(&grid.cells, &spare)?;
        let back = if times > 1 { pass(&spare, &grid.cells)? } else { Vec::new() };
        for launches in [there, back].iter().cycle().take(times as usize) {
            context.run(span.clone(), launches)?;
            std::mem::swap(&mut grid.cells, &mut spare);
        }
        grid.spare = Some(spare);
        Ok(())
    }

    pub fn make_covers(&self, context: &mut Context, cells: &Plane, covers: &Plane) -> Result<()> {
        let launches = self.cover_launches(context, cells, covers)?;
        context.run(Span { bytes: self.bytes(), ..Span::pending("covers", Work::Support) }, &launches)
    }

    fn cover_launches(&self, context: &mut Context, cells: &Plane, covers: &Plane) -> Result<Vec<Dispatch>> {
        let mut launches = Vec::new();
        for purpose in [Purpose::Mask].into_iter().chain(self.are_covers_precise.then_some(Purpose::Holes)) {
            for (slab, (source, result)) in cells.iter().zip(covers).enumerate() {
                let visit = Visit { purpose, slab, source, result, others: Vec::new(), term: (Term::IDLE, 0) };
                launches.extend(self.launches(context, visit)?);
            }
        }
        Ok(launches)
    }

    pub fn launches(&self, context: &mut Context, visit: Visit) -> Result<Vec<Dispatch>> {
        let Visit { purpose, source, result, others, term, .. } = visit;
        let (decode, missing) = match (purpose, self.missing) {
            (Purpose::Mask, _) => (Decode::Mask, None),
            (Purpose::Holes, _) => (Decode::Holes, None),
            (_, Some(rule)) => (Decode::Values, Some(rule)),
            (_, None) => (Decode::Plain, None),
        };
        let (slab, quads) = (&self.layout.slabs()[visit.slab], self.layout.pitch / 4);
        // The last sums are in the pool, and the buffers take turns before that. A result that is not read can be one.
        let is_result_free = matches!(purpose, Purpose::Step | Purpose::Mask);
        let sums = |pass: usize| match (self.leads.len() - pass) % 2 {
            1 if is_result_free => result,
            turn => &self.pool[LINES[turn]],
        };
        let (cols, boundary) = (self.layout.shape.cols, self.direct.boundary.x);
        let mut launches = vec![match &self.along {
            AlongRows::Matrices(along) => {
                let kernel = context.kernel(&AlongShader::new(boundary, decode))?;
                let [from, to] = [source, sums(0)].map(|buffer| Lines { buffer, row: 0, cols });
                along.launch(context, &kernel, from, to, slab.len)
            }
            AlongRows::Walk(walk, weights) => {
                let shader = WalkAlongShader::new(*walk, boundary, decode);
                shader.launch(context, [sums(0), source, weights], Shape::new(slab.len, cols))?
            }
        }];

        for (pass, (axis, across)) in self.leads.iter().enumerate() {
            // Both store their sums as they are, but the mask is 1 beyond a `zero` edge.
            let shader = across.shader(if purpose == Purpose::Mask { purpose } else { Purpose::Partial }, None, true);
            let (which, rows) = (0..slab.len / (axis.len * axis.stride), axis.len);
            let blocks = Blocks { which, rows, quads: axis.stride * quads, own: 0..rows, ..Blocks::default() };
            let buffers = [sums(pass + 1), sums(pass), &across.weights];
            launches.push(across.launch(context, &shader, blocks, &buffers, term)?);
        }

        let shader = self.across.shader(purpose, missing, false);
        let buffers = [vec![result, sums(self.leads.len()), &self.across.weights], others].concat();
        let (rows, own) = match self.direct.volume {
            Some(volume) => (volume.slice_rows, 0..volume.slice_rows),
            None => (slab.len, slab.own_local()),
        };
        let free = self.direct.free;
        let free_rows = free.row as isize - slab.first..free.row_range().end as isize - slab.first;
        let mut which = 0..0;
        for run in self.direct.held_slices(self.layout.shape.rows).chunk_by(PartialEq::eq) {
            which = which.end..which.end + run.len();
            let free_rows = if run[0] { 0..0 } else { free_rows.clone() };
            let blocks =
                Blocks { which: which.clone(), rows, quads, own: own.clone(), free_rows, free_cols: free.col_range() };
            launches.push(self.across.launch(context, &shader, blocks, &buffers, term)?);
        }
        Ok(launches)
    }
}
