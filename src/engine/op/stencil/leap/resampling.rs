//! One axis of a two-grid filter: down to every `stride`-th cell, and back up.

use crate::engine::Taps;

/// The error allowed along one axis, as the sum of the absolute errors of the weights, which
/// bounds the error on any field relative to its max|f|.
pub const EXACT: f64 = 2e-6;

/// With `f` the extended axis:
///
/// ```text
/// coarse[c]             = Σ down[t] · f[c·stride + first + t]
/// result[q·stride + p]  = Σ up[p·span + k] · coarse[q + k]
/// ```
#[derive(Clone, Debug)]
pub struct Resampling {
    pub stride: usize,
    pub first: isize,
    pub down: Vec<f32>,
    pub up: Vec<f32>,
    /// Coarse samples under one result.
    pub span: usize,
    /// Coarse samples in all, those beyond the edges included.
    pub samples: usize,
}

impl Resampling {
    /// The most coarse samples that one cell may feed: a GPU holds a register for each.
    pub const MAX_SPAN: usize = 33;

    /// `taps` with no coarsening.
    pub fn on_every_cell(taps: &Taps, len: usize) -> Self {
        Self::new(taps, &Taps::identity(), 1, len)
    }

    /// The coarsest grid on which `down` and then `up` give `whole` to within `allowed_error`.
    pub fn search(whole: &Taps, down: &Taps, up: &Taps, len: usize, allowed_error: f64) -> Option<Self> {
        // For a Gaussian the error is about 2·exp(−π²σ²/2D²), and D = 0.75σ gives 3e-4.
        let widest = (whole.variance().sqrt() * if allowed_error > EXACT { 0.75 } else { 0.6 }) as usize;
        std::iter::successors(Some(widest), |stride| stride.checked_sub(1 + stride / 16))
            .take_while(|&stride| stride >= 2 && 2 * up.radius().max(down.radius()) < (Self::MAX_SPAN - 2) * stride)
            .map(|stride| Self::new(down, up, stride, len))
            .find(|candidate| candidate.errors(whole).all(|error| error <= allowed_error))
    }

    /// How far before the axis's first cell the first sample is centred.
    pub fn lead(&self) -> usize {
        self.first.unsigned_abs() - self.down.len() / 2
    }

    /// Coarse samples that one cell feeds.
    pub fn down_span(&self) -> usize {
        self.down.len().div_ceil(self.stride)
    }

    /// Whether its small weights survive only if several are summed before they meet the rest.
    pub fn is_long(&self) -> bool {
        self.stride > 64
    }

    /// The weights that make the results of one `phase`.
    pub fn up_weights(&self, phase: usize) -> &[f32] {
        &self.up[phase * self.span..][..self.span]
    }

    pub(super) fn new(down: &Taps, up: &Taps, stride: usize, len: usize) -> Self {
        let before = up.radius() / stride;
        let span = before + up.radius().div_ceil(stride) + 1;
        let phase_weights = |phase: usize| {
            let weight = move |k: usize| up.at((phase + before * stride) as isize - (k * stride) as isize);
            // Each phase sums to 1, so that a flat field stays flat.
            let total: f64 = (0..span).map(weight).sum();
            (0..span).map(move |k| (weight(k) / total) as f32)
        };
        Self {
            stride,
            first: -((before * stride + down.radius()) as isize),
            down: down.full(),
            up: (0..stride).flat_map(phase_weights).collect(),
            span,
            samples: (len - 1) / stride + span,
        }
    }

    /// How far the weights that a result really gets are from `whole`, phase by phase. Beyond 256
    /// phases neighbouring ones hardly differ, and an even sample of them is taken.
    pub(super) fn errors(&self, whole: &Taps) -> impl Iterator<Item = f64> {
        (0..self.stride).step_by(self.stride.div_ceil(256)).map(move |phase| {
            let mut actual = vec![0f64; self.down.len() + self.span * self.stride];
            for (k, &up) in self.up_weights(phase).iter().enumerate() {
                for (sum, &down) in actual[k * self.stride..].iter_mut().zip(&self.down) {
                    *sum += f64::from(up) * f64::from(down);
                }
            }
            let (mut error, mut seen) = (0.0, 0.0);
            for (index, weight) in actual.iter().enumerate() {
                let wanted = whole.at(self.first + index as isize - phase as isize);
                error += (weight - wanted).abs();
                seen += wanted;
            }
            error + (1.0 - seen)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::compose::repeated;
    use super::*;

    fn stride(taps: &Taps, iterations: u64) -> Option<usize> {
        let half = repeated(taps, iterations / 2);
        Resampling::search(&repeated(taps, iterations), &half, &half, 1000, EXACT).map(|found| found.stride)
    }

    #[test]
    fn the_default_stencil_coarsens_to_about_half_its_sigma() {
        for iterations in [100, 1_000, 10_000, 1_000_000] {
            let sigma = (iterations as f64 / 2.0).sqrt();
            let ratio = stride(&Taps::standard(), iterations).unwrap() as f64 / sigma;
            assert!((0.5..0.6).contains(&ratio), "{iterations} iterations: {ratio}");
        }
    }

    #[test]
    fn a_filter_with_sharp_ends_is_not_coarsened() {
        assert_eq!(stride(&Taps::sampled(20.0, 20), 4), None);
    }
}
