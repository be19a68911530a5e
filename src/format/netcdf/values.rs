//! The values of a variable that is copied as it is.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use netcdf_reader::NcType;

use super::file::{Entry, File, sample, selection};
use crate::format::model::Bytes;

/// Evaluates `$body` with `$type` standing for the number type of `$dtype`, or else `$otherwise`.
macro_rules! with_number_type {
    ($dtype:expr, $type:ident => $body:expr, $otherwise:expr) => {
        with_number_type!(@arms $dtype, $type, $body, $otherwise,
            Byte i8, UByte u8, Short i16, UShort u16, Int i32, UInt u32, Int64 i64, UInt64 u64, Float f32, Double f64)
    };
    (@arms $dtype:expr, $type:ident, $body:expr, $otherwise:expr, $($variant:ident $number:ty),*) => {
        match $dtype {
            $(NcType::$variant => {
                type $type = $number;
                $body
            })*
            _ => $otherwise,
        }
    };
}
pub(super) use with_number_type;

/// Whether the file defines it, with a fixed size and nothing that points elsewhere.
pub fn is_own_type(dtype: &NcType) -> bool {
    let is_flat = |part: &NcType| sample(part).is_some() || *part == NcType::Char || is_own_type(part);
    match dtype {
        NcType::Enum { .. } | NcType::Opaque { .. } => true,
        NcType::Array { base, .. } => is_flat(base),
        NcType::Compound { fields, .. } => fields.iter().all(|field| is_flat(&field.dtype)),
        _ => false,
    }
}

/// Every type can be copied but lists of varying length.
pub fn can_be_copied(dtype: &NcType) -> bool {
    sample(dtype).is_some() || matches!(dtype, NcType::Char | NcType::String) || is_own_type(dtype)
}

/// In this machine's byte order.
pub fn read_numbers(file: &File, Entry { path, variable }: &Entry, part: &[Range<usize>]) -> Result<Box<dyn Bytes>> {
    let decoder = &file.decoder;
    with_number_type!(
        variable.dtype,
        Number => {
            let values = if part.is_empty() { decoder.read_variable::<Number>(path) } else { decoder.read_variable_slice(path, &selection(part)) };
            let values = values?;
            let in_order = if values.is_standard_layout() { values.into_raw_vec_and_offset().0 } else { values.iter().copied().collect() };
            Ok(Box::new(in_order))
        },
        bail!("its type is not supported")
    )
}

/// Numbers in this machine's byte order, or else the bytes as they are stored.
pub fn read_bytes(file: &File, entry: &Entry, part: &[Range<usize>]) -> Result<Vec<u8>> {
    let bytes = match entry.variable.dtype {
        _ if part.iter().any(Range::is_empty) => Ok(vec![]),
        ref other if sample(other).is_none() => {
            file.read_whole(entry).and_then(|all| Ok(entry.dense(other.size()?).gather(&all, part)))
        }
        _ => read_numbers(file, entry, part).map(|values| values.bytes().to_vec()),
    };
    bytes.with_context(|| format!("copying the variable {}", entry.path))
}

pub fn read_strings(file: &File, entry @ Entry { path, .. }: &Entry, part: &[Range<usize>]) -> Result<Vec<String>> {
    let strings =
        file.decoder.read_variable_as_strings(path).with_context(|| format!("copying the variable {path}"))?;
    Ok(entry.dense(1).gather(&strings, part))
}
