//! The one way to run a job: from a source to a sink, a slice at a time, by a plan.

mod bands;
mod batch;
mod call;
mod centred;
mod coarse;
mod composed;
#[cfg(feature = "program")]
mod cropped;
mod delivery;
mod devices;
mod driver;
mod inpainted;
mod io;
mod lent;
#[cfg(all(feature = "python", target_os = "linux"))]
pub mod on_card;
mod one_pass;
mod relay;
mod report;
mod resident;
mod slices;
mod stacked;
mod stages;
mod store;
mod tally;
mod treated;
pub mod typed;
mod until;

#[cfg(feature = "program")]
pub use delivery::take_from_input;
pub use io::Observer;
pub use report::Report;

use self::call::{Call, Layer};
use self::devices::Devices;
use self::driver::own_rows;
use self::io::Io;
use self::one_pass::OnePasses;
use self::slices::Run;
use self::stacked::Stacked;
use super::contain::locked;
use super::device::Fallback;
use super::device::cpu::Cpu;

use super::schedule::plan::Facts;
use super::stream::{Sink, Source};
use super::team::Team;
use super::{DeviceChoice, FieldTraits, Job, Result, Shape, limits, require};

/// The share of the free memory that a run plans with. The rest is for threads and the allocator.
const USABLE_MEMORY: f64 = 0.9;
/// Asking the system for its free memory takes longer than smoothing a slice of up to this size.
const SMALL_SLICE_BYTES: u64 = 1 << 20;
const MEMORY_FOR_SMALL_SLICES: u64 = 256 << 20;

/// From the outside in. Each turns a job into simpler ones, until only one program on plain numbers is left.
const LAYERS: &[Layer] = &[
    coarse::run,
    #[cfg(feature = "program")]
    cropped::run,
    stages::run,
    treated::run,
    inpainted::run,
    composed::run,
];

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
        self.run_through(LAYERS, Call { job, source, sink, observer, team })
    }

    fn run_through(&mut self, layers: &[Layer], call: Call) -> Result<Report> {
        match layers {
            [outer, inner @ ..] => outer(call, &mut |call| self.run_through(inner, call)),
            [] => self.run_program(call),
        }
    }

    fn run_program(&mut self, Call { job, source, sink, observer, team }: Call) -> Result<Report> {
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
            let plan = super::schedule::Plan::of_replay(
                job,
                field.shape(),
                traits,
                limits::available_memory() + field.shape().bytes(),
            )?;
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
        matches!(self.devices.gpu_state(), super::schedule::plan::GpuState::Open { .. })
    }
}
