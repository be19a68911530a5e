//! From a terminal's bytes to keys, clicks and answers.
//!
//! The readers of crossterm and termina drop some answers and hand others over as keys, so a late one would be typed.

use super::event::{Answer, Event};
use crate::tui::app::{Key, Mouse, UserInput};

const ESC: u8 = 0x1b;
const STRING_END: &[u8] = b"\x1b\\";
/// The prefixes of the two answers that are strings: the terminal's name, and kitty's reply about graphics.
const NAME: &[u8] = b"\x1bP>|";
const KITTY: &[u8] = b"\x1b_Gi=";
/// No answer has more bytes, so a longer sequence has lost its terminator.
const LONGEST: usize = 256;

/// The bytes that a sequence took and what it meant, or `None` where its end has yet to come.
type Decoded = Option<(usize, Option<Event>)>;

#[derive(Default)]
pub struct Decoder {
    pending: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        self.pending.extend(bytes);
        let (mut used, mut events) = (0, Vec::new());
        while let Some((len, event)) = decode(&self.pending[used..]) {
            used += len;
            events.extend(event);
        }
        self.pending.drain(..used);
        events
    }

    /// Whether what is pending could be the key Esc, alone or with one more key.
    pub fn may_hold_escape(&self) -> bool {
        matches!(self.pending[..], [ESC] | [ESC, _])
    }

    /// Takes the pending Esc for a key. Called once no more bytes have come for a while.
    pub fn flush(&mut self) -> Vec<Event> {
        let rest = self.pending.split_off(1);
        self.pending.clear();
        [Event::Input(UserInput::Key(Key::Escape))].into_iter().chain(self.feed(&rest)).collect()
    }
}

fn key(len: usize, key: Key) -> Decoded {
    Some((len, Some(Event::Input(UserInput::Key(key)))))
}

fn decode(bytes: &[u8]) -> Decoded {
    match *bytes {
        [] => None,
        [ESC, b'[', ..] => control_sequence(bytes),
        [ESC, b'O', last @ (b'A'..=b'D' | b'F' | b'H' | b'P'..=b'S'), ..] => Some((3, cursor_key(last))),
        [ESC, ..] if bytes.starts_with(NAME) || bytes.starts_with(KITTY) => string(bytes),
        [ESC, ..] if [NAME, KITTY, b"\x1bO"].iter().any(|start| start.starts_with(bytes)) => None,
        [ESC, ..] => key(1, Key::Escape),
        [b'\r' | b'\n', ..] => key(1, Key::Enter),
        [b'\t', ..] => key(1, Key::Tab),
        [0x08 | 0x7f, ..] => key(1, Key::Backspace),
        [control @ 1..=26, ..] => key(1, Key::Ctrl(char::from(b'a' + control - 1))),
        [0..=31, ..] => Some((1, None)),
        [first, ..] => {
            let start = &bytes[..bytes.len().min(first.leading_ones().clamp(1, 4) as usize)];
            match str::from_utf8(start) {
                Ok(letter) => key(start.len(), Key::Char(letter.chars().next()?)),
                Err(error) => error.error_len().map(|len| (len, None)),
            }
        }
    }
}

fn cursor_key(last: u8) -> Option<Event> {
    let keys = [(b'A', Key::Up), (b'B', Key::Down), (b'C', Key::Right), (b'D', Key::Left), (b'Z', Key::BackTab)];
    keys.into_iter().find(|&(letter, _)| letter == last).map(|(_, key)| Event::Input(UserInput::Key(key)))
}

fn string(bytes: &[u8]) -> Decoded {
    // An answer is text, so a control character or another sequence shows that its end was lost.
    let is_foreign = |&at: &usize| match bytes[at..] {
        [ESC] => false,
        [ESC, next, ..] => next != STRING_END[1],
        _ => bytes[at].is_ascii_control(),
    };
    let mut before_end = (1..bytes.len().min(LONGEST)).take_while(|&at| !bytes[at..].starts_with(STRING_END));
    if let Some(at) = before_end.find(is_foreign) {
        return Some((at, None));
    }
    let Some(end) = bytes.windows(2).take(LONGEST).position(|pair| pair == STRING_END) else {
        return (bytes.len() > LONGEST).then_some((LONGEST, None));
    };
    let answer = match bytes[..end].strip_prefix(NAME) {
        Some(name) => Some(Answer::Name(String::from_utf8_lossy(name).into_owned())),
        None => bytes[..end].ends_with(b";OK").then_some(Answer::KittyGraphics),
    };
    Some((end + STRING_END.len(), answer.map(Event::Answer)))
}

