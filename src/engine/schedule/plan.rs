//! The plan for one slice: which device computes it, and in what parts.
//!
//! A plan is a pure function of the job and of [`Facts`]. A run that learns something new, such as
//! that the field has holes or that the GPU is full, changes the facts and plans again.

use super::passes;
use crate::engine::device::cpu::Cpu;
use crate::engine::limits::format_bytes;
use crate::engine::op::{Profile, Site, Workload};
use crate::engine::{
    DeviceChoice, DeviceKind, Error, ErrorKind, FieldTraits, Job, Mode, Result, Settings, Shape, Speeds, Strategy,
};

/// About what it takes to load a GPU's driver, open it and compile a kernel.
pub const GPU_START_SECONDS: f64 = 0.7;
/// Submitting one slice's work to a GPU, and waiting for it and for its transfers.
const GPU_VISIT_SECONDS: f64 = 0.5e-3;
/// Bytes a second over the bus, in either direction.
const BUS_RATE: f64 = 8e9;
/// The same for a card that has measured at least half as fast as an H100, on which it is 26e9 up and 34e9 down.
const FAST_BUS_RATE: f64 = 24e9;
/// How much sooner a relay ends, in which the ways up and down overlap.
const OVERLAP: f64 = 1.15;
/// Up to this many bytes of a relay overlap with nothing, and count twice.
const UNOVERLAPPED_BYTES: f64 = (128 << 20) as f64;
/// What a GPU's driver and the staging buffers add to the resident size.
const DRIVER_BYTES: u64 = 512 << 20;
/// Larger bands gain nothing, and leave less for the file cache.
const MOST_BAND_BYTES: u64 = 8 << 30;
/// A batch this large keeps an H100 busy for several times what the visit costs.
const BATCH_BYTES: u64 = 512 << 20;
/// A slice is not batched if transferring its halos would take longer than a visit to the GPU of its own.
const HALO_BYTES_WORTH_A_VISIT: u64 = (GPU_VISIT_SECONDS * BUS_RATE / 2.0) as u64;
/// The present iteration and the next.
const STEPPING_FIELDS: f64 = 2.0;
/// With a GPU, one band is read or written while another is on the device.
const GPU_BANDS_AT_ONCE: usize = 2;

/// What is known of the GPU that the job would take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GpuState {
    Closed,
    /// `slowdown` is its measured time for a copy, over an H100's.
    Open {
        kind: DeviceKind,
        slowdown: f64,
    },
    /// There is none, or it has failed.
    Unusable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    /// Of this process's share of a slice.
    pub shape: Shape,
    pub slices: usize,
    /// Whether other processes have the rest of the slice.
    pub is_shared: bool,
    pub traits: FieldTraits,
    /// Whether the slice stays in the caller's memory, so that the CPU too must copy it in and out.
    pub is_lent: bool,
    /// The bytes that each cell takes on the bus, there and back, where the caller's memory can be relayed as it is.
    pub relayed_bytes: Option<usize>,
    pub gpu: GpuState,
    /// Bytes that the host can give.
    pub host_memory: u64,
    /// Bytes that the GPU can give, which shows only when it refuses more.
    pub device_memory: u64,
    /// Why the source or the sink cannot work in bands.
    pub obstacle: Option<String>,
    /// What the sink takes at its peak, beside the result.
    pub buffered_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub on_gpu: bool,
    /// The job's strategy, or one that steps if there is too little memory to leap.
    pub strategy: Strategy,
    /// The rows that a band stores; `None` where the slice stays on the device whole.
    pub band_rows: Option<usize>,
    pub bands_at_once: usize,
    /// More than 1 for a batch.
    pub slices_at_once: usize,
    pub host_bytes: u64,
    pub device_bytes: u64,
}

