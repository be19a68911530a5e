//! FITS: the primary image, image extensions and tile-compressed images.

#[cfg(feature = "python")]
pub mod attributes;
mod beam;
mod beam_table;
mod cards;
mod hdu;
mod header;
mod pack;
mod planes;
mod read;
mod regrid;
mod spectral;
mod tables;
mod tiles;
mod wcs;
mod write;

pub use read::open;
pub use write::draft;
