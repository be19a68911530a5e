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
use crate::tui::app::{Graphics, Protocol};
use crate::tui::ui::Bitmap;

/// More colours make a sixel picture longer to send, and hardly better.
const MOST_SIXEL_COLORS: u16 = 255;
const PLOT_COLORS: u16 = 8;
/// With fewer colours than this, a picture is dithered, or it would show contours that the field does not have.
const FEW_COLORS: u16 = 64;
/// tmux drops a sequence of a megabyte, and redraws the pane when the terminal falls behind by much less.
const TMUX_STRIP_ROWS: u16 = 8;

/// Kitty has marks to number this many columns of a picture.
const NUMBERED_COLUMNS: u16 = 297;

/// A column, a row, and the cell to draw there.
pub type Change<'a> = (u16, u16, &'a Cell);

pub fn cells(changes: &[Change]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    CrosstermBackend::new(&mut bytes).draw(changes.iter().copied())?;
    Ok(bytes)
}

pub fn bitmap(bitmap: &Bitmap) -> io::Result<Vec<u8>> {
    let (image, area, graphics) = (bitmap.render(), bitmap.area, bitmap.graphics);
    if graphics.protocol == Protocol::Kitty {
        return kitty(bitmap, image);
    }
    // The last picture would show through this one.
    let mut bytes = if bitmap.is_transparent() { erase(bitmap).into_bytes() } else { Vec::new() };
    let encode = |image: RgbaImage, rows: u16| match graphics.protocol {
        Protocol::Sixel => sixel(&image, bitmap),
        _ => Ok(Iterm2::new(image.into(), (area.width, rows).into(), false).map_err(io::Error::other)?.data),
    };
    let Some((left, top)) = graphics.tmux_corner else {
        bytes.extend((move_to(area.x, area.y) + &encode(image, area.height)?).bytes());
        return Ok(bytes);
    };
    // tmux does not know of the picture, so the terminal's cursor is placed here and then put back.
    let row_height = image.height() / u32::from(area.height);
    for first in (0..area.height).step_by(TMUX_STRIP_ROWS.into()) {
        let rows = TMUX_STRIP_ROWS.min(area.height - first);
        let (y, height) = (u32::from(first) * row_height, u32::from(rows) * row_height);
        let strip = encode(image::imageops::crop_imm(&image, 0, y, image.width(), height).to_image(), rows)?;
        let placed = format!("\x1b7{}{strip}\x1b8", move_to(left + area.x, top + area.y + first));
        bytes.extend(tmux::passthrough(&placed).bytes());
    }
    Ok(bytes)
}

/// Takes a bitmap away where writing its cells would not: kitty keeps the image, and tmux thinks the cells are blank.
pub fn wipe(bitmap: &Bitmap) -> String {
    match bitmap.graphics {
        Graphics { protocol: Protocol::Kitty, .. } => delete(bitmap),
        Graphics { tmux_corner: Some(_), .. } => erase(bitmap),
        _ => String::new(),
    }
}

/// Frees the image that kitty holds.
pub fn delete(bitmap: &Bitmap) -> String {
    match bitmap.graphics.protocol {
        Protocol::Kitty => through_tmux(bitmap, format!("\x1b_Ga=d,d=I,i={},q=2\x1b\\", kitty_id(bitmap))),
        _ => String::new(),
    }
}

fn erase(bitmap: &Bitmap) -> String {
    let (area, (left, top)) = (bitmap.area, bitmap.graphics.tmux_corner.unwrap_or_default());
    let rows: String =
        area.rows().map(|row| format!("{}\x1b[{}X", move_to(left + row.x, top + row.y), area.width)).collect();
    through_tmux(bitmap, format!("\x1b7\x1b[0m{rows}\x1b8"))
}

fn through_tmux(bitmap: &Bitmap, sequence: String) -> String {
    if bitmap.graphics.tmux_corner.is_some() { tmux::passthrough(&sequence) } else { sequence }
}

fn move_to(x: u16, y: u16) -> String {
    format!("\x1b[{};{}H", y + 1, x + 1)
}

fn sixel(image: &RgbaImage, bitmap: &Bitmap) -> io::Result<String> {
    let colors = bitmap.graphics.colors;
    // Without shading, the colour map's own colours fit in a sixel palette.
    let needs_dither = (colors < FEW_COLORS && !bitmap.is_transparent()) || bitmap.gains_by_dithering();
    let diffusion = if needs_dither { DITHER } else { 0.0 };
    let most = if bitmap.is_transparent() { PLOT_COLORS } else { MOST_SIXEL_COLORS };
    let options = EncodeOptions { max_colors: colors.min(most), diffusion, ..EncodeOptions::default() };
    let data =
        sixel_encode(image, image.width() as usize, image.height() as usize, &options).map_err(io::Error::other)?;
    // The last band's line feed would reach into the row below.
    Ok(data.strip_suffix("-\x1b\\").map_or(data.clone(), |bands| format!("{bands}\x1b\\")))
}

/// Kitty's images are shared by all programs in a window; sending one again replaces it.
fn kitty_id(bitmap: &Bitmap) -> u32 {
    (std::process::id() % (1 << 19) + 1) * u32::from(Bitmap::SLOTS) + u32::from(bitmap.slot)
}

/// The picture, and the placeholder characters through which it shows.
fn kitty(bitmap: &Bitmap, image: RgbaImage) -> io::Result<Vec<u8>> {
    let (area, in_tmux) = (bitmap.area, bitmap.graphics.tmux_corner.is_some());
    let picture =
        Kitty::new(image.into(), area.as_size(), kitty_id(bitmap), in_tmux, true, false).map_err(io::Error::other)?;
    let mut buffer = Buffer::empty(area);
    Image::new(&protocol::Protocol::Kitty(picture)).render(area, &mut buffer);
    // ratatui-image stops at the last column that has a number. A bare placeholder follows its left neighbour, though.
    let last = area.x + NUMBERED_COLUMNS - 1;
    cells(&area.positions().map(|at| (at.x, at.y, &buffer[(at.x.min(last), at.y)])).collect::<Vec<_>>())
}
