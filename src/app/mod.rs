//! The TUI's state, its key table and its update function.
