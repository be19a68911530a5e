//! One iteration on a patch, in place.
//!
//! A sweep walks down a strip one or two vectors wide, and keeps the sums across rows in registers,
//! so that each row read finishes one row of results. `shaders/fused.wgsl` does the same. Results
//! are stored a radius up and to the left, where nothing is read again.

use fearless_simd::{Level, dispatch, prelude::*};

use super::patch::Patch;
use crate::stencil::{Stencil, Taps};

/// The widest stencil whose sums fit the registers.
pub const MAX_RADIUS: usize = 4;

/// Added to every result at no cost, it keeps a decaying field out of the denormal range, where
/// many CPUs are a hundred times slower. Fields are scaled so that it is far below their last digit.
pub const FLOOR: f32 = 1e-33;

pub struct Sweep {
    /// The same along both axes: the shorter filter is padded with zeros.
    pub radius: usize,
    /// Along and across rows, as [`Taps::folded`] gives them; `None` for Laplace.
    weights: Option<[[f32; MAX_RADIUS + 1]; 2]>,
}

impl Sweep {
    pub fn new(stencil: &Stencil) -> Self {
        let Stencil::Gaussian(taps) = stencil else { return Self { radius: 1, weights: None } };
        let (along, across) = Taps::folded(&taps.x, &taps.y);
        let padded = |half: Vec<f32>| std::array::from_fn(|i| half.get(i).copied().unwrap_or(0.0));
        Self { radius: taps.x.radius().max(taps.y.radius()).max(1), weights: Some([padded(along), padded(across)]) }
    }

    pub fn apply(&self, patch: &mut Patch, floor: f32) {
        let level = Level::new();
        match (&self.weights, self.radius) {
            (None, _) => dispatch!(level, simd => laplace(simd, patch, floor)),
            (Some(weights), 1) => dispatch!(level, simd => gaussian::<_, 1, 2, 2>(simd, patch, weights, floor)),
            (Some(weights), 2) => dispatch!(level, simd => gaussian::<_, 2, 4, 2>(simd, patch, weights, floor)),
            (Some(weights), 3) => dispatch!(level, simd => gaussian::<_, 3, 6, 1>(simd, patch, weights, floor)),
            (Some(weights), _) => dispatch!(level, simd => gaussian::<_, 4, 8, 1>(simd, patch, weights, floor)),
        }
        patch.shrink(self.radius);
    }
}

/// `R` is the radius, `SUMS` twice that, and `N` the strip's width in vectors.
#[inline(always)]
fn gaussian<S: Simd, const R: usize, const SUMS: usize, const N: usize>(
    simd: S,
    patch: &mut Patch,
    [along, across]: &[[f32; MAX_RADIUS + 1]; 2],
    floor: f32,
) {
    let lanes = S::f32s::LEN;
    let floor = S::f32s::splat(simd, floor);
    let (along, across) = (*along, *across);
    let (cells, pitch, extent) = (&mut *patch.cells, patch.pitch, patch.extent);
    for col in (0..extent.cols - SUMS).step_by(N * lanes) {
        let mut sums = [[floor; SUMS]; N];
        for row in 0..extent.rows {
            let line = &cells[row * pitch + col..][..N * lanes + SUMS];
            let mut finished = [floor; N];
            for (i, sums) in sums.iter_mut().enumerate() {
                let centre = i * lanes + R;
                let mut level = S::f32s::from_slice(simd, &line[centre..][..lanes]);
                for k in 1..R + 1 {
                    let left = S::f32s::from_slice(simd, &line[centre - k..][..lanes]);
                    let right = S::f32s::from_slice(simd, &line[centre + k..][..lanes]);
                    level = (left + right).mul_add(along[k], level);
                }
                finished[i] = level.mul_add(across[R], sums[0]);
                for k in 1..SUMS {
                    sums[k - 1] = level.mul_add(across[R.abs_diff(k)], sums[k]);
                }
                sums[SUMS - 1] = level.mul_add(across[R], floor);
            }
            // The first rows finish nothing; what they store is overwritten.
            let out = &mut cells[row.saturating_sub(SUMS) * pitch + col..][..N * lanes];
            for (i, result) in finished.iter().enumerate() {
                result.store_slice(&mut out[i * lanes..][..lanes]);
            }
        }
    }
}

#[inline(always)]
fn laplace<S: Simd>(simd: S, patch: &mut Patch, floor: f32) {
    let lanes = S::f32s::LEN;
    let (pitch, cols) = (patch.pitch, (patch.extent.cols - 2).next_multiple_of(lanes));
    for row in 0..patch.extent.rows - 2 {
        let (above, rest) = patch.cells[row * pitch..].split_at_mut(pitch);
        let (above, middle, below) = (&mut above[..cols + 2], &rest[..cols + 2], &rest[pitch..][..cols + 2]);
        for col in (0..cols).step_by(lanes) {
            let vertical = S::f32s::from_slice(simd, &above[col + 1..][..lanes])
                + S::f32s::from_slice(simd, &below[col + 1..][..lanes]);
            let horizontal = S::f32s::from_slice(simd, &middle[col..][..lanes])
                + S::f32s::from_slice(simd, &middle[col + 2..][..lanes]);
            (vertical + horizontal).mul_add(0.25, floor).store_slice(&mut above[col..][..lanes]);
        }
    }
}
