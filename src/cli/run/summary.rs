//! What a run prints and records of itself: the summary or JSON, the profile, --stats and --trace.

use std::io::BufWriter;

use anyhow::Result;
use serde_json::{Value, json};

use super::task::Task;
use crate::{
    cli::{Outcome, output},
    engine::{
        Strategy,
        device::DeviceKind,
        operator::Axes,
        run::Report,
        spans::{self, Work},
        text::{duration, number, printable},
    },
    format::AtomicFile,
    report::{bench, profile::Profile},
};

pub struct Printer<'a> {
    task: &'a Task<'a>,
    stats: Option<AtomicFile>,
    trace: Option<AtomicFile>,
}

impl<'a> Printer<'a> {
    /// Creates the files, so that a bad path shows before the work.
    pub fn new(task: &'a Task<'a>) -> Result<Self> {
        let create = |path: &Option<std::path::PathBuf>| path.as_deref().map(AtomicFile::create).transpose();
        Ok(Self { task, stats: create(&task.args.stats)?, trace: create(&task.args.trace)? })
    }

    pub fn print(mut self, mut report: Report) -> Result<Outcome> {
        let args = self.task.args;
        let mut spans = std::mem::take(&mut report.spans);
        spans.sort_by_key(|span| span.start);
        let mut profile = Profile::for_trace();
        profile.extend(spans);
        if let Some(mut file) = self.stats.take() {
            profile.write_stats(&mut file)?;
            file.commit()?;
        }
        if let Some(mut file) = self.trace.take() {
            profile.write_trace(BufWriter::new(&mut file))?;
            file.commit()?;
        }
        if args.json {
            output::print_json(&self.json(&report, &profile))?;
        } else {
            output::print(self.summary(&report, &profile))?;
        }
        if args.profile {
            // The profile stands without the ceilings, should the device have no room to measure them.
            let table = profile.report(&report.device, bench::ceilings(&report.device).ok().as_ref());
            // Standard output holds the one JSON object and nothing else.
            if args.json { output::aside(&table) } else { output::print(format_args!("\n{table}"))? }
        }
        Ok(if report.succeeded() { Outcome::Done } else { Outcome::CheckFailed })
    }

    fn json(&self, report: &Report, profile: &Profile) -> Value {
        let (summary, shape) = (&report.result, self.task.selection.stored_shape());
        // JSON has no infinity.
        let finite = |value: f64| value.min(f64::MAX);
        let until = report.convergence.map(|end| json!({"reached": end.reached, "change": finite(end.change)}));
        json!({
            "device": report.device,
            "strategy": report.strategy.name(),
            "rows": shape.rows,
            "cols": shape.cols,
            "slices": self.task.selection.slices(),
            "iterations": report.iterations,
            "missing": summary.missing,
            "min": summary.range().map(|(min, _)| min),
            "max": summary.range().map(|(_, max)| max),
            "mean": summary.mean(),
            "seconds": {
                "compute": report.compute.as_secs_f64(),
                "upload": profile.totals(Work::Upload).time.as_secs_f64(),
                "download": profile.totals(Work::Download).time.as_secs_f64(),
                "total": spans::now().as_secs_f64(),
            },
            "gcells_per_s": report.gcells_per_s(),
            "equivalent_iterations": report.strategy == Strategy::Leap,
            "tails_uncut": report.tails_uncut,
            "until": until,
            "parity": report.parity_json(),
        })
    }

    fn summary(&self, report: &Report, profile: &Profile) -> String {
        let (selection, summary, iterations) = (&self.task.selection, &report.result, report.iterations);
        let mut lines = vec![(
            "input",
            match selection.slices() {
                1 => format!("{}, {}", selection.label(0), selection.stored_shape()),
                slices => {
                    format!("{}, {slices} slices of {}", selection.dataset().origin().name(), selection.stored_shape())
                }
            },
        )];
        if iterations > 0 {
            let sigma =
                match self.task.job.settings.operator.stated_sigma_after(iterations).map(|sigma| number(sigma, 4)) {
                    Axes { x, y } if x == y => x,
                    Axes { x, y } => format!("{x} × {y}"),
                };
            let plural = if iterations == 1 { "" } else { "s" };
            let tails = if report.tails_uncut { ", with the tails beyond 4σ left uncut" } else { "" };
            let how = match &self.task.job.settings.kernel {
                Some(kernel) => format!(" of {}", kernel.name),
                None => format!(", σ {sigma} cells in all{tails}"),
            };
            lines.push(("smoothed", format!("{iterations} iteration{plural}{how}")));
            lines.push(("device", format!("{}, {}", report.device, report.strategy)));
            let rate = if report.strategy == Strategy::Leap { "equivalent Gcell-updates/s" } else { "Gcell-updates/s" };
            let mut time =
                format!("{} computing ({} {rate})", duration(report.compute), number(report.gcells_per_s(), 3));
            if report.device.kind != DeviceKind::Cpu || report.strategy == Strategy::Roundtrip {
                let [up, down] = [Work::Upload, Work::Download].map(|work| duration(profile.totals(work).time));
                time += &format!(", {up} up, {down} down");
            }
            lines.push(("time", format!("{time}, {} in all", duration(spans::now()))));
        }
        let values = summary.range().zip(summary.mean()).map_or("no valid cell".to_owned(), |((min, max), mean)| {
            format!("min {}, max {}, mean {}", number(min.into(), 6), number(max.into(), 6), number(mean, 6))
        });
        lines.push((
            "result",
            if summary.missing > 0 { format!("{values}, {} missing", summary.missing) } else { values },
        ));
        if let Some(end) = report.convergence {
            let state = if end.reached { "reached at" } else { "NOT reached by" };
            lines.push((
                "until",
                format!("{state} iteration {iterations}, whose largest change is {}", number(end.change, 3)),
            ));
        }
        lines.extend(report.parity_lines());
        let args = self.task.args;
        let written = [&args.output, &args.png, &args.gif, &args.stats, &args.trace].into_iter().flatten();
        lines.extend(written.map(|path| ("wrote", path.display().to_string())));
        lines.iter().map(|(label, text)| format!("{label:<9}{}", printable(text))).collect::<Vec<_>>().join("\n")
    }
}
