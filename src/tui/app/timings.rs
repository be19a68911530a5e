//! What the frames' spans add up to.

use std::collections::VecDeque;
use std::time::Duration;

use crate::engine::Strategy;
use crate::engine::op::wgsl::Mark;
use crate::engine::spans::{Clock, Span, Work};
use crate::report::profile::{Profile, Traffic};
use crate::tui::live::{Frame, Setup};

/// Samples in a series: more than the widest sparkline shows.
const HISTORY: usize = 128;
/// Rates are averaged over this much of the latest run.
const RATE_WINDOW: Duration = Duration::from_secs(2);

const TIMELINE_FRAMES: usize = 8;
/// A longer gap between frames would dwarf them on the timeline.
const PAUSE: Duration = Duration::from_millis(100);

/// The latest samples of one quantity.
#[derive(Clone, Debug, Default)]
pub struct Samples(VecDeque<f64>);

impl Samples {
    pub fn push(&mut self, sample: f64) {
        if self.0.len() == HISTORY {
            self.0.pop_front();
        }
        self.0.push_back(sample);
    }

    /// Up to `count` of the latest, oldest first.
    pub fn latest(&self, count: usize) -> Vec<f64> {
        self.0.iter().skip(self.0.len().saturating_sub(count)).copied().collect()
    }

    pub fn last(&self) -> Option<f64> {
        self.0.back().copied()
    }

    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.latest(HISTORY);
        sorted.sort_by(f64::total_cmp);
        sorted.get(sorted.len() / 2).copied()
    }

    pub fn max(&self) -> Option<f64> {
        self.0.iter().copied().reduce(f64::max)
    }
}

/// A device and a strategy that have advanced this field with this smoothing.
#[derive(Clone, Debug)]
pub struct Trial {
    pub setup: Setup,
    /// Seconds of an iteration, with the transfers that it needed.
    pub iteration: Samples,
    /// The seconds of an iteration in the best round that was made only to time it.
    pub best_round: Option<f64>,
    /// For a user's kernel, the worst of its checks so far.
    pub mark: Option<Mark>,
    /// The useful operations of an iteration, and the least bytes that it moves.
    pub work: Option<(f64, f64)>,
}

impl Trial {
    /// What tells trials apart, in the order in which they are listed.
    pub(super) fn key(setup: &Setup) -> impl Ord + use<> {
        (setup.device.kind, setup.device.adapter, setup.stepping, setup.version.as_ref().map(|version| version.number))
    }

    /// Prefers a timing round, which is the same for all kernels. In a run at a slow pace the GPU lowers its clocks.
    pub fn seconds(&self) -> Option<f64> {
        self.best_round.or(self.iteration.median())
    }

    /// Whether it can be ranked: it is no leap, and a user's kernel has passed its checks.
    pub fn may_rank(&self) -> bool {
        self.setup.stepping != Strategy::Leap && (self.setup.version.is_none() || self.mark == Some(Mark::Right))
    }

    pub fn is_of(&self, setup: &Setup) -> bool {
        Self::key(&self.setup) == Self::key(setup)
    }
}

/// One frame of a run.
#[derive(Clone, Copy, Debug)]
struct Beat {
    at: Duration,
    iteration: u64,
    stepping: f64,
    showing: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub iterations_per_s: f64,
    pub frames_per_s: f64,
    /// The part of the device's time that went on frames instead of iterations.
    pub frame_share: f64,
}

/// The figures of one device, strategy and smoothing. Each series has seconds per iteration.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    pub kernel: Samples,
    pub downsample: Samples,
    pub upload: Samples,
    pub readback: Samples,
    /// The iterations in the last batch, by which its times were divided.
    pub batch: u64,
    pub clock: Option<Clock>,
    /// Of the last batch, without its frame.
    pub traffic: Option<Traffic>,
    /// The bytes and the time of putting the field on the device.
    pub load: Option<(u64, Duration)>,
    /// The equivalent iterations and the time of the last seek that leapt.
    pub leap: Option<(u64, Duration)>,
    pub profile: Profile,
    beats: VecDeque<Beat>,
    /// The spans of the latest frames that moved the field, since the last pause.
    pub timeline: VecDeque<Vec<Span>>,
}

