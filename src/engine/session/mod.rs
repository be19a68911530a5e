//! A field on a device: load it, advance it, look at it, and take it back.

mod advance;
#[cfg(feature = "program")]
mod sample;
mod state;
mod typed;
#[cfg(feature = "program")]
mod view;

#[cfg(feature = "program")]
pub use sample::ParitySample;
pub use state::{Effort, Moment, Session};
#[cfg(feature = "program")]
pub use {state::Watch, view::unwatched};
