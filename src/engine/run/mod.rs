//! The one way to run a job: from a source to a sink, a slice at a time, by a plan.

mod bands;
mod batch;
mod centred;
#[cfg(feature = "program")]
mod cropped;
mod delivery;
mod devices;
mod driver;
mod io;
mod lent;
#[cfg(all(feature = "python", target_os = "linux"))]
pub mod on_card;
mod one_pass;
mod relay;
mod report;
mod resident;
mod stacked;
mod store;
mod tally;
mod treated;
pub mod typed;
mod until;

#[cfg(feature = "program")]
pub use delivery::take_from_input;
pub use io::Observer;
pub use report::Report;

use self::batch::Batch;
use self::centred::Centred;
use self::delivery::Delivery;
use self::devices::Devices;
use self::driver::{OwnRows, own_rows};
use self::io::{Finished, Io, SliceJob, buffer, uncancelled};
use self::lent::Lent;
use self::one_pass::OnePasses;
use self::report::Smoothed;
use self::stacked::Stacked;
use self::store::{Retry, RowStore};
use super::contain::locked;
use super::device::Fallback;
use super::device::cpu::Cpu;
use super::limits::{self, format_bytes};
use super::op::wgsl::Exam;
use super::schedule::Plan;
use super::schedule::plan::{Facts, GpuState};
use super::stream::{Sink, Source};
use super::team::Team;
use super::{DeviceChoice, DeviceInfo, Error, ErrorKind, Field, FieldTraits, Job, Result, Shape, Verify, require};

/// The share of the free memory that a run plans with. The rest is for threads and the allocator.
const USABLE_MEMORY: f64 = 0.9;
/// What the check may take beyond a cap on memory, which is kept to within 100 MiB.
const CHECK_ALLOWANCE: u64 = 48 << 20;
/// Asking the system for its free memory takes longer than smoothing a slice of up to this size.
const SMALL_SLICE_BYTES: u64 = 1 << 20;
const MEMORY_FOR_SMALL_SLICES: u64 = 256 << 20;

/// Runs jobs, and keeps its devices and their pipelines from one to the next.
#[derive(Default)]
pub struct Engine {
    devices: Devices,
    one_passes: OnePasses,
}

