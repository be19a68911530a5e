//! Heatmaps in half blocks, glyphs or real pixels, and the probe on them.
//!
//! The newest frame is resampled to the present view, so that zoom and pan answer before the device does.

use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::bitmap::{Bitmap, contrast, luma};
use super::palette;
use super::pen::{Pen, rect};
use super::theme::{Ink, Theme};
use crate::engine::text::number;
use crate::report::color::{Brush, Preview};
use crate::tui::app::{App, Graphics, Heatmap, Placement, View};

pub fn draw(pen: &mut Pen, app: &App) -> Vec<Bitmap> {
    let is_current = app.shown.as_ref().is_some_and(|(_, layer)| Some(layer.selection.shape()) == app.shape());
    let mut bitmaps = Vec::new();
    for (index, area) in app.layout.pictures.iter().copied().map(rect).enumerate() {
        match (&app.heatmap, app.placement()) {
            _ if app.coloring.view == View::Error && !app.parity.enabled => {
                pen.placeholder(area, "press p to compare the device with the CPU, cell by cell");
            }
            (Some(heatmap), Some(placement)) if is_current => {
                let (density, probe) = (app.surface().density, placement.pixel_of(app.probe));
                let Some(preview) = heatmap.previews.get(index) else { continue };
                let brush = Brush::new(preview, heatmap.scale);
                let easel = Easel { preview, brush, heatmap, placement, density, probe };
                // The characters are drawn in any case, for when something covers a part of the bitmap.
                let is_labelled = easel.draw_characters(pen, area);
                if !is_labelled && let Some(graphics) = app.real_pixels() {
                    bitmaps.push(easel.bitmap(area, graphics, !app.running));
                }
            }
            _ if app.overlay.is_some() => {}
            _ if app.layer.is_none() => pen.placeholder(area, &format!("reading {}…", app.options.origin.name())),
            _ if app.shown.is_none() => pen.placeholder(area, "opening the device…"),
            _ => {}
        }
    }
    bitmaps
}

/// One preview, and where on the screen it goes.
struct Easel<'a> {
    preview: &'a Preview,
    brush: Brush<'a>,
    heatmap: &'a Heatmap,
    placement: Placement,
    /// The surface's pixels across a character and down it.
    density: (usize, usize),
    probe: Option<(usize, usize)>,
}

