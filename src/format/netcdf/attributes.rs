//! Attributes, between the file's types and those that `cf` reads.

use netcdf_reader::{NcAttrValue, NcAttribute};

use crate::format::cf::Attribute;
use crate::format::cf::derived::Change;

pub fn as_text(value: &NcAttrValue) -> Option<String> {
    let text = if let NcAttrValue::Strings(lines) = value { lines.join("\n") } else { value.as_string()? };
    Some(text.trim_matches(['\0', ' ']).to_string()).filter(|text| !text.is_empty())
}

pub fn to_cf(NcAttribute { name, value }: &NcAttribute) -> (String, Attribute) {
    let plain = match value.as_f64_vec() {
        Some(numbers) if matches!(value, NcAttrValue::Floats(_) | NcAttrValue::Doubles(_)) => {
            Attribute::Floats(numbers)
        }
        Some(numbers) => Attribute::Integers(numbers),
        None => Attribute::Text(as_text(value).unwrap_or_default()),
    };
    (name.clone(), plain)
}

pub fn from_cf((name, value): (&str, Attribute)) -> NcAttribute {
    match value {
        Attribute::Text(text) => of_text(name, &text),
        Attribute::Integers(numbers) | Attribute::Floats(numbers) => of_numbers(name, &numbers),
    }
}

pub fn of_text(name: &str, text: &str) -> NcAttribute {
    NcAttribute { name: name.into(), value: NcAttrValue::Chars(text.into()) }
}

/// An attribute that is rewritten stays in its place.
pub fn apply(attributes: &mut Vec<NcAttribute>, changes: impl IntoIterator<Item = Change>) {
    for (name, text) in changes {
        match (attributes.iter().position(|own| own.name == name), text) {
            (Some(place), Some(text)) => attributes[place] = of_text(&name, &text),
            (Some(place), None) => drop(attributes.remove(place)),
            (None, text) => attributes.extend(text.map(|text| of_text(&name, &text))),
        }
    }
}

pub fn of_numbers(name: &str, numbers: &[f64]) -> NcAttribute {
    NcAttribute { name: name.into(), value: NcAttrValue::Doubles(numbers.into()) }
}
