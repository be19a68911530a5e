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
    centred::Centred,
    delivery::Delivery,
    io::{Io, buffer, locked, uncancelled},
    report::Smoothed,
    retry::Retry,
    until::{Converging, converge},
};
use crate::engine::{
    Job, Result, Session, Settings,
    field::{Field, FieldTraits, Floor, Shape, Summary},
    partition::Part,
    plan::{Facts, Pass},
    session::Effort,
    stream::Scratch,
    team::Alone,
};

type Store = Arc<Mutex<Box<dyn Scratch>>>;
/// Takes a finished band.
type Outlet<'a> = &'a (dyn Fn(&Part, &mut Field, &Centred) -> Result<()> + Sync);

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
    /// For each pass.
    settings: Settings,
    facts: &'a Facts,
    io: &'a Io<'p>,
    session: Mutex<&'a mut Session>,
    slice: usize,
    band_rows: usize,
    threads: usize,
    present: Stage,
    saved: Stage,
    stores: Vec<Store>,
    /// Of the whole slice, where several passes must share it. Otherwise each band is centred by itself.
    centred: Option<Centred>,
    input: Summary,
    effort: Effort,
}

impl<'a, 'p> Bands<'a, 'p> {
    /// Each of `threads` holds a band of `band_rows`. They take turns on the device.
    pub fn new(
        job: &'a Job,
        facts: &'a Facts,
        io: &'a Io<'p>,
        session: &'a mut Session,
        slice: usize,
        band_rows: usize,
        threads: usize,
    ) -> Self {
        Self {
            job,
            settings: job.settings.clone(),
            facts,
            io,
            session: Mutex::new(session),
            slice,
            band_rows,
            threads,
            present: Stage::default(),
            saved: Stage::default(),
            stores: Vec::new(),
            centred: None,
            input: Summary::EMPTY,
            effort: Effort::default(),
        }
    }

    pub fn smooth(mut self, spare_bytes: u64) -> Result<Smoothed, Retry> {
        let job = self.job;
        let first_pass = Pass::of_bands(job, self.facts, self.band_rows, job.iterations);
        self.settings = job.settings_for_pass(first_pass.iterations, self.facts.traits);
        if job.until.is_some() || first_pass.iterations < job.iterations {
            self.centred = Some(self.survey()?);
        }
        let convergence = job.until.map(|mark| converge(&mut self, mark, job.iterations)).transpose()?;
        let iterations = convergence.map_or(job.iterations, |end| end.iterations);
        let last_pass = self.approach(iterations)?;
        let delivery = Delivery::new(self.io, job, self.slice, iterations, self.facts.traits.holes, spare_bytes);
        let delivery = Mutex::new(delivery);
        self.run_pass(&last_pass, false, &|part, field, input| locked(&delivery).deliver(part, field, input, &[]))?;

        let Self { input, effort, .. } = self;
        let (result, verdict) = delivery.into_inner().expect("a panic was passed on").finish(&Alone, input, effort);
        Ok(Smoothed { iterations, convergence, effort, input, result, verdict })
    }

    /// Reads the slice through, to find one offset for all its bands.
    fn survey(&self) -> Result<Centred, Retry> {
        let Shape { rows, cols } = self.io.shape;
        let mut band = Field::zeros(Shape::new(self.band_rows, cols))?;
        let mut floor = Floor::NONE;
        let mut read = |offset: f64| {
            let mut summary = Summary::EMPTY;
            for top in (0..rows).step_by(self.band_rows) {
                uncancelled(self.io.observer.progress(self.slice, 0.0))?;
                let values = band.rows_mut(0..self.band_rows.min(rows - top));
                self.io.read_rows(self.slice, top, offset, values)?;
                summary = summary.merge(self.io.scan(values));
                if offset == 0.0 {
                    floor = floor.min(Floor::of_part(values));
                }
            }
            Ok(summary)
        };
        let plain = read(0.0)?;
        let centred = Centred::find(self.io, &self.job.settings.operator, plain, &mut [], |offset, _| read(offset))?;
        let traits = self.facts.traits.union(FieldTraits::above(floor, &plain));
        if traits == self.facts.traits { Ok(centred) } else { Err(Retry::Traits(traits)) }
    }

    /// Makes all but the last of the passes that lead to `target`, and returns that one.
    fn approach(&mut self, target: u64) -> Result<Pass, Retry> {
        loop {
            let left = target - self.present.iteration;
            let pass = Pass::of_bands(self.job, self.facts, self.band_rows, left);
            if pass.iterations == left {
                return Ok(pass);
            }
            self.pass_into_scratch(&pass, false)?;
        }
    }

