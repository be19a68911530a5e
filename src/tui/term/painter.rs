//! Writes screens to the terminal on a thread of its own, so that a slow link holds up nothing else.
//!
//! Text goes first and the heatmap after it, row by row. When a newer screen is waiting and this one
//! has had its time, the rest is left for the next, which carries on from that row.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::{Buffer, Cell},
    layout::Rect,
    style::Color,
    widgets::Widget,
};
use ratatui_image::{
    Image,
    protocol::{Protocol, iterm2::Iterm2, kitty::Kitty, sixel::Sixel},
};

use super::{Event, modes, spawn};
use crate::tui::ui::{Bitmap, Graphics, Screen};

const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
const END_UPDATE: &[u8] = b"\x1b[?2026l";
const CLEAR: &[u8] = b"\x1b[0m\x1b[2J";
/// How long a screen may keep a newer one waiting.
const TURN: Duration = Duration::from_millis(30);

#[derive(Default)]
struct Mailbox {
    screen: Option<Screen>,
    /// What the terminal shows is no longer known.
    stale: bool,
}

#[derive(Clone, Default)]
pub struct Painter(Arc<(Mutex<Mailbox>, Condvar)>);

impl Painter {
    pub fn start(graphics: Graphics, send: impl Fn(Event) + Clone + Send + 'static) -> Self {
        let painter = Self::default();
        let inbox = painter.clone();
        spawn("painter", send.clone(), move || {
            let mut mirror = Mirror::new(graphics);
            loop {
                let (screen, stale) = inbox.wait();
                if stale {
                    mirror = Mirror::new(graphics);
                }
                let began = Instant::now();
                let overtaken = || began.elapsed() > TURN && inbox.mailbox().screen.is_some();
                if mirror.paint(screen, &mut modes::write, overtaken).is_err() {
                    return send(Event::Closed);
                }
            }
        });
        painter
    }

    pub fn show(&self, screen: Screen) {
        self.mailbox().screen = Some(screen);
        self.0.1.notify_one();
    }

    /// Makes the next screen be written whole.
    pub fn start_over(&self) {
        self.mailbox().stale = true;
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self) -> (Screen, bool) {
        let mut mailbox = self.mailbox();
        loop {
            if let Some(screen) = mailbox.screen.take() {
                return (screen, std::mem::take(&mut mailbox.stale));
            }
            mailbox = self.0.1.wait(mailbox).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

type Change<'a> = (u16, u16, &'a Cell);

/// What the terminal shows.
struct Mirror {
    shown: Buffer,
    next_row: u16,
    graphics: Graphics,
    encoded: Vec<(Bitmap, Protocol)>,
}

impl Mirror {
    fn new(graphics: Graphics) -> Self {
        Self { shown: Buffer::empty(Rect::ZERO), next_row: 0, graphics, encoded: Vec::new() }
    }

    fn paint(
        &mut self,
        Screen { mut buffer, bitmaps }: Screen,
        write: &mut impl FnMut(&[u8]) -> io::Result<()>,
        overtaken: impl Fn() -> bool,
    ) -> io::Result<()> {
        let resized = buffer.area != self.shown.area;
        if resized {
            self.shown = Buffer::empty(buffer.area);
            self.encoded.clear();
        }
        self.embed(bitmaps, &mut buffer)?;
        let (mut picture, text): (Vec<Change>, Vec<Change>) =
            self.shown.diff(&buffer).into_iter().partition(|(_, _, cell)| cell.bg != Color::Reset);
        if picture.is_empty() && text.is_empty() && !resized {
            return Ok(());
        }
        write(&[BEGIN_UPDATE, if resized { CLEAR } else { b"" }, &escapes(&text)?].concat())?;

        let above = picture.partition_point(|&(_, y, _)| y < self.next_row);
        picture.rotate_left(above);
        let mut rows = picture.chunk_by(|a, b| a.1 == b.1);
        self.next_row = 0;
        for row in rows.by_ref() {
            write(&escapes(row)?)?;
            if overtaken() {
                self.next_row = row[0].1 + 1;
                break;
            }
        }
        let unwritten: Vec<(u16, u16)> = rows.flatten().map(|&(x, y, _)| (x, y)).collect();
        for at in unwritten {
            buffer[at] = self.shown[at].clone();
        }
        self.shown = buffer;
        write(END_UPDATE)
    }

    /// Puts `bitmaps` into `buffer` as escape sequences, encoding only those that have changed.
    fn embed(&mut self, bitmaps: Vec<Bitmap>, buffer: &mut Buffer) -> io::Result<()> {
        let mut before = std::mem::take(&mut self.encoded).into_iter();
        for (index, bitmap) in bitmaps.into_iter().enumerate() {
            let protocol = match before.next() {
                Some((old, protocol)) if old == bitmap => protocol,
                _ => encode(self.graphics, &bitmap, index as u32).map_err(io::Error::other)?,
            };
            Image::new(&protocol).render(bitmap.area, buffer);
            self.encoded.push((bitmap, protocol));
        }
        Ok(())
    }
}

fn encode(graphics: Graphics, bitmap: &Bitmap, index: u32) -> Result<Protocol, ratatui_image::errors::Errors> {
    let (image, size) = (bitmap.pixels.clone().into(), bitmap.area.as_size());
    let in_tmux = std::env::var_os("TMUX").is_some();
    Ok(match graphics {
        // Kitty's images are shared by all programs in a window; sending one again replaces it.
        Graphics::Kitty => {
            let id = (std::process::id() % (1 << 21) + 1) * 4 + index;
            Protocol::Kitty(Kitty::new(image, size, id, in_tmux, true, false)?)
        }
        Graphics::Iterm2 => Protocol::ITerm2(Iterm2::new(image, size, in_tmux)?),
        // tmux draws sixels itself, in the right pane.
        Graphics::Sixel | Graphics::Blocks => Protocol::Sixel(Sixel::new(image, size, false)?),
    })
}

fn escapes(changes: &[Change]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    CrosstermBackend::new(&mut bytes).draw(changes.iter().copied())?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A title above four rows of picture.
    fn screen(title: &str, shade: u8) -> Screen {
        let mut buffer = Buffer::with_lines([title, "     ", "     ", "     ", "     "]);
        buffer.set_style(Rect::new(0, 1, 5, 4), ratatui::style::Style::new().bg(Color::Indexed(shade)));
        Screen { buffer, bitmaps: Vec::new() }
    }

    #[test]
    fn a_slow_link_gets_all_the_text_and_the_picture_in_turns() {
        let mut terminal = vt100::Parser::default();
        let mut mirror = Mirror::new(Graphics::Blocks);
        let mut paint = |screen, slow| {
            let mut write = |bytes: &[u8]| {
                terminal.process(bytes);
                Ok(())
            };
            mirror.paint(screen, &mut write, || slow).unwrap();
            let shades = (1..5).map(|row| terminal.screen().cell(row, 0).unwrap().bgcolor());
            (terminal.screen().rows(0, 5).next().unwrap(), shades.collect::<Vec<_>>())
        };
        let shown = |title: &str, shades: [u8; 4]| (title.to_owned(), shades.map(vt100::Color::Idx).to_vec());
        assert_eq!(paint(screen("first", 21), false), shown("first", [21; 4]));
        assert_eq!(paint(screen("later", 22), true), shown("later", [22, 21, 21, 21]));
        assert_eq!(paint(screen("again", 23), true), shown("again", [22, 23, 21, 21]));
        assert_eq!(paint(screen("final", 23), false), shown("final", [23; 4]));
    }
}