impl Engine {
    /// Smooths this rank's share of every slice of `source` into `sink`. The report is of the whole team.
    pub fn run(
        &mut self,
        job: &Job,
        source: &mut dyn Source,
        sink: &mut dyn Sink,
        observer: &dyn Observer,
        team: &dyn Team,
    ) -> Result<Report> {
        #[cfg(feature = "program")]
        if let Some(parts) = &job.window {
            let mut cropped = cropped::Cropped::new(sink, parts, job, source.slices());
            let report = self.run(&Job { window: None, ..job.clone() }, source, &mut cropped, observer, team)?;
            return Ok(cropped.amend(report, team));
        }
        if let Some(treatment) = job.treatment.as_deref().filter(|_| job.iterations > 0) {
            let plain = &mut |job: &Job, source: &mut dyn Source, sink: &mut dyn Sink, observer: &dyn Observer| {
                self.run(job, source, sink, observer, team)
            };
            return treated::run(treatment, job, (source, sink), observer, team, plain);
        }
        // The slices of a volume are taken together, as one tall field.
        let (slice_shape, count) = (source.shape(), job.settings.program.slices());
        if job.settings.program.volume.is_some() {
            Shape::checked((count as u64).saturating_mul(slice_shape.rows as u64), slice_shape.cols as u64)?;
        }
        let source = &mut Stacked { inner: source, shape: slice_shape, count };
        let sink = &mut Stacked { inner: sink, shape: slice_shape, count };
        let Shape { rows, cols } = source.shape();
        let (step, _) = job.settings.program.cut();
        require!(rows / step >= team.size(), "{} ranks are too many for an axis of {} cells", team.size(), rows / step);
        let job = &job.settled()?;
        let name = job.settings.program.name.as_deref().unwrap_or_default();
        require!(
            job.settings.program.can_be_cut || team.size() == 1,
            "{name} sees the field as one buffer, so ranks cannot share it"
        );
        self.devices.choose(&job.device);
        self.devices.open_if_overdue(job);
        let started = std::time::Instant::now();
        let shape = Shape::new(own_rows(job, rows, team).len(), cols);
        let mut facts = Facts {
            shape,
            slices: source.slices(),
            is_shared: team.size() > 1,
            // Ranks cannot plan again one by one, so each allows for holes in the others' rows.
            traits: FieldTraits { holes: team.size() > 1, faint: false },
            is_lent: false,
            relayed_bytes: relay::bytes_of_a_cell(job, source, sink).filter(|_| team.size() == 1),
            gpu: self.devices.gpu_state(),
            host_memory: MEMORY_FOR_SMALL_SLICES,
            device_memory: u64::MAX,
            obstacle: source.obstacle().or(sink.obstacle()),
            buffered_bytes: sink.buffered_bytes(),
        };
        let (passed, spans) = self.one_passes.run(job, &facts, &*source.inner, &mut *sink.inner, observer)?;
        if passed.len() < facts.slices && shape.bytes() + facts.buffered_bytes > SMALL_SLICE_BYTES {
            facts.host_memory = (limits::available_memory() as f64 * USABLE_MEMORY) as u64;
        }
        let io = Io { spans: spans.into(), ..Io::new(source, sink, observer) };
        let mut run = Run::new(job, &io, team, &mut self.devices, facts);
        run.done.extend(passed.into_iter().map(|smoothed| (Cpu::describe(), smoothed)));
        run.relay()?;
        while run.done.len() < io.slices {
            run.smooth_next()?;
        }
        let exam = run.examine()?;
        run.devices.count_missed_time(job, &run.facts, started.elapsed());

        let spans = std::mem::take(&mut *locked(&io.spans));
        let mut report = Report::new(&run.done, job.settings.strategy.stepping(), spans);
        report.add_exam(exam);
        report.verdict.iter_mut().for_each(|verdict| verdict.row %= slice_shape.rows);
        // A user's kernel is never given missing cells, so it made these. The largest change ignores them.
        if let Some(kernel) = job.settings.kernel()
            && job.iterations > 0
            && report.result().missing > 0
        {
            let (name, count) = (&kernel.name, report.result().missing);
            observer.notice(format!("{name} has left {count} cells that are NaN or infinite; they count as missing"));
            if let Some(end) = &mut report.convergence {
                end.reached = false;
                end.change = f64::INFINITY;
            }
        }
        // A job of no iterations opens no device, but a device that was named must still exist.
        if job.iterations == 0 && job.device != DeviceChoice::Auto {
            report.device = team.agree(job.device.resolve(Fallback::Cpu))?;
        }
        Ok(report)
    }

    /// A session that shows iteration 0 of `slice`, on the device that made `report`, to go through `job` again by hand.
    #[cfg(feature = "program")]
    pub fn replay(
        &mut self,
        job: &Job,
        report: &Report,
        source: &mut dyn Source,
        slice: usize,
    ) -> Result<&mut super::Session> {
        self.free_fields();
        let job = &job.for_replay(report.first_iterations);
        let (shape, count) = (source.shape(), job.settings.program.slices());
        let mut source = Stacked { inner: source, shape, count };
        let mut load = |devices: &mut Devices, on_gpu: bool| {
            let field = source.read_field(slice / count, source.shape().whole())?;
            let summary = field.summary();
            let traits = FieldTraits::of(field.values(), &summary);
            let plan = Plan::of_replay(job, field.shape(), traits, limits::available_memory() + field.shape().bytes())?;
            let settings = job.with_strategy(plan.strategy).settings_for_pass(job.iterations, traits);
            let session = devices.session(on_gpu, &settings);
            session.configure(settings);
            session.load(std::borrow::Cow::Owned(field), summary).map(|()| on_gpu)
        };
        // What went through the GPU in bands may not fit it whole.
        let on_gpu = match load(&mut self.devices, report.device.adapter.is_some()) {
            Err(error) if error.is_gpu_failure() => load(&mut self.devices, false)?,
            outcome => outcome?,
        };
        let session = self.devices.session(on_gpu, &job.settings);
        session.set_page(slice % count);
        Ok(session)
    }

    /// Gives back the memory of the last run. The devices stay open.
    #[cfg(feature = "program")]
    pub fn free_fields(&mut self) {
        self.devices.free_fields();
    }

