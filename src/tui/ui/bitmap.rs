//! The heatmap in real pixels. It is rendered where it is sent, off the thread that answers keys.

use std::sync::Arc;

use image::RgbaImage;
use ratatui::layout::Rect;

use crate::report::color::{self, Brush, Preview, Rgb, Scale};
use crate::tui::app::Graphics;

pub struct Bitmap {
    /// Only the characters that the field covers.
    pub area: Rect,
    pub graphics: Graphics,
    /// Pixels across a character and down it.
    pub density: (usize, usize),
    /// Whether it will stay for a while, and so is worth a longer encoding.
    pub is_still: bool,
    pub preview: Preview,
    pub scale: Scale,
    /// The preview's column and row under each of the bitmap's. Without one, a pixel is transparent.
    pub cols: Vec<Option<usize>>,
    pub rows: Vec<Option<usize>>,
    /// The pixel, x and y, that has the cross.
    pub probe: Option<(usize, usize)>,
}

/// Black or white, whichever shows on `color`.
pub fn contrast(color: Rgb) -> Rgb {
    if luma(color) > 0.51 { [0; 3] } else { [255; 3] }
}

/// From 0 to 1.
pub fn luma(color: Rgb) -> f64 {
    f64::from(color::luma(color.map(f32::from))) / 255.0
}

impl Bitmap {
    pub fn render(&self) -> RgbaImage {
        let (across, down) = self.density;
        let (width, height) = (usize::from(self.area.width) * across, usize::from(self.area.height) * down);
        let brush = Brush::new(&self.preview, self.scale);
        let mut pixels = vec![[0u8; 4]; width * height];
        for (y, &row) in self.rows.iter().enumerate() {
            let Some(row) = row else { continue };
            if y > 0 && self.rows[y - 1] == Some(row) {
                pixels.copy_within((y - 1) * width..y * width, y * width);
                continue;
            }
            for (pixel, col) in pixels[y * width..].iter_mut().zip(&self.cols) {
                if let Some([r, g, b]) = col.map(|col| brush.color(row, col)) {
                    *pixel = [r, g, b, u8::MAX];
                }
            }
        }
        for (x, y) in self.cross().filter(|&(x, y)| x < self.cols.len() && y < self.rows.len()) {
            let [r, g, b, opacity] = pixels[y * width + x];
            let [r, g, b] = contrast([r, g, b]);
            pixels[y * width + x] = [r, g, b, opacity];
        }
        RgbaImage::from_raw(width as u32, height as u32, pixels.into_flattened()).expect("the pixels fill the image")
    }

    fn cross(&self) -> impl Iterator<Item = (usize, usize)> {
        let arms = |(x, y): (usize, usize), reach: usize| {
            [(x + reach, y), (x.wrapping_sub(reach), y), (x, y + reach), (x, y.wrapping_sub(reach))]
        };
        let longest = self.density.0.max(6);
        self.probe.into_iter().flat_map(move |probe| (2..=longest).flat_map(move |reach| arms(probe, reach)))
    }

    /// Whether this bitmap, sent over `other`, leaves nothing of it to be seen.
    pub fn covers_the_same(&self, other: &Self) -> bool {
        let is_alike =
            |a: &[Option<usize>], b: &[Option<usize>]| a.iter().map(Option::is_some).eq(b.iter().map(Option::is_some));
        (self.area, self.graphics, self.density) == (other.area, other.graphics, other.density)
            && is_alike(&self.cols, &other.cols)
            && is_alike(&self.rows, &other.rows)
    }
}

/// Previews are compared by identity: that is quick, and one with a missing cell would never equal itself.
impl PartialEq for Bitmap {
    fn eq(&self, other: &Self) -> bool {
        let parts = |Preview { values, light, red_and_blue }: &Preview| {
            let red = red_and_blue.as_ref().map(|[red, _]| red);
            [Some(values), light.as_ref(), red].map(|part| part.map(Arc::as_ptr))
        };
        self.covers_the_same(other)
            && parts(&self.preview) == parts(&other.preview)
            && (self.scale, self.probe, self.is_still) == (other.scale, other.probe, other.is_still)
            && (&self.cols, &self.rows) == (&other.cols, &other.rows)
    }
}
