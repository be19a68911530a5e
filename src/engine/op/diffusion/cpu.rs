//! Diffusion's series: several terms on a tile that stays in a core's cache. `shaders/diffusion/series.wgsl` is its twin.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::Diffusion;
use super::faces::Faces;
use crate::engine::device::cpu::simd::{ALIGN, Line, Scratch};
use crate::engine::domain::Joins;
use crate::engine::op::missing::cpu::{Channel, all_missing};
use crate::engine::{Field, LeapEnd, Result, SeriesWatch, Shape, Term};

/// Terms for one trip to memory, and so the halo of a tile.
const DEPTH: usize = 14;
/// Six planes of this size, with the halo, fit the L2 cache.
const TILE_COLS: usize = 192;
const MOST_OWN_ROWS: usize = 80;
const FEWEST_OWN_ROWS: usize = 2 * DEPTH;
/// An odd number of cache lines, with room to read past a row's end.
const PITCH: usize = TILE_COLS + ALIGN;
/// Adding this and taking it off again rounds away what would decay into the denormals, which are slow.
const FLUSH: f32 = 1e-18;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// The latest term, which is missing where the field is, and its change from the one before.
struct State {
    term: Field,
    change: Field,
}

/// The faces of one field, and memory to work in.
pub struct Diffuser {
    faces: Faces,
    joins: Joins,
    states: [State; 2],
}

impl Diffuser {
    pub fn new(diffusion: &Diffusion, shape: Shape) -> Result<Self> {
        let state = || -> Result<State> { Ok(State { term: Field::zeros(shape)?, change: Field::zeros(shape)? }) };
        Ok(Self { faces: diffusion.faces(shape), joins: diffusion.joins, states: [state()?, state()?] })
    }

    /// Makes `sum` from `start` by each series of `stages` in turn.
    pub fn sum(&mut self, start: &Field, sum: &mut Field, stages: &[Vec<Term>], watch: SeriesWatch) -> LeapEnd {
        let shape = start.shape();
        let threads = rayon::current_num_threads();
        let bands = shape.rows.div_ceil(MOST_OWN_ROWS).next_multiple_of(threads);
        let band_rows = shape.rows.div_ceil(bands).max(FEWEST_OWN_ROWS);
        sum.set_rows(0, start.values());
        let count = passes(stages).count();
        for (done, (index, terms)) in passes(stages).enumerate() {
            self.states.swap(0, 1);
            let [old, new] = &mut self.states;
            if index == 0 && done > 0 {
                old.term.set_rows(0, sum.values());
            }
            let (term, change) = (if done == 0 { start } else { &old.term }, (index > 0).then_some(&old.change));
            let pass = Pass { faces: &self.faces, joins: self.joins, term, change, terms };
            let [terms, changes, sums] = [&mut new.term, &mut new.change, &mut *sum]
                .map(|field| field.values_mut().par_chunks_mut(band_rows * shape.cols));
            (terms, changes, sums).into_par_iter().enumerate().for_each(|(band, (terms, changes, sums))| {
                let tiles = shape.cols.div_ceil(TILE_COLS - 2 * DEPTH);
                for tile in 0..tiles {
                    let own = tile * shape.cols / tiles..(tile + 1) * shape.cols / tiles;
                    SCRATCH
                        .with_borrow_mut(|scratch| pass.tile(scratch, band * band_rows, own, [terms, changes, sums]));
                }
            });
            if watch((done + 1) as f64 / count as f64).is_break() {
                return LeapEnd::Cancelled;
            }
        }
        LeapEnd::Done
    }
}

/// The terms of each pass, with its number within its series.
pub fn passes(stages: &[Vec<Term>]) -> impl Iterator<Item = (usize, &[Term])> {
    stages.iter().flat_map(|terms| terms.chunks(DEPTH).enumerate())
}

struct Pass<'a> {
    faces: &'a Faces,
    joins: Joins,
    term: &'a Field,
    /// `None` before the first term.
    change: Option<&'a Field>,
    terms: &'a [Term],
}

/// Planes of a tile, with rows of [`PITCH`]. A face is 0 where either of its cells is missing.
struct Tile<'a> {
    term: &'a mut [f32],
    change: &'a mut [f32],
    along: &'a mut [f32],
    across: &'a mut [f32],
    per_area: &'a mut [f32],
    /// What the terms add to the sum. The first pass replaces the sum, so that a cell follows one that it repeats.
    added: &'a mut [f32],
    rows: usize,
    /// A whole number of vectors.
    cols: usize,
}

