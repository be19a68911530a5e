//! The `run` command: the TUI's work without a screen.

mod args;
mod figures;
mod launcher;
mod progress;
mod summary;
mod task;

use std::path::PathBuf;

use anyhow::Result;
pub use args::RunArgs;

use self::{figures::Figures, progress::Progress, summary::Printer, task::Task};
use super::Outcome;
use crate::{
    engine::{self, Engine, ErrorKind, run::Observer, spans::host_phase, team::Team},
    format::{Destination, Output, Reading, Writing},
    report::previews::Previewed,
};

pub fn main(args: RunArgs) -> Result<Outcome> {
    let team = launcher::team(&args)?;
    if team.rank() == 0 {
        return lead(&args, &*team);
    }
    // Rank 0 reports every failure, and the launcher must not end the job before it has.
    let _ = follow(&args, &*team);
    Ok(Outcome::Done)
}

/// The whole command, for a process that is alone or the first of its team.
fn lead(args: &RunArgs, team: &dyn Team) -> Result<Outcome> {
    let mut spans = Vec::new();
    let task = agreed(team, host_phase(&mut spans, "open file", || Task::new(args, team)))?;
    let open_outputs = || Ok((Printer::new(&task)?, task.create_output(team)?, Figures::new(&task)?));
    let (printer, mut output, mut figures) = agreed(team, open_outputs())?;
    if team.size() > 1 {
        let unfinished = agreed(team, output.as_ref().map(Output::shared_path).transpose())?;
        team.broadcast(0, unfinished.map(|path| path.to_string_lossy().into_owned()).unwrap_or_default());
    }
    let progress = Progress::new(&task.job, task.selection.slices());
    task.notices.iter().for_each(|notice| progress.notice(notice.clone()));

    let mut engine = Engine::default();
    let mut source = Reading::new(&task.selection);
    let destination = output.as_mut().map_or(Destination::Nowhere, Destination::Own);
    let mut writing = Writing::new(destination, task.selection.shape(), args.output.as_deref());
    let mut sink = Previewed { sink: &mut writing, preview: figures.after() };
    let mut report = engine.run(&task.job, &mut source, &mut sink, &progress, team)?;
    progress.finish();
    source.notices().into_iter().for_each(|notice| progress.notice(notice));

    host_phase(&mut spans, "write", || writing.finish())?;
    figures.draw(&mut engine, &mut source, &report, &mut spans)?;
    // The profile measures the device's ceilings, which needs its memory.
    drop(engine);
    if let Some(output) = output {
        host_phase(&mut spans, "write", || output.commit())?.into_iter().for_each(|notice| progress.notice(notice));
    }
    figures.commit()?;
    report.spans.extend(spans);
    printer.print(report)
}

/// A later rank's share of the work. It makes the same calls on `team` as [`lead`] does.
fn follow(args: &RunArgs, team: &dyn Team) -> Result<()> {
    let task = agreed(team, Task::new(args, team))?;
    // Meanwhile rank 0 creates the outputs, and then finds the unfinished one's name.
    agreed(team, Ok(()))?;
    agreed(team, Ok(()))?;
    let shared = PathBuf::from(team.broadcast(0, String::new()));
    let destination = match &args.output {
        Some(path) => Destination::Joined { shared: &shared, path, selection: &task.selection, blur: task.blur() },
        None => Destination::Nowhere,
    };
    let mut sink = Writing::new(destination, task.selection.shape(), args.output.as_deref());
    Engine::default().run(&task.job, &mut Reading::new(&task.selection), &mut sink, &(), team)?;
    Ok(())
}

/// See `agree` on [`Team`]. A process that is alone keeps its error as it is.
fn agreed<T>(team: &dyn Team, outcome: Result<T>) -> Result<T> {
    if team.size() == 1 {
        return outcome;
    }
    Ok(team.agree(outcome.map_err(|error| engine::Error::new(ErrorKind::Io, format!("{error:#}"))))?)
}
