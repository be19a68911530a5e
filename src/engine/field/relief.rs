//! Hillshade on the host. `shaders/hillshade.wgsl` is its twin.

use std::f32::consts::FRAC_1_SQRT_2;

use rayon::prelude::*;

use super::{Field, Shape, Window, bin, mean_line};

/// Steeper slopes are all lit alike, and their squares could overflow.
const STEEPEST: f32 = 1e6;
/// Keeps the cells at a pole from having no width.
const NARROWEST: f32 = 1e-3;

/// How differences between neighbouring cells become slopes. The sun stands 45° above the picture's top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relief {
    /// The slope that a difference of 1 between two columns makes, at latitude 0.
    pub across: f32,
    /// The same between two rows. It is negative where row 0 is drawn at the bottom.
    pub down: f32,
    /// The latitude of row 0 and its step to the next row, in radians. Both are 0 on a flat map.
    pub latitudes: [f32; 2],
}

impl Relief {
    /// The light on level ground.
    pub const LEVEL: f32 = FRAC_1_SQRT_2;

    /// The same slopes for values that have been divided by `factor`.
    pub fn times(self, factor: f64) -> Self {
        let [across, down] = [self.across, self.down].map(|slope| (f64::from(slope) * factor) as f32);
        Self { across: across.min(f32::MAX), down: down.clamp(f32::MIN, f32::MAX), ..self }
    }

    /// The same for the rows from `row` on.
    pub fn below(self, row: usize) -> Self {
        let [first, step] = self.latitudes;
        Self { latitudes: [first + step * row as f32, step], ..self }
    }

    /// Spreads the light on `part` of `cells`, which are rows of `cols`, over one `line` of pixels.
    pub fn shade_line(self, cells: &[f32], cols: usize, part: Window, line: &mut [f32]) {
        let lights: Vec<Vec<f32>> = part.row_range().map(|row| self.light_on_row(cells, cols, row, part)).collect();
        mean_line(lights.iter().map(Vec::as_slice), part.cols, line);
    }

    fn light_on_row(self, cells: &[f32], cols: usize, row: usize, part: Window) -> Vec<f32> {
        let lines = [row.wrapping_sub(1), row, row + 1].map(|row| cells.chunks(cols).nth(row).unwrap_or_default());
        let across = self.across_row(row);
        let lit = |col: usize| {
            let three =
                |line: &[f32]| [col.wrapping_sub(1), col, col + 1].map(|col| *line.get(col).unwrap_or(&f32::NAN));
            if lines[1][col].is_nan() { f32::NAN } else { light(lines.map(three), across, self.down) }
        };
        part.col_range().map(lit).collect()
    }

    fn across_row(self, row: usize) -> f32 {
        self.across / (self.latitudes[0] + self.latitudes[1] * row as f32).cos().max(NARROWEST)
    }
}

/// The rise over two cells through `centre`. Where one end is missing, the other's half is doubled.
fn rise(from: f32, centre: f32, to: f32, otherwise: f32) -> f32 {
    match (from.is_nan(), to.is_nan()) {
        (false, false) => to - from,
        (false, true) => 2.0 * (centre - from),
        (true, false) => 2.0 * (to - centre),
        (true, true) => otherwise,
    }
}

/// The light on the middle of nine cells, from 0 to 1, by Horn's slopes as in `gdaldem hillshade`.
fn light([above, middle, below]: [[f32; 3]; 3], across: f32, down: f32) -> f32 {
    let centre = middle[1];
    let along_row = rise(middle[0], centre, middle[2], 0.0);
    let along_col = rise(above[1], centre, below[1], 0.0);
    let falling = rise(above[0], centre, below[2], along_row + along_col);
    let climbing = rise(below[0], centre, above[2], along_row - along_col);
    let x = ((2.0 * along_row + falling + climbing) / 8.0 * across).clamp(-STEEPEST, STEEPEST);
    let y = ((2.0 * along_col + falling - climbing) / 8.0 * down).clamp(-STEEPEST, STEEPEST);
    ((Relief::LEVEL + 0.5 * (x + y)) / (1.0 + x * x + y * y).sqrt()).max(0.0)
}

impl Field {
    /// `window` at `pixels`: each pixel is the mean light on the valid cells under it, or missing.
    pub fn hillshade(&self, window: Window, pixels: Shape, relief: Relief) -> Field {
        let mut means = vec![0.0; pixels.cells()];
        means.par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            let under = bin(y, pixels.rows, window.rows);
            let part = Window { row: window.row + under.start, rows: under.len(), ..window };
            relief.shade_line(self.values(), self.shape().cols, part, line);
        });
        Field::new(pixels, means)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAT_MAP: Relief = Relief { across: 0.1, down: 0.05, latitudes: [0.0; 2] };

    fn lights(field: &Field, relief: Relief) -> Vec<f32> {
        field.hillshade(field.shape().whole(), field.shape(), relief).values().to_vec()
    }

    #[test]
    fn a_plane_is_lit_by_the_cosine_of_its_angle_to_the_sun_up_to_its_edges_and_holes() {
        // With cells of 10 by 20, it rises 45° to the right and to the bottom: the normal is (−1, −1, 1)/√3.
        let height = |row, col| if (row, col) == (2, 2) { f32::NAN } else { (10 * col + 20 * row) as f32 };
        let plane = Field::from_fn(Shape::new(5, 5), height);
        let (facing, across) = ((0.5 + 0.5 + 0.5f32.sqrt()) / 3f32.sqrt(), (0.5f32 / 3.0).sqrt());
        for (relief, expected) in [(FLAT_MAP, facing), (Relief { down: -0.05, ..FLAT_MAP }, across)] {
            for (cell, light) in lights(&plane, relief).into_iter().enumerate() {
                assert!(if cell == 12 { light.is_nan() } else { (light - expected).abs() < 1e-6 }, "{cell}: {light}");
            }
        }
    }

    #[test]
    fn cells_at_sixty_degrees_are_half_as_wide() {
        let ramp = Field::from_fn(Shape::new(2, 3), |_, col| 5.0 * col as f32);
        let lights = lights(&ramp, Relief { latitudes: [0.0, 60f32.to_radians()], ..FLAT_MAP });
        let expected = [0.5f32, 1.0].map(|slope| (0.5f32.sqrt() + slope / 2.0) / slope.hypot(1.0));
        assert!((lights[1] - expected[0]).abs() < 1e-6 && (lights[4] - expected[1]).abs() < 1e-6, "{lights:?}");
    }
}
