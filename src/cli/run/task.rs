//! A run's request, resolved for one field of its input.

use anyhow::Result;

use super::args::RunArgs;
use crate::engine::domain::{Beams, Domain, Quantity};
use crate::engine::request::{Request, Resolution, resolve};
use crate::engine::{Job, Verify};
use crate::format::{Selection, Smoothed};

pub struct Task<'a> {
    pub args: &'a RunArgs,
    pub selection: Selection,
    /// The options that say what one iteration is.
    pub smoothing: Request,
    pub job: Job,
    /// What its values are taken for, and the beams of the result.
    pub quantity: Quantity,
    pub beams: Beams,
    pub smoothed: Smoothed,
    pub notices: Vec<String>,
}

impl<'a> Task<'a> {
    pub fn new(args: &'a RunArgs, request: &Request, selection: Selection, domain: &Domain) -> Result<Self> {
        let Resolution { mut job, beams, skips_last_column, mut notices, .. } = resolve(request, domain)?;
        let (selection, options) =
            (selection.resolved(request, skips_last_column, job.treatment.is_some()), &args.smoothing);
        job.settings.workgroup = options.workgroup;
        job.memory = args.memory_for_file().map(|cap| cap - selection.buffered_bytes());
        job.verify = if options.check { Verify::Within(options.tolerance) } else { Verify::No };
        if options.tolerance.is_some() && !options.check {
            notices.push("--tolerance has no effect without --check".to_owned());
        }
        if options.workgroup.is_some() && !job.settings.strategy.takes_workgroup() {
            notices.push("--workgroup has no effect without --strategy roundtrip, naive or tiled".to_owned());
        }
        let (smoothing, quantity) = (request.spelled_out(&job.settings.program, domain), request.quantity_of(domain));
        let smoothed = Smoothed::of(&job.settings.program, job.iterations, domain);
        Ok(Self { args, selection, smoothing, job, quantity, beams, smoothed, notices })
    }
}
