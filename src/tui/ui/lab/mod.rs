//! The panels for a user's kernel.

mod cells;
pub mod fault;
pub mod roofline;
pub mod tried;
pub mod trouble;
