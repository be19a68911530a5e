//! What a figure shows.

use super::Orientation;
use crate::engine::field::{Shape, Window};
use crate::report::color::{Preview, Scale};

/// One heatmap.
#[derive(Clone, Debug)]
pub struct Panel<'a> {
    /// `window` at the size that [`super::preview_shape`] or [`super::gif_preview_shape`] gives. Any other is resampled.
    pub preview: &'a Preview,
    /// The cells that the preview covers, which label the axes.
    pub window: Window,
    pub scale: Scale,
    /// May be empty.
    pub title: String,
    pub orientation: Orientation,
    /// Of its values, where they are not the figure's.
    pub units: Option<String>,
}

impl Panel<'_> {
    /// Its cells, down and across.
    pub(super) fn shape(&self) -> Shape {
        self.orientation.shape(self.window.shape())
    }
}

/// One or two panels under a heading. Panels with equal scales share a colour bar.
#[derive(Clone, Debug, Default)]
pub struct Figure<'a> {
    pub title: String,
    /// Follows the iteration on the second line, such as `σ 2.2 cells · reflect`. May be empty.
    pub caption: String,
    pub iteration: u64,
    /// Of the values. May be empty.
    pub units: String,
    pub panels: Vec<Panel<'a>>,
    /// Keys and values for a PNG's text chunks, beside `Software`, `Title` and `iteration`.
    pub parameters: Vec<(String, String)>,
}
