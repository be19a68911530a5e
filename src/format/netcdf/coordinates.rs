//! Where a variable's cells lie, by its coordinate variables.

use std::{ops::Range, sync::Arc};

use anyhow::{Context, Result, ensure};
use netcdf_reader::{NcSliceInfo, NcVariable};

use super::{
    attributes::text,
    file::{DAMAGED, Entry, File, sample, span},
    packing::Packing,
};
use crate::{
    engine::{
        Error, ErrorKind,
        domain::{
            Axis, Frame, Grid, Placement, Positions, Spacing, float_rounding, metres_per, straighten, unwrap_longitudes,
        },
        field::{Shape, Window},
        limits::ensure_memory,
    },
    format::{
        crs::Crs,
        model::{Misorder, Sample},
    },
};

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

fn lower(variable: &NcVariable, key: &str) -> String {
    text(variable, key).unwrap_or_default().to_lowercase()
}

/// What follows `degree` in the units, such as `east`; `None` for another unit.
fn after_degrees(variable: &NcVariable) -> Option<String> {
    let units = lower(variable, "units");
    let rest = units.strip_prefix("degree").or(units.strip_prefix("deg"))?;
    Some(rest.trim_start_matches(['s', '_', ' ']).into())
}

impl Names {
    /// Whether a coordinate's attributes say that it is this axis.
    fn is_stated_by(&self, coordinate: &NcVariable) -> bool {
        let standard_names =
            [self.long.into(), format!("grid_{}", self.long), format!("projection_{}_coordinate", self.letter)];
        after_degrees(coordinate).is_some_and(|rest| rest.starts_with(self.compass))
            || lower(coordinate, "axis") == self.letter
            || standard_names.contains(&lower(coordinate, "standard_name"))
    }

    /// Whether a coordinate is this angle, on the true globe or on a rotated one.
    fn is_angle(&self, coordinate: &NcVariable) -> bool {
        let is_named = coordinate.name.to_lowercase().trim_start_matches(['r', 'x', 'y', '_']).starts_with(self.short)
            || lower(coordinate, "standard_name").ends_with(self.long);
        match after_degrees(coordinate) {
            Some(rest) => rest.starts_with(self.compass) || rest.is_empty() && is_named,
            None => is_named && text(coordinate, "units").is_none(),
        }
    }
}

/// The axis of a map that a dimension is, and whether its coordinate says so, or only its name.
fn map_axis(file: &File, entry: &Entry, dimension: usize) -> Option<(Axis, bool)> {
    let coordinate = file.coordinate(entry, dimension);
    let name = entry.variable.dimensions[dimension].name.to_lowercase();
    let stated = [X, Y].into_iter().find(|names| coordinate.is_some_and(|own| names.is_stated_by(&own.variable)));
    let named = [X, Y].into_iter().find(|names| [names.letter, names.short, names.long].contains(&&*name));
    // An x or a y may be that of anything, but a coordinate that is called latitude is one.
    let is_angle = |names: &Names| coordinate.is_some_and(|own| names.is_angle(&own.variable));
    stated.map(|names| (names.axis, true)).or(named.map(|names| (names.axis, is_angle(&names))))
}

/// The dimensions that are the map's y and x, and whether coordinates say so, or only names. Dimensions that are
/// shorter than `least_len` do not count.
pub fn find_map(file: &File, entry: &Entry, least_len: u64) -> Option<([usize; 2], bool)> {
    let dimensions = &entry.variable.dimensions;
    let under_positions = file.named_by(entry, "coordinates").into_iter().find_map(|named| {
        let [y, x] =
            <&[_; 2]>::try_from(&named.variable.dimensions[..]).ok().filter(|_| X.is_angle(&named.variable))?;
        let [y, x] = [y, x].map(|axis| dimensions.iter().position(|own| own.name == axis.name));
        Some(([y?, x?], true))
    });
    let find = |wanted| {
        (0..dimensions.len()).rev().filter(|&i| dimensions[i].size >= least_len).find_map(|i| {
            map_axis(file, entry, i).filter(|&(axis, _)| axis == wanted).map(|(_, is_stated)| (i, is_stated))
        })
    };
    under_positions.or_else(|| {
        let ((y, y_is_stated), (x, x_is_stated)) = (find(Axis::Y)?, find(Axis::X)?);
        Some(([y, x], y_is_stated && x_is_stated))
    })
}

/// The same, where they are not the last two.
fn misplaced_map(file: &File, entry: &Entry) -> Option<([usize; 2], bool)> {
    find_map(file, entry, 2).filter(|([y, x], _)| y.min(x) + 2 < entry.variable.ndim())
}

