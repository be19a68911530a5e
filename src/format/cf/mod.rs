//! The CF conventions, read from plain names and attributes. A NetCDF file and xarray both supply those.

mod calendar;
mod catalog;
mod coordinates;
pub mod derived;
mod header;
pub mod mapping;
mod packing;
mod quantity;

pub use catalog::Catalog;
#[cfg(feature = "python")]
pub use coordinates::{map_axes, spacing};
pub use header::{Attribute, Declaration, Header, enclosing};
pub use packing::Packing;
