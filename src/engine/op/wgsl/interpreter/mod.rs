//! Finding races and divergent barriers, by interpreting a few workgroups of a kernel on the host.
//!
//! A device shows a race only by chance. Here the invocations of a workgroup go through each statement together, and
//! every access to memory that they share is recorded. So the outcome is the same whatever the device.

mod arithmetic;
mod expressions;
mod layout;
mod machine;
mod memory;
mod search;
mod statements;
mod subgroup;
#[cfg(test)]
mod tests;

pub use search::{Dispatch, Search, search};
