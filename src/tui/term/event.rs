//! What the threads that watch the terminal send.

use crate::tui::app::UserInput;

/// Something that happened at the terminal or to the process.
#[derive(Debug, PartialEq)]
pub enum Event {
    Input(UserInput),
    Answer(Answer),
    /// The process was asked to stop until it is continued.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has job control"))]
    Suspend,
    /// The process was asked to end by this signal.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has these signals"))]
    Signal(i32),
    /// The pictures of one screen took too long to get through.
    SlowPictures,
    /// The terminal has gone.
    Closed,
    /// A thread panicked with this message.
    Crashed(String),
}

/// What the terminal, or tmux, has said about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(unix), expect(dead_code, reason = "only Unix terminals are asked"))]
pub enum Answer {
    Name(String),
    KittyGraphics,
    /// Width and height of a character, in pixels.
    Font(u16, u16),
    SixelColors(u16),
    SixelSize(u16, u16),
    /// Every terminal gives this one, and it is asked for last.
    Attributes {
        has_sixel: bool,
    },
    Tmux(Tmux),
}

/// The default is a tmux that could not be asked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tmux {
    /// The name of the terminal around it, and its `TERM`.
    pub terminal: String,
    /// Whether tmux knows that terminal to have sixels.
    pub has_sixel: bool,
    pub has_true_color: bool,
    pub allows_passthrough: Option<bool>,
    /// Column and row of this pane's corner.
    pub corner: (u16, u16),
}
