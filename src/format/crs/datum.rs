//! The body that longitudes and latitudes are measured on.

use super::wkt::{self, Node};

pub const DEGREE: f64 = 0.017_453_292_519_943_3;
const WGS_84: u16 = 4326;
const UNNAMED: &str = "unknown";

/// Datums that ESRI's text names without a code, and the codes of their geographic systems.
const ESRI_NAMES: [(&str, u16); 5] = [
    ("WGS_1984", WGS_84),
    ("North_American_1983", 4269),
    ("North_American_1927", 4267),
    ("ETRS_1989", 4258),
    ("GDA_1994", 4283),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Datum {
    /// Of the geographic system.
    pub epsg: Option<u16>,
    /// In metres.
    pub semi_major_axis: f64,
    /// 0 for a sphere.
    pub inverse_flattening: f64,
    /// In degrees east of Greenwich.
    pub prime_meridian: f64,
    /// The 3 or 7 numbers of a shift to WGS 84, or none.
    pub to_wgs84: Vec<f64>,
    /// It has a name, by which a reader may know more of it than these numbers.
    pub is_named: bool,
}

impl Datum {
    pub fn of_ellipsoid(semi_major_axis: f64, inverse_flattening: f64) -> Self {
        Self { epsg: None, semi_major_axis, inverse_flattening, prime_meridian: 0.0, to_wgs84: vec![], is_named: false }
    }

    pub fn of_axes(semi_major: f64, semi_minor: f64) -> Self {
        Self::of_ellipsoid(
            semi_major,
            if semi_major == semi_minor { 0.0 } else { semi_major / (semi_major - semi_minor) },
        )
    }

    pub fn wgs84() -> Self {
        Self { epsg: Some(WGS_84), is_named: true, ..Self::of_ellipsoid(6_378_137.0, 298.257_223_563) }
    }

    /// `code` is that of a geographic system.
    pub fn of_epsg(code: u16) -> Option<Self> {
        Self::of_node(&wkt::of_epsg(code)?)
    }

    /// From a geographic system.
    pub(super) fn of_node(system: &Node) -> Option<Self> {
        let ellipsoid = system.find(&["SPHEROID", "ELLIPSOID"])?;
        let unit = ellipsoid.child(&["LENGTHUNIT"]).and_then(|unit| unit.number(1)).unwrap_or(1.0);
        let name = system.child(&["DATUM", "ENSEMBLE"]).map_or(UNNAMED, Node::name).trim_start_matches("D_");
        let prime_meridian = system.child(&["PRIMEM"]).and_then(|meridian| meridian.number(1)).unwrap_or(0.0);
        let shift = system.find(&["TOWGS84"]);
        let by_name = ESRI_NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name) && prime_meridian == 0.0);
        Some(Self {
            epsg: system.epsg().or(by_name.map(|&(_, code)| code)),
            semi_major_axis: ellipsoid.number(1)? * unit,
            inverse_flattening: ellipsoid.number(2)?,
            prime_meridian,
            to_wgs84: (0..7).map_while(|place| shift?.number(place)).collect(),
            is_named: !name.eq_ignore_ascii_case(UNNAMED),
        })
    }

    /// As a geographic system in degrees, in the first version of well-known text.
    pub(super) fn wkt(&self) -> String {
        let is_usable = |system: &Node| system.key == "GEOGCS" && is_in_degrees(system) && self.to_wgs84.is_empty();
        if let Some(registered) = self.epsg.and_then(wkt::of_epsg).filter(is_usable) {
            return registered.to_string();
        }
        let Self { semi_major_axis, inverse_flattening, prime_meridian, .. } = self;
        let shift: Vec<String> = self.to_wgs84.iter().map(f64::to_string).collect();
        let shift = if shift.is_empty() { String::new() } else { format!(",TOWGS84[{}]", shift.join(",")) };
        let meridian = if *prime_meridian == 0.0 { "Greenwich" } else { UNNAMED };
        format!(
            r#"GEOGCS["{UNNAMED}",DATUM["{UNNAMED}",SPHEROID["{UNNAMED}",{semi_major_axis},{inverse_flattening}]{shift}],PRIMEM["{meridian}",{prime_meridian}],UNIT["degree",{DEGREE}]]"#
        )
    }
}

/// The size of a system's own unit, in metres or radians. The second version of the text gives it with each axis.
pub(super) fn unit_of(system: &Node) -> Option<f64> {
    const UNITS: [&str; 3] = ["UNIT", "LENGTHUNIT", "ANGLEUNIT"];
    system.child(&UNITS).or_else(|| system.child(&["AXIS"])?.child(&UNITS))?.number(1).filter(|&size| size > 0.0)
}

pub(super) fn is_in_degrees(system: &Node) -> bool {
    unit_of(system).is_none_or(|radians| (radians / DEGREE - 1.0).abs() < 1e-4)
}
