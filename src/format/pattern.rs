//! A built-in pattern, read as if it were a file.

use anyhow::Result;

use super::model::{Coding, Reader, Sample, SliceWindow, Survey, Variable};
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

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        self.0.fill(self.1[0].shape, wanted.window, cells);
        if wanted.overrides.nodata.is_some() {
            Coding::native(Sample::F32).under(wanted.overrides).mark_missing(cells);
        }
        Ok(Survey::default())
    }

    fn streams(&self) -> bool {
        true
    }
}
