//! A field on a device: load it, advance it, look at it, and take it back.

mod advance;
mod exam;
mod leaping;
mod sample;
mod state;

pub use exam::{Exam, Mark};
pub use sample::ParitySample;
pub use state::{Effort, Moment, Session, Watch, unwatched};
