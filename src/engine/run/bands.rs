//! Rows that go through their device a band at a time, and wait in scratch space between passes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::centred::Centred;
use super::delivery::Delivery;
use super::io::{Finished, SliceJob, buffer, uncancelled};
use super::store::{Retry, RowStore};
use crate::engine::contain::locked;
use crate::engine::schedule::{Partition, Plan};
use crate::engine::stream::Scratch;
use crate::engine::{Effort, Field, FieldTraits, Part, Result, Session, Settings, Shape, Summary};

/// One iteration of the slice, with each row where it lies in the whole.
type Stage = Arc<Mutex<Box<dyn Scratch>>>;

/// Where the bands of a pass go.
enum Outlet<'o, 'a, 'p> {
    /// The last iteration's largest change may be `measured` on the way.
    Scratch {
        stage: &'o Stage,
        measured: bool,
    },
    Delivery(Mutex<&'o mut Delivery<'a, 'p>>),
}

/// What the bands add up to.
#[derive(Default)]
struct Tally {
    input: Summary,
    effort: Effort,
    change: f64,
}

pub struct Bands<'a, 'p> {
    work: SliceJob<'a, 'p>,
    settings: Settings,
    session: Mutex<&'a mut Session>,
    share: Part,
    plan: Plan,
    /// The offset of the whole slice, if it was surveyed. Otherwise each band finds its own.
    centred: Option<Centred>,
    /// The stage that holds the present iteration; `None` while that is still the source's.
    present: Option<Stage>,
    saved: Option<Stage>,
    stages: Vec<Stage>,
    tally: Mutex<Tally>,
}

impl<'a, 'p> Bands<'a, 'p> {
    pub fn new(
        work: SliceJob<'a, 'p>,
        settings: Settings,
        session: &'a mut Session,
        share: Part,
        plan: Plan,
        centred: Option<Centred>,
    ) -> Self {
        let (session, tally) = (Mutex::new(session), Mutex::default());
        Self { work, settings, session, share, plan, centred, present: None, saved: None, stages: Vec::new(), tally }
    }

