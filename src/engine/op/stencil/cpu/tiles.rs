//! `tiled` and `fused`: one or several iterations on tiles that stay in a core's cache.

use std::cell::RefCell;

use fearless_simd::{Level, dispatch};

use super::patch::{Extent, MAX_COLS, Patch};
use super::sweep::{self, Sweep};
use crate::engine::device::cpu::flat::{Neighbours, keep_flat};
use crate::engine::device::cpu::simd::Scratch;
use crate::engine::device::cpu::tasks;
use crate::engine::field::rows_per_task;
use crate::engine::op::missing::cpu::{Channel, refine_covers, settle};
use crate::engine::op::stencil::{Setup, Stencil};
use crate::engine::{Field, Missing, Result, Shape};

/// With its halo a tile is about 350 KiB, which fits the L2 cache of any recent core.
const TILE_ROWS: usize = 128;
const TILE_COLS: usize = MAX_COLS - 2 * HALO;
/// Cells of halo that a fused pass uses up. More saves trips to memory but repeats more work.
const HALO: usize = 24;

thread_local! {
    static SCRATCH: RefCell<[Scratch; 3]> = RefCell::default();
}

pub fn is_wide(stencil: &Stencil) -> bool {
    stencil.radius.max() > sweep::MAX_RADIUS || stencil.volume.is_some()
}

/// Iterations in one fused pass; 0 where the stencil is too wide for tiles.
pub fn depth(stencil: &Stencil, shape: Shape) -> usize {
    // Around a small tile, a deep halo would be most of the work.
    let halo = HALO.min(band_rows(shape).min(shape.rows).min(shape.cols) / 5);
    match stencil.radius.max() {
        _ if is_wide(stencil) => 0,
        radius => (halo / radius.max(1)).max(1),
    }
}

pub fn step(source: &Field, target: &mut Field, setup: &Setup, count: usize) -> Result<()> {
    let (stencil, missing, shape) = (setup.stencil, setup.missing(), source.shape());
    let levels =
        Levels { source, stencil, precise_covers: setup.precise_covers, sweep: Sweep::new(&stencil.weights), count };
    let halo = count * levels.sweep.radius;
    let band_rows = band_rows(shape);
    // Missing cells take three patches instead of one.
    let widest = if missing.is_some() { TILE_COLS / 2 } else { TILE_COLS };
    let tile_cols = shape.cols.div_ceil(shape.cols.div_ceil(widest));
    let bands = target.values_mut().chunks_mut(band_rows * shape.cols).enumerate();
    tasks::for_each(bands.collect(), |(), (band, out)| {
        SCRATCH.with_borrow_mut(|[cells, sums, covers]| {
            for left in (0..shape.cols).step_by(tile_cols) {
                let extent = Extent {
                    top: (band * band_rows) as isize - halo as isize,
                    left: left as isize - halo as isize,
                    rows: out.len() / shape.cols + 2 * halo,
                    cols: tile_cols.min(shape.cols - left) + 2 * halo,
                };
                let mut patch = Patch::new(cells, extent);
                patch.gather(source, stencil.boundary);
                match missing {
                    Some(rule) if patch.has_holes() => levels.masked(&mut patch, rule, sums, covers),
                    _ => levels.full(&mut patch),
                }
                for (row, line) in out.chunks_mut(shape.cols).enumerate() {
                    let results = &mut line[left..][..patch.extent.cols];
                    store_without_floor(patch.row(row), results);
                    keep_flat(results, Neighbours::of(source, band * band_rows + row), left, count);
                }
            }
        });
    })
}

/// Rows in equal bands that keep every thread busy to the end, where that is worth its while.
pub fn band_rows(shape: Shape) -> usize {
    let bands = shape.rows.div_ceil(TILE_ROWS).next_multiple_of(rayon::current_num_threads());
    shape.rows.div_ceil(bands.max(1)).max(rows_per_task(shape.cols).min(TILE_ROWS))
}

/// Turns what [`sweep::FLOOR`] left behind into the zeros that it stood for.
fn store_without_floor(cells: &[f32], out: &mut [f32]) {
    dispatch!(Level::new(), _simd => {
        for (out, &cell) in out.iter_mut().zip(cells) {
            *out = if cell.abs() < 100.0 * sweep::FLOOR { 0.0 } else { cell };
        }
    });
}

/// Makes `cover` G(m) of `cells`. With a patch for the `holes` too, it is precise.
pub fn covers(sweep: &Sweep, cells: &Patch, cover: &mut Patch, holes: Option<&mut Patch>) {
    cover.extract(Channel::Mask, cells);
    sweep.apply(cover, 0.0);
    let Some(holes) = holes else { return };
    holes.extract(Channel::Holes, cells);
    sweep.apply(holes, 0.0);
    for row in 0..cover.extent.rows {
        refine_covers(cover.padded_row(row), holes.padded_row(row));
    }
}

/// The iterations of one pass.
struct Levels<'a> {
    source: &'a Field,
    stencil: &'a Stencil,
    precise_covers: bool,
    sweep: Sweep,
    count: usize,
}

impl Levels<'_> {
    fn full(&self, patch: &mut Patch) {
        for _ in 0..self.count {
            self.sweep.apply(patch, sweep::FLOOR);
            patch.restore_edges(self.source, self.stencil);
        }
    }

    fn masked(&self, patch: &mut Patch, rule: Missing, sums: &mut Scratch, cover: &mut Scratch) {
        let radius = self.sweep.radius;
        // `fill` divides by the smallest weights, which would magnify the floor.
        let floor = if rule == Missing::Fill { 0.0 } else { sweep::FLOOR };
        let (mut sum, mut cover) = (Patch::new(sums, patch.extent), Patch::new(cover, patch.extent));
        for level in 0..self.count {
            if level == 0 || rule == Missing::Fill {
                covers(&self.sweep, patch, &mut cover, self.precise_covers.then_some(&mut sum));
            } else {
                cover.crop(radius);
            }
            // Elsewhere `settle` has left the values there.
            if level == 0 || rule == Missing::Fill || patch.has_edges(self.source.shape(), self.stencil) {
                sum.extract(Channel::Values, patch);
            }
            self.sweep.apply(&mut sum, floor);
            patch.crop(radius);
            for row in 0..patch.extent.rows {
                settle(rule, patch.padded_row(row), sum.padded_row(row), cover.padded_row(row));
            }
            patch.restore_edges(self.source, self.stencil);
        }
    }
}