pub fn misorder(file: &File, entry: &Entry) -> Option<Misorder> {
    let (map, is_certain) = misplaced_map(file, entry)?;
    let (name, rank) = (|i: usize| entry.variable.dimensions[i].name.clone(), entry.variable.ndim());
    Some(Misorder { last: [rank - 2, rank - 1].map(name), map: map.map(name), is_certain })
}

/// Its dimensions with the map's two moved to the end, where their coordinates show that they are elsewhere.
pub fn with_map_last(file: &File, entry: &Entry) -> Option<Vec<usize>> {
    let (map, true) = misplaced_map(file, entry)? else { return None };
    let mut axes: Vec<usize> = (0..entry.variable.ndim()).collect();
    axes.sort_by_key(|axis| map.contains(axis));
    Some(axes)
}

/// The coordinate variables of the last two dimensions: that along a row, then that across the rows.
pub fn of_slice<'a>(file: &'a File, entry: &Entry) -> Option<[&'a Entry; 2]> {
    let rank = entry.variable.ndim();
    let axis =
        |back| file.coordinate(entry, rank.checked_sub(back)?).filter(|axis| sample(&axis.variable.dtype).is_some());
    Some([axis(1)?, axis(2)?])
}

/// The size of the unit of length that both coordinates are in.
pub fn unit(axes: [&Entry; 2]) -> Option<f64> {
    let [x, y] = axes.map(|axis| metres_per(&text(&axis.variable, "units")?));
    x.filter(|_| x == y)
}

/// Whether its units say that it holds longitudes or latitudes.
pub fn is_position(variable: &NcVariable) -> bool {
    after_degrees(variable).is_some_and(|rest| ["north", "east", "n", "e"].contains(&rest.as_str()))
}

/// Whether each cell has a longitude of its own, as on a curvilinear grid.
pub fn has_own_positions(file: &File, entry: &Entry) -> bool {
    file.named_by(entry, "coordinates").iter().any(|named| named.variable.ndim() > 1 && X.is_angle(&named.variable))
}

/// The longitude and the latitude of each cell, where `entry` names them or the file has only one such pair.
pub fn positions(file: &Arc<File>, entry: &Entry, shape: Shape) -> Option<Positions> {
    let map =
        |entry: &Entry| Some(entry.variable.dimensions.last_chunk::<2>()?.each_ref().map(|d| (d.name.clone(), d.size)));
    let find = |names: &Names| {
        let fits = |other: &&Entry| map(other).is_some() && map(other) == map(entry) && names.is_angle(&other.variable);
        // By its name alone, `latent_heat` would be a latitude.
        let is_sure = |other: &&Entry| {
            after_degrees(&other.variable).is_some() || [names.short, names.long].contains(&&*other.variable.name)
        };
        let unnamed: Vec<&Entry> = file.entries.iter().filter(fits).filter(is_sure).collect();
        let named = file.named_by(entry, "coordinates").into_iter().find(fits);
        named.or(unnamed.first().copied().filter(|_| unnamed.len() == 1)).cloned()
    };
    let (angles, file) = ([find(&X)?, find(&Y)?], Arc::clone(file));
    let read = move |window: Window| {
        ensure_memory(POSITION_BYTES * window.shape().cells() as u64, "the longitudes and latitudes")?;
        let [lon, lat] = angles.each_ref().map(|angle| {
            degrees(&file, angle, window)
                .map_err(|error| Error::new(ErrorKind::Io, format!("{}: {error:#}", angle.path)))
        });
        Ok(lon?.into_iter().zip(lat?).map(|(lon, lat)| [lon, lat]).collect())
    };
    Some(Positions { window: shape.whole(), read: Arc::new(read) })
}

/// Of the first slice, where they have several. A fill value gives NaN.
fn degrees(file: &File, Entry { path, variable }: &Entry, window: Window) -> Result<Vec<f64>> {
    let leading = (2..variable.ndim()).map(|_| span(0, 1));
    let selections = leading.chain([span(window.row, window.rows), span(window.col, window.cols)]).collect();
    let stored = file.decoder.read_variable_slice_as_f64(path, &NcSliceInfo { selections }).context(DAMAGED)?;
    ensure!(stored.len() == window.shape().cells(), DAMAGED);
    let packing = Packing::of(variable);
    let angle = |value: f64| {
        let degrees = packing.stored(value) * packing.coding.scale + packing.coding.offset;
        if Some(value) == packing.declared_fill || degrees.abs() > 720.0 { f64::NAN } else { degrees }
    };
    Ok(stored.into_iter().map(angle).collect())
}

