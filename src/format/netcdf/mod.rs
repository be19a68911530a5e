//! NetCDF, classic and 4, by the CF conventions.

mod attributes;
mod calendar;
mod chunks;
mod classic;
mod coordinates;
mod copy;
mod describe;
mod file;
mod filters;
mod hdf5;
mod hdf5_chunks;
#[cfg(feature = "python")]
pub mod labels;
mod mapping;
mod outline;
mod own_types;
mod packing;
mod read;
mod stream;
mod values;
mod write;

pub use read::open;
pub use write::draft;
