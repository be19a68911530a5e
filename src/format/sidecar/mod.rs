//! The files that GIS programs keep beside a raster: its mask, its place, and notes on its bands.

mod aux_xml;
mod files;
mod read;
mod stale;
mod write;

pub use aux_xml::place_as_xml;
pub use files::{mask_beside, read_prj};
pub use read::{amend, places};
pub use write::Sidecars;
