//! From the bytes of a text file to its lines.

use std::borrow::Cow;

use anyhow::Result;

use crate::engine::limits::ensure_memory;

/// By the byte order mark, or else as UTF-8. What is not valid becomes U+FFFD.
fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn is_control(c: char) -> bool {
    matches!(c, '\u{1}'..='\u{8}' | '\u{e}'..='\u{19}')
}

/// Whether `c` stands for bytes that are no text: undecodable ones, a zero or a control code.
pub fn is_garbled(c: char) -> bool {
    c == char::REPLACEMENT_CHARACTER || c == '\0' || is_control(c)
}

/// Judges by the first bytes of a file: its numbers must outweigh what no text holds.
pub fn looks_like_text(head: &[u8]) -> bool {
    let text = to_text(head);
    let plain = text.matches(|c: char| c.is_ascii_digit() || c.is_ascii_whitespace()).count();
    let garbled = text.matches(|c| c == char::REPLACEMENT_CHARACTER || is_control(c)).count();
    !text.contains("\0\0") && (!text.contains(is_control) || plain > garbled)
}

/// The text, with lines that end in LF or CRLF.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    ensure_memory(2 * bytes.len() as u64, "parsing the text")?;
    // DOS programs end a file with Ctrl-Z, and some programs write the byte order mark twice.
    let text = to_text(&bytes).trim_end_matches('\u{1a}').trim_start_matches('\u{feff}').to_owned();
    drop(bytes);
    let has_bare_returns = text.match_indices('\r').any(|(i, _)| !text[i + 1..].starts_with(['\n', '\r']));
    Ok(if has_bare_returns { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// The refusal of a `cell` that should have been a number.
pub fn not_a_number(line: usize, column: usize, cell: &str) -> String {
    let advice = if cell.contains(is_garbled) { "; unless the file is damaged, save it as UTF-8" } else { "" };
    let is_binary =
        cell.contains(is_garbled) && cell.contains(|c: char| c.is_control() && !c.is_whitespace() && c != '\0');
    let what = if is_binary { "binary data".into() } else { excerpt(&cell.replace(is_garbled, "\u{fffd}")) };
    format!("line {line}, column {column}: {what} is not a number{advice}")
}

/// A few characters of `text`, in quotes, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
