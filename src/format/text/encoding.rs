//! From the bytes of a text file to its lines.

use anyhow::{Result, ensure};

use crate::engine::limits::ensure_memory;

/// Whether the text is UTF-16, and if so whether big-endian. Without a mark, digits show by their zero bytes.
fn utf16_order(bytes: &[u8]) -> Option<bool> {
    match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(false),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(true),
        _ => None,
    }
}

fn units(bytes: &[u8], big_endian: bool) -> impl Iterator<Item = u16> {
    let read = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    bytes.as_chunks().0.iter().map(move |&pair| read(pair))
}

/// Judges by the first bytes of a file.
pub fn looks_like_text(head: &[u8]) -> bool {
    let is_binary = |unit: u16| matches!(unit, 0..=8 | 14..=25);
    match utf16_order(head) {
        Some(big_endian) => !units(head, big_endian).any(is_binary),
        None => !head.iter().any(|&byte| is_binary(byte.into())),
    }
}

/// UTF-8, UTF-16, or else Latin-1, which keeps the digits of any other 8-bit encoding. Lines end in LF or CRLF.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    ensure_memory(2 * bytes.len() as u64, "parsing the text")?;
    let mut text = match utf16_order(&bytes) {
        Some(big_endian) => {
            ensure!(bytes.len().is_multiple_of(2), "the file is truncated: it ends inside a UTF-16 character");
            char::decode_utf16(units(&bytes, big_endian)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
        None => {
            let latin1 = |bytes: &[u8]| {
                bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).iter().map(|&b| char::from(b)).collect()
            };
            String::from_utf8(bytes).unwrap_or_else(|error| latin1(error.as_bytes()))
        }
    };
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
