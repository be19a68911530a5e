//! A job with its two ends, on its way through the layers of a run.

use super::io::Observer;
use super::report::Report;
use crate::engine::stream::{Sink, Source};
use crate::engine::team::Team;
use crate::engine::{Job, Result};

pub struct Call<'a> {
    pub job: &'a Job,
    pub source: &'a mut dyn Source,
    pub sink: &'a mut dyn Sink,
    pub observer: &'a dyn Observer,
    pub team: &'a dyn Team,
}

/// The layers within.
pub type Next<'a> = &'a mut dyn FnMut(Call) -> Result<Report>;

/// Does its own share of a job, if that has one, around the [`Next`].
pub type Layer = fn(Call, Next) -> Result<Report>;

impl Call<'_> {
    /// The same ends for another `job`.
    pub fn with<'b>(&'b mut self, job: &'b Job) -> Call<'b> {
        Call { job, source: self.source, sink: self.sink, observer: self.observer, team: self.team }
    }
}
