//! NumPy's .npy, and .npz, which is a zip archive of them.

mod archive;
mod fortran;
mod read;
mod write;

pub use archive::open as open_archive;
pub use read::{MAGIC, open};
pub use write::{draft, draft_archive};
