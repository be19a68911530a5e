//! Smoothing a field that does not fit, a band of rows at a time.
//!
//! A band with its halo is an ordinary field to the engine. Where the halo for all the iterations
//! is too deep, the field makes several passes through scratch space.

mod plan;
mod store;
mod worker;

use std::{
    ops::ControlFlow,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use plan::{Budget, Pass};
pub use store::{Scratch, Store};
use worker::{Findings, MissingCells, Worker};

use super::{
    Engine, Settings, Strategy,
    check::Check,
    job::{Account, Job, Progress},
    until::{Converging, converge},
};
use crate::engine::{
    device::{self, DeviceInfo},
    field::{RowSink, RowSource, Shape, Summary},
    spans::Span,
};

pub struct Banded<'a> {
    job: &'a Job,
    device: &'a DeviceInfo,
    source: &'a mut dyn RowSource,
    shape: Shape,
    budget: Budget,
    scratch: Scratch,
    progress: Progress<'a>,
    workers: Vec<Worker>,
    /// The present and the saved iteration; `None` is the source.
    present: Option<usize>,
    saved: Option<usize>,
    stores: Vec<Option<Box<dyn Store>>>,
    iteration: u64,
    /// Until a missing cell turns up, the shallower halo of a full field is used.
    masked: bool,
    input: Summary,
    /// Of the last pass, but with the time and the strategy of all.
    findings: Findings,
    seams: Vec<usize>,
}

impl<'a> Banded<'a> {
    /// Fails if `memory` bytes do not hold the smallest band.
    pub fn new(
        job: &'a Job,
        device: &'a DeviceInfo,
        source: &'a mut dyn RowSource,
        memory: u64,
        scratch: Scratch,
        progress: Progress<'a>,
    ) -> Result<Self> {
        let shape = source.shape();
        Ok(Self {
            budget: Budget::new(job, device.kind, shape, memory)?,
            job,
            device,
            source,
            shape,
            scratch,
            progress,
            workers: Vec::new(),
            present: None,
            saved: None,
            stores: Vec::new(),
            iteration: 0,
            masked: false,
            input: Summary::EMPTY,
            findings: Findings::default(),
            seams: Vec::new(),
        })
    }

    pub fn run(mut self, sink: &mut dyn RowSink, spans: &mut Vec<Span>) -> Result<Account> {
        let Job { settings, iterations, until, .. } = self.job;
        let at_once =
            until.is_none() && self.budget.pass(&settings.operator, *iterations, false).iterations == *iterations;
        // Tails left uncut in each of several passes would add up.
        let operator = if at_once { settings.operator.clone() } else { settings.operator.exact() };
        for _ in 0..self.budget.workers {
            let settings = Settings { operator: operator.clone(), ..settings.clone() };
            self.workers.push(Worker::new(Engine::new(device::open_device(self.device)?, settings)));
        }
        let convergence =
            until.map(|mark| converge(&mut self, mark, *iterations, &mut |_| ControlFlow::Continue(()))).transpose()?;
        self.advance(if until.is_some() { 0 } else { *iterations }, 0, Some(sink))?;
        spans.extend(self.workers.iter_mut().flat_map(|worker| std::mem::take(&mut worker.spans)));
        let Findings { result, compute, strategy, uncut, .. } = self.findings;
        Ok(Account {
            device: self.device.clone(),
            strategy: strategy.unwrap_or(settings.strategy.stepping()),
            check: Check { uncut, ..Check::new(&settings.operator, self.shape, self.iteration, &self.input) },
            convergence,
            input: self.input,
            summary: result,
            compute,
            seams: self.seams,
        })
    }

    /// Runs `iterations` in as few passes as fit, the last into `sink` if there is one. Returns
    /// the largest change of each of the last `measured`.
    fn advance(&mut self, iterations: u64, measured: u64, mut sink: Option<&mut dyn RowSink>) -> Result<Vec<f64>> {
        let target = self.iteration + iterations;
        let mut changes = Vec::new();
        loop {
            let mut pass = self.budget.pass(&self.job.settings.operator, target - self.iteration, self.masked);
            let after = target - self.iteration - pass.iterations;
            pass.measured = measured.saturating_sub(after).min(pass.iterations);
            let outcome = match sink.as_deref_mut().filter(|_| after == 0) {
                Some(sink) => self.pass(&pass, sink),
                None => self.pass_to_store(&pass),
            };
            match outcome {
                Err(error) if error.is::<MissingCells>() => self.masked = true,
                outcome => {
                    changes.extend(outcome?);
                    if after == 0 {
                        return Ok(changes);
                    }
                }
            }
        }
    }

    fn pass_to_store(&mut self, pass: &Pass) -> Result<Vec<f64>> {
        let index =
            (0..).find(|&index| ![self.present, self.saved].contains(&Some(index))).expect("only two are in use");
        if index == self.stores.len() {
            self.stores.push(Some(self.scratch.create(self.shape)?));
        }
        let mut store = self.stores[index].take().expect("stores are put back");
        let changes = self.pass(pass, store.as_mut());
        self.stores[index] = Some(store);
        changes.inspect(|_| self.present = Some(index))
    }

    fn pass(&mut self, pass: &Pass, sink: &mut dyn RowSink) -> Result<Vec<f64>> {
        let source: &mut dyn RowSource = match self.present {
            Some(index) => self.stores[index].as_deref_mut().expect("stores are put back"),
            None => self.source,
        };
        let (source, sink, next) = (Mutex::new(source), Mutex::new(sink), AtomicUsize::new(0));
        let (bands, start, progress) = (pass.bands(), self.iteration as f64, self.progress);
        let turn = Mutex::new(());
        let work = |worker: &mut Worker| {
            let mut findings = Findings::default();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(band) = bands.get(index) else { return Ok(findings) };
                let report =
                    |done: u64| progress(start + (index as u64 * pass.iterations + done) as f64 / bands.len() as f64);
                let found = worker.smooth(pass, band, &source, &sink, &turn, &report);
                findings = findings.merge(found.inspect_err(|_| next.store(bands.len(), Ordering::Relaxed))?);
            }
        };
        let found: Result<Vec<Findings>> = std::thread::scope(|scope| {
            let threads: Vec<_> = self.workers.iter_mut().map(|worker| scope.spawn(|| work(worker))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let found = found?.into_iter().fold(Findings::default(), Findings::merge);
        if self.iteration == 0 {
            self.input = found.input;
        }
        self.iteration += pass.iterations;
        self.seams = bands.iter().skip(1).map(|band| band.own.start).collect();
        let earlier = Findings { result: Summary::EMPTY, changes: Vec::new(), ..std::mem::take(&mut self.findings) };
        self.findings = earlier.merge(found);
        Ok(self.findings.changes.clone())
    }
}

impl Converging for Banded<'_> {
    fn save(&mut self) -> Result<()> {
        self.saved = self.present;
        Ok(())
    }

    fn restore(&mut self, iteration: u64) -> Result<()> {
        (self.present, self.iteration) = (self.saved, iteration);
        Ok(())
    }

    fn run(&mut self, iterations: u64, measured: u64) -> Result<Vec<f64>> {
        self.advance(iterations, measured, None)
    }

    /// Every batch costs at least one trip through the scratch space.
    fn wants_longer(&mut self, elapsed: Duration) -> bool {
        elapsed < Duration::from_secs(60)
    }
}

/// Whether `job` may leap, which takes more memory than stepping.
fn may_leap(job: &Job) -> bool {
    matches!(job.settings.strategy, Strategy::Auto | Strategy::Leap) && job.until.is_none()
}
