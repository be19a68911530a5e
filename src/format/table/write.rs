//! Writes a table of bare numbers, with NaN for missing.

use anyhow::Result;

use super::read::Extras;
use crate::format::model::{Description, Draft};
use crate::format::text::{text_encoding, write_rows};

pub fn draft(description: &Description, separator: char) -> Result<Draft> {
    description.ensure_one_slice()?;
    let encoding = text_encoding(description, None);
    let mut draft =
        Draft::spooled(move |spools, file| file.write_with(|out| write_rows(&spools[0], separator, &encoding, out)));
    if let Some(extras) = description.metadata.native.get::<Extras>()
        && (description.replaces_input || description.map().is_some())
    {
        draft.lost.push(extras.0.into());
    }
    Ok(draft)
}
