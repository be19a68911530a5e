//! The world coordinates of a FITS image.

use std::f64::consts::SQRT_2;
use std::sync::Arc;

use fitskit::HeaderValue;

use super::header::Header;
use crate::engine::domain::{
    Affine, Cylinder, Frame, Grid, Outline, Parallels, Placement, Projection, Sky, Spacing, metres_per,
};
use crate::engine::field::Shape;
use crate::format::model::Coordinate;

/// The projections that have no parameters of their own: those about a point, then those of the whole sky.
/// PAR is left out, since the library places it differently from the standard.
const ZENITHAL: [&str; 5] = ["TAN", "SIN", "ARC", "STG", "ZEA"];
const ALL_SKY: [&str; 6] = ["CAR", "MER", "CEA", "SFL", "MOL", "AIT"];

pub fn grid(header: &Header, shape: Shape) -> Option<Grid> {
    let number = |key: &str, axis: usize| header.number(&format!("{key}{}", axis + 1));
    let text = |key: &str| [1, 2].map(|axis| header.text(&format!("{key}{axis}")).unwrap_or_default());
    let (types, units) = (text("CTYPE"), text("CUNIT"));
    let names = types.map(|name| name.split('-').next().unwrap_or_default().to_string());
    let reference = [0, 1].map(|axis| number("CRVAL", axis).unwrap_or(0.0));
    let is_celestial =
        names.iter().all(|name| ["RA", "DEC", "LON", "LAT", "LN", "LT"].iter().any(|end| name.ends_with(end)));

    let (frame, scale, start) = match (units.map(|unit| degrees_per(unit, is_celestial)), units.map(metres_per)) {
        ([Some(x), Some(y)], _) => {
            let reference = [reference[0] * x, reference[1] * y];
            let projection = projection(header, types, reference);
            let sky = Sky { names, projection, cylinder: None, outline: None };
            let (cylinder, outline) = layout(header, types[0], if sky.has_latitude_first() { 1 } else { 2 });
            (Frame::Sky(Sky { cylinder, outline, ..sky }), [x, y], [0.0; 2])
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

/// The world coordinate of `index` along a linear axis. FITS numbers the axes, `n`, from 1 at the fastest.
pub fn coordinate(header: &Header, n: usize, index: usize) -> Option<Coordinate> {
    let value = |key: &str| header.number(&format!("{key}{n}"));
    let (step, unit) = linear_axis(header, n)?;
    let coordinate = value("CRVAL")? + (index as f64 + 1.0 - value("CRPIX").unwrap_or(0.0)) * step;
    if is_stokes(header, n) {
        let names = ["YX", "XY", "YY", "XX", "LR", "RL", "LL", "RR", "0", "I", "Q", "U", "V"];
        return names
            .get(usize::try_from(coordinate as i64 + 8).ok()?)
            .map(|name| Coordinate::Label(format!("Stokes {name}")));
    }
    Some(Coordinate::Number(coordinate, unit.into()))
}

/// Along axis number `n`, which counts from 1.
pub fn spacing(header: &Header, n: usize) -> Option<Spacing> {
    let (step, unit) = linear_axis(header, n)?;
    if is_stokes(header, n) { None } else { Spacing::new(step, unit) }
}

fn is_stokes(header: &Header, n: usize) -> bool {
    header.text(&format!("CTYPE{n}")) == Some("STOKES")
}

/// Its step and its unit.
fn linear_axis(header: &Header, n: usize) -> Option<(f64, &str)> {
    let value = |key: &str| header.number(&format!("{key}{n}"));
    let kind = header.text(&format!("CTYPE{n}")).unwrap_or_default();
    // An algorithm's code, as in `WAVE-LOG`, means that the axis is not linear. Older headers put a frame there.
    let code = kind.get(5..).unwrap_or_default();
    if ["LOG", "TAB", "GRI", "GRA"].contains(&code) || code.contains('2') {
        return None;
    }
    let diagonal = |matrix: &str| value(&format!("{matrix}{n}_"));
    let step = diagonal("CD").or_else(|| Some(value("CDELT")? * diagonal("PC").unwrap_or(1.0)))?;
    let usual = [("FREQ", "Hz"), ("VRAD", "m/s"), ("VOPT", "m/s"), ("VELO", "m/s"), ("WAVE", "m"), ("AWAV", "m")];
    let usual = usual.into_iter().find(|(name, _)| kind.starts_with(name)).map_or("", |(_, unit)| unit);
    Some((step, header.text(&format!("CUNIT{n}")).unwrap_or(usual)))
}

/// World units per pixel, from CD, or from CDELT with PC or CROTA2.
fn matrix(header: &Header) -> Option<[[f64; 2]; 2]> {
    let get = |key: &str| header.number(key);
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

/// How the projection of the axis type `kind` lays the sky out in its plane, wherever its poles are. Its parameters
/// are those of axis number `latitude`.
fn layout(header: &Header, kind: &str, latitude: usize) -> (Option<Cylinder>, Option<Outline>) {
    const RADIAN: f64 = 1f64.to_degrees();
    let parameter = |number: usize, default: f64| header.number(&format!("PV{latitude}_{number}")).unwrap_or(default);
    let cylinder = |parallels| Some(Cylinder { parallels, ..Cylinder::DEGREES });
    let ellipse = |wide, high| Some(Outline::Ellipse([wide, high]));
    match kind.get(5..).unwrap_or_default() {
        "CAR" => (cylinder(Parallels::Even), ellipse(f64::INFINITY, 90.0)),
        "MER" => (cylinder(Parallels::Mercator), None),
        "CEA" if parameter(1, 1.0) > 0.0 => {
            let north = parameter(1, 1.0).recip();
            let cylinder = Cylinder { parallels: Parallels::EqualArea, scale: [1.0, north], ..Cylinder::DEGREES };
            (Some(cylinder), ellipse(f64::INFINITY, RADIAN * north))
        }
        "AIT" | "MOL" => (None, ellipse(2.0 * SQRT_2 * RADIAN, SQRT_2 * RADIAN)),
        "ZEA" => (None, ellipse(2.0 * RADIAN, 2.0 * RADIAN)),
        "ARC" => (None, ellipse(180.0, 180.0)),
        "SIN" => (None, Some(Outline::Orthographic([parameter(1, 0.0), parameter(2, 0.0)]))),
        "SFL" => (None, Some(Outline::Sinusoidal)),
        "GLS" if header.number(&format!("CRVAL{latitude}")).unwrap_or(0.0) == 0.0 => (None, Some(Outline::Sinusoidal)),
        "PAR" => (None, Some(Outline::Parabolic)),
        "HPX" if [parameter(1, 4.0), parameter(2, 3.0)] == [4.0, 3.0] => (None, Some(Outline::Healpix)),
        _ => (None, None),
    }
}

/// A projection whose "pixels" are degrees in the plane of projection.
#[derive(Debug)]
struct Plane(fitskit::Wcs);

impl Projection for Plane {
    fn position(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        self.0
            .pixel_to_world(x, y)
            .map(Into::into)
            .filter(|position: &[f64; 2]| position.iter().all(|angle| angle.is_finite()))
    }
}

/// `None` where the library would ignore a part of the header: a distortion, parameters, another pole, swapped axes.
fn projection(header: &Header, types: [&str; 2], [longitude, latitude]: [f64; 2]) -> Option<Arc<dyn Projection>> {
    let (axis, code) = types[0].split_at_checked(5)?;
    let usual_pole = match code {
        _ if ZENITHAL.contains(&code) => 180.0,
        _ if ALL_SKY.contains(&code) => {
            if latitude >= 0.0 {
                0.0
            } else {
                180.0
            }
        }
        _ => return None,
    };
    let default_pole = if latitude >= 90.0 { 0.0 } else { usual_pole };
    let has_usual_pole = header.number("LONPOLE").unwrap_or(default_pole) == usual_pole
        && (ZENITHAL.contains(&code) || header.number("LATPOLE").is_none_or(|pole| pole > 0.0));
    let is_parameter =
        |key: &str| header.number(key).is_some_and(|value| value != if code == "CEA" { 1.0 } else { 0.0 });
    let has_more = ["PV2_1", "PV2_2"].into_iter().any(is_parameter)
        || ["PLTRAH", "CPDIS1", "CPDIS2"].iter().any(|key| header.has(key));
    if !has_usual_pole || has_more || !(axis == "RA---" || axis.ends_with("LON-")) {
        return None;
    }
    let mut plane = fitskit::Header::new();
    for (axis, name, reference) in [(1, types[0], longitude), (2, types[1], latitude)] {
        plane.set(&format!("CTYPE{axis}"), HeaderValue::String(name.into()), None);
        for (key, value) in [("CRVAL", reference), ("CRPIX", 0.0), ("CDELT", 1.0)] {
            plane.set(&format!("{key}{axis}"), HeaderValue::Float(value), None);
        }
    }
    Some(Arc::new(Plane(plane.wcs().ok()?)))
}
