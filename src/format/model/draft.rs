//! A writer's answer to the descriptions of its fields, given before any work is done.

use std::path::Path;

use anyhow::Result;

use super::{encoding::Encoding, raw::RawFile, stage::Stage};
use crate::format::storage::AtomicFile;

/// Writes the whole file from a stage for each field, and returns notices.
pub type Encoder = Box<dyn FnOnce(&[Stage], &AtomicFile) -> Result<Vec<String>> + Send>;

/// A file that is packed as its rows come. They may come in any order, and again.
pub trait Stream: Send {
    /// `bytes` are whole rows of a slice.
    fn write(&mut self, field: usize, slice: usize, first_row: usize, bytes: &[u8]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// Starts the file at a path.
pub type Opener = Box<dyn FnOnce(&Path) -> Box<dyn Stream>>;

pub enum Body {
    Raw(RawFile),
    /// With the encoding of each field.
    Streamed(Vec<Encoding>, Opener),
    /// Written once the last row has come.
    Staged(Encoder),
}

pub struct Draft {
    pub body: Body,
    /// What the format cannot keep.
    pub notices: Vec<String>,
    /// What `--keep-rest` would add.
    pub left_out: Vec<String>,
    /// The writer can copy the input's other fields.
    pub copies_fields: bool,
    /// The text of a .prj file to go beside the output.
    pub prj: Option<String>,
    /// The text of an .aux.xml file to go beside it.
    pub aux_xml: Option<String>,
    /// The memory that an encoder takes which needs all the slices at once.
    pub buffered_bytes: u64,
}

impl Draft {
    pub fn new(body: Body) -> Self {
        Self {
            body,
            notices: vec![],
            left_out: vec![],
            copies_fields: false,
            prj: None,
            aux_xml: None,
            buffered_bytes: 0,
        }
    }

    /// A file in which the cells of a row lie far apart is staged, since each would be a write of its own.
    pub fn raw(raw: RawFile) -> Self {
        if raw.arrays.values().all(|array| array.layout.is_in_c_order()) {
            return Self::new(Body::Raw(raw));
        }
        Self::staged(move |stages, file| {
            raw.start(file.file())?;
            raw.arrays.values().zip(stages).try_for_each(|(array, stage)| array.write_all(file.file(), stage))
        })
    }

    pub fn staged(encode: impl FnOnce(&[Stage], &AtomicFile) -> Result<()> + Send + 'static) -> Self {
        Self::new(Body::Staged(Box::new(|stages, file| encode(stages, file).map(|()| vec![]))))
    }
}
