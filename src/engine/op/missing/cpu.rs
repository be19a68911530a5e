//! The rules for missing cells. `shaders/settle.wgsl` is its twin.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Missing;

/// The fields that a masked iteration filters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// f: the values, with 0 where missing.
    Values,
    /// m: 1 where valid, 0 where missing.
    Mask,
    /// 1 − m.
    Holes,
}

impl Channel {
    #[inline(always)]
    pub fn of(self, cell: f32) -> f32 {
        match self {
            Self::Holes => {
                if cell.is_nan() {
                    1.0
                } else {
                    0.0
                }
            }
            _ if cell.is_nan() => 0.0,
            Self::Values => cell,
            Self::Mask => 1.0,
        }
    }

    pub fn extract_in_place(self, cells: &mut [f32]) {
        // By its bits, since the compiler would use masked stores, which are very slow on AMD's cores.
        let or_zero = |cell: f32| f32::from_bits(cell.to_bits() & u32::from(!cell.is_nan()).wrapping_neg());
        dispatch!(Level::new(), _simd => match self {
            Self::Values => for cell in cells { *cell = or_zero(*cell) },
            Self::Mask => for cell in cells { *cell = Self::Mask.of(*cell) },
            Self::Holes => for cell in cells { *cell = Self::Holes.of(*cell) },
        });
    }

    pub fn extract(self, cells: &[f32], out: &mut [f32]) {
        dispatch!(Level::new(), _simd => {
            let lanes = out.iter_mut().zip(cells);
            match self {
                Self::Values => for (out, &cell) in lanes { *out = Self::Values.of(cell) },
                Self::Mask => for (out, &cell) in lanes { *out = Self::Mask.of(cell) },
                Self::Holes => for (out, &cell) in lanes { *out = Self::Holes.of(cell) },
            }
        });
    }
}

/// Replaces each of `cells` by its next value, given G(f) and G(m) there, and each of `sums` by
/// the next f.
pub fn settle(rule: Missing, cells: &mut [f32], sums: &mut [f32], covers: &[f32]) {
    dispatch!(Level::new(), simd => settle_line(simd, rule, cells, sums, covers));
}

/// Written in vectors, since the compiler would use masked stores, which are very slow on AMD's cores.
#[inline(always)]
fn settle_line<S: Simd>(simd: S, rule: Missing, cells: &mut [f32], sums: &mut [f32], covers: &[f32]) {
    let lanes = S::f32s::LEN;
    let whole = cells.len() / lanes * lanes;
    let (cells, rest) = cells.split_at_mut(whole);
    for ((cells, sums), covers) in
        cells.chunks_exact_mut(lanes).zip(sums.chunks_exact_mut(lanes)).zip(covers.chunks_exact(lanes))
    {
        let (old, sum, cover) =
            (S::f32s::from_slice(simd, cells), S::f32s::from_slice(simd, sums), S::f32s::from_slice(simd, covers));
        let new = settle_vector(simd, rule, old, sum, cover);
        new.store_slice(cells);
        new.simd_eq(new).select(new, S::f32s::splat(simd, 0.0)).store_slice(sums);
    }
    for ((cell, sum), &cover) in rest.iter_mut().zip(&mut sums[whole..]).zip(&covers[whole..]) {
        *cell = settle_cell(rule, *cell, (*sum).into(), cover.into());
        *sum = Channel::Values.of(*cell);
    }
}

/// Replaces each of `sums`, which are G(f), by the next value of its `old` cell.
pub fn settle_sums(rule: Missing, old: &[f32], sums: &mut [f32], covers: &[f32]) {
    dispatch!(Level::new(), simd => settle_sums_line(simd, rule, old, sums, covers));
}

#[inline(always)]
fn settle_sums_line<S: Simd>(simd: S, rule: Missing, old: &[f32], sums: &mut [f32], covers: &[f32]) {
    let lanes = S::f32s::LEN;
    let whole = sums.len() / lanes * lanes;
    for ((sums, old), covers) in
        sums.chunks_exact_mut(lanes).zip(old.chunks_exact(lanes)).zip(covers.chunks_exact(lanes))
    {
        let (old, sum, cover) =
            (S::f32s::from_slice(simd, old), S::f32s::from_slice(simd, sums), S::f32s::from_slice(simd, covers));
        settle_vector(simd, rule, old, sum, cover).store_slice(sums);
    }
    for ((sum, &old), &cover) in sums[whole..].iter_mut().zip(&old[whole..]).zip(&covers[whole..]) {
        *sum = settle_cell(rule, old, (*sum).into(), cover.into());
    }
}

#[inline(always)]
fn settle_vector<S: Simd>(simd: S, rule: Missing, old: S::f32s, sum: S::f32s, cover: S::f32s) -> S::f32s {
    // NaN times anything is NaN, which keeps a missing cell missing.
    match rule {
        Missing::Normalize => cover.simd_gt(0.0).select(old.mul_add(0.0, sum / cover), old),
        Missing::Conserve => old.mul_add(S::f32s::splat(simd, 1.0) - cover, sum),
        Missing::Fill => cover.simd_gt(0.0).select(sum / cover, old),
    }
}

#[inline(always)]
pub fn settle_cell(rule: Missing, old: f32, sum: f64, cover: f64) -> f32 {
    match rule {
        _ if cover == 0.0 || (old.is_nan() && rule != Missing::Fill) => old,
        Missing::Conserve => (sum + f64::from(old) * (1.0 - cover)) as f32,
        Missing::Normalize | Missing::Fill => (sum / cover) as f32,
    }
}

/// Where most neighbours are valid, replaces G(m) by 1 − G(1 − m), whose rounding is far smaller.
pub fn refine_covers(covers: &mut [f32], holes: &[f32]) {
    dispatch!(Level::new(), simd => refine_line(simd, covers, holes));
}

#[inline(always)]
fn refine_line<S: Simd>(simd: S, covers: &mut [f32], holes: &[f32]) {
    let lanes = S::f32s::LEN;
    let whole = covers.len() / lanes * lanes;
    for (covers, holes) in covers.chunks_exact_mut(lanes).zip(holes.chunks_exact(lanes)) {
        let (cover, hole) = (S::f32s::from_slice(simd, covers), S::f32s::from_slice(simd, holes));
        cover.simd_gt(hole).select(S::f32s::splat(simd, 1.0) - hole, cover).store_slice(covers);
    }
    for (cover, &hole) in covers[whole..].iter_mut().zip(&holes[whole..]) {
        *cover = if *cover > hole { 1.0 - hole } else { *cover };
    }
}

pub fn all_missing(cells: &[f32]) -> bool {
    cells.iter().all(|cell| cell.is_nan())
}

pub fn any_missing(cells: &[f32]) -> bool {
    dispatch!(Level::new(), _simd => cells.iter().fold(false, |found, cell| found | cell.is_nan()))
}
