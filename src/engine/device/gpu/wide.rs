//! A separable filter of any width: along rows, then across them.

use super::{
    along::{Along, AlongShader, Decode, Lines},
    context::Context,
    grid::{Grid, Plane, halo_launches},
    kernel::{Dispatch, parameters},
    pool::Pool,
    shaders::Shader,
};
use crate::engine::{
    Result,
    field::Window,
    operator::{Axes, Boundary, Missing, Taps},
    spans::Span,
};

/// Rows that an invocation of `shaders/across.wgsl` makes.
const ROWS_EACH: usize = 8;
const VALUES: &str = "filtered rows";
const MASKS: &str = "filtered masks";

#[derive(Debug, serde::Serialize)]
pub struct AcrossShader {
    pub boundary: Axes<&'static str>,
    pub missing: Option<&'static str>,
}

impl Shader for AcrossShader {
    fn name(&self) -> &'static str {
        "across"
    }

    fn block(&self) -> [u32; 2] {
        [32, 4]
    }
}

pub struct Wide<'a> {
    pub taps: &'a Axes<Taps>,
    pub boundary: Axes<Boundary>,
    pub free: Window,
    pub missing: Option<Missing>,
}

impl Wide<'_> {
    /// Filters `times` times, each as a `span`.
    pub fn run(&self, context: &mut Context, pool: &mut Pool, grid: &mut Grid, times: u64, span: &Span) -> Result<()> {
        let mut spare = grid.begin_pass(context)?;
        let largest = grid.cells.iter().map(|buffer| buffer.size()).max().unwrap_or_default();
        pool.reserve(context, VALUES, largest)?;
        pool.reserve(context, MASKS, if self.missing.is_some() { largest } else { 0 })?;
        let there = self.launches(context, pool, grid, &grid.cells, &spare)?;
        let back = if times > 1 { self.launches(context, pool, grid, &spare, &grid.cells)? } else { Vec::new() };
        for launches in [there, back].iter().cycle().take(times as usize) {
            context.run(span.clone(), launches)?;
            std::mem::swap(&mut grid.cells, &mut spare);
        }
        grid.spare = Some(spare);
        Ok(())
    }

    fn launches(
        &self,
        context: &mut Context,
        pool: &Pool,
        grid: &Grid,
        from: &Plane,
        to: &Plane,
    ) -> Result<Vec<Dispatch>> {
        let layout = &grid.layout;
        let channels: &[_] = match self.missing {
            Some(_) => &[(Decode::Values, VALUES), (Decode::Mask, MASKS)],
            None => &[(Decode::Plain, VALUES)],
        };
        let along = Along::direct(context, &self.taps.x)?;
        let full = self.taps.y.full();
        let weight =
            |i: usize| (i / ROWS_EACH).checked_sub(i % ROWS_EACH).and_then(|tap| full.get(tap)).copied().unwrap_or(0.0);
        let weights =
            context.table("weights", &(0..(full.len() + ROWS_EACH - 1) * ROWS_EACH).map(weight).collect::<Vec<_>>())?;
        let shader =
            AcrossShader { boundary: self.boundary.map(Boundary::name), missing: self.missing.map(Missing::name) };
        let across = context.kernel(&shader)?;

        let mut launches = Vec::new();
        for (slab, (from, to)) in layout.slabs().iter().zip(from.iter().zip(to)) {
            let lines = |buffer| Lines { buffer, row: 0, cols: layout.shape.cols };
            for &(decode, name) in channels {
                let kernel = context.kernel(&AlongShader::new(self.boundary.x, decode, false))?;
                launches.push(along.launch(context, &kernel, lines(from), lines(&pool[name]), slab.len));
            }
            let own = slab.own_local();
            let parameters = parameters! {
                rows: slab.len,
                pitch: layout.pitch / 4,
                top: own.start,
                bottom: own.end,
                radius: self.taps.y.radius(),
                free_top: self.free.row as isize - slab.first,
                free_bottom: self.free.row_range().end as isize - slab.first,
                free_left: self.free.col,
                free_right: self.free.col_range().end,
            };
            let groups = [(layout.pitch / 4).div_ceil(32), own.len().div_ceil(4 * ROWS_EACH)];
            launches.push(context.dispatch(
                &across,
                &[to, &pool[VALUES], &pool[MASKS], &weights, from],
                parameters,
                groups,
            ));
        }
        launches.extend(halo_launches(context, layout, to)?);
        Ok(launches)
    }
}
