//! The time of an iteration, and of every device and strategy that has been tried.

use ratatui::layout::Rect;

use super::chart;
use super::pen::{Pen, Phrase, fitting, joined, line, phrase, rest, width};
use super::theme::Ink;
use super::words::{self, brief_seconds};
use crate::engine::Strategy;
use crate::engine::device::DeviceKind;
use crate::engine::limits::format_bytes;
use crate::engine::spans::Clock;
use crate::engine::text::{duration, number};
use crate::tui::app::{App, Samples, Trial, brief_device};

fn gcells_per_s(app: &App, seconds: f64) -> f64 {
    app.shape().map_or(0.0, |shape| shape.cells() as f64) / seconds / 1e9
}

/// Leading zeros take the place of digits.
fn rate_figure(gcells_per_s: f64) -> String {
    number(gcells_per_s, if gcells_per_s < 1.0 { 2 } else { 3 })
}

fn clock(app: &App) -> &'static str {
    match app.timings.clock {
        Some(Clock::Device) => "GPU timestamps",
        Some(Clock::Wall) => "wall clock",
        None => "",
    }
}

/// The rates and the clock, as far as they fit.
pub fn pace(app: &App, room: u16) -> Phrase {
    let Some(seconds) = app.timings.kernel.median() else { return rates(app, room).swap_remove(0) };
    let rate = phrase![Plain rate_figure(gcells_per_s(app, seconds)), Faint " Gcell/s"];
    let run = app.timings.rates().map(|rates| {
        let (iterations, frames) = (number(rates.iterations_per_s, 3), number(rates.frames_per_s, 2));
        phrase![Plain iterations, Faint " iterations/s · ", Plain frames, Faint " fps"]
    });
    let parts = [rate, run.unwrap_or_default(), phrase![Faint clock(app)]];
    fitting(room, (0..=parts.len()).rev().map(|count| joined(parts[..count].iter().cloned())))
}

pub fn per_iteration(pen: &mut Pen, app: &App, area: Rect) {
    let timings = &app.timings;
    let inside = pen.panel(area, &phrase![Strong "time per iteration"], &phrase![Faint clock(app)]);
    if timings.kernel.last().is_none() {
        return pen.lines(inside, &rates(app, inside.width));
    }
    let batch = if timings.batch > 1 { format!("batch÷{}", timings.batch) } else { String::new() };
    let row = |name: &str, [last, median, max]: [String; 3]| {
        (format!("{name:<11}"), format!("{last:>6}"), format!(" {median:>6} {max:>6} "))
    };
    let (name, last, others) = row(&batch, ["last", "median", "max"].map(String::from));
    pen.left(line(inside, 0), &phrase![Faint name, Faint last, Faint others]);
    let series = [
        ("kernel", &timings.kernel, Ink::Accent),
        ("downsample", &timings.downsample, Ink::Good),
        ("upload", &timings.upload, Ink::Warm),
        ("readback", &timings.readback, Ink::Warm),
    ];
    for (index, (name, series, ink)) in (1..).zip(series) {
        if let ("upload", Some((bytes, time))) = (name, timings.load)
            && series.max() == Some(0.0)
        {
            let (name, last, _) = row(name, [brief_seconds(time.as_secs_f64()), String::new(), String::new()]);
            pen.left(
                line(inside, index),
                &phrase![Plain name, Strong last, Faint format!(" for {}, once", format_bytes(bytes))],
            );
            continue;
        }
        let times = [series.last(), series.median(), series.max()];
        let (name, last, others) =
            row(name, times.map(|time| time.filter(|&time| time > 0.0).map_or("–".into(), brief_seconds)));
        let text = phrase![Plain name, Strong last, Plain others];
        pen.left(line(inside, index), &text);
        let room = rest(line(inside, index), width(&text), 0);
        if series.max().is_some_and(|max| max > 0.0) {
            chart::sparkline(pen, room, &series.latest(room.width.into()), ink);
        }
    }
    pen.lines(rest(inside, 0, 5), &rates(app, inside.width));
}

/// The kernel's time and rate and the worst parity error, for a screen with neither their panels nor the strip.
pub fn brief(app: &App, room: u16) -> Phrase {
    let seconds = app.timings.kernel.median();
    let time = seconds.map(|seconds| phrase![Faint "kernel ", Plain brief_seconds(seconds)]).unwrap_or_default();
    let rate = seconds.map(|seconds| phrase![Plain rate_figure(gcells_per_s(app, seconds)), Faint " Gcell/s"]);
    let error = app.parity.worst.map(|check| phrase![Faint "parity error ", Plain number(check.verdict.max_error, 2)]);
    let frames = if app.running { app.timings.rates() } else { None };
    let frames = frames.map(|rates| phrase![Plain number(rates.frames_per_s, 2), Faint " fps"]);
    let parts = [time, rate.unwrap_or_default(), error.unwrap_or_default(), frames.unwrap_or_default()];
    fitting(room, (0..=parts.len()).rev().map(|count| joined(parts[..count].iter().cloned())))
}

