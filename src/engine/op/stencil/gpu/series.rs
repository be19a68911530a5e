//! The Chebyshev series, summed where the field is. See `schedule/series.rs`.
//!
//! The term, its change and the covers are cut into smaller slabs than the field. A pass takes one
//! slab after another, so what it writes needs room for only one, and it all fits in five fields.

use super::wide::{Purpose, Visit};
use super::{Fused, Wide};
use crate::engine::device::gpu::{Buffer, Context, Dispatch, Grid, Layout, Plane, Pool, halo_launches, parameters};
use crate::engine::op::stencil::{Direct, Series, Setup};
use crate::engine::{LeapEnd, Result, Span, Term, Work};

const PIECES: usize = 3;
/// In smaller slabs than this, the launches would cost more than the memory is worth.
const FEWEST_BYTES_TO_SPLIT: u64 = 32 << 20;
/// A piece's halos may add this part to it at most.
const ROWS_PER_HALO_ROW: usize = 16;
/// A pass reads the term, its change, the sum and the covers, and writes the first three.
const FIELDS_MOVED: u64 = 7;

/// The fields that the recurrence works on.
pub struct SeriesState<'a> {
    setup: &'a Setup<'a>,
    sum: &'a Grid,
    term: Grid,
    changes: Plane,
    covers: Option<Plane>,
}

impl<'a> SeriesState<'a> {
    pub fn new(context: &mut Context, grid: &'a mut Grid, setup: &'a Setup<'a>) -> Result<Self> {
        grid.spare = None;
        grid.overwritten();
        context.finish()?;
        let layout = grid.layout.split(if setup.stencil.volume.is_some() { 1 } else { pieces(context, &grid.layout) });
        let mut plane = || -> Result<Plane> {
            layout.slabs().iter().map(|_| context.used_buffer("a series", layout.slab_bytes())).collect()
        };
        let (changes, term) = (plane()?, plane()?);
        let covers = setup.masked.then(plane).transpose()?;
        let mut term = Grid::of(term, layout);
        term.paste(context, grid, grid.layout.shape.whole(), 0, 0)?;
        term.refresh_halos(context)?;
        Ok(Self { setup, sum: grid, term, changes, covers })
    }

    /// Several terms at a time, by `shaders/stencil/series.wgsl`.
    pub fn sum_fused(mut self, context: &mut Context, fused: &Fused, series: Series) -> Result<LeapEnd> {
        if let Some(covers) = &self.covers {
            fused.make_covers(context, &self.term, covers, Some(&self.changes))?;
        }
        let shader = fused.series_shader();
        let passes = series.terms.len().div_ceil(shader.levels);
        let mut table = series.terms.to_vec();
        table.resize(passes * shader.levels, Term::IDLE);
        let layout = self.term.layout.clone();
        let mut next_term = context.used_buffer("a series", layout.slab_bytes())?;
        let mut next_changes = context.used_buffer("a series", layout.slab_bytes())?;
        let table = context.table("a series", &table)?;

        let end = self.run(context, passes, series, |state, context, pass| {
            let mut launches = Vec::new();
            for slab in 0..layout.slabs().len() {
                let (sum, sum_row) = state.sum_under(slab);
                // Without holes the shader does not look at its covers.
                let covers = state.covers.as_ref().map_or(&table, |covers| &covers[slab]);
                let buffers =
                    [&next_term, &state.term.cells[slab], covers, &next_changes, &state.changes[slab], sum, &table];
                let more = parameters!(first_term: pass * shader.levels, sum_row: sum_row);
                launches.push(fused.launch(context, &shader, &layout, slab, &buffers, more)?);
                std::mem::swap(&mut state.term.cells[slab], &mut next_term);
                std::mem::swap(&mut state.changes[slab], &mut next_changes);
            }
            launches.extend(halo_launches(context, &layout, &state.changes)?);
            Ok(launches)
        })?;
        let planes = [self.term.cells, self.changes, vec![next_term, next_changes]].into_iter().chain(self.covers);
        context.idle = planes.flatten().collect();
        Ok(end)
    }

    /// One term at a time, by the wide filter.
    pub fn sum_wide(mut self, context: &mut Context, pool: &mut Pool, series: Series) -> Result<LeapEnd> {
        let direct = Direct::of(self.setup.stencil, self.sum.layout.shape);
        let wide = Wide::new(context, pool, &self.term.layout, direct, Some(self.setup))?;
        if let Some(covers) = &self.covers {
            wide.make_covers(context, &self.term.cells, covers)?;
        }
        let terms = series.terms;
        self.run(context, terms.len(), series, |state, context, pass| {
            let mut launches = Vec::new();
            for (slab, cells) in state.term.cells.iter().enumerate() {
                let (sum, sum_row) = state.sum_under(slab);
                let covers = state.covers.as_ref().map(|covers| &covers[slab]);
                let others = [sum, &state.changes[slab]].into_iter().chain(covers).collect();
                let term = (terms[pass], sum_row);
                let visit = Visit { purpose: Purpose::Series, slab, source: cells, result: cells, others, term };
                launches.extend(wide.launches(context, visit)?);
            }
            Ok(launches)
        })
    }

    /// Runs the launches that `pass` makes for each pass of the series.
    fn run(
        &mut self,
        context: &mut Context,
        passes: usize,
        Series { terms, iterations, watch }: Series,
        mut pass: impl FnMut(&mut Self, &mut Context, usize) -> Result<Vec<Dispatch>>,
    ) -> Result<LeapEnd> {
        let shape = self.sum.layout.shape;
        self.changes.iter().for_each(|buffer| context.encoder().clear_buffer(buffer, 0, None));
        let flow = context.run_watched(passes, watch, |context, index| {
            let mut launches = pass(self, context, index)?;
            launches.extend(halo_launches(context, &self.term.layout, &self.term.cells)?);
            let done = index + 1;
            let share_of = |total: u64| total * done as u64 / passes as u64 - total * index as u64 / passes as u64;
            let span = Span { bytes: FIELDS_MOVED * shape.bytes(), ..Span::pending("leap, series", Work::Kernel) };
            let span =
                self.setup.describe_series(span, shape, share_of(terms.len() as u64) as usize, share_of(iterations));
            context.run(span, &launches)
        })?;
        Ok(if flow.is_break() { LeapEnd::Cancelled } else { LeapEnd::Done })
    }

    /// The field's buffer that holds the own rows of the term's `slab`, and the row of it on which that slab starts.
    fn sum_under(&self, slab: usize) -> (&'a Buffer, isize) {
        let part = &self.term.layout.slabs()[slab];
        let (index, owner, _) =
            self.sum.layout.partition.owners(part.own.clone()).next().expect("every row has an owner");
        (&self.sum.cells[index], part.first - owner.first)
    }
}

fn pieces(context: &Context, layout: &Layout) -> usize {
    let rows = layout.slabs()[0].own.len() / PIECES;
    let is_worth_it = layout.slab_bytes() >= FEWEST_BYTES_TO_SPLIT && rows >= ROWS_PER_HALO_ROW * layout.halo;
    let is_asked_for = context.overrides.slab_rows.is_some() && rows > 0;
    if is_worth_it || is_asked_for { PIECES } else { 1 }
}
