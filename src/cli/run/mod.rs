//! The `run` command: the TUI's work without a screen.

mod cluster;
mod evidence;
mod figures;
mod progress;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::{evidence::Evidence, figures::Figures, progress::Bar, report::Report};
use super::{
    Outcome,
    input::InputArgs,
    options::{self, SmoothingArgs},
};
use crate::{
    engine::{
        bands::Scratch,
        check::Verdict,
        field::RowSource,
        job::{Account, Job, Runner},
        limits::{self, format_bytes},
        operator::Recipe,
        spans::host_phase,
    },
    format::{self, Output, OutputOptions, Selection},
};

const UNTIL_CAP: u64 = 1_000_000;
/// What `--check` may spend on the reference before it settles for windows.
const CHECK_SECONDS: f64 = 25.0;

const EXAMPLES: &str = "\
Examples:
  smooth-tui run dem.tif --sigma 90m -o smooth.tif
  smooth-tui run sst.nc --field sst --slice all -n 20 --boundary x=wrap -o smooth.nc
  smooth-tui run --pattern noise --size 4096 -n 1000 --check --profile
  smooth-tui run --pattern plate --size 256 --stencil laplace --until 1e-6 --png plate.png
  smooth-tui run mosaic.npy -n 100 --memory 2G -o smooth.npy";

/// Smooth a field without a screen
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    /// Iterations; 0 only converts [default: 1]
    #[arg(short = 'n', long, value_name = "N", value_parser = options::iterations, allow_negative_numbers = true)]
    iterations: Option<u64>,

    /// Write the result as .npy, .csv, .tsv, .txt, .asc, .tif, .nc, .fits or .png
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Allow writing over the input
    #[arg(long)]
    force: bool,

    /// Draw the field before and after
    #[arg(long, value_name = "OUT")]
    png: Option<PathBuf>,

    /// Draw the run as an animation
    #[arg(long, value_name = "OUT")]
    gif: Option<PathBuf>,

    /// Stream the field in bands so as to stay under SIZE, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = options::bytes)]
    memory: Option<u64>,

    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,

    /// Print where the time went, and what to try
    #[arg(long)]
    profile: bool,

    /// Write the totals of each kernel, transfer and host phase as CSV
    #[arg(long, value_name = "OUT.csv")]
    stats: Option<PathBuf>,

    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "OUT.json")]
    trace: Option<PathBuf>,

    #[command(flatten)]
    color: crate::report::color::ColorArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    smoothing: SmoothingArgs,
}

/// A run's options, checked against its input.
struct Task<'a> {
    args: &'a RunArgs,
    selection: Selection,
    recipe: Recipe,
    job: Job,
    notices: Vec<String>,
}

pub fn main(args: RunArgs) -> Result<Outcome> {
    if cluster::is_launched() {
        return cluster::main(&args);
    }
    let mut spans = Vec::new();
    let task = host_phase(&mut spans, "open file", || Task::new(&args))?;
    let mut report = Report::new(&task)?;
    let mut output = task.create_output(false)?;
    let mut figures = Figures::new(&task)?;
    let mut runner = Runner::new(task.job.clone(), task.selection.layers());
    runner.spans = spans;
    let budget = task.streaming_budget(&runner, output.as_ref())?;
    if budget.is_none() {
        runner.prepare(task.selection.shape());
    }
    report.notify(task.notices.clone());

    let bar = Bar::new(&task.job, task.selection.layers());
    for layer in 0..task.selection.layers() {
        let mut work = LayerWork { task: &task, layer, runner: &mut runner, figures: &mut figures, bar: &bar };
        let (account, verdict) = match budget {
            Some(budget) => work.in_bands(output.as_ref(), budget)?,
            None => work.in_memory(output.as_mut())?,
        };
        bar.above(|| report.notify(std::mem::take(&mut runner.notices)));
        report.add(account, verdict);
    }
    drop(bar);
    if let Some(output) = output {
        report.notify(host_phase(&mut runner.spans, "write", || output.commit())?);
    }
    figures.commit()?;
    report.finish(runner.spans)
}

