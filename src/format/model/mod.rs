//! The one model of a dataset, which every reader fills in and every writer takes. It knows no format.

mod beam;
mod coding;
mod description;
mod draft;
mod metadata;
mod pick;
mod reader;
mod sample;
mod shelf;
mod spacing;
mod strided;
mod survey;
mod variable;

pub use beam::{Beam, Blur, Resolution, widen_beam};
pub use coding::{Coding, Rules};
pub use description::Description;
pub use draft::{Body, Draft, Encoder};
pub use metadata::{Metadata, Native};
pub use pick::{Pick, Take};
pub use reader::{Cache, Coordinate, Part, Reader, hide};
pub use sample::Sample;
pub use shelf::{Bytes, Chunks, Keep, Region, Scope, Shelf, cut, pieces};
pub use spacing::Spacing;
pub use strided::{Strided, transpose};
pub use survey::Survey;
pub use variable::{Dimension, Misorder, Variable};
