//! The terminal: set-up, input, signals and restore.
