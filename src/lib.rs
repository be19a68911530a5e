//! Iterated Gaussian smoothing of two-dimensional fields, on any GPU or on the CPU.
//!
//! [`smooth`] is the whole library: it takes a slice of `f32` and [`Options`], which name the
//! [`Device`]. The `smooth-tui` program adds the screen, the file formats and the profiler.

mod api;
mod app;
mod backend;
mod bench;
mod classic;
mod cli;
mod color;
mod contain;
mod engine;
mod field;
mod figure;
mod format;
mod limits;
mod profile;
mod spans;
mod stencil;
mod term;
mod text;
mod ui;

pub use api::{Error, Options, smooth};
pub use backend::DeviceChoice as Device;
#[doc(hidden)]
pub use cli::main;
pub use stencil::{Boundary, Missing};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use {cli::fuzz_options, format::fuzz_text};
