//! The course of one slice: survey it, advance it in passes, and deliver it.
//!
//! Each rank has a share of the rows, which stays on its device or streams through it in bands. Between passes the
//! ranks exchange halos. One process with enough memory is the simplest case: one share, no halo and one pass.

use std::ops::Range;
use std::time::Instant;

use super::bands::Bands;
use super::centred::Centred;
use super::delivery::Delivery;
use super::io::{Io, SliceJob, uncancelled};
use super::report::Smoothed;
use super::resident::Resident;
use super::store::{Retry, RowStore};
use super::until::{Converging, converge};
use crate::engine::field::Floor;
use crate::engine::schedule::{Partition, Plan, partition, passes};
use crate::engine::team::Team;
use crate::engine::{Effort, Field, FieldTraits, Job, Result, Session, Shape, Summary};

/// A rank's own rows of a slice, read whole.
pub struct OwnRows {
    pub field: Field,
    pub summary: Summary,
    pub traits: FieldTraits,
}

/// This rank's share of a slice of `rows`.
pub fn own_rows(job: &Job, rows: usize, team: &dyn Team) -> Range<usize> {
    let (step, _) = job.settings.program.cut();
    let share = partition::share(rows / step, team.rank(), team.size());
    share.start * step..share.end * step
}

/// Smooths and delivers one slice, in bands unless its rows have been `read`. Also returns host memory that the next
/// slice can be read into.
pub fn smooth(
    mut work: SliceJob,
    team: &dyn Team,
    session: &mut Session,
    plan: Plan,
    mut read: Option<OwnRows>,
) -> Result<(Smoothed, Option<Field>), Retry> {
    let SliceJob { job, io, .. } = work;
    let (rows, own) = (io.shape.rows, own_rows(job, io.shape.rows, team));
    let longest_pass = |traits| passes::longest(job, traits, rows, own.len(), plan.band_rows);
    // A single pass in bands needs no survey: each band is then centred by itself.
    let needs_survey =
        read.is_some() || team.size() > 1 || job.until.is_some() || longest_pass(work.traits) < job.iterations;
    let surveyed = if needs_survey { Some(survey(work, team, plan, read.as_mut())?) } else { None };
    if let Some((_, _, traits)) = surveyed {
        if team.size() == 1 && work.traits.union(traits) != work.traits {
            return Err(Retry::Traits(work.traits.union(traits)));
        }
        work.traits = traits;
    }
    let longest = team.least(longest_pass(work.traits));
    let ((step, boundary), halo) = (job.settings.program.cut(), job.settings.program.halo(longest, work.traits));
    let ranks = Partition::new(rows / step, team.size(), halo, boundary).times(step);
    let (share, settings) = (ranks.parts[team.rank()].clone(), job.settings_for_pass(longest, work.traits));
    let centred = surveyed.map(|(_, centred, _)| centred);
    let store: Result<Box<dyn RowStore>> = match read.zip(centred) {
        Some((own, centred)) => {
            Resident::load(work, settings, session, share, own.field, centred).map(|it| Box::new(it) as _)
        }
        None => Ok(Box::new(Bands::new(work, settings, session, share, plan, centred))),
    };
    let mut store = team.agree(store)?;
    let driver = Driver {
        job,
        io,
        team,
        store: &mut *store,
        ranks,
        longest,
        iteration: 0,
        saved: 0,
        exchanges: Effort::default(),
    };
    let smoothed = driver.run(work, surveyed.map(|(input, ..)| input))?;
    Ok((smoothed, store.spare()))
}

/// The statistics of the whole slice, one offset for all its parts, and its traits. Rows that have been `read` are centred.
fn survey(
    work: SliceJob,
    team: &dyn Team,
    plan: Plan,
    read: Option<&mut OwnRows>,
) -> Result<(Summary, Centred, FieldTraits)> {
    let SliceJob { job, io, slice, .. } = work;
    let (own, cols) = (own_rows(job, io.shape.rows, team), io.shape.cols);
    let band_rows = plan.band_rows.unwrap_or(own.len()).min(own.len());
    let scan = |offset: f64, band: &mut [f32], floor: &mut Floor| {
        let mut summary = Summary::EMPTY;
        for top in own.clone().step_by(band_rows) {
            uncancelled(io.observer.progress(slice, 0.0))?;
            let values = &mut band[..band_rows.min(own.end - top) * cols];
            io.read_rows(slice, top, offset, values)?;
            summary = summary.merge(io.scan(values));
            *floor = floor.min(Floor::of_part(values));
        }
        Ok(summary)
    };
    let (mut band, mut floor, known_traits) = (None, Floor::NONE, read.as_ref().map(|read| read.traits));
    let first = match read {
        Some(OwnRows { field, summary, .. }) => {
            if team.size() > 1 {
                floor = Floor::of_part(field.values());
            }
            Ok((*summary, field.values_mut()))
        }
        None => Field::zeros(Shape::new(band_rows, cols)).and_then(|field| {
            let values = band.insert(field).values_mut();
            Ok((scan(0.0, values, &mut floor)?, values))
        }),
    };
    let (own_summary, values) = team.agree(first)?;
    let input = team.merge_summaries(own_summary);
    let traits = match known_traits {
        Some(traits) if team.size() == 1 => traits,
        _ => FieldTraits { holes: input.missing > 0, faint: team.any(FieldTraits::above(floor, &input).faint) },
    };
    if !io.needs_centring(job) {
        return Ok((input, Centred { offset: 0.0, cells: input }, traits));
    }
    let again = |offset, values: &mut [f32]| Ok(team.merge_summaries(team.agree(scan(offset, values, &mut floor))?));
    Ok((input, Centred::find(io, &job.settings.program, input, values, again)?, traits))
}

