//! The `smoother` command.

use std::{borrow::Cow, path::Path};

use anyhow::Result;

use super::Outcome;
use crate::{
    engine::{
        Engine, Settings, Strategy,
        device::{self, DeviceChoice, DeviceKind, Fallback},
        field::{Field, Pattern, Shape},
        limits::MAX_ITERATIONS,
        operator::{Boundary, Operator},
    },
    format::AtomicFile,
    report::classic,
};

/// Cell updates that a CPU gets through while a GPU would still be starting.
const SMALL_JOB: f64 = 2e9;

const DETAILS: &str = "\
With --device cpu --strategy naive, the arithmetic is the original's, and so are the files, byte for
byte. Otherwise the last digit may differ; compare with `smooth-tui diff A B --tolerance 2e-4`.

Examples:
  smooth-tui smoother 1000 10 --device cpu --strategy naive
  smooth-tui smoother 1000 10 --device gpu --strategy roundtrip";

/// The classic smoother mini-app: writes function.txt and smooth-function.txt
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct SmootherArgs {
    /// Cells along each side
    #[arg(value_name = "N")]
    side: u64,

    /// Iterations of the 5×5 stencil
    #[arg(value_name = "ITERS", value_parser = clap::value_parser!(u64).range(..=MAX_ITERATIONS))]
    iterations: u64,

    /// auto, cpu, gpu, or an index or a name from `smooth-tui devices`
    #[arg(long, default_value_t)]
    device: DeviceChoice,

    /// How iterations are computed
    #[arg(long, value_enum, default_value_t)]
    strategy: Strategy,
}

pub fn main(args: SmootherArgs) -> Result<Outcome> {
    let shape = Shape::checked(args.side, args.side)?;
    let mut start_file = AtomicFile::create(Path::new("function.txt"))?;
    let mut result_file = AtomicFile::create(Path::new("smooth-function.txt"))?;

    let start = Pattern::Step.generate(shape)?;
    let (written, result) =
        rayon::join(|| classic::write_lines(start.values(), &mut start_file), || smooth(&start, &args));
    written?;
    let mut result = result?;
    classic::zero_unsmoothed_cells(&mut result, args.iterations);
    classic::write_lines(result.values(), &mut result_file)?;

    start_file.commit()?;
    result_file.commit()?;
    Ok(Outcome::Done)
}

fn smooth(start: &Field, args: &SmootherArgs) -> Result<Field> {
    let small = start.shape().cells() as f64 * (args.iterations as f64) < SMALL_JOB;
    let choice = if args.device == DeviceChoice::Auto && small { &DeviceChoice::Cpu } else { &args.device };
    let device = choice.resolve(Fallback::Cpu)?;
    if device.kind == DeviceKind::Cpu && args.strategy == Strategy::Naive {
        return classic::smooth(start, args.iterations);
    }
    let settings = Settings::new(Operator::standard(Boundary::Fixed), args.strategy);
    let mut engine = Engine::new(device::open_device(&device)?, settings);
    engine.load(Cow::Borrowed(start))?;
    engine.advance(args.iterations)?;
    engine.take_field()
}
