//! What a run prints and records of itself: the summary or JSON, the profile, --stats and --trace.

use std::io::BufWriter;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::args::RunArgs;
use super::task::Task;
use super::work::FileRun;
use crate::cli::{Outcome, output};
use crate::engine::Strategy;
use crate::engine::check::Verdict;
use crate::engine::device::DeviceKind;
use crate::engine::domain::Quantity;
use crate::engine::field::Summary;
use crate::engine::request::Product;
use crate::engine::run::Report;
use crate::engine::spans::{self, Work};
use crate::engine::text::{duration, number, printable};
use crate::format::AtomicFile;
use crate::report::bench;
use crate::report::profile::Profile;
use crate::report::words::{count, x_by_y};

pub struct Printer {
    stats: Option<AtomicFile>,
    trace: Option<AtomicFile>,
}

/// The reports and the profile of one input file.
struct Results<'a> {
    work: &'a FileRun<'a>,
    /// One for each field, and one of them all together.
    fields: Vec<Report>,
    total: Report,
    profile: Profile,
}

impl Printer {
    /// Creates the files, so that a bad path shows before the work.
    pub fn new(args: &RunArgs) -> Result<Self> {
        let create = |path: &Option<std::path::PathBuf>| path.as_deref().map(AtomicFile::create).transpose();
        Ok(Self { stats: create(&args.stats)?, trace: create(&args.trace)? })
    }

    pub fn print(self, work: &FileRun, reports: Vec<Report>) -> Result<Outcome> {
        let (args, results) = (work.args, Results::new(work, reports));
        if let Some(mut file) = self.stats {
            results.profile.write_stats(&mut file)?;
            file.commit()?;
        }
        if let Some(mut file) = self.trace {
            results.profile.write_trace(BufWriter::new(&mut file))?;
            file.commit()?;
        }
        // Standard output holds the array, or the one JSON object, and nothing else.
        let text = if args.json { format!("{:#}", results.json()) } else { results.summary() };
        if args.writes_to_stdout() {
            output::aside(&text)
        } else {
            output::print(text)?
        }
        if args.profile {
            // Measuring the ceilings can fail for lack of memory. The profile is then printed without them.
            let device = &results.total.device;
            let table = results.profile.report(device, bench::ceilings(device).ok().as_ref());
            if args.json || args.writes_to_stdout() {
                output::aside(&table)
            } else {
                output::print(format_args!("\n{table}"))?
            }
        }
        Ok(if results.total.succeeded() { Outcome::Done } else { Outcome::CheckFailed })
    }
}

/// One line for a file, in a run over many files.
pub fn line(work: &FileRun, reports: Vec<Report>) -> String {
    let results = Results::new(work, reports);
    let input = work.tasks[0].selection.dataset().origin().path().map(Path::to_string_lossy);
    if work.args.json {
        let mut object = results.json();
        object["file"] = json!(input);
        object["output"] = json!(work.path.as_deref().map(Path::to_string_lossy));
        return object.to_string();
    }
    let name = work.path.as_deref().map(Path::to_string_lossy).or(input).unwrap_or_default();
    let checks = check_lines(&results.total).into_iter().map(|(label, text)| format!("; {label} {text}"));
    printable(&format!(
        "{name}: {}{}",
        values_line(&work.tasks[0], &results.total.result()),
        checks.collect::<String>()
    ))
}

/// The report of `first` and `later` together.
fn together(first: Report, later: &Report) -> Report {
    let [cells, later_cells] = [&first, later].map(|report| report.result().cells() as f64);
    let both = |(own, other): (Verdict, Verdict)| Verdict {
        coverage: (own.coverage * cells + other.coverage * later_cells) / (cells + later_cells),
        ..own.worse(other)
    };
    Report {
        iterations: first.iterations.max(later.iterations),
        convergence: first
            .convergence
            .into_iter()
            .chain(later.convergence)
            .max_by_key(|end| (!end.reached, end.iterations)),
        results: vec![first.result().merge(later.result())],
        compute: first.compute + later.compute,
        cell_updates: first.cell_updates + later.cell_updates,
        tails_uncut: first.tails_uncut || later.tails_uncut,
        verdict: first.verdict.zip(later.verdict).map(both),
        ..first
    }
}

