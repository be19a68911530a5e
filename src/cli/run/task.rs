//! A run's request, resolved for one field of its input.

use anyhow::{Result, ensure};

use super::args::RunArgs;
use crate::engine::domain::{Beams, Domain, Quantity};
use crate::engine::request::{Request, Resolution, resolve};
use crate::engine::{Job, Part, Shape, Verify};
use crate::format::{Reading, Selection, Smoothed, Whole};

pub struct Task<'a> {
    pub args: &'a RunArgs,
    pub selection: Selection,
    /// The options that say what one iteration is.
    pub smoothing: Request,
    pub job: Job,
    /// What the selection is a part of, where the job reads the cells around it.
    whole: Option<Whole>,
    /// What its values are taken for, and the beams of the result.
    pub quantity: Quantity,
    pub beams: Beams,
    pub smoothed: Smoothed,
    pub notices: Vec<String>,
}

impl<'a> Task<'a> {
    /// `domain` is that of the `whole`, if there is one.
    pub fn new(
        args: &'a RunArgs,
        request: &Request,
        selection: Selection,
        domain: &Domain,
        mut whole: Option<Whole>,
    ) -> Result<Self> {
        let Resolution { mut job, beams, skips_last_column, mut notices, .. } = resolve(request, domain)?;
        let (selection, options) = (
            selection.resolved(request, skips_last_column && whole.is_none(), job.treatment.is_some()),
            &args.smoothing,
        );
        job.settings.workgroup = options.workgroup;
        let held_bytes = if whole.as_ref().is_some_and(Whole::is_mosaic) { 2 * room_for_tiles(args) } else { 0 };
        job.memory = args.memory_for_file().map(|cap| cap - selection.buffered_bytes() - held_bytes);
        job.verify = if options.check { Verify::Within(options.tolerance) } else { Verify::No };
        if options.tolerance.is_some() && !options.check {
            notices.push("--tolerance has no effect without --check".to_owned());
        }
        if options.workgroup.is_some() && !job.settings.strategy.takes_workgroup() {
            notices.push("--workgroup has no effect without --strategy roundtrip, naive or tiled".to_owned());
        }
        let (smoothing, quantity) = (request.spelled_out(&job.settings.program, domain), request.quantity_of(domain));
        let smoothed = Smoothed::of(&job, domain);
        if let Some(whole) = &mut whole {
            let Shape { rows, cols } = domain.shape();
            whole.repeat = skips_last_column.then(|| cols - 1);
            let shape = Shape::new(rows, cols - usize::from(skips_last_column));
            ensure!(
                smoothed.blocks.is_none() || whole.own.is_within(shape.whole()),
                "the last column repeats the first meridian, and is in no block of --coarsen; end --window before it"
            );
            job = for_window(&job, shape, whole, &selection)?;
        }
        Ok(Self { args, selection, smoothing, job, whole, quantity, beams, smoothed, notices })
    }

    /// The cells that its job takes.
    pub fn source(&self) -> Result<Reading> {
        match self.whole.as_ref().zip(self.job.window.as_ref()) {
            Some((whole, parts)) => whole.around(&self.selection, parts),
            None => Ok(Reading::new(&self.selection)),
        }
    }
}

/// `job` for the cells of `selection` in a `whole` of `shape`, with a margin that holds the voids around them.
fn for_window(job: &Job, shape: Shape, whole: &Whole, selection: &Selection) -> Result<Job> {
    const FIRST_MARGIN: usize = 32;
    let Some(inpainting) = &job.beyond.inpainting else { return Ok(job.for_window(shape, whole.own, 0)) };
    let mut margin = FIRST_MARGIN.min(inpainting.reach());
    loop {
        let part = job.for_window(shape, whole.own, margin);
        let parts = part.window.as_ref().expect("it is for a window");
        let stored = parts.as_ref().map(Part::stored);
        if margin == inpainting.reach()
            || !inpainting.is_cut_by(&stored, margin, &mut whole.around(selection, parts)?)?
        {
            return Ok(part);
        }
        margin = inpainting.reach().min(4 * margin);
    }
}

/// The bytes that the tiles around one may take, in all its fields. Two such sets are held at a time.
pub fn room_for_tiles(args: &RunArgs) -> u64 {
    const USUAL: u64 = 512 << 20;
    args.memory_for_file().map_or(USUAL, |cap| USUAL.min(cap / 16))
}
