//! The little that is needed from a coordinate system in well-known text, and from names of units.

use crate::field::geo::Frame;

pub fn frame(wkt: &str) -> Frame {
    let wkt = wkt.trim_start().to_uppercase();
    if wkt.starts_with("GEOG") {
        return Frame::LonLat;
    }
    // A projected system's own unit comes after that of the geographic system inside it.
    let unit = wkt.rsplit_once("UNIT[").and_then(|(_, unit)| unit.split([',', ']']).nth(1)?.trim().parse().ok());
    unit.filter(|&metres: &f64| wkt.starts_with("PROJ") && metres > 0.0).map_or(Frame::Unnamed, Frame::Metres)
}

/// The EPSG code of the whole system, which closes the text where there is one.
pub fn epsg(wkt: &str) -> Option<u16> {
    let code = wkt.trim_end().strip_suffix("]]")?.rsplit_once("[\"EPSG\",")?.1;
    code.trim().trim_matches('"').parse().ok()
}

pub fn metres_per(unit: &str) -> Option<f64> {
    Some(match unit.trim().to_lowercase().trim_end_matches('s') {
        "km" | "kilometer" | "kilometre" => 1e3,
        "m" | "meter" | "metre" => 1.0,
        "ft" | "foot" | "feet" => 0.3048,
        "us_survey_foot" | "us survey foot" => 1200.0 / 3937.0,
        "cm" => 1e-2,
        "mm" => 1e-3,
        "um" | "µm" | "\\u00b5m" | "micron" => 1e-6,
        "nm" => 1e-9,
        _ => return None,
    })
}
