//! The arguments that the command was given. Under Python they are not the process's.

use std::ffi::OsString;
use std::sync::OnceLock;

static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

pub fn remember(arguments: Vec<OsString>) {
    ARGUMENTS.get_or_init(|| arguments);
}

/// The program's name comes first.
pub fn arguments() -> &'static [OsString] {
    ARGUMENTS.get().map_or(&[], Vec::as_slice)
}
