//! The built-in fields.

use rayon::prelude::*;

use super::noise::noise;
use super::{Field, Shape, Window, rows_per_task, terrain};
use crate::engine::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "program", derive(clap::ValueEnum))]
pub enum Pattern {
    /// A landscape with detail at every scale
    Terrain,
    /// Four quadrants of ±1 with steep sides, as in the classic smoother
    Step,
    /// A single 1 at the centre of a field of zeros
    Impulse,
    /// Uniform noise between −1 and 1, the same on every run
    Noise,
    /// A board of ±1, eight squares along the shorter side
    Checker,
    /// Zeros, with ones along the first row: a plate with one hot edge
    Plate,
}

impl Pattern {
    #[cfg(feature = "program")]
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn generate(self, shape: Shape) -> Result<Field> {
        let mut field = Field::zeros(shape)?;
        self.fill(shape, shape.whole(), field.values_mut());
        Ok(field)
    }

    /// Writes the part `window` of a field of size `shape` to `values`.
    pub fn fill(self, shape: Shape, window: Window, values: &mut [f32]) {
        let ramps: Vec<f64> = window.col_range().map(|col| ramp(col, shape.cols)).collect();
        let square = shape.rows.min(shape.cols).div_ceil(8);
        let lines = values.par_chunks_mut(window.cols).with_min_len(rows_per_task(window.cols));
        lines.zip(window.row_range()).for_each(|(line, row)| {
            let cells = line.iter_mut().zip(window.col_range());
            match self {
                Self::Terrain => cells.for_each(|(cell, col)| *cell = terrain::height(shape, row, col)),
                Self::Step => {
                    let down = ramp(row, shape.rows);
                    cells.zip(&ramps).for_each(|((cell, _), along)| *cell = (along * down) as f32);
                }
                Self::Impulse => {
                    cells.for_each(|(cell, col)| *cell = f32::from((row, col) == (shape.rows / 2, shape.cols / 2)));
                }
                Self::Noise => cells.for_each(|(cell, col)| *cell = noise(row as u32, col as u32)),
                Self::Checker => {
                    cells.for_each(|(cell, col)| *cell = [1.0, -1.0][(row / square + col / square) % 2]);
                }
                Self::Plate => line.fill(f32::from(row == 0)),
            }
        });
    }
}

/// One axis of `step`. The position is rounded to `f32` as the classic program rounds it.
fn ramp(index: usize, cells: usize) -> f64 {
    let position = index as f32 * (1.0 / cells as f64) as f32;
    ((f64::from(position) - 0.5) / 0.01).tanh()
}