impl Plan {
    /// Fails where the memory does not hold the slice, nor the smallest band of it.
    pub fn new(job: &Job, facts: &Facts) -> Result<Self> {
        let gpu = match facts.gpu {
            _ if !takes_gpu(job, facts) => None,
            GpuState::Open { kind, .. } => Some(kind),
            _ => Some(DeviceKind::Discrete),
        };
        let shape = facts.shape;
        let cap = job.memory.unwrap_or(u64::MAX);
        let driver = if gpu.is_some() { job.memory.map_or(0, |cap| DRIVER_BYTES.min(cap / 2)) } else { 0 };
        let limit = facts.host_memory.min(cap - driver);

        let whole = Self::sized(job, facts, gpu, None);
        let fits_gpu = whole.device_bytes <= facts.device_memory;
        let needed = whole.host_bytes.max(shape.bytes() + facts.buffered_bytes);

        if fits_gpu && needed <= limit {
            return Ok(whole.batched(job, facts, limit - needed).unwrap_or(whole));
        }
        if !job.settings.program.can_be_cut {
            let short = if fits_gpu { format!("{} of memory", format_bytes(limit)) } else { "this GPU".to_owned() };
            let name = job.settings.program.name.as_deref().unwrap_or_default();
            let message =
                format!("{name} sees the field as one buffer, but a {shape} field does not fit {short} whole");
            return Err(Error::invalid(message));
        }
        if let Some(obstacle) = &facts.obstacle {
            let stepping = job.with_strategy(job.settings.strategy.stepping());
            let stepped = Self::sized(&stepping, facts, gpu, None);
            let least = stepped.host_bytes.max(shape.bytes() + facts.buffered_bytes);
            let limit = facts.host_memory.min(cap);
            if least > limit {
                let [least, limit] = [least, limit].map(format_bytes);
                let message = format!("a {shape} field needs {least} of memory and there is {limit}, but {obstacle}");
                return Err(Error::new(ErrorKind::OutOfMemory, message));
            }
            // A single filter seldom needs all the memory that is set aside for a leap, so it is tried. A series does.
            let is_filter = matches!(job.settings.program.profile, Profile::Separable(_))
                && (!facts.traits.holes || job.iterations == 1);
            if fits_gpu {
                return Ok(if is_filter || needed <= limit { whole } else { stepped });
            }
        }

        let one_row = Self::sized(job, facts, gpu, Some(1));
        // A rank's bands also store rows of its neighbours.
        let most_rows = if facts.is_shared { usize::MAX } else { shape.rows };
        let (step, _) = job.settings.program.cut();
        let fewest_rows = most_rows.min((3 * job.settings.program.halo(1, FieldTraits::ROUGHEST) + 1) * step) as u64;
        let memory = limit.min(facts.host_memory / 2).min(MOST_BAND_BYTES.max(fewest_rows * one_row.host_bytes));
        let rows = (memory / one_row.host_bytes).min(facts.device_memory / one_row.device_bytes.max(1));
        let rows = rows / step as u64 * step as u64;
        if rows < fewest_rows {
            let [least, memory] = [fewest_rows * one_row.host_bytes, memory].map(format_bytes);
            let message = format!(
                "the smallest band of a {shape} field takes {least} of memory, and there is only {memory} for bands"
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(Self::sized(job, facts, gpu, Some(most_rows.min(rows as usize))))
    }

    /// For bands of `band_rows`, or else for the whole, whether or not that fits.
    fn sized(job: &Job, facts: &Facts, gpu: Option<DeviceKind>, band_rows: Option<usize>) -> Self {
        let Footprint { at_once, host, device } = Footprint::new(job, facts.traits, gpu, band_rows.is_some());
        let halo_rows =
            if facts.is_shared { 2 * passes::halo_of_rank(&job.settings.program, facts.shape.rows) } else { 0 };
        let bytes = Shape::new(band_rows.unwrap_or(facts.shape.rows + halo_rows), facts.shape.cols).bytes() as f64;
        Self {
            on_gpu: gpu.is_some(),
            strategy: job.settings.strategy,
            band_rows,
            bands_at_once: at_once,
            slices_at_once: 1,
            host_bytes: (host * bytes) as u64,
            device_bytes: (device * bytes) as u64,
        }
    }

    /// For a slice that is shown as it changes, and so stays whole, within `host_memory`.
    #[cfg(feature = "program")]
    pub fn of_replay(job: &Job, shape: Shape, traits: FieldTraits, host_memory: u64) -> Result<Self> {
        let facts = Facts {
            shape,
            slices: 1,
            is_shared: false,
            traits,
            is_lent: false,
            relayed_bytes: None,
            gpu: GpuState::Unusable,
            host_memory,
            device_memory: u64::MAX,
            obstacle: Some("an animation needs the whole field".to_owned()),
            buffered_bytes: 0,
        };
        Self::new(job, &facts)
    }

    /// The same for several slices at once, where that is right and pays, within `memory` more.
    fn batched(self, job: &Job, facts: &Facts, memory: u64) -> Option<Self> {
        let Settings { program, strategy, .. } = &job.settings;
        let is_alike = program.is_linear && program.is_uniform && program.volume.is_none();
        let is_right = is_alike && program.boundary.y.is_periodic() && job.until.is_none() && !facts.is_shared;
        if !is_right || !self.on_gpu || strategy.stepping() != Strategy::Fused {
            return None;
        }
        let (rows, halo) = (facts.shape.rows, program.halo(job.iterations, facts.traits));
        let growth = (rows + 2 * halo) as f64 / rows as f64;
        let [host, device, cells] =
            [self.host_bytes, self.device_bytes, facts.shape.bytes()].map(|bytes| (bytes as f64 * growth) as u64);
        let most = (BATCH_BYTES / cells).min(memory / 2 / host).min(facts.device_memory / device) as usize;
        if most < 2 || cells - facts.shape.bytes() > HALO_BYTES_WORTH_A_VISIT {
            return None;
        }
        let count = facts.slices.div_ceil(facts.slices.div_ceil(most));
        let [host_bytes, device_bytes] = [self.host_bytes + count as u64 * host, count as u64 * device];
        (count > 1).then_some(Self { slices_at_once: count, host_bytes, device_bytes, ..self })
    }
}

/// Whether `auto` leaves `job` to the CPU only because no GPU is open yet.
pub fn misses_gpu(job: &Job, facts: &Facts) -> bool {
    let open = Facts { gpu: GpuState::Open { kind: DeviceKind::Discrete, slowdown: 1.0 }, ..facts.clone() };
    facts.gpu == GpuState::Closed && job.memory.is_none() && takes_gpu(job, &open)
}

/// `auto` stays on the CPU for a job that ends there sooner.
fn takes_gpu(job: &Job, facts: &Facts) -> bool {
    if facts.gpu == GpuState::Unusable || job.device == DeviceChoice::Cpu || job.iterations == 0 {
        return false;
    }
    if job.device != DeviceChoice::Auto || facts.is_shared {
        return true;
    }
    if job.memory.is_some_and(|cap| cap < 2 * DRIVER_BYTES) {
        return false;
    }
    let settings = &job.settings;
    // A user who asks for a slower strategy or for a workgroup size wants to see it run on the GPU.
    let is_for_speed = settings.strategy.stepping() == Strategy::Fused && settings.workgroup.is_none();
    if !is_for_speed {
        return true;
    }

    let on_cpu = Speeds::of_cpu(facts.traits.holes);
    let (start, slowdown, bus_rate) = match facts.gpu {
        GpuState::Open { slowdown, .. } => (0.0, slowdown, if slowdown <= 2.0 { FAST_BUS_RATE } else { BUS_RATE }),
        _ => (GPU_START_SECONDS / facts.slices as f64, 1.0, BUS_RATE),
    };
    let (cells, slices) = (facts.shape.cells() as f64, facts.slices as f64);
    // The CPU scans lent cells and maps the result's pages, which takes about this long for each byte of the two.
    let lending = if facts.is_lent { on_cpu.copy * 3.0 / 16.0 } else { 0.0 };
    let moving = match facts.relayed_bytes.map(|bytes| bytes as f64 * cells) {
        Some(bytes) => {
            // Converting doubles the cost of a visit, but small slices share theirs.
            let visit = 2.0 * GPU_VISIT_SECONDS / if job.iterations == 1 { slices } else { 1.0 };
            visit + (bytes + bytes.min(UNOVERLAPPED_BYTES / slices)) / (OVERLAP * bus_rate) - lending * bytes
        }
        None => GPU_VISIT_SECONDS + 2.0 * facts.shape.bytes() as f64 * (bus_rate.recip() + lending),
    };
    let overhead = start + moving;
    let saved_share = 1.0 - Speeds::of_gpu(slowdown).tap / on_cpu.tap;
    let pays = |cpu_seconds: f64| cpu_seconds * saved_share > overhead;

    // Planning a leap takes time itself, so that is left out where even stepping is quick.
    let (iterations, operator) = (job.iterations, &settings.program.operator);
    let site =
        Site { device: &Cpu::new(), shape: facts.shape, mode: Mode { masked: facts.traits.holes, ..Mode::default() } };
    let workload = Workload { site, iterations, patience: f64::INFINITY, cuts_tails: false };
    let stepping_pays = pays(operator.step_seconds(workload) * iterations as f64);
    if !stepping_pays || !job.may_leap(facts.traits) {
        return stepping_pays;
    }
    operator.leap(workload).is_none_or(|leap| pays(leap.cost * iterations as f64))
}

/// The most memory that a part takes.
struct Footprint {
    /// Parts that are in the host's memory together.
    at_once: usize,
    /// These two are in copies of one part.
    host: f64,
    device: f64,
}

impl Footprint {
    fn new(job: &Job, traits: FieldTraits, gpu: Option<DeviceKind>, in_bands: bool) -> Self {
        let program = &job.settings.program;
        let leaps_over = job.may_leap(traits).then_some(job.iterations);
        let own = program.operator.working_fields(gpu.is_some(), traits.holes, leaps_over);
        // Each of these takes one field more.
        let travels = f64::from(job.settings.strategy == Strategy::Roundtrip);
        let checkpoint = f64::from(job.until.is_some() && !in_bands);
        let before_last = f64::from(job.checks_last_iteration());
        let working = STEPPING_FIELDS + own + checkpoint + travels;
        // A sink takes slices in order, and two bands of a volume could overtake each other.
        let overlaps = gpu.is_some() && in_bands && program.volume.is_none();
        let at_once = if overlaps { GPU_BANDS_AT_ONCE } else { 1 };
        let parts = at_once as f64 * (1.0 + before_last);
        let (host, device) = match gpu {
            None => (working + travels + before_last, 0.0),
            Some(DeviceKind::Discrete) => (parts + travels, working),
            // This device's memory is the host's.
            Some(_) => (parts + travels + working, working),
        };
        Self { at_once, host, device }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::field::Boundary;
    use crate::engine::op::stencil::standard;
    use crate::engine::tests::gaussian;

    const GIB: u64 = 1 << 30;

    fn job(iterations: u64) -> Job {
        Job::new(Settings::new(standard(Boundary::Reflect), Strategy::Auto), DeviceChoice::Auto, iterations)
    }

    fn facts(side: usize) -> Facts {
        Facts {
            shape: Shape::new(side, side),
            slices: 1,
            is_shared: false,
            traits: FieldTraits::default(),
            is_lent: false,
            relayed_bytes: None,
            gpu: GpuState::Closed,
            host_memory: 64 * GIB,
            device_memory: u64::MAX,
            obstacle: None,
            buffered_bytes: 0,
        }
    }

    /// Plans as a machine with four cores would.
    fn plan(job: &Job, facts: &Facts) -> Plan {
        let cores = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        cores.install(|| Plan::new(job, facts)).unwrap()
    }

    #[test]
    fn holes_make_a_streamed_job_worth_a_gpu() {
        let streamed = Job { memory: Some(GIB), ..job(10_000) };
        let full = plan(&streamed, &facts(16384));
        let holed = plan(&streamed, &Facts { traits: FieldTraits { holes: true, faint: false }, ..facts(16384) });
        assert_eq!((full.on_gpu, holed.on_gpu), (false, true));
        assert!(holed.band_rows.is_some() && holed.host_bytes + DRIVER_BYTES <= GIB);
    }

    #[test]
    fn many_slices_or_an_open_gpu_make_a_short_job_worth_it() {
        let job = Job { until: Some(1e-9), ..job(300) };
        let open = GpuState::Open { kind: DeviceKind::Discrete, slowdown: 1.0 };
        assert!(!plan(&job, &facts(1000)).on_gpu);
        assert!(plan(&job, &Facts { slices: 365, ..facts(1000) }).on_gpu);
        assert!(plan(&job, &Facts { gpu: open, ..facts(1000) }).on_gpu);
    }

    #[test]
    fn one_wide_filter_of_a_large_array_is_worth_a_fast_card_that_is_open() {
        let wide = gaussian([8.0; 2], [Boundary::Reflect; 2]);
        let job = Job { settings: Settings::new(wide, Strategy::Auto), ..job(1) };
        let open = GpuState::Open { kind: DeviceKind::Discrete, slowdown: 1.0 };
        let on_gpu =
            |side, gpu| plan(&job, &Facts { gpu, is_lent: true, relayed_bytes: Some(8), ..facts(side) }).on_gpu;
        assert_eq!([on_gpu(16384, open), on_gpu(64, open), on_gpu(16384, GpuState::Closed)], [true, false, false]);
    }

    #[test]
    fn a_card_that_measures_slower_than_the_cpu_is_left_alone() {
        let with_card =
            |slowdown| Facts { gpu: GpuState::Open { kind: DeviceKind::Discrete, slowdown }, ..facts(8000) };
        let job = Job { until: Some(1e-9), ..job(100_000) };
        assert_eq!([8.0, 256.0].map(|slowdown| plan(&job, &with_card(slowdown)).on_gpu), [true, false]);
    }

    #[test]
    fn a_field_that_cannot_stream_steps_where_a_series_would_not_fit() {
        let traits = FieldTraits { holes: true, faint: false };
        let facts = Facts { traits, obstacle: Some("it is a picture".to_owned()), ..facts(4096) };
        let in_fields = |fields: u64| plan(&Job { memory: Some(fields * facts.shape.bytes()), ..job(60) }, &facts);
        assert_eq!([3, 5].map(|fields| in_fields(fields).strategy), [Strategy::Fused, Strategy::Auto]);
        assert!(in_fields(3).host_bytes <= 3 * facts.shape.bytes());
    }

    #[test]
    fn every_size_stays_under_the_cap() {
        let job = Job { until: Some(0.1), memory: Some(GIB / 2), ..job(1000) };
        for side in (1000..20_000).step_by(500) {
            assert!(plan(&job, &facts(side)).host_bytes <= GIB / 2, "{side}");
        }
    }
}
