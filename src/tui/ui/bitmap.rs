//! The heatmap in real pixels.

use ratatui::layout::Rect;

/// A picture for the terminal to show in its own pixels.
#[derive(Debug, PartialEq)]
pub struct Bitmap {
    pub area: Rect,
    pub pixels: image::RgbaImage,
}
