//! Zooming, panning and probing, by keys and by mouse.

use crate::engine::field::Shape;
use crate::report::color::{Colormap, Scale};
use crate::tui::app::{App, Area, Drag, Mouse, Overlay, Panel, Placement, Protocol, Surface, View};
use crate::tui::live::Sight;

/// The font's size in pixels, where the terminal has not published it.
const USUAL_FONT: (u16, u16) = (10, 20);
const WIDEST_USUAL_FONT: u16 = 15;
/// Smoothing is lost in a pixel that is wider than this many σ.
const SIGMAS_IN_A_PIXEL: f64 = 3.0;
/// The characters that one σ spans where the smoothing is plain to see.
const TELLING_WIDTH: f64 = 0.7;

impl App {
    /// Pixels across a character and down it.
    pub fn density(&self) -> (usize, usize) {
        let Some(graphics) = self.real_pixels() else { return (1, 2) };
        let (across, down) = self.size.font.or(graphics.font).unwrap_or(USUAL_FONT);
        // Kitty scales a picture to its characters, and one at a dense screen's full size would be slow to send.
        let shrink = if graphics.protocol == Protocol::Kitty { across.div_ceil(WIDEST_USUAL_FONT) } else { 1 };
        (usize::from((across / shrink).clamp(1, 64)), usize::from((down / shrink).clamp(1, 128)))
    }

    /// The pixels of one picture. A screen with no room for any still has one, so that frames keep coming.
    pub fn surface(&self) -> Surface {
        let (area, density) = (self.layout.pictures.first().copied().unwrap_or_default(), self.density());
        Surface {
            pixels: Shape::new(usize::from(area.height.max(1)) * density.1, usize::from(area.width.max(1)) * density.0),
            density,
            orientation: self.layer.as_ref().map(|layer| layer.orientation).unwrap_or_default(),
        }
    }

    pub fn placement(&self) -> Option<Placement> {
        Some(self.viewport.place(self.shape()?, self.surface()))
    }

    /// The characters that the field covers in picture number `index`.
    pub fn covered(&self, index: usize) -> Option<Area> {
        let (area, pixels, (across, down)) =
            (self.layout.pictures.get(index)?, self.placement()?.pixels, self.density());
        let (x, y) = (area.x + (pixels.col / across) as u16, area.y + (pixels.row / down) as u16);
        Some(Area { x, y, width: pixels.cols.div_ceil(across) as u16, height: pixels.rows.div_ceil(down) as u16 })
    }

    /// The column of the screen between before and after, in that view.
    pub fn divider_column(&self) -> Option<u16> {
        let area = self.covered(0).filter(|_| self.coloring.view == View::Compare)?;
        Some(area.x + (self.divider * f64::from(area.width - 1)).round() as u16)
    }

    pub(super) fn wanted_sight(&self) -> Option<Sight> {
        let placement = self.placement()?;
        Some(Sight {
            framing: self.coloring.framing(placement.window, placement.resolution()),
            probe: self.probe,
            // At least one for each column of dots or of pixels.
            transect: self
                .layout
                .area_of(Panel::Transect)
                .map(|area| self.density().0.max(4) * usize::from(area.width)),
            histogram: self.histogram_scale(),
            change: self.layout.shows(Panel::Change),
        })
    }

    /// The field's colour scale. While running, one that moves with every frame is not followed.
    fn histogram_scale(&self) -> Option<Scale> {
        if !self.layout.shows(Panel::Histogram) {
            return None;
        }
        let (look, anchor) = (self.coloring.look, self.anchor.as_ref()?);
        let asked = self.sight.and_then(|sight| sight.histogram);
        let scale = match (&self.heatmap, self.frame(), asked) {
            (_, _, Some(asked)) if look.range.follows() && self.running && self.cycling.is_none() => asked,
            (Some(heatmap), ..) if look.range.follows() && self.coloring.view.shows_values() => heatmap.scale,
            (_, Some(frame), _) => look.scale(&anchor.levels, &frame.picture.now.values),
            _ => look.scale_of(&anchor.levels),
        };
        Some(scale.in_map(Colormap::default()))
    }

    /// In cells, along the wider axis: that of all iterations so far, or of the first if there has been none.
    pub(super) fn sigma_to_see(&self) -> Option<f64> {
        let sigma = self.smoothing.as_ref()?.program.sigma;
        Some(sigma.x.max(sigma.y) * (self.iteration().max(1) as f64).sqrt()).filter(|&sigma| sigma > 0.0)
    }

    pub fn is_smoothing_too_fine(&self) -> bool {
        let (Some(sigma), Some(placement)) = (self.sigma_to_see(), self.placement()) else { return false };
        self.fault_on_view().is_none() && placement.cells_per_pixel() > (SIGMAS_IN_A_PIXEL * sigma).max(1.0)
    }

    /// Zooms in on the probe, or on a spot with much detail if the probe has not been moved.
    pub(super) fn zoom_to_smoothing(&mut self) {
        let (Some(layer), Some(sigma)) = (self.layer.clone(), self.sigma_to_see()) else {
            return self.say("σ is 0, so nothing is smoothed");
        };
        let (shape, surface) = (layer.selection.shape(), self.surface());
        self.viewport.zoom_to(TELLING_WIDTH * surface.density.0 as f64 / sigma, shape, surface);
        if self.viewport.is_fitted() {
            return self.say("the smoothing is wide enough to show in the whole field");
        }
        if self.probe == layer.first_probe {
            self.probe = layer.landmark;
        }
        self.viewport.centre_on((self.probe.0 as f64 + 0.5, self.probe.1 as f64 + 0.5));
    }

