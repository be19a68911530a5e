//! A run's request, resolved for one field of its input.

use anyhow::Result;

use super::args::RunArgs;
use crate::engine::domain::{Beams, Domain, Quantity};
use crate::engine::request::{Request, Resolution, resolve};
use crate::engine::{Job, Shape, Verify};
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
        let smoothed = Smoothed::of(&job.settings.program, job.iterations, domain);
        if let Some(whole) = &mut whole {
            let Shape { rows, cols } = domain.shape();
            whole.repeat = skips_last_column.then(|| cols - 1);
            job = job.for_window(Shape::new(rows, cols - usize::from(skips_last_column)), whole.own);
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

/// The bytes that the tiles around one may take, in all its fields. Two such sets are held at a time.
pub fn room_for_tiles(args: &RunArgs) -> u64 {
    const USUAL: u64 = 512 << 20;
    args.memory_for_file().map_or(USUAL, |cap| USUAL.min(cap / 16))
}
