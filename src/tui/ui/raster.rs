//! The pixels of a heatmap, with the probe and the divider on them.

use std::sync::Arc;

use crate::report::color::{self, Brush, Preview, Rgb, Scale};
use crate::report::figure::Orientation;

pub struct Raster {
    /// One, or those left and right of the divider.
    pub previews: Vec<Preview>,
    pub scale: Scale,
    pub orientation: Orientation,
    /// The previews' index under each column and each row of pixels. Without one, a pixel is transparent.
    pub across: Vec<Option<usize>>,
    pub down: Vec<Option<usize>>,
    /// The pixel, x and y, that has the cross.
    pub probe: Option<(usize, usize)>,
    /// The column of pixels that has the divider.
    pub divider: Option<usize>,
    pub is_still: bool,
}

/// Black or white, whichever shows on `color`.
pub fn contrast(color: Rgb) -> Rgb {
    if luma(color) > 0.51 { [0; 3] } else { [255; 3] }
}

/// From 0 to 1.
pub fn luma(color: Rgb) -> f64 {
    f64::from(color::luma(color.map(f32::from))) / 255.0
}

impl Raster {
    /// `pixels` are rows of `width`. Marks are about as large as a character, which is `size` wide.
    pub fn paint(&self, pixels: &mut [[u8; 4]], width: usize, size: usize) {
        let brushes = Vec::from_iter(self.previews.iter().map(|preview| Brush::new(preview, self.scale)));
        for (y, &down) in self.down.iter().enumerate() {
            let Some(down) = down else { continue };
            if y > 0 && self.down[y - 1] == Some(down) {
                pixels.copy_within((y - 1) * width..y * width, y * width);
                continue;
            }
            for (x, (pixel, across)) in pixels[y * width..].iter_mut().zip(&self.across).enumerate() {
                let Some(across) = *across else { continue };
                let (row, col) = self.orientation.swap((down, across));
                let [r, g, b] = brushes[usize::from(self.divider.is_some_and(|divider| x >= divider))].color(row, col);
                *pixel = [r, g, b, u8::MAX];
            }
        }
        let mut mark = |(x, y): (usize, usize), color: Option<Rgb>| {
            if x < self.across.len() && y < self.down.len() {
                let [r, g, b, opacity] = pixels[y * width + x];
                let [r, g, b] = color.unwrap_or(contrast([r, g, b]));
                pixels[y * width + x] = [r, g, b, opacity];
            }
        };
        self.cross(size).for_each(|at| mark(at, None));
        self.divider_pixels(size).for_each(|(at, color)| mark(at, Some(color)));
    }

    fn cross(&self, size: usize) -> impl Iterator<Item = (usize, usize)> {
        let arms = |(x, y): (usize, usize), reach: usize| {
            [(x + reach, y), (x.wrapping_sub(reach), y), (x, y + reach), (x, y.wrapping_sub(reach))]
        };
        self.probe.into_iter().flat_map(move |probe| (2..=size.max(6)).flat_map(move |reach| arms(probe, reach)))
    }

    /// A white line with a round handle. Its dark edge shows on any colour.
    fn divider_pixels(&self, size: usize) -> impl Iterator<Item = ((usize, usize), Rgb)> {
        let (height, radius) = (self.down.len(), 0.7 * size as f64);
        let color = move |right: f64, down: f64| match (right.abs() - 1.0).min(right.hypot(down) - radius) {
            ..0.0 => Some([255; 3]),
            ..1.0 => Some([40; 3]),
            _ => None,
        };
        let columns =
            self.divider.into_iter().flat_map(move |at| (at.saturating_sub(size)..at + size).map(move |x| (x, at)));
        columns.flat_map(move |(x, at)| {
            (0..height)
                .filter_map(move |y| Some(((x, y), color(x as f64 + 0.5 - at as f64, y as f64 - height as f64 / 2.0)?)))
        })
    }

    pub fn covers_the_same(&self, other: &Self) -> bool {
        let is_alike =
            |a: &[Option<usize>], b: &[Option<usize>]| a.iter().map(Option::is_some).eq(b.iter().map(Option::is_some));
        is_alike(&self.across, &other.across) && is_alike(&self.down, &other.down)
    }
}

/// Previews are compared by identity: that is quick, and one with a missing cell would never equal itself.
impl PartialEq for Raster {
    fn eq(&self, other: &Self) -> bool {
        let parts = |Preview { values, light, red_and_blue }: &Preview| {
            let red = red_and_blue.as_ref().map(|[red, _]| red);
            [Some(values), light.as_ref(), red].map(|part| part.map(Arc::as_ptr))
        };
        self.previews.iter().map(parts).eq(other.previews.iter().map(parts))
            && (self.scale, self.probe, self.divider, self.is_still)
                == (other.scale, other.probe, other.divider, other.is_still)
            && (&self.across, &self.down) == (&other.across, &other.down)
    }
}
