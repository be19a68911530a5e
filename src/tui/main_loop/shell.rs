//! A command line that can be pasted into a shell.

use std::ffi::{OsStr, OsString};

use crate::engine::text::printable;

pub fn run_command(arguments: &[OsString]) -> String {
    let words: Vec<String> = arguments.iter().map(|argument| quote(argument)).collect();
    format!("smooth-tui run {}", words.join(" "))
}

fn quote(word: &OsStr) -> String {
    let is_bare =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=,:+".contains(c));
    match word.to_str().filter(|text| printable(text) == *text) {
        Some(text) if is_bare(text) => text.to_owned(),
        Some(text) if cfg!(windows) => format!("\"{text}\""),
        Some(text) if let Ok(quoted) = shlex::try_quote(text) => quoted.into_owned(),
        // Control characters would reach the terminal through ordinary quotes.
        _ => format!("$'{}'", word.as_encoded_bytes().escape_ascii()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn any_name_is_quoted_without_control_characters() {
        let names: [&[u8]; 4] = [b"x=wrap,y=zero", b"my dem.tif", b"a\x1b[2J'.npy", b"caf\xe9.npy"];
        let quoted = names.map(|name| quote(OsStr::from_bytes(name)));
        assert_eq!(quoted, ["x=wrap,y=zero", "'my dem.tif'", r"$'a\x1b[2J\'.npy'", r"$'caf\xe9.npy'"]);
    }
}