impl<'a> Results<'a> {
    fn new(work: &'a FileRun<'a>, mut fields: Vec<Report>) -> Self {
        let mut spans: Vec<_> = fields.iter_mut().flat_map(|report| std::mem::take(&mut report.spans)).collect();
        spans.sort_by_key(|span| span.start);
        let mut profile = Profile::for_trace();
        profile.extend(spans);
        Self { work, total: fields[1..].iter().fold(fields[0].clone(), together), fields, profile }
    }

    /// With several fields, the shape is that of the first, and the other figures cover them all.
    fn json(&self) -> Value {
        let tasks = &self.work.tasks;
        let mut object = report_json(&tasks[0], &self.total);
        object["seconds"] = json!({
            "compute": self.total.compute.as_secs_f64(),
            "upload": self.profile.totals(Work::Upload).time.as_secs_f64(),
            "download": self.profile.totals(Work::Download).time.as_secs_f64(),
            "total": spans::now().as_secs_f64(),
        });
        if tasks.len() > 1 || self.work.args.input.choice.field.as_deref() == Some("all") {
            let named = |(task, report): (&Task, &Report)| {
                let mut object = report_json(task, report);
                object["name"] = json!(task.selection.variable().name);
                object
            };
            object["fields"] = tasks.iter().zip(&self.fields).map(named).collect();
            object["kept"] = self.work.kept.iter().map(|own| json!(own.name)).collect();
        }
        object
    }

