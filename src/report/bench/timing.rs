//! Repeated measurements, and their median and spread.

use std::time::{Duration, Instant};

const LEAST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 200;

/// How long one measurement may take.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Samples are taken for this long, or until there are three.
    pub sampling: Duration,
    /// A rung that would take longer is timed on fewer iterations.
    pub longest_sample: Duration,
    /// For the `f64` reference.
    pub checking: Duration,
}

impl Budget {
    pub const fn from_millis(sampling: u64, longest_sample: u64, checking: u64) -> Self {
        // A debug build's times say little, so they are not worth many samples.
        let sampling = if cfg!(debug_assertions) { sampling / 10 } else { sampling };
        Self {
            sampling: Duration::from_millis(sampling),
            longest_sample: Duration::from_millis(longest_sample),
            checking: Duration::from_millis(checking),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Timing {
    /// The median.
    pub seconds: f64,
    /// Half the distance between the quartiles, as a part of the median.
    pub spread: f64,
    pub samples: usize,
}

impl Timing {
    /// Calls `sample`, which has been warmed up, for about `sampling`.
    pub fn measure<E>(sampling: Duration, mut sample: impl FnMut() -> Result<Duration, E>) -> Result<Self, E> {
        let start = Instant::now();
        let mut seconds = Vec::new();
        while seconds.len() < LEAST_SAMPLES || (start.elapsed() < sampling && seconds.len() < MOST_SAMPLES) {
            seconds.push(sample()?.max(Duration::from_nanos(1)).as_secs_f64());
        }
        Ok(Self::of(seconds))
    }

    fn of(mut seconds: Vec<f64>) -> Self {
        seconds.sort_by(f64::total_cmp);
        let last = seconds.len() - 1;
        let median = seconds[last / 2].midpoint(seconds[last.div_ceil(2)]);
        let spread = (seconds[last - last / 4] - seconds[last / 4]) / 2.0 / median;
        Self { seconds: median, spread, samples: seconds.len() }
    }

    /// `count` things in the median time, in billions a second.
    pub fn rate(&self, count: f64) -> f64 {
        count / self.seconds / 1e9
    }
}

/// The wall time of `work`.
pub fn timed<E>(work: impl FnOnce() -> Result<(), E>) -> Result<Duration, E> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        assert_eq!(Timing::of(vec![900.0, 11.0, 9.0, 10.0, 8.0]), Timing { seconds: 10.0, spread: 0.1, samples: 5 });
        assert_eq!(Timing::of(vec![4.0, 1.0, 3.0, 2.0]).seconds, 2.5);
    }
}
