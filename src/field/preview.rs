//! Downsampling on the host. `shaders/preview.wgsl` is its twin.

use std::ops::Range;

use rayon::prelude::*;

use super::{Field, Shape, Summary, Window};

/// The cells under pixel `index` when `cells` are spread over `pixels`. Never empty.
pub fn bin(index: usize, pixels: usize, cells: usize) -> Range<usize> {
    let edge = |index: usize| (index as u64 * cells as u64 / pixels as u64) as usize;
    edge(index)..edge(index + 1).max(edge(index) + 1)
}

impl Field {
    /// `window` at `pixels`: each pixel is the mean of the valid cells under it, or missing.
    pub fn preview(&self, window: Window, pixels: Shape) -> Field {
        let mut means = vec![0.0; pixels.cells()];
        means.par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            // Columns are summed first, in a loop that vectorises.
            let mut sums = vec![0f64; window.cols];
            let mut counts = vec![0u32; window.cols];
            for row in bin(y, pixels.rows, window.rows) {
                let cells = &self.row(window.row + row)[window.col_range()];
                for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(cells) {
                    *sum += f64::from(if value.is_nan() { 0.0 } else { value });
                    *count += u32::from(!value.is_nan());
                }
            }
            for (x, mean) in line.iter_mut().enumerate() {
                let cols = bin(x, pixels.cols, window.cols);
                let valid = counts[cols.clone()].iter().map(|&count| u64::from(count)).sum();
                let under = Summary { valid, sum: sums[cols].iter().sum(), ..Summary::EMPTY };
                *mean = under.mean().map_or(f32::NAN, |mean| mean as f32);
            }
        });
        Field::new(pixels, means)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pixel_is_the_mean_of_its_valid_cells() {
        let nan = f32::NAN;
        let field = Field::new(Shape::new(2, 6), vec![1., 2., nan, 8., nan, nan, 3., 6., nan, 4., nan, nan]);
        let preview = field.preview(field.shape().whole(), Shape::new(1, 3));
        assert_eq!(preview.values()[..2], [3.0, 6.0]);
        assert!(preview.get(0, 2).is_nan());
    }

    #[test]
    fn more_pixels_than_cells_repeat_the_cells() {
        let field = Field::new(Shape::new(1, 2), vec![1., 2.]);
        assert_eq!(field.preview(field.shape().whole(), Shape::new(1, 4)).values(), [1., 1., 2., 2.]);
    }
}
