//! The numbers of a text file, held as they were written.

use anyhow::Result;
use rayon::prelude::*;

use crate::engine::field::{Shape, rows_per_task};
use crate::format::model::{Coding, Metadata, Reader, Sample, SliceWindow, Survey, Variable};

pub struct Numbers {
    variables: Vec<Variable>,
    /// Of each variable.
    values: Vec<Vec<f64>>,
    metadata: Metadata,
    notices: Vec<String>,
}

impl Numbers {
    /// `values` has NaN for missing.
    pub fn new(shape: Shape, values: Vec<f64>, metadata: Metadata, notices: Vec<String>) -> Self {
        Self::of_several(shape, vec![("values".into(), values)], metadata, notices)
    }

    /// `fields` have names, and lie on one grid.
    pub fn of_several(shape: Shape, fields: Vec<(String, Vec<f64>)>, metadata: Metadata, notices: Vec<String>) -> Self {
        let (variables, values) =
            fields.into_iter().map(|(name, values)| (Variable::new(&name, shape, Sample::F64), values)).unzip();
        Self { variables, values, metadata, notices }
    }

    pub fn is_placed(&self) -> bool {
        self.metadata.geo.grid.is_some()
    }
}

impl Reader for Numbers {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, SliceWindow { variable, window, overrides, .. }: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let (coding, cols) = (Coding::native(Sample::F64).under(overrides), self.variables[variable].shape.cols);
        let lines = cells.par_chunks_mut(window.cols).with_min_len(rows_per_task(window.cols)).zip(window.row_range());
        lines
            .map(|(line, row)| coding.convert(self.values[variable][row * cols + window.col..].iter().copied(), line))
            .try_reduce(Survey::default, |a, b| Ok(a.merge(b)))
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}
