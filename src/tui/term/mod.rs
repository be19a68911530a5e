//! The terminal: its modes, its input, and the thread that writes to it.

#[cfg(not(unix))]
mod console;
#[cfg(unix)]
mod decoder;
mod detect;
mod encode;
mod event;
#[cfg(unix)]
mod input;
mod modes;
mod painter;
mod panics;
#[cfg(unix)]
mod signals;
#[cfg(all(test, unix))]
mod tests;
mod tmux;
mod tty;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};

#[cfg(not(unix))]
use console as input;
pub use detect::GraphicsChoice;
use detect::{ASK_SIXEL_LIMITS, Detector};
use event::Answer;
pub use event::Event;
pub use panics::spawn;
pub use tty::restore_streams;

use crate::tui::app::{App, Graphics, NoGraphics, ScreenSize};
use crate::tui::ui::{self, Theme};

/// Holds the screen, and gives it back when dropped. Stdout and stderr stay diverted until [`restore_streams`].
pub struct Terminal {
    painter: painter::Painter,
    theme: Theme,
    detector: Detector,
    mouse: bool,
}

const USE_RUN: &str = "the interactive view needs a terminal; use `smooth-tui run` for the same work without one";

impl Terminal {
    /// Takes over the screen. `send` is called from other threads with everything that happens.
    pub fn open(
        theme: Theme,
        graphics: GraphicsChoice,
        mouse: bool,
        send: impl Fn(Event) + Clone + Send + 'static,
    ) -> Result<Self> {
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        ensure!(io::stdout().is_terminal() && !dumb, USE_RUN);
        tty::open().context(USE_RUN)?;
        #[cfg(unix)]
        signals::watch(send.clone()).context("cannot watch for signals")?;
        // `theme` has taken NO_COLOR into account, and --color overrides it.
        crossterm::style::force_color_output(true);
        panics::hold_messages();
        let is_colorless = graphics == GraphicsChoice::Auto && theme.uses_ramp();
        let graphics = if is_colorless { GraphicsChoice::Blocks } else { graphics };
        let detector = Detector::new(graphics, |name| std::env::var(name).ok());
        let terminal = Self { painter: painter::Painter::start(send.clone()), theme, detector, mouse };
        modes::enter(mouse).inspect_err(|_| restore_streams()).context(USE_RUN)?;
        if let Some(questions) = terminal.detector.questions() {
            input::expect_answers();
            terminal.painter.send(questions);
        }
        terminal.ask_tmux(send.clone());
        input::watch(send);
        Ok(terminal)
    }

    /// What pictures the terminal can show, going by its answers so far.
    pub fn graphics(&self) -> Result<Graphics, NoGraphics> {
        self.detector.graphics()
    }

    /// Takes in an answer, and returns [`Self::graphics`] if that has changed.
    pub fn learn(&mut self, answer: Answer) -> Option<Result<Graphics, NoGraphics>> {
        let (before, is_from_tmux) = (self.graphics(), matches!(answer, Answer::Tmux(_)));
        self.detector.learn(answer);
        if self.detector.has_true_color() {
            self.theme.learn_of_true_color();
        }
        if is_from_tmux && self.detector.should_ask_through_tmux() {
            self.painter.send(tmux::passthrough(ASK_SIXEL_LIMITS));
        }
        Some(self.graphics()).filter(|after| *after != before)
    }

    /// Under tmux, asks for its settings again. They arrive as an [`Event`].
    pub fn ask_tmux(&self, send: impl Fn(Event) + Clone + Send + 'static) {
        if self.detector.asks_tmux() {
            spawn("tmux", send.clone(), move || send(Event::Answer(Answer::Tmux(tmux::ask()))));
        }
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
        input::wait_for_answers();
        modes::leave();
        panics::release_messages();
    }
}

/// Prints a line where stdout led before it was diverted.
pub fn print(line: &str) -> Result<()> {
    tty::write(format!("{line}\n").as_bytes()).context("cannot write to standard output")
}

/// Prints a line where stderr led before it was diverted. A failure cannot be reported.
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
