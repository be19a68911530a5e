//! The numbers of a text file, held as they were written.

use anyhow::Result;
use rayon::prelude::*;

use crate::engine::field::{Shape, rows_per_task};
use crate::format::model::{Coding, Metadata, Reader, Sample, SliceWindow, Survey, Variable};

pub struct Numbers {
    variable: [Variable; 1],
    values: Vec<f64>,
    metadata: Metadata,
    notices: Vec<String>,
}

impl Numbers {
    /// `values` has NaN for missing.
    pub fn new(shape: Shape, values: Vec<f64>, metadata: Metadata, notices: Vec<String>) -> Self {
        Self { variable: [Variable::new("values", shape, Sample::F64)], values, metadata, notices }
    }
}

impl Reader for Numbers {
    fn variables(&self) -> &[Variable] {
        &self.variable
    }

    fn read(&self, SliceWindow { window, overrides, .. }: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let (coding, cols) = (Coding::native(Sample::F64).under(overrides), self.variable[0].shape.cols);
        let lines = cells.par_chunks_mut(window.cols).with_min_len(rows_per_task(window.cols)).zip(window.row_range());
        lines
            .map(|(line, row)| coding.convert(self.values[row * cols + window.col..].iter().copied(), line))
            .try_reduce(Survey::default, |a, b| Ok(a.merge(b)))
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}
