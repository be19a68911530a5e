//! The text formats: tables of numbers and ESRI ASCII grids.

mod cell;
mod dialect;
mod encoding;
mod esri;
mod labels;
mod points;
mod table;

pub use encoding::looks_like_text;

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::{
    blob::Blob,
    reader::{Metadata, Part, Reader, Variable},
    sample::{Coding, Rounding, Sample},
};
use crate::engine::field::{Shape, rows_per_task};

/// The numbers of a text file, as they were written.
struct Parsed {
    variable: [Variable; 1],
    values: Vec<f64>,
    metadata: Metadata,
    notices: Vec<String>,
}

impl Parsed {
    fn new(shape: Shape, values: Vec<f64>, notices: Vec<String>) -> Self {
        let variable = [Variable::new("values", shape, Sample::F64)];
        Self { variable, values, metadata: Metadata::default(), notices }
    }
}

/// `size` is the shape of a table that has one value a line.
pub fn open(blob: &Blob, path: &Path, size: Option<Shape>) -> Result<(&'static str, Box<dyn Reader>)> {
    let text = encoding::decode(blob.head(usize::MAX)?)?;
    if esri::is_grid(&text) {
        let projection = (path != "-").then(|| esri::projection_beside(path)).flatten();
        Ok(("ESRI ASCII grid", Box::new(esri::parse(&text, projection)?)))
    } else {
        Ok(("text table", Box::new(table::parse(&text, size)?)))
    }
}

impl Reader for Parsed {
    fn variables(&self) -> &[Variable] {
        &self.variable
    }

    fn read(&self, Part { window, nodata, less, .. }: Part, cells: &mut [f32]) -> Result<Rounding> {
        let (coding, cols) = (Coding::native(Sample::F64).with_nodata(nodata).less(less), self.variable[0].shape.cols);
        let lines = cells.par_chunks_mut(window.cols).with_min_len(rows_per_task(window.cols)).zip(window.row_range());
        lines
            .map(|(line, row)| coding.convert(self.values[row * cols + window.col..].iter().copied(), line))
            .try_reduce(Rounding::default, |a, b| Ok(a.worse(b)))
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}

/// Parses `bytes` as a table or an ESRI grid and reads its cells, with no guard against a panic.
#[cfg(fuzzing)]
pub fn fuzz_text(bytes: &[u8]) {
    let Ok((_, reader)) = open(&bytes.to_vec().into(), Path::new("-"), None) else { return };
    let shape = reader.variables()[0].shape;
    let mut cells = vec![0.0; shape.cells()];
    if reader.read(Part { variable: 0, index: &[], window: shape.whole(), nodata: None, less: 0.0 }, &mut cells).is_ok()
    {
        assert!(cells.iter().all(|cell| !cell.is_infinite()));
    }
}
