//! A writer's plan for a file: how it takes the rows and what it cannot keep. It is made before any smoothing.

use std::path::Path;

use anyhow::Result;

use super::encoding::Encoding;
use super::raw::RawFile;
use super::spool::Spool;
use crate::format::storage::AtomicFile;

/// Writes the whole file from a spool for each field, and returns notices.
pub type Encoder = Box<dyn FnOnce(&[Spool], &AtomicFile) -> Result<Vec<String>> + Send>;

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
    Spooled(Encoder),
}

pub struct Draft {
    pub body: Body,
    /// What the format cannot keep.
    pub notices: Vec<String>,
    /// What `--keep-rest` would add.
    pub left_out: Vec<String>,
    /// What not even `--keep-rest` would keep. Such an output may not replace its input.
    pub lost: Vec<String>,
    /// Each slice can have its own position and unit.
    pub keeps_each_place: bool,
    pub keeps_each_unit: bool,
    /// The writer can copy the input's other fields.
    pub copies_fields: bool,
    /// The text of a .prj file to go beside the output.
    pub prj: Option<String>,
    /// The text of an .aux.xml file to go beside it.
    pub aux_xml: Option<String>,
    /// The memory taken by an encoder that needs all the slices at once.
    pub buffered_bytes: u64,
}

impl Draft {
    pub fn new(body: Body) -> Self {
        Self {
            body,
            notices: vec![],
            left_out: vec![],
            lost: vec![],
            keeps_each_place: false,
            keeps_each_unit: false,
            copies_fields: false,
            prj: None,
            aux_xml: None,
            buffered_bytes: 0,
        }
    }

    /// A file in which the cells of a row lie far apart is spooled, since each would be a write of its own.
    pub fn raw(raw: RawFile) -> Self {
        if raw.arrays.values().all(|array| array.layout.is_in_c_order()) {
            return Self::new(Body::Raw(raw));
        }
        Self::spooled(move |spools, file| {
            raw.start(file.file())?;
            raw.arrays.values().zip(spools).try_for_each(|(array, spool)| array.write_all(file.file(), spool))
        })
    }

    pub fn spooled(encode: impl FnOnce(&[Spool], &AtomicFile) -> Result<()> + Send + 'static) -> Self {
        Self::new(Body::Spooled(Box::new(|spools, file| encode(spools, file).map(|()| vec![]))))
    }
}
