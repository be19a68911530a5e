//! TIFF, BigTIFF and GeoTIFF.
//!
//! The `tiff` crate parses the directories. The strips and tiles are unpacked here, a row at a time,
//! so that memory does not grow with a strip and the values come out as they are stored.

mod axes;
mod calibration;
mod chunk;
mod codec;
mod directory;
mod gdal;
mod header;
mod image;
mod imagej;
mod keys;
mod lerc;
mod lookup;
mod notes;
mod ome;
mod packed;
mod page;
mod place;
mod pyramid;
mod read;
mod series;
mod tags;
mod texts;
mod unpacker;
mod write;

pub use axes::is_no_depth;
pub use read::open;
pub use write::draft;
