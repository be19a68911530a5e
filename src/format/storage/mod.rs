//! Bytes in and out, for every format: inputs read at any offset, and outputs that appear whole.

mod array;
mod atomic;
mod blob;
mod deflate;
mod guard;
mod identity;
mod scratch;
mod shuffle;
mod transpose;

pub use array::{FileArray, reserve, write_all_at};
pub use atomic::{
    AtomicFile, cannot_write, folder_for_scratch, leave_signals_to_caller, remove_unfinished_files,
    survive_memory_limit,
};
pub use blob::{Blob, Cursor, DEFLATE_RATIO, MAX_UNPACKED, read_exact_at, zeroed};
pub use deflate::{DEFLATE_LEVEL, deflate, pieces_at_once};
pub use guard::guarded;
pub use identity::is_same_file;
pub use scratch::ScratchFile;
pub use shuffle::{shuffle, unshuffle};
pub use transpose::{permute, transpose};
