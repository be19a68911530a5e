//! The `run` command: the TUI's work without a screen.

mod args;
pub mod brief;
mod figures;
mod launcher;
mod many;
pub(super) mod progress;
mod summary;
mod task;
mod tiles;
mod work;

use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use args::RunArgs;

use self::figures::Figures;
use self::progress::Progress;
use self::summary::Printer;
use self::work::{Destination, FileRun};
use super::{Outcome, output};
use crate::engine::run::Observer;
use crate::engine::spans::host_phase;
use crate::engine::team::Team;
use crate::engine::{self, Engine, ErrorKind};
use crate::format::Output;

pub fn main(args: RunArgs) -> Result<Outcome> {
    let outcome = start(&args);
    if args.json && args.smoothing.kernel.is_some() && !args.writes_to_stdout() {
        outcome.as_ref().err().into_iter().for_each(output::error_as_json);
    }
    outcome
}

fn start(args: &RunArgs) -> Result<Outcome> {
    let team = launcher::team(args)?;
    if args.is_of_many() && team.size() == 1 {
        return many::run(args);
    }
    if team.rank() == 0 {
        return lead(args, &*team);
    }
    // Rank 0 reports every failure, and the launcher must not end the job before it has.
    let _ = follow(args, &*team);
    Ok(Outcome::Done)
}

/// The whole command, for a process that is alone or the first of its team.
fn lead(args: &RunArgs, team: &dyn Team) -> Result<Outcome> {
    let mut spans = Vec::new();
    let work = agreed(team, host_phase(&mut spans, "open file", || open(args, team)))?;
    let open_outputs = || Ok((Printer::new(args)?, work.create_output(team)?, Figures::new(&work.tasks[0])?));
    let (printer, mut output, mut figures) = agreed(team, open_outputs())?;
    if team.size() > 1 {
        let unfinished = agreed(team, output.as_ref().map(Output::shared_path).transpose())?;
        team.broadcast(0, unfinished.map(|path| path.to_string_lossy().into_owned()).unwrap_or_default());
        team.broadcast(0, work.command());
        // Meanwhile the others join the output.
        agreed(team, Ok(()))?;
    }

    let progress = Progress::new(1, args.smoothing.given.request.until.is_some());
    let mut engine = Engine::default();
    let destination = output.as_mut().map_or(Destination::Nowhere, Destination::Own);
    let mut reports = work.smooth(&mut engine, None, destination, figures.after(), &progress, team)?;
    // Meanwhile the others close the output.
    agreed(team, Ok(()))?;
    progress.writing();
    figures.draw(&mut engine, &work, &reports[0], &mut spans)?;
    // The profile measures the device's ceilings, which needs its memory.
    drop(engine);
    if let Some(output) = output {
        host_phase(&mut spans, "write", || output.commit())?.into_iter().for_each(|notice| progress.notice(notice));
    }
    figures.commit()?;
    progress.finish();
    reports[0].spans.extend(spans);
    printer.print(&work, reports)
}

/// A later rank's share of the work. It makes the same calls on `team` as [`lead`] does.
fn follow(args: &RunArgs, team: &dyn Team) -> Result<()> {
    let work = agreed(team, open(args, team))?;
    // Meanwhile rank 0 creates the outputs, and then finds the unfinished one's name.
    agreed(team, Ok(()))?;
    agreed(team, Ok(()))?;
    let shared = PathBuf::from(team.broadcast(0, String::new()));
    let mut cells = agreed(team, work.join_output(&shared, team.broadcast(0, String::new())))?;
    let destination = cells.as_mut().map_or(Destination::Nowhere, Destination::Joined);
    work.smooth(&mut Engine::default(), None, destination, None, &Progress::silent(), team)?;
    // On a network's file system, closing is what sends the last rows.
    drop(cells);
    agreed(team, Ok(()))
}

fn open<'a>(args: &'a RunArgs, team: &dyn Team) -> Result<FileRun<'a>> {
    if team.size() > 1 {
        ensure_ranks_can_share(args, team)?;
    }
    args.check_paths()?;
    FileRun::open(args, &args.input.origin(), args.output.clone(), &Default::default())
}

fn ensure_ranks_can_share(args: &RunArgs, team: &dyn Team) -> Result<()> {
    let agreed = team.broadcast(0, args.work());
    ensure!(agreed == args.work(), "the ranks name the same output, but differ in how to make it");
    let given = [("--png", args.png.is_some()), ("--gif", args.gif.is_some())];
    for (flag, is_given) in given {
        ensure!(!is_given, "{flag} does not work across MPI ranks; leave it out, or run one process");
    }
    let reads_stdin = args.input.file.as_deref().is_some_and(|path| path.as_os_str() == "-");
    ensure!(!reads_stdin, "MPI ranks cannot share standard input; name a file");
    ensure!(!args.is_of_many(), "MPI ranks share one file; give each rank files of its own, or run one process");
    Ok(())
}

/// See `agree` on [`Team`]. A process that is alone keeps its error as it is.
fn agreed<T>(team: &dyn Team, outcome: Result<T>) -> Result<T> {
    if team.size() == 1 {
        return outcome;
    }
    Ok(team.agree(outcome.map_err(|error| engine::Error::new(ErrorKind::Io, format!("{error:#}"))))?)
}
