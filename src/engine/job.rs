//! A whole smoothing without a screen: chooses the device, and copes when it falls short.

use std::{borrow::Cow, ops::ControlFlow, thread::JoinHandle, time::Duration};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Engine, Settings, Strategy,
    bands::{Banded, Scratch},
    check::Check,
    until::{Convergence, converge},
};
use crate::engine::{
    device::{self, Backend, DeviceChoice, DeviceFault, DeviceInfo, DeviceKind, Fallback, Setup, cpu::Cpu},
    field::{Field, RowSink, RowSource, Shape, Summary},
    limits::format_bytes,
    operator::leap,
    spans::{self, Span},
};

/// About what it takes to load a GPU's driver, open it and compile a kernel.
const GPU_START_SECONDS: f64 = 0.7;
/// Bytes a second over the bus, in either direction.
const BUS_RATE: f64 = 8e9;
/// What a GPU's driver and the staging buffers add to the resident size.
const DRIVER_BYTES: u64 = 512 << 20;

/// Told the iterations done so far, of which a band's count as a part.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

#[derive(Clone, Debug)]
pub struct Job {
    pub settings: Settings,
    pub device: DeviceChoice,
    /// With `until`, the most.
    pub iterations: u64,
    /// Stop once no cell changes by this much.
    pub until: Option<f64>,
}

/// How a field was smoothed.
#[derive(Clone, Debug)]
pub struct Account {
    pub device: DeviceInfo,
    pub strategy: Strategy,
    /// What the result can be held to. It has the number of iterations.
    pub check: Check,
    pub convergence: Option<Convergence>,
    pub input: Summary,
    pub summary: Summary,
    pub compute: Duration,
    /// The rows at which one slab or band gave way to the next.
    pub seams: Vec<usize>,
}

pub struct Smoothed {
    pub result: Field,
    /// Where it was asked for.
    pub input: Option<Field>,
    pub account: Account,
}

/// Runs a job on one field after another, all of one shape.
pub struct Runner {
    job: Job,
    opening: Option<JoinHandle<Result<Box<dyn Backend>>>>,
    engine: Option<Engine>,
    layers: usize,
    /// Set once a GPU has failed.
    on_cpu: bool,
    pub notices: Vec<String>,
    pub spans: Vec<Span>,
}

impl Runner {
    pub fn new(job: Job, layers: usize) -> Self {
        Self { job, opening: None, engine: None, layers, on_cpu: false, notices: Vec::new(), spans: Vec::new() }
    }

    /// Starts opening a GPU, if fields of `shape` will need one, so that they can be read meanwhile.
    pub fn prepare(&mut self, shape: Shape) {
        let choice = self.choice(shape, false);
        if choice != DeviceChoice::Cpu && self.job.iterations > 0 {
            self.opening = std::thread::Builder::new().spawn(move || device::open(&choice, Fallback::Cpu)).ok();
        }
    }

    /// The most host memory that [`smooth`](Self::smooth) takes, in fields.
    pub fn fields_needed(&self, keep_input: bool) -> f64 {
        2.25 + f64::from(keep_input) + f64::from(self.job.until.is_some())
    }

    pub fn smooth(&mut self, input: Field, keep_input: bool, progress: Progress) -> Result<Smoothed> {
        let summary = spans::host_phase(&mut self.spans, "scan", || input.summary());
        if self.job.iterations == 0 {
            return self.unchanged(input, summary, keep_input);
        }
        let mut input = Some(input);
        let outcome = self.on_one_device(&mut input, summary, keep_input, progress);
        let (result, account) = match (outcome, &input) {
            (Err(error), Some(field)) if error.is::<DeviceFault>() => {
                match self.through_the_gpu_in_bands(error, field, progress) {
                    Err(error) => {
                        self.fall_back(error)?;
                        self.on_one_device(&mut input, summary, keep_input, progress)?
                    }
                    done => done?,
                }
            }
            (outcome, _) => outcome?,
        };
        Ok(Smoothed { result, input: input.filter(|_| keep_input), account })
    }

