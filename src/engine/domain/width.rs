//! Widths in physical units, and their size in cells.

use std::fmt;
use std::str::FromStr;

use super::coordinates::{Frame, Grid};
use super::cylinder::{Cylinder, Parallels};
use super::units::FOOT;
use super::{Axis, Geo};
use crate::engine::text::number;

/// Why a width cannot be read or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WidthError {
    #[error(
        "expected a number of cells, or a number with km, m, ft, cm, mm, um, nm, deg, arcmin, arcsec or mas, such as 2 or 5km"
    )]
    Unreadable,
    #[error("a width must be a finite number, 0 or more")]
    OutOfRange,
    #[error("cannot use the width {width}: {cause}; give it in cells")]
    Unusable { width: Width, cause: Mismatch },
}

impl WidthError {
    /// Without the width and the advice.
    pub fn cause(&self) -> String {
        if let Self::Unusable { cause, .. } = self { cause.to_string() } else { self.to_string() }
    }
}

/// Why a grid gives a length or an angle no size in cells.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("the input gives no cell size")]
    NoCellSize,
    #[error("the input's coordinates are not evenly spaced")]
    Uneven,
    #[error("the file names no unit for its coordinates, and they could be degrees")]
    PerhapsDegrees,
    #[error("the cell size is a length, not an angle")]
    CellsAreLengths,
    #[error("the cell size is an angle on the sky, not a length")]
    CellsAreAngles,
    #[error("the axes are {0} and {1}, which give no cell size on a map")]
    NoMap(String, String),
    #[error("the grid's central latitude is {0}°")]
    CentredOnPole(f64),
    #[error(
        "this map's projection distorts distances too much, unless it is first reprojected to longitude and latitude"
    )]
    Distorted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Cells,
    /// A length of so many metres.
    Length(f64),
    /// An angle, of which so many make a degree.
    Angle(f64),
}

/// A length or an angle, such as `2`, `5km` or `3arcsec`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Width {
    pub value: f64,
    pub unit: Unit,
}

/// Every spelling. The first of a unit is printed.
const SUFFIXES: [(&str, Unit); 16] = [
    ("km", Unit::Length(1000.0)),
    ("cm", Unit::Length(1e-2)),
    ("mm", Unit::Length(1e-3)),
    ("um", Unit::Length(1e-6)),
    // The micro sign, and the Greek letter.
    ("\u{b5}m", Unit::Length(1e-6)),
    ("\u{3bc}m", Unit::Length(1e-6)),
    ("nm", Unit::Length(1e-9)),
    ("m", Unit::Length(1.0)),
    ("ft", Unit::Length(FOOT)),
    ("deg", Unit::Angle(1.0)),
    ("degrees", Unit::Angle(1.0)),
    ("degree", Unit::Angle(1.0)),
    ("°", Unit::Angle(1.0)),
    ("arcmin", Unit::Angle(60.0)),
    ("arcsec", Unit::Angle(3600.0)),
    ("mas", Unit::Angle(3_600_000.0)),
];

/// A width as a user gave it. What its unit means depends on the dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenWidth {
    pub value: f64,
    pub unit: String,
}

impl FromStr for GivenWidth {
    type Err = WidthError;

    fn from_str(text: &str) -> Result<Self, WidthError> {
        let number_before = |end: usize| Some((text.get(..end)?.trim().parse::<f64>().ok()?, text[end..].trim()));
        let (value, unit) = (1..=text.len()).rev().find_map(number_before).ok_or(WidthError::Unreadable)?;
        if !(value.is_finite() && value >= 0.0) {
            return Err(WidthError::OutOfRange);
        }
        Ok(Self { value, unit: unit.into() })
    }
}

impl GivenWidth {
    pub fn is_in_cells(&self) -> bool {
        self.value == 0.0 || ["", "slices", "cells", "px"].contains(&self.unit.to_lowercase().as_str())
    }

    /// As a width on a map.
    pub fn on_map(&self) -> Result<Width, WidthError> {
        let named = SUFFIXES.iter().find(|(suffix, _)| *suffix == self.unit.to_lowercase()).map(|&(_, unit)| unit);
        let unit = named.or(self.is_in_cells().then_some(Unit::Cells)).ok_or(WidthError::Unreadable)?;
        Ok(Width { value: self.value, unit })
    }
}

impl From<Width> for GivenWidth {
    fn from(width: Width) -> Self {
        let suffix = SUFFIXES.iter().find(|&&(_, unit)| unit == width.unit);
        Self { value: width.value, unit: suffix.map_or("", |(suffix, _)| suffix).into() }
    }
}

impl fmt::Display for GivenWidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.value, self.unit)
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        GivenWidth::from(*self).fmt(f)
    }
}

enum Measure {
    Metres(f64),
    Degrees(f64),
}

