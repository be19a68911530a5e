//! How fast a run goes, and how much of it fits between two frames.

use std::fmt;
use std::time::Duration;

/// Frames a second below full speed.
const FRAME_RATE: f64 = 32.0;
/// From one frame to the next at full speed, which leaves some slack above 30 frames a second.
pub const FULL_SPEED_PERIOD: Duration = Duration::from_millis(29);

/// A leap takes the same time however far it goes, and its batches would otherwise grow without end.
const LARGEST_BATCH: u64 = 1 << 16;

/// Iterations per frame, as a power of four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pace(i32);

impl Pace {
    const SLOWEST: i32 = -2;
    const FULL: i32 = 5;

    pub fn faster(self) -> Self {
        Self((self.0 + 1).min(Self::FULL))
    }

    pub fn slower(self) -> Self {
        Self((self.0 - 1).max(Self::SLOWEST))
    }

    /// The iterations in a frame, and the time from one frame to the next; `None` at full speed.
    pub fn beat(self) -> Option<(u64, Duration)> {
        let period = Duration::from_secs_f64(4f64.powi((-self.0).max(0)) / FRAME_RATE);
        (self.0 < Self::FULL).then(|| (4u64.pow(self.0.max(0) as u32), period))
    }
}

impl fmt::Display for Pace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.beat() {
            None => write!(f, "full speed"),
            Some(_) if self.0 < 0 => write!(f, "1 per {} frames", 4u32.pow(self.0.unsigned_abs())),
            Some((iterations, _)) => write!(f, "{iterations} per frame"),
        }
    }
}

/// Learns from each batch how many iterations the next may have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Batches {
    /// The size and the time of the last batch.
    last: Option<(u64, Duration)>,
}

impl Batches {
    /// Iterations that should take `time`, in whole multiples of `depth` where one fits.
    pub fn size(&self, time: Duration, depth: u64) -> u64 {
        let Some((iterations, took)) = self.last else { return 1 };
        // A short batch is mostly overhead and says little about a far longer one.
        let fits = (iterations as f64 * time.div_duration_f64(took).min(16.0)) as u64;
        let fits = fits.min(LARGEST_BATCH);
        if fits >= depth { fits - fits % depth } else { fits.max(1) }
    }

    pub fn record(&mut self, iterations: u64, took: Duration) {
        self.last = Some((iterations, took.max(Duration::from_micros(1))));
    }
}

/// Spaces out a job so that it takes a small share of the time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throttle {
    next: Duration,
}

impl Throttle {
    /// Time between two turns, as a multiple of what one costs: each throttled job gets about 2 %.
    const REST: u32 = 50;
    /// Figures that change faster than this cannot be read.
    const SHORTEST_REST: Duration = Duration::from_millis(250);
    /// However dear a job is, its result should not look frozen.
    const LONGEST_REST: Duration = Duration::from_secs(2);

    pub fn is_due(&self, now: Duration) -> bool {
        now >= self.next
    }

    pub fn spend(&mut self, began: Duration, ended: Duration) {
        self.next = ended + (ended.saturating_sub(began) * Self::REST).clamp(Self::SHORTEST_REST, Self::LONGEST_REST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_presses_lead_from_one_iteration_a_frame_to_full_speed() {
        let paces = std::iter::successors(Some(Pace::default().slower()), |pace| Some(pace.faster()));
        let names: Vec<String> = paces.take(8).map(|pace| pace.to_string()).collect();
        assert_eq!(names[..3], ["1 per 4 frames", "1 per frame", "4 per frame"]);
        assert_eq!(names[5..], ["256 per frame", "full speed", "full speed"]);
    }

    #[test]
    fn batches_settle_on_whole_passes_that_fill_the_time() {
        let (mut batches, time) = (Batches::default(), Duration::from_millis(28));
        for _ in 0..5 {
            let size = batches.size(time, 6);
            batches.record(size, Duration::from_micros(100 + 200 * size));
        }
        assert_eq!(batches.size(time, 6), 138);
        batches.record(1, Duration::from_secs(3));
        assert_eq!(batches.size(time, 6), 1);
    }
}
