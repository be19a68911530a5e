//! A rough model of a device's speed, from which operators estimate their costs.

/// All but `repeated_cells` are in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Speeds {
    /// To read and write one cell.
    pub copy: f64,
    /// For one weight at one cell, in a kernel that holds its operands in registers.
    pub tap: f64,
    /// As `tap`, in a kernel that loads each operand from the cache.
    pub wide_tap: f64,
    /// What a kernel takes however small the field.
    pub launch: f64,
    /// The most cells that a kernel computes twice in a pass, to keep the whole device busy.
    pub repeated_cells: usize,
}

impl Speeds {
    pub const LAVAPIPE: Self = Self { copy: 1.5e-9, tap: 0.15e-9, wide_tap: 0.3e-9, launch: 100e-6, repeated_cells: 0 };

    /// A GPU that takes `slowdown` times as long as an H100 does.
    pub fn of_gpu(slowdown: f64) -> Self {
        Self {
            copy: 2.7e-12 * slowdown,
            tap: 0.05e-12 * slowdown,
            wide_tap: 0.08e-12 * slowdown,
            launch: 10e-6,
            repeated_cells: (14e6 / slowdown) as usize,
        }
    }

    /// Scaled from a Zen 3 core with AVX2, for a field that is `masked` or not.
    pub fn of_cpu(masked: bool) -> Self {
        /// Cores that are enough to fill the memory bus.
        const BUS_THREADS: f64 = 6.0;
        /// Missing cells take a division, and three patches in the cache.
        const MASKED_SLOWDOWN: f64 = 2.5;
        let threads = rayon::current_num_threads() as f64;
        let arithmetic = if masked { MASKED_SLOWDOWN } else { 1.0 } / threads;
        Self {
            copy: 0.7e-9 / threads.min(BUS_THREADS),
            tap: 0.028e-9 * arithmetic,
            wide_tap: 0.035e-9 * arithmetic,
            launch: 10e-6,
            repeated_cells: 0,
        }
    }

    /// One launch that moves so many `copies` of each cell, and spends `arithmetic` seconds on it.
    /// The two overlap, but not perfectly.
    pub fn kernel(&self, cells: usize, copies: f64, arithmetic: f64) -> f64 {
        let moving = copies * self.copy;
        self.launch + cells as f64 * (moving.max(arithmetic) + 0.25 * moving.min(arithmetic))
    }
}