impl Width {
    /// `None` unless it is a length.
    pub fn metres(self) -> Option<f64> {
        if let Unit::Length(metres) = self.unit { Some(self.value * metres) } else { None }
    }

    /// `None` unless it is an angle.
    pub fn degrees(self) -> Option<f64> {
        if let Unit::Angle(per_degree) = self.unit { Some(self.value / per_degree) } else { None }
    }

    /// In metres, or on the sky in degrees.
    pub fn of_distance(distance: f64, is_sky: bool) -> Self {
        if is_sky { Self { value: distance, unit: Unit::Angle(1.0) } } else { Self::of_metres(distance) }
    }

    /// A length in the unit that suits its size.
    pub fn of_metres(metres: f64) -> Self {
        if metres >= 1000.0 {
            Self { value: metres / 1000.0, unit: Unit::Length(1000.0) }
        } else {
            Self { value: metres, unit: Unit::Length(1.0) }
        }
    }

    pub fn of_cells(value: f64) -> Self {
        Self { value, unit: Unit::Cells }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, ..self }
    }

    /// `None` for cells.
    fn measure(self) -> Option<Measure> {
        match self.unit {
            Unit::Cells => None,
            Unit::Length(metres) => Some(Measure::Metres(self.value * metres)),
            Unit::Angle(per_degree) => Some(Measure::Degrees(self.value / per_degree)),
        }
    }
}

impl Geo {
    /// `width` as a true distance: in metres, or on the sky in degrees. `None` for a width on the grid.
    pub fn distance(&self, width: Width) -> Option<f64> {
        if self.is_sky() { width.degrees() } else { width.metres() }
    }

    /// Refuses a distance that would be another one, and in another direction, at each cell.
    pub fn ensure_measures(&self, width: Width) -> Result<(), WidthError> {
        let misleads = self.distance(width).is_some_and(|distance| distance > 0.0) && self.is_distorted();
        if misleads { Err(WidthError::Unusable { width, cause: Mismatch::Distorted }) } else { Ok(()) }
    }

    /// `width` in cells along `axis`, with notices about what the conversion assumed.
    pub fn cells_for(&self, width: Width, axis: Axis) -> Result<(f64, Vec<String>), WidthError> {
        let (Some(measure), true) = (width.measure(), width.value != 0.0) else { return Ok((width.value, vec![])) };
        let cells = || {
            let grid = self.grid.as_ref().ok_or(Mismatch::NoCellSize)?;
            let step = grid.step(axis).ok_or(Mismatch::Uneven)?;
            let (extent, notice) = in_frame(self, grid, measure, axis)?;
            Ok((extent / step, Vec::from_iter(notice)))
        };
        cells().map_err(|cause| WidthError::Unusable { width, cause })
    }
}

/// `measure` in the unit of the grid's coordinates.
fn in_frame(geo: &Geo, grid: &Grid, measure: Measure, axis: Axis) -> Result<(f64, Option<String>), Mismatch> {
    /// Degrees from the centre of a projection of the sky, at which the usual ones stretch by a tenth.
    const WIDE: f64 = 20.0;
    let taken_as = |unit| Some(format!("the file names no unit for its cell size, which is taken to be in {unit}"));
    let degrees = |metres: f64| (metres / geo.ground.mean_radius()).to_degrees();
    let projected = |extent: f64| match geo.cylinder() {
        Some(cylinder) => at_central_latitude(geo, grid, cylinder, extent, axis),
        None => Ok((extent, None)),
    };
    Ok(match (&grid.frame, measure) {
        (Frame::Metres(unit), Measure::Metres(metres)) => projected(metres / unit)?,
        (Frame::Sky(sky), Measure::Degrees(degrees)) if sky.cylinder.is_none() && sky.projection.is_some() => {
            let notice =
                "the width is measured in the plane of the projection, which stretches the sky far from its centre";
            (degrees, grid.corners().iter().any(|[x, y]| x.hypot(*y) > WIDE).then(|| notice.into()))
        }
        (Frame::Sky(_), Measure::Degrees(degrees)) => projected(degrees)?,
        (Frame::LonLat | Frame::RotatedPole, Measure::Degrees(degrees)) => (degrees, None),
        (Frame::LonLat | Frame::RotatedPole, Measure::Metres(metres)) => projected(degrees(metres))?,
        (Frame::Unnamed, Measure::Degrees(degrees)) if fits_the_globe(grid) => (degrees, taken_as("degrees")),
        (Frame::Unnamed, Measure::Metres(_)) if fits_the_globe(grid) && grid.step(axis) < Some(1.0) => {
            return Err(Mismatch::PerhapsDegrees);
        }
        (Frame::Unnamed, Measure::Metres(metres)) => (metres, taken_as("metres")),
        (Frame::Metres(_) | Frame::Unnamed, Measure::Degrees(_)) => return Err(Mismatch::CellsAreLengths),
        (Frame::Sky(_), Measure::Metres(_)) => return Err(Mismatch::CellsAreAngles),
        (Frame::Other([x, y]), _) => return Err(Mismatch::NoMap(x.clone(), y.clone())),
    })
}

