//! The wgpu backend.

pub mod ceilings;

use super::{DeviceInfo, cpu::Cpu};

pub fn adapters() -> Vec<DeviceInfo> {
    Vec::new()
}

pub struct Gpu;

impl Gpu {
    pub fn open(_: &DeviceInfo) -> anyhow::Result<Cpu> {
        anyhow::bail!("the GPU backend is not built yet")
    }
}
