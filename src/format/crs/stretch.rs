//! How a map projection changes lengths, from well-known text of any version.

use super::datum::{Datum, unit_of};
use super::wkt::Node;
use crate::engine::domain::{Cylinder, Parallels, Stretch};

/// Mercator maps that take the Earth for a sphere, whatever their datum is.
const SPHERICAL: [&str; 4] = ["pseudo mercator", "auxiliary sphere", "web mercator", "(spherical)"];
const EQUIRECTANGULAR: [&str; 3] = ["equirectangular", "equidistant cylindrical", "plate"];
const WORLDWIDE: [&str; 14] = [
    "cylindrical",
    "robinson",
    "mollweide",
    "eckert",
    "equal earth",
    "natural earth",
    "behrmann",
    "gall",
    "winkel",
    "aitoff",
    "hammer",
    "goode",
    "grinten",
    "wagner",
];

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], " ")
}

/// Of the horizontal `system`.
pub fn stretch(system: &Node, datum: &Datum) -> Stretch {
    let method = system.find(&["PROJECTION", "METHOD"]).map_or(String::new(), |method| plain(method.name()));
    let parameter = |names: &[&str]| {
        let mut all = system.child(&["CONVERSION"]).unwrap_or(system).children();
        all.find(|own| own.key == "PARAMETER" && names.contains(&plain(own.name()).as_str()))
    };
    let number = |names: &[&str]| parameter(names)?.number(1);
    let metres = |name: &str| {
        let given = parameter(&[name])?;
        Some(given.number(1)? * unit_of(given).or(unit_of(system)).unwrap_or(1.0))
    };
    let [easting, northing] = ["false easting", "false northing"].map(|name| metres(name).unwrap_or(0.0));

    let is_among = |names: &[&str]| names.iter().any(|name| method.contains(name));
    let parallels = match () {
        () if method.starts_with("mercator") || method.ends_with("pseudo mercator") => Parallels::Mercator,
        () if method.contains("cylindrical equal area") => Parallels::EqualArea,
        () if is_among(&EQUIRECTANGULAR) => Parallels::Even,
        () if method == "sinusoidal" => return Stretch::Sinusoidal([easting, northing]),
        () => return if is_among(&WORLDWIDE) { Stretch::Large } else { Stretch::Slight },
    };
    // The first version of the text has no name for Web Mercator, and describes it in an extension.
    let is_spherical = parallels == Parallels::Even
        || is_among(&SPHERICAL)
        || SPHERICAL.iter().any(|name| plain(system.name()).contains(name))
        || system
            .child(&["EXTENSION"])
            .and_then(|extension| extension.text(1))
            .is_some_and(|text| text.contains("+b=6378137"));
    let flattening =
        if is_spherical || datum.inverse_flattening <= 1.0 { 0.0 } else { datum.inverse_flattening.recip() };
    let (radius, eccentricity) = (datum.semi_major_axis, (flattening * (2.0 - flattening)).sqrt());

    let angle = |names: &[&str]| number(names).unwrap_or(0.0).to_radians();
    let (sin, cos) = angle(&["standard parallel 1", "latitude of 1st standard parallel"]).sin_cos();
    let factor = number(&["scale factor", "scale factor at natural origin"]).unwrap_or(1.0);
    let east = factor * cos / (1.0 - (eccentricity * sin).powi(2)).sqrt();
    let (north, origin) = match parallels {
        Parallels::Even => (1.0, angle(&["latitude of origin", "latitude of natural origin"])),
        Parallels::Mercator => (east, 0.0),
        Parallels::EqualArea => (east.recip(), 0.0),
    };
    let cylinder =
        Cylinder { parallels, radius, scale: [east, north], equator: northing - radius * origin, eccentricity };
    if east * radius > 0.0 { Stretch::Cylindrical(cylinder) } else { Stretch::Large }
}
