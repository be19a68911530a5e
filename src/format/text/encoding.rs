//! From the bytes of a text file to its lines.

use std::borrow::Cow;

use anyhow::Result;

use crate::engine::limits::ensure_memory;

const NO_BREAK_SPACE: u8 = 0xa0;
/// The typographic minus, U+2212, in either order of its bytes.
const HALVES_OF_MINUS: [&str; 2] = ["\x12\x22", "\x22\x12"];

/// By the byte order mark, or else as UTF-8. What is not valid becomes U+FFFD.
fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Judges by the first bytes of a file.
pub fn looks_like_text(head: &[u8]) -> bool {
    let text = to_text(head);
    let has_controls = text.contains(|c| matches!(c, '\u{1}'..='\u{8}' | '\u{e}'..='\u{19}'));
    // In UTF-16 without a mark, half of an ASCII character is zero, and half of a Greek one is a control.
    !text.contains("\0\0") && (!has_controls || 4 * text.matches('\0').count() > head.len())
}

/// The text, with lines that end in LF or CRLF.
///
/// Numbers are ASCII, so two things that can stand among their digits are passed over: the single byte that is
/// a no-break space in the 8-bit encodings, and the zero half of each character in UTF-16 that has no mark.
pub fn decode(mut bytes: Vec<u8>) -> Result<String> {
    ensure_memory(2 * bytes.len() as u64, "parsing the text")?;
    if bytes.contains(&NO_BREAK_SPACE) {
        // After an ASCII byte, it is no part of a UTF-8 character.
        let mut follows_ascii = true;
        for byte in &mut bytes {
            if follows_ascii && *byte == NO_BREAK_SPACE {
                *byte = b' ';
            }
            follows_ascii = byte.is_ascii();
        }
    }
    let mut text = to_text(&bytes).into_owned();
    drop(bytes);
    // A run of zeros is damage, and stays to be refused.
    if text.contains('\0') {
        text = text.replace(HALVES_OF_MINUS[0], "-").replace(HALVES_OF_MINUS[1], "-");
        text = text.replace("\0\0", "\u{fffd}").replace('\0', "");
    }
    // DOS programs end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    let has_bare_returns = || text.match_indices('\r').any(|(i, _)| !text[i + 1..].starts_with(['\n', '\r']));
    Ok(if has_bare_returns() { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// A few characters of `text`, in quotes, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
