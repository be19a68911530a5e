//! From the bytes of a text file to its lines.

use std::borrow::Cow;

use anyhow::{Result, bail};

use super::cell::{self, Kind};
use crate::engine::limits::ensure_memory;

const NO_BREAK_SPACE: u8 = 0xa0;

/// By the byte order mark, or else as UTF-8. What is not valid becomes U+FFFD.
fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn is_control(c: char) -> bool {
    matches!(c, '\u{1}'..='\u{8}' | '\u{e}'..='\u{19}')
}

/// Whether `c` is what is left of a character that could not be decoded.
fn is_garbled(c: char) -> bool {
    c == char::REPLACEMENT_CHARACTER || is_control(c)
}

/// Judges by the first bytes of a file: its numbers must outweigh what no text holds.
pub fn looks_like_text(head: &[u8]) -> bool {
    let text = to_text(head);
    let plain = text.matches(|c: char| c.is_ascii_digit() || c.is_ascii_whitespace()).count();
    !text.contains("\0\0") && (!text.contains(is_control) || plain > text.matches(is_garbled).count())
}

/// The text, with lines that end in LF or CRLF.
///
/// Numbers are ASCII, so two bytes that can stand among their digits are passed over: a zero, and a lone A0,
/// which groups thousands.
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
    if text.contains('\0') {
        // A run of zeros is damage, and two blanks between zeros are one unknown character. Both stay to be refused.
        let unreadable = ["\0\0", "\0\t ", " \t\0"];
        text = unreadable.into_iter().fold(text, |text, run| text.replace(run, "\u{fffd}")).replace('\0', "");
    }
    // DOS programs end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    let has_bare_returns = || text.match_indices('\r').any(|(i, _)| !text[i + 1..].starts_with(['\n', '\r']));
    let text = if has_bare_returns() { text.replace("\r\n", "\n").replace('\r', "\n") } else { text };
    ensure_signs_are_legible(&text)?;
    Ok(text)
}

/// A garbled character before a number may have been a minus. Left alone, it could pass for a heading or a label.
fn ensure_signs_are_legible(text: &str) -> Result<()> {
    if text.is_ascii() && !text.bytes().any(|byte| is_control(byte.into())) {
        return Ok(());
    }
    let is_noise = |c: char| is_garbled(c) || c == '"' || c == ' ';
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| line.contains(is_garbled)) {
        let cells = || line.split(['\t', ' ', ',', ';', '|']);
        let is_a_row = cells().all(|own| cell::kind(own.trim_matches(is_noise)) != Kind::Text);
        let leads_a_number = |(start, _): (usize, &str)| {
            let starts_cell = !line[..start].ends_with(|c: char| c.is_ascii_digit());
            starts_cell
                && line[start..].trim_start_matches(is_noise).starts_with(|c: char| c.is_ascii_digit() || c == '.')
        };
        if is_a_row && line.match_indices(is_garbled).any(leads_a_number) {
            bail!(
                "line {number} has a character before a number that is neither ASCII nor UTF-8, and may be a minus sign; save the file as UTF-8"
            );
        }
    }
    Ok(())
}

/// A few characters of `text`, in quotes, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
