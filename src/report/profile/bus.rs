//! What a run's transfers would cost on a real GPU. A software adapter has no bus, so there they seem free.

use super::Profile;
use crate::engine::limits::format_bytes;
use crate::engine::spans::Work;
use crate::engine::text::seconds;

/// What 16 lanes of PCIe 3 carry in practice.
const BUS_GB_PER_S: f64 = 12.0;
/// The memory of a middling graphics card.
const MEMORY_GB_PER_S: f64 = 400.0;

/// Bytes for each iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// Uploaded and downloaded.
    pub bus: f64,
    /// The least that the kernels read and wrote.
    pub memory: f64,
}

impl Traffic {
    pub fn bus_seconds(&self) -> f64 {
        self.bus / BUS_GB_PER_S / 1e9
    }

    pub fn memory_seconds(&self) -> f64 {
        self.memory / MEMORY_GB_PER_S / 1e9
    }

    pub fn on_bus(&self) -> String {
        let (bytes, time) = (format_bytes(self.bus as u64), seconds(self.bus_seconds()));
        format!("{bytes} moved per iteration; estimate: {time} on a usual bus of {BUS_GB_PER_S} GB/s")
    }

    pub fn in_memory(&self) -> String {
        let (bytes, time) = (format_bytes(self.memory as u64), seconds(self.memory_seconds()));
        format!("{bytes} moved per iteration; estimate: {time} in a usual GPU's memory of {MEMORY_GB_PER_S} GB/s")
    }
}

impl Profile {
    /// `None` until there has been an iteration.
    pub fn traffic(&self) -> Option<Traffic> {
        let kernels = self.totals(Work::Kernel);
        let each = |bytes: u64| bytes as f64 / kernels.iterations as f64;
        let moved = self.totals(Work::Upload).bytes + self.totals(Work::Download).bytes;
        (kernels.iterations > 0).then(|| Traffic { bus: each(moved), memory: each(kernels.bytes) })
    }
}
