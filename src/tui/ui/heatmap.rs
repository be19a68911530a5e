//! The field's box: heatmaps in half blocks, glyphs or real pixels, and the probe on them.
//!
//! The newest frame is resampled to the present view, so that zoom and pan answer before the device does.

use image::{Rgba, RgbaImage};
use ratatui::{
    layout::Rect,
    style::{Color, Style},
};

use super::{
    Bitmap, Graphics,
    pen::{Pen, Phrase, fitting, line, phrase, rect, rest},
    theme::{Ink, Theme},
    words,
};
use crate::{
    engine::{field::Field, text::number},
    report::color::{Rgb, Scale},
    tui::app::{App, Heatmap, Placement, View},
};

pub fn draw(pen: &mut Pen, app: &App) -> Vec<Bitmap> {
    border(pen, app);
    let is_current = app.shown.as_ref().is_some_and(|(_, layer)| Some(layer.selection.shape()) == app.shape());
    let mut bitmaps = Vec::new();
    for (index, area) in app.layout.pictures.iter().copied().map(rect).enumerate() {
        match (&app.heatmap, app.placement()) {
            _ if app.coloring.view == View::Error && !app.parity.enabled => {
                pen.placeholder(area, "press p to compare the device with the CPU, cell by cell");
            }
            (Some(heatmap), Some(placement)) if is_current => {
                let (density, probe) = (app.surface().density, placement.pixel_of(app.probe));
                let picture = Picture { preview: &heatmap.previews[index], heatmap, placement, density, probe };
                picture.draw_characters(pen, area);
                bitmaps.extend((pen.theme.graphics != Graphics::Blocks).then(|| picture.bitmap(area)));
            }
            _ if app.overlay.is_some() => {}
            _ if app.layer.is_none() => pen.placeholder(area, &format!("reading {}…", app.options.name)),
            _ if app.shown.is_none() => pen.placeholder(area, "opening the device…"),
            _ => {}
        }
    }
    bitmaps
}

fn border(pen: &mut Pen, app: &App) {
    let area = rect(app.layout.border);
    if area.is_empty() {
        return;
    }
    let zoom =
        app.placement().filter(|_| !app.viewport.is_fitted()).map(|placed| format!(" {}", placed.window.shape()));
    let (titles, zoom) = (app.coloring.view.titles(), zoom.unwrap_or_default());
    let colors = phrase![Faint app.coloring.describe(!pen.theme.uses_ramp())];
    pen.panel(area, &phrase![Strong titles[0], Faint zoom], if titles.len() == 1 { &colors } else { &[] });
    if let (Some(title), Some(second)) = (titles.get(1), app.layout.pictures.get(1)) {
        pen.label_border(rest(line(area, 0), second.x - 1 - area.x, 0), &phrase![Strong title], &colors);
    }
    if app.layer.is_some() {
        pen.label_border(line(area, area.height - 1), &reading(app, area.width - 4), &[]);
    }
}

/// The probe's cell and its exact value.
fn reading(app: &App, room: u16) -> Phrase {
    let (row, col) = app.in_file(app.probe);
    let place = phrase![Faint "row ", Plain row, Faint " col ", Plain col];
    let Some((frame, layer)) = app.shown.as_ref().filter(|(frame, _)| frame.probe.0 == app.probe) else {
        return place;
    };
    let values = &frame.probe.1;
    let (label, value) = match (app.coloring.view, frame.probe_error) {
        (View::Removed, _) => (" removed ", values.start - values.now),
        (View::Error, Some(error)) => (" error ", error),
        (View::Error, None) if !values.now.is_nan() => return [place, phrase![Faint " not checked"]].concat(),
        _ => (" = ", values.now),
    };
    let units = layer.geo.units.as_ref().filter(|_| !value.is_nan());
    let units = units.map(|units| phrase![Plain format!(" {units}")]).unwrap_or_default();
    let value = phrase![Faint label, Strong words::exact(value)];
    let was = match (frame.stage.iteration, app.coloring.view) {
        (0, _) | (_, View::Error) => Phrase::new(),
        _ => phrase![Faint format!(", was {}", words::exact(values.start))],
    };
    let brief = phrase![Plain format!("{row},{col}")];
    let choices = [
        [&place[..], &value, &units, &was],
        [&place, &value, &units, &[]],
        [&place, &value, &[], &[]],
        [&brief, &value, &[], &[]],
    ];
    fitting(room, choices.map(|parts| parts.concat()))
}

struct Picture<'a> {
    preview: &'a Field,
    heatmap: &'a Heatmap,
    placement: Placement,
    /// The surface's pixels across a character and down it.
    density: (usize, usize),
    probe: Option<(usize, usize)>,
}

/// Black or white, whichever shows on `color`.
fn contrast(color: Rgb) -> Rgb {
    let luma = 0.2126 * f64::from(color[0]) + 0.7152 * f64::from(color[1]) + 0.0722 * f64::from(color[2]);
    if luma > 130.0 { [0; 3] } else { [255; 3] }
}

