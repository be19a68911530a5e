//! Finding races and divergent barriers, by interpreting a few workgroups of a kernel on the host.
//!
//! A device shows a race only by chance. Here the invocations of a workgroup go through each statement together, and
//! every access to memory that they share is recorded. So the outcome does not depend on timing: of the device, only
//! the size of its subgroups counts.

mod arithmetic;
mod expressions;
mod layout;
mod machine;
mod memory;
mod packing;
mod search;
mod statements;
mod subgroup;
#[cfg(test)]
mod tests;

pub use search::{Dispatch, FEWEST_WORKGROUPS, Obstacle, Search, search};
