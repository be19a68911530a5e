//! The screen is given back after a panic. The test runs itself again inside a pseudo-terminal.

use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use super::*;
use crate::tui::ui::ColorChoice;

const INSIDE: &str = "SMOOTH_TUI_TEST_PANIC";

fn panic_on_screen() {
    let (sender, events) = std::sync::mpsc::channel();
    let send = move |event| drop(sender.send(event));
    let theme = Theme::choose(ColorChoice::Never, false, |_| None);
    let _terminal = Terminal::open(theme, GraphicsChoice::Blocks, true, send.clone()).unwrap();
    assert!(std::panic::catch_unwind(|| panic!("a recovered fault")).is_err());
    spawn("doomed", send, || panic!("a fatal fault"));
    let crash = events.iter().find(|event| matches!(event, Event::Crashed(_)));
    panic!("the main thread heard of {crash:?}");
}

#[test]
fn a_panic_is_printed_on_the_restored_terminal() {
    if std::env::var_os(INSIDE).is_some() {
        return panic_on_screen();
    }
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let modes = pty.master.get_termios();
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "a_panic_is_printed_on_the_restored_terminal"]);
    command.env(INSIDE, "1");
    command.env("TERM", "xterm");
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);
    let mut output = Vec::new();
    // Linux ends a pseudo-terminal's output with an error.
    let _ = pty.master.try_clone_reader().unwrap().read_to_end(&mut output);
    assert!(!child.wait().unwrap().success());

    let output = String::from_utf8_lossy(&output);
    let (on_screen, afterwards) = output.split_once("\x1b[?1049l").expect("the screen is left");
    assert!(on_screen.contains("\x1b[?1000l") && !on_screen.contains("fault"), "{on_screen:?}");
    assert!(afterwards.contains("the main thread heard of") && afterwards.contains("a fatal fault"), "{afterwards:?}");
    assert!(!afterwards.contains("a recovered fault"));
    assert_eq!(pty.master.get_termios(), modes);
}
