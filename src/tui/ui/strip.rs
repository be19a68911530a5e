//! The times and the parity in a line or two, for a screen without their panels.

use ratatui::layout::Rect;

use super::pen::{Pen, Phrase, fitting, line, padded, phrase, rect, rest, width};
use super::theme::Ink;
use super::words::brief_seconds;
use super::{chart, parity, timings};
use crate::engine::limits::format_bytes;
use crate::engine::text::number;
use crate::tui::app::{App, Samples};

const GAP: u16 = 2;
/// A shorter history says nothing.
const LEAST_HISTORY: u16 = 8;

/// One quantity.
struct Gauge<'a> {
    name: &'static str,
    /// Ever shorter.
    readings: Vec<Phrase>,
    history: Option<(&'a Samples, Ink)>,
}

pub fn draw(pen: &mut Pen, app: &App) {
    let area = rect(app.layout.strip);
    let [kernel, readback] =
        [("kernel", &app.timings.kernel, Ink::Accent), ("readback", &app.timings.readback, Ink::Warm)]
            .map(|(name, series, ink)| timed(name, series, ink));
    let (upload, parity) = (upload(app), checked(app));
    if area.height < 4 {
        // The two on the right take what they need, if that leaves the others room.
        const NEEDS: [u16; 2] = [13, 14];
        let mut area = padded(area);
        let shown =
            [upload, parity].into_iter().zip(NEEDS).skip(usize::from(area.width < 72)).filter(|_| area.width >= 56);
        for (gauge, needs) in Vec::from_iter(shown).into_iter().rev() {
            gauge.draw(pen, rest(area, area.width - needs, 0), 0);
            area.width -= needs + GAP;
        }
        let half = area.width.saturating_sub(GAP + 2) / 2;
        kernel.draw(pen, Rect { width: half, ..area }, 0);
        return readback.draw(pen, rest(area, half + GAP, 0), 0);
    }
    let inside =
        pen.panel(area, &phrase![Strong "time per iteration"], &timings::pace(app, area.width.saturating_sub(26)));
    let left = Rect { width: (inside.width / 2).saturating_sub(GAP), ..inside };
    for (index, (first, second)) in (0..).zip([(kernel, upload), (readback, parity)]) {
        first.draw(pen, line(left, index), "readback".len());
        second.draw(pen, line(rest(inside, left.width + 2 * GAP, 0), index), "parity".len());
    }
}

impl Gauge<'_> {
    fn draw(&self, pen: &mut Pen, area: Rect, name_width: usize) {
        let name = phrase![Faint format!("{:name_width$} ", self.name)];
        let room = area.width.saturating_sub(if self.history.is_some() { LEAST_HISTORY } else { 0 });
        let text = fitting(room, self.readings.iter().map(|reading| [&name[..], reading].concat()));
        pen.left(area, &text);
        let room = rest(area, width(&text) + 1, 0);
        if let Some((series, ink)) = self.history.filter(|_| room.width > 1) {
            chart::sparkline(pen, room, &series.latest(room.width.into()), ink);
        }
    }
}

fn timed<'a>(name: &'static str, series: &'a Samples, ink: Ink) -> Gauge<'a> {
    match series.last().filter(|&seconds| seconds > 0.0) {
        Some(seconds) => {
            let reading = phrase![Strong format!("{:>6}", brief_seconds(seconds))];
            Gauge { name, readings: vec![reading], history: Some((series, ink)) }
        }
        None => Gauge { name, readings: vec![phrase![Faint "–"]], history: None },
    }
}

/// That of each iteration where there is one, and otherwise that which put the field on the device.
fn upload(app: &App) -> Gauge<'_> {
    let each = timed("upload", &app.timings.upload, Ink::Warm);
    let (None, Some((bytes, time))) = (each.history, app.timings.load) else { return each };
    let time = phrase![Strong brief_seconds(time.as_secs_f64())];
    let in_full = [time.clone(), phrase![Faint format!(" for {}, once", format_bytes(bytes))]].concat();
    Gauge { readings: vec![in_full, time], ..each }
}

fn checked(app: &App) -> Gauge<'_> {
    let (check, ink) = (&app.parity, parity::ink(app));
    let state = (ink, check.label(app.iteration()).trim_start_matches("parity ").to_owned());
    let Some(worst) = check.worst.map(|worst| worst.verdict) else {
        let advice = if check.enabled || check.checks_once {
            Phrase::new()
        } else {
            phrase![Faint ": ", Key "p", Faint " compares with the CPU"]
        };
        let brief = (ink, state.1.trim_start_matches("at ").to_owned());
        return Gauge { name: "parity", readings: vec![[vec![state], advice].concat(), vec![brief]], history: None };
    };
    let error = [vec![state], phrase![Faint ": error ", Strong number(worst.max_error, 2)]].concat();
    let remark = match check.enabled {
        true => phrase![Faint format!(", {} allowed", number(worst.tolerance, 2))],
        false => phrase![Faint " in one step; ", Key "p", Faint " checks more"],
    };
    let readings = vec![[error.clone(), remark].concat(), error, vec![(ink, number(worst.max_error, 2))]];
    Gauge { name: "parity", readings, history: check.enabled.then_some((&check.errors, ink)) }
}
