//! Downsampling on the host. `shaders/preview.wgsl` is its twin.

use std::ops::Range;

use rayon::prelude::*;

use super::{Field, Shape, Window};

/// The cells under pixel `index` when `cells` are spread over `pixels`. Never empty.
pub fn bin(index: usize, pixels: usize, cells: usize) -> Range<usize> {
    let edge = |index: usize| (index as u64 * cells as u64 / pixels as u64) as usize;
    edge(index)..edge(index + 1).max(edge(index) + 1)
}

impl Field {
    /// `window` at `pixels`, each of which is the cell in its middle. It is for values that have no plain mean.
    pub fn sampled(&self, window: Window, pixels: Shape) -> Field {
        let middle = |pixel, pixels, cells| {
            let under = bin(pixel, pixels, cells);
            under.start + under.len() / 2
        };
        Field::from_fn(pixels, |y, x| {
            self.get(window.row + middle(y, pixels.rows, window.rows), window.col + middle(x, pixels.cols, window.cols))
        })
    }

    /// `window` at `pixels`: each pixel is the mean of the valid cells under it, or missing.
    pub fn preview(&self, window: Window, pixels: Shape) -> Field {
        let mut means = vec![0.0; pixels.cells()];
        means.par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            let rows = bin(y, pixels.rows, window.rows).map(|row| &self.row(window.row + row)[window.col_range()]);
            mean_line(rows, window.cols, line);
        });
        Field::new(pixels, means)
    }
}

/// Spreads `rows` of `cols` cells over one `line` of pixels.
pub fn mean_line<'a>(rows: impl Iterator<Item = &'a [f32]>, cols: usize, line: &mut [f32]) {
    // Columns are summed first, in a loop that vectorises.
    let (mut sums, mut counts) = (vec![0f64; cols], vec![0u32; cols]);
    for cells in rows {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => {
            for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(cells) {
                *sum += f64::from(if value.is_nan() { 0.0 } else { value });
                *count += u32::from(!value.is_nan());
            }
        });
    }
    let pixels = line.len();
    for (x, mean) in line.iter_mut().enumerate() {
        let under = bin(x, pixels, cols);
        let valid: f64 = counts[under.clone()].iter().map(|&count| f64::from(count)).sum();
        *mean = if valid > 0.0 { (sums[under].iter().sum::<f64>() / valid) as f32 } else { f32::NAN };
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
