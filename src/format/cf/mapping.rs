//! The grid mapping variable, whose attributes give a coordinate system.

use super::coordinates;
use super::header::{Attribute, Declaration, Header};
use crate::format::crs::{Crs, Datum, Kind, Method, Projection, Role};

const NAME: &str = "grid_mapping_name";
const TEXTS: [&str; 3] = ["crs_wkt", "spatial_ref", "esri_pe_string"];
const GEOGRAPHIC: &str = "latitude_longitude";
const ROTATED: &str = "rotated_latitude_longitude";
const POLAR: &str = "polar_stereographic";
const PARALLELS: &str = "standard_parallel";
const POLE_LATITUDE: &str = "latitude_of_projection_origin";
const POLE: [&str; 3] = ["grid_north_pole_latitude", "grid_north_pole_longitude", "north_pole_grid_longitude"];

/// In metres. Systems that put a zone's number before the easting reach 6.1e7.
const LARGEST_FALSE_ORIGIN: f64 = 1e8;

pub fn read(header: &Header, field: &Declaration) -> Option<Crs> {
    let unit = coordinates::of_slice(header, field).and_then(coordinates::unit).unwrap_or(1.0);
    let of_holder = |holder: &Declaration| {
        let parsed = |keys: [&str; 3]| keys.iter().find_map(|key| holder.text(key)).map(Crs::parse);
        let from_text = parsed(TEXTS).filter(|crs| crs.kind != Kind::Unknown || crs.has_other_angles());
        let from_code = || parsed(["epsg_code", "EPSG_code", "srid"]).filter(|crs| crs.kind != Kind::Unknown);
        from_text.or_else(|| of_parameters(holder, unit)).or_else(from_code)
    };
    let (all, own) = (header.named_by(field, "grid_mapping"), own_mapping(header, field));
    // rioxarray lists the mapping among the coordinates.
    let mut listed = header.named_by(field, "coordinates");
    listed.retain(|holder| all.iter().all(|mapping| mapping.path != holder.path));
    own.into_iter().chain(listed).find_map(of_holder).or(own.map(|_| Crs::default()))
}

/// The mapping of the coordinates that place `field`. In the long form, `a: x y b: lat lon`, each lists its own.
fn own_mapping<'a>(header: &'a Header, field: &Declaration) -> Option<&'a Declaration> {
    let list = field.text("grid_mapping")?;
    if !list.contains(':') {
        return header.named_by(field, "grid_mapping").first().copied();
    }
    let axes: Vec<&Declaration> = (0..field.rank()).filter_map(|axis| header.coordinate(field, axis)).collect();
    let has_axes = coordinates::of_slice(header, field).is_some();
    let (mut mapping, mut listed) = (None, vec![]);
    for word in list.split_whitespace() {
        match word.strip_suffix(':') {
            Some(name) => mapping = header.find(field, name),
            None => listed.extend(mapping.map(|mapping| (mapping, word))),
        }
    }
    let is_axis = |name: &str| axes.iter().any(|axis| Some(axis.name()) == name.rsplit('/').next());
    // A vertical coordinate may have a mapping too, and is only one.
    let lists_axes = |mapping: &Declaration| {
        listed.iter().filter(|(own, name)| own.path == mapping.path && is_axis(name)).count() >= 2
    };
    let is_position = |name: &str| !has_axes && header.find(field, name).is_some_and(coordinates::is_position);
    listed.iter().find(|(mapping, name)| lists_axes(mapping) || is_position(name)).map(|&(mapping, _)| mapping)
}

/// The map's coordinates are in a unit of so many metres.
fn of_parameters(mapping: &Declaration, unit: f64) -> Option<Crs> {
    let name = mapping.text(NAME)?;
    let datum = datum(mapping);
    match name {
        GEOGRAPHIC => return Some(Crs::geographic(&datum)),
        ROTATED => {
            let [latitude, longitude, turn] = POLE.map(|key| mapping.number(key));
            return Some(Crs::rotated(&datum, [latitude?, longitude?, turn.unwrap_or(0.0)]));
        }
        _ => {}
    }
    let parallels = mapping.numbers(PARALLELS);
    let mut values = vec![];
    match (name, &parallels[..]) {
        // The other forms give the latitude of true scale in place of the pole's.
        (POLAR, &[parallel, ..]) => {
            let pole = mapping.number(POLE_LATITUDE).filter(|pole| pole.abs() == 90.0).unwrap_or(parallel);
            values.extend([(Role::Latitude, parallel.copysign(pole)), (Role::Scale, 1.0)]);
        }
        ("lambert_conformal_conic" | "albers_conical_equal_area", &[only]) => {
            let origin = mapping.number(POLE_LATITUDE).unwrap_or(only);
            values.extend([(Role::FirstParallel, only), (Role::SecondParallel, only), (Role::Latitude, origin)]);
        }
        _ => values.extend([Role::FirstParallel, Role::SecondParallel].into_iter().zip(parallels)),
    }
    // The false origin is in the unit of the coordinates. Some files give metres, which would then be far off the Earth.
    let is_far = |key: &&str| mapping.number(key).is_some_and(|value| (value * unit).abs() >= LARGEST_FALSE_ORIGIN);
    let unit = if ["false_easting", "false_northing"].iter().any(is_far) { 1.0 } else { unit };
    for parameter in Method::all_parameters().filter(|parameter| parameter.cf != PARALLELS) {
        let factor = if parameter.role.is_length() { unit } else { 1.0 };
        values.extend(mapping.number(parameter.cf).map(|value| (parameter.role, value * factor)));
    }
    Some(Crs::projected(&datum, &Projection::new(|method| method.cf == name, values)?, 1.0))
}

