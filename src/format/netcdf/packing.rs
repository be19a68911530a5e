//! How a variable's stored numbers become values: missing values, signs, scale and offset.

use netcdf_reader::{NcAttrValue, NcType, NcVariable};
use netcdf_writer::{
    NC_FILL_DOUBLE, NC_FILL_INT, NC_FILL_INT64, NC_FILL_SHORT, NC_FILL_UINT, NC_FILL_UINT64, NC_FILL_USHORT,
};

use super::{
    attributes::{number, numbers, text},
    file::sample,
};
use crate::format::model::{Coding, Sample};

pub struct Packing {
    pub coding: Coding,
    /// `_FillValue`, or else `missing_value`.
    pub declared_fill: Option<f64>,
    /// The numbers that the type holds, where its sign is not the declared one: the least, and how many.
    wrap: Option<(f64, f64)>,
}

impl Packing {
    pub fn of(variable: &NcVariable) -> Self {
        let declared = sample(&variable.dtype).unwrap_or_default();
        let scale = number(variable, "scale_factor").unwrap_or(1.0);
        let offset = number(variable, "add_offset").unwrap_or(0.0);
        let bound = |key: &str, place: usize| {
            let value = *numbers(variable, key).get(place)?;
            // On packed integers, a bound of a float type is in unpacked units, which CF forbids and netCDF4 ignores.
            let is_float = matches!(variable.attribute(key)?.value, NcAttrValue::Floats(_) | NcAttrValue::Doubles(_));
            let is_unpacked = is_float && !declared.is_float() && (scale, offset) != (1.0, 0.0);
            (!is_unpacked && !value.is_nan()).then_some(value)
        };
        let low = bound("valid_range", 0).or(bound("valid_min", 0));
        let high = bound("valid_range", 1).or(bound("valid_max", 0));

        let actual = actual_sample(variable, declared, low, high);
        let count = 256f64.powi(actual.bytes() as i32);
        let least = if Sample::integer(actual.bytes(), true) == Some(actual) { -count / 2.0 } else { 0.0 };
        let wrap = (actual != declared).then_some((least, count));
        let mut packing = Self { coding: Coding::native(actual), declared_fill: None, wrap };

        let fills = [numbers(variable, "_FillValue"), numbers(variable, "missing_value")].concat();
        let default = default_fill(&variable.dtype).filter(|_| variable.attribute("_FillValue").is_none());
        let nodata: Vec<f64> = fills.iter().copied().chain(default).map(|value| packing.stored(value)).collect();
        let valid =
            [low.map_or(f64::MIN, |low| packing.stored(low)), high.map_or(f64::MAX, |high| packing.stored(high))];
        packing.declared_fill = nodata.first().copied().filter(|_| !fills.is_empty());
        packing.coding = packing.coding.with_nodata(nodata);
        packing.coding.restrict(valid);
        packing.coding.scale = scale;
        packing.coding.offset = offset;
        packing
    }

    /// What a number of the declared type stands for.
    pub fn stored(&self, value: f64) -> f64 {
        match self.wrap {
            Some((least, count)) if value < least => value + count,
            Some((least, count)) if value >= least + count => value - count,
            _ => value,
        }
    }
}

/// The classic form has no unsigned types, so `_Unsigned` marks one, or a valid range that only it could hold.
fn actual_sample(variable: &NcVariable, declared: Sample, low: Option<f64>, high: Option<f64>) -> Sample {
    let half = 256f64.powi(declared.bytes() as i32) / 2.0;
    let is_unsigned_range = match (low, high) {
        // A range of the variable's own type, such as 0 to -1.
        (Some(low), Some(high)) if high < 0.0 => low >= 0.0,
        (low, Some(high)) => low.map_or(declared.bytes() == 1, |low| low >= 0.0) && (half..2.0 * half).contains(&high),
        _ => false,
    };
    let is_signed = match text(variable, "_Unsigned").map(|flag| flag.to_lowercase()).as_deref() {
        _ if declared.is_float() => return declared,
        Some("true") => false,
        Some("false") => true,
        _ if is_unsigned_range => false,
        _ => return declared,
    };
    Sample::integer(declared.bytes(), is_signed).unwrap_or(declared)
}

/// What the library leaves in cells that were never written. Bytes have no value to spare.
pub fn default_fill(dtype: &NcType) -> Option<f64> {
    Some(match dtype {
        NcType::Short => NC_FILL_SHORT.into(),
        NcType::UShort => NC_FILL_USHORT.into(),
        NcType::Int => NC_FILL_INT.into(),
        NcType::UInt => NC_FILL_UINT.into(),
        NcType::Int64 => NC_FILL_INT64 as f64,
        NcType::UInt64 => NC_FILL_UINT64 as f64,
        NcType::Float | NcType::Double => NC_FILL_DOUBLE,
        _ => return None,
    })
}
