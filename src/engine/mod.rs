//! Smoothing, and nothing about files, flags or terminals.
//!
//! [`request::resolve`] turns what a user asks for into a [`Job`], given the data's [`domain::Domain`].
//! [`Engine::run`] takes a [`Job`] from a source to a sink. It follows a plan, which picks the
//! device and cuts the field into parts. A [`Session`] advances one part on one device, and the
//! TUI and `bench` drive one by hand.

pub mod api;
pub mod array;
pub mod cells;
pub mod check;
pub mod contain;
mod diagnostic;

pub mod device;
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
pub mod session;
pub mod spans;
mod strategy;
pub mod stream;
pub mod team;
#[cfg(test)]
pub mod tests;
pub mod text;

pub use error::{Error, ErrorKind, Result};
pub use job::{Job, Settings, Verify};
pub use run::Engine;
pub use session::Session;
pub use strategy::Strategy;
