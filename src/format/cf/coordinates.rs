//! Where a variable's cells lie, by its coordinate variables.

use std::sync::Arc;

use anyhow::Result;

use super::header::{Declaration, Header};
use super::packing::Packing;
use crate::engine::domain::{
    Axis, Frame, Grid, Placement, Positions, float_rounding, metres_per, straighten, unwrap_longitudes,
};
use crate::engine::field::{Shape, Window};
use crate::engine::limits::ensure_memory;
use crate::engine::{Error, ErrorKind};
use crate::format::crs::Crs;
use crate::format::model::{Misorder, Sample};

/// For each cell: its position, and the most that working out the metric from it takes.
const POSITION_BYTES: u64 = 120;

/// What each axis of a map is called.
struct Names {
    axis: Axis,
    /// The first letter of its direction, as in `degrees_east`.
    compass: char,
    letter: &'static str,
    short: &'static str,
    long: &'static str,
}

const X: Names = Names { axis: Axis::X, compass: 'e', letter: "x", short: "lon", long: "longitude" };
const Y: Names = Names { axis: Axis::Y, compass: 'n', letter: "y", short: "lat", long: "latitude" };

fn lower(variable: &Declaration, key: &str) -> String {
    variable.text(key).unwrap_or_default().to_lowercase()
}

/// What follows `degree` in the units, such as `east`; `None` for another unit.
fn after_degrees(variable: &Declaration) -> Option<String> {
    let units = lower(variable, "units");
    let rest = units.strip_prefix("degree").or(units.strip_prefix("deg"))?;
    Some(rest.trim_start_matches(['s', '_', ' ']).into())
}

impl Names {
    /// Whether a coordinate's attributes say that it is this axis.
    fn is_stated_by(&self, coordinate: &Declaration) -> bool {
        let standard_names =
            [self.long.into(), format!("grid_{}", self.long), format!("projection_{}_coordinate", self.letter)];
        after_degrees(coordinate).is_some_and(|rest| rest.starts_with(self.compass))
            || lower(coordinate, "axis") == self.letter
            || standard_names.contains(&lower(coordinate, "standard_name"))
    }

    /// Whether a coordinate is this angle, on the true globe or on a rotated one.
    fn is_angle(&self, coordinate: &Declaration) -> bool {
        let is_named =
            coordinate.name().to_lowercase().trim_start_matches(['r', 'x', 'y', '_']).starts_with(self.short)
                || lower(coordinate, "standard_name").ends_with(self.long);
        match after_degrees(coordinate) {
            Some(rest) => rest.starts_with(self.compass) || rest.is_empty() && is_named,
            None => is_named && coordinate.text("units").is_none(),
        }
    }
}

/// The axis of a map that a dimension is, and whether its coordinate says so, or only its name.
fn map_axis(header: &Header, field: &Declaration, dimension: usize) -> Option<(Axis, bool)> {
    let coordinate = header.coordinate(field, dimension);
    let name = field.dimensions[dimension].name.to_lowercase();
    let stated = [X, Y].into_iter().find(|names| coordinate.is_some_and(|own| names.is_stated_by(own)));
    let named = [X, Y].into_iter().find(|names| [names.letter, names.short, names.long].contains(&&*name));
    // An x or a y may be that of anything, but a coordinate that is called latitude is one.
    let is_angle = |names: &Names| coordinate.is_some_and(|own| names.is_angle(own));
    stated.map(|names| (names.axis, true)).or(named.map(|names| (names.axis, is_angle(&names))))
}

