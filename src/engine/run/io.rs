//! A run's ends: its source, its sink and its observer, shared between threads and timed.

use std::{ops::ControlFlow, sync::Mutex};

pub use crate::engine::contain::locked;
use crate::engine::{
    Error, ErrorKind, Job, Result, Session,
    field::{Field, Shape, Summary, Window},
    spans::{self, Span, Work},
    stream::{Sink, Source},
};

/// Whoever waits for a run.
pub trait Observer: Sync {
    /// Told the iterations done on `slice`, of which a band's count as a part. It may cancel the run.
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

    /// Whether taking the offset off keeps digits. A user's kernel sees the field's own values.
    pub fn needs_centring(&self, job: &Job) -> bool {
        let are_both_finer = || locked(&self.source).is_finer_than_f32() && locked(&self.sink).is_finer_than_f32();
        job.settings.kernel.is_none() && (job.iterations > 0 || are_both_finer())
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

pub fn uncancelled(flow: ControlFlow<()>) -> Result<()> {
    match flow {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(Error::new(ErrorKind::Cancelled, "the smoothing was cancelled")),
    }
}

/// Host memory for a part: `spare` if that has the right shape.
pub fn buffer(spare: Option<Field>, shape: Shape) -> Result<Field> {
    spare.filter(|spare| spare.shape() == shape).map_or_else(|| Field::zeros(shape), Ok)
}