struct Driver<'a, 'p> {
    job: &'a Job,
    io: &'a Io<'p>,
    team: &'a dyn Team,
    store: &'a mut dyn RowStore,
    /// Each rank's share, with the halo of the longest pass.
    ranks: Partition,
    longest: u64,
    iteration: u64,
    /// The iteration of the checkpoint.
    saved: u64,
    /// The time spent on halos, which counts as computing.
    exchanges: Effort,
}

impl Driver<'_, '_> {
    /// `input` is known if the slice was surveyed.
    fn run(mut self, work: SliceJob, input: Option<Summary>) -> Result<Smoothed, Retry> {
        let Self { job, team, .. } = self;
        let can_batch = job.settings.program.is_linear;
        let convergence = job.until.map(|mark| converge(&mut self, mark, job.iterations, can_batch)).transpose()?;
        if convergence.is_some() && job.checks_last_iteration() {
            // The last iteration is made again, so that the check can have the one before.
            self.restore()?;
        }
        let iterations = convergence.map_or(job.iterations, |end| end.iterations);
        let mut delivery = Delivery::new(work, iterations);
        let last_pass = self.approach(iterations)?;
        let delivered = self.store.deliver(self.iteration, last_pass, &mut delivery);
        let (own_input, effort) = agree(team, delivered)?;
        let effort =
            Effort { uncut: team.any(effort.uncut), stepped: team.any(effort.stepped), ..effort.merge(self.exchanges) };
        let input = input.unwrap_or(own_input);
        let (result, verdict) = delivery.finish(team, input, effort);
        Ok(Smoothed { iterations, convergence, effort, input, result, verdict })
    }

    /// Makes all but the last of the passes that lead to `target`, and gets the halos ready for that one.
    /// Returns its iterations.
    fn approach(&mut self, target: u64) -> Result<u64, Retry> {
        loop {
            let left = target - self.iteration;
            if left == 0 {
                return Ok(0);
            }
            // The first pass has its halos from the source.
            if self.iteration > 0 && self.team.size() > 1 {
                self.exchange_halos()?;
            }
            let iterations = left.div_ceil(left.div_ceil(self.longest));
            if iterations == left {
                return Ok(left);
            }
            self.pass(iterations, false)?;
        }
    }

    fn pass(&mut self, iterations: u64, measured: bool) -> Result<f64, Retry> {
        let change = agree(self.team, self.store.advance(self.iteration, iterations, measured))?;
        self.iteration += iterations;
        Ok(change)
    }

    fn exchange_halos(&mut self) -> Result<()> {
        let start = Instant::now();
        let (rank, cols) = (self.team.rank(), self.io.shape.cols);
        let copies = self.ranks.halo_copies();
        let outgoing = copies.iter().filter(|copy| copy.from == rank);
        let outgoing =
            outgoing.map(|copy| Ok((copy.to, self.store.read_rows(copy.from_row..copy.from_row + copy.rows)?)));
        let outgoing: Vec<_> = self.team.agree(outgoing.collect())?;
        let arriving = || copies.iter().filter(|copy| copy.to == rank);
        let incoming = arriving().map(|copy| Ok((copy.from, Field::zeros(Shape::new(copy.rows, cols))?)));
        let mut incoming: Vec<_> = self.team.agree(incoming.collect())?;
        self.io.phase("exchange", || self.team.exchange(&outgoing, &mut incoming));
        let written = arriving()
            .zip(&incoming)
            .try_for_each(|(copy, (_, rows))| self.store.write_rows(copy.to_row, rows.values()));
        self.exchanges.compute += start.elapsed();
        self.team.agree(written)
    }
}

/// Ranks have surveyed their slice, so only a process that is alone can meet traits that it did not expect.
fn agree<T>(team: &dyn Team, outcome: Result<T, Retry>) -> Result<T, Retry> {
    match outcome {
        Ok(value) => Ok(team.agree(Ok(value))?),
        Err(Retry::Failed(error)) => Ok(team.agree(Err(error))?),
        traits => traits,
    }
}

impl Converging for Driver<'_, '_> {
    type Error = Retry;

    fn save(&mut self) -> Result<(), Retry> {
        self.saved = self.iteration;
        Ok(self.team.agree(self.store.save())?)
    }

    fn restore(&mut self) -> Result<(), Retry> {
        self.iteration = self.saved;
        Ok(self.team.agree(self.store.restore())?)
    }

    fn advance_measured(&mut self, iterations: u64) -> Result<f64, Retry> {
        if self.job.checks_last_iteration() {
            self.save()?;
        }
        let last_pass = self.approach(self.iteration + iterations)?;
        Ok(self.team.largest(self.pass(last_pass, true)?))
    }
}