/// The dimensions that are the map's y and x, and whether coordinates say so, or only names. Dimensions that are
/// shorter than `least_len` do not count.
fn find_map(header: &Header, field: &Declaration, least_len: usize) -> Option<([usize; 2], bool)> {
    let dimensions = &field.dimensions;
    let under_positions =
        header.named_by(field, "coordinates").into_iter().filter(|named| X.is_angle(named)).find_map(|named| {
            let [y, x] = <&[_; 2]>::try_from(&named.dimensions[..]).ok()?;
            let [y, x] = [y, x].map(|axis| dimensions.iter().position(|own| own.name == axis.name));
            Some(([y?, x?], true))
        });
    let find = |wanted| {
        (0..dimensions.len()).rev().filter(|&i| dimensions[i].len >= least_len).find_map(|i| {
            map_axis(header, field, i).filter(|&(axis, _)| axis == wanted).map(|(_, is_stated)| (i, is_stated))
        })
    };
    let by_axes = find(Axis::Y).zip(find(Axis::X));
    let by_axes = by_axes.map(|((y, y_is_stated), (x, x_is_stated))| ([y, x], y_is_stated && x_is_stated));
    match (under_positions, by_axes) {
        // Positions show which dimensions are the map, but may themselves be stored as (x, y).
        (Some(([first, second], _)), Some((map, _))) if map == [second, first] => Some((map, true)),
        _ => under_positions.or(by_axes),
    }
}

/// The dimensions that are the map's y and x. One of a single cell counts only where no longer one does.
pub fn map_axes(header: &Header, field: &Declaration) -> Option<[usize; 2]> {
    find_map(header, field, 2).or_else(|| find_map(header, field, 1)).map(|(map, _)| map)
}

/// As [`find_map`], where the map is not the last two dimensions.
fn misplaced_map(header: &Header, field: &Declaration) -> Option<([usize; 2], bool)> {
    find_map(header, field, 2).filter(|([y, x], _)| y.min(x) + 2 < field.rank())
}

pub fn misorder(header: &Header, field: &Declaration) -> Option<Misorder> {
    let (map, is_certain) = misplaced_map(header, field)?;
    let (name, rank) = (|i: usize| field.dimensions[i].name.clone(), field.rank());
    Some(Misorder { last: [rank - 2, rank - 1].map(name), map: map.map(name), is_certain })
}

/// Its dimensions with the map's two moved to the end, where their coordinates show that they are elsewhere.
pub fn with_map_last(header: &Header, field: &Declaration) -> Option<Vec<usize>> {
    let (map, true) = misplaced_map(header, field)? else { return None };
    let mut axes: Vec<usize> = (0..field.rank()).collect();
    axes.sort_by_key(|axis| map.contains(axis));
    Some(axes)
}

/// The coordinate variables of the last two dimensions: that along a row, then that across the rows.
pub fn of_slice<'a>(header: &'a Header, field: &Declaration) -> Option<[&'a Declaration; 2]> {
    let rank = field.rank();
    let axis = |back| header.coordinate(field, rank.checked_sub(back)?).filter(|axis| axis.sample.is_some());
    Some([axis(1)?, axis(2)?])
}

/// The size of the unit of length that both coordinates are in.
pub fn unit(axes: [&Declaration; 2]) -> Option<f64> {
    let [x, y] = axes.map(|axis| metres_per(axis.text("units")?));
    if x == y { x } else { None }
}

/// Whether its units say that it holds longitudes or latitudes.
pub fn is_position(variable: &Declaration) -> bool {
    after_degrees(variable).is_some_and(|rest| ["north", "east", "n", "e"].contains(&rest.as_str()))
}

/// Whether it holds longitudes. By its name alone, `long_wave` would.
pub fn is_longitude(variable: &Declaration) -> bool {
    X.is_angle(variable)
        && (variable.rank() == 1 || after_degrees(variable).is_some() || [X.short, X.long].contains(&variable.name()))
        || ["nav_lon", "glam", "tlong", "ulong", "geolon", "lon_"]
            .iter()
            .any(|start| variable.name().to_lowercase().starts_with(start))
}

pub fn is_latitude(coordinate: &Declaration) -> bool {
    Y.is_angle(coordinate)
}

/// Whether each cell has a longitude of its own, as on a curvilinear grid.
pub fn has_own_positions(header: &Header, field: &Declaration) -> bool {
    header.named_by(field, "coordinates").iter().any(|named| named.rank() > 1 && X.is_angle(named))
}

