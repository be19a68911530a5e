//! Reading and writing fields in the formats that users have.
//!
//! [`Dataset::open`] recognises a file by its content and lists its [`Variable`]s.
//! [`Dataset::select`] turns a [`Choice`] into a [`Selection`], whose slices are read whole or a window at a time.
//! An [`Output`] writes a result of the same shape, with the selection's metadata, through an [`AtomicFile`].
//!
//! Each format has a folder, with its reader beside its writer. The two meet only in `model`: a reader fills in
//! variables and metadata, and a writer is given a plain description of what to write.

// What the formats share.
mod cf;
mod crs;
mod model;
mod sidecar;
mod storage;
mod text;

// The formats.
mod esri;
mod fits;
mod hgt;
mod netcdf;
mod npy;
mod pattern;
mod picture;
mod table;
mod tiff;

// What the rest of the program uses.
mod choice;
mod dataset;
mod domain;
mod fields;
mod foreign;
mod guesses;
#[cfg(feature = "python")]
pub mod labels;
mod mosaic;
mod origin;
mod output;
mod overlay;
mod piece;
mod recognise;

mod rows;
mod selection;
mod slices;
mod stack;
mod stream;
pub mod wgsl;
mod whole;

pub use choice::{Choice, ChoiceNeeded, Fields};
pub use dataset::Dataset;
pub use model::{Compression, Dtype, Nodata, Smoothed, StorageOptions, Variable};
pub use mosaic::{Footprint, Mosaic, Outline};
pub use origin::Origin;
pub use output::{Output, OutputField, OutputOptions, RowWriter, keeps_colours, name_for_output};
#[cfg(fuzzing)]
pub use recognise::fuzz_text;
pub use whole::Whole;

pub use rows::{LUMA, Slice};
pub use selection::Selection;
pub use slices::SliceChoice;
pub use stack::Place;
pub use storage::{
    AtomicFile, folder_for_scratch, is_same_file, leave_signals_to_caller, remove_unfinished_files,
    survive_memory_limit,
};
pub use stream::{Reading, Writing};
pub use table::{Separator, TableOptions};
pub use text::cell::Mark;
