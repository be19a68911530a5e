//! OME-TIFF, whose XML says which page is which plane of which image.

mod read;
mod write;

pub use read::{Stack, is_xml, metadata_file, stacks};
pub use write::{Field, xml};
