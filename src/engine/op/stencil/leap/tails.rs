//! Leaving a Gaussian's tails uncut on a field with holes.
//!
//! The two-grid filter has no cut at 4σ. Its tails weigh little, but `normalize` divides them by
//! G(m), so they can decide a cell that has few valid neighbours and many beyond 4σ, as in a lake.
//! The coarse samples show what the tails hold, and so the least G(m) that is safe around each
//! sample. Cells under it are summed directly. `shaders/stencil/tails.wgsl` and `cpu/tails.rs` do that.

use super::Resampling;
use crate::engine::Axes;

/// What leaving the tails uncut may add to the error, relative to the field's spread.
pub const UNCUT_TOLERANCE: f64 = 3e-4;
/// The part of it that the tails may use. The rest is for rounding.
const USABLE: f64 = 0.97;
/// The weight beyond 4σ on one of the four sides.
const SIDE_WEIGHT: f64 = 3.2e-5;
/// Where the bulk of a tail lies, in σ.
const TAIL_CENTRE: f64 = 4.25;

/// A thin line just beyond the cut weighs up to this much more than a coarse sample shows.
pub const MARGIN: f32 = 8.0;
/// The share of a tail's worst effect that stripes too fine for a coarse sample can have.
pub const FINE_SHARE: f32 = 0.3;
/// Three coarse samples σ apart, with these weights, are about as wide as the whole filter.
pub const WIDENING: [(i32, f32); 3] = [(-1, 0.25), (0, 0.5), (1, 0.25)];
/// Cells that are summed directly go in square tiles of this side.
pub const TILE: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Tails {
    /// σ in cells, along each axis whose filter is not cut.
    pub uncut: Axes<Option<f64>>,
    /// σ in coarse samples; 0 on an axis whose filter is cut as it should be.
    pub sigma: Axes<i32>,
    /// From a coarse sample to the one that shows its tail.
    pub distance: Axes<i32>,
    /// Of the field's values.
    pub range: [f32; 2],
    /// The allowed error, over the weight of one side's tail.
    pub allowed: f32,
}

impl Tails {
    /// For the widths that are left `uncut`, on a field of this range and `spread`.
    pub fn new(axes: &Axes<Resampling>, uncut: Axes<Option<f64>>, range: [f32; 2], spread: f64) -> Self {
        let in_samples = |sigmas: f64| {
            axes.as_ref().zip(uncut).map(|(axis, sigma)| {
                let samples = sigmas * sigma.unwrap_or(0.0) / axis.stride as f64;
                samples.round().min(axis.samples as f64) as i32
            })
        };
        let allowed = ((USABLE * UNCUT_TOLERANCE * spread / SIDE_WEIGHT) as f32).max(f32::MIN_POSITIVE);
        Self { uncut, sigma: in_samples(1.0), distance: in_samples(TAIL_CENTRE), range, allowed }
    }

    /// The share of the allowed error that wrong weights of this sum take, for each unit by which the values differ.
    pub fn share_of(&self, weights: f64) -> f32 {
        (weights / SIDE_WEIGHT) as f32 / self.allowed
    }
}

/// Whether summing `count` tiles directly is quicker than filtering all `cells` so.
pub fn are_few(count: usize, radius: Axes<usize>, cells: usize) -> bool {
    count <= most_tiles(radius, cells, 2 * (radius.x + radius.y + 1))
}

/// The tiles whose direct sums take as long as so many `weights` at each of `cells`.
pub fn most_tiles(radius: Axes<usize>, cells: usize, weights: usize) -> usize {
    /// A tile's sums make less use of the cache and the registers.
    const INEFFICIENCY: usize = 2;
    let taps = radius.map(|radius| 2 * radius + 1);
    let of_tile = TILE * (TILE + 2 * radius.y) * taps.x + TILE * TILE * taps.y;
    (cells as f64 * weights as f64 / (INEFFICIENCY * of_tile) as f64) as usize
}
