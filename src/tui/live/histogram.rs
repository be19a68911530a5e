//! A histogram along a colour scale, from the device's histograms of equal bins.

use std::sync::Arc;

use anyhow::Result;

use crate::engine::device::BINS;
use crate::report::color::{Scale, Stretch};

const STEPS: usize = 256;
/// On a logarithmic scale, each further count looks this much closer at the low end.
const CLOSER: f64 = 64.0;
const MOST_COUNTS: usize = 8;
/// Fewer whole numbers than this are classes, and each keeps its spike.
const FEWEST_LEVELS: f64 = 16.0;

/// The shares of the cells in equal steps along `scale`. `count` bins them equally between two values.
/// Where the cells `are_whole` numbers, each is spread to halfway to the next, so that no step gets more than its due.
pub fn along(scale: Scale, are_whole: bool, mut count: impl FnMut(f32, f32) -> Result<Vec<u64>>) -> Result<Arc<[f64]>> {
    let (low, mut high) = (scale.range().lo, scale.range().hi);
    let is_spread = are_whole && high - low >= FEWEST_LEVELS;
    // The share of the cells below each step, filled in from the coarsest count to the finest.
    let mut below = [0.0; STEPS + 1];
    for _ in 0..MOST_COUNTS {
        let (from, to) = if is_spread { around_whole_numbers(low, high) } else { (low, high) };
        let counts = count(from as f32, to as f32)?;
        let total = counts.iter().sum::<u64>().max(1) as f64;
        for (step, share) in below.iter_mut().enumerate().skip(1) {
            let bin = (scale.value(step as f64 / STEPS as f64) - from) / (to - from) * counts.len() as f64;
            // The last bin also holds all that is higher, so a coarser count knows better.
            if bin < (counts.len() - 1) as f64 {
                let whole: u64 = counts[..bin as usize].iter().sum();
                *share = (whole as f64 + bin.fract() * counts[bin as usize] as f64) / total;
            }
        }
        below[STEPS] = counts.iter().sum::<u64>() as f64 / total;
        high /= CLOSER;
        if scale.stretch() != Stretch::Log || high <= low {
            break;
        }
    }
    Ok(below.windows(2).map(|pair| (pair[1] - pair[0]).max(0.0)).collect())
}

/// Ends between which each bin has equally many whole numbers. The outer bins lie beyond `low` and `high`.
fn around_whole_numbers(low: f64, high: f64) -> (f64, f64) {
    let in_a_bin = ((high - low + 2.0) / (BINS - 2) as f64).ceil();
    let from = low.floor() - 0.5 - in_a_bin;
    (from, from + in_a_bin * BINS as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::color::Colormap;

    fn shares(values: &[f32], scale: Scale, are_whole: bool) -> Arc<[f64]> {
        let count = |low: f32, high: f32| {
            let mut counts = vec![0; 1024];
            values.iter().for_each(|value| counts[(((value - low) / (high - low) * 1024.0) as usize).min(1023)] += 1);
            Ok(counts)
        };
        along(scale, are_whole, count).unwrap()
    }

    #[test]
    fn whole_numbers_that_are_equally_common_are_level() {
        for top in [100u16, 208, 3000] {
            let values = Vec::from_iter((0..=top).map(f32::from));
            let shares = shares(&values, Scale::linear(Colormap::Grey, 0.0, top.into()), true);
            let even = f64::from(top) / f64::from(top + 1) / STEPS as f64;
            assert!(shares[1..STEPS - 1].iter().all(|share| (share / even - 1.0).abs() < 1e-6), "{shares:?}");
        }
    }

    #[test]
    fn values_spread_evenly_over_six_decades_are_level_on_a_log_scale() {
        let values: Vec<f32> = (0..60_000).map(|step| 10f32.powf(step as f32 / 10_000.0)).collect();
        let shares = shares(&values, Scale::linear(Colormap::Grey, 1.0, 1e6).stretched(Stretch::Log), false);
        assert!(shares.iter().all(|share| (share * STEPS as f64 - 1.0).abs() < 0.05), "{shares:?}");
    }
}
