//! The sizes of a printed figure and of an animation.

use super::canvas::{INK, Pen};
use crate::engine::field::Shape;

/// Sizes in pixels.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The largest heatmap.
    pub bounds: Shape,
    /// The height of ordinary text, and the unit of every margin.
    pub em: i32,
    /// The least room for a colour bar's labels, in ems. A recording's labels change as it goes.
    pub label_room: i32,
}

impl Style {
    pub const PRINT: Self = Self { bounds: Shape::new(1024, 1280), em: 26, label_room: 2 };
    pub const ANIMATION: Self = Self { bounds: Shape::new(512, 640), em: 15, label_room: 4 };

    pub fn pen(self) -> Pen {
        Pen { size: self.em, color: INK }
    }

    /// The least side of a heatmap. The cells of a thinner field are stretched to it.
    fn least_side(self) -> usize {
        3 * self.em as usize
    }

    pub fn preview_shape(self, cells: Shape) -> Shape {
        let image = self.image_shape(cells, self.bounds);
        Shape::new(image.rows.min(cells.rows), image.cols.min(cells.cols))
    }

    /// Small fields grow by a whole factor, so that every cell is the same sharp square.
    pub fn image_shape(self, cells: Shape, bounds: Shape) -> Shape {
        let image = match (bounds.rows / cells.rows).min(bounds.cols / cells.cols) {
            0 => cells.shrunk_to(bounds),
            factor => Shape::new(cells.rows * factor, cells.cols * factor),
        };
        Shape::new(image.rows.max(self.least_side()), image.cols.max(self.least_side()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn previews_keep_proportions_and_never_exceed_the_cells() {
        let preview = |rows, cols| Style::PRINT.preview_shape(Shape::new(rows, cols));
        assert_eq!(preview(37, 50), Shape::new(37, 50));
        assert_eq!(preview(16384, 8192), Shape::new(1024, 512));
        assert_eq!(preview(1, 100_000), Shape::new(1, 1280));
        assert_eq!(preview(10, 100_000), Shape::new(10, 1280));
    }
}
