//! Drawing, from `&App`. This file divides the screen as `app::Layout` says; each panel has its own.

mod ascii;
mod bitmap;
mod chart;
mod chrome;
mod color_bar;
mod curve;
mod device;
mod field_box;
mod footer;
mod gallery;
mod heatmap;
mod help;
mod lab;
mod measure;
mod option_line;
mod overlay;
mod palette;
mod parity;
mod pen;
mod plots;
mod profiler;
mod raster;
mod status;
mod strip;
#[cfg(test)]
mod tests;
mod theme;
mod timings;
pub mod words;

pub use bitmap::Bitmap;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
pub use theme::{ColorChoice, Theme};

use self::pen::{Pen, rect};
use crate::tui::app::{App, Panel};

pub struct Screen {
    pub buffer: Buffer,
    pub bitmaps: Vec<Bitmap>,
}

pub fn draw(app: &App, theme: Theme) -> Screen {
    let mut buffer = Buffer::empty(Rect::new(0, 0, app.size.cols, app.size.rows));
    let real_pixels = app.real_pixels().map(|graphics| (graphics, app.density()));
    let pen = &mut Pen { buffer: &mut buffer, theme, real_pixels, bitmaps: Vec::new() };
    chrome::header(pen, app);
    field_box::draw(pen, app);
    match &app.gallery {
        Some(widths) => gallery::draw(pen, app, widths),
        None => heatmap::draw(pen, app),
    }
    measure::draw(pen, app);
    color_bar::draw(pen, app);
    strip::draw(pen, app);
    for &(panel, area) in &app.layout.panels {
        let draw = match panel {
            Panel::Timings => timings::per_iteration,
            Panel::Tried if app.is_lab() => lab::tried::draw,
            Panel::Roofline => lab::roofline::draw,
            Panel::Tried => timings::tried,
            Panel::Parity => parity::draw,
            Panel::Transect => plots::transect,
            Panel::Histogram => plots::histogram,
            Panel::Change => plots::change,
            Panel::Profile => profiler::table,
            Panel::Advice => profiler::advice,
            Panel::Timeline => device::timeline,
            Panel::Ceilings => device::ceilings,
        };
        draw(pen, app, rect(area));
    }
    chrome::tabs(pen, app);
    footer::draw(pen, app);
    let covered =
        [lab::fault::draw(pen, app), lab::trouble::draw(pen, app), status::draw(pen, app), overlay::draw(pen, app)];
    let mut bitmaps = std::mem::take(&mut pen.bitmaps);
    // Text cannot be laid over a bitmap, so the characters under it show for a while.
    bitmaps.retain(|bitmap| covered.iter().all(|cover| cover.is_empty() || !cover.intersects(bitmap.area)));
    if theme.ascii {
        ascii::convert(&mut buffer);
    }
    Screen { buffer, bitmaps }
}