impl Pass<'_> {
    /// Makes the columns `own` of a band that starts at row `top`.
    fn tile(&self, scratch: &mut Scratch, top: usize, own: Range<usize>, [terms, changes, sums]: [&mut [f32]; 3]) {
        let (cols, halo) = (self.term.shape().cols, self.terms.len());
        let lines = (0..sums.len() / cols).map(|row| row * cols + own.start..row * cols + own.end);
        // A missing cell may repeat a valid one, so a tile is skipped only on a grid without repeats.
        let has_twins = self.joins.fold.is_some() || self.joins.overlap.iter().any(|cells| cells > &Some(0));
        if !has_twins && lines.clone().all(|cells| all_missing(&sums[cells])) {
            return lines.for_each(|cells| terms[cells].fill(f32::NAN));
        }

        let rows = lines.len() + 2 * halo;
        let mut planes = scratch.cells(6 * (rows + 1) * PITCH).chunks_mut((rows + 1) * PITCH);
        let [term, change, along, across, per_area, added] = [(); 6].map(|()| planes.next().unwrap_or_default());
        let cols = (own.len() + 2 * halo).next_multiple_of(ALIGN);
        let mut tile = Tile { term, change, along, across, per_area, added, rows, cols };
        let is_valid = self.gather(&mut tile, top as isize - halo as isize, own.start as isize - halo as isize);
        for (level, &term) in self.terms.iter().enumerate() {
            dispatch!(Level::new(), simd => tile.advance(simd, level + 1..rows - level - 1, term));
        }

        let kept = f32::from(self.change.is_some());
        for (row, cells) in (halo..).zip(lines) {
            let local = row * PITCH + halo..row * PITCH + halo + cells.len();
            changes[cells.clone()].copy_from_slice(&tile.change[local.clone()]);
            let new = tile.term[local.clone()].iter().zip(&tile.added[local.clone()]).zip(&is_valid[local]);
            let out = terms[cells.clone()].iter_mut().zip(&mut sums[cells]);
            dispatch!(Level::new(), _simd => for ((term, sum), ((&next, added), &is_valid)) in out.zip(new) {
                *term = if is_valid { next } else { f32::NAN };
                // Times 0, a missing cell stays missing.
                *sum = *sum * if is_valid { kept } else { 1.0 } + added;
            });
        }
    }

    /// Fills `tile` from the place `top`, `left` on. Returns which of its cells are valid.
    fn gather(&self, tile: &mut Tile, top: isize, left: isize) -> Vec<bool> {
        let runs = self.runs(left, tile.cols);
        tile.term.fill(f32::NAN);
        for (row, first) in (top..).zip((0..).step_by(PITCH)).take(tile.rows) {
            if let Some((row, _)) = self.unfolded().source(row, 0, self.term.shape()) {
                runs.iter().for_each(|(at, cols)| self.gather_run(tile, row, cols.clone(), first + at));
            }
            self.gather_turned(tile, row, left, first);
        }
        let mut is_valid = vec![false; tile.term.len()];
        dispatch!(Level::new(), _simd => {
            for (is_valid, cell) in is_valid.iter_mut().zip(&mut *tile.term) {
                *is_valid = !cell.is_nan();
                *cell = Channel::Values.of(*cell);
            }
            let planes = [(&mut *tile.along, 1), (&mut *tile.across, PITCH), (&mut *tile.change, 0), (&mut *tile.per_area, 0)];
            for (plane, on) in planes {
                for (cell, (&own, &other)) in plane.iter_mut().zip(is_valid.iter().zip(&is_valid[on..])) {
                    *cell = f32::from_bits(cell.to_bits() & u32::from(own & other).wrapping_neg());
                }
            }
        });
        match self.change {
            Some(_) => tile.added.fill(0.0),
            None => tile.added.copy_from_slice(tile.term),
        }
        is_valid
    }

    fn unfolded(&self) -> Joins {
        Joins { fold: None, ..self.joins }
    }

    /// The stretches of the field's columns that `count` places from `left` on stand for, each with where it starts.
    fn runs(&self, left: isize, count: usize) -> Vec<(usize, Range<usize>)> {
        let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
        for at in 0..count {
            let Some((_, col)) = self.unfolded().source(0, left + at as isize, self.term.shape()) else { continue };
            match runs.last_mut() {
                Some((_, cols)) if cols.end == col => cols.end += 1,
                _ => runs.push((at, col..col + 1)),
            }
        }
        runs
    }

    fn gather_run(&self, tile: &mut Tile, row: usize, cols: Range<usize>, first: usize) {
        let cells = first..first + cols.len();
        tile.term[cells.clone()].copy_from_slice(&self.term.row(row)[cols.clone()]);
        match self.change {
            Some(change) => tile.change[cells.clone()].copy_from_slice(&change.row(row)[cols.clone()]),
            None => tile.change[cells.clone()].fill(0.0),
        }
        let Faces { rows, cols: of_cols, pitch } = self.faces;
        let planes = [
            (&mut *tile.along, rows.along[row], &of_cols.along),
            (&mut *tile.across, rows.across[row], &of_cols.across),
            (&mut *tile.per_area, rows.per_area[row], &of_cols.per_area),
        ];
        dispatch!(Level::new(), _simd => for (plane, of_row, of_cols) in planes {
            for (cell, of_col) in plane[cells.clone()].iter_mut().zip(&of_cols[row * pitch + cols.start..]) {
                *cell = of_row * of_col;
            }
        });
    }

    /// Fills the places of one row anew that lie on the fold or beyond it.
    fn gather_turned(&self, tile: &mut Tile, row: isize, left: isize, first: usize) {
        let shape = self.term.shape();
        let is_reached = |col: isize| self.joins.fold.is_some_and(|fold| fold.depth(row, col) >= 0);
        if !is_reached(left) && !is_reached(left + tile.cols as isize) {
            return;
        }
        for (col, at) in (left..).zip(first..first + tile.cols).filter(|&(col, _)| is_reached(col)) {
            tile.term[at] = f32::NAN;
            let Some(cell) = self.joins.source(row, col, shape) else { continue };
            let face =
                |on, axis: usize| self.joins.face(row, col, on, shape).map_or(0.0, |cell| self.faces.at(cell)[axis]);
            let sign = self.joins.sign(row, col, shape);
            tile.term[at] = sign * self.term.get(cell.0, cell.1);
            tile.change[at] = self.change.map_or(0.0, |change| sign * change.get(cell.0, cell.1));
            tile.along[at] = face([0, 1], 0) as f32;
            tile.across[at] = face([1, 0], 1) as f32;
            tile.per_area[at] = self.faces.at(cell)[2] as f32;
        }
    }
}

