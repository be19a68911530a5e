//! What a run prints and records of itself: the summary or JSON, the profile, --stats and --trace.

use std::io::BufWriter;

use anyhow::Result;
use serde_json::{Value, json};

use super::Task;
use crate::{
    cli::{Outcome, output},
    engine::{
        Strategy,
        check::Verdict,
        device::DeviceKind,
        job::Account,
        operator::Axes,
        spans::{self, Span, Work},
        text::{duration, number, printable},
    },
    format::AtomicFile,
    report::{
        bench,
        profile::{Hardware, Profile},
    },
};

pub struct Report<'a> {
    task: &'a Task<'a>,
    stats: Option<AtomicFile>,
    trace: Option<AtomicFile>,
    /// Of all the layers so far, with the most iterations that any took.
    account: Option<Account>,
    verdict: Option<Verdict>,
    cell_updates: f64,
    notices: Vec<String>,
}

impl<'a> Report<'a> {
    pub fn new(task: &'a Task<'a>) -> Result<Self> {
        let [stats, trace] =
            [&task.args.stats, &task.args.trace].map(|path| path.as_deref().map(AtomicFile::create).transpose());
        Ok(Self {
            task,
            stats: stats?,
            trace: trace?,
            account: None,
            verdict: None,
            cell_updates: 0.0,
            notices: Vec::new(),
        })
    }

    /// Prints those of `notices` that are new.
    pub fn notify(&mut self, notices: Vec<String>) {
        for notice in notices {
            if !self.notices.contains(&notice) {
                output::notice(&notice);
                self.notices.push(notice);
            }
        }
    }

    pub fn add(&mut self, layer: Account, verdict: Option<Verdict>) {
        self.cell_updates += layer.check.shape.cells() as f64 * layer.check.iterations as f64;
        let share = verdict
            .map(|verdict| Verdict { coverage: verdict.coverage / self.task.selection.layers() as f64, ..verdict });
        self.verdict = self.verdict.into_iter().chain(share).reduce(Verdict::merge);
        self.account = Some(match self.account.take() {
            None => layer,
            Some(earlier) => {
                let (summary, compute) = (earlier.summary.merge(layer.summary), earlier.compute + layer.compute);
                let (strategy, uncut) =
                    (earlier.strategy.max(layer.strategy), earlier.check.uncut || layer.check.uncut);
                let slowness =
                    |account: &Account| (account.convergence.is_some_and(|end| !end.reached), account.check.iterations);
                let mut slowest = if slowness(&earlier) > slowness(&layer) { earlier } else { layer };
                slowest.check.uncut = uncut;
                Account { summary, compute, strategy, ..slowest }
            }
        });
    }

