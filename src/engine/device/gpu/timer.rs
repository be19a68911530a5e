//! Spans measured by GPU timestamps, and placed on the host's clock.

use std::time::Duration;

use super::buffer::raw_buffer;
use crate::engine::Span;
use crate::engine::spans::{self, Clock};

/// Two for each span. A query set holds 4,096 at most.
const QUERIES: u32 = 2048;

pub struct Timer {
    /// The queries and the buffer that they resolve to; `None` on a device without a clock.
    clock: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    nanoseconds_per_tick: f64,
    /// Spans whose timestamps are yet to be read. Submitting a span sets its start to the time of submission.
    expected: Vec<Span>,
    submitted: usize,
    done: Vec<Span>,
}

impl Timer {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let clock = device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: QUERIES };
            let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
            (device.create_query_set(&queries), raw_buffer(device, "timestamps", 8 * u64::from(QUERIES), usage))
        });
        let nanoseconds_per_tick = queue.get_timestamp_period().into();
        Self { clock, nanoseconds_per_tick, expected: Vec::new(), submitted: 0, done: Vec::new() }
    }

    pub fn has_room(&self) -> bool {
        self.used() < QUERIES
    }

    /// The timestamps for the pass that [`expect`](Self::expect) will be told of next.
    pub fn next_writes(&self) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        self.clock.as_ref().map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(self.used()),
            end_of_pass_write_index: Some(self.used() + 1),
        })
    }

    pub fn expect(&mut self, span: Span) {
        self.expected.push(span);
    }

    pub fn submitted(&mut self) {
        let now = spans::now();
        self.expected[self.submitted..].iter_mut().for_each(|span| span.start = now);
        self.submitted = self.expected.len();
    }

    /// Adds a span that the host measured.
    pub fn record(&mut self, span: Span) {
        self.done.push(span);
    }

    /// The queries to resolve, where to, and how many.
    pub fn outstanding(&self) -> Option<(wgpu::QuerySet, wgpu::Buffer, u32)> {
        let (queries, resolved) = self.clock.clone()?;
        if self.expected.is_empty() { None } else { Some((queries, resolved, self.used())) }
    }

    pub fn resolve(&mut self, ticks: &[u64]) {
        let mut spans = std::mem::take(&mut self.expected);
        self.submitted = 0;
        let pairs = ticks.as_chunks::<2>().0;
        if pairs.iter().any(|&[begin, end]| end == 0 || end < begin) {
            // This clock does not work. These spans share the wall time, and later ones get their own.
            self.clock = None;
            let (start, share) = (spans[0].start, (spans::now() - spans[0].start) / spans.len() as u32);
            for (index, span) in (0..).zip(&mut spans) {
                (span.start, span.duration) = (start + share * index, share);
            }
        } else {
            let time = |tick: u64| {
                Duration::from_nanos((tick.saturating_sub(ticks[0]) as f64 * self.nanoseconds_per_tick) as u64)
            };
            // The clocks have no common origin, but no pass began before it was submitted.
            let origins = spans.iter().zip(pairs).map(|(span, &[begin, _])| span.start.saturating_sub(time(begin)));
            let origin = origins.max().unwrap_or_default();
            for (span, &[begin, end]) in spans.iter_mut().zip(pairs) {
                (span.start, span.duration, span.clock) =
                    (origin + time(begin), time(end) - time(begin), Clock::Device);
            }
        }
        self.done.extend(spans);
    }

    pub fn take(&mut self) -> Vec<Span> {
        std::mem::take(&mut self.done)
    }

    fn used(&self) -> u32 {
        2 * self.expected.len() as u32
    }
}
