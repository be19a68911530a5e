//! Turns a decoder's panic on a damaged file into an ordinary error.

use anyhow::{Result, anyhow};

use crate::engine::contain;

/// Runs `decode` on this thread, with a panic neither printed nor passed on.
pub fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    contain::panics(decode).map_err(|cause| anyhow!("the file is damaged: its decoder gave up ({cause})"))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_one_line() {
        let result = guarded::<()>(|| panic!("index {} of 2\nmore", 2 + usize::from(contain::panic_is_caught())));
        assert_eq!(result.unwrap_err().to_string(), "the file is damaged: its decoder gave up (index 3 of 2)");
        assert!(!contain::panic_is_caught());
    }
}