impl Easel<'_> {
    /// The preview's column at `x` pixels from the surface's left edge.
    fn col_at(&self, x: f64) -> Option<usize> {
        let window = self.heatmap.window;
        index_at(self.placement.col_at(x)?, window.col, window.cols, self.preview.values.shape().cols)
    }

    fn row_at(&self, y: f64) -> Option<usize> {
        let window = self.heatmap.window;
        index_at(self.placement.row_at(y)?, window.row, window.rows, self.preview.values.shape().rows)
    }

    /// The preview's row and column in the upper and the lower half of a character.
    fn halves(&self, x: u16, y: u16) -> [Option<(usize, usize)>; 2] {
        let col = self.col_at((f64::from(x) + 0.5) * self.density.0 as f64);
        [0.25, 0.75].map(|half| self.row_at((f64::from(y) + half) * self.density.1 as f64).zip(col))
    }

    /// Says whether the cells were large enough to have their values written on them.
    fn draw_characters(&self, pen: &mut Pen, area: Rect) -> bool {
        for y in 0..area.height {
            for x in 0..area.width {
                let (glyph, style) = self.character(pen.theme, self.halves(x, y));
                pen.put(area.x + x, area.y + y, glyph, style);
            }
        }
        let is_labelled = self.label_cells(pen, area);
        if let Some((x, y)) = self.probe {
            let (x, y) = ((x / self.density.0) as u16, (y / self.density.1) as u16);
            // A cell's value is written on the line above its middle.
            let glyph = if pen.theme.uses_ramp() {
                'X'
            } else if is_labelled {
                '^'
            } else {
                '+'
            };
            self.mark(pen, area, (x, y), glyph, Ink::Strong);
        }
        is_labelled
    }

    fn character(&self, theme: Theme, halves: [Option<(usize, usize)>; 2]) -> (char, Style) {
        if theme.uses_ramp() {
            let positions = halves.map(|pixel| self.glyph_weight(pixel?));
            let position = positions.into_iter().flatten().reduce(f64::midpoint);
            return (position.map_or(' ', |position| theme.glyph(position)), Style::new());
        }
        match halves.map(|pixel| Some(self.color(theme, pixel?))) {
            // A blank is shorter to send, and has no seam in any font.
            [Some(upper), Some(lower)] if upper == lower => (' ', Style::new().bg(lower)),
            [Some(upper), Some(lower)] => ('▀', Style::new().fg(upper).bg(lower)),
            [Some(upper), None] => ('▀', Style::new().fg(upper)),
            [None, Some(lower)] => ('▄', Style::new().fg(lower)),
            [None, None] => (' ', Style::new()),
        }
    }

    /// How dense a pixel's glyph is, from 0 to 1; `None` where it is missing.
    fn glyph_weight(&self, (row, col): (usize, usize)) -> Option<f64> {
        let position = self.heatmap.scale.position(self.preview.values.get(row, col))?;
        Some(if self.preview.is_plain() { position } else { luma(self.brush.color(row, col)) })
    }

    fn color(&self, theme: Theme, (row, col): (usize, usize)) -> Color {
        let scale = self.heatmap.scale;
        let is_photo = self.preview.red_and_blue.is_some();
        let position = if is_photo { None } else { scale.position(self.preview.values.get(row, col)) };
        match position.map(|position| theme.map_color(scale.map, position)) {
            Some(color) if self.preview.is_plain() => color,
            // Shading starts from the bar's own colour, which level ground then has.
            Some(Color::Indexed(index)) => theme.color(self.brush.lit(palette::rgb(index), row, col)),
            _ => theme.color(self.brush.color(row, col)),
        }
    }

    /// Puts a glyph on the heatmap, in a colour that shows there.
    fn mark(&self, pen: &mut Pen, area: Rect, (x, y): (u16, u16), glyph: char, ink: Ink) {
        let mut style = pen.theme.style(ink);
        if !pen.theme.uses_ramp()
            && let Some((row, col)) = self.halves(x, y).into_iter().flatten().next()
        {
            style =
                style.bg(self.color(pen.theme, (row, col))).fg(pen.theme.color(contrast(self.brush.color(row, col))));
        }
        if x < area.width && y < area.height {
            pen.put(area.x + x, area.y + y, glyph, style);
        }
    }

    /// Writes each cell's value on it, if the cells are large enough; says whether they were.
    fn label_cells(&self, pen: &mut Pen, area: Rect) -> bool {
        let window = self.placement.window;
        let room = self.placement.pixels.cols / window.cols / self.density.0;
        if room < 8 || self.heatmap.window != window || self.preview.values.shape() != window.shape() {
            return false;
        }
        for (index, &value) in self.preview.values.values().iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let cell = (window.row + index / window.cols, window.col + index % window.cols);
            let label = (1..=5).rev().map(|digits| number(value.into(), digits)).find(|label| label.len() < room);
            let (Some((x, y)), Some(label)) = (self.placement.pixel_of(cell), label) else { continue };
            let (first, y) =
                ((x / self.density.0).saturating_sub(label.len() / 2), (y / self.density.1).saturating_sub(1));
            (first..)
                .zip(label.chars())
                .for_each(|(x, glyph)| self.mark(pen, area, (x as u16, y as u16), glyph, Ink::Plain));
        }
        true
    }

    fn bitmap(&self, area: Rect, graphics: Graphics, is_still: bool) -> Bitmap {
        let (pixels, (across, down)) = (self.placement.pixels, self.density);
        let (width, height) = (pixels.cols.div_ceil(across) as u16, pixels.rows.div_ceil(down) as u16);
        Bitmap {
            area: Rect::new(area.x + (pixels.col / across) as u16, area.y + (pixels.row / down) as u16, width, height),
            graphics,
            is_still,
            density: self.density,
            preview: self.preview.clone(),
            scale: self.heatmap.scale,
            cols: pixels.col_range().map(|x| self.col_at(x as f64 + 0.5)).collect(),
            rows: pixels.row_range().map(|y| self.row_at(y as f64 + 0.5)).collect(),
            probe: self.probe.map(|(x, y)| (x - pixels.col, y - pixels.row)),
        }
    }
}

/// The pixel at `position`, where `cells` from `first` on are spread over `pixels`.
fn index_at(position: f64, first: usize, cells: usize, pixels: usize) -> Option<usize> {
    let index = (position - first as f64) * pixels as f64 / cells as f64;
    (0.0..pixels as f64).contains(&index).then_some(index as usize)
}
