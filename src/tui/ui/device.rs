//! What the device did lately, and how near its ceilings that came.

use std::time::Duration;

use ratatui::layout::Rect;

use super::pen::{Pen, line, phrase, rest};
use super::theme::Ink;
use super::{chart, words};
use crate::engine::spans::{Span, Work};
use crate::engine::text::{duration, number};
use crate::report::profile::share_of;
use crate::tui::app::App;

/// Columns of the timeline for each frame.
const FRAME_WIDTH: u16 = 14;

const LANES: [(&str, &[Work], Ink); 4] = [
    ("host", &[Work::Host], Ink::Faint),
    ("kernel", &[Work::Kernel], Ink::Accent),
    ("frame", &[Work::Downsample, Work::Support], Ink::Good),
    ("transfer", &[Work::Upload, Work::Download], Ink::Warm),
];

/// Each column's height is the part of its time for which the lane was busy.
pub fn timeline(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "timeline", Faint " of the last frames"], &[]);
    let plot = rest(inside, 9, 0);
    let frames = app.timings.timeline.iter().rev().take(usize::from(plot.width / FRAME_WIDTH).max(1));
    let spans: Vec<&Span> = frames.flatten().collect();
    let Some(start) = spans.iter().map(|span| span.start).min() else { return };
    let end = spans.iter().map(|span| span.end()).fold(start, Duration::max);
    let slot = ((end - start) / u32::from(plot.width.max(1))).max(Duration::from_nanos(1));
    let height = (inside.height.saturating_sub(1) / LANES.len() as u16).max(1);
    for (index, (name, works, ink)) in (0..).step_by(height.into()).zip(LANES) {
        pen.left(line(inside, index + height - 1), &phrase![Plain name]);
        let busy = |column: u16| {
            let from = start + slot * u32::from(column);
            let overlap = |span: &&Span| span.end().min(from + slot).saturating_sub(span.start.max(from));
            let time: Duration = spans.iter().filter(|span| works.contains(&span.work)).map(overlap).sum();
            (!time.is_zero()).then(|| 0.87 * time.div_duration_f64(slot).min(1.0))
        };
        let lane = rest(plot, 0, index);
        chart::bars(pen, Rect { height: height.min(lane.height), ..lane }, (0..plot.width).map(busy), ink);
    }
    let axis = line(plot, height * LANES.len() as u16);
    pen.left(axis, &phrase![Faint format!("−{}", duration(end - start))]);
    pen.right(axis, &phrase![Faint "last frame"]);
}

pub fn ceilings(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "achieved", Faint " of the measured ceiling"], &[]);
    let ceilings = match app.device_ceilings() {
        Some(Ok(ceilings)) => ceilings,
        Some(Err(error)) => return pen.placeholder(inside, error),
        None => return pen.placeholder(inside, "measuring this device…"),
    };
    let profile = &app.timings.profile;
    let kernels = if profile.stepping().calls > 0 { profile.stepping() } else { profile.leaping() };
    let rates = [
        ("memory", "GB/s", kernels.gb_per_s(), Some(ceilings.memory_gb_per_s), Ink::Accent),
        ("arithmetic", "GFLOP/s", kernels.gflop_per_s(), Some(ceilings.gflop_per_s), Ink::Accent),
        ("upload", "GB/s", profile.totals(Work::Upload).gb_per_s(), ceilings.upload_gb_per_s, Ink::Warm),
        ("download", "GB/s", profile.totals(Work::Download).gb_per_s(), ceilings.download_gb_per_s, Ink::Warm),
    ];
    for (index, (name, unit, achieved, ceiling, ink)) in (0..).step_by(2).zip(rates) {
        let Some(ceiling) = ceiling else { continue };
        let figure = achieved.map_or("–".to_owned(), |achieved| number(achieved, 3));
        pen.left(line(inside, index), &phrase![Plain name]);
        pen.right(line(inside, index), &phrase![Strong figure, Faint format!(" of {} {unit}", number(ceiling, 3))]);
        let (bar, share) = (line(inside, index + 1), achieved.map(|achieved| share_of(achieved, ceiling)));
        chart::gauge(
            pen,
            Rect { width: bar.width.saturating_sub(8), ..bar },
            share.map_or(0.0, |share| share.unwrap_or(1.0)),
            ink,
        );
        pen.right(
            bar,
            &phrase![Plain share.map(|share| share.map_or("above".to_owned(), words::percent)).unwrap_or_default()],
        );
    }
}
