//! The screen's own handle on the terminal, which stays put while stdout and stderr are diverted.

#[cfg(unix)]
pub use platform::wait_for_hangup;
pub use platform::{divert_streams, open, restore_streams, size, write, write_stderr};

#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::io::{self, IsTerminal, Write};
    use std::os::fd::AsFd;
    use std::sync::OnceLock;

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::io::Errno;
    use rustix::stdio::{dup2_stderr, dup2_stdout};

    use crate::tui::app::ScreenSize;

    struct Streams {
        screen: File,
        /// Stderr is diverted only if it is a terminal, so that a log file still gets the drivers' messages.
        stderr: Option<File>,
    }

    static STREAMS: OnceLock<Streams> = OnceLock::new();

    pub fn open() -> io::Result<()> {
        let screen = io::stdout().as_fd().try_clone_to_owned()?.into();
        let stderr = io::stderr().is_terminal().then(|| io::stderr().as_fd().try_clone_to_owned()).transpose()?;
        STREAMS.get_or_init(|| Streams { screen, stderr: stderr.map(File::from) });
        Ok(())
    }

    pub fn write(bytes: &[u8]) -> io::Result<()> {
        let mut screen = &STREAMS.get().ok_or(io::ErrorKind::NotConnected)?.screen;
        screen.write_all(bytes)
    }

    /// Reaches the user even while stderr is diverted.
    pub fn write_stderr(bytes: &[u8]) -> io::Result<()> {
        match STREAMS.get().and_then(|streams| streams.stderr.as_ref()) {
            Some(mut stderr) => stderr.write_all(bytes),
            None => io::stderr().write_all(bytes),
        }
    }

    pub fn size() -> ScreenSize {
        let size = STREAMS.get().and_then(|streams| rustix::termios::tcgetwinsize(&streams.screen).ok());
        size.map_or_else(ScreenSize::default, |size| {
            let font = size.ws_xpixel.checked_div(size.ws_col).zip(size.ws_ypixel.checked_div(size.ws_row));
            let font = font.filter(|&(width, height)| width > 0 && height > 0);
            ScreenSize { cols: size.ws_col, rows: size.ws_row, font }
        })
    }

    /// Keeps what drivers print off the screen.
    pub fn divert_streams() -> io::Result<()> {
        let nowhere = File::options().write(true).open("/dev/null")?;
        dup2_stdout(&nowhere)?;
        if STREAMS.get().is_some_and(|streams| streams.stderr.is_some()) {
            dup2_stderr(&nowhere)?;
        }
        Ok(())
    }

    pub fn restore_streams() {
        if let Some(streams) = STREAMS.get() {
            let _ = dup2_stdout(&streams.screen);
            let _ = streams.stderr.as_ref().map(dup2_stderr);
        }
    }

    /// Blocks until the terminal has gone; false where the system cannot tell.
    pub fn wait_for_hangup() -> bool {
        let Some(streams) = STREAMS.get() else { return false };
        let mut watched = [PollFd::new(&streams.screen, PollFlags::empty())];
        while poll(&mut watched, None) == Err(Errno::INTR) {}
        watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io::{self, Write};

    use crate::tui::app::ScreenSize;

    pub fn open() -> io::Result<()> {
        // Asking also turns escape sequences on.
        #[cfg(windows)]
        if !crossterm::ansi_support::supports_ansi() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        Ok(())
    }

    pub fn write(bytes: &[u8]) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    }

    pub fn write_stderr(bytes: &[u8]) -> io::Result<()> {
        io::stderr().write_all(bytes)
    }

    pub fn size() -> ScreenSize {
        let (cols, rows) = crossterm::terminal::size().unwrap_or_default();
        ScreenSize { cols, rows, font: None }
    }

    /// Drivers here report to the debugger, not to the console.
    pub fn divert_streams() -> io::Result<()> {
        Ok(())
    }

    pub fn restore_streams() {}
}
