//! Prints each number with the fewest digits that give it back.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;

use crate::engine::field::rows_per_task;
use crate::format::model::{Description, Encoding, Sample, Spool};

/// Text has no types, but integers that were not packed can stay whole, and stay clear of `nodata`.
pub fn text_encoding(description: &Description, nodata: Option<f64>) -> Encoding {
    let sample = if description.variable.is_packed && description.keeps_type() {
        Sample::F32
    } else {
        description.common_sample()
    };
    let encoding = Encoding::plain(sample).with_fill(nodata);
    Encoding { valid: Sample::F64.range(), fill: nodata.or(Some(f64::NAN)), ..encoding }
}

/// With an `f32`'s digits, unless `sample` has more and the value needs them.
pub fn push_number(text: &mut String, value: f64, sample: Sample) {
    let narrow = value as f32;
    let is_narrow = !sample.is_finer_than_f32() || sample.is_float() && f64::from(narrow) == value;
    let is_plain = value == 0.0 || !sample.is_float() || (1e-4..1e9).contains(&narrow.abs());
    // Writing to a string cannot fail.
    let _ = match (is_narrow, is_plain) {
        (true, true) => write!(text, "{narrow}"),
        (true, false) => write!(text, "{narrow:e}"),
        (false, true) => write!(text, "{value}"),
        (false, false) => write!(text, "{value:e}"),
    };
}

pub fn write_rows(spool: &Spool, separator: char, encoding: &Encoding, out: &mut dyn Write) -> Result<()> {
    let cols = spool.shape().cols;
    let print = |values: &mut [f64]| {
        encoding.store(values)?;
        let mut text = String::with_capacity(values.len() * 12);
        for (i, &value) in values.iter().enumerate() {
            push_number(&mut text, value, encoding.sample);
            text.push(if (i + 1) % cols == 0 { '\n' } else { separator });
        }
        Ok(text)
    };
    for (slice, band) in spool.bands() {
        let mut values = spool.read(slice, band)?;
        let texts: Vec<String> = values.par_chunks_mut(rows_per_task(cols) * cols).map(print).collect::<Result<_>>()?;
        texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    Ok(())
}
