//! What `bench` is asked to measure.

use std::sync::Arc;

use anyhow::Result;

use super::rung::BenchField;
use super::{holes, serial};
use crate::engine::device::{self, DeviceInfo};
use crate::engine::field::{Pattern, Shape};
use crate::engine::op::Program;
use crate::engine::op::wgsl::UserKernel;
use crate::engine::{Session, Settings, Strategy};

/// Told what is measured next.
pub type Progress<'a> = &'a dyn Fn(&str);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sweep {
    /// Square fields up to --size, on the GPU and on all the CPU's cores
    Size,
    /// Block sizes of the naive and tiled kernels
    Workgroup,
}

/// What to measure.
pub struct Benchmark {
    pub device: DeviceInfo,
    pub shape: Shape,
    pub iterations: u64,
    pub program: Program,
    /// The options that gave `program`, for the report.
    pub options: String,
    /// The part of the cells that is missing.
    pub holes: f64,
    /// Whether the missing cells form land masses instead of being scattered.
    pub land: bool,
    pub strategies: Vec<Strategy>,
    /// A user's kernel, which is timed beside the strategies.
    pub kernel: Option<Arc<UserKernel>>,
    pub workgroup: Option<[u32; 2]>,
    /// Only the copy kernel and `strategies`, on `device` alone.
    pub brief: bool,
    pub sweeps: Vec<Sweep>,
}

impl Benchmark {
    pub(super) fn input(&self) -> Result<BenchField> {
        let mut field = Pattern::Noise.generate(self.shape)?;
        if self.holes > 0.0 {
            let punch = if self.land { holes::as_land } else { holes::at_random };
            punch(&mut field, self.holes);
        }
        Ok(BenchField::new(field))
    }

    pub(super) fn is_classic(&self) -> bool {
        serial::does(&self.program) && self.holes == 0.0
    }

    pub(super) fn settings(&self) -> Settings {
        Settings { workgroup: self.workgroup, ..Settings::new(self.program.clone(), Strategy::Auto) }
    }

    pub(super) fn session(&self, device: &DeviceInfo) -> Result<Session> {
        Ok(Session::new(device::open(device)?, self.settings()))
    }
}
