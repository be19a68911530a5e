//! The one model of a dataset, which every reader fills in and every writer takes. It knows no format.

mod chunk_cache;
mod coding;
mod description;
mod draft;
mod encoding;
mod metadata;
mod options;
mod pick;
mod raw;
mod reader;
mod region;
mod sample;
mod smoothed;
mod spool;
mod strided;
mod survey;
mod variable;

pub use chunk_cache::{Bytes, ChunkCache, Chunks, Keep, ReadAhead};
pub use coding::{Coding, Nodata, Overrides, Scaling};
pub use description::{Description, SliceFacts};
pub use draft::{Body, Draft, Encoder, Stream};
pub use encoding::{Encoding, Value};
pub use metadata::{Metadata, Native};
pub use options::{Compression, Dtype, StorageOptions};
pub use pick::{Pick, Take};
pub use raw::{RawArray, RawFile};
pub use reader::{Coordinate, Reader, SliceWindow, VariableCache, hide};
pub use region::{Region, cut, pieces};
pub use sample::Sample;
pub use smoothed::Smoothed;
pub use spool::Spool;
pub use strided::Strided;
pub use survey::Survey;

pub use variable::{Dimension, Misorder, Variable};