/// The longitude and the latitude of each cell, where `field` names them or the file has only one such pair.
pub fn positions(header: &Arc<Header>, field: &Declaration, shape: Shape) -> Option<Positions> {
    let map = field.dimensions.last_chunk::<2>()?;
    let transposed = [map[1].clone(), map[0].clone()];
    let find = |names: &Names| {
        let fits = |other: &&Declaration| {
            (other.dimensions.ends_with(map) || other.dimensions.ends_with(&transposed)) && names.is_angle(other)
        };
        // By its name alone, `latent_heat` would be a latitude.
        let is_sure =
            |other: &&Declaration| after_degrees(other).is_some() || [names.short, names.long].contains(&other.name());
        let unnamed: Vec<&Declaration> = header.declarations.iter().filter(fits).filter(is_sure).collect();
        let named = header.named_by(field, "coordinates").into_iter().find(fits);
        let only = if unnamed.len() == 1 { Some(unnamed[0]) } else { None };
        named.or(only).map(|angle| (angle.clone(), !angle.dimensions.ends_with(map)))
    };
    let (angles, header) = ([find(&X)?, find(&Y)?], Arc::clone(header));
    let read = move |window: Window| {
        ensure_memory(POSITION_BYTES * window.shape().cells() as u64, "the longitudes and latitudes")?;
        let [lon, lat] = angles.each_ref().map(|(angle, is_transposed)| {
            let read = if *is_transposed { transposed_degrees } else { degrees };
            read(&header, angle, window)
                .map_err(|error| Error::new(ErrorKind::Io, format!("{}: {error:#}", angle.path)))
        });
        Ok(lon?.into_iter().zip(lat?).map(|(lon, lat)| [lon, lat]).collect())
    };
    Some(Positions { window: shape.whole(), read: Arc::new(read) })
}

/// Longitudes or latitudes, from their first slice if they have several. A fill value gives NaN.
fn degrees(header: &Header, variable: &Declaration, window: Window) -> Result<Vec<f64>> {
    let region: Vec<_> = (2..variable.rank()).map(|_| 0..1).chain([window.row_range(), window.col_range()]).collect();
    let stored = (header.read_values)(variable, &region)?;
    let packing = Packing::of(variable);
    let angle = |value: f64| {
        let degrees = packing.unpack(value);
        if Some(value) == packing.declared_fill || degrees.abs() > 720.0 { f64::NAN } else { degrees }
    };
    Ok(stored.into_iter().map(angle).collect())
}

/// The same where they are stored with a row for each of the field's columns.
fn transposed_degrees(header: &Header, variable: &Declaration, window: Window) -> Result<Vec<f64>> {
    let stored = degrees(header, variable, Window::new(window.col_range(), window.row_range()))?;
    Ok((0..stored.len()).map(|index| stored[index % window.cols * window.rows + index / window.cols]).collect())
}

/// The dimension of `field` that lists cells in no order: stations, or those of an unstructured grid. A track is in the
/// order of its times, and a transect in that of its own coordinate.
pub fn list(header: &Header, field: &Declaration) -> Option<String> {
    let named = header.named_by(field, "coordinates");
    let is_list = |axis: &usize| {
        let dimension = &field.dimensions[*axis];
        let along = || named.iter().filter(|own| own.rank() == 1 && own.dimensions[0].name == dimension.name);
        let has = |names: &Names| along().any(|own| names.is_angle(own) || lower(own, "standard_name") == names.long);
        let coordinate = header.coordinate(field, *axis);
        let is_ordered = coordinate.and_then(|own| own.text("units")).is_some_and(|units| !["", "1"].contains(&units))
            || along().any(|own| lower(own, "units").contains(" since "));
        let is_gathered = coordinate.is_some_and(|own| own.text("compress").is_some());
        dimension.len > 1 && (is_gathered || has(&X) && has(&Y) && !is_ordered)
    };
    (0..field.rank()).find(is_list).map(|axis| field.dimensions[axis].name.clone())
}

