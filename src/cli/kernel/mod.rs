//! The `kernel` command: writing a kernel to start from, and marking those that were handed in.

mod check;
mod starters;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use self::starters::Starter;
use super::{Outcome, output};
use crate::format::AtomicFile;

const EXAMPLES: &str = "\
Examples:
  smooth-tui kernel new mine.wgsl                  a kernel that only copies
  smooth-tui --kernel mine.wgsl                    watch each version that you save be judged
  smooth-tui kernel new bug.wgsl --from short-halo
  smooth-tui run --kernel bug.wgsl --check         see what parity makes of a fault
  smooth-tui kernel check handed-in/*.wgsl         mark a class's kernels";

/// Write a WGSL kernel to start from, for --kernel, or mark kernels
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = false)]
pub struct KernelArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a kernel to start from
    New {
        /// `-` is standard output
        #[arg(value_name = "FILE.wgsl")]
        file: PathBuf,

        /// The kernel to start from
        #[arg(long, value_name = "NAME", value_enum, default_value_t)]
        from: Starter,

        /// Replace the file, if there is one
        #[arg(long)]
        force: bool,
    },
    /// List the kernels to start from
    List,
    Check(Box<check::CheckArgs>),
}

pub fn main(args: KernelArgs) -> Result<Outcome> {
    match args.action {
        Action::New { file, from, .. } if file == Path::new("-") => output::print(from.source().trim_end())?,
        Action::New { file, from, force } => {
            write(&file, &from.source(), force)?;
            let name = file.to_string_lossy();
            let quoted = shlex::try_quote(&name).unwrap_or(name.clone());
            output::notice(format_args!(
                "wrote {name}; edit it beside `smooth-tui --kernel {quoted}{}`",
                from.options()
            ));
        }
        Action::List => {
            for starter in Starter::value_variants().iter().filter_map(ValueEnum::to_possible_value) {
                let about = starter.get_help().map(ToString::to_string).unwrap_or_default();
                output::print(format_args!("{:<14}{about}", starter.get_name()))?;
            }
        }
        Action::Check(args) => return check::main(&args),
    }
    Ok(Outcome::Done)
}

fn write(path: &Path, source: &str, may_replace: bool) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    if may_replace {
        // A screen that watches the file must never see half of it.
        let mut file = AtomicFile::create(path)?;
        file.write_all(source.as_bytes()).with_context(cannot_write)?;
        return file.commit();
    }
    let written = File::create_new(path)
        .and_then(|mut new| new.write_all(source.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path))));
    if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
        bail!("{} exists, and is left as it is; choose another name, or replace it with --force", path.display());
    }
    written.with_context(cannot_write)
}
