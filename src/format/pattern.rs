//! A built-in pattern, read as if it were a file.

use anyhow::Result;

use super::{
    reader::{Part, Reader, Variable},
    sample::{Coding, Rounding, Sample},
};
use crate::engine::field::{Pattern, Shape};

pub struct PatternReader(Pattern, [Variable; 1]);

impl PatternReader {
    pub fn new(pattern: Pattern, shape: Shape) -> Self {
        Self(pattern, [Variable::new(pattern.name(), shape, Sample::F32)])
    }
}

impl Reader for PatternReader {
    fn variables(&self) -> &[Variable] {
        &self.1
    }

    fn read(&self, part: Part, cells: &mut [f32]) -> Result<Rounding> {
        self.0.fill(self.1[0].shape, part.window, cells);
        if part.nodata.is_some() {
            Coding::native(Sample::F32).with_nodata(part.nodata).mark_missing(cells);
        }
        Ok(Rounding::default())
    }

    fn streams(&self) -> bool {
        true
    }
}
