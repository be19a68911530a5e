//! A run's source, sink and observer, shared between threads and timed.

use std::ops::ControlFlow;
use std::sync::Mutex;

use crate::engine::contain::locked;
use crate::engine::request::Product;
use crate::engine::session::Moment;
use crate::engine::stream::{Sink, Source};
use crate::engine::{Error, Field, FieldTraits, Job, Result, Session, Shape, Span, Summary, Window, Work, spans};

/// Receives a run's progress and notices.
pub trait Observer: Sync {
    /// Told the iterations done on `slice`, which are fractional when it goes in bands. It may cancel the run.
    fn progress(&self, _slice: usize, _iterations: f64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The comparison of a whole slice with the reference begins.
    fn checking(&self) {}

    /// Something that the user should know. The same may be said again.
    fn notice(&self, _text: String) {}
}

impl Observer for () {}

pub struct Io<'a> {
    pub shape: Shape,
    pub slices: usize,
    pub source: Mutex<&'a mut dyn Source>,
    pub sink: Mutex<&'a mut dyn Sink>,
    pub observer: &'a dyn Observer,
    pub spans: Mutex<Vec<Span>>,
}

impl<'a> Io<'a> {
    pub fn new(source: &'a mut dyn Source, sink: &'a mut dyn Sink, observer: &'a dyn Observer) -> Self {
        Self {
            shape: source.shape(),
            slices: source.slices(),
            source: Mutex::new(source),
            sink: Mutex::new(sink),
            observer,
            spans: Mutex::default(),
        }
    }

    /// Runs `work`, and records it as a phase on the host.
    pub fn phase<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = spans::now();
        let result = work();
        locked(&self.spans).push(Span::since(start, name, Work::Host));
        result
    }

    pub fn read_rows(&self, slice: usize, first_row: usize, offset: f64, values: &mut [f32]) -> Result<()> {
        let window = Window::new(first_row..first_row + values.len() / self.shape.cols, 0..self.shape.cols);
        let mut source = locked(&self.source);
        self.phase("read", || source.read(slice, window, offset, values))
    }

    /// Whether taking the offset off is allowed, and keeps digits.
    pub fn needs_centring(&self, job: &Job) -> bool {
        let are_both_finer = || locked(&self.source).is_finer_than_f32() && self.wants_every_digit(job);
        job.settings.program.keeps_offset && (job.iterations > 0 || are_both_finer())
    }

    /// Whether the result is to have more digits than an `f32`. A small difference of large values needs them all.
    pub fn wants_every_digit(&self, job: &Job) -> bool {
        job.result == Product::Removed || locked(&self.sink).is_finer_than_f32()
    }

    pub fn scan(&self, values: &[f32]) -> Summary {
        self.phase("scan", || Summary::of(values))
    }

    /// Passes on what `session` has to tell.
    pub fn collect(&self, session: &mut Session) -> Result<()> {
        session.take_notices().into_iter().for_each(|notice| self.observer.notice(notice));
        let spans = session.take_spans()?;
        locked(&self.spans).extend(spans);
        Ok(())
    }

    /// Runs `iterations` on `session`, and returns the last one's largest change in `measured`, if
    /// that is given. `progress` turns the session's iteration into the slice's.
    pub fn advance(
        &self,
        session: &mut Session,
        iterations: u64,
        measured: Option<std::ops::Range<usize>>,
        progress: impl Fn(u64) -> (usize, f64),
    ) -> Result<f64> {
        if iterations == 0 {
            return Ok(0.0);
        }
        let mut flow = ControlFlow::Continue(());
        let watch = &mut |iteration| {
            let (slice, done) = progress(iteration);
            flow = self.observer.progress(slice, done);
            flow
        };
        let change = match measured {
            Some(rows) => session.advance_measured(iterations, rows, watch)?,
            None => session.advance(iterations, watch).map(|()| None)?,
        };
        uncancelled(flow).map(|()| change.unwrap_or(0.0))
    }
}

/// The job for one slice.
#[derive(Clone, Copy)]
pub struct SliceJob<'a, 'p> {
    pub job: &'a Job,
    pub io: &'a Io<'p>,
    pub slice: usize,
    /// The holes and the faintness that its halos must allow for.
    pub traits: FieldTraits,
    /// The memory that a check may use.
    pub spare_bytes: u64,
}

/// A part that has come back from its device.
pub struct Finished {
    pub field: Field,
    /// The same one iteration earlier, where the check needs that.
    pub before_last: Option<Field>,
    /// The rows at which the device's buffers met.
    pub seams: Vec<usize>,
}

impl Finished {
    pub fn unchanged(field: Field) -> Self {
        Self { field, before_last: None, seams: Vec::new() }
    }
}

impl SliceJob<'_, '_> {
    /// Runs the last `iterations` on `session`, if any are left, and takes its field back.
    pub fn finish(
        &self,
        session: &mut Session,
        mut iterations: u64,
        progress: impl Fn(u64) -> (usize, f64),
    ) -> Result<Finished> {
        let mut before_last = None;
        if iterations > 0 && self.job.checks_last_iteration() {
            self.io.advance(session, iterations - 1, None, &progress)?;
            before_last = Some(session.read(Moment::Present, session.shape().whole())?);
            iterations = 1;
        }
        self.io.advance(session, iterations, None, progress)?;
        let (seams, field) = (session.seams(), session.take_field()?);
        self.io.collect(session)?;
        Ok(Finished { field, before_last, seams })
    }
}

pub fn uncancelled(flow: ControlFlow<()>) -> Result<()> {
    match flow {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(Error::cancelled()),
    }
}

/// Host memory for a part: `spare` if that has the right shape.
pub fn buffer(spare: Option<Field>, shape: Shape) -> Result<Field> {
    spare.filter(|spare| spare.shape() == shape).map_or_else(|| Field::zeros(shape), Ok)
}
