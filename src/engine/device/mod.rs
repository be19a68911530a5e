//! Devices that hold fields and run kernels on them.

mod choice;
pub mod cpu;
mod fields;
pub mod gpu;
mod info;
mod interface;
mod prepared;

pub use choice::{DeviceChoice, Fallback, devices, open};
pub use fields::FieldId;
pub use info::{Detail, DeviceInfo, DeviceKind};
pub use interface::{BINS, Device, Direct, Kernel, LeapEnd, SeriesWatch, Setup, Steps, UNWRITTEN};
