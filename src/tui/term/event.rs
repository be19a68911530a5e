//! What the threads that watch the terminal send.

use crate::tui::app::Input;

/// Something that happened at the terminal or to the process.
#[derive(Debug)]
pub enum Event {
    Input(Input),
    /// The process was asked to stop until it is continued.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has job control"))]
    Suspend,
    /// The process was asked to end by this signal.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix has these signals"))]
    Signal(i32),
    /// The terminal has gone.
    Closed,
    /// A thread panicked with this message.
    Crashed(String),
}
