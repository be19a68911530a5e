//! Reading rows with their offset taken off, before a source's finer values are rounded to `f32`.

use super::io::Io;
use crate::engine::contain::locked;
use crate::engine::{Normalization, Program, Result, Summary, normalization};

/// Where a step of `f32` is less than this part of the values' range, reading again would gain nothing.
const HARMLESS_STEP: f32 = 1e-6;
/// Each reading gains 24 bits, so three hold all that an `f64` or a 64-bit integer has.
const MOST_READINGS: usize = 3;

/// Cells that are the source's less `offset`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Centred {
    pub offset: f64,
    pub cells: Summary,
}

impl Centred {
    /// Centres `values`, which were read with no offset and have the statistics `plain`. `read`
    /// reads them again less an offset, and returns the new statistics.
    pub fn find(
        io: &Io,
        program: &Program,
        plain: Summary,
        values: &mut [f32],
        mut read: impl FnMut(f64, &mut [f32]) -> Result<Summary>,
    ) -> Result<Self> {
        let is_finer = locked(&io.source).is_finer_than_f32();
        let mut found = Self { offset: 0.0, cells: plain };
        for _ in 1..MOST_READINGS {
            let Some([low, high]) = program.range(&found.cells) else { break };
            let shift = normalization::centre([low, high]);
            if shift == 0.0 {
                break;
            }
            let offset = found.offset + shift;
            // A finer sink can give a cell its digits back only if it was rounded just once.
            let is_harmful = f32::EPSILON * found.cells.magnitude() > HARMLESS_STEP * (high - low);
            if is_finer && (is_harmful || locked(&io.sink).is_finer_than_f32()) {
                found = Self { offset, cells: read(offset, values)? };
            } else {
                io.phase("centre", || Normalization { offset: shift, ..Normalization::PLAIN }.to_kernel(values));
                let cells = Normalization { offset: -shift, ..Normalization::PLAIN }.user_summary(found.cells);
                return Ok(Self { offset, cells });
            }
        }
        Ok(found)
    }

    /// Of the result.
    pub fn normalization(&self, program: &Program) -> Normalization {
        Normalization::less(self.offset, &self.cells, program).of_result(program)
    }
}
