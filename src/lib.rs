//! Iterated Gaussian smoothing of two-dimensional fields, on any GPU or on the CPU.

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

#[doc(hidden)]
pub use cli::main;
#[cfg(fuzzing)]
#[doc(hidden)]
pub use {cli::fuzz_options, format::fuzz_text};