    /// Smooths `source` into `sink` in bands, with the whole process taking about `memory` bytes.
    pub fn stream(
        &mut self,
        source: &mut dyn RowSource,
        sink: &mut dyn RowSink,
        memory: u64,
        scratch: Scratch,
        progress: Progress,
    ) -> Result<Account> {
        let choice = match self.choice(source.shape(), false) {
            DeviceChoice::Auto if memory < 2 * DRIVER_BYTES => DeviceChoice::Cpu,
            choice => choice,
        };
        let device = choice.resolve(Fallback::Cpu)?;
        let for_bands = if device.kind == DeviceKind::Cpu { memory } else { memory - DRIVER_BYTES.min(memory / 2) };
        match self.in_bands(&device, source, sink, for_bands, scratch.clone(), progress) {
            Err(error) if error.is::<DeviceFault>() => {
                self.fall_back(error)?;
                self.in_bands(&Cpu::describe(), source, sink, memory, scratch, progress)
            }
            done => done,
        }
    }

    /// `auto` stays on the CPU for a job that ends there before a GPU would have started.
    fn choice(&self, shape: Shape, masked: bool) -> DeviceChoice {
        let Job { settings, device, iterations, until } = &self.job;
        if self.on_cpu {
            return DeviceChoice::Cpu;
        }
        // Whoever picks a lower rung or a workgroup wants to see it on the GPU.
        let for_speed = matches!(settings.strategy, Strategy::Auto | Strategy::Fused | Strategy::Leap)
            && settings.workgroup.is_none();
        if *device != DeviceChoice::Auto || !for_speed {
            return device.clone();
        }
        let operator = settings.operator.fitted(shape);
        let costs = Cpu::with_setup(Setup { operator: operator.clone(), masked, workgroup: None }).costs(shape);
        let mut seconds = costs.stepping(&operator, shape.cells(), *iterations) * if masked { 2.5 } else { 1.0 };
        let gpu_seconds = GPU_START_SECONDS / self.layers as f64 + 2.0 * shape.bytes() as f64 / BUS_RATE;
        if seconds > gpu_seconds && settings.strategy != Strategy::Fused && !masked && until.is_none() {
            let leap = leap::plan(&settings.operator, shape, *iterations, &costs);
            seconds = leap.map_or(seconds, |leap| seconds.min(leap.cost * *iterations as f64));
        }
        if seconds > gpu_seconds { DeviceChoice::Auto } else { DeviceChoice::Cpu }
    }

    fn take_engine(&mut self, shape: Shape, masked: bool) -> Result<Engine> {
        if let Some(engine) = self.engine.take() {
            return Ok(engine);
        }
        let backend = match self.opening.take() {
            Some(opening) => opening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => device::open(&self.choice(shape, masked), Fallback::Cpu),
        };
        Ok(Engine::new(backend?, self.job.settings.clone()))
    }