impl<'a> Task<'a> {
    fn new(args: &'a RunArgs) -> Result<Self> {
        args.check_paths()?;
        let (selection, smoothing) = (args.input.select()?, &args.smoothing);
        let (recipe, mut notices) = smoothing.recipe(&selection.geo()?, selection.source().origin().is_pattern())?;
        let iterations = args.iterations.unwrap_or(if smoothing.until.is_some() { UNTIL_CAP } else { 1 });
        let job = Job {
            settings: smoothing.settings(&recipe)?,
            device: smoothing.device.clone(),
            iterations,
            until: smoothing.until,
        };
        if iterations == 0 {
            notices.clear();
        } else if job.settings.operator.free_cells(selection.shape()).shape().cells() == 0 {
            notices.push(
                "the boundary is fixed and every cell is within the radius of an edge, so nothing changes".to_owned(),
            );
        }
        if smoothing.tolerance.is_some() && !smoothing.check {
            notices.push("--tolerance has no effect without --check".to_owned());
        }
        Ok(Self { args, selection, recipe, job, notices })
    }

    fn create_output(&self, shared: bool) -> Result<Option<Output>> {
        let options = OutputOptions { force: self.args.force, command: command_line(), shared };
        self.args.output.as_deref().map(|path| Output::create(path, &self.selection, &options)).transpose()
    }

    /// Whether the input is needed again after the work.
    fn keeps_input(&self) -> bool {
        self.args.smoothing.check || self.args.gif.is_some()
    }

    /// The memory to stream the field under, or `None` to hold it whole.
    fn streaming_budget(&self, runner: &Runner, output: Option<&Output>) -> Result<Option<u64>> {
        let shape = self.selection.shape();
        let needed = (shape.bytes() as f64 * runner.fields_needed(self.keeps_input())) as u64;
        // Some formats are built in memory, beside the result and any input that is kept.
        let held = shape.bytes() * (1 + u64::from(self.keeps_input()));
        let needed = needed.max(held + output.map_or(0, Output::buffered_bytes));
        let available = limits::available_memory();
        // Device memory, where it is the host's, and a leap's edges can double what a run takes.
        if self.args.memory.map_or(needed <= available / 10 * 9, |memory| 2 * needed <= memory.min(available)) {
            return Ok(None);
        }
        let obstacle = if !self.selection.streams() {
            "this file cannot be read in bands, as .npy and TIFF can; convert it, or take a part with --window"
        } else if output.is_some_and(|output| !output.streams()) {
            "only .npy, TIFF and FITS files are written in bands"
        } else if self.args.gif.is_some() {
            "--gif needs the whole field; take a part with --window"
        } else {
            // Beyond this, larger bands gain nothing and leave less for the file cache.
            return Ok(Some(self.args.memory.unwrap_or(8 << 30).min(available / 2)));
        };
        let limit = self.args.memory.map_or(available, |memory| memory.min(available));
        if needed > limit {
            bail!(
                "a {shape} field needs {} of memory and there is {}, but {obstacle}",
                format_bytes(needed),
                format_bytes(limit)
            );
        }
        Ok(None)
    }
}

impl RunArgs {
    /// `-o` has its own check against the input, which `--force` lifts.
    fn check_paths(&self) -> Result<()> {
        let named = [
            ("-o", &self.output),
            ("--png", &self.png),
            ("--gif", &self.gif),
            ("--stats", &self.stats),
            ("--trace", &self.trace),
        ];
        let named: Vec<(&str, &Path)> =
            named.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?))).collect();
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        for (index, &(flag, path)) in named.iter().enumerate() {
            let over_input = self.input.file.as_deref().is_some_and(|input| format::is_same_file(input, path));
            ensure!(
                flag == "-o" || self.force || !over_input,
                "{flag} {} is the input; add --force to write over it",
                path.display()
            );
            let other_kind = path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case(&flag[2..]));
            ensure!(
                !(matches!(flag, "--png" | "--gif") && other_kind),
                "{flag} {}: the name must end in .{}",
                path.display(),
                &flag[2..]
            );
            if let Some((other, _)) = named[..index].iter().find(|(_, other)| absolute(other) == absolute(path)) {
                bail!("{other} and {flag} both name {}", path.display());
            }
        }
        Ok(())
    }
}

