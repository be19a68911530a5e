//! The timeline in Chrome's trace event format, which Perfetto opens.

use std::io::{BufWriter, Write};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Profile, Totals, Track};
use crate::engine::spans::{Clock, Span};

/// A row of the timeline. Viewers drop spans that overlap on one row, so a track may need several.
struct Lane {
    track: Track,
    busy_until: Duration,
}

/// The thread of the spans that stand for all that left the timeline. Lanes follow it.
const MERGED_THREAD: usize = 1;

fn event(name: &str, track: Track, thread: usize, start: Duration, totals: Totals) -> Value {
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
    json!({
        "name": name, "cat": track.name(), "ph": "X", "pid": 1, "tid": thread,
        "ts": microseconds(start), "dur": microseconds(totals.time),
        "args": {"calls": totals.calls, "bytes": totals.bytes},
    })
}

fn span_event(span: &Span, thread: usize) -> Value {
    let mut event = event(span.name, Track::of(span.work), thread, span.start, Totals::of(span));
    let args = &mut event["args"];
    args["clock"] = json!(if span.clock == Clock::Device { "device" } else { "wall" });
    if span.iterations > 0 {
        args[if span.leap { "equivalent iterations" } else { "iterations" }] = json!(span.iterations);
    }
    if let Some(launch) = span.launch {
        args["grid"] = json!(launch.grid);
        args["block"] = json!(launch.block);
    }
    event
}

fn thread_events(thread: usize, name: &str, order: usize) -> [Value; 2] {
    [("thread_name", json!({"name": name})), ("thread_sort_index", json!({"sort_index": order}))]
        .map(|(kind, args)| json!({"name": kind, "ph": "M", "pid": 1, "tid": thread, "args": args}))
}

impl Profile {
    /// The `--trace` file. Its spans add up to the totals of [`Self::write_stats`]: those that
    /// have left the timeline are merged into one for each name, on a track of their own.
    pub fn write_trace(&self, out: impl Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        let process = json!({"name": "process_name", "ph": "M", "pid": 1, "tid": 0, "args": {"name": "smooth-tui"}});
        write!(out, "{{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n{process}")?;
        let mut emit = |event: &Value| write!(out, ",\n{event}");

        let mut spans: Vec<&Span> = self.timeline.iter().collect();
        spans.sort_by_key(|span| span.start);
        let mut lanes: Vec<Lane> = Vec::new();
        for span in spans {
            let track = Track::of(span.work);
            let free = lanes.iter().position(|lane| lane.track == track && lane.busy_until <= span.start);
            let index = free.unwrap_or(lanes.len());
            let thread = MERGED_THREAD + 1 + index;
            if free.is_none() {
                lanes.push(Lane { track, busy_until: Duration::ZERO });
                thread_events(thread, track.name(), track as usize).iter().try_for_each(&mut emit)?;
            }
            lanes[index].busy_until = span.end();
            emit(&span_event(span, thread))?;
        }

        let merged: Vec<_> = self.rows.iter().filter(|row| row.forgotten != Totals::default()).collect();
        if !merged.is_empty() {
            let order = Track::Transfer as usize + 1;
            thread_events(MERGED_THREAD, "earlier spans, merged", order).iter().try_for_each(&mut emit)?;
        }
        let mut start = Duration::ZERO;
        for row in merged {
            emit(&event(row.name, Track::of(row.work), MERGED_THREAD, start, row.forgotten))?;
            start += row.forgotten.time;
        }
        writeln!(out, "\n]}}")?;
        Ok(out.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::span;
    use super::*;
    use crate::engine::spans::Work;

    fn spans_of(profile: &Profile) -> Vec<Value> {
        let mut bytes = Vec::new();
        profile.write_trace(&mut bytes).unwrap();
        let trace: Value = serde_json::from_slice(&bytes).unwrap();
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").cloned().collect()
    }

    #[test]
    fn a_full_timeline_still_adds_up() {
        let mut profile = Profile::keeping(10);
        profile.extend((0..1000).map(|i| span("naive", Work::Kernel, 5 * i, 3, 2)));
        let events = spans_of(&profile);
        assert_eq!(events.len(), 11);
        assert_eq!(events.iter().map(|event| event["dur"].as_f64().unwrap()).sum::<f64>(), 3000.0);
        assert_eq!(events.iter().map(|event| event["args"]["calls"].as_u64().unwrap()).sum::<u64>(), 2000);
    }

    #[test]
    fn overlapping_phases_get_lanes_of_their_own() {
        let mut profile = Profile::default();
        profile.extend([("read", 0), ("open", 5), ("write", 10)].map(|(name, at)| span(name, Work::Host, at, 10, 1)));
        let threads: Vec<_> = spans_of(&profile).iter().map(|event| event["tid"].clone()).collect();
        assert!(threads[0] != threads[1] && threads[0] == threads[2], "{threads:?}");
    }
}
