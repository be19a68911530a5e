//! The common map projections, with what well-known text, GeoTIFF and the CF conventions call each and its parameters.

use super::wkt::Node;

/// What a parameter means. Angles are in degrees, and the false origin is in metres.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Latitude,
    Longitude,
    FirstParallel,
    SecondParallel,
    Azimuth,
    GridAngle,
    Scale,
    FalseEasting,
    FalseNorthing,
}

impl Role {
    pub fn is_length(self) -> bool {
        matches!(self, Self::FalseEasting | Self::FalseNorthing)
    }

    fn default_value(self) -> f64 {
        if self == Self::Scale { 1.0 } else { 0.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    pub role: Role,
    wkt: &'static str,
    pub geo_key: u16,
    pub cf: &'static str,
}

const fn parameter(role: Role, wkt: &'static str, geo_key: u16, cf: &'static str) -> Parameter {
    Parameter { role, wkt, geo_key, cf }
}

const LATITUDE: Parameter = parameter(Role::Latitude, "latitude_of_origin", 3081, "latitude_of_projection_origin");
const LONGITUDE: Parameter = parameter(Role::Longitude, "central_meridian", 3080, "longitude_of_projection_origin");
const MERIDIAN: Parameter = Parameter { cf: "longitude_of_central_meridian", ..LONGITUDE };
const CENTRE_LATITUDE: Parameter = Parameter { wkt: "latitude_of_center", geo_key: 3089, ..LATITUDE };
const CENTRE_LONGITUDE: Parameter = Parameter { wkt: "longitude_of_center", geo_key: 3088, ..LONGITUDE };
const PARALLEL_1: Parameter = parameter(Role::FirstParallel, "standard_parallel_1", 3078, "standard_parallel");
const PARALLEL_2: Parameter = parameter(Role::SecondParallel, "standard_parallel_2", 3079, "standard_parallel");
const SCALE: Parameter = parameter(Role::Scale, "scale_factor", 3092, "scale_factor_at_projection_origin");
const EASTING: Parameter = parameter(Role::FalseEasting, "false_easting", 3082, "false_easting");
const NORTHING: Parameter = parameter(Role::FalseNorthing, "false_northing", 3083, "false_northing");

const NATURAL: &[Parameter] = &[LATITUDE, LONGITUDE, EASTING, NORTHING];
const SCALED: &[Parameter] = &[LATITUDE, LONGITUDE, SCALE, EASTING, NORTHING];
const CENTRED: &[Parameter] = &[CENTRE_LATITUDE, CENTRE_LONGITUDE, EASTING, NORTHING];
const WORLDWIDE: &[Parameter] = &[CENTRE_LONGITUDE, EASTING, NORTHING];
const TRANSVERSE: &[Parameter] =
    &[LATITUDE, MERIDIAN, Parameter { cf: "scale_factor_at_central_meridian", ..SCALE }, EASTING, NORTHING];
const POLAR: &[Parameter] = &[
    LATITUDE,
    Parameter { geo_key: 3095, cf: "straight_vertical_longitude_from_pole", ..LONGITUDE },
    SCALE,
    EASTING,
    NORTHING,
];
const CONFORMAL_CONE: &[Parameter] = &[
    PARALLEL_1,
    PARALLEL_2,
    Parameter { geo_key: 3085, ..LATITUDE },
    Parameter { geo_key: 3084, ..MERIDIAN },
    Parameter { geo_key: 3086, ..EASTING },
    Parameter { geo_key: 3087, ..NORTHING },
];
const OTHER_CONE: &[Parameter] = &[
    PARALLEL_1,
    PARALLEL_2,
    Parameter { wkt: "latitude_of_center", ..LATITUDE },
    Parameter { wkt: "longitude_of_center", ..MERIDIAN },
    EASTING,
    NORTHING,
];
const OBLIQUE: &[Parameter] = &[
    CENTRE_LATITUDE,
    CENTRE_LONGITUDE,
    parameter(Role::Azimuth, "azimuth", 3094, "azimuth_of_central_line"),
    parameter(Role::GridAngle, "rectified_grid_angle", 3096, "rectified_grid_angle"),
    Parameter { geo_key: 3093, ..SCALE },
    EASTING,
    NORTHING,
];

#[derive(Debug, PartialEq)]
pub struct Method {
    pub wkt: &'static str,
    pub geotiff: u16,
    /// Empty where the conventions have no name for it.
    pub cf: &'static str,
    pub parameters: &'static [Parameter],
}

const fn method(wkt: &'static str, geotiff: u16, cf: &'static str, parameters: &'static [Parameter]) -> Method {
    Method { wkt, geotiff, cf, parameters }
}

/// Where two share a code or a name, the first that fits a file's parameters is used.
pub static METHODS: [Method; 24] = [
    method("Transverse_Mercator", 1, "transverse_mercator", TRANSVERSE),
    method("Hotine_Oblique_Mercator", 3, "", OBLIQUE),
    method("Hotine_Oblique_Mercator_Azimuth_Center", 9815, "", OBLIQUE),
    method("Mercator_1SP", 7, "mercator", &[LONGITUDE, SCALE, EASTING, NORTHING]),
    method("Mercator_2SP", 7, "mercator", &[PARALLEL_1, LONGITUDE, EASTING, NORTHING]),
    method("Lambert_Conformal_Conic_2SP", 8, "lambert_conformal_conic", CONFORMAL_CONE),
    method("Lambert_Conformal_Conic_1SP", 9, "", SCALED),
    method("Lambert_Azimuthal_Equal_Area", 10, "lambert_azimuthal_equal_area", CENTRED),
    method("Albers_Conic_Equal_Area", 11, "albers_conical_equal_area", OTHER_CONE),
    method("Azimuthal_Equidistant", 12, "azimuthal_equidistant", CENTRED),
    method("Equidistant_Conic", 13, "", OTHER_CONE),
    method("Stereographic", 14, "stereographic", SCALED),
    method("Polar_Stereographic", 15, "polar_stereographic", POLAR),
    method("Oblique_Stereographic", 16, "", SCALED),
    method("Equirectangular", 17, "", &[PARALLEL_1, LATITUDE, LONGITUDE, EASTING, NORTHING]),
    method("Cassini_Soldner", 18, "", NATURAL),
    method("Gnomonic", 19, "", NATURAL),
    method("Miller_Cylindrical", 20, "", CENTRED),
    method("Orthographic", 21, "orthographic", NATURAL),
    method("Polyconic", 22, "", NATURAL),
    method("Robinson", 23, "", WORLDWIDE),
    method("Sinusoidal", 24, "sinusoidal", WORLDWIDE),
    method("VanDerGrinten", 25, "", WORLDWIDE),
    method("Cylindrical_Equal_Area", 28, "lambert_cylindrical_equal_area", &[PARALLEL_1, MERIDIAN, EASTING, NORTHING]),
];

impl Method {
    /// The parameters of every method. Files often give one method's under another's names.
    pub fn all_parameters() -> impl Iterator<Item = &'static Parameter> {
        METHODS.iter().flat_map(|method| method.parameters)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    pub method: &'static Method,
    values: Vec<(Role, f64)>,
}

impl Projection {
    /// Takes the first wanted method that has a parameter for each of `values`. Of two values for one role, the first holds.
    pub fn new(is_wanted: impl Fn(&Method) -> bool, values: Vec<(Role, f64)>) -> Option<Self> {
        let takes = |method: &Method, &(role, value): &(Role, f64)| {
            value == role.default_value() || method.parameters.iter().any(|parameter| parameter.role == role)
        };
        let method =
            METHODS.iter().find(|method| is_wanted(method) && values.iter().all(|given| takes(method, given)))?;
        Some(Self { method, values })
    }

    pub fn value(&self, role: Role) -> f64 {
        self.values.iter().find(|(own, _)| *own == role).map_or(role.default_value(), |&(_, value)| value)
    }

    /// Each parameter of the method with its value, for a map whose unit is so many metres.
    pub fn parameters(&self, unit: f64) -> impl Iterator<Item = (Parameter, f64)> {
        let value = move |role: Role| if role.is_length() { self.value(role) / unit } else { self.value(role) };
        self.method.parameters.iter().map(move |&parameter| (parameter, value(parameter.role)))
    }

    /// From the first version of well-known text.
    pub(super) fn of_node(system: &Node, unit: f64) -> Option<Self> {
        // Neither keys nor attributes can say that an axis runs west.
        let runs_backwards =
            |axis: &Node| axis.key == "AXIS" && axis.text(1).is_some_and(|way| way.eq_ignore_ascii_case("west"));
        if system.child(&["EXTENSION"]).is_some() || system.children().any(runs_backwards) {
            return None;
        }
        let name = match system.child(&["PROJECTION"])?.name() {
            "Albers" => "Albers_Conic_Equal_Area",
            "Lambert_Conformal_Conic" if has_parameter(system, "standard_parallel_2") => "Lambert_Conformal_Conic_2SP",
            name => name,
        };
        let value = |node: &Node| {
            let role = Method::all_parameters().find(|known| known.wkt.eq_ignore_ascii_case(node.name()))?.role;
            Some((role, node.number(1)? * if role.is_length() { unit } else { 1.0 }))
        };
        let parameters = system.children().filter(|child| child.key == "PARAMETER");
        let mut values: Vec<(Role, f64)> = parameters.map(value).collect::<Option<_>>()?;
        // ESRI gives an oblique Mercator no angle for its grid, which then has north up.
        let azimuth = values.iter().find(|(role, _)| *role == Role::Azimuth);
        values.extend(azimuth.map(|&(_, azimuth)| (Role::GridAngle, azimuth)));
        Self::new(|method| method.wkt.eq_ignore_ascii_case(name), values)
    }

    pub(super) fn wkt(&self, unit: f64) -> String {
        let parameter = |(parameter, value): (Parameter, f64)| format!(r#",PARAMETER["{}",{value}]"#, parameter.wkt);
        format!(r#"PROJECTION["{}"]{}"#, self.method.wkt, self.parameters(unit).map(parameter).collect::<String>())
    }
}

fn has_parameter(system: &Node, name: &str) -> bool {
    system.children().any(|child| child.key == "PARAMETER" && child.name().eq_ignore_ascii_case(name))
}
