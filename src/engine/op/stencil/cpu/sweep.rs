//! One iteration on a patch, in place.
//!
//! A sweep walks down a strip one vector wide, and keeps the sums across rows in registers, so that
//! each row read finishes one row of results. `shaders/stencil/fused.wgsl` does the same. It goes a block
//! of rows at a time, which the prefetcher can follow. Results are stored a radius up and to the
//! left, where nothing is read again.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::patch::{MARGIN_ROWS, PITCH, Patch};
use crate::engine::Taps;
use crate::engine::device::cpu::simd::Line;
use crate::engine::op::stencil::Weights;

/// The widest stencil whose sums fit the registers.
pub const MAX_RADIUS: usize = 4;

/// Added to every result at no cost, it keeps a decaying field out of the denormal range, where
/// many CPUs are a hundred times slower. Fields are scaled so that it is far below their last digit.
pub const FLOOR: f32 = 1e-33;

/// Rows for which the sums stay in registers.
const BLOCK_ROWS: usize = MARGIN_ROWS;

pub struct Sweep {
    /// The same along both axes: the shorter filter is padded with zeros.
    pub radius: usize,
    /// Along and across rows, as [`Taps::folded`] gives them; `None` for Laplace.
    weights: Option<[[f32; MAX_RADIUS + 1]; 2]>,
}

impl Sweep {
    pub fn new(weights: &Weights) -> Self {
        let taps = match weights {
            Weights::Gaussian(taps) => taps,
            Weights::Laplace => return Self { radius: 1, weights: None },
        };
        let (along, across) = Taps::folded(&taps.x, &taps.y);
        let padded = |half: Vec<f32>| std::array::from_fn(|i| half.get(i).copied().unwrap_or(0.0));
        Self { radius: taps.x.radius().max(taps.y.radius()).max(1), weights: Some([padded(along), padded(across)]) }
    }

    pub fn apply(&self, patch: &mut Patch, floor: f32) {
        let level = Level::new();
        match (&self.weights, self.radius) {
            (None, _) => dispatch!(level, simd => laplace(simd, patch, floor)),
            (Some(weights), 1) => dispatch!(level, simd => gaussian::<_, 1, 2>(simd, patch, weights, floor)),
            (Some(weights), 2) => dispatch!(level, simd => gaussian::<_, 2, 4>(simd, patch, weights, floor)),
            (Some(weights), 3) => dispatch!(level, simd => gaussian::<_, 3, 6>(simd, patch, weights, floor)),
            (Some(weights), _) => dispatch!(level, simd => gaussian::<_, 4, 8>(simd, patch, weights, floor)),
        }
        patch.shrink(self.radius);
    }
}

/// `R` is the radius, and `SUMS` twice that.
#[inline(always)]
fn gaussian<S: Simd, const R: usize, const SUMS: usize>(
    simd: S,
    patch: &mut Patch,
    weights: &[[f32; MAX_RADIUS + 1]; 2],
    floor: f32,
) {
    let lanes = S::f32s::LEN;
    let floor = S::f32s::splat(simd, floor);
    let [along, across] = *weights;
    let mut kept = [const { Line([0.0; PITCH]) }; SUMS];
    for top in (0..patch.extent.rows).step_by(BLOCK_ROWS) {
        for col in (0..(patch.extent.cols - SUMS).min(PITCH - 2 * lanes)).step_by(lanes) {
            // With its length known, nothing inside the block needs a bounds check.
            let block = &mut patch.cells[(top + MARGIN_ROWS - SUMS) * PITCH + col..][..(BLOCK_ROWS + SUMS) * PITCH];
            let mut sums = [floor; SUMS];
            for (sum, line) in sums.iter_mut().zip(&kept) {
                *sum = S::f32s::from_slice(simd, &line.0[col..][..lanes]);
            }
            for row in 0..BLOCK_ROWS {
                let centre = (row + SUMS) * PITCH + R;
                let mut level = S::f32s::from_slice(simd, &block[centre..][..lanes]);
                for k in 1..R + 1 {
                    let left = S::f32s::from_slice(simd, &block[centre - k..][..lanes]);
                    let right = S::f32s::from_slice(simd, &block[centre + k..][..lanes]);
                    level = (left + right).mul_add(along[k], level);
                }
                level.mul_add(across[R], sums[0]).store_slice(&mut block[row * PITCH..][..lanes]);
                for k in 1..SUMS {
                    sums[k - 1] = level.mul_add(across[R.abs_diff(k)], sums[k]);
                }
                sums[SUMS - 1] = level.mul_add(across[R], floor);
            }
            for (sum, line) in sums.iter().zip(&mut kept) {
                sum.store_slice(&mut line.0[col..][..lanes]);
            }
        }
    }
}

#[inline(always)]
fn laplace<S: Simd>(simd: S, patch: &mut Patch, floor: f32) {
    let lanes = S::f32s::LEN;
    for row in MARGIN_ROWS..MARGIN_ROWS + patch.extent.rows - 2 {
        for col in (0..patch.extent.cols - 2).step_by(lanes) {
            let block = &mut patch.cells[row * PITCH + col..][..3 * PITCH];
            let vertical = S::f32s::from_slice(simd, &block[1..][..lanes])
                + S::f32s::from_slice(simd, &block[2 * PITCH + 1..][..lanes]);
            let horizontal = S::f32s::from_slice(simd, &block[PITCH..][..lanes])
                + S::f32s::from_slice(simd, &block[PITCH + 2..][..lanes]);
            (vertical + horizontal).mul_add(0.25, floor).store_slice(&mut block[..lanes]);
        }
    }
}
