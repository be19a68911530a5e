//! Which way up a field is drawn.

use crate::engine::domain::Geo;
use crate::engine::field::Shape;

/// The default draws the first row at the top and the first column on the left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    /// The rows are counted across the picture, and the columns down it.
    pub is_transposed: bool,
    /// Whatever is counted across starts on the right.
    pub flips_across: bool,
    /// Whatever is counted down starts at the bottom.
    pub flips_down: bool,
}

impl Orientation {
    /// North is up on a map. A photograph is turned as its `exif` code says.
    pub fn of(geo: &Geo, exif: Option<u16>) -> Self {
        match exif {
            Some(code) if geo.grid.is_none() => Self {
                is_transposed: matches!(code, 5..=8),
                flips_across: matches!(code, 2 | 3 | 6 | 7),
                flips_down: matches!(code, 3 | 4 | 7 | 8),
            },
            _ => Self { flips_down: geo.flip_rows(), ..Self::default() },
        }
    }

    /// From what belongs to the rows and the columns to what belongs down and across, and back.
    pub fn swap<T>(self, (first, second): (T, T)) -> (T, T) {
        if self.is_transposed { (second, first) } else { (first, second) }
    }

    /// A field's shape as it is drawn, or a picture's as the field has it.
    pub fn shape(self, shape: Shape) -> Shape {
        let (rows, cols) = self.swap((shape.rows, shape.cols));
        Shape::new(rows, cols)
    }

    /// From a share of the picture's width to a share of the axis that runs across, and back.
    pub fn across(self, share: f64) -> f64 {
        if self.flips_across { 1.0 - share } else { share }
    }

    pub fn down(self, share: f64) -> f64 {
        if self.flips_down { 1.0 - share } else { share }
    }

    /// The rows and the columns that a move on the picture passes.
    pub fn step(self, right: f64, down: f64) -> (f64, f64) {
        self.swap((if self.flips_down { -down } else { down }, if self.flips_across { -right } else { right }))
    }
}

#[cfg(test)]
mod tests {
    use image::{DynamicImage, GrayImage, Luma, metadata};

    use super::*;

    #[test]
    fn every_exif_code_turns_as_the_image_crate_does() {
        for code in 1..=8 {
            let mut turned = DynamicImage::from(GrayImage::from_fn(3, 2, |col, row| Luma([(10 * row + col) as u8])));
            turned.apply_orientation(metadata::Orientation::from_exif(code).unwrap());
            let own = Orientation::of(&Geo::default(), Some(code.into()));
            assert_eq!(own.shape(Shape::new(2, 3)), Shape::new(turned.height() as usize, turned.width() as usize));
            for (x, y, pixel) in turned.to_luma8().enumerate_pixels() {
                let share = |at: u32, len: u32| (f64::from(at) + 0.5) / f64::from(len);
                let (row, col) = own.swap((own.down(share(y, turned.height())), own.across(share(x, turned.width()))));
                assert_eq!(10 * (2.0 * row) as u8 + (3.0 * col) as u8, pixel[0], "{code}");
            }
        }
    }
}