pub fn grid(file: &File, entry: &Entry, shape: Shape, crs: Option<&Crs>) -> Result<Option<Grid>> {
    let Some([along, across]) = of_slice(file, entry) else { return Ok(None) };
    let (x, y) = (centres(file, along)?, centres(file, across)?);
    let rank = entry.variable.ndim();
    let is = |back: usize, wanted| map_axis(file, entry, rank - back).is_some_and(|(axis, _)| axis == wanted);
    let counts = counts_cells(along, &x) && counts_cells(across, &y);
    // Bare numbers are map coordinates, unless they only count the cells or something else places those.
    let bare = crs
        .map(Crs::frame)
        .filter(|frame| *frame != Frame::Unnamed)
        .or((!counts && !has_own_positions(file, entry)).then_some(Frame::Unnamed));
    let frame = |axes: [&Entry; 2], is_a_map: bool| frame(axes, crs, bare.clone().filter(|_| is_a_map));

    let grid = Grid {
        shape,
        placement: Placement::Centres { x, y },
        frame: frame([along, across], is(1, Axis::X) && is(2, Axis::Y)),
    };
    if is(1, Axis::Y) && is(2, Axis::X) {
        let frame = frame([across, along], true);
        if let Some(transposed) = grid.transposed().filter(|_| !matches!(frame, Frame::Other(_))) {
            return Ok(Some(Grid { frame, ..transposed }));
        }
    }
    Ok(Some(grid))
}

/// `bare` is what coordinates without units would measure.
fn frame(axes: [&Entry; 2], crs: Option<&Crs>, bare: Option<Frame>) -> Frame {
    let [x, y] = axes.map(|axis| &axis.variable);
    let is_rotated = match crs.map(Crs::frame) {
        Some(Frame::RotatedPole) => true,
        _ => {
            lower(x, "standard_name") == "grid_longitude"
                || x.name.eq_ignore_ascii_case("rlon") && after_degrees(x).is_none_or(|rest| rest.is_empty())
        }
    };
    let are_degrees = after_degrees(x).is_some() && after_degrees(y).is_some();
    let has_no_units = text(x, "units").is_none() && text(y, "units").is_none();
    match (unit(axes), bare) {
        // GDAL labels grads as degrees, but goes by the system.
        _ if crs.is_some_and(Crs::has_other_angles) => Frame::Unnamed,
        _ if X.is_angle(x) && Y.is_angle(y) => {
            if is_rotated {
                Frame::RotatedPole
            } else {
                Frame::LonLat
            }
        }
        (Some(metres), _) => Frame::Metres(metres),
        (_, Some(frame @ (Frame::LonLat | Frame::RotatedPole))) if are_degrees => frame,
        (_, Some(frame)) if has_no_units => frame,
        _ => Frame::Other([x, y].map(|axis| axis.name.clone())),
    }
}

/// 0, 1, 2, … and the like.
fn counts_cells(coordinate: &Entry, centres: &[f64]) -> bool {
    let is_integer = sample(&coordinate.variable.dtype).is_some_and(|sample| !sample.is_float());
    let lowest = centres.iter().copied().fold(f64::INFINITY, f64::min);
    (is_integer || [0.0, 0.5, 1.0].contains(&lowest)) && centres.windows(2).all(|pair| (pair[1] - pair[0]).abs() == 1.0)
}

fn centres(file: &File, Entry { path, variable }: &Entry) -> Result<Vec<f64>> {
    ensure_memory(variable.shape()[0].saturating_mul(24), "the coordinates")?;
    let packing = Packing::of(variable);
    let (scale, offset) = (packing.coding.scale, packing.coding.offset);
    let stored = file.decoder.read_variable_as_f64(path).context(DAMAGED)?;
    ensure!(stored.len() as u64 == variable.shape()[0], DAMAGED);
    let mut centres: Vec<f64> = stored.iter().map(|&value| packing.stored(value) * scale + offset).collect();
    let rounding = match packing.coding.sample {
        Sample::F32 | Sample::F64 => float_rounding(&Vec::from_iter(stored.iter().copied())) * scale.abs(),
        _ => {
            if packing.coding.is_packed() {
                scale.abs()
            } else {
                0.0
            }
        }
    };
    if X.is_angle(variable) {
        unwrap_longitudes(&mut centres);
    }
    straighten(&mut centres, rounding);
    Ok(centres)
}

/// Of a coordinate variable's values at `indices`. A time's unit is what comes before its `since`.
pub fn spacing(file: &File, coordinate: &Entry, indices: Range<usize>) -> Option<Spacing> {
    let centres = centres(file, coordinate).ok()?;
    let centres = centres.get(indices)?;
    let largest = centres.iter().fold(0.0, |largest: f64, centre| largest.max(centre.abs()));
    let rounding =
        if sample(&coordinate.variable.dtype)? == Sample::F32 { largest * f64::from(f32::EPSILON) } else { 0.0 };
    let units = text(&coordinate.variable, "units").unwrap_or_default();
    Spacing::of(centres, rounding, units.split(" since ").next()?)
}
