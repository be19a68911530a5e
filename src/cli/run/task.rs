//! A run's options, checked against one field of its input and turned into a job.

use anyhow::Result;

use super::args::RunArgs;
use crate::{
    cli::dimensions::Dimensions,
    engine::{
        Job, Verify,
        op::{Boundary, Recipe},
    },
    format::{Blur, Selection},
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
    /// `deepest` are the dimensions of the input's field that has the most.
    pub fn new(args: &'a RunArgs, selection: Selection, deepest: &Dimensions) -> Result<Self> {
        let smoothing = &args.smoothing;
        let dimensions = Dimensions::of(&selection).beside(deepest);
        // A conversion keeps every column.
        let along_rows =
            |(recipe, _): &(Recipe, _)| if args.iterations == Some(0) { Boundary::Reflect } else { recipe.boundary.x };
        let (selection, (recipe, mut notices)) =
            selection.tuned(|own| smoothing.recipe(own, &dimensions), along_rows)?;
        let settings = smoothing.settings(&recipe)?;
        let one_dispatch = settings.kernel.as_ref().map_or(1, |kernel| kernel.steps);
        let job = Job {
            settings,
            device: smoothing.device.clone(),
            iterations: args.iterations.unwrap_or(if smoothing.until.is_some() { UNTIL_CAP } else { one_dispatch }),
            until: smoothing.until,
            memory: args.memory_for_file().map(|cap| cap - selection.buffered_bytes()),
            verify: if smoothing.check { Verify::Within(smoothing.tolerance) } else { Verify::No },
        };
        if job.iterations == 0 {
            notices.clear();
        } else if job.settings.operator.holds_every_cell(selection.shape()) {
            let notice = "the boundary is fixed and every cell is within the radius of an edge, so nothing changes";
            notices.push(notice.to_owned());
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
}