fn control_sequence(bytes: &[u8]) -> Decoded {
    // The Linux console's function keys, and the mouse of terminals without the SGR form.
    match bytes[2..] {
        [b'[', _, ..] => return Some((4, None)),
        [b'M', button, x, y, ..] => {
            let [button, x, y] = [button, x, y].map(|byte| u16::from(byte.saturating_sub(32)));
            return Some((6, mouse(button, x, y, button & 3 == 3)));
        }
        [b'[' | b'M', ..] => return None,
        _ => {}
    }
    let end = 2 + bytes[2..].iter().position(|byte| !(0x20..0x40).contains(byte))?;
    let last = bytes[end];
    if !(0x40..0x7f).contains(&last) {
        return Some((end, None));
    }
    let body = String::from_utf8_lossy(&bytes[2..end]);
    let numbers = body.trim_start_matches(['?', '<']).split(';');
    let numbers: Vec<u16> = numbers.map(|number| number.parse().unwrap_or(u16::MAX)).collect();
    let answer = |answer| Some(Event::Answer(answer));
    let event = match (bytes[2], last, &numbers[..]) {
        (b'<', b'M' | b'm', &[button, x, y]) => mouse(button, x, y, last == b'm'),
        (b'?', b'c', [_, features @ ..]) => answer(Answer::Attributes { has_sixel: features.contains(&4) }),
        (b'?', b'S', &[1, 0, colors]) => answer(Answer::SixelColors(colors)),
        (b'?', b'S', &[2, 0, width, height]) => answer(Answer::SixelSize(width, height)),
        (_, b't', &[6, height, width]) => answer(Answer::Font(width, height)),
        // Terminals with extended keys can send Esc in a form that starts no other sequence.
        (_, b'u', &[27]) => Some(Event::Input(UserInput::Key(Key::Escape))),
        _ => cursor_key(last),
    };
    Some((end + 1, event))
}

/// `x` and `y` count from 1.
fn mouse(button: u16, x: u16, y: u16, is_release: bool) -> Option<Event> {
    const MODIFIERS: u16 = 4 | 8 | 16;
    let kind = match (button & !MODIFIERS, is_release) {
        (0 | 3, true) => Mouse::Release,
        (0, false) => Mouse::Press,
        (32, false) => Mouse::Drag,
        (64, false) => Mouse::WheelUp,
        (65, false) => Mouse::WheelDown,
        _ => return None,
    };
    Some(Event::Input(UserInput::Mouse { kind, x: x.checked_sub(1)?, y: y.checked_sub(1)? }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn keys<const N: usize>(keys: [Key; N]) -> [Event; N] {
        keys.map(|key| Event::Input(UserInput::Key(key)))
    }

    #[test]
    fn answers_are_never_keys_however_they_are_cut_up() {
        let bytes =
            "n\x1bP>|XTerm(379)\x1b\\\x1b_Gi=31;OK\x1b\\é\x1b[6;17;9t\x1b[?1;0;16S\x1b[?2;3;0S\x1b[?63;4;6c\x1b[A";
        let [n, accent, up] = keys([Key::Char('n'), Key::Char('é'), Key::Up]);
        let [name, kitty, font, colors, attributes] = [
            Answer::Name("XTerm(379)".into()),
            Answer::KittyGraphics,
            Answer::Font(9, 17),
            Answer::SixelColors(16),
            Answer::Attributes { has_sixel: true },
        ]
        .map(Event::Answer);
        let expected = [n, name, kitty, accent, font, colors, attributes, up];
        for piece in 1..bytes.len() {
            let mut decoder = Decoder::default();
            let events: Vec<Event> = bytes.as_bytes().chunks(piece).flat_map(|bytes| decoder.feed(bytes)).collect();
            assert_eq!(events, expected, "in pieces of {piece}");
        }
    }

    #[test]
    fn escape_is_not_lost_in_the_key_that_follows_it() {
        let mut decoder = Decoder::default();
        assert_eq!(
            decoder.feed(b"\x1bq\x1bPn"),
            keys([Key::Escape, Key::Char('q'), Key::Escape, Key::Char('P'), Key::Char('n')])
        );
        assert!(decoder.feed(b"\x1bO").is_empty() && decoder.may_hold_escape());
        assert_eq!(decoder.flush(), keys([Key::Escape, Key::Char('O')]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_noise_keeps_ctrl_c_from_getting_through(noise in "(\x1bP>\\||\x1b_Gi=|\x1b|\\[|M|O|<|\\?|;|[0-9]|é|[ -~]){0,30}") {
            let mut decoder = Decoder::default();
            decoder.feed(noise.as_bytes());
            prop_assert!(decoder.feed(&[3; 4]).ends_with(&keys([Key::Ctrl('c')])));
        }
    }
}
