//! A user's own kernel: reading its WGSL, and what its contract can serve. `docs/offload.md` has the contract.

mod kernel;
mod loops;
mod reading;

pub use kernel::{BINDING_NAMES, Custom, PARAMS_BYTES, UserKernel};
pub use loops::{FLAG_BINDING, guard_loops, stuck_line};
pub use reading::{MAX_SOURCE_BYTES, on_deep_stack};
