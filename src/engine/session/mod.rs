//! A field on a device: load it, advance it, look at it, and take it back.

mod advance;
mod sample;
mod state;
mod units;

pub use advance::{Watch, unwatched};
pub use sample::ParitySample;
pub use state::{Effort, Moment, Session};
