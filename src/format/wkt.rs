//! The little that is needed from a coordinate system in well-known text, and from names of units.

use crate::engine::field::geo::{Frame, Ground, Stretch};

pub fn frame(wkt: &str) -> Frame {
    let wkt = wkt.trim_start().to_uppercase();
    if wkt.starts_with("GEOG") {
        return Frame::LonLat;
    }
    // A projected system's own unit comes after that of the geographic system inside it.
    let unit = wkt.rsplit_once("UNIT[").and_then(|(_, unit)| unit.split([',', ']']).nth(1)?.trim().parse().ok());
    let is_plane = ["PROJ", "LOCAL_CS"].iter().any(|kind| wkt.starts_with(kind));
    unit.filter(|&metres: &f64| is_plane && metres > 0.0).map_or(Frame::Unnamed, Frame::Metres)
}

/// A system that says nothing but its unit.
pub fn local(metres: f64) -> String {
    format!("LOCAL_CS[\"unnamed\",UNIT[\"unknown\",{metres}]]")
}

pub fn ground(wkt: &str) -> Ground {
    let wkt = wkt.to_uppercase().replace(['_', '-'], " ");
    // The number that follows the quoted name.
    let radius = |key| wkt.split_once(key)?.1.split('"').nth(2)?.split(',').nth(1)?.trim().parse().ok();
    let method = |key| wkt.split_once(key)?.1.split('"').nth(1);
    let is_web =
        ["PSEUDO MERCATOR", "MERCATOR AUXILIARY SPHERE", "WORLD MERCATOR"].iter().any(|name| wkt.contains(name));
    let stretch = method("PROJECTION[").or(method("METHOD[")).map_or(Stretch::Slight, stretch);
    Ground {
        radius: radius("SPHEROID[").or(radius("ELLIPSOID[")),
        stretch: if is_web { Stretch::Mercator } else { stretch },
    }
}

/// By the name of a projection, in well-known text or the CF conventions.
pub fn stretch(method: &str) -> Stretch {
    let method = method.to_lowercase();
    let worldwide = ["cylindrical", "equirectangular", "plate", "robinson", "mollweide", "sinusoidal"];
    let is_large = method.starts_with("mercator") || worldwide.iter().any(|name| method.contains(name));
    if is_large { Stretch::Large } else { Stretch::Slight }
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
        "um" | "µm" | "\u{3bc}m" | "\\u00b5m" | "micron" => 1e-6,
        "nm" => 1e-9,
        _ => return None,
    })
}
