//! A coordinate reference system: its text, and what the text means for a grid.

use super::datum::{DEGREE, Datum, is_in_degrees, unit_of};
use super::projection::{Parameter, Projection};
use super::stretch::stretch;
use super::wkt::{self, Node};
use crate::engine::domain::{FOOT, Frame, Ground, US_SURVEY_FOOT, is_same_unit, metres_per};

const GEOGRAPHIC: [&str; 6] = ["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "BASEGEOGCRS", "BASEGEODCRS"];
const PROJECTED: [&str; 3] = ["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const LOCAL: [&str; 3] = ["LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
const VERTICAL: [&str; 4] = ["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];

/// What the CF conventions and well-known text call the three angles of a rotated pole.
const POLE_PARAMETERS: [&str; 3] =
    ["Grid north pole latitude", "Grid north pole longitude", "North pole grid longitude"];

/// The true latitude and longitude of a rotated grid's north pole, and the grid's longitude of the true one.
pub type Pole = [f64; 3];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Unknown,
    /// Degrees of longitude and latitude.
    Geographic,
    RotatedPole(Option<Pole>),
    /// A map in a unit of so many metres, with its projection where that is a known one.
    Projected(f64, Option<Projection>),
    /// Lengths in a unit of so many metres, with no place on any body.
    Local(f64),
}

/// The default is a system that a file has, but of which nothing is understood.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crs {
    pub kind: Kind,
    pub datum: Option<Datum>,
    /// The codes of the horizontal system and of the heights.
    pub epsg: Option<u16>,
    pub vertical_epsg: Option<u16>,
    /// As the file gave it, or as it was built here. It need not be well-known text.
    text: Option<String>,
    /// The horizontal system, where the text is understood.
    horizontal: Option<Node>,
    pub has_heights_in_text: bool,
    /// The unit of the heights in metres, where the file spells it out.
    pub height_unit: Option<f64>,
}

impl Crs {
    /// From well-known text of any version, `EPSG:4326`, or the lines of an Arc/Info projection file.
    pub fn parse(text: &str) -> Self {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
        if let Some(Ok(code)) = text.to_uppercase().strip_prefix("EPSG:").map(str::parse) {
            return Self::of_epsg(code);
        }
        let systems = Node::parse(text);
        let keys = [&GEOGRAPHIC[..], &PROJECTED, &LOCAL].concat();
        let Some((systems, horizontal)) = systems.as_ref().and_then(|systems| Some((systems, systems.find(&keys)?)))
        else {
            return Self { kind: arc_info_kind(text), text: Some(text.into()), ..Self::default() };
        };
        let vertical = systems.find(&VERTICAL);
        let mut crs = Self::of_node(horizontal.clone());
        crs.text = Some(text.into());
        crs.vertical_epsg = vertical.and_then(Node::epsg);
        crs.has_heights_in_text = vertical.is_some();
        crs.height_unit = vertical.and_then(unit_of);
        crs
    }

    /// What the values are measured in, if the system has heights.
    pub fn unit_of_heights(&self) -> Option<String> {
        let metres = self.height_unit.or(self.vertical_epsg.map(|code| match code {
            5614 | 5754 | 6130..=6132 | 8050 | 8051 | 8228 | 8897 => FOOT,
            5702 | 6358..=6360 | 8052 | 8053 => US_SURVEY_FOOT,
            _ => 1.0,
        }))?;
        Some(unit_name(metres).map_or(format!("{metres} m"), String::from))
    }

    pub fn of_epsg(code: u16) -> Self {
        match wkt::of_epsg(code) {
            Some(node) => Self::parse(&node.to_string()),
            None => Self { epsg: Some(code), ..Self::default() },
        }
    }

    fn of_node(node: Node) -> Self {
        let geographic = if node.is(&GEOGRAPHIC) && node.child(&GEOGRAPHIC).is_none() {
            Some(&node)
        } else {
            node.child(&GEOGRAPHIC)
        };
        let datum = geographic.and_then(Datum::of_node);
        let kind = match unit_of(&node) {
            _ if node.is(&GEOGRAPHIC) && node.child(&["DERIVINGCONVERSION"]).is_some() => {
                Kind::RotatedPole(pole(&node))
            }
            _ if node.is(&GEOGRAPHIC) && is_in_degrees(&node) => Kind::Geographic,
            Some(unit) if node.is(&LOCAL) => Kind::Local(unit),
            Some(unit) if node.is(&PROJECTED) => {
                let has_degrees = geographic.is_some_and(is_in_degrees);
                Kind::Projected(unit, if has_degrees { Projection::of_node(&node, unit) } else { None })
            }
            _ => Kind::Unknown,
        };
        let epsg = match (&kind, &datum) {
            (Kind::Geographic, Some(datum)) => node.epsg().or(datum.epsg),
            _ => node.epsg(),
        };
        Self { kind, datum, epsg, horizontal: Some(node), ..Self::default() }
    }

    pub fn geographic(datum: &Datum) -> Self {
        Self::parse(&datum.wkt())
    }

    pub fn projected(datum: &Datum, projection: &Projection, unit: f64) -> Self {
        Self::parse(&format!(r#"PROJCS["unnamed",{},{},{}]"#, datum.wkt(), projection.wkt(unit), unit_wkt(unit)))
    }

    pub fn local(unit: f64) -> Self {
        Self::parse(&format!(r#"LOCAL_CS["unnamed",{}]"#, unit_wkt(unit)))
    }

    /// A rotated pole, as WKT 2, since WKT 1 cannot express one.
    pub fn rotated(datum: &Datum, pole: Pole) -> Self {
        let degree = format!(r#"ANGLEUNIT["degree",{DEGREE}]"#);
        let parameter = |(name, value)| format!(r#",PARAMETER["{name} (netCDF CF convention)",{value},{degree}]"#);
        let parameters: String = POLE_PARAMETERS.into_iter().zip(pole).map(parameter).collect();
        let ellipsoid = format!(r#"ELLIPSOID["unknown",{},{}]"#, datum.semi_major_axis, datum.inverse_flattening);
        let base = format!(r#"BASEGEOGCRS["unknown",DATUM["unknown",{ellipsoid}],PRIMEM["Greenwich",0,{degree}]]"#);
        let method = "Pole rotation (netCDF CF convention)";
        let conversion = format!(r#"DERIVINGCONVERSION["{method}",METHOD["{method}"]{parameters}]"#);
        let axes = format!(r#"CS[ellipsoidal,2],AXIS["latitude",north,{degree}],AXIS["longitude",east,{degree}]"#);
        Self::parse(&format!(r#"GEOGCRS["Rotated pole",{base},{conversion},{axes}]"#))
    }

    /// The same map with coordinates in a unit of so many metres.
    pub fn in_unit(self, metres: f64) -> Self {
        match (&self.kind, &self.datum) {
            (Kind::Projected(own, _), _) if is_same_unit(*own, metres) => self,
            (Kind::Projected(_, Some(projection)), Some(datum)) => Self::projected(datum, projection, metres),
            _ => Self {
                kind: Kind::Projected(metres, None),
                epsg: if self.text.is_none() { self.epsg } else { None },
                datum: self.datum,
                ..Self::default()
            },
        }
    }

    /// The whole system as well-known text of any version.
    pub fn wkt(&self) -> Option<&str> {
        if self.horizontal.is_some() { self.text.as_deref() } else { None }
    }

    /// The text of a .prj file, whose readers know only the first version, and no compound system.
    pub fn prj(&self) -> Option<String> {
        let is_first_version = |node: &Node| node.is(&["GEOGCS", "PROJCS", "LOCAL_CS"]);
        match (&self.horizontal, &self.text) {
            (None, text) => text.clone(),
            (Some(node), Some(text)) if is_first_version(node) && text.to_uppercase().starts_with(&node.key) => {
                Some(text.clone())
            }
            (Some(node), _) if is_first_version(node) => Some(node.to_string()),
            _ => Some(wkt::of_epsg(self.epsg?).filter(is_first_version)?.to_string()),
        }
    }

    /// Whether the heights have a system that [`Self::wkt`] does not hold.
    pub fn has_heights_by_code_alone(&self) -> bool {
        self.vertical_epsg.is_some() && !self.has_heights_in_text
    }

    /// Whether it is geographic in another unit than degrees, such as grads.
    pub fn has_other_angles(&self) -> bool {
        self.kind == Kind::Unknown
            && self.horizontal.as_ref().is_some_and(|node| node.is(&GEOGRAPHIC) && unit_of(node).is_some())
    }

    /// Whether the two are known to project the ground differently.
    pub fn is_another_map(&self, other: &Self) -> bool {
        let (Kind::Projected(_, Some(own)), Kind::Projected(_, Some(others))) = (&self.kind, &other.kind) else {
            return false;
        };
        let differs = |(parameter, value): (Parameter, f64)| {
            (value - others.value(parameter.role)).abs() > 1e-6 * value.abs().max(1.0)
        };
        own.method.geotiff != others.method.geotiff || own.method == others.method && own.parameters(1.0).any(differs)
    }

    pub fn frame(&self) -> Frame {
        match self.kind {
            Kind::Unknown => Frame::Unnamed,
            Kind::Geographic => Frame::LonLat,
            Kind::RotatedPole(_) => Frame::RotatedPole,
            Kind::Projected(unit, _) | Kind::Local(unit) => Frame::Metres(unit),
        }
    }

    pub fn ground(&self) -> Ground {
        let datum = self.datum.clone().unwrap_or_else(Datum::wgs84);
        Ground {
            radius: self.datum.as_ref().map(|datum| datum.semi_major_axis),
            stretch: self.horizontal.as_ref().map(|system| stretch(system, &datum)).unwrap_or_default(),
        }
    }
}

fn pole(system: &Node) -> Option<Pole> {
    let conversion = system.child(&["DERIVINGCONVERSION"])?;
    let angle = |name| conversion.children().find(|child| child.name().starts_with(name))?.number(1);
    let [latitude, longitude, turn] = POLE_PARAMETERS.map(angle);
    Some([latitude?, longitude?, turn.unwrap_or(0.0)])
}

fn unit_name(metres: f64) -> Option<&'static str> {
    let known = [("metre", 1.0), ("kilometre", 1e3), ("foot", FOOT), ("US survey foot", US_SURVEY_FOOT)];
    known.into_iter().find(|&(_, size)| is_same_unit(size, metres)).map(|(name, _)| name)
}

fn unit_wkt(metres: f64) -> String {
    let name = unit_name(metres).unwrap_or("unknown");
    format!(r#"UNIT["{name}",{metres}]"#)
}

/// From lines such as `Projection UTM` and `Units METERS`. Its feet are US survey feet.
fn arc_info_kind(text: &str) -> Kind {
    let text = text.to_lowercase();
    match text.lines().find_map(|line| line.trim().strip_prefix("units")).map(str::trim) {
        Some("dd") => Kind::Geographic,
        Some("feet") => Kind::Projected(US_SURVEY_FOOT, None),
        unit => unit.and_then(metres_per).map_or(Kind::Unknown, |metres| Kind::Projected(metres, None)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_horizontal_unit_is_found_in_every_dialect() {
        let esri =
            r#"PROJCS["a",GEOGCS["b",UNIT["Degree",0.01745329]],UNIT["Meter",1.0]],VERTCS["c",UNIT["Foot",0.3048]]"#;
        let ogc = r#"COMPD_CS["a",PROJCS["b",UNIT["foot",0.3048]],VERT_CS["c",UNIT["metre",1]]]"#;
        let second = r#"COMPOUNDCRS["a",PROJCRS["b",CONVERSION["c",PARAMETER["d",1,LENGTHUNIT["metre",1]]],
            CS[Cartesian,2],AXIS["x",east,LENGTHUNIT["kilometre",1000]]],VERTCRS["e",LENGTHUNIT["metre",1]]]"#;
        let arc_info = "Projection UTM\nZone 11\nZunits FEET\nUnits METERS";
        let frames = [esri, ogc, second, arc_info, "EPSG:2222"].map(|text| Crs::parse(text).frame());
        assert_eq!(frames, [1.0, 0.3048, 1000.0, 1.0, 0.3048].map(Frame::Metres));
        assert_eq!(Crs::parse(&"A[".repeat(100_000)).frame(), Frame::Unnamed);
    }
}
