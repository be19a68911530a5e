//! Coordinate reference systems, in one form that GeoTIFF keys, CF attributes and well-known text all lead to.

mod datum;
mod projection;
mod stretch;
mod system;
mod wkt;

pub use datum::Datum;
pub use projection::{METHODS, Method, Projection, Role};
pub use system::{Crs, Kind};