    /// Keeps `anchor` still on screen; without one, brings the probe to the middle.
    pub(super) fn zoom(&mut self, closer: bool, anchor: Option<(f64, f64)>) {
        let (Some(shape), surface) = (self.shape(), self.surface()) else { return };
        let probe = (self.probe.0 as f64 + 0.5, self.probe.1 as f64 + 0.5);
        self.viewport.zoom(closer, anchor.unwrap_or(probe), shape, surface);
        if anchor.is_none() {
            self.viewport.centre_on(probe);
        }
        self.keep_probe_in_view();
    }

    /// Moves by one pixel of the half blocks, or by one cell where cells are larger.
    pub(super) fn move_probe(&mut self, right: i8, down: i8) {
        let (Some(shape), Some(placement), surface) = (self.shape(), self.placement(), self.surface()) else { return };
        let stride = (placement.cells_per_pixel() * surface.density.0 as f64).round().max(1.0);
        let (rows, cols) = surface.orientation.step(right.into(), down.into());
        let moved = |at: usize, by: f64, len: usize| at.saturating_add_signed((by * stride) as isize).min(len - 1);
        self.probe = (moved(self.probe.0, rows, shape.rows), moved(self.probe.1, cols, shape.cols));
        self.viewport.reveal(self.probe, shape, surface);
    }

    pub(super) fn pan_by_key(&mut self, right: i8, down: i8) {
        if self.viewport.is_fitted() {
            return self.say("the whole field is in view; z zooms in");
        }
        let quarter = |side: usize, by: i8| side as f64 / 4.0 * f64::from(by);
        let pixels = self.surface().pixels;
        self.pan((quarter(pixels.cols, right), quarter(pixels.rows, down)));
    }

    fn pan(&mut self, pixels: (f64, f64)) {
        if let Some(shape) = self.shape() {
            self.viewport.pan(pixels, shape, self.surface());
            self.keep_probe_in_view();
        }
    }

    fn keep_probe_in_view(&mut self) {
        if let Some(Placement { window, .. }) = self.placement() {
            let row = self.probe.0.clamp(window.row, window.row + window.rows - 1);
            self.probe = (row, self.probe.1.clamp(window.col, window.col + window.cols - 1));
        }
    }

    /// Row and column, with their fractions, under the upper half of a character.
    fn position_under(&self, x: u16, y: u16) -> Option<(f64, f64)> {
        let area = self.layout.pictures.iter().find(|area| area.contains(x, y))?;
        let (placement, (across, down)) = (self.placement()?, self.surface().density);
        placement.cell_at((f64::from(x - area.x) + 0.5) * across as f64, (f64::from(y - area.y) + 0.25) * down as f64)
    }

    pub(super) fn on_mouse(&mut self, kind: Mouse, x: u16, y: u16) {
        if matches!(self.overlay, Some(Overlay::Help { .. } | Overlay::Picker { .. } | Overlay::Browser(_))) {
            return self.scroll_overlay(kind);
        }
        let under = self.position_under(x, y);
        match (kind, self.drag) {
            (Mouse::WheelUp | Mouse::WheelDown, _) if under.is_some() => self.zoom(kind == Mouse::WheelUp, under),
            (Mouse::Press, _) => self.press(x, y, under),
            (Mouse::Drag, Some(Drag::Divider)) => self.drag_divider(x),
            // Until the view is zoomed there is nothing to pan, so the divider or the probe follows the button.
            (Mouse::Drag, Some(_)) if self.viewport.is_fitted() && self.divider_column().is_some() => {
                self.drag = Some(Drag::Divider);
                self.drag_divider(x);
            }
            (Mouse::Drag, Some(_)) if self.viewport.is_fitted() => self.probe_at(under),
            (Mouse::Drag, Some(Drag::Held { from: (from_x, from_y), .. })) => {
                let (across, down) = self.surface().density;
                let moved = |from: u16, to: u16, density: usize| (f64::from(from) - f64::from(to)) * density as f64;
                self.pan((moved(from_x, x, across), moved(from_y, y, down)));
                self.drag = Some(Drag::Held { from: (x, y), has_moved: true });
            }
            (Mouse::Release, Some(drag)) => {
                self.drag = None;
                if matches!(drag, Drag::Held { has_moved: false, .. }) {
                    self.probe_at(under);
                }
            }
            _ => {}
        }
    }

    fn press(&mut self, x: u16, y: u16, under: Option<(f64, f64)>) {
        self.page = self.layout.tabs().find(|(_, area)| area.contains(x, y)).map_or(self.page, |(page, _)| page);
        if let Some(gallery) = &mut self.gallery {
            gallery.chosen = self.layout.pictures.iter().position(|area| area.contains(x, y)).unwrap_or(gallery.chosen);
        }
        let is_on_divider = self.divider_column().is_some_and(|column| column.abs_diff(x) <= 1);
        self.drag =
            under.map(|_| if is_on_divider { Drag::Divider } else { Drag::Held { from: (x, y), has_moved: false } });
        if self.viewport.is_fitted() && self.divider_column().is_none() {
            self.probe_at(under);
        }
    }

    fn drag_divider(&mut self, x: u16) {
        if let Some(area) = self.covered(0) {
            self.divider = (f64::from(x.saturating_sub(area.x)) / f64::from(area.width.max(2) - 1)).min(1.0);
        }
    }

    fn probe_at(&mut self, position: Option<(f64, f64)>) {
        if let Some((row, col)) = position {
            (self.probe, self.message) = ((row as usize, col as usize), None);
        }
    }
}
