//! Turns a decoder's panic on a damaged file into an ordinary error.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use anyhow::{Result, anyhow};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// For a panic hook to ask: this thread's panic will become an error, so the hook should do nothing.
pub fn panic_is_caught() -> bool {
    GUARDED.get()
}

/// Runs `decode` on this thread, with a panic neither printed nor passed on.
pub fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !panic_is_caught() {
                previous(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    GUARDED.set(outer);
    result.unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let cause = cause.and_then(|text| text.lines().next()).unwrap_or("no cause given");
        Err(anyhow!("the file is damaged: its decoder gave up ({cause})"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_one_line() {
        let result = guarded::<()>(|| panic!("index {} of 2\nmore", 2 + usize::from(panic_is_caught())));
        assert_eq!(result.unwrap_err().to_string(), "the file is damaged: its decoder gave up (index 3 of 2)");
        assert!(!panic_is_caught());
    }
}
