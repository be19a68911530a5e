//! The real binary in a pseudo-terminal, and a model of the screen that it draws.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

/// Far longer than anything takes, even on a loaded machine.
const DEADLINE: Duration = Duration::from_secs(60);

pub type Rgb = [u8; 3];

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Fast,
    /// About 50 kB a second.
    Slow,
    Stalled,
    Gone,
}

pub struct Far {
    pub parser: vt100::Parser,
    pub bytes: Vec<u8>,
    pub link: Link,
    is_closed: bool,
}

pub struct Tui {
    child: Box<dyn Child + Send + Sync>,
    master: Option<Box<dyn MasterPty + Send>>,
    keyboard: Option<Box<dyn Write + Send>>,
    far: Arc<Mutex<Far>>,
    first_modes: String,
    pub deadline: Duration,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

fn receive(mut reader: impl Read, far: &Mutex<Far>) {
    let mut buffer = [0; 1 << 14];
    loop {
        let link = far.lock().unwrap().link;
        let room = match link {
            Link::Gone => return,
            Link::Fast => buffer.len(),
            Link::Slow => 512,
            Link::Stalled => 0,
        };
        if link != Link::Fast {
            thread::sleep(Duration::from_millis(10));
        }
        if room > 0 {
            let Ok(count @ 1..) = reader.read(&mut buffer[..room]) else { return };
            let mut far = far.lock().unwrap();
            far.parser.process(&buffer[..count]);
            far.bytes.extend(&buffer[..count]);
        }
    }
}

impl Tui {
    /// At 100×30, with `args` split as a shell would.
    pub fn start(dir: &Path, args: &str) -> Self {
        Self::start_with(dir, shlex::split(args).unwrap(), &[])
    }

    /// From now on the program can map only `bytes` more than it has.
    #[cfg(target_os = "linux")]
    pub fn cap_memory(&mut self, bytes: u64) -> &mut Self {
        use rustix::process::{Resource, Rlimit, prlimit};
        let id = self.child.process_id().unwrap();
        let sizes = std::fs::read_to_string(format!("/proc/{id}/statm")).unwrap();
        let mapped = sizes.split(' ').next().unwrap().parse::<u64>().unwrap() * 4096;
        let limit = Rlimit { current: Some(mapped + bytes), maximum: None };
        prlimit(Pid::from_raw(id as i32), Resource::As, limit).unwrap();
        self
    }

    pub fn start_sized(dir: &Path, args: &str, cols: u16, rows: u16) -> Self {
        Self::spawn(dir, shlex::split(args).unwrap(), &[], size(cols, rows))
    }

    pub fn start_with(dir: &Path, args: Vec<impl AsRef<OsStr>>, environment: &[(&str, &str)]) -> Self {
        Self::spawn(dir, args, environment, size(100, 30))
    }

    fn spawn(dir: &Path, args: Vec<impl AsRef<OsStr>>, environment: &[(&str, &str)], size: PtySize) -> Self {
        let pty = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(crate::common::BINARY);
        command.args(args);
        command.cwd(dir);
        ["NO_COLOR", "TMUX", "WT_SESSION", "TERM_PROGRAM", "LC_TERMINAL", "ZELLIJ"]
            .into_iter()
            .for_each(|name| command.env_remove(name));
        for (name, value) in [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")].iter().chain(environment) {
            command.env(name, value);
        }
        let first_modes = format!("{:?}", pty.master.get_termios());
        let child = pty.slave.spawn_command(command).unwrap();
        let far = Far {
            parser: vt100::Parser::new(size.rows.try_into().unwrap(), size.cols.try_into().unwrap(), 0),
            bytes: Vec::new(),
            link: Link::Fast,
            is_closed: false,
        };
        let (far, reader) = (Arc::new(Mutex::new(far)), pty.master.try_clone_reader().unwrap());
        let shared = far.clone();
        thread::spawn(move || {
            receive(reader, &shared);
            shared.lock().unwrap().is_closed = true;
        });
        let keyboard = Some(pty.master.take_writer().unwrap());
        Self { child, master: Some(pty.master), keyboard, far, first_modes, deadline: DEADLINE }
    }

    /// Once the first field is on screen.
    pub fn ready(mut self) -> Self {
        self.wait_for(" = ");
        self
    }

    pub fn far(&self) -> MutexGuard<'_, Far> {
        self.far.lock().unwrap()
    }

    pub fn screen(&self) -> String {
        self.far().parser.screen().contents()
    }

    /// The two halves of every character that has a colour behind it, once the screen in hand is whole.
    pub fn pixels(&self) -> Vec<Rgb> {
        let start = Instant::now();
        let far = loop {
            let far = self.far();
            if far.bytes.ends_with(b"\x1b[?2026l") || start.elapsed() > self.deadline {
                break far;
            }
            drop(far);
            thread::sleep(Duration::from_millis(1));
        };
        let rgb = |color| if let vt100::Color::Rgb(r, g, b) = color { Some([r, g, b]) } else { None };
        let cells = (0..100).flat_map(|row| (0..200).map(move |col| (row, col)));
        let halves = cells.filter_map(|(row, col)| {
            let cell = far.parser.screen().cell(row, col)?;
            let lower = rgb(cell.bgcolor())?;
            let upper = if cell.contents() == "▀" { rgb(cell.fgcolor()) } else { None };
            Some([upper.unwrap_or(lower), lower])
        });
        halves.flatten().collect()
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.far().bytes).into_owned()
    }

    pub fn iteration(&self) -> u64 {
        let screen = self.screen();
        screen.split_once("iteration ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok()).unwrap_or(0)
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The model keeps its size, so this must not exceed it where the screen is to be read.
    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.master.as_ref().unwrap().resize(size(cols, rows)).unwrap();
        self
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Closes the terminal. The program must be writing, which is what wakes the reader.
    pub fn vanish(&mut self) {
        self.far().link = Link::Gone;
        (self.keyboard, self.master) = (None, None);
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let start = Instant::now();
        loop {
            let has_ended = self.far().is_closed && self.child.try_wait().unwrap().is_some();
            if done(self) {
                return self;
            }
            assert!(!has_ended && start.elapsed() < self.deadline, "waited in vain for {what}:\n{}", self.screen());
            thread::sleep(Duration::from_millis(3));
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |tui| tui.screen().contains(text))
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        self.wait_until("the exit", |tui| tui.child.try_wait().unwrap().is_some());
        if self.far().link != Link::Stalled {
            self.wait_until("the last output", |tui| tui.far().is_closed);
        }
        self.child.wait().unwrap()
    }

    pub fn has_first_line_modes(&self) -> bool {
        format!("{:?}", self.master.as_ref().unwrap().get_termios()) == self.first_modes
    }

    pub fn is_restored(&self) -> bool {
        let far = self.far();
        let screen = far.parser.screen();
        let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        !screen.alternate_screen() && !screen.hide_cursor() && !has_mouse && self.has_first_line_modes()
    }

    /// Quits, and returns the lines printed after the screen was given back.
    #[track_caller]
    pub fn quit(&mut self) -> Vec<String> {
        let status = self.press("q").wait_for_exit();
        assert!(status.success() && self.is_restored(), "{status}:\n{}", self.screen());
        self.output().rsplit_once("\x1b[?1049l").unwrap().1.lines().map(String::from).collect()
    }
}

impl Drop for Tui {
    fn drop(&mut self) {
        self.far.lock().into_iter().for_each(|mut far| far.link = Link::Gone);
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
