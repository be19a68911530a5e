//! How many rows a band has, and how many iterations it gets at a visit.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::engine::{
    Strategy,
    device::DeviceKind,
    field::Shape,
    job::Job,
    limits::format_bytes,
    operator::{Boundary, Operator},
    padded::Stretch,
};

pub struct Budget {
    /// With two, one's transfers overlap the other's kernels.
    pub workers: usize,
    /// In a band, with its halos.
    rows: usize,
    shape: Shape,
}

impl Budget {
    pub fn new(job: &Job, device: DeviceKind, shape: Shape, memory: u64) -> Result<Self> {
        let operator = &job.settings.operator;
        let on_device = match job.settings.strategy {
            Strategy::Roundtrip => 4,
            // Beside the field and the next iteration: the coarse field, and the stepped edges.
            _ if super::may_leap(job) && operator.boundary.all(|boundary| boundary.is_periodic()) => 3,
            _ if super::may_leap(job) => 4,
            _ => 2,
        };
        let (workers, copies) = match device {
            DeviceKind::Cpu => (1, on_device),
            DeviceKind::Discrete => (2, 2),
            // The device's memory is the host's, and missing cells take two buffers more.
            DeviceKind::Integrated | DeviceKind::Software => (2, on_device + 3),
        };
        let row_bytes = 4 * (shape.cols * workers * copies) as u64;
        let least = shape.rows.min(3 * operator.radius().y + 1);
        let rows = (memory / row_bytes).min(shape.rows as u64) as usize;
        ensure!(
            rows >= least,
            "the smallest band of a {shape} field takes {} of memory, and there is only {} for bands",
            format_bytes(least as u64 * row_bytes),
            format_bytes(memory)
        );
        Ok(Self { workers, rows, shape })
    }

    /// The next pass towards `iterations`.
    pub fn pass(&self, operator: &Operator, iterations: u64, masked: bool) -> Pass {
        let deepest = |halo| operator.iterations_within(halo, iterations, masked);
        // Halos are work done twice, but so is a second pass a second trip through the disk.
        let each = if self.rows == self.shape.rows || deepest(self.rows * 3 / 10) == iterations {
            iterations
        } else {
            iterations.div_ceil(iterations.div_ceil(deepest(self.rows / 6)))
        };
        let halo = if self.rows == self.shape.rows { 0 } else { operator.reach(each, masked).y };
        Pass {
            iterations: each,
            measured: 0,
            masked,
            halo,
            rows: self.rows,
            shape: self.shape,
            boundary: operator.boundary.y,
        }
    }
}

pub struct Pass {
    pub iterations: u64,
    /// The last ones, whose largest change is wanted.
    pub measured: u64,
    /// Whether the halo is deep enough for missing cells.
    pub masked: bool,
    halo: usize,
    rows: usize,
    pub shape: Shape,
    boundary: Boundary,
}

pub struct Band {
    pub own: Range<usize>,
    pub stretch: Stretch,
}

impl Pass {
    /// All of one height, so that their buffers are reused.
    pub fn bands(&self) -> Vec<Band> {
        let total = self.shape.rows;
        let each = total.div_ceil(total.div_ceil(self.rows - 2 * self.halo));
        let band = |top: usize| {
            let own = top..total.min(top + each);
            Band { stretch: Stretch::of_len(own.clone(), each + 2 * self.halo, total, self.boundary), own }
        };
        (0..total).step_by(each).map(band).collect()
    }
}