/// The work on one layer of the input.
struct LayerWork<'a, 't> {
    task: &'a Task<'t>,
    layer: usize,
    runner: &'a mut Runner,
    figures: &'a mut Figures<'t>,
    bar: &'a Bar,
}

impl LayerWork<'_, '_> {
    fn in_memory(&mut self, output: Option<&mut Output>) -> Result<(Account, Option<Verdict>)> {
        let Self { task, layer, runner, figures, bar } = self;
        let read = host_phase(&mut runner.spans, "read", || task.selection.read(*layer))?;
        runner.notices.extend(read.notices);
        let before = figures.preview(*layer, &read.field);
        let smoothed = runner.smooth(read.field, task.keeps_input(), &bar.of_layer(*layer))?;
        let (result, mut account) = (&smoothed.result, smoothed.account);
        if let Some(output) = output {
            host_phase(&mut runner.spans, "write", || output.write(*layer, result))?;
        }
        if let Some((before, after)) = before.zip(figures.preview(*layer, result)) {
            host_phase(&mut runner.spans, "figure", || figures.draw(&before, &after, &account))?;
        }
        let Some(input) = smoothed.input else { return Ok((account, None)) };
        account.check.tolerance = task.args.smoothing.tolerance;
        let verdict = task.args.smoothing.check.then(|| {
            bar.checking();
            let windows = account.check.windows(&account.seams, CHECK_SECONDS / task.selection.layers() as f64);
            host_phase(&mut runner.spans, "check", || {
                account.check.run(&windows, |part| Ok(input.crop(part)), |part| Ok(result.crop(part)))
            })
        });
        if *layer == 0 && task.args.gif.is_some() {
            host_phase(&mut runner.spans, "animation", || figures.animate(input, &account))?;
        }
        Ok((account, verdict.transpose()?))
    }

    fn in_bands(&mut self, output: Option<&Output>, budget: u64) -> Result<(Account, Option<Verdict>)> {
        let Self { task, layer, runner, figures, bar } = self;
        let mut source = task.selection.rows(*layer);
        let sink = output.map(|output| output.sink(*layer)).transpose()?;
        // The system's temporary folder is often small, or is memory itself.
        let beside_output = task.args.output.as_deref().map(std::path::absolute).transpose().context("-o")?;
        let folder = beside_output.and_then(|path| Some(path.parent()?.to_owned())).unwrap_or_else(std::env::temp_dir);
        let scratch = Scratch::Folder(folder);
        let mut evidence = Evidence::new(source.shape(), sink, task.args.smoothing.check, figures.pixels(*layer));
        evidence.keep_copy(&scratch)?;
        let mut account = runner.stream(&mut source, &mut evidence, budget, scratch, &bar.of_layer(*layer))?;
        runner.notices.extend(source.notices());
        if let Some(after) = evidence.preview() {
            let before = Evidence::preview_of(&mut source, after.shape())?;
            host_phase(&mut runner.spans, "figure", || figures.draw(&before, &after, &account))?;
        }
        account.check.tolerance = task.args.smoothing.tolerance;
        let verdict = task.args.smoothing.check.then(|| {
            bar.checking();
            let seconds = CHECK_SECONDS / task.selection.layers() as f64;
            host_phase(&mut runner.spans, "check", || evidence.verdict(&account.check, &mut source, seconds, budget))
        });
        Ok((account, verdict.transpose()?))
    }
}

/// This process's command, quoted for a shell.
fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let quoted = arguments.map(|argument| shlex::try_quote(&argument).map_or_else(|_| argument.clone(), Into::into));
    std::iter::once("smooth-tui".to_owned()).chain(quoted).collect::<Vec<_>>().join(" ")
}
