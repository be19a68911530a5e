//! Listing devices, and opening the one that a user asked for.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use super::cpu::Cpu;
use super::{Device, DeviceInfo, DeviceKind, gpu};
use crate::engine::{Error, ErrorKind, Result};

/// Which device to compute on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// A hardware GPU where there is one and the job is worth starting it for, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// Any wgpu adapter, hardware first.
    Gpu,
    /// A position in the list that `smooth-tui devices` prints.
    Index(usize),
    /// The first device whose name contains this, in any case.
    Name(String),
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.to_lowercase().as_str() {
            "auto" => Self::Auto,
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            _ => text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Index),
        })
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Gpu => f.write_str("gpu"),
            Self::Index(index) => index.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

/// What `auto` takes where there is no hardware GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    /// A software adapter, which shows the GPU's kernels at work; else the CPU.
    Software,
    /// The CPU, which is faster.
    Cpu,
}

/// Every device: the adapters, best first, and then the CPU. The first call loads the drivers.
pub fn devices() -> Vec<DeviceInfo> {
    let mut devices = gpu::adapters();
    devices.push(Cpu::describe());
    devices
}

impl DeviceChoice {
    pub(crate) fn resolve(&self, fallback: Fallback) -> Result<DeviceInfo> {
        if *self == Self::Cpu {
            return Ok(Cpu::describe());
        }
        let devices = devices();
        let takes_software = fallback == Fallback::Software || gpu::Overrides::from_env()?.as_hardware;
        let matches = |(index, device): &(usize, &DeviceInfo)| match self {
            Self::Auto => device.kind != DeviceKind::Software || takes_software,
            Self::Cpu | Self::Gpu => device.kind != DeviceKind::Cpu,
            Self::Index(wanted) => index == wanted,
            Self::Name(name) => device.name.to_lowercase().contains(&name.to_lowercase()),
        };
        if let Some((_, device)) = devices.iter().enumerate().find(matches) {
            return Ok(device.clone());
        }
        let listed: Vec<_> = devices.iter().enumerate().map(|(i, device)| format!("{i} ({})", device.name)).collect();
        let message = match self {
            Self::Gpu => "no GPU was found".to_owned(),
            _ => format!("device {self}: no such device; choose auto, cpu, gpu, {}", listed.join(", ")),
        };
        Err(Error::new(ErrorKind::NoSuchDevice, message))
    }

    /// Like `resolve`, but shares a machine's GPUs among its processes in rotation. `turn` is this process's number.
    pub(crate) fn resolve_in_turn(&self, fallback: Fallback, turn: usize) -> Result<DeviceInfo> {
        let first = self.resolve(fallback)?;
        if !matches!(self, Self::Auto | Self::Gpu) || first.adapter.is_none() {
            return Ok(first);
        }
        let alike = |device: &DeviceInfo| (device.kind, device.backend) == (first.kind, first.backend);
        let peers: Vec<_> = devices().into_iter().filter(alike).collect();
        Ok(peers[turn % peers.len()].clone())
    }
}

pub fn open(device: &DeviceInfo) -> Result<Box<dyn Device>> {
    Ok(match device.adapter {
        Some(_) => Box::new(gpu::Gpu::open(device, gpu::Overrides::from_env()?)?),
        None => Box::new(Cpu::new()),
    })
}
