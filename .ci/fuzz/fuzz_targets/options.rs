//! Any text as the values of options.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| smooth_tui::fuzz_options(text));
