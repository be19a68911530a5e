//! Reading and writing fields in the formats that users have.
//!
//! [`Source::open`] recognises a file by its content and lists its [`Variable`]s.
//! [`Source::select`] turns `--field`, `--slice`, `--nodata` and `--window` into a [`Selection`],
//! whose layers are read whole or a window at a time. An [`Output`] writes a result of the same
//! shape, with the selection's metadata, through an [`AtomicFile`].

mod atomic;
mod blob;
mod calendar;
mod fits;
mod guard;
mod netcdf;
mod npy;
mod npz;
mod output;
mod pattern;
mod picture;
mod reader;
mod row_traits;
mod sample;
mod scratch;
mod select;
mod selection;
mod source;
mod stack;
mod stream;
mod strided;
mod text;
mod tiff;
mod wkt;
mod write;

pub use atomic::{AtomicFile, leave_signals_to_caller};
pub use output::{Output, OutputOptions, is_same_file};
pub use reader::Variable;
pub use row_traits::{RowSink, RowSource};
pub use select::{ChoiceNeeded, Request, Slice};
pub use selection::{Layer, Selection};
pub use source::{Origin, Source};
pub use stack::Place;
pub use stream::{Destination, Reading, Writing};
#[cfg(fuzzing)]
pub use text::fuzz_text;
