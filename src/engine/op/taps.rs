//! The weights along one axis.

use crate::engine::limits::MAX_RADIUS;
use crate::engine::{Boundary, Result, require};

/// From this σ on, the default radius may stand for a Gaussian that is not cut at all.
const UNCUT_FROM_SIGMA: f64 = 4.0;

/// A Gaussian's full width at half maximum, in σ: 2·√(2·ln 2).
pub const FWHM_PER_SIGMA: f64 = 2.354_820_045_030_949_3;

/// A symmetric filter that sums to 1, unless it is a derivative.
#[derive(Clone, Debug, PartialEq)]
pub struct Taps {
    /// From the centre outwards.
    half: Vec<f64>,
    /// σ, where the radius is the default one and so stands for a whole Gaussian.
    uncut_sigma: Option<f64>,
    /// Whether the weights before the centre have the other sign.
    is_odd: bool,
}

impl Taps {
    /// σ of the default stencil, exp(−(i² + j²)).
    pub const STANDARD_SIGMA: f64 = std::f64::consts::FRAC_1_SQRT_2;
    pub const STANDARD_RADIUS: usize = 2;

    #[cfg(feature = "program")]
    pub fn standard() -> Self {
        Self::sampled(Self::STANDARD_SIGMA, Self::STANDARD_RADIUS)
    }

    pub fn identity() -> Self {
        Self::normalized(vec![1.0])
    }

    /// The filter for what a user gave, in cells. With neither, it is the standard one.
    pub fn gaussian(sigma: Option<f64>, radius: Option<usize>) -> Result<Self> {
        let width = sigma.unwrap_or(Self::STANDARD_SIGMA);
        require!(width.is_finite() && width >= 0.0, "sigma must be 0 or more, not {width}");
        if width == 0.0 {
            return Ok(Self::identity());
        }
        let default_radius = sigma.map_or(Self::STANDARD_RADIUS, |sigma| (4.0 * sigma + 0.5) as usize);
        let cells = radius.unwrap_or(default_radius);
        require!(
            cells <= MAX_RADIUS,
            "the radius may be {MAX_RADIUS} cells at most (sigma {} by default); for more smoothing, run more iterations",
            MAX_RADIUS / 4
        );
        let uncut_sigma = if radius.is_none() { sigma } else { None };
        Ok(Self { uncut_sigma, ..Self::sampled(width, cells) })
    }

    pub fn sampled(sigma: f64, radius: usize) -> Self {
        Self::normalized((0..=radius).map(|i| (-0.5 * (i as f64 / sigma).powi(2)).exp()).collect())
    }

    /// Scales `half`, given from the centre outwards, so that the whole filter sums to 1.
    pub fn normalized(mut half: Vec<f64>) -> Self {
        let total = half[0] + 2.0 * half[1..].iter().sum::<f64>();
        half.iter_mut().for_each(|weight| *weight /= total);
        Self { half, uncut_sigma: None, is_odd: false }
    }

    /// The derivative of that `order` of the [`sampled`](Self::sampled) Gaussian, as SciPy has it. Even ones do not
    /// quite sum to 0.
    #[cfg(feature = "python")]
    pub fn derivative(sigma: f64, radius: usize, order: usize) -> Self {
        /// The Gaussian is 2e-22 of its peak at this many σ. Further out its weights would be denormal in `f32`.
        const FURTHEST: f64 = 10.0;
        let radius = radius.min((FURTHEST * sigma) as usize + 1);
        let hermite = |x: f64| (0..order).fold((0.0, 1.0), |(before, own), n| (own, x * own - n as f64 * before)).1;
        let gaussian = Self::sampled(sigma, radius).half.into_iter().enumerate();
        let half = gaussian.map(|(i, weight)| weight * hermite(i as f64 / sigma) / sigma.powi(order as i32)).collect();
        Self { half, uncut_sigma: None, is_odd: order % 2 == 1 }
    }

    #[cfg(feature = "python")]
    pub fn is_odd(&self) -> bool {
        self.is_odd
    }

    /// What it makes of a line of ones.
    #[cfg(feature = "python")]
    pub fn gain(&self) -> f64 {
        self.at(0) + (1..=self.radius() as isize).map(|step| self.at(step) + self.at(-step)).sum::<f64>()
    }

    /// A copy that is always cut at its radius, even by a leap.
    pub fn cut(&self) -> Self {
        Self { uncut_sigma: None, ..self.clone() }
    }

    pub fn radius(&self) -> usize {
        self.half.len() - 1
    }

    pub fn half(&self) -> &[f64] {
        &self.half
    }

    pub fn uncut_sigma(&self) -> Option<f64> {
        self.uncut_sigma
    }

    /// The smallest weight that is not 0.
    pub fn least(&self) -> f64 {
        self.half.iter().copied().filter(|&weight| weight > 0.0).fold(1.0, f64::min)
    }

    /// Whether a leap may take this for a whole Gaussian.
    pub fn may_be_uncut(&self) -> bool {
        self.uncut_sigma.is_some_and(|sigma| sigma >= UNCUT_FROM_SIGMA)
    }

