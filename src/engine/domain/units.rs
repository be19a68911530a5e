//! The names of units of length.

pub const FOOT: f64 = 0.3048;
pub const US_SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// The size of a unit such as `km`, `microns` or `0.3047972654 m`. `None` for any other kind of unit, such as `ms`.
pub fn metres_per(unit: &str) -> Option<f64> {
    let unit = unit.trim();
    if let Some((Ok(factor), rest)) = unit.split_once(' ').map(|(factor, rest)| (factor.parse::<f64>(), rest)) {
        return named(rest.trim()).map(|metres| metres * factor).filter(|metres| metres.is_normal() && *metres > 0.0);
    }
    named(unit)
}

fn named(unit: &str) -> Option<f64> {
    if unit == "Mm" {
        return Some(1e6);
    }
    // Only a word takes a plural.
    let unit = unit.to_lowercase().replace("meter", "metre").replace([' ', '-'], "_");
    Some(match unit.as_str() {
        "km" | "kms" | "kilometre" | "kilometres" => 1e3,
        "m" | "metre" | "metres" => 1.0,
        "ft" | "foot" | "feet" | "international_foot" | "international_feet" => FOOT,
        "us_survey_foot" | "us_survey_feet" | "foot_us" | "us_ft" | "ftus" => US_SURVEY_FOOT,
        "cm" | "centimetre" | "centimetres" => 1e-2,
        "mm" | "millimetre" | "millimetres" => 1e-3,
        "um" | "\u{b5}m" | "\u{3bc}m" | "\\u00b5m" | "micron" | "microns" | "micrometre" | "micrometres" => 1e-6,
        "nm" | "nanometre" | "nanometres" => 1e-9,
        "å" | "\\u00c5" | "angstrom" | "angstroms" => 1e-10,
        "pm" | "picometre" | "picometres" => 1e-12,
        "in" | "inch" | "inches" => 0.0254,
        _ => return None,
    })
}

/// Files round a unit's size in various ways. The tolerance still tells the two feet apart, which differ by 2e-6.
#[cfg(feature = "program")]
pub fn is_same_unit(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_no_length() {
        assert_eq!(["ms", "m s-1", "s", "1", "mms"].map(metres_per), [None; 5]);
        let lengths = ["Meters", "KM", "Mm", "mm", "100 km", "US survey foot"].map(metres_per);
        assert_eq!(lengths, [1.0, 1e3, 1e6, 1e-3, 1e5, 1200.0 / 3937.0].map(Some));
    }
}