    fn pass_into_scratch(&mut self, pass: &Pass, measured: bool) -> Result<f64, Retry> {
        // A store that is neither the present nor the saved stage has no other owner.
        let store = match self.stores.iter().find(|store| Arc::strong_count(store) == 1) {
            Some(idle) => Arc::clone(idle),
            None => {
                let fresh = Arc::new(Mutex::new(locked(&self.io.sink).scratch(self.io.shape)?));
                self.stores.push(Arc::clone(&fresh));
                fresh
            }
        };
        let io = self.io;
        let change = self.run_pass(pass, measured, &|part, field, _| {
            io.phase("write", || locked(&store).write_rows(part.own.start, field.rows(part.own_local())))
        })?;
        self.present = Stage { iteration: self.present.iteration + pass.iterations, store: Some(store) };
        Ok(change)
    }

    /// Returns the largest change of the last iteration, if it is to be `measured`.
    fn run_pass(&mut self, pass: &Pass, measured: bool, outlet: Outlet) -> Result<f64, Retry> {
        let parts = &pass.partition.parts;
        let next = AtomicUsize::new(0);
        let tally = Mutex::new(Tally::default());
        let work = || {
            let mut spare = None;
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(part) = parts.get(index) else { return Ok(()) };
                let done = self.smooth_band(pass, index, measured, spare.take(), &tally);
                let delivered =
                    done.and_then(|(mut field, input)| Ok(outlet(part, &mut field, &input).map(|()| field)?));
                // After a failure the other thread takes no more bands.
                spare = Some(delivered.inspect_err(|_| next.store(parts.len(), Ordering::Relaxed))?);
            }
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads).map(|_| scope.spawn(work)).collect();
            let own: Result<(), Retry> = work();
            let joined =
                others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.fold(own, Result::and)
        })?;

        let tally = locked(&tally);
        self.input = self.centred.map_or(tally.input, |centred| centred.input());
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
    ) -> Result<(Field, Centred), Retry> {
        let parts = &pass.partition.parts;
        let part = &parts[index];
        let mut field = buffer(spare, Shape::new(part.len, self.io.shape.cols))?;
        let (centred, input) = self.read_centred(part, &mut field)?;

        let progress = |done: u64| {
            let share = (index as u64 * pass.iterations + done) as f64 / parts.len() as f64;
            (self.slice, self.present.iteration as f64 + share)
        };
        let mut effort = Effort::default();
        let mut change = 0.0;
        if pass.iterations > 0 {
            let mut session = locked(&self.session);
            session.configure(self.settings.for_part(part, self.io.shape.cols));
            session.load(Cow::Owned(field), centred.cells)?;
            session.set_horizon(self.job.iterations);
            change = self.io.advance(&mut session, pass.iterations, measured.then(|| part.own_local()), progress)?;
            effort = session.effort();
            field = session.take_field()?;
            self.io.collect(&mut session)?;
        } else {
            uncancelled(self.io.observer.progress(self.slice, self.present.iteration as f64))?;
        }
        let mut tally = locked(tally);
        tally.input = tally.input.merge(input);
        tally.effort = tally.effort.merge(effort);
        tally.change = tally.change.max(change);
        Ok((field, centred))
    }

    /// Fills `field` with what `part` stores. Also returns the statistics of the source's rows that it owns.
    fn read_centred(&self, part: &Part, field: &mut Field) -> Result<(Centred, Summary), Retry> {
        if let Some(centred) = self.centred {
            self.read_band(part, centred.offset, field.values_mut())?;
            return Ok((centred, Summary::EMPTY));
        }
        self.read_band(part, 0.0, field.values_mut())?;
        let own = part.own_local();
        let [above, input, below] =
            [0..own.start, own.clone(), own.end..part.len].map(|rows| self.io.scan(field.rows(rows)));
        let stored = input.merge(above).merge(below);
        if !self.io.needs_centring(self.job) {
            return Ok((Centred { offset: 0.0, cells: stored }, input));
        }
        let traits = self.facts.traits.union(FieldTraits::of_part(field.values(), &stored));
        if traits != self.facts.traits && self.job.iterations > 0 {
            return Err(Retry::Traits(traits));
        }
        let read = |offset, values: &mut [f32]| self.read_band(part, offset, values).map(|()| self.io.scan(values));
        Ok((Centred::find(self.io, &self.job.settings.operator, stored, field.values_mut(), read)?, input))
    }

    fn read_band(&self, part: &Part, offset: f64, values: &mut [f32]) -> Result<()> {
        let cols = self.io.shape.cols;
        for (stored_at, rows) in part.runs() {
            let values = &mut values[stored_at * cols..][..rows.len() * cols];
            match &self.present.store {
                Some(store) => self.io.phase("read", || locked(store).read_rows(rows.start, values))?,
                None => self.io.read_rows(self.slice, rows.start, offset, values)?,
            }
        }
        Ok(())
    }
}

impl Converging for Bands<'_, '_> {
    type Error = Retry;

    fn save(&mut self) -> Result<(), Retry> {
        self.saved = self.present.clone();
        Ok(())
    }

    fn restore(&mut self) -> Result<(), Retry> {
        self.present = self.saved.clone();
        Ok(())
    }

    fn advance_measured(&mut self, iterations: u64) -> Result<f64, Retry> {
        let last_pass = self.approach(self.present.iteration + iterations)?;
        self.pass_into_scratch(&last_pass, true)
    }
}