    /// The weight at `offset` from the centre; 0 beyond the radius.
    pub fn at(&self, offset: isize) -> f64 {
        let weight = self.half.get(offset.unsigned_abs()).copied().unwrap_or(0.0);
        if self.is_odd && offset < 0 { -weight } else { weight }
    }

    /// For each of `len` cells, the weight that falls beyond the ends of the axis.
    pub fn weights_outside(&self, len: usize) -> Vec<f32> {
        let mut outside = vec![0.0; len];
        let mut beyond = 0.0;
        for distance in (1..=self.radius()).rev() {
            beyond += self.half[distance];
            if distance <= len {
                outside[distance - 1] += beyond as f32;
                outside[len - distance] += beyond as f32;
            }
        }
        outside
    }

    /// The σ that was asked for, divided by the filter's own, if they differ only because the tails are cut. Otherwise
    /// 1.
    pub fn shortfall(&self) -> f64 {
        let asked = self.uncut_sigma.unwrap_or(Self::STANDARD_SIGMA);
        Some(asked / self.variance().sqrt()).filter(|ratio| (1.0..1.01).contains(ratio)).unwrap_or(1.0)
    }

    /// The excess kurtosis, which is 0 for a whole Gaussian and less for a flatter filter.
    pub fn kurtosis(&self) -> f64 {
        let fourth: f64 = self.half.iter().enumerate().map(|(i, weight)| 2.0 * (i as f64).powi(4) * weight).sum();
        if fourth == 0.0 { 0.0 } else { fourth / self.variance().powi(2) - 3.0 }
    }

    pub fn variance(&self) -> f64 {
        self.half.iter().enumerate().map(|(i, weight)| 2.0 * (i * i) as f64 * weight).sum()
    }

    /// The same filter on an axis of `len` cells, no wider than that axis: weights that fall on
    /// the same cell are added up.
    pub fn fitted(&self, boundary: Boundary, len: usize) -> Self {
        if self.radius() <= len {
            return self.clone();
        }
        let period = boundary.period(len);
        let mut half = vec![0.0; period.map_or(len, |period| period / 2) + 1];
        for (offset, weight) in self.half.iter().enumerate() {
            let nearest = period.map_or(offset.min(len), |period| (offset % period).min(period - offset % period));
            half[nearest] += if nearest == 0 && offset > 0 { 2.0 * weight } else { *weight };
        }
        Self::normalized(half)
    }

    /// `half` times `scale` in `f32`, with the whole filter's sum as near to `scale` as `f32`
    /// allows. Rounding each weight on its own leaves a bias that grows with every iteration.
    pub fn rounded(&self, scale: f64) -> Vec<f32> {
        let count = |i: usize| if i == 0 { 1.0 } else { 2.0 };
        let mut weights: Vec<f32> = self.half.iter().map(|weight| (weight * scale) as f32).collect();
        let mut excess: f64 = weights.iter().enumerate().map(|(i, &w)| count(i) * f64::from(w)).sum::<f64>() - scale;
        // Smaller weights have finer steps. Each moves by a millionth of itself at most, since
        // `fill` depends on the ratios of the smallest.
        for (i, weight) in weights.iter_mut().enumerate() {
            let before = f64::from(*weight);
            *weight = (before - (excess / count(i)).clamp(-1e-6 * before, 1e-6 * before)) as f32;
            excess += count(i) * (f64::from(*weight) - before);
        }
        weights
    }

    /// The whole filter in `f32`, from −radius to radius.
    pub fn full(&self) -> Vec<f32> {
        let half = self.rounded(1.0);
        half[1..].iter().rev().chain(&half).copied().collect()
    }

    /// A separable pair with the centre weight of `x` moved into `y`, which saves one
    /// multiplication a cell: the first weight of the x half is exactly 1.
    pub fn folded(x: &Self, y: &Self) -> (Vec<f32>, Vec<f32>) {
        let along: Vec<f32> = x.half.iter().map(|weight| (weight / x.half[0]) as f32).collect();
        let total = 1.0 + 2.0 * along[1..].iter().map(|&weight| f64::from(weight)).sum::<f64>();
        (along, y.rounded(1.0 / total))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(half: &[f32]) -> f64 {
        2.0 * half.iter().map(|&weight| f64::from(weight)).sum::<f64>() - f64::from(half[0])
    }

    #[test]
    fn the_default_radius_is_scipys() {
        let radius = |sigma| Taps::gaussian(Some(sigma), None).unwrap().radius();
        assert_eq!([0.0, 0.1, 0.125, 1.0, 2.4].map(radius), [0, 0, 1, 4, 10]);
    }

    #[test]
    fn rounded_weights_do_not_drift() {
        for sigma in [0.5, Taps::STANDARD_SIGMA, 1.0, 1.7, 3.0, 40.0] {
            let taps = Taps::gaussian(Some(sigma), None).unwrap();
            assert!((total(&taps.rounded(1.0)) - 1.0).abs() < 1e-8, "sigma {sigma}");
            let (x, y) = Taps::folded(&taps, &taps);
            assert!((total(&x) * total(&y) - 1.0).abs() < 1e-8, "sigma {sigma}, folded");
        }
    }
}
