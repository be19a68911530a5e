//! The profiler: totals, a timeline and advice, all from the engine's stream of spans.

mod advice;
mod bus;
mod table;
mod trace;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::Duration;

pub use advice::{Ceilings, share_of};
pub use bus::Traffic;
pub use table::{COLUMNS, align};

use crate::engine::spans::{Clock, Launch, Span, Work};

/// The three kinds of work that a profile tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Track {
    Host,
    Kernel,
    Transfer,
}

impl Track {
    pub fn of(work: Work) -> Self {
        match work {
            Work::Host => Self::Host,
            Work::Kernel | Work::Downsample | Work::Support => Self::Kernel,
            Work::Upload | Work::Download => Self::Transfer,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Sums over spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub time: Duration,
    pub calls: u64,
    pub iterations: u64,
    pub bytes: u64,
    pub flops: u64,
}

impl Totals {
    fn of(span: &Span) -> Self {
        Self {
            time: span.duration,
            calls: span.calls,
            iterations: span.iterations,
            bytes: span.bytes,
            flops: span.flops,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            time: self.time + other.time,
            calls: self.calls + other.calls,
            iterations: self.iterations + other.iterations,
            bytes: self.bytes.saturating_add(other.bytes),
            flops: self.flops.saturating_add(other.flops),
        }
    }

    /// The time of one call.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.time.as_nanos() / u128::from(self.calls.max(1))) as u64)
    }

    pub fn gb_per_s(&self) -> Option<f64> {
        self.billions_per_s(self.bytes)
    }

    pub fn gflop_per_s(&self) -> Option<f64> {
        self.billions_per_s(self.flops)
    }

    fn billions_per_s(&self, count: u64) -> Option<f64> {
        (count > 0 && !self.time.is_zero()).then(|| count as f64 / self.time.as_nanos() as f64)
    }
}

/// One line of the flat profile: every span of one name.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub name: &'static str,
    pub work: Work,
    /// Whether it is part of a leap, whose iterations are equivalent ones.
    pub leap: bool,
    /// `Wall` if any of its spans was timed so.
    pub clock: Clock,
    /// Of the time in all rows, from 0 to 1.
    pub share: f64,
    pub totals: Totals,
    /// Of one call. A span of several calls counts with its mean.
    pub min: Duration,
    pub max: Duration,
    /// That of the latest span.
    pub launch: Option<Launch>,
    /// The part of `totals` whose spans have left the timeline.
    forgotten: Totals,
}

impl Row {
    fn holds(&self, span: &Span) -> bool {
        (self.name, self.work, self.leap) == (span.name, span.work, span.leap)
    }
}

/// Totals of every span, and the latest spans themselves. Its size is bounded.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    rows: Vec<Row>,
    timeline: VecDeque<Span>,
    timeline_limit: usize,
}

impl Default for Profile {
    /// A profile with a timeline short enough to be cloned for every frame.
    fn default() -> Self {
        Self::keeping(256)
    }
}

impl Profile {
    /// A profile whose timeline is as long as a trace viewer opens with ease.
    pub fn for_trace() -> Self {
        Self::keeping(100_000)
    }

    fn keeping(timeline_limit: usize) -> Self {
        Self { rows: Vec::new(), timeline: VecDeque::new(), timeline_limit }
    }

    pub fn record(&mut self, span: Span) {
        let totals = Totals::of(&span);
        let row = self.row_for(&span);
        row.totals = row.totals.plus(totals);
        row.min = row.min.min(totals.mean());
        row.max = row.max.max(totals.mean());
        row.launch = span.launch.or(row.launch);
        if span.clock == Clock::Wall {
            row.clock = Clock::Wall;
        }
        self.timeline.push_back(span);
        if self.timeline.len() > self.timeline_limit
            && let Some(oldest) = self.timeline.pop_front()
        {
            let row = self.row_for(&oldest);
            row.forgotten = row.forgotten.plus(Totals::of(&oldest));
        }
    }

    fn row_for(&mut self, span: &Span) -> &mut Row {
        let index = self.rows.iter().position(|row| row.holds(span)).unwrap_or_else(|| {
            self.rows.push(Row {
                name: span.name,
                work: span.work,
                leap: span.leap,
                clock: span.clock,
                share: 0.0,
                totals: Totals::default(),
                min: Duration::MAX,
                max: Duration::ZERO,
                launch: None,
                forgotten: Totals::default(),
            });
            self.rows.len() - 1
        });
        &mut self.rows[index]
    }

    /// The flat profile, longest first.
    pub fn rows(&self) -> Vec<Row> {
        let all = self.sum(|_| true).time.max(Duration::from_nanos(1));
        let with_share = |row: &Row| Row { share: row.totals.time.div_duration_f64(all), ..row.clone() };
        let mut rows: Vec<Row> = self.rows.iter().map(with_share).collect();
        rows.sort_by_key(|row| Reverse(row.totals.time));
        rows
    }

    /// The kernels that stepped, whose `gb_per_s` and `gflop_per_s` are the achieved rates.
    pub fn stepping(&self) -> Totals {
        self.sum(|row| row.work == Work::Kernel && !row.leap)
    }

    /// The kernels of leaps. Their iterations are equivalent ones.
    pub fn leaping(&self) -> Totals {
        self.sum(|row| row.work == Work::Kernel && row.leap)
    }

    /// Every span of one kind, such as the uploads.
    pub fn totals(&self, work: Work) -> Totals {
        self.sum(|row| row.work == work)
    }

    fn sum(&self, wanted: impl Fn(&Row) -> bool) -> Totals {
        self.rows.iter().filter(|row| wanted(row)).fold(Totals::default(), |sum, row| sum.plus(row.totals))
    }
}

impl Extend<Span> for Profile {
    fn extend<I: IntoIterator<Item = Span>>(&mut self, spans: I) {
        spans.into_iter().for_each(|span| self.record(span));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn span(name: &'static str, work: Work, start_us: u64, duration_us: u64, calls: u64) -> Span {
        let start = Duration::from_micros(start_us);
        Span { duration: Duration::from_micros(duration_us), calls, ..Span::since(start, name, work) }
    }

    #[test]
    fn a_batch_counts_with_its_mean() {
        let mut profile = Profile::default();
        profile.extend([
            span("read", Work::Host, 0, 250, 1),
            span("naive", Work::Kernel, 250, 700, 10),
            span("naive", Work::Kernel, 950, 50, 5),
        ]);
        let row = &profile.rows()[0];
        assert_eq!((row.name, row.share, row.totals.calls), ("naive", 0.75, 15));
        assert_eq!([row.min, row.totals.mean(), row.max].map(|time| time.as_micros()), [10, 50, 70]);
    }

    #[test]
    fn leaps_stay_out_of_the_stepping_figures() {
        let mut profile = Profile::default();
        let kernel = Span { iterations: 4, bytes: 8000, flops: 72_000, ..span("fused", Work::Kernel, 0, 2, 1) };
        profile.extend([kernel.clone(), Span { leap: true, iterations: 1000, ..kernel }]);
        let stepping = profile.stepping();
        assert_eq!((stepping.iterations, stepping.gb_per_s(), stepping.gflop_per_s()), (4, Some(4.0), Some(36.0)));
        assert_eq!(profile.leaping().iterations, 1000);
    }
}
