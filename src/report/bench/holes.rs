//! Missing cells for a benchmark's field.

use rayon::prelude::*;

use crate::engine::field::{Field, Pattern, Shape, Window};

/// The sizes of the continents and of ever smaller bays, as parts of the field's shorter side.
const FEATURES: [usize; 4] = [4, 16, 64, 256];
/// Cells along each axis from which the sea level is found.
const SOUNDINGS: usize = 256;

/// Makes a `share` of the cells missing, each by itself.
pub fn at_random(field: &mut Field, share: f64) {
    let shape = field.shape();
    let threshold = (2.0 * share - 1.0) as f32;
    shape.whole().for_each_line(field.values_mut(), |row, line| {
        let mut dice = vec![0.0; shape.cols];
        Pattern::Noise.fill(shape, Window { row: shape.rows + row, rows: 1, ..shape.whole() }, &mut dice);
        for (cell, die) in line.iter_mut().zip(dice) {
            *cell = if die < threshold { f32::NAN } else { *cell };
        }
    });
}

/// Makes the highest `share` of a landscape missing, which leaves coasts, bays, islands and lakes.
pub fn as_land(field: &mut Field, share: f64) {
    let shape = field.shape();
    let octaves = FEATURES.map(|parts| Octave::new(shape, shape.rows.min(shape.cols).div_ceil(parts)));
    let height = |row: usize, col: usize| octaves.iter().map(|octave| octave.at(row, col)).sum::<f32>();
    let sounding =
        |index: usize| height(index / SOUNDINGS * shape.rows / SOUNDINGS, index % SOUNDINGS * shape.cols / SOUNDINGS);
    let mut soundings: Vec<f32> = (0..SOUNDINGS * SOUNDINGS).into_par_iter().map(sounding).collect();
    soundings.sort_by(|a, b| b.total_cmp(a));
    let sea_level = soundings[(share * soundings.len() as f64) as usize];
    shape.whole().for_each_line(field.values_mut(), |row, line| {
        for (col, cell) in line.iter_mut().enumerate() {
            *cell = if height(row, col) > sea_level { f32::NAN } else { *cell };
        }
    });
}

/// Random heights `spacing` cells apart, and planes between them.
struct Octave {
    spacing: usize,
    heights: Field,
}

impl Octave {
    fn new(shape: Shape, spacing: usize) -> Self {
        let nodes = Shape::new(shape.rows / spacing + 2, shape.cols / spacing + 2);
        let mut heights = Field::from_fn(nodes, |_, _| 0.0);
        Pattern::Noise.fill(nodes, Window { row: spacing, ..nodes.whole() }, heights.values_mut());
        Self { spacing, heights }
    }

    fn at(&self, row: usize, col: usize) -> f32 {
        let [(top, down), (left, along)] =
            [row, col].map(|cell| (cell / self.spacing, (cell % self.spacing) as f32 / self.spacing as f32));
        let on_row = |row| self.heights.get(row, left) * (1.0 - along) + self.heights.get(row, left + 1) * along;
        // Real coasts are about this rough: a feature four times as wide is three times as high.
        (on_row(top) * (1.0 - down) + on_row(top + 1) * down) * (self.spacing as f32).powf(0.8)
    }
}
