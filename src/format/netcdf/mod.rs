//! NetCDF, classic and 4. What its names and attributes mean is read in `cf`.

mod attributes;
mod chunks;
mod classic;
mod coarse;
mod copy;
mod describe;
mod file;
mod filters;
mod hdf5;
mod hdf5_chunks;
mod links;
mod outline;
mod own_types;
mod read;
mod rechunk;
mod stream;
mod values;
mod write;

pub use read::open;
pub use write::draft;
