//! One wide iteration on a field with holes: the two-grid filter of the values and of the mask.
//!
//! That leaves the Gaussian's tails uncut, and the tiles where they may matter are summed directly. Where those are
//! many, a mesh that does cut them takes the filter's place, and leaves far fewer.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Level, dispatch};

use super::planar::{Planar, cut};
use super::rows::{Input, Layout, Results, Sums};
use super::tails;
use super::two_grid::Grids;
use crate::engine::cells::Cells;
use crate::engine::contain::locked;
use crate::engine::device::cpu::simd::{Store, combine};
use crate::engine::device::cpu::symmetric::Summation;
use crate::engine::device::cpu::tasks;
use crate::engine::op::stencil::leap::Mesh;
use crate::engine::op::stencil::leap::tails::{TILE, most_tiles};
use crate::engine::op::stencil::{AroundHoles, Direct, Resampling, Tails};
use crate::engine::{Axes, Boundary, Field, Result, Shape, Window};

/// Tiles by their row and column.
type Tiles = BTreeSet<(usize, usize)>;

/// The least G(m) that is safe at each sample of a row of the coarse field.
type LeastCovers<'a> = &'a (dyn Fn(usize) -> Vec<f32> + Sync);

/// Writes the next iteration of a slice of `shape` to `out`. Returns false if too many cells need a direct sum.
pub fn filter(input: Input, shape: Shape, mut out: Cells<&mut [u8]>, leap: AroundHoles) -> Result<bool> {
    /// The tiles that take as long as the mesh does, in weights of a direct filter at every cell.
    const MESH_TAPS: usize = 200;
    let AroundHoles { setup, axes, tails, .. } = leap;
    let (stencil, layout, inputs) = (setup.stencil, Layout::plain(shape), input.values_and_mask());
    let (free, missing) = (stencil.free_cells(shape), Some(stencil.missing));
    let results = Results { input: Some(input), layout, free, missing, are_flat: false };
    let refiner = Refiner { results, outside: setup.weights_outside(shape) };
    let direct_taps = 2 * (stencil.radius.x + stencil.radius.y + 1);
    let within = |taps: usize| most_tiles(stencil.radius, shape.cells(), taps.min(direct_taps));

    let coarse = Grids { layout, axes }.coarsen(&inputs, stencil.boundary)?;
    let Some(tails) = tails else { return refiner.refine(&coarse, axes, None, 0, out).map(|_| true) };
    let least: LeastCovers = &|row| tails::least_covers(&coarse, tails, row);
    let fits_mesh = Mesh::fits(tails.uncut, shape);
    let most = within(if fits_mesh { MESH_TAPS } else { direct_taps });
    let mut at_risk = refiner.refine(&coarse, axes, Some(least), most, out.all_mut())?;
    drop(coarse);
    if at_risk.is_none() && fits_mesh {
        at_risk = refiner.through_mesh(&inputs, leap, tails, within(direct_taps), out.all_mut())?;
    }
    let Some(at_risk) = at_risk else { return Ok(false) };

    let span = |tile: usize, len: usize| tile * TILE..len.min((tile + 1) * TILE);
    let windows = at_risk.into_iter().map(|(row, col)| Window::new(span(row, shape.rows), span(col, shape.cols)));
    let direct = Planar::new(layout, Direct::of(stencil, shape).taps.as_ref(), stencil.boundary, Summation::Products);
    let tiles = cut(out, shape.cols, &joined(windows, stencil.radius.x));
    direct.filter_tiles(&inputs, tiles, &|sums, out| results.finish(sums, out))?;
    Ok(true)
}

/// Joins the windows of a band that are within `radius` of each other, and so share most of their sums.
fn joined(windows: impl Iterator<Item = Window>, radius: usize) -> Vec<Window> {
    let mut joined: Vec<Window> = Vec::new();
    for window in windows {
        match joined.last_mut() {
            Some(last) if last.row == window.row && window.col <= last.col + last.cols + radius => {
                last.cols = window.col + window.cols - last.col;
            }
            _ => joined.push(window),
        }
    }
    joined
}

struct Refiner<'a> {
    results: Results<'a>,
    /// See [`Setup::weights_outside`](crate::engine::op::stencil::Setup::weights_outside).
    outside: Option<Axes<Vec<f32>>>,
}

