//! One wide iteration on a field with holes: the two-grid filter of the values and of the mask.

use std::collections::BTreeSet;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::tails;
use super::two_grid::{self, GROUP_ROWS, Ring, STRIP_COLS};
use crate::engine::device::cpu::simd::{Line, Store, combine};
use crate::engine::op::missing::cpu::{Channel, all_missing, settle};
use crate::engine::op::stencil::leap::tails::{TILE, are_few};
use crate::engine::op::stencil::{AroundHoles, Resampling, Setup, Tails, Weights};
use crate::engine::{Axes, Field, Result, Taps, Window};

/// Tiles by their row and column.
type Tiles = BTreeSet<(usize, usize)>;

/// Writes the next iteration to `target`. Returns false if too many cells need a direct sum.
pub fn filter(source: &Field, target: &mut Field, leap: AroundHoles) -> Result<bool> {
    let AroundHoles { setup, axes, tails, .. } = leap;
    let (stencil, shape) = (setup.stencil, source.shape());
    let coarse = two_grid::coarsen(source, axes, stencil.boundary, &[Some(Channel::Values), Some(Channel::Mask)])?;
    let free = stencil.free_cells(shape);
    let refiner = Refiner { source, coarse: &coarse, setup, axes, tails, free, outside: setup.weights_outside(shape) };
    let samples_each = two_grid::samples_each(&axes.y);
    let bands = target.values_mut().par_chunks_mut(samples_each * axes.y.stride * shape.cols).enumerate();
    let at_risk: Tiles = bands.flat_map_iter(|(index, out)| refiner.band(index * samples_each, out)).collect();
    if !are_few(at_risk.len(), stencil.radius, shape.cells()) {
        return Ok(false);
    }

    let Weights::Gaussian(taps) = &stencil.weights else { unreachable!("only a Gaussian has two grids") };
    let weights = taps.as_ref().map(Taps::full);
    let direct = |(row, col): (usize, usize)| {
        let within =
            |tile: usize, free: std::ops::Range<usize>| free.start.max(tile * TILE)..free.end.min((tile + 1) * TILE);
        let tile = Window::new(within(row, free.row_range()), within(col, free.col_range()));
        (tile, tails::direct(source, tile, &weights, stencil.boundary))
    };
    for (tile, cells) in at_risk.into_par_iter().map(direct).collect::<Vec<_>>() {
        target.paste(&cells, tile.shape().whole(), tile.row, tile.col);
    }
    Ok(true)
}

struct Refiner<'a> {
    source: &'a Field,
    coarse: &'a Field,
    setup: &'a Setup<'a>,
    axes: &'a Axes<Resampling>,
    tails: Option<&'a Tails>,
    free: Window,
    outside: Option<Axes<Vec<f32>>>,
}

impl Refiner<'_> {
    /// Makes the rows from coarse row `top` on, and returns the tiles with a cell that may be wrong.
    fn band(&self, top: usize, out: &mut [f32]) -> Tiles {
        let (cols, stride) = (self.source.shape().cols, self.axes.y.stride);
        let mut rings = [0, 1].map(|channel| Ring::new(self.coarse, self.axes, cols, [channel, 2]));
        let mut least_covers = LeastCovers { by_col: vec![0.0; cols], below: None };
        let mut at_risk = Tiles::new();
        for (sample, block) in (top..).zip(out.chunks_mut(stride * cols)) {
            rings.iter_mut().for_each(|ring| ring.turn_to(sample));
            if let Some(tails) = self.tails {
                least_covers.turn_to(sample, self.coarse, self.axes, tails);
            }
            for (group, lines) in block.chunks_mut(GROUP_ROWS * cols).enumerate() {
                for left in (0..cols).step_by(STRIP_COLS) {
                    let strip = left..cols.min(left + STRIP_COLS);
                    for (phase, line) in (group * GROUP_ROWS..).zip(lines.chunks_mut(cols)) {
                        let row = sample * stride + phase;
                        line[strip.clone()].copy_from_slice(&self.source.row(row)[strip.clone()]);
                        let free = strip.start.max(self.free.col)..strip.end.min(self.free.col_range().end);
                        if self.free.row_range().contains(&row) && !free.is_empty() {
                            let least = &least_covers.by_col[free.clone()];
                            self.settle(&rings, row, free.start, &mut line[free], least, &mut at_risk);
                        }
                    }
                }
            }
        }
        at_risk
    }

    /// Replaces `cells`, which start at `row` and `left`, by their next values.
    fn settle(
        &self,
        rings: &[Ring; 2],
        row: usize,
        left: usize,
        cells: &mut [f32],
        least: &[f32],
        at_risk: &mut Tiles,
    ) {
        if all_missing(cells) {
            return;
        }
        let mut lines = [const { Line([0.0; STRIP_COLS]) }; 2];
        let [sums, covers] = lines.each_mut().map(|line| &mut line.0[..cells.len()]);
        let phase = row % self.axes.y.stride;
        rings[0].refine(phase, left, sums);
        rings[1].refine(phase, left, covers);
        if let Some(outside) = &self.outside {
            let down = outside.y[row];
            combine(covers, &outside.x[left..], 0, &[1.0 - down], Store::Add);
            covers.iter_mut().for_each(|cover| *cover += down);
        }
        let is_at_risk = |((cell, cover), least): ((&f32, &f32), &f32)| !cell.is_nan() & (cover < least);
        let lanes = || cells.iter().zip(&*covers).zip(least);
        if dispatch!(Level::new(), _simd => lanes().fold(false, |found, lane| found | is_at_risk(lane))) {
            let cols = (left..).zip(lanes()).filter(|&(_, lane)| is_at_risk(lane)).map(|(col, _)| col / TILE);
            let mut tiles: Vec<usize> = cols.collect();
            tiles.dedup();
            at_risk.extend(tiles.into_iter().map(|col| (row / TILE, col)));
        }
        settle(self.setup.stencil.missing, cells, sums, covers);
    }
}

/// For the rows between two coarse rows, the least safe G(m): the most of the four samples around a cell.
struct LeastCovers {
    by_col: Vec<f32>,
    /// That of the lower coarse row, which is the next block's upper one.
    below: Option<Vec<f32>>,
}

impl LeastCovers {
    fn turn_to(&mut self, block: usize, coarse: &Field, axes: &Axes<Resampling>, tails: &Tails) {
        let first = axes.as_ref().map(|axis| axis.lead() / axis.stride);
        let above = self.below.take().unwrap_or_else(|| tails::least_covers(coarse, tails, first.y + block));
        let below = self.below.insert(tails::least_covers(coarse, tails, first.y + block + 1));
        for (sample, cells) in (first.x..).zip(self.by_col.chunks_mut(axes.x.stride)) {
            let next = (sample + 1).min(above.len() - 1);
            cells.fill(above[sample].max(above[next]).max(below[sample].max(below[next])));
        }
    }
}
