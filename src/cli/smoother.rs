//! The `smoother` command.

use std::path::Path;

use anyhow::Result;

use super::{Outcome, output};
use crate::{
    engine::{
        Engine, Job, Settings, Strategy,
        device::{DeviceChoice, DeviceKind, Fallback},
        field::{Field, Pattern, Shape},
        limits::MAX_ITERATIONS,
        operator::{Boundary, Operator},
        run::Observer,
        stream::Cells,
        team::Alone,
    },
    format::AtomicFile,
    report::classic,
};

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
    if args.strategy == Strategy::Naive && args.device.resolve(Fallback::Cpu)?.kind == DeviceKind::Cpu {
        return classic::smooth(start, args.iterations);
    }
    let settings = Settings::new(Operator::standard(Boundary::Fixed), args.strategy);
    let job = Job::new(settings, args.device.clone(), args.iterations);
    let shape = start.shape();
    let mut result = Field::zeros(shape)?;
    let mut source = Cells { shape, values: start.values() };
    let mut sink = Cells { shape, values: result.values_mut() };
    Engine::default().run(&job, &mut source, &mut sink, &Notices, &Alone)?;
    Ok(result)
}

struct Notices;

impl Observer for Notices {
    fn notice(&self, text: String) {
        output::notice(text);
    }
}