    /// Each thread holds a band. They take turns on the device.
    fn pass(&self, from: u64, iterations: u64, outlet: &Outlet) -> Result<(), Retry> {
        let (program, rows) = (&self.settings.program, self.work.io.shape.rows);
        let ((step, boundary), halo) = (program.cut(), program.halo(iterations, self.work.traits));
        let (own, capacity) =
            (self.share.own.start / step..self.share.own.end / step, self.plan.band_rows.unwrap_or(rows) / step);
        let bands = Partition::within(own, rows / step, capacity, halo, boundary).expect("a band holds three radii");
        let (bands, next) = (bands.times(step).parts, AtomicUsize::new(0));
        let work = || {
            let mut spare = None;
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(band) = bands.get(index) else { return Ok(()) };
                let progress = |done: u64| {
                    let share = (index as u64 * iterations + done) as f64 / bands.len() as f64;
                    (self.work.slice, from as f64 + share)
                };
                let smoothed = self.smooth_band(band, iterations, spare.take(), outlet, progress);
                // After a failure the other thread takes no more bands.
                spare = Some(smoothed.inspect_err(|_| next.store(bands.len(), Ordering::Relaxed))?);
            }
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.plan.bands_at_once).map(|_| scope.spawn(work)).collect();
            let own: Result<(), Retry> = work();
            let joined =
                others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.fold(own, Result::and)
        })
    }

    /// Returns the band's memory.
    fn smooth_band(
        &self,
        band: &Part,
        iterations: u64,
        spare: Option<Field>,
        outlet: &Outlet,
        progress: impl Fn(u64) -> (usize, f64),
    ) -> Result<Field, Retry> {
        let SliceJob { job, io, .. } = self.work;
        let mut field = buffer(spare, Shape::new(band.len, io.shape.cols))?;
        let centred = self.read_centred(band, &mut field)?;
        let mut finished = if iterations > 0 {
            let mut session = locked(&self.session);
            session.configure(self.settings.for_part(band, io.shape.cols));
            session.load(Cow::Owned(field), centred.cells)?;
            session.set_horizon(job.iterations);
            session.expect(job);
            let (change, left) = match outlet {
                Outlet::Scratch { measured, .. } => {
                    (io.advance(&mut session, iterations, measured.then(|| band.own_local()), &progress)?, 0)
                }
                Outlet::Delivery(_) => (0.0, iterations),
            };
            let finished = self.work.finish(&mut session, left, &progress)?;
            let mut tally = locked(&self.tally);
            tally.effort = tally.effort.merge(session.effort());
            tally.change = tally.change.max(change);
            finished
        } else {
            let (slice, done) = progress(0);
            uncancelled(io.observer.progress(slice, done))?;
            Finished::unchanged(field)
        };
        match outlet {
            Outlet::Scratch { stage, .. } => {
                io.phase("write", || locked(stage).write_rows(band.own.start, finished.field.rows(band.own_local())))?;
            }
            Outlet::Delivery(delivery) => locked(delivery).deliver(band, &mut finished, &centred)?,
        }
        Ok(finished.field)
    }

    /// Fills `field` with what `band` stores.
    fn read_centred(&self, band: &Part, field: &mut Field) -> Result<Centred, Retry> {
        let SliceJob { job, io, traits: expected, .. } = self.work;
        if let Some(centred) = self.centred {
            self.read_band(band, centred.offset, field.values_mut())?;
            return Ok(centred);
        }
        self.read_band(band, 0.0, field.values_mut())?;
        let own = band.own_local();
        let [above, input, below] =
            [0..own.start, own.clone(), own.end..band.len].map(|rows| io.scan(field.rows(rows)));
        let stored = input.merge(above).merge(below);
        let mut tally = locked(&self.tally);
        tally.input = tally.input.merge(input);
        drop(tally);
        if !io.needs_centring(job) {
            return Ok(Centred { offset: 0.0, cells: stored });
        }
        let traits = expected.union(FieldTraits::of_part(field.values(), &stored));
        if traits != expected && job.iterations > 0 {
            return Err(Retry::Traits(traits));
        }
        let read = |offset, values: &mut [f32]| self.read_band(band, offset, values).map(|()| io.scan(values));
        Ok(Centred::find(io, &job.settings.program, stored, field.values_mut(), read)?)
    }

    fn read_band(&self, band: &Part, offset: f64, values: &mut [f32]) -> Result<()> {
        let SliceJob { io, slice, .. } = self.work;
        for (stored_at, rows) in band.runs() {
            let values = &mut values[stored_at * io.shape.cols..][..rows.len() * io.shape.cols];
            match &self.present {
                Some(stage) => io.phase("read", || locked(stage).read_rows(rows.start, values))?,
                None => io.read_rows(slice, rows.start, offset, values)?,
            }
        }
        Ok(())
    }

    fn stage(&self) -> &Stage {
        self.present.as_ref().expect("halos are exchanged only after a pass")
    }
}

impl RowStore for Bands<'_, '_> {
    fn advance(&mut self, from: u64, iterations: u64, measured: bool) -> Result<f64, Retry> {
        // A stage that is neither the present nor the saved one has no other owner.
        let stage = match self.stages.iter().find(|stage| Arc::strong_count(stage) == 1) {
            Some(idle) => Arc::clone(idle),
            None => {
                let fresh = Arc::new(Mutex::new(locked(&self.work.io.sink).scratch(self.work.io.shape)?));
                self.stages.push(Arc::clone(&fresh));
                fresh
            }
        };
        self.pass(from, iterations, &Outlet::Scratch { stage: &stage, measured })?;
        self.present = Some(stage);
        Ok(std::mem::take(&mut locked(&self.tally).change))
    }

    fn deliver(&mut self, from: u64, iterations: u64, delivery: &mut Delivery) -> Result<(Summary, Effort), Retry> {
        self.pass(from, iterations, &Outlet::Delivery(Mutex::new(delivery)))?;
        let tally = locked(&self.tally);
        Ok((tally.input, tally.effort))
    }

    fn read_rows(&mut self, rows: Range<usize>) -> Result<Field> {
        let mut field = Field::zeros(Shape::new(rows.len(), self.work.io.shape.cols))?;
        locked(self.stage()).read_rows(self.share.global(rows.start), field.values_mut()).map(|()| field)
    }

    fn write_rows(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        locked(self.stage()).write_rows(self.share.global(first_row), values)
    }

    fn save(&mut self) -> Result<()> {
        self.saved = self.present.clone();
        Ok(())
    }

    fn restore(&mut self) -> Result<()> {
        self.present = self.saved.clone();
        Ok(())
    }

    fn spare(&mut self) -> Option<Field> {
        None
    }
}
