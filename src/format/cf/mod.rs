//! The CF conventions, read from plain names and attributes. A NetCDF file and xarray both supply those.

pub mod blocks;
mod calendar;
mod catalog;
mod coordinates;
pub mod derived;
mod header;
pub mod mapping;
mod packing;
mod quantity;
mod spacing;

pub use catalog::Catalog;
pub use header::{Attribute, Declaration, Header, enclosing};
pub use packing::Packing;
#[cfg(feature = "python")]
pub use {coordinates::map_axes, spacing::spacing};
