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
mod mapping;
mod outline;
mod packing;
mod read;
mod values;
mod write;

pub use read::open;
pub use write::draft;
