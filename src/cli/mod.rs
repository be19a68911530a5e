//! The command line: arguments, and one module per subcommand.

mod bench;
mod diff;
mod info;
mod input;
mod options;
mod output;
mod smoother;
mod tui;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// How a command that met no error ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    CheckFailed,
}

#[derive(Parser)]
#[command(name = "smooth-tui", version, about, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    tui: tui::TuiArgs,
}

#[derive(Subcommand)]
enum Command {
    Info(info::InfoArgs),
    Diff(diff::DiffArgs),
    Bench(bench::BenchArgs),
    Smoother(smoother::SmootherArgs),
}

fn dispatch(cli: Cli) -> Result<Outcome> {
    match cli.command {
        None => tui::main(cli.tui),
        Some(Command::Info(args)) => info::main(args),
        Some(Command::Diff(args)) => diff::main(args),
        Some(Command::Bench(args)) => bench::main(args),
        Some(Command::Smoother(args)) => smoother::main(args),
    }
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    crate::spans::now();
    match dispatch(Cli::parse()) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::CheckFailed) => ExitCode::from(1),
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}
