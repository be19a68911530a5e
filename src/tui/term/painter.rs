//! Writes screens to the terminal on a thread of its own, so that a slow link holds up nothing else.
//!
//! Text goes first and the heatmap after it, row by row. A screen that keeps a newer one waiting
//! for too long is abandoned, and the newer one carries on from the same row.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier};

use super::encode::{self, Change};
use super::{Event, modes, spawn};
use crate::tui::ui::{Bitmap, Screen};

const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
const END_UPDATE: &[u8] = b"\x1b[?2026l";
const CLEAR: &[u8] = b"\x1b[0m\x1b[2J";
/// How long a screen may keep a newer one waiting.
const TURN: Duration = Duration::from_millis(30);

/// Text has to wait for a picture in real pixels, and the screen seems stuck if that takes longer.
const SLOWEST_PICTURES: Duration = Duration::from_millis(1500);

#[derive(Default)]
struct Mailbox {
    screen: Option<Screen>,
    /// What the terminal shows is no longer known.
    stale: bool,
    /// To be written before the screen.
    raw: String,
}

#[derive(Clone, Default)]
pub struct Painter(Arc<(Mutex<Mailbox>, Condvar)>);

impl Painter {
    pub fn start(send: impl Fn(Event) + Clone + Send + 'static) -> Self {
        let painter = Self::default();
        let inbox = painter.clone();
        spawn("painter", send.clone(), move || {
            let mut mirror = Mirror::default();
            loop {
                let Mailbox { screen, stale, raw } = inbox.wait();
                if stale {
                    mirror = Mirror::default();
                }
                if modes::write(raw.as_bytes()).is_err() {
                    return send(Event::Closed);
                }
                let Some(screen) = screen else { continue };
                modes::clean_up_with(mirror.bitmaps.iter().chain(&screen.bitmaps).map(encode::delete).collect());
                let began = Instant::now();
                let overtaken = || began.elapsed() > TURN && inbox.mailbox().screen.is_some();
                if mirror.paint(screen, &mut modes::write, overtaken).is_err() {
                    return send(Event::Closed);
                }
                if !mirror.bitmaps.is_empty() && began.elapsed() > SLOWEST_PICTURES {
                    send(Event::SlowPictures);
                }
            }
        });
        painter
    }

    pub fn show(&self, screen: Screen) {
        self.mailbox().screen = Some(screen);
        self.0.1.notify_one();
    }

    /// Writes a sequence that draws nothing, between two screens.
    pub fn send(&self, sequence: String) {
        self.mailbox().raw += &sequence;
        self.0.1.notify_one();
    }

    /// Makes the next screen be written whole.
    pub fn start_over(&self) {
        self.mailbox().stale = true;
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait(&self) -> Mailbox {
        let is_empty = |mailbox: &mut Mailbox| mailbox.screen.is_none() && mailbox.raw.is_empty();
        std::mem::take(&mut self.0.1.wait_while(self.mailbox(), is_empty).unwrap_or_else(PoisonError::into_inner))
    }
}

/// What the terminal shows.
#[derive(Default)]
struct Mirror {
    shown: Buffer,
    next_row: u16,
    bitmaps: Vec<Bitmap>,
}

impl Mirror {
    fn paint(
        &mut self,
        Screen { mut buffer, bitmaps }: Screen,
        write: &mut impl FnMut(&[u8]) -> io::Result<()>,
        overtaken: impl Fn() -> bool,
    ) -> io::Result<()> {
        let resized = buffer.area != self.shown.area;
        let mut wiping = String::new();
        if resized {
            self.shown = Buffer::empty(buffer.area);
            wiping.extend(self.bitmaps.drain(..).map(|old| encode::delete(&old)));
        }
        wiping += &self.make_room(&bitmaps, &mut buffer);
        let (mut picture, text): (Vec<Change>, Vec<Change>) =
            self.shown.diff(&buffer).into_iter().partition(|(_, _, cell)| cell.bg != Color::Reset);
        if picture.is_empty() && text.is_empty() && !resized && bitmaps == self.bitmaps {
            return Ok(());
        }
        write(&[BEGIN_UPDATE, if resized { CLEAR } else { b"" }, wiping.as_bytes(), &encode::cells(&text)?].concat())?;

        let above = picture.partition_point(|&(_, y, _)| y < self.next_row);
        picture.rotate_left(above);
        let mut rows = picture.chunk_by(|a, b| a.1 == b.1);
        self.next_row = 0;
        for row in rows.by_ref() {
            write(&encode::cells(row)?)?;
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
        if !bitmaps.is_empty() && bitmaps.len() == self.bitmaps.len() {
            // The last pictures are still up, so the text need not wait for the next to be encoded.
            write(&[END_UPDATE, BEGIN_UPDATE].concat())?;
        }
        for bitmap in bitmaps.iter().filter(|bitmap| !self.bitmaps.contains(bitmap)) {
            write(&encode::bitmap(bitmap)?)?;
        }
        self.bitmaps = bitmaps;
        write(END_UPDATE)
    }

    /// Blanks the cells under the bitmaps, and marks for redrawing the cells of any old bitmap that is not replaced.
    /// Returns the sequences that erase those old bitmaps, which must be sent first.
    fn make_room(&mut self, bitmaps: &[Bitmap], buffer: &mut Buffer) -> String {
        let mut wiping = String::new();
        for old in self.bitmaps.extract_if(.., |old| !bitmaps.iter().any(|new| new.covers_the_same(old))) {
            self.shown.set_style(old.area, Modifier::HIDDEN);
            wiping += &encode::wipe(&old);
        }
        for at in bitmaps.iter().flat_map(|bitmap| bitmap.area.positions()) {
            buffer[at].reset();
        }
        wiping
    }
}

#[cfg(test)]
mod tests {
    use ratatui::layout::Rect;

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
        let mut mirror = Mirror::default();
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