/// WGS 84 where none is given, as in GDAL.
fn datum(mapping: &Declaration) -> Datum {
    // Some files give a radius in km, against the conventions.
    let metres =
        |key| mapping.number(key).filter(|&size| size > 0.0).map(|size| if size < 1e4 { size * 1e3 } else { size });
    let prime_meridian = mapping.number("longitude_of_prime_meridian").unwrap_or(0.0);
    let wgs84 = Datum::wgs84();
    let ellipsoid = match (metres("semi_major_axis"), metres("earth_radius"), mapping.number("inverse_flattening")) {
        (_, Some(radius), _) => Datum::of_ellipsoid(radius, 0.0),
        (Some(semi_major), _, Some(inverse_flattening)) => Datum::of_ellipsoid(semi_major, inverse_flattening),
        (Some(semi_major), ..) => Datum::of_axes(semi_major, metres("semi_minor_axis").unwrap_or(semi_major)),
        _ if prime_meridian == 0.0 => return wgs84,
        _ => Datum::of_ellipsoid(wgs84.semi_major_axis, wgs84.inverse_flattening),
    };
    Datum { prime_meridian, to_wgs84: mapping.numbers("towgs84"), ..ellipsoid }
}

/// The attributes that give `crs`: its text, and its parameters where the conventions have names for them.
pub fn attributes(crs: &Crs) -> Option<Vec<(&'static str, Attribute)>> {
    let wkt = crs.wkt()?;
    let mut attributes = match &crs.kind {
        Kind::Geographic => vec![of_text(NAME, GEOGRAPHIC)],
        Kind::RotatedPole(Some(pole)) => [of_text(NAME, ROTATED)]
            .into_iter()
            .chain(POLE.into_iter().zip(pole).map(|(key, &angle)| of_numbers(key, &[angle])))
            .collect(),
        Kind::Projected(unit, Some(projection)) if !projection.method.cf.is_empty() => parameters(projection, *unit),
        _ => vec![],
    };
    if !attributes.is_empty()
        && let Some(datum) = &crs.datum
    {
        attributes.push(of_numbers("longitude_of_prime_meridian", &[datum.prime_meridian]));
        attributes.push(of_numbers("semi_major_axis", &[datum.semi_major_axis]));
        attributes.push(of_numbers("inverse_flattening", &[datum.inverse_flattening]));
    }
    attributes.extend([of_text("crs_wkt", wkt), of_text("spatial_ref", wkt)]);
    Some(attributes)
}

fn parameters(projection: &Projection, unit: f64) -> Vec<(&'static str, Attribute)> {
    let mut attributes = vec![of_text(NAME, projection.method.cf)];
    let latitude = projection.value(Role::Latitude);
    let has_true_scale_off_the_pole = projection.method.cf == POLAR && latitude.abs() != 90.0;
    let mut parallels = Vec::from_iter(has_true_scale_off_the_pole.then_some(latitude));
    for (parameter, value) in projection.parameters(unit) {
        match parameter.role {
            Role::FirstParallel | Role::SecondParallel => parallels.push(value),
            Role::Latitude if has_true_scale_off_the_pole => {
                attributes.push(of_numbers(parameter.cf, &[90f64.copysign(value)]))
            }
            Role::Scale if has_true_scale_off_the_pole => {}
            _ => attributes.push(of_numbers(parameter.cf, &[value])),
        }
    }
    attributes.extend((!parallels.is_empty()).then(|| of_numbers(PARALLELS, &parallels)));
    attributes
}

fn of_text(name: &'static str, text: &str) -> (&'static str, Attribute) {
    (name, Attribute::Text(text.into()))
}

fn of_numbers(name: &'static str, numbers: &[f64]) -> (&'static str, Attribute) {
    (name, Attribute::Floats(numbers.into()))
}
