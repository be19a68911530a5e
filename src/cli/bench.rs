//! The `bench` command.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;

use super::request::{RequestArgs, Takes};
use super::{Outcome, options, output};
use crate::engine::Strategy;
use crate::engine::device::{DeviceKind, Fallback};
use crate::engine::domain::Domain;
use crate::engine::field::Shape;
use crate::engine::op::Missing;
use crate::engine::request::{Value, resolve};
use crate::format::{AtomicFile, wgsl};
use crate::report::bench::{self, Benchmark, Sweep};

const USUAL_ITERATIONS: u64 = 100;

const ITERATIONS_HELP: &str =
    "Iterations in one sample; a slow strategy is timed on fewer, and the report says so [default: 100]";

const EXAMPLES: &str = "\
Examples:
  smooth-tui bench
  smooth-tui bench --kernel mine.wgsl --png roofline.png
  smooth-tui bench --sweep size,workgroup --png bench.png
  smooth-tui bench --brief --strategy fused,leap --size 16384 -n 1000 --boundary reflect --json";

/// Time the strategies against each other and against this device's ceilings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("iterations", |flag| flag.help(ITERATIONS_HELP)))]
pub struct BenchArgs {
    /// Size of the field of noise [default: 8192 on a discrete GPU, 1024 on a software adapter, else 4096]
    #[arg(long, value_name = "N|WxH")]
    size: Option<Shape>,

    /// The strategies to time, with commas between [default: every rung of the ladder]
    #[arg(long, value_name = "LIST", value_parser = strategy(), value_delimiter = ',')]
    strategy: Vec<Strategy>,

    /// Also time your own kernel, as `custom`; if --strategy is roundtrip alone, with copies at every iteration
    #[arg(long, value_name = "FILE.wgsl")]
    kernel: Option<PathBuf>,

    /// Size of a GPU workgroup, for the roundtrip, naive and tiled kernels
    #[arg(long, value_name = "WxH", value_parser = options::workgroup)]
    workgroup: Option<[u32; 2]>,

    /// Time only the copy kernel and the strategies: no other ceiling, and no CPU beside a GPU
    #[arg(long)]
    brief: bool,

    /// Also vary these, with commas between
    #[arg(long, value_name = "LIST", value_enum, value_delimiter = ',')]
    sweep: Vec<Sweep>,

    /// Draw the sweeps and a roofline; on a GPU, the size sweep unless another is named
    #[arg(long, value_name = "OUT", conflicts_with = "brief")]
    png: Option<PathBuf>,

    /// Print one JSON object in place of the tables
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    given: RequestArgs<Self>,

    /// The part of the cells that is missing, at random, such as 0.3
    #[arg(long, value_name = "FRACTION", default_value_t = 0.0, value_parser = fraction, allow_negative_numbers = true, help_heading = "Smoothing")]
    holes: f64,

    /// Make them land with coasts, and not single cells
    #[arg(long, requires = "holes", help_heading = "Smoothing")]
    land: bool,
}

impl Takes for BenchArgs {
    fn takes(option: &str) -> bool {
        !matches!(option, "until" | "result" | "strategy")
    }
}

fn strategy() -> impl TypedValueParser<Value = Strategy> {
    PossibleValuesParser::new(Strategy::CHOICES.map(Strategy::name)).try_map(|name| Strategy::parse(&name))
}

fn fraction(text: &str) -> Result<f64> {
    text.parse().ok().filter(|part| (0.0..1.0).contains(part)).context("expected a number from 0 to below 1")
}

impl BenchArgs {
    fn benchmark(&self) -> Result<Benchmark> {
        let Self { given: RequestArgs { request, .. }, holes, land, .. } = self;
        ensure!(request.iterations != Some(0), "-n 0 leaves nothing to time");
        if request.missing.unwrap_or_default() != Missing::default() && *holes == 0.0 {
            output::notice("--missing changes nothing without --holes");
        }
        let choice = request.device.clone().unwrap_or_default();
        let kernel = self.kernel.as_deref().map(wgsl::read_kernel).transpose()?;
        let steps = kernel.as_ref().map_or(1, |kernel| kernel.steps);
        let iterations = request.iterations.unwrap_or(USUAL_ITERATIONS.next_multiple_of(steps));
        if let Some(kernel) = &kernel {
            kernel.device(&choice)?;
            kernel.ensure_divides(iterations)?;
        }

        let device = choice.resolve(Fallback::Software)?;
        let on_gpu = device.kind != DeviceKind::Cpu;
        ensure!(on_gpu || self.sweep.is_empty(), "--sweep needs a GPU, and the device is {device}");
        let draws_default_sweep = on_gpu && self.png.is_some() && self.sweep.is_empty();

        let mut strategies = if self.strategy.is_empty() { Strategy::LADDER.to_vec() } else { self.strategy.clone() };
        strategies.sort();
        strategies.dedup();
        let shape = self.size.unwrap_or_else(|| bench::default_shape(&device));
        let domain = Domain::of_pattern(shape);
        let resolution = resolve(request, &domain)?;
        resolution.notices.iter().for_each(output::notice);
        let program = resolution.job.settings.program;
        Ok(Benchmark {
            shape,
            device,
            iterations,
            kernel,
            options: request.spelled_out(&program, &domain).arguments().join(" "),
            program,
            holes: *holes,
            land: *land,
            strategies,
            workgroup: self.workgroup,
            brief: self.brief,
            sweeps: if draws_default_sweep { vec![Sweep::Size] } else { self.sweep.clone() },
        })
    }
}

pub fn main(args: BenchArgs) -> Result<Outcome> {
    let tell_script = |error: &anyhow::Error| {
        if args.json && args.kernel.is_some() {
            output::error_as_json(error);
        }
    };
    let benchmark = args.benchmark().inspect_err(tell_script)?;
    let png = args.png.as_deref().map(AtomicFile::create).transpose()?;

    if cfg!(debug_assertions) {
        output::notice("this is a debug build, which is slow on the CPU; time one made with --release");
    }

    // It has no ticker: a thread that redraws would disturb the CPU's timings.
    let status = ProgressBar::new_spinner();
    let report =
        benchmark.measure(&|subject| status.set_message(format!("timing {}", crate::engine::text::printable(subject))));
    status.finish_and_clear();
    let report = report.inspect_err(tell_script)?;

    if args.json {
        output::print_json(&report.json())?;
    } else {
        output::print(report.table())?;
    }
    if let Some(mut file) = png {
        report.write_png(&mut file)?;
        file.commit()?;
    }
    if report.passed() {
        return Ok(Outcome::Done);
    }
    output::notice("a kernel's result was wrong, so its time means nothing");
    Ok(Outcome::CheckFailed)
}
