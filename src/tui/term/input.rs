//! Keys, the mouse and the terminal's answers, read on a thread that is never joined.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::decoder::Decoder;
use super::event::Answer;
use super::{Event, spawn};
use crate::engine::contain::locked;

/// How long to wait for more bytes after Esc before taking it for the key. The wait is longer while answers are due,
/// since a slow link may split one.
const ESCAPE_PATIENCE: Duration = Duration::from_millis(15);
const ESCAPE_PATIENCE_FOR_ANSWERS: Duration = Duration::from_millis(120);
/// For this long after the questions, an exit waits for the answers, which would otherwise be typed into the shell.
const ANSWER_PATIENCE: Duration = Duration::from_millis(250);

/// When the questions were sent, until the last is answered.
static ASKED: Mutex<Option<Instant>> = Mutex::new(None);

fn asked() -> MutexGuard<'static, Option<Instant>> {
    locked(&ASKED)
}

pub fn expect_answers() {
    *asked() = Some(Instant::now());
}

pub fn wait_for_answers() {
    while asked().is_some_and(|since| since.elapsed() < ANSWER_PATIENCE) {
        thread::sleep(Duration::from_millis(2));
    }
}

pub fn watch(send: impl Fn(Event) + Clone + Send + 'static) {
    spawn("input", send.clone(), move || {
        // Whatever ends the reading, there are no more keys to be had.
        let _ = read_until_closed(&send);
        send(Event::Closed);
    });
}

fn read_until_closed(send: &impl Fn(Event)) -> io::Result<()> {
    let stdin = io::stdin();
    let mut keyboard =
        if stdin.is_terminal() { stdin.as_fd().try_clone_to_owned()?.into() } else { File::open("/dev/tty")? };
    let (mut decoder, mut buffer) = (Decoder::default(), [0; 1024]);
    loop {
        let patience = if asked().is_some() { ESCAPE_PATIENCE_FOR_ANSWERS } else { ESCAPE_PATIENCE };
        let timeout = if decoder.may_hold_escape() { Timespec::try_from(patience).ok() } else { None };
        let ready = poll(&mut [PollFd::new(&keyboard, PollFlags::IN)], timeout.as_ref());
        let read = match ready {
            Ok(0) => Ok(None),
            Ok(_) => keyboard.read(&mut buffer).map(Some),
            Err(error) => Err(error.into()),
        };
        let events = match read {
            Ok(None) => decoder.flush(),
            Ok(Some(0)) => return Ok(()),
            Ok(Some(count)) => decoder.feed(&buffer[..count]),
            Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => continue,
            Err(error) => return Err(error),
        };
        for event in events {
            if matches!(event, Event::Answer(Answer::Attributes { .. })) {
                *asked() = None;
            }
            send(event);
        }
    }
}
