//! Iterated Gaussian smoothing of two-dimensional fields, on the GPU or the CPU.
//!
//! [`smooth`] takes a slice of `f32` and [`Options`], which name the [`Device`]. A [`Smoother`] does
//! the same for one field after another, and keeps its device open.
//!
//! The default feature `program` adds the `smooth-tui` program, with its screen, file formats and
//! profiler. A library needs none of that: depend on this crate with `default-features = false`.

// The program uses more of the engine than the public functions do.
#![cfg_attr(not(feature = "program"), allow(dead_code, unused_imports))]

#[cfg(feature = "program")]
mod cli;
mod engine;
#[cfg(feature = "program")]
mod format;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "program")]
mod report;
#[cfg(feature = "program")]
mod tui;

#[cfg(feature = "program")]
#[doc(hidden)]
pub use cli::main;
pub use engine::{
    Error, ErrorKind,
    api::{Cancel, Options, Smoother, smooth},
    device::DeviceChoice as Device,
    domain::Coordinates,
    op::{Boundary, Missing, StencilKind as Stencil},
};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use {cli::fuzz_options, format::fuzz_text};
