//! Diffusion's series, summed where the field is. See `shaders/diffusion/series.wgsl`.

use serde::Serialize;

use super::Diffusion;
use super::faces::Faces;
use crate::engine::device::gpu::grid::plane;
use crate::engine::device::gpu::{Buffer, Context, Grid, Layout, Plane, Shader, halo_launches, parameters};
use crate::engine::domain::{Axis, Joins};
use crate::engine::{Axes, LeapEnd, Result, SeriesWatch, Shape, Span, Term};

/// The cells of a column that one invocation keeps in registers.
const ROWS_EACH: usize = 8;
/// A pass reads and writes the term, its change and the sum.
pub const FIELDS_MOVED: u64 = 6;

#[derive(Debug, Serialize)]
pub struct DiffusionShader {
    block: [u32; 2],
    rows_each: usize,
    /// Terms in a pass.
    depth: usize,
    wraps: Axes<bool>,
    fold: Option<FoldShader>,
    negates: bool,
}

/// See [`Fold`](crate::engine::domain::Fold).
#[derive(Debug, Serialize)]
struct FoldShader {
    ends: &'static str,
    round: &'static str,
    is_at_start: bool,
}

impl DiffusionShader {
    /// For a device that allows so many `invocations` in a workgroup.
    pub fn new(joins: Joins, invocations: u32) -> Self {
        let (block, depth) = if invocations >= 512 { ([64, 8], 8) } else { ([32, 4], 4) };
        let [x, y] = joins.overlap.map(|overlap| overlap.is_some());
        let fold = joins.fold.map(|fold| {
            let [ends, round] = if fold.ends == Axis::Y { ["y", "x"] } else { ["x", "y"] };
            FoldShader { ends, round, is_at_start: fold.is_at_start }
        });
        Self { block, rows_each: ROWS_EACH, depth, wraps: Axes { x, y }, fold, negates: joins.negates }
    }

    fn groups(&self, own: Shape) -> [usize; 2] {
        let tile = [self.block[0] as usize, self.block[1] as usize * self.rows_each];
        [own.cols.div_ceil(tile[0] - 2 * self.depth), own.rows.div_ceil(tile[1] - 2 * self.depth)]
    }
}

impl Shader for DiffusionShader {
    fn name(&self) -> &'static str {
        "diffusion/series"
    }

    fn block(&self) -> [u32; 2] {
        self.block
    }
}

/// One slab, which is smoothed as a field of its own.
struct Slab {
    shader: DiffusionShader,
    joins: Joins,
    faces: Buffer,
    faces_pitch: usize,
    faces_cells: usize,
}

/// The faces of one field, and memory to work in.
pub struct Diffuser {
    slabs: Vec<Slab>,
    /// Two terms with their changes: the one that is read, and the one that is written.
    states: [[Plane; 2]; 2],
}

impl Diffuser {
    pub fn new(context: &mut Context, diffusion: &Diffusion, layout: &Layout) -> Result<Self> {
        let invocations = context.device.limits().max_compute_invocations_per_workgroup;
        let mut slabs = Vec::new();
        for part in layout.slabs() {
            let diffusion = diffusion.cropped(Axes { x: 0..layout.shape.cols as isize, y: part.stored() });
            let Faces { rows, cols, pitch } = diffusion.faces(Shape::new(part.len, layout.shape.cols));
            let faces_cells = cols.along.len();
            let all = [rows.along, rows.across, rows.per_area, cols.along, cols.across, cols.per_area].concat();
            slabs.push(Slab {
                shader: DiffusionShader::new(diffusion.joins, invocations),
                joins: diffusion.joins,
                faces: context.table("the cells' faces", &all)?,
                faces_pitch: pitch,
                faces_cells,
            });
        }
        let mut plane = || plane(context, layout, "a series");
        Ok(Self { slabs, states: [[plane()?, plane()?], [plane()?, plane()?]] })
    }

