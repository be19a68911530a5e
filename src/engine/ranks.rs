//! One band of rows for each rank of an MPI job, with halos exchanged between neighbours.

use std::{
    borrow::Cow,
    ops::{ControlFlow, Range},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use mpi::{
    collective::SystemOperation,
    environment::Universe,
    point_to_point::send_receive_into,
    topology::SimpleCommunicator,
    traits::{Communicator, CommunicatorCollectives, Destination, Equivalence, Root, Source},
};

use super::{
    Engine, Settings,
    check::{Check, Verdict},
    job::{Account, Job, Progress},
    until::{Converging, converge},
};
use crate::engine::{
    device::{self, DeviceChoice, DeviceInfo, Fallback},
    field::{Field, RowSource, Shape, Summary, Window},
    operator::Boundary,
    spans::{Span, host_phase},
};

/// An error that rank 0 reports, so that this rank should end without a word.
#[derive(Debug, thiserror::Error)]
#[error("another rank reports the failure")]
pub struct ReportedElsewhere;

/// Every method must be called by all ranks, in the same order.
pub struct Ranks {
    world: SimpleCommunicator,
    /// Among the ranks on this machine.
    local_rank: usize,
    _universe: Universe,
}

impl Ranks {
    pub fn join() -> Result<Self> {
        // Only this thread calls MPI, but others compute.
        let (universe, _) =
            mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or_else(|| anyhow!("MPI did not start"))?;
        let world = universe.world();
        let local_rank = world.split_shared(0).rank() as usize;
        Ok(Self { world, local_rank, _universe: universe })
    }

    pub fn rank(&self) -> usize {
        self.world.rank() as usize
    }

    pub fn size(&self) -> usize {
        self.world.size() as usize
    }

    /// The rows of `shape` that `rank` owns.
    pub fn share(&self, rank: usize, shape: Shape) -> Range<usize> {
        rank * shape.rows / self.size()..(rank + 1) * shape.rows / self.size()
    }

    /// Passes on `outcome` if every rank's is a success. Otherwise all fail, rank 0 with the first message.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let failed = self.gather(&[u8::from(outcome.is_err())]);
        let Some(first) = failed.iter().position(|&failed| failed == 1) else { return outcome };
        let message =
            self.broadcast(first, outcome.err().map(|error| format!("{error:#}")).unwrap_or_default().into_bytes());
        let message = String::from_utf8_lossy(&message);
        Err(match self.rank() {
            0 if failed.contains(&0) => anyhow!("rank {first}: {message}"),
            0 => anyhow!("{message}"),
            _ => ReportedElsewhere.into(),
        })
    }

    /// The `bytes` of rank `from`.
    pub fn broadcast(&self, from: usize, mut bytes: Vec<u8>) -> Vec<u8> {
        let root = self.world.process_at_rank(from as i32);
        let mut len = bytes.len();
        root.broadcast_into(&mut len);
        bytes.resize(len, 0);
        root.broadcast_into(&mut bytes[..]);
        bytes
    }

    pub fn merge_verdicts(&self, own: Verdict) -> Verdict {
        let all = self.gather(&[own.max_error, own.row as f64, own.col as f64, own.coverage]);
        let verdict = |&[max_error, row, col, coverage]: &[f64; 4]| Verdict {
            max_error,
            row: row as usize,
            col: col as usize,
            coverage,
            ..own
        };
        all.as_chunks().0.iter().map(verdict).reduce(Verdict::merge).unwrap_or(own)
    }

    /// Smooths this rank's rows of `source`. The account is of the whole field.
    pub fn smooth(
        &self,
        job: &Job,
        source: &mut dyn RowSource,
        spans: &mut Vec<Span>,
        progress: Progress,
    ) -> Result<(Field, Account)> {
        let (shape, operator) = (source.shape(), &job.settings.operator);
        let own = self.share(self.rank(), shape);
        let read = self.agree(self.read_own(job, source, own.clone(), spans))?;
        let input = self.merge_summaries(read.summary());
        let masked = input.missing > 0;

        // A sixteenth on each side costs an eighth more work, and makes exchanges rare.
        let fewest_rows = shape.rows / self.size();
        let each = operator.iterations_within(fewest_rows / 16, job.iterations, masked);
        let depth = operator.reach(each, masked).y;
        let wraps = operator.boundary.y == Boundary::Wrap;
        let neighbour = |step: usize, at_edge: bool| (wraps || !at_edge).then_some((self.rank() + step) % self.size());
        let (above, below) = (neighbour(self.size() - 1, own.start == 0), neighbour(1, own.end == shape.rows));
        let top = if above.is_some() { depth } else { 0 };
        let padded = Shape::new(top + own.len() + if below.is_some() { depth } else { 0 }, shape.cols);
        let engine = self.agree((|| {
            let mut field = Field::zeros(padded)?;
            field.paste(&read, read.shape().whole(), top, 0);
            drop(read);
            let settings = Settings {
                operator: if each == job.iterations { operator.clone() } else { operator.exact() },
                ..job.settings.clone()
            };
            let mut engine = Engine::new(device::open_device(&self.device(&job.device)?)?, settings);
            engine.load_part(Cow::Owned(field), input).map(|()| engine)
        })())?;

        let core = top..top + own.len();
        let mut band = Band { ranks: self, engine, core, depth, each, above, below, spans, progress };
        let start = Instant::now();
        let convergence = match job.until {
            Some(mark) => Some(converge(&mut band, mark, job.iterations, &mut |_| ControlFlow::Continue(()))?),
            None => band.run(job.iterations, 0).map(|_| None)?,
        };
        let compute = start.elapsed();
        let Band { mut engine, core, spans, .. } = band;
        let result = self.agree(engine.read(Window::new(core, 0..shape.cols)))?;
        spans.extend(self.agree(engine.take_spans())?);
        let uncut = self.gather(&[u8::from(engine.left_tails_uncut())]).contains(&1);
        let account = Account {
            device: engine.device().clone(),
            strategy: engine.strategy_used(),
            check: Check { uncut, ..Check::new(operator, shape, engine.iteration(), &input) },
            convergence,
            input,
            summary: self.merge_summaries(result.summary()),
            compute,
            seams: (1..self.size()).map(|rank| self.share(rank, shape).start).collect(),
        };
        Ok((result, account))
    }

    fn read_own(
        &self,
        job: &Job,
        source: &mut dyn RowSource,
        own: Range<usize>,
        spans: &mut Vec<Span>,
    ) -> Result<Field> {
        let (shape, least) = (source.shape(), job.settings.operator.radius().y + 1);
        ensure!(
            shape.rows / self.size() >= least,
            "{} ranks are too many for {} rows: each needs {least}, more than the radius",
            self.size(),
            shape.rows
        );
        let window = Window::new(own, 0..shape.cols);
        host_phase(spans, "read", || source.read_field(window))
    }

    /// The ranks on one machine take its GPUs in turn.
    fn device(&self, choice: &DeviceChoice) -> Result<DeviceInfo> {
        let first = choice.resolve(Fallback::Cpu)?;
        if !matches!(choice, DeviceChoice::Auto | DeviceChoice::Gpu) || first.adapter.is_none() {
            return Ok(first);
        }
        let alike = |device: &DeviceInfo| (device.kind, device.backend) == (first.kind, first.backend);
        let peers: Vec<_> = device::devices().into_iter().filter(alike).collect();
        Ok(peers[self.local_rank % peers.len()].clone())
    }

    fn merge_summaries(&self, own: Summary) -> Summary {
        let all = self.gather(&[own.valid as f64, own.missing as f64, own.min.into(), own.max.into(), own.sum]);
        let summary = |&[valid, missing, min, max, sum]: &[f64; 5]| Summary {
            valid: valid as u64,
            missing: missing as u64,
            min: min as f32,
            max: max as f32,
            sum,
        };
        all.as_chunks().0.iter().map(summary).fold(Summary::EMPTY, Summary::merge)
    }

    /// Every rank's `own`, one after the other.
    fn gather<T: Equivalence + Clone + Default>(&self, own: &[T]) -> Vec<T> {
        let mut all = vec![T::default(); own.len() * self.size()];
        self.world.all_gather_into(own, &mut all[..]);
        all
    }

    /// Sends `rows` to one rank while as many arrive from another.
    fn shift(&self, rows: &[f32], to: Option<usize>, from: Option<usize>, arrived: &mut [f32]) {
        let process = |rank: usize| self.world.process_at_rank(rank as i32);
        // MPI counts in 32 bits.
        for (rows, arrived) in rows.chunks(1 << 28).zip(arrived.chunks_mut(1 << 28)) {
            match (to, from) {
                (Some(to), Some(from)) => drop(send_receive_into(rows, &process(to), arrived, &process(from))),
                (Some(to), None) => process(to).send(rows),
                (None, Some(from)) => drop(process(from).receive_into(arrived)),
                (None, None) => {}
            }
        }
    }
}

