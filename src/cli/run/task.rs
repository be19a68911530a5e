//! A run's options, checked against its input and turned into a job.

use anyhow::{Result, ensure};

use super::args::{RunArgs, command_line};
use crate::{
    engine::{Job, Verify, operator::Recipe, team::Team},
    format::{Blur, Output, OutputOptions, Selection},
};

/// The iterations that `--until` may take where `-n` does not say.
const UNTIL_CAP: u64 = 1_000_000;

pub struct Task<'a> {
    pub args: &'a RunArgs,
    pub selection: Selection,
    pub recipe: Recipe,
    pub job: Job,
    pub notices: Vec<String>,
}

impl<'a> Task<'a> {
    pub fn new(args: &'a RunArgs, team: &dyn Team) -> Result<Self> {
        if team.size() > 1 {
            ensure_ranks_can_share(args, team)?;
        }
        args.check_paths()?;
        let mut selection = args.input.select()?;
        if let Some(cap) = args.memory {
            selection = selection.with_room(cap / 4, std::env::temp_dir());
        }
        let smoothing = &args.smoothing;
        let (recipe, mut notices) = smoothing.recipe(&selection.geo()?, selection.dataset().origin().is_pattern())?;
        let settings = smoothing.settings(&recipe)?;
        let one_dispatch = settings.kernel.as_ref().map_or(1, |kernel| kernel.steps);
        let job = Job {
            settings,
            device: smoothing.device.clone(),
            iterations: args.iterations.unwrap_or(if smoothing.until.is_some() { UNTIL_CAP } else { one_dispatch }),
            until: smoothing.until,
            memory: args.memory.map(|cap| cap - selection.buffered_bytes()),
            verify: if smoothing.check { Verify::Within(smoothing.tolerance) } else { Verify::No },
        };
        if job.iterations == 0 {
            notices.clear();
        } else if job.settings.operator.free_cells(selection.shape()).shape().cells() == 0 {
            let notice = "the boundary is fixed and every cell is within the radius of an edge, so nothing changes";
            notices.push(notice.to_owned());
        }
        if job.iterations > 0 {
            selection = selection.bounded_by(recipe.boundary.x)?;
        }
        if smoothing.tolerance.is_some() && !smoothing.check {
            notices.push("--tolerance has no effect without --check".to_owned());
        }
        if smoothing.workgroup.is_some() && !smoothing.strategy.takes_workgroup() {
            notices.push("--workgroup has no effect without --strategy roundtrip, naive or tiled".to_owned());
        }
        Ok(Self { args, selection, recipe, job, notices })
    }

    pub fn blur(&self) -> Blur {
        match self.job.until {
            Some(_) => Blur::Other,
            None if self.job.settings.kernel.is_some() && self.job.iterations > 0 => Blur::Other,
            None => Blur::of(&self.job.settings.operator, self.job.iterations),
        }
    }

    /// With a team of several, the others can join it.
    pub fn create_output(&self, team: &dyn Team) -> Result<Option<Output>> {
        let Some(path) = &self.args.output else { return Ok(None) };
        let shared = team.size() > 1;
        let options = OutputOptions { force: self.args.force, command: command_line(), shared, blur: self.blur() };
        let output = Output::create(path, &self.selection, &options)?;
        ensure!(output.streams() || !shared, "MPI ranks write only .npy, TIFF and FITS files");
        Ok(Some(output))
    }
}

fn ensure_ranks_can_share(args: &RunArgs, team: &dyn Team) -> Result<()> {
    let agreed = team.broadcast(0, args.work());
    ensure!(agreed == args.work(), "the ranks name the same output, but differ in how to make it");
    let given = [("--png", args.png.is_some()), ("--gif", args.gif.is_some()), ("--memory", args.memory.is_some())];
    for (flag, is_given) in given {
        ensure!(!is_given, "{flag} does not work across MPI ranks; leave it out, or run one process");
    }
    let reads_stdin = args.input.file.as_deref().is_some_and(|path| path.as_os_str() == "-");
    ensure!(!reads_stdin, "MPI ranks cannot share standard input; name a file");
    Ok(())
}