impl Tile<'_> {
    /// One term on `rows`, in place. The flux through each face is worked out once, so what leaves a cell enters its neighbour.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, rows: Range<usize>, Term { gain, weight }: Term) {
        let (lanes, cols) = (S::f32s::LEN, self.cols.min(TILE_COLS));
        let load = |cells: &[f32; PITCH], at: usize| S::f32s::from_slice(simd, &cells[at..at + lanes]);
        let (term, _) = self.term.as_chunks_mut::<PITCH>();
        let [change, along, across, per_area, added] =
            [&mut *self.change, self.along, self.across, self.per_area, self.added]
                .map(|plane| plane.as_chunks_mut::<PITCH>().0);
        // Into each cell from the next column, after one vector of zeros, and from the next row.
        let mut fluxes = Line([0.0; 2 * PITCH]);
        let [from_right, from_below] = fluxes.0.as_chunks_mut::<PITCH>().0 else { return };
        let above = rows.start - 1;
        for at in (0..cols / lanes).map(|vector| vector * lanes) {
            let flux = load(&across[above], at) * (load(&term[above + 1], at) - load(&term[above], at));
            flux.store_slice(&mut from_below[at..at + lanes]);
        }
        for row in rows {
            let [own, below] = &mut term[row..row + 2] else { return };
            let (change, added) = (&mut change[row], &mut added[row]);
            let (along, across, per_area) = (&along[row], &across[row], &per_area[row]);
            for at in (0..cols / lanes).map(|vector| vector * lanes) {
                let flux = load(along, at) * (load(own, at + 1) - load(own, at));
                flux.store_slice(&mut from_right[ALIGN + at..ALIGN + at + lanes]);
            }
            for at in (0..cols / lanes).map(|vector| vector * lanes) {
                let old = load(own, at);
                let flux = load(across, at) * (load(below, at) - old);
                let gained =
                    (load(from_right, ALIGN + at) - load(from_right, ALIGN + at - 1)) + (flux - load(from_below, at));
                let next = ((gained * load(per_area, at)).mul_add(gain, load(change, at)) + FLUSH) - FLUSH;
                flux.store_slice(&mut from_below[at..at + lanes]);
                next.store_slice(&mut change[at..at + lanes]);
                (old + next).store_slice(&mut own[at..at + lanes]);
                next.mul_add(weight, load(added, at)).store_slice(&mut added[at..at + lanes]);
            }
        }
    }
}
