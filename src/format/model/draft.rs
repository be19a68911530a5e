//! A writer's answer to a description, given before any work is done.

use std::borrow::Cow;

use anyhow::Result;

use crate::{
    engine::field::Field,
    format::storage::{AtomicFile, RawFile},
};

/// Writes all the slices, and returns notices.
pub type Encoder = Box<dyn Fn(Vec<Cow<Field>>, &mut AtomicFile) -> Result<Vec<String>> + Send>;

pub enum Body {
    /// Written in any order, as the rows come.
    Raw(RawFile),
    /// Written once the last slice has come.
    Encoded(Encoder),
}

pub struct Draft {
    pub body: Body,
    /// What the format cannot keep.
    pub notices: Vec<String>,
    /// The text of a .prj file to go beside the output.
    pub prj: Option<String>,
    /// The text of an .aux.xml file to go beside it.
    pub aux_xml: Option<String>,
    /// The memory that an encoder takes at its peak, beyond the last slice.
    pub buffered_bytes: u64,
    /// The rest of the input's file is written too.
    pub keeps_rest: bool,
}

impl Draft {
    pub fn new(body: Body) -> Self {
        Self { body, notices: vec![], prj: None, aux_xml: None, buffered_bytes: 0, keeps_rest: false }
    }
}