    fn summary(&self) -> String {
        let (Self { work, total: report, profile, .. }, task) = (self, &self.work.tasks[0]);
        let (selection, iterations) = (&task.selection, report.iterations);
        let file = selection.dataset().origin().name();
        let mut lines = vec![(
            "input",
            match (work.tasks.len(), selection.slices()) {
                (1, 1) => format!("{}, {}", selection.label(0), selection.stored_shape()),
                (1, slices) => format!("{file}, {slices} slices of {}", selection.stored_shape()),
                (fields, _) => {
                    let slices: usize = work.tasks.iter().map(|task| task.selection.slices()).sum();
                    format!("{file}, {fields} fields, {slices} slices in all")
                }
            },
        )];
        if iterations > 0 {
            let (sigma, unit) = task.job.settings.program.width_after(iterations, 4);
            let sigma =
                format!("{} {unit}", x_by_y(sigma)) + &task.job.settings.program.leading_widths_after(iterations, 4);
            let tails = if report.tails_uncut { ", with the tails beyond 4σ left uncut" } else { "" };
            let how = match task.job.settings.kernel() {
                Some(kernel) if task.job.settings.strategy == Strategy::Roundtrip => {
                    format!(" of {}, each a roundtrip", kernel.name)
                }
                Some(kernel) => format!(" of {}", kernel.name),
                None if let Some(name) = &task.job.settings.program.name => {
                    format!(" of {name}, σ {sigma} in all")
                }
                None => format!(", σ {sigma} in all{tails}"),
            };
            lines.push(("smoothed", count(iterations, "iteration") + &how));
        }
        lines.extend(steps_beyond(task));
        if iterations > 0 || !task.job.beyond.is_empty() {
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
        let label = task.smoothed.name().unwrap_or("result");
        for (task, own) in work.tasks.iter().zip(&self.fields) {
            let name =
                if work.tasks.len() > 1 { format!("{}: ", task.selection.variable().label()) } else { String::new() };
            lines.extend(treatment_of(task).map(|text| ("as", format!("{name}{text}"))));
            lines.extend(task.beams.summary().map(|text| ("beam", format!("{name}{text}"))));
            let unit = task.smoothed.derivative.map_or(String::new(), |measure| format!("; {}", measure.per()));
            lines.push((label, name + &values_line(task, &own.result()) + &unit));
        }
        lines.extend(work.kept.iter().map(|own| ("left", format!("{}: {}, not smoothed", own.label(), own.quantity))));
        lines.extend(check_lines(report));
        let args = work.args;
        let written = [&args.output, &args.png, &args.gif, &args.stats, &args.trace].into_iter().flatten();
        lines.extend(written.filter(|path| *path != "-").map(|path| ("wrote", path.display().to_string())));
        lines.iter().map(|(label, text)| format!("{label:<8} {}", printable(text))).collect::<Vec<_>>().join("\n")
    }
}

fn report_json(task: &Task, report: &Report) -> Value {
    let (summary, shape) = (&report.result(), task.selection.stored_shape());
    // JSON has no infinity.
    let finite = |value: f64| value.min(f64::MAX);
    let until = report.convergence.map(|end| json!({"reached": end.reached, "change": finite(end.change)}));
    json!({
        "device": report.device,
        "strategy": report.strategy.name(),
        "rows": shape.rows,
        "cols": shape.cols,
        "slices": task.selection.slices(),
        "coarsened": task.smoothed.blocks.map(|sides| task.selection.shape().in_blocks(sides)).map(|own| json!({"rows": own.rows, "cols": own.cols})),
        "result": task.smoothed.name().unwrap_or("smooth"),
        "quantity": task.quantity.name(),
        "treatment": treatment_of(task),
        "iterations": report.iterations,
        "missing": summary.missing,
        "min": summary.range().map(|(min, _)| min),
        "max": summary.range().map(|(_, max)| max),
        "mean": summary.mean(),
        "seconds": {"compute": report.compute.as_secs_f64()},
        "gcells_per_s": report.gcells_per_s(),
        "equivalent_iterations": report.strategy == Strategy::Leap,
        "tails_uncut": report.tails_uncut,
        "until": until,
        "parity": report.parity_json(),
    })
}

/// A line for each step besides the iterations and the derivative.
fn steps_beyond(task: &Task) -> impl Iterator<Item = (&'static str, String)> {
    let beyond = &task.job.beyond;
    let filled = beyond.inpainting.as_ref().map(|own| match own.limit {
        u64::MAX => ("filled", "every void, first".to_owned()),
        cells => ("filled", format!("voids of up to {}, first", count(cells, "cell"))),
    });
    let background = beyond.background.as_ref().map(|own| {
        let (sigma, unit) = own.width_after(1, 4);
        ("less", format!("a background of σ {} {unit}{}", x_by_y(sigma), own.leading_widths_after(1, 4)))
    });
    let blocks = task.smoothed.blocks.map(|sides| {
        (
            "blocks",
            format!("means of {}×{} cells, which leaves {}", sides.x, sides.y, task.selection.shape().in_blocks(sides)),
        )
    });
    let weights = task.selection.is_weighted().then(|| ("weighted", "each cell by its own weight".to_owned()));
    [filled, weights, background, blocks].into_iter().flatten()
}

/// What was done to a field that is no plain number.
fn treatment_of(task: &Task) -> Option<String> {
    match (&task.job.treatment, &task.quantity) {
        (Some(treatment), _) => Some(treatment.describe()),
        _ if task.job.iterations == 0 && task.job.beyond.is_empty() => None,
        (_, Quantity::Colours) if task.selection.slices() > 1 => Some("colours, channel by channel".into()),
        (_, Quantity::Component(_)) => Some(format!("{}, smoothed by itself", task.quantity)),
        _ => None,
    }
}

/// Directions have no plain mean.
fn values_line(task: &Task, summary: &Summary) -> String {
    let has_mean = !matches!(task.quantity, Quantity::Direction { .. }) || task.job.result == Product::Removed;
    let mean = summary.mean().filter(|_| has_mean).map_or(String::new(), |mean| format!(", mean {}", number(mean, 6)));
    let values = summary.range().map_or("no valid cell".to_owned(), |(min, max)| {
        format!("min {}, max {}{mean}", number(min.into(), 6), number(max.into(), 6))
    });
    if summary.missing > 0 { format!("{values}, {} missing", summary.missing) } else { values }
}

fn check_lines(report: &Report) -> Vec<(&'static str, String)> {
    let until = report.convergence.map(|end| {
        let state = if end.reached { "reached at" } else { "NOT reached by" };
        ("until", format!("{state} iteration {}, whose largest change is {}", report.iterations, number(end.change, 3)))
    });
    until.into_iter().chain(report.parity_lines()).collect()
}
