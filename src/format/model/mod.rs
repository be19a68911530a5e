//! The one model of a dataset, which every reader fills in and every writer takes. It knows no format.

mod beam;
mod coding;
mod description;
mod draft;
mod encoding;
mod metadata;
mod pick;
mod raw;
mod reader;
mod sample;
mod shelf;
mod spacing;
mod stage;
mod storage;
mod strided;
mod survey;
mod variable;

pub use beam::{Beam, Blur, Resolution, widen_beam};
pub use coding::{Coding, Rules, Scaling};
pub use description::{Description, SliceFacts};
pub use draft::{Body, Draft, Encoder, Stream};
pub use encoding::{Encoding, Value};
pub use metadata::{Metadata, Native};
pub use pick::{Pick, Take};
pub use raw::{RawArray, RawFile};
pub use reader::{Cache, Coordinate, Part, Reader, hide};
pub use sample::Sample;
pub use shelf::{Bytes, Chunks, Keep, Region, Scope, Shelf, cut, pieces};
pub use spacing::Spacing;
pub use stage::Stage;
pub use storage::{Compression, Dtype, Storage};
pub use strided::Strided;
pub use survey::Survey;
pub use variable::{Dimension, Misorder, Variable};
