//! What `bench` is asked to measure.

use anyhow::Result;
use rayon::prelude::*;

use super::{rung::Input, serial};
use crate::engine::{
    Session, Settings, Strategy,
    device::{self, DeviceInfo},
    field::{Pattern, Shape, Window},
    operator::Operator,
};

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
    pub operator: Operator,
    /// The options that gave `operator`, for the report.
    pub options: String,
    /// The part of the cells that is missing.
    pub holes: f64,
    pub strategies: Vec<Strategy>,
    pub workgroup: Option<[u32; 2]>,
    /// Only the copy kernel and `strategies`, on `device` alone.
    pub brief: bool,
    pub sweeps: Vec<Sweep>,
}

impl Benchmark {
    /// Noise, with holes where a second noise field is lowest.
    pub(super) fn input(&self) -> Result<Input> {
        let mut field = Pattern::Noise.generate(self.shape)?;
        if self.holes > 0.0 {
            let Shape { rows, cols } = self.shape;
            let threshold = (2.0 * self.holes - 1.0) as f32;
            let lines = field.values_mut().par_chunks_mut(cols).enumerate();
            lines.for_each_init(
                || vec![0.0; cols],
                |dice, (row, line)| {
                    Pattern::Noise.fill(self.shape, Window { row: rows + row, col: 0, rows: 1, cols }, dice);
                    for (cell, &die) in line.iter_mut().zip(&*dice) {
                        *cell = if die < threshold { f32::NAN } else { *cell };
                    }
                },
            );
        }
        Ok(Input::new(field))
    }

    pub(super) fn is_classic(&self) -> bool {
        serial::does(&self.operator) && self.holes == 0.0
    }

    pub(super) fn settings(&self) -> Settings {
        Settings { operator: self.operator.clone(), strategy: Strategy::Auto, workgroup: self.workgroup }
    }

    pub(super) fn session(&self, device: &DeviceInfo) -> Result<Session> {
        Ok(Session::new(device::open(device)?, self.settings()))
    }
}
