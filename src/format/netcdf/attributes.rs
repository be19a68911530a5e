//! The values of attributes.

use netcdf_reader::{NcAttrValue, NcAttribute, NcVariable};

pub fn text(variable: &NcVariable, key: &str) -> Option<String> {
    as_text(&variable.attribute(key)?.value)
}

pub fn as_text(value: &NcAttrValue) -> Option<String> {
    let text = if let NcAttrValue::Strings(lines) = value { lines.join("\n") } else { value.as_string()? };
    Some(text.trim_matches(['\0', ' ']).to_string()).filter(|text| !text.is_empty())
}

/// Some writers store these as text.
pub fn numbers(variable: &NcVariable, key: &str) -> Vec<f64> {
    let from_text = || {
        text(variable, key)?
            .split([',', ' '])
            .filter(|word| !word.is_empty())
            .map(|word| word.trim_end_matches('f').parse().ok())
            .collect()
    };
    variable.attribute(key).and_then(|attribute| attribute.value.as_f64_vec().or_else(from_text)).unwrap_or_default()
}

pub fn number(variable: &NcVariable, key: &str) -> Option<f64> {
    numbers(variable, key).first().copied()
}

pub fn of_text(name: &str, text: &str) -> NcAttribute {
    NcAttribute { name: name.into(), value: NcAttrValue::Chars(text.into()) }
}

pub fn of_numbers(name: &str, numbers: &[f64]) -> NcAttribute {
    NcAttribute { name: name.into(), value: NcAttrValue::Doubles(numbers.into()) }
}