fn total<'a>(spans: impl IntoIterator<Item = &'a Span>) -> Duration {
    spans.into_iter().filter(|span| span.work != Work::Host).map(|span| span.duration).sum()
}

fn iterations_in(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.iterations).sum()
}

impl Timings {
    /// Takes in a frame's spans. Returns the seconds of one iteration, if the chosen strategy made any.
    pub fn record(&mut self, frame: &Frame, running: bool) -> Option<f64> {
        let spent = &frame.spent;
        let spans = [&spent.loading, &spent.seeking, &spent.stepping, &spent.showing].into_iter().flatten();
        if [&spent.loading, &spent.seeking, &spent.stepping].iter().any(|spans| !spans.is_empty()) {
            self.extend_timeline(spans.clone().cloned().collect());
        }
        self.profile.extend(spans.cloned());
        let uploads = || spent.loading.iter().filter(|span| span.work == Work::Upload);
        if uploads().next().is_some() {
            self.load = Some((uploads().map(|span| span.bytes).sum(), total(uploads())));
        }
        let (stepping, showing) = (total(&spent.stepping), total(&spent.showing));
        if running {
            let (stepping, showing) = (stepping.as_secs_f64(), showing.as_secs_f64());
            self.beat(Beat { at: frame.at, iteration: frame.stage.iteration, stepping, showing });
        }
        if spent.seeking.iter().any(|span| span.leap) {
            self.leap = Some((iterations_in(&spent.seeking), total(&spent.seeking)));
        }
        let iterations = iterations_in(&spent.stepping);
        let kernel = spent.stepping.iter().find(|span| span.iterations > 0)?;
        (self.batch, self.clock) = (iterations, Some(kernel.clock));
        let mut batch = Profile::default();
        batch.extend(spent.stepping.iter().cloned());
        self.traffic = batch.traffic();
        let each = |work: Work| {
            let spans = spent.stepping.iter().chain(&spent.showing).filter(|span| span.work == work);
            total(spans).as_secs_f64() / iterations as f64
        };
        self.kernel.push(each(Work::Kernel));
        self.downsample.push(each(Work::Downsample));
        self.upload.push(each(Work::Upload));
        self.readback.push(each(Work::Download));
        Some(stepping.as_secs_f64() / iterations as f64)
    }

    fn beat(&mut self, beat: Beat) {
        if self.beats.back().is_some_and(|last| last.iteration > beat.iteration) {
            self.restart_rates();
        }
        self.beats.push_back(beat);
        while self.beats.len() > 2 && self.beats[0].at + RATE_WINDOW < beat.at {
            self.beats.pop_front();
        }
    }

    /// Forgets what was measured of the last strategy; the field has stayed where it was.
    pub fn start_over(&mut self) {
        *self = Self { load: self.load, ..Self::default() };
    }

    /// Keeps a pause or another pace out of the rates.
    pub fn restart_rates(&mut self) {
        self.beats.clear();
    }

    fn extend_timeline(&mut self, frame: Vec<Span>) {
        let last_end = self.timeline.back().and_then(|spans| spans.iter().map(Span::end).max());
        if last_end.is_some_and(|end| frame.iter().all(|span| span.start > end + PAUSE)) {
            self.timeline.clear();
        }
        self.timeline.push_back(frame);
        self.timeline.drain(..self.timeline.len().saturating_sub(TIMELINE_FRAMES));
    }

    pub fn rates(&self) -> Option<Rates> {
        let (first, last) = (self.beats.front()?, self.beats.back()?);
        let seconds = last.at.saturating_sub(first.at).as_secs_f64();
        let sum = |part: fn(&Beat) -> f64| self.beats.iter().skip(1).map(part).sum::<f64>();
        let (stepping, showing) = (sum(|beat| beat.stepping), sum(|beat| beat.showing));
        (seconds > 0.0 && stepping > 0.0).then(|| Rates {
            iterations_per_s: (last.iteration - first.iteration) as f64 / seconds,
            frames_per_s: (self.beats.len() - 1) as f64 / seconds,
            frame_share: showing / (showing + stepping),
        })
    }
}
