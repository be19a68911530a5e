//! A slice that stays on its device from the first iteration to the last.
//!
//! With several ranks each keeps its own part, and they exchange halos between passes. One process
//! alone is the same with one part, no halo and one pass.

use std::{borrow::Cow, time::Instant};

use super::{
    centred::Centred,
    delivery::Delivery,
    io::Io,
    report::Smoothed,
    until::{Convergence, Converging, converge},
};
use crate::engine::{
    Error, Job, Result, Session,
    field::{Field, FieldTraits, Shape, Summary, Window},
    partition::Part,
    plan::Pass,
    session::{Effort, Moment},
    team::Team,
};

/// This rank's own rows of a slice.
pub struct Input {
    pub field: Field,
    pub summary: Summary,
    pub traits: FieldTraits,
}

pub struct Whole<'a, 'p> {
    job: &'a Job,
    io: &'a Io<'p>,
    team: &'a dyn Team,
    session: &'a mut Session,
    slice: usize,
    /// Of the whole slice.
    input: Summary,
    traits: FieldTraits,
    pass: Pass,
    /// The time spent on halos, which counts as computing.
    exchanges: Effort,
}

impl<'a, 'p> Whole<'a, 'p> {
    pub fn new(
        job: &'a Job,
        io: &'a Io<'p>,
        team: &'a dyn Team,
        session: &'a mut Session,
        slice: usize,
        own: &Input,
    ) -> Self {
        let input = team.merge_summaries(own.summary);
        let traits = match team.size() {
            1 => own.traits,
            _ => FieldTraits {
                holes: input.missing > 0,
                faint: team.any(FieldTraits::of_part(own.field.values(), &input).faint),
            },
        };
        let pass = Pass::of_ranks(job, io.shape.rows, traits, team.size());
        Self { job, io, team, session, slice, input, traits, pass, exchanges: Effort::default() }
    }

    /// Smooths this rank's rows. Also returns host memory that the next slice can be read into.
    pub fn smooth(mut self, mut own: Field, spare_bytes: u64) -> Result<(Smoothed, Field)> {
        let (job, team) = (self.job, self.team);
        let centred = self.centre(&mut own)?;
        let mut field = team.agree(self.with_halos(own))?;
        let mut convergence = job.until.map(|_| Convergence::START);
        let mut effort = Effort::default();
        let mut seams = Vec::new();
        if job.iterations > 0 {
            let settings = job.settings_for_pass(self.pass.iterations, self.traits);
            self.session.configure(settings.for_part(self.part(), self.io.shape.cols));
            team.agree(self.session.load(Cow::Owned(field), centred.cells))?;
            match job.until {
                Some(mark) => convergence = Some(converge(&mut self, mark, job.iterations)?),
                None => self.advance(job.iterations, false).map(drop)?,
            }
            effort = self.session.effort().merge(self.exchanges);
            effort.uncut = team.any(effort.uncut);
            effort.stepped = team.any(effort.stepped);
            seams = self.session.seams();
            field = team.agree(self.session.take_field())?;
            team.agree(self.io.collect(self.session))?;
        }

        let iterations = convergence.map_or(job.iterations, |end| end.iterations);
        let mut delivery = Delivery::new(self.io, job, self.slice, iterations, self.input.missing > 0, spare_bytes);
        team.agree(delivery.deliver(self.part(), &mut field, &centred, &seams))?;
        let (result, verdict) = delivery.finish(team, self.input, effort);
        Ok((Smoothed { iterations, convergence, effort, input: self.input, result, verdict }, field))
    }

    fn part(&self) -> &Part {
        &self.pass.partition.parts[self.team.rank()]
    }

    /// Every rank takes off the same offset, so that halos can be exchanged as they are.
    fn centre(&self, own: &mut Field) -> Result<Centred> {
        let Self { io, team, .. } = *self;
        if !io.needs_centring(self.job) {
            return Ok(Centred { offset: 0.0, cells: self.input });
        }
        let read = |offset, values: &mut [f32]| {
            team.agree(io.read_rows(self.slice, self.part().own.start, offset, values))?;
            Ok(team.merge_summaries(io.scan(values)))
        };
        Centred::find(io, &self.job.settings.operator, self.input, own.values_mut(), read)
    }

    /// `own` with room around it, which the first exchange fills.
    fn with_halos(&self, own: Field) -> Result<Field> {
        let part = self.part();
        if part.len == part.own.len() {
            return Ok(own);
        }
        let mut field = Field::zeros(Shape::new(part.len, own.shape().cols))?;
        field.set_rows(part.own_local().start, own.values());
        Ok(field)
    }

    /// Returns the largest change of the last iteration in this rank's rows, if it is to be `measured`.
    fn advance(&mut self, mut iterations: u64, measured: bool) -> Result<f64> {
        let mut change = 0.0;
        while iterations > 0 {
            let count = self.pass.iterations.min(iterations);
            iterations -= count;
            if self.team.size() > 1 {
                self.exchange_halos()?;
            }
            let rows = (measured && iterations == 0).then(|| self.part().own_local());
            let advanced = self.io.advance(self.session, count, rows, |done| (self.slice, done as f64));
            change = self.team.agree(advanced)?;
        }
        Ok(change)
    }

    fn exchange_halos(&mut self) -> Result<()> {
        let start = Instant::now();
        let (rank, cols) = (self.team.rank(), self.io.shape.cols);
        let copies = self.pass.partition.halo_copies();
        let outgoing = copies.iter().filter(|copy| copy.from == rank).map(|copy| {
            let window = Window::new(copy.from_row..copy.from_row + copy.rows, 0..cols);
            Ok((copy.to, self.session.read(Moment::Present, window)?))
        });
        let outgoing: Vec<_> = self.team.agree(outgoing.collect())?;
        let arriving = || copies.iter().filter(|copy| copy.to == rank);
        let incoming = arriving().map(|copy| Ok((copy.from, Field::zeros(Shape::new(copy.rows, cols))?)));
        let mut incoming: Vec<_> = self.team.agree(incoming.collect())?;
        self.io.phase("exchange", || self.team.exchange(&outgoing, &mut incoming));
        let iteration = self.session.iteration();
        let written = arriving()
            .zip(&incoming)
            .try_for_each(|(copy, (_, rows))| self.session.write_rows(iteration, copy.to_row, rows.values()));
        self.exchanges.compute += start.elapsed();
        self.team.agree(written)
    }
}

impl Converging for Whole<'_, '_> {
    type Error = Error;

    fn save(&mut self) -> Result<()> {
        self.team.agree(self.session.checkpoint(Moment::Saved))
    }

    fn restore(&mut self) -> Result<()> {
        self.team.agree(self.session.restore(Moment::Saved))
    }

    fn advance_measured(&mut self, iterations: u64) -> Result<f64> {
        let own = self.advance(iterations, true)?;
        Ok(self.team.largest(own))
    }
}
