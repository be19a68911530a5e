//! Smoothing, and nothing about files, flags or terminals.
//!
//! [`request::resolve`] turns what a user asks for into a [`Job`], given the data's [`domain::Domain`].
//! [`Engine::run`] takes a [`Job`] from a source to a sink. It follows a plan, which picks the
//! device and cuts the field into parts. A [`Session`] advances one part on one device, and the
//! TUI and `bench` drive one by hand.

pub mod api;
pub mod array;
mod beyond;
pub mod cells;
pub mod check;
pub mod contain;
pub mod device;
mod diagnostic;
pub mod domain;
mod error;
pub mod field;
mod job;
pub mod limits;
mod normalization;
pub mod op;
pub mod request;
pub mod run;
pub mod schedule;
pub mod screen;
pub mod session;
pub mod spans;
mod strategy;
pub mod stream;
pub mod team;
#[cfg(test)]
pub mod tests;
pub mod text;
pub mod treatment;

pub use beyond::Beyond;
pub use device::{Device, DeviceChoice, DeviceInfo, DeviceKind, FieldId, Slabs, Speeds};
use error::require;
pub use error::{Error, ErrorKind, Result};
pub use field::{Axes, Boundary, Field, FieldTraits, Shape, Summary, Window};
pub use job::{Job, Settings, Verify};
pub use normalization::Normalization;
pub use op::{Kernel, LeapEnd, Missing, Mode, Program, SeriesWatch, Steps, Strided, Taps, Volume};
pub use run::Engine;
pub use schedule::{Part, Term};
pub use session::{Effort, Session};
pub use spans::{Span, Work};
pub use strategy::Strategy;
