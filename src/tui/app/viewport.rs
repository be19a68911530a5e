//! Which cells are on screen, and where.

use std::ops::Range;

use crate::engine::field::{Shape, Window};
use crate::report::figure::Orientation;

/// The zoom and the centre of the view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// Characters across a cell, so that the same cells stay in view when the pixels change. `None` fits the field.
    zoom: Option<f64>,
    /// Row and column, in cells.
    centre: (f64, f64),
}

/// The pixels that a picture may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surface {
    pub pixels: Shape,
    /// Pixels across a character and down it.
    pub density: (usize, usize),
    pub orientation: Orientation,
}

/// A window of cells, laid on a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub window: Window,
    /// The part of the surface that it covers.
    pub pixels: Window,
    pub orientation: Orientation,
}

/// At the closest zoom a cell is this many characters wide, which is room for its value.
const CLOSEST: usize = 8;

impl Viewport {
    pub const FIT: Self = Self { zoom: None, centre: (0.0, 0.0) };

    pub fn is_fitted(&self) -> bool {
        self.zoom.is_none()
    }

    /// Pixels to a cell.
    fn scale(&self, field: Shape, surface: Surface) -> f64 {
        let fit = fit_scale(field, surface);
        self.zoom.map_or(fit, |zoom| (zoom * surface.density.0 as f64).max(fit))
    }

    pub fn place(&self, field: Shape, surface: Surface) -> Placement {
        let scale = self.scale(field, surface);
        let axis = |cells: usize, room: usize, centre: f64, density: usize| {
            let shown = ((room as f64 / scale + 1e-6) as usize).clamp(1, cells);
            let first = ((centre - shown as f64 / 2.0).round().max(0.0) as usize).min(cells - shown);
            // A field of one row is still a character thick.
            let covered = ((shown as f64 * scale).round() as usize).max(density).min(room);
            let margin = (room - covered) / 2 / density * density;
            (first..first + shown, margin..margin + covered)
        };
        let orientation = surface.orientation;
        let (shown, centre) = (orientation.shape(field), orientation.swap(self.centre));
        let (cells_down, down) = axis(shown.rows, surface.pixels.rows, centre.0, surface.density.1);
        let (cells_across, across) = axis(shown.cols, surface.pixels.cols, centre.1, surface.density.0);
        let (rows, cols) = orientation.swap((cells_down, cells_across));
        Placement { window: Window::new(rows, cols), pixels: Window::new(down, across), orientation }
    }

    /// Zooms in or out by a power of two, keeping `anchor` (row, column) where it is on screen.
    pub fn zoom(&mut self, closer: bool, anchor: (f64, f64), field: Shape, surface: Surface) {
        let (before, fit) = (self.scale(field, surface), fit_scale(field, surface));
        // A step that would hardly show is skipped.
        let zoom = if closer { (before * 1.3).log2().ceil() } else { (before / 1.3).log2().floor() };
        let zoom = (zoom as i32).min((CLOSEST * surface.density.0).ilog2() as i32);
        let after = 2f64.powi(zoom);
        if after < fit * 1.3 {
            *self = Self::FIT;
            return;
        }
        let (row, col) = middle(self.place(field, surface).window);
        let toward = |centre: f64, anchor: f64| anchor + (centre - anchor) * before / after;
        let zoom = Some(after / surface.density.0 as f64);
        *self = Self { zoom, centre: (toward(row, anchor.0), toward(col, anchor.1)) };
        self.pan((0.0, 0.0), field, surface);
    }

    /// Zooms to at least `scale` pixels to a cell, or fits the field if that is as close.
    pub fn zoom_to(&mut self, scale: f64, field: Shape, surface: Surface) {
        let zoom = (scale.log2().ceil() as i32).min((CLOSEST / 2 * surface.density.0).ilog2() as i32);
        let after = 2f64.powi(zoom);
        self.zoom = (after.min(scale) > fit_scale(field, surface)).then_some(after / surface.density.0 as f64);
    }

    pub fn centre_on(&mut self, centre: (f64, f64)) {
        self.centre = centre;
    }

    /// Moves the view by `pixels` to the right and down, as far as the field goes.
    pub fn pan(&mut self, pixels: (f64, f64), field: Shape, surface: Surface) {
        let (scale, window) = (self.scale(field, surface), self.place(field, surface).window);
        let (rows, cols) = surface.orientation.step(pixels.0, pixels.1);
        let axis = |centre: f64, by: f64, shown: usize, cells: usize| {
            let (least, most) = (shown as f64 / 2.0, cells as f64 - shown as f64 / 2.0);
            (centre.clamp(least, most) + by / scale).clamp(least, most)
        };
        self.centre =
            (axis(self.centre.0, rows, window.rows, field.rows), axis(self.centre.1, cols, window.cols, field.cols));
    }

    /// Moves the view just far enough to show the cell at `row`, `col`.
    pub fn reveal(&mut self, (row, col): (usize, usize), field: Shape, surface: Surface) {
        let window = self.place(field, surface).window;
        let first = |first: usize, shown: usize, cell: usize| first.clamp((cell + 1).saturating_sub(shown), cell);
        let (row, col) = (first(window.row, window.rows, row), first(window.col, window.cols, col));
        self.centre = middle(Window { row, col, ..window });
    }
}

fn fit_scale(field: Shape, surface: Surface) -> f64 {
    let field = surface.orientation.shape(field);
    (surface.pixels.rows as f64 / field.rows as f64).min(surface.pixels.cols as f64 / field.cols as f64)
}

fn middle(window: Window) -> (f64, f64) {
    (window.row as f64 + window.rows as f64 / 2.0, window.col as f64 + window.cols as f64 / 2.0)
}

