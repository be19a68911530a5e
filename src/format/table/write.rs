//! Writes a table of bare numbers, with NaN for missing.

use anyhow::Result;

use crate::format::{
    model::{Body, Description, Draft},
    text::write_rows,
};

pub fn draft(description: &Description, separator: char) -> Result<Draft> {
    description.ensure_one_slice()?;
    Ok(Draft::new(Body::Encoded(Box::new(move |slices, file| {
        file.write_with(|out| write_rows(&slices[0], separator, None, out))?;
        Ok(vec![])
    }))))
}
