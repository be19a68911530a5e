//! The command line: arguments, and one module per subcommand.

mod bench;
mod devices;
mod diff;

mod info;
mod input;
mod invocation;
mod kernel;
mod manual;
mod options;
mod output;
mod quiet;
mod request;
mod run;
mod smoother;
mod tui;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};

pub use self::output::Outcome;

const EXAMPLES: &str = "\
Examples:
  smooth-tui                                  watch a landscape melt; ? lists the keys
  smooth-tui dem.tif --sigma 2                choose a smoothing of your own raster by eye
  smooth-tui run dem.tif -n 100 -o out.tif    do it in a script
  smooth-tui kernel new mine.wgsl             write a GPU kernel, and then try --kernel mine.wgsl
  smooth-tui bench                            see what this machine can do

Exit status: 0 done, 1 a check failed, 2 an error.";

#[derive(Parser)]
#[command(name = "smooth-tui", version, about, long_about = None, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    tui: tui::TuiArgs,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::RunArgs>),
    Info(info::InfoArgs),
    Diff(diff::DiffArgs),
    Devices(devices::DevicesArgs),
    Bench(bench::BenchArgs),
    Kernel(kernel::KernelArgs),
    Smoother(smoother::SmootherArgs),
    /// Print completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

fn dispatch(cli: Cli) -> Result<Outcome> {
    // The TUI keeps all of standard error off its screen by itself.
    let Some(command) = cli.command else { return tui::main(cli.tui) };
    quiet::hide_driver_messages();
    match command {
        Command::Run(args) => run::main(*args),
        Command::Info(args) => info::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Devices(args) => devices::main(args),
        Command::Bench(args) => bench::main(args),
        Command::Kernel(args) => kernel::main(args),
        Command::Smoother(args) => smoother::main(args),
        Command::Completions { shell } => manual::completions(Cli::command(), shell),
        Command::Man => manual::man(Cli::command()),
    }
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    run_command(std::env::args_os().collect()).into()
}

/// Returns the exit status. A process runs one command, and then ends.
pub fn run_command(arguments: Vec<OsString>) -> u8 {
    invocation::remember(arguments);
    // This starts the clock of the spans.
    crate::engine::spans::now();
    quiet::hide_caught_panics();
    crate::format::survive_memory_limit(2);
    let outcome = match Cli::try_parse_from(invocation::arguments()) {
        Ok(cli) => dispatch(cli),
        Err(help) if matches!(help.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => {
            brief_help().unwrap_or(help).exit()
        }
        Err(mistake) => Err(anyhow!(one_line(&mistake))),
    };
    match outcome {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::CheckFailed) => 1,
        Err(error) => {
            output::error(&error);
            2
        }
    }
}

/// What `-h` prints, if that is how help was asked for.
fn brief_help() -> Option<clap::Error> {
    let arguments = invocation::arguments();
    if !arguments.iter().any(|argument| argument == "-h") {
        return None;
    }
    Cli::command().mut_subcommand("run", run::brief::abridged).try_get_matches_from(arguments).err()
}

/// clap's message and tips, without its usage text.
fn one_line(mistake: &clap::Error) -> String {
    if let Some(option) = option_of_run(mistake) {
        return format!("{option} is an option of `smooth-tui run`, which works without a screen");
    }
    let text = mistake.render().to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let said = paragraphs.filter(|paragraph| !paragraph.starts_with("Usage:") && !paragraph.starts_with("For more"));
    said.map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; ")
}

/// The option that was refused, if the TUI was given one of `run`'s.
fn option_of_run(mistake: &clap::Error) -> Option<String> {
    if mistake.kind() != ErrorKind::UnknownArgument {
        return None;
    }
    let given = mistake.get(ContextKind::InvalidArg)?.to_string();
    let command = Cli::command();
    let in_tui = invocation::arguments().get(1).is_some_and(|first| command.find_subcommand(first).is_none());
    let spellings = |option: &clap::Arg| {
        [option.get_long().map(|long| format!("--{long}")), option.get_short().map(|short| format!("-{short}"))]
    };
    let known =
        command.find_subcommand("run")?.get_arguments().flat_map(spellings).flatten().any(|spelling| spelling == given);
    (in_tui && known).then_some(given)
}

/// Parses `text` as the value of every option that has a parser of our own.
#[cfg(fuzzing)]
pub fn fuzz_options(text: &str) {
    use crate::engine::domain::Domain;
    use crate::engine::field::{Shape, Window};
    use crate::engine::request::{Given, OPTIONS, Request, resolve};
    use crate::format::SliceChoice;
    use crate::report::color::GivenRange;
    let _ = (options::workgroup(text), options::bytes(text), text.parse::<GivenRange>());
    let _ = (text.parse::<Shape>(), text.parse::<Window>(), text.parse::<SliceChoice>());
    for option in OPTIONS {
        let mut request = Request::default();
        if request.set(option.name, &Given::Text(text.into())).is_ok() {
            let _ = resolve(&request, &Domain::of_shape(Shape::new(8, 8)));
        }
    }
}
