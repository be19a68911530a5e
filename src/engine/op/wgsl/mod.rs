//! A user's own kernel, which steps in place of a stencil. `docs/offload.md` has the contract.

mod bindings;
mod change;
mod exam;
pub mod fault;
#[cfg(feature = "program")]
mod finding;
mod gpu;
mod hazard;
mod interpreter;
mod kernel;
mod loops;
mod module;
mod operator;
mod pipeline;
#[cfg(feature = "program")]
mod reading;
mod trial;

pub use exam::{Exam, Rigour};
#[cfg(feature = "program")]
pub use finding::Mark;
pub use kernel::UserKernel;
pub use operator::Wgsl;
#[cfg(feature = "program")]
pub use reading::MAX_SOURCE_BYTES;
