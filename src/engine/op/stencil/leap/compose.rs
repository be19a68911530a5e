//! A filter convolved with itself.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

use crate::engine::Taps;

/// The weight dropped from the two tails together. A Gaussian is cut at about 5.2σ.
const TAIL: f64 = 2e-7;

/// A radius outside which `iterations` of `taps` put far less than [`TAIL`].
pub fn reach(taps: &Taps, iterations: u64) -> usize {
    let support = (taps.radius() as u64).saturating_mul(iterations);
    let likely = (7.0 * (taps.variance() * iterations as f64).sqrt()) as u64 + taps.radius() as u64 + 12;
    support.min(likely) as usize
}

/// The filter that `iterations` of `taps` add up to.
pub fn repeated(taps: &Taps, iterations: u64) -> Taps {
    if iterations == 1 {
        return taps.clone();
    }
    let reach = reach(taps, iterations);
    let gains = gains(taps, (2 * reach + 1).next_power_of_two());
    let mut weights: Vec<_> = gains.iter().map(|gain| Complex::from(gain.powf(iterations as f64))).collect();
    FftPlanner::new().plan_fft_inverse(weights.len()).process(&mut weights);
    trimmed(&Taps::normalized(weights[..=reach].iter().map(|weight| weight.re.max(0.0)).collect()))
}

/// A Gaussian cut only where its tails stop mattering.
pub fn whole_gaussian(sigma: f64) -> Taps {
    trimmed(&Taps::sampled(sigma, (7.0 * sigma) as usize + 1))
}

/// `iterations`, or as many as leave an axis with this period flat, if that is fewer.
pub fn until_flat(taps: &Taps, iterations: u64, period: usize) -> u64 {
    if taps.variance() * iterations as f64 <= (period as f64).powi(2) {
        return iterations;
    }
    let slowest = gains(taps, period).iter().skip(1).fold(0.0, |most: f64, gain| most.max(gain.abs()));
    let enough = if slowest < 1.0 { (1e-8f64.ln() / slowest.ln()).ceil() } else { f64::INFINITY };
    // A few more cost little, and give the two halves of a leap the shape of a Gaussian.
    iterations.min((enough as u64).max(8))
}

/// The least that one iteration multiplies a sinusoid by, or a little less.
pub fn lowest_gain(taps: &Taps) -> f64 {
    /// Samples on each ripple of the gain. Between them it can dip by a fiftieth more.
    const OVERSAMPLING: usize = 32;
    const DIP: f64 = 1.05;
    let period = (OVERSAMPLING * (taps.radius() + 1)).next_power_of_two();
    DIP * gains(taps, period).into_iter().fold(0.0, f64::min)
}

/// What one iteration does to each sinusoid that fits `period`.
fn gains(taps: &Taps, period: usize) -> Vec<f64> {
    let mut weights = vec![Complex::from(0.0); period];
    let radius = taps.radius() as isize;
    for offset in -radius..=radius {
        weights[offset.rem_euclid(period as isize) as usize] += taps.at(offset);
    }
    FftPlanner::new().plan_fft_forward(period).process(&mut weights);
    weights.iter().map(|gain| gain.re).collect()
}

fn trimmed(taps: &Taps) -> Taps {
    let mut dropped = 0.0;
    let negligible = taps.half().iter().rev().take_while(|&weight| {
        dropped += 2.0 * weight;
        dropped < TAIL
    });
    Taps::normalized(taps.half()[..taps.half().len() - negligible.count()].to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binomial_filter_composes_to_pascals_triangle() {
        let composed = repeated(&Taps::normalized(vec![2.0, 1.0]), 3);
        for (weight, expected) in composed.half().iter().zip([20.0, 15.0, 6.0, 1.0]) {
            assert!((weight - expected / 64.0).abs() < 1e-15);
        }
        assert_eq!(composed.radius(), 3);
    }

    #[test]
    fn variances_add() {
        for (taps, iterations) in [(Taps::standard(), 100_000), (Taps::sampled(0.25, 1), 2_000)] {
            let ratio = repeated(&taps, iterations).variance() / (taps.variance() * iterations as f64);
            assert!((ratio - 1.0).abs() < 1e-5, "{ratio}");
        }
    }
}
