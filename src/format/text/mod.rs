//! What the formats that hold text share: bytes to text, text to numbers, and numbers to text.

pub mod cell;
mod encoding;
mod numbers;
mod print;
pub mod xml;

pub use encoding::{decode, excerpt, is_garbled, looks_like_text, not_a_number};
pub use numbers::Numbers;
pub use print::{push_number, text_encoding, write_rows};
