//! What a user asks for, and what that means for some data.
//!
//! The command, the screen, Python and the library each fill in a [`Request`], and [`resolve`] turns it into a job.

mod axes;
mod options;
mod per_dimension;
mod resolve;
mod value;

pub use options::Request;
#[cfg(feature = "program")]
pub use options::Spelling;
#[cfg(feature = "program")]
pub use options::{Declaration, OPTIONS};
#[cfg(feature = "program")]
pub use per_dimension::PerDimension;
pub use resolve::{Resolution, resolve};
pub use value::{Given, Product, StatedQuantity, StencilKind, TargetBeam, Value, VoidLimit};
