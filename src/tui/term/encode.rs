//! Cells and bitmaps as the bytes that put them on the screen.

use std::io;

use icy_sixel::{EncodeOptions, sixel_encode};
use image::RgbaImage;
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::widgets::Widget;
use ratatui_image::protocol::iterm2::Iterm2;
use ratatui_image::protocol::kitty::Kitty;
use ratatui_image::{Image, protocol};

use super::tmux;
use crate::report::color::DITHER;
use crate::tui::app::Protocol;
use crate::tui::ui::Bitmap;

/// More colours make a sixel picture longer to send, and hardly better.
const MOST_SIXEL_COLORS: u16 = 255;
/// With fewer colours than this, a picture is dithered, or it would show contours that the field does not have.
const FEW_COLORS: u16 = 64;
/// tmux drops a sequence of a megabyte, and redraws the pane when the terminal falls behind by much less.
const TMUX_STRIP_ROWS: u16 = 8;

/// A column, a row, and the cell to draw there.
pub type Change<'a> = (u16, u16, &'a Cell);

pub fn cells(changes: &[Change]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    CrosstermBackend::new(&mut bytes).draw(changes.iter().copied())?;
    Ok(bytes)
}

/// `index` tells the bitmaps of one screen apart.
pub fn bitmap(bitmap: &Bitmap, index: usize) -> io::Result<Vec<u8>> {
    let (image, area, graphics) = (bitmap.render(), bitmap.area, bitmap.graphics);
    if graphics.protocol == Protocol::Kitty {
        return kitty(bitmap, image, index);
    }
    let encode = |image: RgbaImage, rows: u16| match graphics.protocol {
        Protocol::Sixel => sixel(&image, bitmap),
        _ => Ok(Iterm2::new(image.into(), (area.width, rows).into(), false).map_err(io::Error::other)?.data),
    };
    let Some((left, top)) = graphics.tmux_corner else {
        return Ok((move_to(area.x, area.y) + &encode(image, area.height)?).into_bytes());
    };
    // tmux does not know of the picture, so the terminal's cursor is placed here and then put back.
    let (mut bytes, row_height) = (Vec::new(), image.height() / u32::from(area.height));
    for first in (0..area.height).step_by(TMUX_STRIP_ROWS.into()) {
        let rows = TMUX_STRIP_ROWS.min(area.height - first);
        let (y, height) = (u32::from(first) * row_height, u32::from(rows) * row_height);
        let strip = encode(image::imageops::crop_imm(&image, 0, y, image.width(), height).to_image(), rows)?;
        let placed = format!("\x1b7{}{strip}\x1b8", move_to(left + area.x, top + area.y + first));
        bytes.extend(tmux::passthrough(&placed).bytes());
    }
    Ok(bytes)
}

/// Erases a bitmap that was passed through tmux. Writing blanks would not do: tmux thinks those cells are blank already.
pub fn wipe(bitmap: &Bitmap) -> String {
    let Some((left, top)) = bitmap.graphics.tmux_corner else { return String::new() };
    let area = bitmap.area;
    let rows: String =
        area.rows().map(|row| format!("{}\x1b[{}X", move_to(left + row.x, top + row.y), area.width)).collect();
    tmux::passthrough(&format!("\x1b7\x1b[0m{rows}\x1b8"))
}

fn move_to(x: u16, y: u16) -> String {
    format!("\x1b[{};{}H", y + 1, x + 1)
}

fn sixel(image: &RgbaImage, bitmap: &Bitmap) -> io::Result<String> {
    let colors = bitmap.graphics.colors;
    // Without shading, the colour map's own colours fit in a sixel palette.
    let needs_dither = colors < FEW_COLORS || (bitmap.is_still && !bitmap.preview.is_plain());
    let diffusion = if needs_dither { DITHER } else { 0.0 };
    let options = EncodeOptions { max_colors: colors.min(MOST_SIXEL_COLORS), diffusion, ..EncodeOptions::default() };
    let data =
        sixel_encode(image, image.width() as usize, image.height() as usize, &options).map_err(io::Error::other)?;
    // The last band's line feed would reach into the row below.
    Ok(data.strip_suffix("-\x1b\\").map_or(data.clone(), |bands| format!("{bands}\x1b\\")))
}

/// The picture, and the placeholder characters through which it shows.
fn kitty(bitmap: &Bitmap, image: RgbaImage, index: usize) -> io::Result<Vec<u8>> {
    // Kitty's images are shared by all programs in a window; sending one again replaces it.
    let id = (std::process::id() % (1 << 21) + 1) * 4 + index as u32;
    let in_tmux = bitmap.graphics.tmux_corner.is_some();
    let picture =
        Kitty::new(image.into(), bitmap.area.as_size(), id, in_tmux, true, false).map_err(io::Error::other)?;
    let mut buffer = Buffer::empty(bitmap.area);
    Image::new(&protocol::Protocol::Kitty(picture)).render(bitmap.area, &mut buffer);
    cells(&bitmap.area.positions().map(|at| (at.x, at.y, &buffer[at])).collect::<Vec<_>>())
}
