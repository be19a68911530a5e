//! The Chebyshev series: several terms on a tile that stays in a core's cache, or one wide term at a
//! time. See `schedule/series.rs`. `shaders/stencil/series.wgsl` is its twin.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::patch::{Extent, Patch};
use super::sweep::{self, Sweep};
use super::{Wide, tiles};
use crate::engine::device::cpu::flat::{Neighbours, ROUNDING};
use crate::engine::device::cpu::simd::{Scratch, Store, combine};
use crate::engine::device::cpu::{Grid, tasks};
use crate::engine::field::{CELLS_PER_TASK, copy_cells};
use crate::engine::op::missing::cpu::{Channel, all_missing};
use crate::engine::op::stencil::{Direct, Series, Setup};
use crate::engine::{Field, LeapEnd, Missing, Result, Term};

/// Four patches of this width and the sum's own cells fit the L2 cache.
const TILE_COLS: usize = 208;
/// The field is worked through in about this many waves, and only one wave's results wait in memory.
const WAVES: usize = 4;

/// The change of a cell in a flat area, until its difference is more than rounding. No sum comes to −0.
const AT_REST: f32 = -0.0;

/// A tile's filter has few weights, and rounds less. A cell that rests longer than it must falls behind.
const NARROW_ROUNDING: f32 = 0.75 * ROUNDING;

thread_local! {
    static SCRATCH: RefCell<[Scratch; 4]> = RefCell::default();
}

/// The latest term, which is missing where the field is, and its change from the one before.
struct State {
    term: Field,
    change: Field,
}

/// Adds the terms to the field, in place.
pub fn sum(grid: &mut Grid, setup: &Setup, Series { terms, watch, .. }: Series) -> Result<LeapEnd> {
    let mut term = grid.take_spare()?;
    let wide = Wide::kept_in(&mut grid.cache)?;
    let (shape, sum) = (term.shape(), &mut grid.field);
    copy_cells(sum.values(), term.values_mut());
    let mut state = State { term, change: Field::zeros(shape)? };
    shape.whole().for_each_line(state.change.values_mut(), |row, changes| {
        let cells = Neighbours::of(sum, row);
        changes
            .iter_mut()
            .enumerate()
            .for_each(|(col, change)| *change = if cells.are_alike(col, 0.0) { AT_REST } else { 0.0 });
    });
    let depth = tiles::depth(setup.stencil, shape);
    let mut stepped = if depth == 0 { Some(Field::zeros(shape)?) } else { None };
    let mut idle_bands = Vec::new();
    let mut done = 0;
    for pass in terms.chunks(depth.max(1)) {
        match &mut stepped {
            Some(stepped) => {
                wide.filter(&state.term, stepped, Direct::of(setup.stencil, shape), Some(setup))?;
                add_term(sum, &mut state, stepped, pass[0]);
            }
            None => tiled_pass(sum, &mut state, setup, pass, &mut idle_bands)?,
        }
        done += pass.len();
        if watch(done as f64 / terms.len() as f64).is_break() {
            return Ok(LeapEnd::Cancelled);
        }
    }
    Ok(LeapEnd::Done)
}

/// `stepped` is one iteration of the latest term.
fn add_term(sum: &mut Field, state: &mut State, stepped: &Field, Term { gain, weight }: Term) {
    let planes = (
        sum.values_mut().par_chunks_mut(CELLS_PER_TASK),
        state.term.values_mut().par_chunks_mut(CELLS_PER_TASK),
        state.change.values_mut().par_chunks_mut(CELLS_PER_TASK),
        stepped.values().par_chunks(CELLS_PER_TASK),
    );
    planes.into_par_iter().for_each(|(sums, terms, changes, stepped)| {
        for (((sum, term), change), stepped) in sums.iter_mut().zip(terms).zip(changes).zip(stepped) {
            let difference = stepped - *term;
            let rests = change.to_bits() == AT_REST.to_bits() && difference.abs() <= ROUNDING * term.abs();
            *change = if rests { AT_REST } else { *change + gain * difference };
            *term += *change;
            *sum += weight * *change;
        }
    });
}