pub fn grid(header: &Header, field: &Declaration, shape: Shape, crs: Option<&Crs>) -> Result<Option<Grid>> {
    let Some([along, across]) = of_slice(header, field) else { return Ok(None) };
    let (x, y) = (centres(header, along)?, centres(header, across)?);
    let rank = field.rank();
    let is = |back: usize, wanted| map_axis(header, field, rank - back).is_some_and(|(axis, _)| axis == wanted);
    let counts = counts_cells(along, &x) && counts_cells(across, &y);
    // Bare numbers are map coordinates, unless they only count the cells or something else places those.
    let bare = crs
        .map(Crs::frame)
        .filter(|frame| *frame != Frame::Unnamed)
        .or((!counts && !has_own_positions(header, field)).then_some(Frame::Unnamed));
    let frame = |axes: [&Declaration; 2], is_a_map: bool| frame(axes, crs, if is_a_map { bare.clone() } else { None });

    let grid = Grid {
        shape,
        placement: Placement::Centres { x, y },
        frame: frame([along, across], is(1, Axis::X) && is(2, Axis::Y)),
    };
    if is(1, Axis::Y) && is(2, Axis::X) {
        let frame = frame([across, along], true);
        if !matches!(frame, Frame::Other(_)) {
            return Ok(Some(Grid { frame, ..grid.transposed() }));
        }
    }
    Ok(Some(grid))
}

/// What the coordinates measure. `bare` is the answer if they have no units.
fn frame(axes: [&Declaration; 2], crs: Option<&Crs>, bare: Option<Frame>) -> Frame {
    let [x, y] = axes;
    let is_rotated = crs.map(Crs::frame) == Some(Frame::RotatedPole)
        || lower(x, "standard_name") == "grid_longitude"
        || x.name().eq_ignore_ascii_case("rlon") && after_degrees(x).is_none_or(|rest| rest.is_empty());
    let are_angles = X.is_angle(x) && Y.is_angle(y);
    let are_degrees = after_degrees(x).is_some() && after_degrees(y).is_some();
    let has_no_units = x.text("units").is_none() && y.text("units").is_none();
    match (unit(axes), bare) {
        // GDAL labels grads as degrees, but goes by the system.
        _ if crs.is_some_and(Crs::has_other_angles) => Frame::Unnamed,
        _ if are_angles && is_rotated => Frame::RotatedPole,
        _ if are_angles => Frame::LonLat,
        (Some(metres), _) => Frame::Metres(metres),
        (_, Some(frame @ (Frame::LonLat | Frame::RotatedPole))) if are_degrees => frame,
        (_, Some(frame)) if has_no_units => frame,
        _ => Frame::Other(axes.map(|axis| axis.name().into())),
    }
}

/// Whether a coordinate only numbers the cells, as 0, 1, 2, … does.
fn counts_cells(coordinate: &Declaration, centres: &[f64]) -> bool {
    let is_integer = coordinate.sample.is_some_and(|sample| !sample.is_float());
    let lowest = centres.iter().copied().fold(f64::INFINITY, f64::min);
    (is_integer || [0.0, 0.5, 1.0].contains(&lowest)) && centres.windows(2).all(|pair| (pair[1] - pair[0]).abs() == 1.0)
}

pub fn centres(header: &Header, variable: &Declaration) -> Result<Vec<f64>> {
    let whole = 0..variable.dimensions[0].len;
    ensure_memory((whole.len() as u64).saturating_mul(24), "the coordinates")?;
    let packing = Packing::of(variable);
    let stored = (header.read_values)(variable, &[whole])?;
    let mut centres: Vec<f64> = stored.iter().map(|&value| packing.unpack(value)).collect();
    let rounding = match packing.coding.sample {
        Sample::F32 | Sample::F64 => float_rounding(&stored) * packing.coding.scale.abs(),
        _ if packing.coding.is_packed() => packing.coding.scale.abs(),
        _ => 0.0,
    };
    if X.is_angle(variable) {
        unwrap_longitudes(&mut centres);
    }
    straighten(&mut centres, rounding);
    Ok(centres)
}