impl Picture<'_> {
    fn scale(&self) -> &Scale {
        &self.heatmap.scale
    }

    /// The preview's column at `x` pixels from the surface's left edge.
    fn col_at(&self, x: f64) -> Option<usize> {
        let window = self.heatmap.window;
        index_at(self.placement.col_at(x)?, window.col, window.cols, self.preview.shape().cols)
    }

    fn row_at(&self, y: f64) -> Option<usize> {
        let window = self.heatmap.window;
        index_at(self.placement.row_at(y)?, window.row, window.rows, self.preview.shape().rows)
    }

    /// The values in the upper and the lower half of a character.
    fn halves(&self, x: u16, y: u16) -> [Option<f32>; 2] {
        let col = self.col_at((f64::from(x) + 0.5) * self.density.0 as f64);
        let row = |half: f64| self.row_at((f64::from(y) + half) * self.density.1 as f64);
        [0.25, 0.75].map(|half| Some(self.preview.get(row(half)?, col?)))
    }

    fn draw_characters(&self, pen: &mut Pen, area: Rect) {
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
    }

    fn character(&self, theme: Theme, halves: [Option<f32>; 2]) -> (char, Style) {
        if theme.uses_ramp() {
            let positions = halves.map(|value| self.scale().position(value?));
            let position = positions.into_iter().flatten().reduce(f64::midpoint);
            return (position.map_or(' ', |position| theme.glyph(position)), Style::new());
        }
        match halves.map(|value| Some(self.color(theme, value?))) {
            // A blank is shorter to send, and has no seam in any font.
            [Some(upper), Some(lower)] if upper == lower => (' ', Style::new().bg(lower)),
            [Some(upper), Some(lower)] => ('▀', Style::new().fg(upper).bg(lower)),
            [Some(upper), None] => ('▀', Style::new().fg(upper)),
            [None, Some(lower)] => ('▄', Style::new().fg(lower)),
            [None, None] => (' ', Style::new()),
        }
    }

    fn color(&self, theme: Theme, value: f32) -> Color {
        let map = self.scale().map;
        self.scale().position(value).map_or_else(|| theme.color(map.missing()), |position| theme.shade(map, position))
    }

    /// Puts a glyph on the heatmap, in a colour that shows there.
    fn mark(&self, pen: &mut Pen, area: Rect, (x, y): (u16, u16), glyph: char, ink: Ink) {
        let mut style = pen.theme.style(ink);
        if let Some(value) = self.halves(x, y).into_iter().flatten().next().filter(|_| !pen.theme.uses_ramp()) {
            style = style.bg(self.color(pen.theme, value)).fg(pen.theme.color(contrast(self.scale().color(value))));
        }
        if x < area.width && y < area.height {
            pen.put(area.x + x, area.y + y, glyph, style);
        }
    }

    /// Writes each cell's value on it, if the cells are large enough; says whether they were.
    fn label_cells(&self, pen: &mut Pen, area: Rect) -> bool {
        let window = self.placement.window;
        let room = self.placement.pixels.cols / window.cols / self.density.0;
        if room < 8 || self.heatmap.window != window || self.preview.shape() != window.shape() {
            return false;
        }
        for (index, &value) in self.preview.values().iter().enumerate().filter(|(_, value)| !value.is_nan()) {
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

    /// Covers only the characters that the field does, since sixels have no transparency to count on.
    fn bitmap(&self, area: Rect) -> Bitmap {
        let (pixels, (across, down)) = (self.placement.pixels, self.density);
        let (width, height) = (pixels.cols.div_ceil(across) as u16, pixels.rows.div_ceil(down) as u16);
        let area = Rect::new(area.x + (pixels.col / across) as u16, area.y + (pixels.row / down) as u16, width, height);
        let shades: Vec<Rgb> = (0..=255).map(|shade| self.scale().map.color(f64::from(shade) / 255.0)).collect();
        let cols: Vec<_> = pixels.col_range().map(|x| self.col_at(x as f64 + 0.5)).collect();
        let rows: Vec<_> = pixels.row_range().map(|y| self.row_at(y as f64 + 0.5)).collect();
        let is_probe = |x: usize, y: usize| {
            let offsets = self.probe.map(|probe| (probe.0.abs_diff(pixels.col + x), probe.1.abs_diff(pixels.row + y)));
            offsets.is_some_and(|(dx, dy)| dx.min(dy) == 0 && (2..=across.max(6)).contains(&dx.max(dy)))
        };
        let pixel = |x: usize, y: usize| {
            let position = self.scale().position(self.preview.get((*rows.get(y)?)?, (*cols.get(x)?)?));
            let color =
                position.map_or(self.scale().map.missing(), |position| shades[(position * 255.0).round() as usize]);
            let [r, g, b] = if is_probe(x, y) { contrast(color) } else { color };
            Some([r, g, b, 255])
        };
        let (width, height) = (u32::from(width) * across as u32, u32::from(height) * down as u32);
        Bitmap {
            area,
            pixels: RgbaImage::from_fn(width, height, |x, y| Rgba(pixel(x as usize, y as usize).unwrap_or_default())),
        }
    }
}

/// The pixel at `position`, where `cells` from `first` on are spread over `pixels`.
fn index_at(position: f64, first: usize, cells: usize, pixels: usize) -> Option<usize> {
    let index = (position - first as f64) * pixels as f64 / cells as f64;
    (0.0..pixels as f64).contains(&index).then_some(index as usize)
}
