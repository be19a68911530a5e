//! Any bytes as the rest of an ESRI ASCII grid, after the key that marks it as one.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| smooth_tui::fuzz_text(&[b"ncols ", bytes].concat()));
