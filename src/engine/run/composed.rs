//! A run of a job's iterations and the steps that follow them, as one iteration of one program.

use std::ops::ControlFlow;

use super::call::{Call, Next};
use super::io::Observer;
use super::report::Report;
use crate::engine::stream::Discarded;
use crate::engine::{Beyond, Job, Result, Verify};

pub fn run(mut call: Call, next: Next) -> Result<Report> {
    if call.job.beyond.background.is_none() && !call.job.beyond.has_last_steps() {
        return next(call);
    }
    let mut job = call.job.clone();
    // The program must know its iterations, so a first run finds them.
    let mut convergence = None;
    if job.until.is_some() {
        let trial = Job { beyond: Beyond::default(), verify: Verify::No, ..job.clone() };
        let Call { source, sink, observer, team, .. } = call.with(&trial);
        let report = next(Call { job: &trial, source, sink: &mut Discarded(sink), observer, team })?;
        (job.until, job.iterations, convergence) = (None, report.iterations, report.convergence);
    }
    let (iterations, composed) = (job.iterations, &job.composed());
    let observer = &Counting { observer: call.observer, iterations };
    let report = next(Call { observer, ..call.with(composed) })?;
    let may_be_uncut = job.settings.strategy.may_leap() && composed.settings.program.operator.leap_is_approximate(1);
    Ok(Report {
        iterations,
        first_iterations: iterations,
        convergence,
        cell_updates: report.cell_updates * iterations.max(1) as f64,
        tails_uncut: may_be_uncut,
        ..report
    })
}

/// Tells of the one iteration as the job's own.
struct Counting<'a> {
    observer: &'a dyn Observer,
    iterations: u64,
}

impl Observer for Counting<'_> {
    fn progress(&self, slice: usize, done: f64) -> ControlFlow<()> {
        self.observer.progress(slice, done * self.iterations as f64)
    }

    fn checking(&self) {
        self.observer.checking();
    }

    fn notice(&self, text: String) {
        self.observer.notice(text);
    }
}
