//! A field on a device: load it, advance it, look at it, and take it back.

mod advance;
mod leaping;
mod sample;
mod state;

pub use sample::ParitySample;
pub use state::{Effort, Moment, Session, Watch, unwatched};
