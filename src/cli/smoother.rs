//! The `smoother` command.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::request::{RequestArgs, Takes};
use super::run::progress::Progress;
use super::{Outcome, output};
use crate::engine::array::Array;
use crate::engine::cells::Cells;
use crate::engine::device::{DeviceInfo, DeviceKind, Fallback};
use crate::engine::domain::Domain;
use crate::engine::field::{Field, Pattern, Shape};
use crate::engine::limits::MAX_ITERATIONS;
use crate::engine::request::{Request, resolve};
use crate::engine::run::Observer;
use crate::engine::spans::{self, Span, Work, host_phase};
use crate::engine::team::Alone;
use crate::engine::{Engine, Job, Strategy};
use crate::format::{AtomicFile, wgsl};
use crate::report::profile::Profile;
use crate::report::{bench, classic};

const DETAILS: &str = "\
With --device cpu --strategy naive, the arithmetic is the original's, and so are the files, byte for
byte. Otherwise the last digit may differ; compare with `smooth-tui diff A B --tolerance 2e-4`.

Examples:
  smooth-tui smoother 1000 10 --device cpu --strategy naive
  smooth-tui smoother 1000 10 --device gpu --strategy roundtrip
  smooth-tui smoother 1000 10 --kernel mine.wgsl --profile";

/// The classic smoother mini-app: writes function.txt and smooth-function.txt
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct SmootherArgs {
    /// Cells along each side
    #[arg(value_name = "N")]
    side: u64,

    /// Iterations of the 5×5 stencil
    #[arg(value_name = "ITERS", value_parser = clap::value_parser!(u64).range(..=MAX_ITERATIONS))]
    count: u64,

    #[command(flatten)]
    given: RequestArgs<Self>,

    /// Step with your own kernel; `smooth-tui kernel new` writes one to start from
    #[arg(long, value_name = "FILE.wgsl")]
    kernel: Option<PathBuf>,

    /// Print where the time went, and what to try
    #[arg(long)]
    profile: bool,
}

impl Takes for SmootherArgs {
    fn takes(option: &str) -> bool {
        matches!(option, "device" | "strategy")
    }
}

pub fn main(args: SmootherArgs) -> Result<Outcome> {
    let shape = Shape::checked(args.side, args.side)?;
    let kernel = args.kernel.as_deref().map(wgsl::read_kernel).transpose()?;
    let request = Request { iterations: Some(args.count), kernel, ..args.given.request };
    let job = resolve(&request, &Domain::of_pattern(shape))?.job;
    let mut start_file = AtomicFile::create(Path::new("function.txt"))?;
    let mut result_file = AtomicFile::create(Path::new("smooth-function.txt"))?;

    let mut spans = Vec::new();
    let start = host_phase(&mut spans, "generate", || Pattern::Step.generate(shape))?;
    let mut write_start = || host_phase(&mut spans, "write", || classic::write_lines(start.values(), &mut start_file));
    // Side by side the two are quicker, but each would disturb the other's times.
    let (written, smoothed) = match args.profile {
        true => (write_start(), smooth(&start, &job)),
        false => rayon::join(write_start, || smooth(&start, &job)),
    };
    written?;
    let (mut result, device, computing) = smoothed?;
    classic::zero_unsmoothed_cells(&mut result, job.iterations);
    host_phase(&mut spans, "write", || classic::write_lines(result.values(), &mut result_file))?;

    start_file.commit()?;
    result_file.commit()?;
    if args.profile {
        let mut profile = Profile::default();
        profile.extend(spans.into_iter().chain(computing));
        output::print(format_args!("{device}\n\n{}", profile.report(&device, bench::ceilings(&device).ok().as_ref())))?;
    }
    Ok(Outcome::Done)
}

/// The result, the device that made it, and the work that it took.
fn smooth(start: &Field, job: &Job) -> Result<(Field, DeviceInfo, Vec<Span>)> {
    let (shape, progress) = (start.shape(), Progress::of_one_field(job.iterations));
    let naive_on = (job.settings.strategy == Strategy::Naive).then(|| job.device.resolve(Fallback::Cpu)).transpose()?;
    if let Some(cpu) = naive_on.filter(|device| device.kind == DeviceKind::Cpu) {
        let began = spans::now();
        let result = classic::smooth(start, job.iterations, |done| _ = progress.progress(0, done as f64))?;
        let span = Span {
            calls: job.iterations,
            iterations: job.iterations,
            bytes: 2 * shape.bytes() * job.iterations,
            flops: classic::FLOPS_PER_CELL * shape.cells() as u64 * job.iterations,
            ..Span::since(began, Strategy::Naive.name(), Work::Kernel)
        };
        return Ok((result, cpu, vec![span]));
    }
    let mut result = Field::zeros(shape)?;
    let mut source = Array::new(shape, Cells::of_f32(start.values()), false);
    let mut sink = Array::new(shape, Cells::of_f32_mut(result.values_mut()), false);
    let report = Engine::default().run(job, &mut source, &mut sink, &progress, &Alone)?;
    Ok((result, report.device, report.spans))
}
