//! A slice that goes from the source's own memory to the CPU's session, and from there into the sink's.

use super::io::Io;
use super::report::Smoothed;
use crate::engine::contain::locked;
use crate::engine::{FieldTraits, Job, Normalization, Result, Session, Summary};

/// What a lent slice holds.
#[derive(Clone, Copy)]
pub struct Lent {
    summary: Summary,
    pub traits: FieldTraits,
}

impl Lent {
    /// `None` where the job, the source or the sink needs the slice in a copy.
    pub fn survey(job: &Job, io: &Io, slice: usize) -> Option<Self> {
        if !job.is_plain() {
            return None;
        }
        locked(&io.sink).room(slice..slice + 1)?.into_f32()?;
        let source = locked(&io.source);
        let cells = source.lend(slice..slice + 1)?.as_f32()?;
        let summary = io.scan(cells);
        // Reading turns infinite cells into missing ones.
        let is_usable =
            summary.magnitude().is_finite() && Normalization::new(&summary, &job.settings.program).scale == 1.0;
        is_usable.then(|| Self { summary, traits: FieldTraits::of(cells, &summary) })
    }

    pub fn smooth(self, job: &Job, io: &Io, session: &mut Session, slice: usize) -> Result<Smoothed> {
        const SURVEYED: &str = "both ends lent their memory to the survey";
        session.configure(job.settings_for_pass(job.iterations, self.traits));
        let (source, mut sink) = (locked(&io.source), locked(&io.sink));
        let (cells, room) = source.lend(slice..slice + 1).zip(sink.room(slice..slice + 1)).expect(SURVEYED);
        let (cells, room) = cells.as_f32().zip(room.into_f32()).expect(SURVEYED);
        session.load_cells(io.shape, cells, self.summary)?;
        io.advance(session, job.iterations, None, |done| (slice, done as f64))?;
        let result = session.deliver(room)?;
        io.collect(session)?;
        let (iterations, effort) = (job.iterations, session.effort());
        Ok(Smoothed { iterations, convergence: None, effort, input: self.summary, result, verdict: None })
    }
}
