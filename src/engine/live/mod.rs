//! The engine's own thread: commands in, frames out.
