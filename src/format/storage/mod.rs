//! Bytes in and out, for every format: inputs read at any offset, and outputs that appear whole.

mod atomic;
mod blob;
mod guard;
mod identity;
mod raw;
mod scratch;
mod shuffle;

pub use atomic::{AtomicFile, cannot_write, leave_signals_to_caller};
pub use blob::{Blob, Cursor, DEFLATE_RATIO, MAX_UNPACKED, read_exact_at, zeroed};
pub use guard::guarded;
pub use identity::is_same_file;
pub use raw::{RawFile, RawRows, stand_in, write_all_at};
pub use scratch::ScratchFile;
pub use shuffle::unshuffle;
