//! PNG and JPEG: grey or colour, with fully transparent pixels missing.

mod jpeg;
mod pixels;
mod read;
mod write;

pub use jpeg::{JpegColours, jpeg_pixels};
pub use read::{open_jpeg, open_png};
pub use write::draft;
