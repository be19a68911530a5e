//! The world coordinates of a FITS image's first two axes.

use super::header::Header;
use crate::{
    engine::field::{
        Shape,
        geo::{Affine, Frame, Grid, Placement, Projection, Sky},
    },
    format::wkt::metres_per,
};

pub fn grid(header: &Header, shape: Shape) -> Option<Grid> {
    let number = |key: &str, axis: usize| header.values.get_float(&format!("{key}{}", axis + 1));
    let text = |key: &str| [1, 2].map(|axis| header.text(&format!("{key}{axis}")).unwrap_or_default());
    let (types, units) = (text("CTYPE"), text("CUNIT"));
    let names = types.map(|name| name.split('-').next().unwrap_or_default().to_string());
    let reference = [0, 1].map(|axis| number("CRVAL", axis).unwrap_or(0.0));
    let is_celestial =
        names.iter().all(|name| ["RA", "DEC", "LON", "LAT", "LN", "LT"].iter().any(|end| name.ends_with(end)));

    let (frame, scale, start) = match (units.map(|unit| degrees_per(unit, is_celestial)), units.map(metres_per)) {
        ([Some(x), Some(y)], _) => {
            let reference = [reference[0] * x, reference[1] * y];
            let projection = projection(header, types[0], reference[1]);
            (Frame::Sky(Sky { names, reference, projection }), [x, y], [0.0; 2])
        }
        (_, [Some(x), Some(y)]) if !names.iter().any(|name| name.contains("WAV")) => {
            (Frame::Metres(1.0), [x, y], [reference[0] * x, reference[1] * y])
        }
        _ if names.iter().any(String::is_empty) => return None,
        _ => (Frame::Other(names), [1.0; 2], reference),
    };
    let matrix = matrix(header)?;
    let [per_col, per_row] = [0, 1].map(|j| [0, 1].map(|i| matrix[i][j] * scale[i]));
    // FITS counts from 1 at the centre of the first pixel.
    let [col, row] = [0, 1].map(|axis| 0.5 - number("CRPIX", axis).unwrap_or(0.0));
    let origin = Affine { origin: start, per_col, per_row }.at(row, col);
    Some(Grid { shape, placement: Placement::Affine(Affine { origin, per_col, per_row }), frame })
}

/// World units per pixel, from CD, or from CDELT with PC or CROTA2.
fn matrix(header: &Header) -> Option<[[f64; 2]; 2]> {
    let get = |key: &str| header.values.get_float(key);
    let elements = |key: &str| [1, 2].map(|i| [1, 2].map(|j| get(&format!("{key}{i}_{j}"))));
    let (cd, pc) = (elements("CD"), elements("PC"));
    let has_pc = pc != [[None; 2]; 2];
    if !has_pc && cd != [[None; 2]; 2] {
        return Some(cd.map(|row| row.map(|element| element.unwrap_or(0.0))));
    }
    let step = [get("CDELT1"), get("CDELT2")].map(|step| step.or(has_pc.then_some(1.0)));
    let step = [step[0]?, step[1]?];
    let (sin, cos) = get("CROTA2").unwrap_or(0.0).to_radians().sin_cos();
    Some(if has_pc {
        [0, 1].map(|i| [0, 1].map(|j| step[i] * pc[i][j].unwrap_or(f64::from(i == j))))
    } else {
        [[step[0] * cos, -step[1] * sin], [step[0] * sin, step[1] * cos]]
    })
}

fn degrees_per(unit: &str, is_celestial: bool) -> Option<f64> {
    Some(match unit.to_lowercase().as_str() {
        "" if is_celestial => 1.0,
        "deg" | "degree" | "degrees" => 1.0,
        "arcmin" => 1.0 / 60.0,
        "arcsec" => 1.0 / 3600.0,
        "mas" => 1e-3 / 3600.0,
        "rad" => 1f64.to_degrees(),
        _ => return None,
    })
}

/// `None` where a position would need more than [`Sky`] computes: distortion, another pole, swapped axes.
fn projection(header: &Header, first_type: &str, latitude: f64) -> Option<Projection> {
    let pole = header.values.get_float("LONPOLE").unwrap_or(if latitude < 90.0 { 180.0 } else { 0.0 });
    let has_parameters =
        ["PV2_1", "PV2_2"].iter().any(|key| header.values.get_float(key).is_some_and(|value| value != 0.0));
    let (axis, code) = first_type.split_at_checked(5)?;
    if pole != 180.0 || has_parameters || !(axis == "RA---" || axis.ends_with("LON-")) {
        return None;
    }
    Some(match code {
        "TAN" => Projection::Gnomonic,
        "SIN" => Projection::Orthographic,
        "ARC" => Projection::Equidistant,
        "STG" => Projection::Stereographic,
        "ZEA" => Projection::EqualArea,
        _ => return None,
    })
}