/// This rank's rows, between halos of `depth` rows that last for `each` iterations.
struct Band<'a> {
    ranks: &'a Ranks,
    engine: Engine,
    core: Range<usize>,
    depth: usize,
    each: u64,
    above: Option<usize>,
    below: Option<usize>,
    spans: &'a mut Vec<Span>,
    progress: Progress<'a>,
}

impl Band<'_> {
    fn exchange(&mut self) -> Result<()> {
        let (cols, Range { start, end }) = (self.engine.shape().cols, self.core.clone());
        let directions = [(start, self.above, self.below, end), (end - self.depth, self.below, self.above, 0)];
        for (sent_row, to, from, halo_row) in directions.into_iter().filter(|_| self.depth > 0) {
            let sent = self.ranks.agree(self.engine.read(Window::new(sent_row..sent_row + self.depth, 0..cols)))?;
            let mut arrived = vec![0.0; sent.values().len()];
            host_phase(self.spans, "exchange", || self.ranks.shift(sent.values(), to, from, &mut arrived));
            self.ranks.agree(from.map_or(Ok(()), |_| self.engine.write_rows(halo_row, &arrived)))?;
        }
        Ok(())
    }
}

impl Converging for Band<'_> {
    fn save(&mut self) -> Result<()> {
        self.ranks.agree(self.engine.save())
    }

    fn restore(&mut self, iteration: u64) -> Result<()> {
        self.ranks.agree(self.engine.restore(iteration))
    }

    fn run(&mut self, mut iterations: u64, measured: u64) -> Result<Vec<f64>> {
        let mut own = Vec::new();
        while iterations > 0 {
            let count = self.each.min(iterations);
            iterations -= count;
            self.exchange()?;
            own.extend(self.ranks.agree(match measured {
                0 => self.engine.advance(count).map(|()| Vec::new()),
                _ => self.engine.advance_measured(
                    count,
                    measured.saturating_sub(iterations).min(count),
                    self.core.clone(),
                ),
            })?);
            (self.progress)(self.engine.iteration() as f64);
        }
        let mut largest = own.clone();
        if measured > 0 {
            self.ranks.world.all_reduce_into(&own[..], &mut largest[..], SystemOperation::max());
        }
        Ok(largest)
    }

    /// All ranks must come to the same answer, whatever their clocks say.
    fn wants_longer(&mut self, elapsed: Duration) -> bool {
        !self.ranks.gather(&[u8::from(elapsed < Duration::from_millis(200))]).contains(&0)
    }
}
