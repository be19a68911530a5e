//! The `kernel` command, and the kernels to start from.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use super::{Outcome, output};

const EXAMPLES: &str = "\
Examples:
  smooth-tui kernel new mine.wgsl                  a kernel that only copies
  smooth-tui --kernel mine.wgsl                    watch each version that you save be judged
  smooth-tui kernel new bug.wgsl --from short-halo
  smooth-tui run --kernel bug.wgsl --check         see what parity makes of a fault";

/// Write a WGSL kernel to start from, for --kernel
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = false)]
pub struct KernelArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a kernel, never over a file
    New {
        #[arg(value_name = "FILE.wgsl")]
        file: PathBuf,

        /// The kernel to start from
        #[arg(long, value_name = "NAME", value_enum, default_value_t)]
        from: Starter,
    },
    /// List the kernels to start from
    List,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Starter {
    /// Only copies, and says what to do next
    #[default]
    Blank,
    /// One invocation a cell, which fetches all its neighbours
    Naive,
    /// Two separable passes through workgroup memory
    Tiled,
    /// Two iterations a dispatch in registers, with CELLS and STEPS; faster than tiled
    Fused,
    /// Planted fault: tiled, with a missing barrier
    NoBarrier,
    /// Planted fault: tiled, with a halo one short
    ShortHalo,
    /// Planted fault: naive, with rows and columns swapped
    Swapped,
    /// Planted fault: naive, with no bounds check
    NoBounds,
    /// An edge-preserving diffusion, to be run with parity off
    PeronaMalik,
}

macro_rules! starter {
    ($name:literal) => {
        include_str!(concat!("../../shaders/starters/", $name, ".wgsl")).replace("\r\n", "\n")
    };
}

impl Starter {
    fn source(self) -> String {
        let planted = |sound: String, right: &str, wrong: &str| {
            debug_assert_eq!(sound.matches(right).count(), 1);
            let task = "// One fault has been planted in this kernel. See what parity says of it, and then mend it.";
            format!("{task}\n//\n{}", sound.replace(right, wrong))
        };
        let barrier = "    // Each invocation reads what others wrote. All must get here, so none may return before.\n    \
                       workgroupBarrier();\n\n";
        let bounds = "    // The last workgroups hang over the edge.\n    \
                      if row >= params.rows || col >= params.cols {\n        return;\n    }\n";
        match self {
            Self::Blank => starter!("blank"),
            Self::Naive => starter!("naive"),
            Self::Tiled => starter!("tiled"),
            Self::Fused => starter!("fused"),
            Self::NoBarrier => planted(starter!("tiled"), barrier, ""),
            Self::ShortHalo => planted(starter!("tiled"), "y < TILE + 2u * r;", "y < TILE + 2u * r - 1u;"),
            Self::Swapped => planted(
                starter!("naive"),
                "(row + j - r) * params.cols + (col + i - r)",
                "(col + i - r) * params.cols + (row + j - r)",
            ),
            Self::NoBounds => planted(starter!("naive"), bounds, ""),
            Self::PeronaMalik => starter!("perona-malik"),
        }
    }
}

pub fn main(args: KernelArgs) -> Result<Outcome> {
    match args.action {
        Action::New { file, from } => {
            let written = File::create_new(&file).and_then(|mut new| {
                new.write_all(from.source().as_bytes()).inspect_err(|_| drop(std::fs::remove_file(&file)))
            });
            if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
                bail!("{} exists, and is left as it is; choose another name", file.display());
            }
            written.with_context(|| format!("cannot write {}", file.display()))?;
            let name = file.to_string_lossy();
            let quoted = shlex::try_quote(&name).unwrap_or(name.clone());
            output::notice(format_args!("wrote {name}; edit it beside `smooth-tui --kernel {quoted}`"));
        }
        Action::List => {
            for starter in Starter::value_variants().iter().filter_map(ValueEnum::to_possible_value) {
                let about = starter.get_help().map(ToString::to_string).unwrap_or_default();
                output::print(format_args!("{:<14}{about}", starter.get_name()))?;
            }
        }
    }
    Ok(Outcome::Done)
}
