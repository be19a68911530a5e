//! A user's own kernel, which steps in place of a stencil. `docs/offload.md` has the contract.

mod exam;
pub mod fault;
#[cfg(feature = "program")]
mod finding;
mod gpu;
mod kernel;
mod loops;
mod operator;
#[cfg(feature = "program")]
mod reading;

pub use exam::Exam;
#[cfg(feature = "program")]
pub use finding::Mark;
pub use kernel::UserKernel;
pub use operator::Wgsl;
#[cfg(feature = "program")]
pub use reading::MAX_SOURCE_BYTES;
