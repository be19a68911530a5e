//! Entering and leaving the full screen, and the gate through which everything is written to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{io, thread};

use crossterm::terminal::{disable_raw_mode, enable_raw_mode};

use super::tty;
use crate::engine::contain::locked;

/// Alternate screen, no cursor, no wrapping at the right edge.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
/// Buttons and drags in SGR form. crossterm would also ask for every bare motion, which wakes an idle program.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
/// An interrupted picture leaves its string open, which would swallow whatever follows.
const END_STRING: &str = "\x1b\\";
/// Starts by ending the synchronized update that an interrupted screen leaves open.
const LEAVE: &str = "\x1b[?2026l\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

/// How long a terminal that takes no output may hold up the exit.
const PATIENCE: Duration = Duration::from_millis(600);
/// The most bytes written before checking again that the screen has not been restored.
const PIECE: usize = 1024;

static ACTIVE: AtomicBool = AtomicBool::new(false);
static MOUSE: AtomicBool = AtomicBool::new(false);
static CLEAN_UP: Mutex<String> = Mutex::new(String::new());
static WRITING: Mutex<()> = Mutex::new(());

pub fn enter(mouse: bool) -> io::Result<()> {
    enable_raw_mode()?;
    MOUSE.store(mouse, Ordering::SeqCst);
    let _turn = locked(&WRITING);
    ACTIVE.store(true, Ordering::SeqCst);
    tty::divert_streams()?;
    #[cfg(windows)]
    if mouse {
        crossterm::execute!(io::stdout(), crossterm::event::EnableMouseCapture)?;
    }
    tty::write([ENTER, if mouse { MOUSE_ON } else { "" }].concat().as_bytes())
}

/// Has `sequence` written when the screen is left, to free what the terminal holds for it.
pub fn clean_up_with(sequence: String) {
    *locked(&CLEAN_UP) = sequence;
}

/// Restores every mode, but not the streams, to which a driver may yet print. It is safe to repeat, and never waits long.
pub fn leave() {
    if !ACTIVE.swap(false, Ordering::SeqCst) {
        return;
    }
    let mouse = MOUSE.load(Ordering::SeqCst);
    let (done, written) = mpsc::channel();
    let write = move || {
        let _turn = locked(&WRITING);
        let sequences = [END_STRING, &locked(&CLEAN_UP), if mouse { MOUSE_OFF } else { "" }, LEAVE].concat();
        let _ = done.send(tty::write(sequences.as_bytes()));
    };
    if thread::Builder::new().spawn(write.clone()).is_err() {
        write();
    }
    let _ = written.recv_timeout(PATIENCE);
    #[cfg(windows)]
    if mouse {
        let _ = crossterm::execute!(io::stdout(), crossterm::event::DisableMouseCapture);
    }
    let _ = disable_raw_mode();
}

/// Writes to the screen for as long as it is ours.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    for piece in bytes.chunks(PIECE) {
        let _turn = locked(&WRITING);
        if !ACTIVE.load(Ordering::SeqCst) {
            break;
        }
        tty::write(piece)?;
    }
    Ok(())
}
