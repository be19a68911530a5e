//! The most memory that a part takes.

use crate::engine::{DeviceKind, FieldTraits, Job, Strategy};

/// The present iteration and the next.
const STEPPING_FIELDS: f64 = 2.0;
/// With a GPU, one band is read or written while another is on the device.
const GPU_BANDS_AT_ONCE: usize = 2;

pub struct Footprint {
    /// Parts that are in the host's memory together.
    pub at_once: usize,
    /// These two are in copies of one part.
    pub host: f64,
    pub device: f64,
}

impl Footprint {
    pub fn new(job: &Job, traits: FieldTraits, gpu: Option<DeviceKind>, in_bands: bool) -> Self {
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
            Some(DeviceKind::Discrete) => (parts, working),
            // This device's memory is the host's.
            Some(_) => (parts + working, working),
        };
        Self { at_once, host, device }
    }
}