impl Placement {
    /// The cells that run down the picture, and those that run across it.
    fn spans(&self) -> (Range<usize>, Range<usize>) {
        self.orientation.swap((self.window.row_range(), self.window.col_range()))
    }

    /// The column, or the row of a turned picture, at `x` pixels from the surface's left edge. It has a fraction.
    pub fn across_at(&self, x: f64) -> Option<f64> {
        cell_at(self.orientation.across((x - self.pixels.col as f64) / self.pixels.cols as f64), self.spans().1)
    }

    /// The same of the other axis, at `y` pixels from the surface's top edge.
    pub fn down_at(&self, y: f64) -> Option<f64> {
        cell_at(self.orientation.down((y - self.pixels.row as f64) / self.pixels.rows as f64), self.spans().0)
    }

    /// Row and column.
    pub fn cell_at(&self, x: f64, y: f64) -> Option<(f64, f64)> {
        Some(self.orientation.swap((self.down_at(y)?, self.across_at(x)?)))
    }

    /// The pixel, x and y, at the middle of a cell that is in view.
    pub fn pixel_of(&self, cell: (usize, usize)) -> Option<(usize, usize)> {
        let share = |at: usize, span: Range<usize>| {
            span.contains(&at).then(|| ((at - span.start) as f64 + 0.5) / span.len() as f64)
        };
        let ((down, across), spans) = (self.orientation.swap(cell), self.spans());
        let x = self.orientation.across(share(across, spans.1)?) * self.pixels.cols as f64;
        let y = self.orientation.down(share(down, spans.0)?) * self.pixels.rows as f64;
        Some((self.pixels.col + x as usize, self.pixels.row + y as usize))
    }

    /// The size of preview that shows all the detail there is room for.
    pub fn resolution(&self) -> Shape {
        let pixels = self.orientation.shape(self.pixels.shape());
        Shape::new(pixels.rows.min(self.window.rows), pixels.cols.min(self.window.cols))
    }

    /// Cells under a pixel, across the picture; less than 1 where cells are magnified.
    pub fn cells_across_a_pixel(&self) -> f64 {
        self.spans().1.len() as f64 / self.pixels.cols as f64
    }

    /// The same along the axis that has more.
    pub fn cells_per_pixel(&self) -> f64 {
        self.cells_across_a_pixel().max(self.spans().0.len() as f64 / self.pixels.rows as f64)
    }
}

fn cell_at(share: f64, span: Range<usize>) -> Option<f64> {
    (0.0..1.0).contains(&share).then_some(span.start as f64 + share * span.len() as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const UPRIGHT: Orientation = Orientation { is_transposed: false, flips_across: false, flips_down: false };
    const SURFACE: Surface = Surface { pixels: Shape::new(40, 60), density: (1, 2), orientation: UPRIGHT };

    #[test]
    fn a_fitted_field_keeps_its_cells_square() {
        let placed = Viewport::FIT.place(Shape::new(1000, 500), SURFACE);
        assert_eq!((placed.window, placed.pixels), (Window::new(0..1000, 0..500), Window::new(0..40, 20..40)));
    }

    #[test]
    fn zooming_holds_the_anchor_and_ends_at_single_cells() {
        let (field, mut view) = (Shape::new(4000, 6000), Viewport::FIT);
        let before = view.place(field, SURFACE).pixel_of((1050, 4550));
        view.zoom(true, (1050.5, 4550.5), field, SURFACE);
        assert_eq!(view.place(field, SURFACE).pixel_of((1050, 4550)), before);
        (0..20).for_each(|_| view.zoom(true, (1050.5, 4550.5), field, SURFACE));
        assert_eq!(view.place(field, SURFACE).window.shape(), Shape::new(5, 7));
        (0..20).for_each(|_| view.zoom(false, (0.0, 0.0), field, SURFACE));
        assert!(view.is_fitted());
    }

    #[test]
    fn real_pixels_show_the_same_cells_as_half_blocks() {
        let (field, mut view) = (Shape::new(3000, 6000), Viewport::FIT);
        (0..3).for_each(|_| view.zoom(true, (900.0, 700.0), field, SURFACE));
        let pixels = Shape::new(10 * SURFACE.pixels.rows, 10 * SURFACE.pixels.cols);
        let fine = Surface { pixels, density: (10, 20), ..SURFACE };
        assert_eq!(view.place(field, fine).window, view.place(field, SURFACE).window);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_view_stays_inside_field_and_surface(
            (rows, cols, height, width) in (1..5000usize, 1..5000usize, 1..70usize, 1..250usize),
            (is_transposed, flips_across, flips_down) in any::<(bool, bool, bool)>(),
            moves in prop::collection::vec((any::<bool>(), -99.0..99.0, 0.0..1.0f64), 0..20),
        ) {
            let field = Shape::new(rows, cols);
            let orientation = Orientation { is_transposed, flips_across, flips_down };
            let surface = Surface { pixels: Shape::new(2 * height, width), orientation, ..SURFACE };
            let mut view = Viewport::FIT;
            prop_assert_eq!(view.place(field, surface).window, field.whole());
            for (closer, shift, at) in moves {
                let cell = ((at * rows as f64) as usize, (at * cols as f64) as usize);
                view.zoom(closer, (cell.0 as f64, cell.1 as f64), field, surface);
                view.pan((shift, -shift), field, surface);
                view.reveal(cell, field, surface);
                let placed = view.place(field, surface);
                prop_assert!(placed.window.ensure_inside(field).is_ok());
                prop_assert!(placed.pixels.ensure_inside(surface.pixels).is_ok());
                prop_assert!(placed.pixel_of(cell).is_some());
            }
        }
    }
}
