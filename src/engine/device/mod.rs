//! Devices: memory, pipelines, transfers, timers and reductions. They know no operator.

mod backend;
mod choice;
pub mod cpu;
mod fields;
pub mod gpu;
mod info;
mod interface;
mod speeds;

pub use backend::Backend;

#[cfg(feature = "program")]
pub use choice::devices;
pub use choice::{DeviceChoice, Fallback, open};
pub use fields::{Cache, FieldId};
pub use info::{Detail, DeviceInfo, DeviceKind};
#[cfg(feature = "program")]
pub use interface::BINS;
pub use interface::{Device, Slabs};
pub use speeds::Speeds;
