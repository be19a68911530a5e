//! A slice that goes through its device a band of rows at a time.
//!
//! Where the halo for all the iterations is too deep, the slice makes several passes, and waits in
//! scratch space between them.

use std::{
    borrow::Cow,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::{
    delivery::Delivery,
    ports::{Ports, buffer, locked, uncancelled},
    report::Smoothed,
    until::{Converging, converge},
};
use crate::engine::{
    Error, Job, Result, Session,
    field::{Field, Shape, Summary},
    partition::Part,
    plan::{Facts, Pass},
    session::Effort,
    stream::Scratch,
    team::Alone,
};

/// Why a plan was given up.
pub enum Setback {
    /// It was made for a full field, whose halos are too shallow for this one.
    Holes,
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Store = Arc<Mutex<Box<dyn Scratch>>>;
/// Takes a finished band.
type Outlet<'a> = &'a (dyn Fn(&Part, &Field) -> Result<()> + Sync);

/// How far the slice has come.
#[derive(Clone, Default)]
struct Stage {
    iteration: u64,
    /// `None` stands for the source.
    store: Option<Store>,
}

/// What the bands of one pass add up to.
#[derive(Default)]
struct Tally {
    input: Summary,
    effort: Effort,
    change: f64,
}

pub struct Bands<'a, 'p> {
    job: &'a Job,
    facts: &'a Facts,
    ports: &'a Ports<'p>,
    session: Mutex<&'a mut Session>,
    slice: usize,
    band_rows: usize,
    threads: usize,
    present: Stage,
    saved: Stage,
    stores: Vec<Store>,
    input: Summary,
    effort: Effort,
}

impl<'a, 'p> Bands<'a, 'p> {
    /// Each of `threads` holds a band of `band_rows`. They take turns on the device.
    pub fn new(
        job: &'a Job,
        facts: &'a Facts,
        ports: &'a Ports<'p>,
        session: &'a mut Session,
        slice: usize,
        band_rows: usize,
        threads: usize,
    ) -> Self {
        session.configure(job.settings_for_pass(Pass::of_bands(job, facts, band_rows, job.iterations).iterations));
        Self {
            job,
            facts,
            ports,
            session: Mutex::new(session),
            slice,
            band_rows,
            threads,
            present: Stage::default(),
            saved: Stage::default(),
            stores: Vec::new(),
            input: Summary::EMPTY,
            effort: Effort::default(),
        }
    }

    pub fn smooth(mut self, spare_bytes: u64) -> Result<Smoothed, Setback> {
        let job = self.job;
        let convergence = job.until.map(|mark| converge(&mut self, mark, job.iterations)).transpose()?;
        let iterations = convergence.map_or(job.iterations, |end| end.iterations);
        let last_pass = self.approach(iterations)?;
        let delivery = Delivery::new(self.ports, job, self.slice, iterations, self.facts.holes, spare_bytes);
        let delivery = Mutex::new(delivery);
        self.run_pass(&last_pass, false, &|part, field| locked(&delivery).deliver(part, field, &[]))?;

        let Self { input, effort, .. } = self;
        let (result, verdict) = delivery.into_inner().expect("a panic was passed on").finish(&Alone, input, effort);
        Ok(Smoothed { iterations, convergence, effort, input, result, verdict })
    }

    /// Makes all but the last of the passes that lead to `target`, and returns that one.
    fn approach(&mut self, target: u64) -> Result<Pass, Setback> {
        loop {
            let left = target - self.present.iteration;
            let pass = Pass::of_bands(self.job, self.facts, self.band_rows, left);
            if pass.iterations == left {
                return Ok(pass);
            }
            self.pass_into_scratch(&pass, false)?;
        }
    }

    fn pass_into_scratch(&mut self, pass: &Pass, measured: bool) -> Result<f64, Setback> {
        // A store that is neither the present nor the saved stage has no other owner.
        let store = match self.stores.iter().find(|store| Arc::strong_count(store) == 1) {
            Some(idle) => Arc::clone(idle),
            None => {
                let fresh = Arc::new(Mutex::new(locked(&self.ports.sink).scratch(self.ports.shape)?));
                self.stores.push(Arc::clone(&fresh));
                fresh
            }
        };
        let ports = self.ports;
        let change = self.run_pass(pass, measured, &|part, field| {
            ports.phase("write", || locked(&store).write_rows(part.own.start, field.rows(part.own_local())))
        })?;
        self.present = Stage { iteration: self.present.iteration + pass.iterations, store: Some(store) };
        Ok(change)
    }

    /// Returns the largest change of the last iteration, if it is to be `measured`.
    fn run_pass(&mut self, pass: &Pass, measured: bool, outlet: Outlet) -> Result<f64, Setback> {
        let parts = &pass.partition.parts;
        let next = AtomicUsize::new(0);
        let tally = Mutex::new(Tally::default());
        let work = || {
            let mut spare = None;
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(part) = parts.get(index) else { return Ok(()) };
                let done = self.smooth_band(pass, index, measured, spare.take(), &tally);
                let delivered = done.and_then(|field| Ok(outlet(part, &field).map(|()| field)?));
                // After a failure the other thread takes no more bands.
                spare = Some(delivered.inspect_err(|_| next.store(parts.len(), Ordering::Relaxed))?);
            }
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads).map(|_| scope.spawn(work)).collect();
            let own: Result<(), Setback> = work();
            let joined =
                others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.fold(own, Result::and)
        })?;

        let tally = locked(&tally);
        if self.present.iteration == 0 {
            self.input = tally.input;
        }
        self.effort = self.effort.merge(tally.effort);
        Ok(tally.change)
    }

    fn smooth_band(
        &self,
        pass: &Pass,
        index: usize,
        measured: bool,
        spare: Option<Field>,
        tally: &Mutex<Tally>,
    ) -> Result<Field, Setback> {
        let parts = &pass.partition.parts;
        let part = &parts[index];
        let mut field = self.read_band(part, spare)?;
        let own = part.own_local();
        let [above, input, below] =
            [0..own.start, own.clone(), own.end..part.len].map(|rows| self.ports.scan(field.rows(rows)));
        let stored = input.merge(above).merge(below);
        if stored.missing > 0 && !self.facts.holes && self.job.iterations > 0 {
            return Err(Setback::Holes);
        }

        let progress = |done: u64| {
            let share = (index as u64 * pass.iterations + done) as f64 / parts.len() as f64;
            (self.slice, self.present.iteration as f64 + share)
        };
        let mut effort = Effort::default();
        let mut change = 0.0;
        if pass.iterations > 0 {
            let mut session = locked(&self.session);
            session.load(Cow::Owned(field), stored)?;
            change = self.ports.advance(&mut session, pass.iterations, measured.then_some(own), progress)?;
            effort = session.effort();
            field = session.take_field()?;
            self.ports.collect(&mut session)?;
        } else {
            uncancelled(self.ports.observer.progress(self.slice, self.present.iteration as f64))?;
        }
        let mut tally = locked(tally);
        tally.input = tally.input.merge(input);
        tally.effort = tally.effort.merge(effort);
        tally.change = tally.change.max(change);
        Ok(field)
    }

    fn read_band(&self, part: &Part, spare: Option<Field>) -> Result<Field> {
        let mut field = buffer(spare, Shape::new(part.len, self.ports.shape.cols))?;
        for (stored_at, rows) in part.runs() {
            let values = field.rows_mut(stored_at..stored_at + rows.len());
            match &self.present.store {
                Some(store) => self.ports.phase("read", || locked(store).read_rows(rows.start, values))?,
                None => self.ports.read_rows(self.slice, rows.start, values)?,
            }
        }
        Ok(field)
    }
}

impl Converging for Bands<'_, '_> {
    type Error = Setback;

    fn save(&mut self) -> Result<(), Setback> {
        self.saved = self.present.clone();
        Ok(())
    }

    fn restore(&mut self) -> Result<(), Setback> {
        self.present = self.saved.clone();
        Ok(())
    }

    fn advance_measured(&mut self, iterations: u64) -> Result<f64, Setback> {
        let last_pass = self.approach(self.present.iteration + iterations)?;
        self.pass_into_scratch(&last_pass, true)
    }
}
