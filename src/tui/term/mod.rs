//! The terminal: its modes, its input, and the thread that writes to it.

mod event;
mod input;
mod modes;
mod painter;
mod panics;
#[cfg(unix)]
mod signals;
#[cfg(all(test, unix))]
mod tests;
mod tty;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};

pub use event::Event;
pub use panics::spawn;
pub use tty::restore_streams;

use crate::tui::{
    app::{App, ScreenSize},
    ui::{self, Theme},
};

/// Holds the screen, and gives it back when dropped. Stdout and stderr stay diverted until [`restore_streams`].
pub struct Terminal {
    painter: painter::Painter,
    theme: Theme,
    mouse: bool,
}

const USE_RUN: &str = "the interactive view needs a terminal; use `smooth-tui run` for the same work without one";

impl Terminal {
    /// Takes over the screen. `send` is called from other threads with everything that happens.
    pub fn open(theme: Theme, mouse: bool, send: impl Fn(Event) + Clone + Send + 'static) -> Result<Self> {
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        ensure!(io::stdout().is_terminal() && !dumb, USE_RUN);
        tty::open().context(USE_RUN)?;
        #[cfg(unix)]
        signals::watch(send.clone()).context("cannot watch for signals")?;
        // `theme` has taken NO_COLOR into account, and --color overrides it.
        crossterm::style::force_color_output(true);
        panics::hold_messages();
        let terminal = Self { painter: painter::Painter::start(theme.graphics, send.clone()), theme, mouse };
        modes::enter(mouse).inspect_err(|_| restore_streams()).context(USE_RUN)?;
        input::watch(send);
        Ok(terminal)
    }

    pub fn size(&self) -> ScreenSize {
        tty::size()
    }

    /// Returns at once; a picture that the terminal is too slow to take is dropped.
    pub fn draw(&self, app: &App) {
        self.painter.show(ui::draw(app, self.theme));
    }

    /// Gives the screen back to the shell, and returns once the process is continued.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "without job control this only redraws"))]
    pub fn suspend(&self, whole_job: bool) -> Result<()> {
        modes::leave();
        #[cfg(unix)]
        signals::stop(whole_job);
        self.painter.start_over();
        modes::enter(self.mouse).context("cannot take the terminal back")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        modes::leave();
        panics::release_messages();
    }
}

/// Prints a line where stdout led before it was diverted.
pub fn print(line: &str) -> Result<()> {
    tty::write(format!("{line}\n").as_bytes()).context("cannot write to standard output")
}

/// The same for stderr, whose failure there is nowhere to report.
pub fn print_to_stderr(line: &str) {
    let _ = tty::write_stderr(format!("{line}\n").as_bytes());
}

/// Ends the process as `signal` would have, so that the parent sees the cause.
pub fn die_of(signal: i32) -> ! {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    exit_now(128 + signal)
}

/// Ends the process without the exit handlers of drivers, which crash under a thread that is still in them.
pub fn exit_now(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}
