//! The writers, one module per format. Each checks what it is asked to hold before any work is done.

mod npy;
mod raw;

pub use raw::RawRows;

use std::{io::Write, path::Path};

use anyhow::{Result, bail};

use super::{reader::Metadata, selection::Selection};
use crate::field::Field;

/// Writes all the layers, and returns notices.
pub type Encoder = Box<dyn Fn(&[&Field], &mut (dyn Write + Send)) -> Result<Vec<String>> + Send>;

pub enum Plan {
    Raw(raw::Layout),
    Encoded(Encoder),
}

/// What is to be written.
pub struct Job {
    extension: String,
    selection: Selection,
    /// Of the first layer.
    metadata: Metadata,
    command: String,
    notices: Vec<String>,
}

impl Job {
    pub fn new(path: &Path, selection: &Selection, command: &str) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let metadata = selection.metadata(0)?;
        Ok(Self { extension, selection: selection.clone(), metadata, command: command.into(), notices: vec![] })
    }
}

/// How the file will be written, and what it cannot keep.
pub fn plan(job: Job) -> Result<(Plan, Vec<String>)> {
    let plan = match job.extension.as_str() {
        "npy" => npy::plan(&job),
        _ => bail!("its extension must name a format: .npy"),
    };
    Ok((plan, job.notices))
}

pub fn natural_extension(_selection: &Selection) -> &'static str {
    "npy"
}