    /// Sums each series of `stages` on `grid`, and leaves what it was in its spare. `span` describes them all.
    pub fn sum(
        &mut self,
        context: &mut Context,
        grid: &mut Grid,
        stages: &[Vec<Term>],
        span: &Span,
        watch: SeriesWatch,
    ) -> Result<LeapEnd> {
        let start = grid.begin_pass(context)?;
        copy(context, &grid.cells, &start);
        grid.overwritten();
        let (start, layout) = (&*grid.spare.insert(start), &grid.layout);
        let depth = self.slabs[0].shader.depth;
        let mut all = Vec::new();
        for terms in stages {
            all.push((context.table("a series", terms)?, terms.len()));
        }
        let all =
            all.iter().flat_map(|(table, len)| (0..*len).step_by(depth).map(move |first| (table, first, len - first)));
        let all: Vec<_> = all.collect();
        let passes = all.len();
        let flow = context.run_watched(passes, watch, |context, pass| {
            let (table, first_term, terms_left) = all[pass];
            self.states.swap(0, 1);
            let [[term, change], [next_term, next_change]] = &self.states;
            let term = if pass == 0 { start } else { term };
            let mut launches = Vec::new();
            if first_term == 0 && pass > 0 {
                copy(context, &grid.cells, term);
                launches.extend(halo_launches(context, layout, term)?);
            }
            for (i, (slab, part)) in self.slabs.iter().zip(layout.slabs()).enumerate() {
                let kernel = context.kernel(&slab.shader)?;
                let own = part.own_local();
                let [overlap_x, overlap_y] = slab.joins.overlap.map(Option::unwrap_or_default);
                let [fold_rows, fold_cols] = slab.joins.fold.map_or([0; 2], |fold| fold.sums);
                let parameters = parameters! {
                    rows: part.len,
                    cols: layout.shape.cols,
                    pitch: layout.pitch,
                    top: own.start,
                    bottom: own.end,
                    first_term: first_term,
                    terms: depth.min(terms_left),
                    faces_pitch: slab.faces_pitch,
                    faces_cells: slab.faces_cells,
                    overlap_x: overlap_x,
                    overlap_y: overlap_y,
                    fold_rows: fold_rows,
                    fold_cols: fold_cols,
                };
                let buffers =
                    [&next_term[i], &term[i], &next_change[i], &change[i], &grid.cells[i], &slab.faces, table];
                let groups = slab.shader.groups(Shape::new(own.len(), layout.shape.cols));
                launches.push(context.dispatch(&kernel, &buffers, parameters, groups));
            }
            launches.extend(halo_launches(context, layout, next_term)?);
            launches.extend(halo_launches(context, layout, next_change)?);
            let share_of = |total: u64| total * (pass as u64 + 1) / passes as u64 - total * pass as u64 / passes as u64;
            let (iterations, flops) = (share_of(span.iterations), span.flops / passes as u64);
            let span = Span { iterations, flops, bytes: FIELDS_MOVED * layout.shape.bytes(), ..span.clone() };
            context.run(span, &launches)
        })?;
        Ok(if flow.is_break() { LeapEnd::Cancelled } else { LeapEnd::Done })
    }
}

fn copy(context: &mut Context, from: &Plane, to: &Plane) {
    for (from, to) in from.iter().zip(to) {
        context.encoder().copy_buffer_to_buffer(from, 0, to, 0, from.size());
    }
}

#[test]
fn every_variant_translates() {
    let mut variants = crate::engine::device::gpu::tests::Variants::default();
    variants.add(&DiffusionShader::new(Joins::default(), 128));
    for (ends, is_at_start) in [(Axis::Y, false), (Axis::X, true)] {
        let fold = Some(crate::engine::domain::Fold { ends, is_at_start, sums: [9, 9] });
        variants.add(&DiffusionShader::new(Joins { overlap: [Some(0); 2], fold, negates: is_at_start }, 1024));
    }
    variants.assert_translate("diffusion");
}