    /// Takes `input` only once nothing can go wrong that it would be needed for.
    fn on_one_device(
        &mut self,
        input: &mut Option<Field>,
        summary: Summary,
        keep_input: bool,
        progress: Progress,
    ) -> Result<(Field, Account)> {
        let shape = input.as_ref().expect("the input is kept until the work is done").shape();
        let mut engine = self.take_engine(shape, summary.missing > 0)?;
        let on_cpu = engine.device().kind == DeviceKind::Cpu;
        let field = input.take_if(|_| on_cpu && !keep_input).map(Cow::Owned).or(input.as_ref().map(Cow::Borrowed));
        engine.load_part(field.expect("one of the two"), summary)?;

        // The result overwrites the input where no fallback could want that.
        let reuses_input = !keep_input && self.job.device != DeviceChoice::Auto;
        let (convergence, fresh) = std::thread::scope(|scope| {
            let fresh = (!on_cpu && !reuses_input).then(|| scope.spawn(|| resident_zeros(shape)));
            let convergence = self.job.advance(&mut engine, progress);
            (convergence, fresh.map(|fresh| fresh.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
        });
        let convergence = convergence?;
        let (check, seams) = (engine.check(), engine.seams());
        let result = match fresh.transpose()?.or_else(|| input.take_if(|_| !on_cpu)) {
            Some(mut result) => engine.read_into(shape.whole(), result.values_mut()).map(|()| result)?,
            None => engine.take_field()?,
        };
        self.spans.extend(engine.take_spans()?);
        let account = Account {
            device: engine.device().clone(),
            strategy: engine.strategy_used(),
            summary: spans::host_phase(&mut self.spans, "scan", || result.summary()),
            input: summary,
            compute: engine.compute_time(),
            check,
            convergence,
            seams,
        };
        self.engine = Some(engine).filter(|_| self.layers > 1);
        Ok((result, account))
    }

    fn unchanged(&mut self, field: Field, summary: Summary, keep_input: bool) -> Result<Smoothed> {
        let choice = if self.job.device == DeviceChoice::Auto { &DeviceChoice::Cpu } else { &self.job.device };
        let account = Account {
            device: choice.resolve(Fallback::Cpu)?,
            strategy: self.job.settings.strategy.stepping(),
            check: Check::new(&self.job.settings.operator, field.shape(), 0, &summary),
            convergence: self.job.until.map(|_| Convergence::START),
            input: summary,
            summary,
            compute: Duration::ZERO,
            seams: Vec::new(),
        };
        Ok(Smoothed { input: keep_input.then(|| field.clone()), result: field, account })
    }

    /// The answer to a GPU that is out of memory. Any other `error` is passed on.
    fn through_the_gpu_in_bands(
        &mut self,
        error: anyhow::Error,
        mut field: &Field,
        progress: Progress,
    ) -> Result<(Field, Account)> {
        if !matches!(error.downcast_ref(), Some(DeviceFault::OutOfMemory(_))) {
            return Err(error);
        }
        let device = self.job.device.resolve(Fallback::Cpu)?;
        let mut result = Field::zeros(field.shape())?;
        let memory = (field.shape().bytes() / 2).min(8 << 30) * if device.kind == DeviceKind::Discrete { 1 } else { 4 };
        match self.in_bands(&device, &mut field, &mut result, memory, Scratch::Memory, progress) {
            Ok(account) => {
                let size = format_bytes(field.shape().bytes());
                self.notices
                    .push(format!("the field, of {size}, does not fit the GPU whole, and went through it in bands"));
                Ok((result, account))
            }
            Err(_) => Err(error),
        }
    }

    /// Tries smaller bands for as long as the device runs out of memory.
    fn in_bands(
        &mut self,
        device: &DeviceInfo,
        source: &mut dyn RowSource,
        sink: &mut dyn RowSink,
        mut memory: u64,
        scratch: Scratch,
        progress: Progress,
    ) -> Result<Account> {
        let mut shortage = None;
        loop {
            let banded = Banded::new(&self.job, device, source, memory, scratch.clone(), progress);
            let banded = banded.map_err(|error| shortage.take().unwrap_or(error))?;
            match banded.run(sink, &mut self.spans) {
                Err(error) if matches!(error.downcast_ref(), Some(DeviceFault::OutOfMemory(_))) => {
                    shortage = Some(error)
                }
                done => return done,
            }
            memory /= 3;
        }
    }

    /// Moves to the CPU, unless the user named a device.
    fn fall_back(&mut self, error: anyhow::Error) -> Result<()> {
        if self.job.device != DeviceChoice::Auto {
            return Err(anyhow::anyhow!("{error:#}; --device cpu does not need the GPU"));
        }
        self.notices.push(format!("{error:#}; the CPU did the work"));
        (self.on_cpu, self.engine) = (true, None);
        Ok(())
    }
}

impl Job {
    fn advance(&self, engine: &mut Engine, progress: Progress) -> Result<Option<Convergence>> {
        let watch = &mut |iteration| {
            progress(iteration as f64);
            ControlFlow::Continue(())
        };
        match self.until {
            Some(mark) => converge(engine, mark, self.iterations, watch).map(Some),
            None => engine.advance_watched(self.iterations, watch).map(|()| None),
        }
    }
}

/// A field whose pages are already in memory, which a download would otherwise wait for.
fn resident_zeros(shape: Shape) -> Result<Field> {
    let mut field = Field::zeros(shape)?;
    field.values_mut().par_chunks_mut(1024).for_each(|page| page[0] = std::hint::black_box(0.0));
    Ok(field)
}
