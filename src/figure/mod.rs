//! PNG and GIF figures.
