//! Listing devices, and opening the one that a user asked for.

use std::{convert::Infallible, fmt, str::FromStr};

use anyhow::{Result, bail};

use super::{Backend, cpu::Cpu, gpu};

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

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Discrete,
    Integrated,
    /// A GPU driver that runs on the CPU, such as lavapipe.
    Software,
    Cpu,
}

impl DeviceKind {
    pub fn is_hardware_gpu(self) -> bool {
        self < Self::Software
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Software => "software",
            Self::Cpu => "cpu",
        }
    }
}

/// Serialises as the `device` object of the JSON reports.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct DeviceInfo {
    pub name: String,
    /// `vulkan`, `metal`, `dx12` or `cpu`.
    pub backend: &'static str,
    pub kind: DeviceKind,
    /// Position among the adapters; `None` for the CPU.
    #[serde(skip)]
    pub adapter: Option<usize>,
    /// Limits and abilities, by the names that `devices --json` gives them.
    #[serde(skip)]
    pub details: Vec<(&'static str, serde_json::Value)>,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let api = match self.backend {
            "vulkan" => "Vulkan",
            "metal" => "Metal",
            "dx12" => "DirectX 12",
            _ => "CPU",
        };
        write!(f, "{} ({api})", self.name)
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
        match devices.iter().enumerate().find(matches) {
            Some((_, device)) => Ok(device.clone()),
            None if *self == Self::Gpu => bail!("--device gpu: no GPU was found; `smooth-tui devices` says why"),
            None => {
                let listed: Vec<_> =
                    devices.iter().enumerate().map(|(i, device)| format!("{i} ({})", device.name)).collect();
                bail!("--device {self}: no such device; choose auto, cpu, gpu, {}", listed.join(", "))
            }
        }
    }
}

pub fn open(choice: &DeviceChoice, fallback: Fallback) -> Result<Box<dyn Backend>> {
    open_device(&choice.resolve(fallback)?)
}

pub fn open_device(device: &DeviceInfo) -> Result<Box<dyn Backend>> {
    Ok(match device.adapter {
        Some(_) => Box::new(gpu::Gpu::open(device)?),
        None => Box::new(Cpu::new()),
    })
}
