//! Heatmaps in half blocks, glyphs or real pixels, and the probe on them.
//!
//! The newest frame is resampled to the present view, so that zoom and pan answer before the device does.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::bitmap::{Bitmap, Content};
use super::palette;
use super::pen::{Pen, rect};
use super::raster::{Raster, contrast, luma};
use super::theme::{Ink, Theme};
use crate::engine::field::Window;
use crate::engine::text::number;
use crate::report::color::{Brush, Preview, Scale};
use crate::tui::app::{App, Placement, View};

pub fn draw(pen: &mut Pen, app: &App) {
    let is_current = app.shown.as_ref().is_some_and(|(_, layer)| Some(layer.selection.shape()) == app.shape());
    let Some(area) = app.layout.pictures.first().copied().map(rect) else { return };
    match &app.heatmap {
        _ if app.coloring.view == View::Error && !app.parity.enabled => {
            pen.placeholder(area, "press p to compare the device with the CPU, cell by cell");
        }
        Some(heatmap) if is_current => picture(pen, app, 0, &heatmap.previews, heatmap.window, heatmap.scale),
        _ if app.overlay.is_some() && app.loading.is_none() => {}
        _ if app.layer.is_none() => pen.placeholder(area, &format!("reading {}…", app.options.origin.name())),
        _ if app.shown.is_none() => pen.placeholder(area, "opening the device…"),
        _ => {}
    }
}

/// Draws picture number `index` from `previews` of `window`: one, or those left and right of the divider.
pub fn picture(pen: &mut Pen, app: &App, index: usize, previews: &[Preview], window: Window, scale: Scale) {
    let (Some(&area), Some(covered), Some(placement)) =
        (app.layout.pictures.get(index), app.covered(index), app.placement())
    else {
        return;
    };
    let (area, density) = (rect(area), app.density());
    let divider = app.divider_column().filter(|_| previews.len() > 1).map(|column| column - area.x);
    let probe = if app.gallery.is_none() { placement.pixel_of(app.probe) } else { None };
    let easel = |preview, columns| Easel {
        preview,
        brush: Brush::new(preview, scale),
        scale,
        window,
        placement,
        density,
        columns,
    };
    let now = easel(&previews[previews.len() - 1], divider.unwrap_or(0)..area.width);
    // The characters are drawn in any case, for when something covers a part of the bitmap.
    let is_labelled = now.draw_characters(pen, area, probe);
    if let Some(x) = divider {
        easel(&previews[0], 0..x).draw_characters(pen, area, probe);
        for y in covered.y - area.y..covered.y - area.y + covered.height {
            let is_middle = y == covered.y - area.y + covered.height / 2;
            now.mark(pen, area, (x, y), if is_middle { '◆' } else { '│' }, Ink::Strong);
        }
    }
    if !is_labelled && let Some((graphics, _)) = pen.real_pixels {
        let pixels = placement.pixels;
        let raster = Raster {
            previews: previews[previews.len() - 1 - usize::from(divider.is_some())..].to_vec(),
            scale,
            orientation: placement.orientation,
            across: pixels.col_range().map(|x| now.index_across(x as f64 + 0.5)).collect(),
            down: pixels.row_range().map(|y| now.index_down(y as f64 + 0.5)).collect(),
            probe: probe.map(|(x, y)| (x - pixels.col, y - pixels.row)),
            divider: divider.map(|x| usize::from(x) * density.0 + density.0 / 2 - pixels.col),
            is_still: !app.running,
        };
        pen.bitmaps.push(Bitmap {
            area: rect(covered),
            slot: index as u8,
            graphics,
            density,
            content: Content::Heatmap(raster),
        });
    }
}

/// One preview, and where on the screen it goes.
struct Easel<'a> {
    preview: &'a Preview,
    brush: Brush<'a>,
    scale: Scale,
    /// The cells of the preview, which may be those of an earlier view.
    window: Window,
    placement: Placement,
    /// The surface's pixels across a character and down it.
    density: (usize, usize),
    /// The characters of each line that are its own.
    columns: Range<u16>,
}

impl Easel<'_> {
    /// The cells and the preview's pixels: down the picture, and across it.
    fn axes(&self) -> ((Range<usize>, usize), (Range<usize>, usize)) {
        let pixels = self.preview.values.shape();
        self.placement
            .orientation
            .swap(((self.window.row_range(), pixels.rows), (self.window.col_range(), pixels.cols)))
    }

    /// The preview's index at `x` pixels from the surface's left edge.
    fn index_across(&self, x: f64) -> Option<usize> {
        index_at(self.placement.across_at(x)?, self.axes().1)
    }

    fn index_down(&self, y: f64) -> Option<usize> {
        index_at(self.placement.down_at(y)?, self.axes().0)
    }

    /// The preview's row and column in the upper and the lower half of a character.
    fn halves(&self, x: u16, y: u16) -> [Option<(usize, usize)>; 2] {
        let across = self.index_across((f64::from(x) + 0.5) * self.density.0 as f64);
        let down = |half: f64| self.index_down((f64::from(y) + half) * self.density.1 as f64);
        [0.25, 0.75].map(|half| Some(self.placement.orientation.swap((down(half)?, across?))))
    }

    /// Says whether the cells were large enough to have their values written on them.
    fn draw_characters(&self, pen: &mut Pen, area: Rect, probe: Option<(usize, usize)>) -> bool {
        for y in 0..area.height {
            for x in self.columns.clone() {
                let (glyph, style) = self.character(pen.theme, self.halves(x, y));
                pen.put(area.x + x, area.y + y, glyph, style);
            }
        }
        let is_labelled = self.label_cells(pen, area);
        if let Some((x, y)) = probe {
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
        let position = self.scale.position(self.preview.values.get(row, col))?;
        Some(if self.preview.is_plain() { position } else { luma(self.brush.color(row, col)) })
    }

    fn color(&self, theme: Theme, (row, col): (usize, usize)) -> Color {
        let scale = self.scale;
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
        if self.columns.contains(&x) && y < area.height {
            pen.put(area.x + x, area.y + y, glyph, style);
        }
    }

    /// Writes each cell's value on it, if the cells are large enough; says whether they were.
    fn label_cells(&self, pen: &mut Pen, area: Rect) -> bool {
        let window = self.placement.window;
        let room = self.placement.pixels.cols / self.placement.orientation.shape(window.shape()).cols / self.density.0;
        if room < 8 || self.window != window || self.preview.values.shape() != window.shape() {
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
}

/// The pixel at `position`, where `cells` are spread over `pixels`.
fn index_at(position: f64, (cells, pixels): (Range<usize>, usize)) -> Option<usize> {
    let index = (position - cells.start as f64) * pixels as f64 / cells.len() as f64;
    (0.0..pixels as f64).contains(&index).then_some(index as usize)
}