impl Refiner<'_> {
    /// As [`refine`](Self::refine), from a coarse field of its own.
    fn through_mesh(
        &self,
        inputs: &[Input],
        leap: AroundHoles,
        tails: &Tails,
        most: usize,
        out: Cells<&mut [u8]>,
    ) -> Result<Option<Tiles>> {
        let layout = self.results.layout;
        let axes = tails.uncut.zip(leap.axes.as_ref()).zip(layout.shape.into());
        let mesh =
            axes.map(|((sigma, axis), len)| sigma.map_or_else(|| Mesh::of_exact(axis), |sigma| Mesh::new(sigma, len)));
        let axes = &mesh.as_ref().map(Mesh::widened);
        let wide = Grids { layout, axes }.coarsen(inputs, leap.setup.stencil.boundary)?;

        // A row of values and its row of the mask are filtered as one, side by side.
        let (margin, samples) =
            (mesh.as_ref().map(|axis| axis.taps.radius()), mesh.as_ref().map(|axis| axis.resampling.samples));
        let mut coarse = Field::zeros(Shape::new(2 * samples.y, samples.x))?;
        let windows = (0..samples.y).step_by(TILE).flat_map(|top| {
            [0, samples.x].map(|left| Window::new(top..samples.y.min(top + TILE), left..left + samples.x))
        });
        let mut tiles = cut(Cells::of_f32_mut(coarse.values_mut()), 2 * samples.x, &Vec::from_iter(windows));
        for Window { row, col, .. } in tiles.iter_mut().map(|tile| &mut tile.window) {
            (*row, *col) = (*row + margin.y, *col / samples.x * axes.x.samples + margin.x);
        }
        let paired = Layout::plain(Shape::new(axes.y.samples, 2 * axes.x.samples));
        Planar::new(paired, mesh.as_ref().map(|axis| &axis.taps), Axes::both(Boundary::Zero), Summation::Products)
            .filter_tiles(&[Input::of(&wide)], tiles, &|sums, out| {
                out.bytes.copy_from_slice(bytemuck::cast_slice(sums.values))
            })?;
        drop(wide);

        let (error, has_zero_edge) = (mesh.x.error + mesh.y.error, self.outside.is_some());
        let least: LeastCovers = &|row| tails::least_covers_on_mesh(&coarse, tails, error, has_zero_edge, row);
        self.refine(&coarse, &mesh.map(|axis| axis.resampling), Some(least), most, out)
    }

    /// Makes `out`, and returns the tiles with a cell that may be wrong. It gives up once they are over `most`.
    fn refine(
        &self,
        coarse: &Field,
        axes: &Axes<Resampling>,
        least: Option<LeastCovers>,
        most: usize,
        out: Cells<&mut [u8]>,
    ) -> Result<Option<Tiles>> {
        let grids = Grids { layout: self.results.layout, axes };
        let (all, count) = (Mutex::new(Tiles::new()), AtomicUsize::new(0));
        tasks::for_each(grids.bands(out), |(), band| {
            let (mut at_risk, mut thresholds) = (Tiles::new(), Thresholds::default());
            grids.refine(coarse, 2, band, |sums, out| {
                if let Some(outside) = &self.outside {
                    let down = outside.y[sums.row];
                    combine(sums.covers, &outside.x, 0, &[1.0 - down], Store::Add);
                    sums.covers.iter_mut().for_each(|cover| *cover += down);
                }
                self.results.finish(sums, out);
                if let Some(least) = least {
                    let before = at_risk.len();
                    find_tiles_at_risk(sums, thresholds.of(sums, axes, least), &mut at_risk);
                    if at_risk.len() > before {
                        count.fetch_add(at_risk.len() - before, Ordering::Relaxed);
                    }
                }
                if count.load(Ordering::Relaxed) > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            locked(&all).append(&mut at_risk);
        })?;
        Ok((count.into_inner() <= most).then(|| std::mem::take(&mut *locked(&all))))
    }
}

/// Adds the tiles in which a valid cell of a finished row has less cover than the `least`.
fn find_tiles_at_risk(sums: &Sums, least: &[f32], tiles: &mut Tiles) {
    let is_at_risk =
        |found: bool, ((cell, cover), least): ((&f32, &f32), &f32)| found | (!cell.is_nan() & (cover < least));
    let any_from = |first: usize, count: usize| {
        let cells = first..least.len().min(first + count);
        let lanes = sums.values[cells.clone()].iter().zip(&sums.covers[cells.clone()]).zip(&least[cells]);
        dispatch!(Level::new(), _simd => lanes.fold(false, is_at_risk))
    };
    if any_from(0, least.len()) {
        let cols = (0..least.len().div_ceil(TILE)).filter(|col| any_from(col * TILE, TILE));
        tiles.extend(cols.map(|col| (sums.row / TILE, col)));
    }
}

/// For the rows between two coarse rows, the least safe G(m): the most of the four samples around a cell.
#[derive(Default)]
struct Thresholds {
    by_col: Vec<f32>,
    /// The upper coarse row, and the least covers of the one below it.
    below: Option<(usize, Vec<f32>)>,
}

impl Thresholds {
    /// The rows come in order.
    fn of(&mut self, sums: &Sums, axes: &Axes<Resampling>, least: LeastCovers) -> &[f32] {
        let first = axes.as_ref().map(|axis| axis.lead() / axis.stride);
        let upper = first.y + sums.row / axes.y.stride;
        if self.below.as_ref().is_none_or(|(row, _)| *row != upper) {
            let mut both = self.below.take().map_or_else(|| least(upper), |(_, above)| above);
            let (_, below) = self.below.insert((upper, least(upper + 1)));
            both.iter_mut().zip(&*below).for_each(|(above, &below)| *above = above.max(below));
            self.by_col.resize(sums.values.len(), 0.0);
            for (sample, cells) in (first.x..).zip(self.by_col.chunks_mut(axes.x.stride)) {
                cells.fill(both[sample].max(both[(sample + 1).min(both.len() - 1)]));
            }
        }
        &self.by_col
    }
}
