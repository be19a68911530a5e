//! Iterated Gaussian smoothing of two-dimensional fields, on any GPU or on the CPU.
//!
//! [`smooth`] is the whole library: it takes a slice of `f32` and [`Options`], which name the
//! [`Device`]. The `smooth-tui` program adds the screen, the file formats and the profiler.

mod cli;
mod engine;
mod format;
mod report;
mod tui;

#[cfg(fuzzing)]
#[doc(hidden)]
pub use cli::fuzz_options;
#[doc(hidden)]
pub use cli::main;
pub use engine::{
    api::{Error, Options, smooth},
    device::DeviceChoice as Device,
    operator::{Boundary, Missing},
};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use format::fuzz_text;
