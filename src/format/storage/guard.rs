//! Turns a decoder's panic on a damaged file into an ordinary error.

use std::cell::Cell;
use std::panic;
use std::path::Path;
use std::sync::Once;

use anyhow::{Result, anyhow};

use crate::engine::contain;

thread_local! {
    /// Whether this thread's last panic came from the readers and writers here, and not from a library.
    static WAS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `decode` on this thread, with a panic neither printed nor passed on.
pub fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = contain::panics(|| {
        note_where_panics_start();
        decode()
    });
    outcome.map_err(|cause| match WAS_OURS.take() {
        true => anyhow!("the file may be damaged, and has met a bug in smooth-tui ({cause})"),
        false => anyhow!("the file is damaged: its decoder gave up ({cause})"),
    })?
}

fn note_where_panics_start() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let our_source = Path::new(file!()).ancestors().nth(3).unwrap_or(Path::new("src"));
            WAS_OURS.set(info.location().is_some_and(|place| Path::new(place.file()).starts_with(our_source)));
            previous(info);
        }));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_one_line_that_says_whose_it_is() {
        let ours = guarded::<()>(|| panic!("index {} of 2\nmore", 2 + usize::from(contain::panic_is_caught())));
        assert!(ours.unwrap_err().to_string().ends_with("a bug in smooth-tui (index 3 of 2)"));
        assert!(!contain::panic_is_caught());
        let theirs = guarded(|| Ok(weezl::decode::Decoder::new(weezl::BitOrder::Msb, 99).has_ended()));
        assert!(theirs.unwrap_err().to_string().contains("its decoder gave up"));
    }
}