    pub fn finish(mut self, mut spans: Vec<Span>) -> Result<Outcome> {
        let (args, account) = (self.task.args, self.account.take().expect("there is at least one layer"));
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
            output::print_json(&self.json(&account, &profile))?;
        } else {
            output::print(self.summary(&account, &profile))?;
        }
        if args.profile {
            let table = profile_table(&account, &profile);
            // Standard output holds the one JSON object and nothing else.
            if args.json { output::aside(&table) } else { output::print(format_args!("\n{table}"))? }
        }
        let passed =
            self.verdict.is_none_or(|verdict| verdict.passed()) && account.convergence.is_none_or(|end| end.reached);
        Ok(if passed { Outcome::Done } else { Outcome::CheckFailed })
    }

    fn gcells_per_s(&self, account: &Account) -> f64 {
        if account.compute.is_zero() { 0.0 } else { self.cell_updates / account.compute.as_secs_f64() / 1e9 }
    }

    fn json(&self, account: &Account, profile: &Profile) -> Value {
        let (summary, shape) = (&account.summary, account.check.shape);
        // JSON has no infinity.
        let finite = |value: f64| value.min(f64::MAX);
        let parity = self.verdict.map(|verdict| {
            json!({
                "max_error": finite(verdict.max_error),
                "tolerance": verdict.tolerance,
                "row": verdict.row,
                "col": verdict.col,
                "passed": verdict.passed(),
                "coverage": verdict.coverage,
            })
        });
        let until = account.convergence.map(|end| json!({"reached": end.reached, "change": finite(end.change)}));
        json!({
            "device": account.device,
            "strategy": account.strategy.name(),
            "rows": shape.rows,
            "cols": shape.cols,
            "slices": self.task.selection.layers(),
            "iterations": account.check.iterations,
            "missing": summary.missing,
            "min": summary.range().map(|(min, _)| min),
            "max": summary.range().map(|(_, max)| max),
            "mean": summary.mean(),
            "seconds": {
                "compute": account.compute.as_secs_f64(),
                "upload": profile.totals(Work::Upload).time.as_secs_f64(),
                "download": profile.totals(Work::Download).time.as_secs_f64(),
                "total": spans::now().as_secs_f64(),
            },
            "gcells_per_s": self.gcells_per_s(account),
            "equivalent_iterations": account.strategy == Strategy::Leap,
            "tails_uncut": account.check.uncut,
            "until": until,
            "parity": parity,
        })
    }

    fn summary(&self, account: &Account, profile: &Profile) -> String {
        let (selection, summary, iterations) = (&self.task.selection, &account.summary, account.check.iterations);
        let mut lines = vec![(
            "input",
            match selection.layers() {
                1 => format!("{}, {}", selection.label(0), selection.shape()),
                layers => format!("{}, {layers} slices of {}", selection.source().origin().name(), selection.shape()),
            },
        )];
        if iterations > 0 {
            let sigma = match account.check.operator.sigma_after(iterations).map(|sigma| number(sigma, 4)) {
                Axes { x, y } if x == y => x,
                Axes { x, y } => format!("{x} × {y}"),
            };
            let plural = if iterations == 1 { "" } else { "s" };
            lines.push(("smoothed", format!("{iterations} iteration{plural}, σ {sigma} cells in all")));
            lines.push(("device", format!("{}, {}", account.device, account.strategy)));
            let rate =
                if account.strategy == Strategy::Leap { "equivalent Gcell-updates/s" } else { "Gcell-updates/s" };
            let mut time =
                format!("{} computing ({} {rate})", duration(account.compute), number(self.gcells_per_s(account), 3));
            if account.device.kind != DeviceKind::Cpu || account.strategy == Strategy::Roundtrip {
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
        if let Some(end) = account.convergence {
            let state = if end.reached { "reached at" } else { "NOT reached by" };
            lines.push((
                "until",
                format!("{state} iteration {iterations}, whose largest change is {}", number(end.change, 3)),
            ));
        }
        lines.extend(self.verdict.map(|verdict| ("parity", parity_line(&verdict))));
        let args = self.task.args;
        let written = [&args.output, &args.png, &args.gif, &args.stats, &args.trace].into_iter().flatten();
        lines.extend(written.map(|path| ("wrote", path.display().to_string())));
        lines.iter().map(|(label, text)| format!("{label:<9}{}", printable(text))).collect::<Vec<_>>().join("\n")
    }
}

fn parity_line(verdict: &Verdict) -> String {
    let coverage = match verdict.coverage {
        all if all > 1.0 - 1e-9 => "every cell compared".to_owned(),
        part => format!("{} % of the cells compared, in windows on edges and seams", number(100.0 * part, 2)),
    };
    format!(
        "{}: worst error {} of max|f| ({} allowed), at row {} col {}; {coverage}{}",
        if verdict.passed() { "ok" } else { "FAIL" },
        number(verdict.max_error, 2),
        number(verdict.tolerance, 2),
        verdict.row,
        verdict.col,
        if verdict.uncut { "; the leap left the Gaussian's tails uncut, which may add 3e-4" } else { "" }
    )
}

fn profile_table(account: &Account, profile: &Profile) -> String {
    let hardware = match account.device.kind {
        DeviceKind::Cpu => Hardware::Cpu,
        DeviceKind::Software => Hardware::Software,
        DeviceKind::Discrete | DeviceKind::Integrated => Hardware::Gpu,
    };
    // The profile stands without the ceilings, should the device have no room to measure them.
    let ceilings = bench::ceilings(&account.device).ok();
    let advice = profile.advice(hardware, ceilings.as_ref()).map(|advice| format!("\n\n{advice}"));
    let repeated = if account.convergence.is_some() {
        "\n--until ran its last iterations twice, to find the first under the mark."
    } else {
        ""
    };
    profile.table(ceilings.as_ref()).trim_end().to_owned() + repeated + &advice.unwrap_or_default()
}
