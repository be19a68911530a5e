//! Keys and the mouse of a Windows console, read on a thread that is never joined.

use crossterm::event::{self, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::{Event, spawn, tty};
use crate::tui::app::{Key, Mouse, UserInput};

/// No questions are sent to a console, so there are no answers to wait for.
pub fn expect_answers() {}

pub fn wait_for_answers() {}

pub fn watch(send: impl Fn(Event) + Clone + Send + 'static) {
    spawn("input", send.clone(), move || {
        while let Ok(event) = event::read() {
            translate(event).into_iter().for_each(|input| send(Event::Input(input)));
        }
        send(Event::Closed);
    });
}

fn translate(event: event::Event) -> Vec<UserInput> {
    match event {
        event::Event::Key(key) if key.kind != KeyEventKind::Release => {
            // Esc and a key that arrive together look like Alt and that key. AltGr comes as Alt with Ctrl.
            let escaped = key.modifiers - KeyModifiers::SHIFT == KeyModifiers::ALT && key.code.as_char().is_some();
            escaped.then_some(Key::Escape).into_iter().chain(key_of(key)).map(UserInput::Key).collect()
        }
        event::Event::Mouse(mouse) => mouse_of(mouse).into_iter().collect(),
        event::Event::Resize(..) => vec![UserInput::Resize(tty::size())],
        _ => Vec::new(),
    }
}

fn key_of(key: KeyEvent) -> Option<Key> {
    let control = key.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL;
    Some(match key.code {
        KeyCode::Char('h') if control => Key::Backspace,
        KeyCode::Char('j') if control => Key::Enter,
        KeyCode::Char(c) if control => Key::Ctrl(c),
        KeyCode::Char(c) => Key::Char(c),
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Enter => Key::Enter,
        KeyCode::Esc => Key::Escape,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Tab => Key::Tab,
        KeyCode::BackTab => Key::BackTab,
        _ => return None,
    })
}

fn mouse_of(mouse: MouseEvent) -> Option<UserInput> {
    let kind = match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => Mouse::Press,
        MouseEventKind::Drag(MouseButton::Left) => Mouse::Drag,
        MouseEventKind::Up(MouseButton::Left) => Mouse::Release,
        MouseEventKind::ScrollUp => Mouse::WheelUp,
        MouseEventKind::ScrollDown => Mouse::WheelDown,
        _ => return None,
    };
    Some(UserInput::Mouse { kind, x: mouse.column, y: mouse.row })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(c: char, modifiers: KeyModifiers, kind: KeyEventKind) -> Vec<UserInput> {
        translate(event::Event::Key(KeyEvent::new_with_kind(KeyCode::Char(c), modifiers, kind)))
    }

    #[test]
    fn a_key_counts_once_although_windows_reports_its_release() {
        assert_eq!(typed('n', KeyModifiers::NONE, KeyEventKind::Press), [UserInput::Key(Key::Char('n'))]);
        assert_eq!(typed('n', KeyModifiers::NONE, KeyEventKind::Release), []);
    }

    #[test]
    fn escape_is_not_lost_in_the_key_that_follows_it() {
        let keys = [Key::Escape, Key::Char('q')].map(UserInput::Key);
        assert_eq!(typed('q', KeyModifiers::ALT, KeyEventKind::Press), keys);
        let alt_gr = KeyModifiers::ALT | KeyModifiers::CONTROL;
        assert_eq!(typed('[', alt_gr, KeyEventKind::Press), [UserInput::Key(Key::Char('['))]);
    }
}
