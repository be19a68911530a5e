//! Writes a table of bare numbers, with NaN for missing.

use anyhow::Result;

use crate::format::{
    model::{Description, Draft},
    text::{text_encoding, write_rows},
};

pub fn draft(description: &Description, separator: char) -> Result<Draft> {
    description.ensure_one_slice()?;
    let encoding = text_encoding(description, None);
    Ok(Draft::staged(move |stages, file| file.write_with(|out| write_rows(&stages[0], separator, &encoding, out))))
}