/// The next state of some rows.
#[derive(Default)]
struct NextRows {
    top: usize,
    term: Vec<f32>,
    change: Vec<f32>,
}

/// The state is replaced in place, a band at a time, as soon as no other band needs the old rows.
fn tiled_pass(
    sum: &mut Field,
    state: &mut State,
    setup: &Setup,
    terms: &[Term],
    idle: &mut Vec<NextRows>,
) -> Result<()> {
    let shape = sum.shape();
    // A band's halo then lies in the bands beside it.
    let band_rows = tiles::band_rows(shape).max(sweep::MAX_RADIUS);
    let wave_bands = shape.rows.div_ceil(band_rows).div_ceil(WAVES).next_multiple_of(rayon::current_num_threads());
    let mut waiting: Vec<NextRows> = Vec::new();
    for (wave, sums) in sum.values_mut().chunks_mut(wave_bands * band_rows * shape.cols).enumerate() {
        let pass = Pass { state, setup, terms, sweep: Sweep::new(&setup.stencil.weights) };
        let mut bands: Vec<NextRows> =
            sums.chunks(band_rows * shape.cols).map(|_| idle.pop().unwrap_or_default()).collect();
        let each = bands.iter_mut().zip(sums.chunks_mut(band_rows * shape.cols)).enumerate();
        tasks::for_each(each.collect(), |(), (index, (band, sums))| {
            band.top = (wave * wave_bands + index) * band_rows;
            pass.band(band, sums);
        })?;
        waiting.extend(bands);
        // The next wave reads the last band, and under `wrap` the last wave reads the first.
        let finished = 1..(waiting.len() - 1).max(1);
        idle.extend(waiting.drain(finished).inspect(|band| state.replace(band)));
    }
    idle.extend(waiting.into_iter().inspect(|band| state.replace(band)));
    Ok(())
}

impl State {
    fn replace(&mut self, band: &NextRows) {
        rayon::join(|| self.term.set_rows(band.top, &band.term), || self.change.set_rows(band.top, &band.change));
    }
}

struct Pass<'a> {
    state: &'a State,
    setup: &'a Setup<'a>,
    terms: &'a [Term],
    sweep: Sweep,
}