    /// The same, unless the fields are small enough to keep for the next run.
    #[cfg(feature = "python")]
    pub fn free_large_fields(&mut self) {
        self.devices.free_large_fields();
    }

    #[cfg(feature = "python")]
    pub fn has_gpu(&self) -> bool {
        matches!(self.devices.gpu_state(), GpuState::Open { .. })
    }
}

/// A slice that is to stay whole.
enum Taken {
    Lent(Lent),
    Read(OwnRows),
}

struct Run<'a, 'p> {
    job: &'a Job,
    io: &'a Io<'p>,
    team: &'a dyn Team,
    devices: &'a mut Devices,
    facts: Facts,
    /// The last plan, and what it was made from.
    planned: Option<(Facts, Plan)>,
    /// The failed allocation that the facts were last changed for.
    shortage: Option<Error>,
    /// The last slice's host memory.
    spare: Option<Field>,
    /// The last batch's host memory.
    spare_batch: Option<Field>,
    /// What the plans allow for, beyond the traits of the slice in hand.
    traits_ahead: FieldTraits,
    done: Vec<(DeviceInfo, Smoothed)>,
}

impl<'a, 'p> Run<'a, 'p> {
    fn new(job: &'a Job, io: &'a Io<'p>, team: &'a dyn Team, devices: &'a mut Devices, facts: Facts) -> Self {
        Self {
            job,
            io,
            team,
            devices,
            traits_ahead: facts.traits,
            facts,
            planned: None,
            shortage: None,
            spare: None,
            spare_batch: None,

            done: Vec::new(),
        }
    }

    /// Smooths the next slices, or changes the facts so that the next plan differs. The source can be read
    /// again, so a failed plan loses only time.
    fn smooth_next(&mut self) -> Result<()> {
        let slice = self.done.len();
        let (plan, input) = self.team.agree(self.prepare(slice))?;
        match self.follow(plan, slice, input) {
            Ok(()) => {}
            Err(Retry::Traits(traits)) => {
                self.facts.traits = traits;
                self.traits_ahead = traits;
            }
            Err(Retry::Failed(error)) => self.recover(error, plan)?,
        }
        Ok(())
    }

    /// A user's kernel that is to be checked is also examined.
    fn examine(&mut self) -> Result<Option<Exam>> {
        let job = self.job;
        match job.verify {
            Verify::Within(tolerance) if job.settings.kernel().is_some() && job.iterations > 0 => {
                self.io.phase("check", || self.devices.session(true, &job.settings).examine(tolerance))
            }
            _ => Ok(None),
        }
    }

    /// Opens the GPU and reads the slice, as far as the plan needs them. Each can change the plan.
    fn prepare(&mut self, slice: usize) -> Result<(Plan, Option<Taken>)> {
        uncancelled(self.io.observer.progress(slice, 0.0))?;
        let turn = self.team.local_rank();
        let mut input = None;
        loop {
            let plan = self.plan()?;
            let must_open = plan.on_gpu && self.facts.gpu == GpuState::Closed;
            let outcome = if plan.band_rows.is_none() && input.is_none() {
                if must_open {
                    self.devices.start_opening(turn);
                }
                self.take(slice).map(|taken| input = Some(taken))
            } else if must_open {
                let opened = self.devices.finish_opening(turn, &self.job.settings);
                opened.map(|()| self.facts.gpu = self.devices.gpu_state())
            } else {
                return Ok((plan, if plan.band_rows.is_none() { input } else { None }));
            };
            outcome.or_else(|error| self.recover(error, plan))?;
        }
    }

    fn plan(&mut self) -> Result<Plan> {
        if let Some((_, plan)) = self.planned.as_ref().filter(|(facts, _)| *facts == self.facts) {
            return Ok(*plan);
        }
        match Plan::new(self.job, &self.facts) {
            Ok(plan) => Ok(self.planned.insert((self.facts.clone(), plan)).1),
            Err(error) => match self.shortage.take() {
                Some(shortage) if shortage.is_gpu_failure() => self.give_up_gpu(shortage).and_then(|()| self.plan()),
                shortage => Err(shortage.unwrap_or(error)),
            },
        }
    }

