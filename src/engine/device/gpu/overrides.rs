//! Switches that make one adapter behave as other hardware does, or fail on cue.
//! `docs/architecture.md` lists them.

use super::Tuning;
use crate::engine::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Rows that a slab may own.
    pub slab_rows: Option<usize>,
    /// Bytes of a caller's array that visit the device at once.
    pub load_bytes: Option<usize>,
    /// Bytes of device memory.
    pub memory: Option<u64>,
    /// Registers for the running sums of `fused`.
    pub registers: Option<usize>,
    /// Another vendor's variant of `fused`.
    pub tuning: Option<Tuning>,
    /// A subgroup size to use in place of the one that the driver reports. It may be wrong on purpose.
    pub subgroup_size: Option<usize>,
    /// A slowdown to use in place of the measured one.
    pub slowdown: Option<f64>,
    pub no_subgroups: bool,
    pub no_timestamps: bool,
    /// Do without a fused `fma`, as on Metal and DX12.
    pub no_fma: bool,
    /// Upload through staging buffers although the device shares the host's memory.
    pub staging: bool,
    /// Give a software adapter the kernels that a GPU has.
    pub gpu_kernels: bool,
    /// Let `auto` take a software adapter as it would a real GPU.
    pub as_hardware: bool,
    /// Submissions after which the device is lost.
    pub lose_device: Option<u64>,
    /// Allocations after which every one fails.
    pub allocation: Option<u64>,
}

impl Overrides {
    pub fn from_env() -> Result<Self> {
        let mut overrides = Self::default();
        for name in ["SMOOTH_TUI_GPU", "SMOOTH_TUI_FAULT"] {
            overrides
                .apply(&std::env::var(name).unwrap_or_default())
                .map_err(|why| Error::invalid(format!("{name}: {why}")))?;
        }
        Ok(overrides)
    }

    /// Takes a list such as `slab-rows:40,no-subgroups`.
    pub fn apply(&mut self, list: &str) -> Result<(), String> {
        for entry in list.split(',').filter(|entry| !entry.is_empty()) {
            let (name, value) = entry.split_once(':').unwrap_or((entry, ""));
            let number = || value.parse::<u64>().map_err(|_| format!("write {name}:N"));
            match name {
                "slab-rows" => self.slab_rows = Some(number()?.max(1) as usize),
                "load-bytes" => self.load_bytes = Some(number()?.max(1) as usize),
                "memory" => self.memory = Some(number()?),
                "registers" => self.registers = Some(number()? as usize),
                "tuning" => self.tuning = Some(Tuning::typical(value).ok_or("write tuning:VENDOR")?),
                "subgroup-size" => self.subgroup_size = Some(number()? as usize),
                "slowdown" => self.slowdown = Some(number()? as f64),
                "no-subgroups" => self.no_subgroups = true,
                "no-timestamps" => self.no_timestamps = true,
                "no-fma" => self.no_fma = true,
                "staging" => self.staging = true,
                "gpu-kernels" | "software-kernels" => self.gpu_kernels = name == "gpu-kernels",
                "as-hardware" => self.as_hardware = true,
                "lose-device" => self.lose_device = Some(number()?),
                "allocation" => self.allocation = Some(number()?),
                _ => return Err(format!("'{name}' is no switch")),
            }
        }
        Ok(())
    }
}
