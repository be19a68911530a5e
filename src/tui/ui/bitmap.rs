//! Heatmaps and plots in real pixels. They are rendered where they are sent, off the thread that answers keys.

use image::RgbaImage;
use ratatui::layout::Rect;

use super::curve::Curve;
use super::raster::Raster;
use crate::report::color::Rgb;
use crate::tui::app::Graphics;

#[derive(PartialEq)]
pub struct Bitmap {
    /// Only the characters that it covers.
    pub area: Rect,
    /// Tells the bitmaps of one screen apart, and is the same from one screen to the next.
    pub slot: u8,
    pub graphics: Graphics,
    /// Pixels across a character and down it.
    pub density: (usize, usize),
    pub content: Content,
}

#[derive(PartialEq)]
pub enum Content {
    Heatmap(Raster),
    /// The last is on top.
    Plot(Vec<(Curve, Rgb)>),
}

impl Bitmap {
    pub const SLOTS: u8 = 16;
    /// The pictures have those before it.
    pub const FIRST_PLOT_SLOT: u8 = 8;

    pub fn render(&self) -> RgbaImage {
        let (across, down) = self.density;
        let (width, height) = (usize::from(self.area.width) * across, usize::from(self.area.height) * down);
        let mut pixels = vec![[0u8; 4]; width * height];
        match &self.content {
            Content::Heatmap(raster) => raster.paint(&mut pixels, width, across),
            Content::Plot(curves) => curves.iter().for_each(|(curve, color)| curve.paint(&mut pixels, width, *color)),
        }
        RgbaImage::from_raw(width as u32, height as u32, pixels.into_flattened()).expect("the pixels fill the image")
    }

    /// Whether the terminal's background shows between its lines.
    pub fn is_transparent(&self) -> bool {
        matches!(self.content, Content::Plot(_))
    }

    /// Whether it has more colours than a colour map, and will stay long enough to be worth a slower encoding.
    pub fn gains_by_dithering(&self) -> bool {
        matches!(&self.content, Content::Heatmap(raster) if raster.is_still && !raster.previews[0].is_plain())
    }

    /// Whether this bitmap, sent in place of `other`, leaves nothing of it to be seen.
    pub fn covers_the_same(&self, other: &Self) -> bool {
        let is_alike = match (&self.content, &other.content) {
            (Content::Heatmap(own), Content::Heatmap(other)) => own.covers_the_same(other),
            _ => true,
        };
        is_alike
            && (self.area, self.slot, self.graphics, self.density)
                == (other.area, other.slot, other.graphics, other.density)
    }
}
