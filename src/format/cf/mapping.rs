//! The grid mapping variable, whose attributes give a coordinate system.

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

pub fn read(header: &Header, field: &Declaration) -> Option<Crs> {
    let holders = [header.named_by(field, "grid_mapping"), header.named_by(field, "coordinates")].concat();
    let first_text = |keys: [&str; 3]| holders.iter().find_map(|holder| keys.iter().find_map(|key| holder.text(key)));
    let from_text = first_text(TEXTS).map(Crs::parse).filter(|crs| crs.kind != Kind::Unknown || crs.has_other_angles());
    let from_parameters = || holders.iter().find_map(|holder| of_parameters(holder));
    let from_code =
        || first_text(["epsg_code", "EPSG_code", "srid"]).map(Crs::parse).filter(|crs| crs.kind != Kind::Unknown);
    let not_understood = || (!header.named_by(field, "grid_mapping").is_empty()).then(Crs::default);
    from_text.or_else(from_parameters).or_else(from_code).or_else(not_understood)
}

/// Whether the mapping has only parameters, with a false origin among them. That is read in metres, as GDAL reads
/// it, although the conventions put it in the unit of the coordinates.
pub fn has_bare_false_origin(header: &Header, field: &Declaration) -> bool {
    header.named_by(field, "grid_mapping").iter().any(|variable| {
        TEXTS.iter().all(|key| variable.text(key).is_none())
            && ["false_easting", "false_northing"]
                .iter()
                .any(|key| variable.number(key).is_some_and(|value| value != 0.0))
    })
}

fn of_parameters(mapping: &Declaration) -> Option<Crs> {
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
        (POLAR, &[parallel, ..]) => values.extend([(Role::Latitude, parallel), (Role::Scale, 1.0)]),
        ("lambert_conformal_conic" | "albers_conical_equal_area", &[only]) => {
            let origin = mapping.number(POLE_LATITUDE).unwrap_or(only);
            values.extend([(Role::FirstParallel, only), (Role::SecondParallel, only), (Role::Latitude, origin)]);
        }
        _ => values.extend([Role::FirstParallel, Role::SecondParallel].into_iter().zip(parallels)),
    }
    for parameter in Method::all_parameters().filter(|parameter| parameter.cf != PARALLELS) {
        values.extend(mapping.number(parameter.cf).map(|value| (parameter.role, value)));
    }
    Some(Crs::projected(&datum, &Projection::new(|method| method.cf == name, values)?, 1.0))
}

/// WGS 84 where none is given, as in GDAL.
fn datum(mapping: &Declaration) -> Datum {
    // Some files give a radius in km, against the conventions.
    let metres =
        |key| mapping.number(key).filter(|&size| size > 0.0).map(|size| if size < 1e4 { size * 1e3 } else { size });
    let Some(semi_major) = metres("earth_radius").or(metres("semi_major_axis")) else { return Datum::wgs84() };
    let ellipsoid = match mapping.number("inverse_flattening") {
        Some(inverse_flattening) => Datum::of_ellipsoid(semi_major, inverse_flattening),
        None => Datum::of_axes(semi_major, metres("semi_minor_axis").unwrap_or(semi_major)),
    };
    let prime_meridian = mapping.number("longitude_of_prime_meridian").unwrap_or(0.0);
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
