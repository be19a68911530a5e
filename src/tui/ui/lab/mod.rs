//! The panels for a user's kernel.

pub mod roofline;
pub mod tried;
pub mod trouble;