    fn take(&mut self, slice: usize) -> Result<Taken> {
        let lent = if self.facts.is_shared { None } else { Lent::survey(self.job, self.io, slice) };
        self.facts.is_lent = lent.is_some();
        let Some(lent) = lent else { return self.read(slice).map(Taken::Read) };
        self.facts.traits = lent.traits.union(self.traits_ahead);
        Ok(Taken::Lent(lent))
    }

    fn read(&mut self, slice: usize) -> Result<OwnRows> {
        let first_row = own_rows(self.job, self.io.shape.rows, self.team).start;
        let mut field = buffer(self.spare.take(), self.facts.shape)?;
        self.io.read_rows(slice, first_row, 0.0, field.values_mut())?;
        let summary = self.io.scan(field.values());
        let traits = FieldTraits::of(field.values(), &summary);
        self.facts.traits = traits.union(self.traits_ahead);
        Ok(OwnRows { field, summary, traits })
    }

    fn follow(&mut self, plan: Plan, slice: usize, mut input: Option<Taken>) -> Result<(), Retry> {
        if plan.on_gpu && matches!(input, Some(Taken::Lent(_))) {
            input = Some(Taken::Read(self.read(slice)?));
        }
        let Self { io, team, .. } = *self;
        let job = &self.job.with_strategy(plan.strategy);
        let session = self.devices.session(plan.on_gpu, &job.settings);
        let device = session.device().clone();
        if job.iterations > 0
            && !plan.on_gpu
            && job.settings.workgroup.is_some()
            && job.settings.strategy.takes_workgroup()
        {
            io.observer.notice("the CPU does the work, so the size of a workgroup has no effect".to_owned());
        }
        let memory = self.facts.host_memory.min(job.memory.unwrap_or(u64::MAX));
        let spare_bytes = memory.saturating_sub(plan.host_bytes) + CHECK_ALLOWANCE;
        let mut done = |smoothed| self.done.push((device.clone(), smoothed));
        let work = SliceJob { job, io, slice, traits: self.facts.traits, spare_bytes };
        let (slices, spare_batch) = (slice..io.slices.min(slice + plan.slices_at_once), self.spare_batch.take());
        let read = match input {
            Some(Taken::Lent(lent)) => return Ok(lent.smooth(job, io, session, slice).map(done)?),
            Some(Taken::Read(first)) if slices.len() > 1 => {
                let mut batch = Batch::new(work, slices, spare_batch)?;
                batch.read(&first)?;
                self.spare = Some(first.field);
                self.spare_batch = Some(batch.smooth(session, done)?);
                return Ok(());
            }
            Some(Taken::Read(read)) => Some(read),
            None => None,
        };
        drop((spare_batch, self.spare.take()));
        let (smoothed, spare) = driver::smooth(work, team, session, plan, read)?;
        self.spare = spare;
        done(smoothed);
        if plan.band_rows.is_some() && plan.on_gpu && self.facts.device_memory < u64::MAX {
            let size = format_bytes(io.shape.bytes());
            let notice = format!("the field, of {size}, does not fit the GPU whole, and went through it in bands");
            io.observer.notice(notice);
        }
        Ok(())
    }

    /// Changes the facts so that the next plan avoids `error`, or passes it on.
    fn recover(&mut self, error: Error, plan: Plan) -> Result<()> {
        if error.is_gpu_failure() {
            self.devices.close_gpu();
            self.facts.gpu = GpuState::Closed;
        }
        // Ranks cannot change course one by one.
        let can_shrink = !self.facts.is_shared;
        match error.kind() {
            ErrorKind::OutOfDeviceMemory if can_shrink => self.facts.device_memory = plan.device_bytes / 2,
            ErrorKind::OutOfMemory if can_shrink && self.facts.obstacle.is_none() => {
                self.devices.free_fields();
                self.facts.host_memory = plan.host_bytes.min(self.facts.host_memory) * 3 / 4;
            }
            _ if error.is_gpu_failure() => return self.give_up_gpu(error),
            _ => return Err(error),
        }
        self.shortage = Some(error);
        Ok(())
    }

    /// Leaves the rest of the run to the CPU, unless a device was named.
    fn give_up_gpu(&mut self, error: Error) -> Result<()> {
        if self.job.device != DeviceChoice::Auto {
            return Err(error);
        }
        self.io.observer.notice(format!("{error}; the CPU did the work"));
        self.facts.gpu = GpuState::Unusable;
        Ok(())
    }
}