fn fits_the_globe(grid: &Grid) -> bool {
    grid.corners().iter().all(|[x, y]| x.abs() <= 360.0 && y.abs() <= 90.0)
}

/// What spans a true distance of `extent` along `axis` at the central latitude. Elsewhere it spans another.
fn at_central_latitude(
    geo: &Geo,
    grid: &Grid,
    cylinder: Cylinder,
    extent: f64,
    axis: Axis,
) -> Result<(f64, Option<String>), Mismatch> {
    let [[_, first], .., [_, last]] = grid.corners();
    let (centre, [east, north]) = (first.midpoint(last), grid.heading(axis));
    let shrink = |y: f64| (east * cylinder.shrink(y)[0]).hypot(north * cylinder.shrink(y)[1]);
    if east == 0.0 && cylinder.parallels == Parallels::Even {
        return Ok((extent, None));
    }
    // Rounded, so that the equator prints as 0.
    let latitude = |y: f64| (cylinder.angles([0.0, y])[1].to_degrees() * 1e6).round() / 1e6;
    if latitude(centre).abs() >= 90.0 {
        return Err(Mismatch::CentredOnPole(latitude(centre)));
    }
    let end = |y: f64| format!("{:+.1} % at {}°", 100.0 * (shrink(y) / shrink(centre) - 1.0), number(latitude(y), 4));
    let notice = format!(
        "the {} width is converted at the central latitude, {}°; at the grid's ends it is off by {} and {}",
        if axis == grid.eastward() { "east-west" } else { "north-south" },
        number(latitude(centre), 4),
        end(first),
        end(last)
    );
    Ok((extent / shrink(centre), (!geo.has_one_scale()).then_some(notice)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::domain::coordinates::tests::geo;
    use crate::engine::domain::{Affine, Placement};
    use crate::engine::field::Shape;

    fn read(text: &str) -> Result<Width, WidthError> {
        text.parse::<GivenWidth>()?.on_map()
    }

    fn cells(geo: &Geo, width: &str, axis: Axis) -> Result<(f64, Vec<String>), WidthError> {
        geo.cells_for(read(width)?, axis)
    }

    #[test]
    fn widths_print_as_they_parse() {
        for text in ["2", "0.5deg", "5km", "30m", "3mm", "0.4um", "5nm", "3arcsec", "1.5arcmin", "20ft", "40mas"] {
            assert_eq!(read(text).unwrap().to_string(), text);
        }
        assert!(["", "km", "-1", "nan", "inf", "5 miles", "3pm"].iter().all(|text| read(text).is_err()));
    }

    #[test]
    fn a_degree_of_longitude_is_half_as_long_at_sixty_north() {
        let affine = Affine::upright([0.0, 70.5], 1.0, -1.0);
        let north = geo(Shape::new(21, 5), Placement::Affine(affine), Frame::LonLat);
        let (x, notices) = cells(&north, "111.195km", Axis::X).unwrap();
        assert!((x - 2.0).abs() < 1e-5, "{x}");
        assert!(notices[0].contains("-31.6 % at 70° and +28.6 % at 50°"), "{notices:?}");
        assert!((cells(&north, "111.195km", Axis::Y).unwrap().0 - 1.0).abs() < 1e-5);
        assert_eq!(cells(&north, "90arcmin", Axis::X).unwrap(), (1.5, vec![]));
        assert_eq!(cells(&north, "7200000mas", Axis::X).unwrap(), (2.0, vec![]));
    }

    #[test]
    fn the_equator_prints_as_zero() {
        let centres = Placement::Centres { x: vec![0.0, 1.0], y: vec![-0.1 - 0.2, 0.3] };
        let (_, notices) = cells(&geo(Shape::new(2, 2), centres, Frame::LonLat), "1km", Axis::X).unwrap();
        assert!(notices[0].contains("latitude, 0°"), "{notices:?}");
    }

    #[test]
    fn a_unit_needs_a_cell_size_of_its_kind() {
        let feet = Placement::Affine(Affine::upright([0.0, 0.0], 10.0, -10.0));
        let map = geo(Shape::new(3, 3), feet, Frame::Metres(0.3048));
        assert!((cells(&map, "6.096m", Axis::Y).unwrap().0 - 2.0).abs() < 1e-12);
        assert!((cells(&map, "30ft", Axis::X).unwrap().0 - 3.0).abs() < 1e-12);
        assert!(cells(&map, "1deg", Axis::X).unwrap_err().to_string().contains("not an angle"));
        assert!(cells(&Geo::default(), "1km", Axis::X).unwrap_err().to_string().contains("no cell size"));
    }
}
