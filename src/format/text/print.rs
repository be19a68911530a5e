//! Prints each number with the fewest digits that give it back.

use std::{fmt::Write as _, io::Write};

use anyhow::Result;
use rayon::prelude::*;

use crate::{
    engine::field::{Field, rows_per_task},
    format::storage::stand_in,
};

pub fn push_number(text: &mut String, value: f32) {
    // Writing to a string cannot fail.
    let _ = if value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        write!(text, "{value}")
    } else {
        write!(text, "{value:e}")
    };
}

pub fn write_rows(field: &Field, separator: char, nodata: Option<f32>, out: &mut dyn Write) -> Result<()> {
    let cols = field.shape().cols;
    let print = |values: &[f32]| {
        let mut text = String::with_capacity(values.len() * 12);
        for (i, &value) in values.iter().enumerate() {
            push_number(&mut text, nodata.map_or(value, |nodata| stand_in(value, nodata)));
            text.push(if (i + 1) % cols == 0 { '\n' } else { separator });
        }
        text
    };
    let piece = rows_per_task(cols) * cols;
    for batch in field.values().chunks(32 * piece) {
        let texts: Vec<String> = batch.par_chunks(piece).map(print).collect();
        texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    Ok(())
}
