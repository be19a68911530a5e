//! What is known of a device without opening it.

use std::fmt;

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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

    #[cfg(feature = "program")]
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One of a device's limits or abilities.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Detail {
    Text(String),
    Count(u64),
    Bytes(u64),
    Flag(bool),
    /// The least and the most, where the device has the thing at all.
    Range(Option<[u32; 2]>),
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
    /// Limits and abilities, by the names that JSON gives them.
    #[serde(skip)]
    pub details: Vec<(&'static str, Detail)>,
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