fn rates(app: &App, room: u16) -> Vec<Phrase> {
    let timings = &app.timings;
    let is_leaping = app.frame().is_some_and(|frame| frame.stage.setup.stepping == Strategy::Leap);
    let throughput = match timings.kernel.median() {
        Some(seconds) => phrase![
            Key format!("{} Gcell/s", rate_figure(gcells_per_s(app, seconds))),
            Faint if is_leaping { " equivalent, by leaps" } else { " in the kernel" },
        ],
        None if app.iteration() > 0 => phrase![Key "n", Faint " or ", Key "space", Faint " times this set-up"],
        None => phrase![Key "n", Faint " steps, ", Key "space", Faint " runs"],
    };
    let pace = timings.rates().map(|rates| {
        let (iterations, frames) = (number(rates.iterations_per_s, 3), number(rates.frames_per_s, 2));
        let say = |unit: &str, device: &str| {
            let share = words::percent(rates.frame_share);
            phrase![Plain iterations, Faint unit, Plain frames, Faint " fps · frames take ", Plain share, Faint device]
        };
        fitting(room, [say(" iterations/s · ", " of the device's time"), say(" it/s · ", ""), say("/s · ", "")])
    });
    let leap =
        timings.leap.map(|(count, time)| phrase![Faint format!("leap: {count} equivalent in {}", duration(time))]);
    let is_software = app.frame().is_some_and(|frame| frame.stage.setup.device.kind == DeviceKind::Software);
    let bus = timings.traffic.filter(|traffic| is_software && traffic.bus > 0.0).map(|traffic| {
        let (bytes, time) = (format_bytes(traffic.bus as u64), brief_seconds(traffic.bus_seconds()));
        let say = |moved: &str, bus: &str| phrase![Warm bytes, Faint moved, Warm time, Faint bus];
        fitting(
            room,
            [say(" moved an iteration, estimated ", " on a usual bus"), say(" moved, estimate ", " on a bus")],
        )
    });
    [Some(throughput), bus, pace, leap].into_iter().flatten().collect()
}

pub fn tried(pen: &mut Pen, app: &App, area: Rect) {
    let inside = pen.panel(area, &phrase![Strong "tried", Faint " with transfers"], &phrase![Faint "Gcell/s"]);
    let setup = match app.frame() {
        Some(frame) if !app.trials.is_empty() => &frame.stage.setup,
        _ => return pen.placeholder(inside, "s and d try another strategy or device"),
    };
    let rate = |series: &Samples| series.median().map_or(0.0, |seconds| gcells_per_s(app, seconds));
    let is_leap = |trial: &Trial| trial.setup.stepping == Strategy::Leap;
    let is_present = |trial: &Trial| trial.is_of(setup);
    let fastest =
        app.trials.iter().filter(|trial| !is_leap(trial)).map(|trial| rate(&trial.iteration)).fold(0.0, f64::max);
    let present = app.trials.iter().position(is_present).unwrap_or(0);
    let hidden = (present + 1).saturating_sub(inside.height.into());
    for (index, trial) in (0..inside.height).zip(&app.trials[hidden..]) {
        let device = words::shorten(brief_device(&trial.setup.device).trim_start_matches("NVIDIA "), 8);
        let time = trial.iteration.median().map(brief_seconds).unwrap_or_default();
        let ink = if is_present(trial) { Ink::Strong } else { Ink::Plain };
        let label =
            vec![(Ink::Faint, format!("{device:<8} ")), (ink, format!("{:<9} {time:>6} ", trial.setup.stepping))];
        let (area, figure) = (line(inside, index), vec![(ink, format!(" {:>7}", rate_figure(rate(&trial.iteration))))]);
        pen.left(area, &label);
        pen.right(area, &figure);
        let room = rest(Rect { width: area.width.saturating_sub(width(&figure)), ..area }, width(&label), 0);
        if is_leap(trial) {
            pen.left(
                room,
                &fitting(room.width, [phrase![Faint "equivalent"], phrase![Faint "equiv"], phrase![Faint "eq."]]),
            );
        } else {
            chart::gauge(pen, room, rate(&trial.iteration) / fastest, Ink::Accent);
        }
    }
}
