//! How a variable's stored numbers become values: missing values, signs, scale and offset.

use super::header::{Attribute, Declaration};
use crate::format::model::{Coding, Sample};

pub struct Packing {
    pub coding: Coding,
    /// `_FillValue`, or else `missing_value`.
    pub declared_fill: Option<f64>,
    /// Where signed numbers stand for unsigned ones, or the reverse: the least that is meant, and how many there are.
    wrap: Option<(f64, f64)>,
}

impl Packing {
    pub fn of(variable: &Declaration) -> Self {
        let declared = variable.sample.unwrap_or_default();
        let scale = variable.number("scale_factor").unwrap_or(1.0);
        let offset = variable.number("add_offset").unwrap_or(0.0);
        let bound = |key: &str, place: usize| {
            let value = *variable.numbers(key).get(place)?;
            // On packed integers, a bound of a float type is in unpacked units, which CF forbids and netCDF4 ignores.
            let is_float = matches!(variable.attribute(key)?, Attribute::Floats(_));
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

        let fills = [variable.numbers("_FillValue"), variable.numbers("missing_value")].concat();
        let default = if variable.attribute("_FillValue").is_none() { variable.default_fill } else { None };
        let nodata: Vec<f64> = fills.iter().copied().chain(default).map(|value| packing.stored(value)).collect();
        let valid =
            [low.map_or(f64::MIN, |low| packing.stored(low)), high.map_or(f64::MAX, |high| packing.stored(high))];
        packing.declared_fill = fills.first().map(|&fill| packing.stored(fill));
        packing.coding = packing.coding.with_nodata(nodata);
        packing.coding.restrict(valid);
        packing.coding.scale = scale;
        packing.coding.offset = offset;
        packing
    }

    /// The value that a number of the declared type stands for.
    pub fn unpack(&self, value: f64) -> f64 {
        self.stored(value) * self.coding.scale + self.coding.offset
    }

    /// A number of the declared type, with the sign that it is meant to have.
    pub fn stored(&self, value: f64) -> f64 {
        match self.wrap {
            Some((least, count)) if value < least => value + count,
            Some((least, count)) if value >= least + count => value - count,
            _ => value,
        }
    }
}

/// Classic NetCDF has no unsigned types, so `_Unsigned` marks one, or a valid range that only it could hold.
fn actual_sample(variable: &Declaration, declared: Sample, low: Option<f64>, high: Option<f64>) -> Sample {
    let half = 256f64.powi(declared.bytes() as i32) / 2.0;
    let is_unsigned_range = match (low, high) {
        // A range of the variable's own type, such as 0 to -1.
        (Some(low), Some(high)) if high < 0.0 => low >= 0.0,
        (low, Some(high)) => low.map_or(declared.bytes() == 1, |low| low >= 0.0) && (half..2.0 * half).contains(&high),
        _ => false,
    };
    let is_signed = match variable.text("_Unsigned").map(|flag| flag.to_lowercase()).as_deref() {
        _ if declared.is_float() => return declared,
        Some("true") => false,
        Some("false") => true,
        _ if is_unsigned_range => false,
        _ => return declared,
    };
    Sample::integer(declared.bytes(), is_signed).unwrap_or(declared)
}