impl Pass<'_> {
    fn band(&self, band: &mut NextRows, sums: &mut [f32]) {
        let cols = self.state.term.shape().cols;
        band.term.resize(sums.len(), 0.0);
        band.change.resize(sums.len(), 0.0);
        let halo = self.terms.len() * self.sweep.radius;
        let tile_cols = cols.div_ceil(cols.div_ceil(TILE_COLS));
        for left in (0..cols).step_by(tile_cols) {
            let extent = Extent {
                top: band.top as isize - halo as isize,
                left: left as isize - halo as isize,
                rows: sums.len() / cols + 2 * halo,
                cols: tile_cols.min(cols - left) + 2 * halo,
            };
            SCRATCH.with_borrow_mut(|scratch| self.tile(scratch, extent, band, sums));
        }
    }

    fn tile(&self, scratch: &mut [Scratch; 4], extent: Extent, band: &mut NextRows, sums: &mut [f32]) {
        let (stencil, radius) = (self.setup.stencil, self.sweep.radius);
        let shape = self.state.term.shape();
        let mut halo = self.terms.len() * radius;
        let own =
            extent.left.wrapping_add_unsigned(halo) as usize..(extent.left + (extent.cols - halo) as isize) as usize;
        let own_rows = || (0..).step_by(shape.cols).take(extent.rows - 2 * self.terms.len() * radius);
        let own_cells = |first: usize| first + own.start..first + own.end;
        if own_rows().all(|first| all_missing(&sums[own_cells(first)])) {
            own_rows().for_each(|first| band.term[own_cells(first)].fill(f32::NAN));
            own_rows().for_each(|first| band.change[own_cells(first)].fill(0.0));
            return;
        }

        let [mut term, mut change, mut stepped, mut cover] =
            scratch.each_mut().map(|scratch| Patch::new(scratch, extent));
        term.gather(&self.state.term, stencil.boundary);
        change.gather(&self.state.change, stencil.boundary);
        let has_holes = self.setup.masked && term.has_holes();
        let rule = (has_holes || term.has_edges(shape, stencil)).then_some(stencil.missing);
        if rule.is_some() {
            tiles::covers(&self.sweep, &term, &mut cover, Some(&mut stepped));
            cover.zero_where_unchanging(&term, shape, stencil);
        }
        let is_at_rest = |found: bool, (change, term): (&f32, &f32)| {
            found | ((change.to_bits() == AT_REST.to_bits()) & !term.is_nan())
        };
        let may_rest = (0..extent.rows).any(
            |row| dispatch!(Level::new(), _simd => change.row(row).iter().zip(term.row(row)).fold(false, is_at_rest)),
        );
        stepped.extract(Channel::Values, &term);
        term.extract(Channel::Values, &stepped);

        for (level, &Term { gain, weight }) in self.terms.iter().enumerate() {
            self.sweep.apply(&mut stepped, sweep::FLOOR);
            term.crop(radius);
            change.crop(radius);
            if level > 0 {
                cover.crop(radius);
            }
            halo -= radius;
            for row in 0..term.extent.rows {
                let lines = [term.padded_row(row), change.padded_row(row), stepped.padded_row(row)];
                let covers = rule.map(|rule| (rule, &*cover.padded_row(row)));
                dispatch!(Level::new(), simd => advance_line(simd, lines, covers, gain, may_rest));
            }
            for (row, first) in (halo..).zip(own_rows()) {
                combine(&mut sums[own_cells(first)], &change.row(row)[halo..], 0, &[weight], Store::Add);
            }
            stepped.repeat_edges(shape, stencil);
        }

        for (row, first) in own_rows().enumerate() {
            band.change[own_cells(first)].copy_from_slice(change.row(row));
            let cells = band.term[own_cells(first)].iter_mut().zip(term.row(row)).zip(&sums[own_cells(first)]);
            // Zero times the sum is NaN at a missing cell.
            dispatch!(Level::new(), _simd => cells.for_each(|((out, term), sum)| *out = term + 0.0 * sum));
        }
    }
}

/// One term along a line of whole vectors. `stepped` comes as G(term), and leaves as the next term.
/// A cell whose cover is 0 stays as it is.
#[inline(always)]
fn advance_line<S: Simd>(
    simd: S,
    [terms, changes, stepped]: [&mut [f32]; 3],
    covers: Option<(Missing, &[f32])>,
    gain: f32,
    may_rest: bool,
) {
    let lanes = S::f32s::LEN;
    let load = |cells: &[f32]| S::f32s::from_slice(simd, cells);
    let zero = S::f32s::splat(simd, 0.0);
    let lines = terms.chunks_exact_mut(lanes).zip(changes.chunks_exact_mut(lanes)).zip(stepped.chunks_exact_mut(lanes));
    for (index, ((terms, changes), stepped)) in lines.enumerate() {
        let (term, sum) = (load(terms), load(stepped));
        let difference = match covers {
            None => sum - term,
            Some((rule, covers)) => {
                let cover = load(&covers[index * lanes..][..lanes]);
                let difference = if rule == Missing::Conserve { sum - term * cover } else { sum / cover - term };
                cover.simd_gt(0.0).select(difference, zero)
            }
        };
        let before = load(changes);
        let mut change = difference.mul_add(gain, before);
        if may_rest {
            let is_rounding = difference.abs().simd_le(term.abs().mul_add(NARROW_ROUNDING, 100.0 * sweep::FLOOR));
            change = (is_rounding & before.bitcast::<S::u32s>().simd_eq(AT_REST.to_bits())).select(before, change);
        }
        change.store_slice(changes);
        (term + change).store_slice(terms);
        (term + change).store_slice(stepped);
    }
}
