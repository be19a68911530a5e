//! Tells a list of points, one a line, from a raster, and puts the points that scan a grid in their cells.

use anyhow::{Result, bail, ensure};

use super::lattice::{Lattice, Lines};
use crate::engine::domain::{Frame, Geo, Grid};
use crate::engine::field::Shape;
use crate::format::model::Metadata;
use crate::format::storage::zeroed;

/// In lower case, with the names of angles last.
const X_NAMES: [&str; 7] = ["x", "easting", "east", "lon", "long", "lng", "longitude"];
const Y_NAMES: [&str; 5] = ["y", "northing", "north", "lat", "latitude"];
const FIRST_ANGLE: usize = 3;
/// Words that may go with such a name.
const QUALIFIERS: [&str; 10] = ["m", "km", "ft", "deg", "degrees", "dd", "coord", "coordinate", "point", "utm"];
/// Only the first headings are looked at, since a wide table's may run through the alphabet.
const HEADINGS: usize = 5;
/// A table with more columns is a list only if its headings say so.
const MAX_UNNAMED_COLUMNS: usize = 8;
/// The rows from which a pattern in two columns is no longer chance.
const MANY: usize = 12;

pub const AS_TABLE: &str = "--index no reads its columns as a raster";

/// The numbers of a table.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    /// One for each column, or none.
    pub names: &'a [&'a str],
    pub values: &'a [f64],
    pub count: usize,
}

/// The grid that a list of points scans.
pub struct Gridded {
    pub shape: Shape,
    /// Each column that is no coordinate, with its name.
    pub fields: Vec<(String, Vec<f64>)>,
    pub metadata: Metadata,
}

/// The columns that `names` call x and y, and whether they are longitude and latitude.
pub fn named_axes(names: &[&str]) -> Option<([usize; 2], bool)> {
    let find = |known: &[&str]| {
        names.iter().take(HEADINGS).enumerate().find_map(|(column, name)| {
            let name = name.split(['(', '[']).next()?.to_lowercase();
            let mut words = name.split([' ', '_', '-']).filter(|word| !word.is_empty() && !QUALIFIERS.contains(word));
            let word = words.next().filter(|_| words.next().is_none())?;
            Some((column, known.iter().position(|&own| own == word)? >= FIRST_ANGLE))
        })
    };
    let ((x, is_longitude), (y, is_latitude)) = (find(&X_NAMES)?, find(&Y_NAMES)?);
    (names.len() > 2).then_some(([x, y], is_longitude && is_latitude))
}

/// `None` for a table that is no list of points. `line` gives the number of a row's line.
pub fn grid(columns: Columns, line: impl Fn(usize) -> usize) -> Result<Option<Gridded>> {
    let named = named_axes(columns.names);
    if named.is_none() && !(3..=MAX_UNNAMED_COLUMNS).contains(&columns.count) {
        return Ok(None);
    }
    let (axes, are_angles) = named.unwrap_or(([0, 1], false));
    let rows = || columns.values.chunks(columns.count);
    let points: Vec<[f64; 2]> = rows().map(|row| axes.map(|axis| row[axis])).collect();
    if let Some(row) = points.iter().position(|point| !point.iter().all(|value| value.is_finite())) {
        ensure!(named.is_none(), "line {}: the point lacks a coordinate; {AS_TABLE}", line(row));
        return Ok(None);
    }

    let lattice = Lattice::of(&points);
    let (count, [across, down]) = (lattice.distinct, lattice.lines.each_ref().map(Lines::len));
    let cells = across.saturating_mul(down);
    // Points of a grid share their coordinates. Those of a small one can do so only by filling most of it.
    let share_lines = across > 1 && down > 1 && (count >= 2 * across.max(down) || 2 * count > cells);
    let fast_axis = lattice.fast_axis();
    let is_list = match fast_axis {
        _ if named.is_some() => true,
        _ if !share_lines => columns.count == 3 && lie_far_apart(&points),
        Some(_) => {
            count >= MANY || columns.count == 3 && count == points.len() && count > 3 + usize::from(count < cells)
        }
        None => count >= MANY && 10 * count >= 9 * cells,
    };
    if !is_list {
        return Ok(None);
    }
    let list = if named.is_some() { "it is a list of points" } else { "it seems to be a list of points" };
    ensure!(share_lines, "{list} that lie on no grid; grid them first, as gdal_grid does, or {AS_TABLE}");
    ensure!(count == points.len(), "{list}, and line {} repeats an earlier one's place; {AS_TABLE}", line(count));
    let Some(fast_axis) = fast_axis else {
        bail!("{list} that are not in the order of a grid; sort them by y and then x, or {AS_TABLE}");
    };

    // As in GDAL, rows keep the order in which they are listed, and a list by columns has north at the top.
    let runs_south = fast_axis == 1 || points[0][1] > points[count - 1][1];
    let (shape, placement, cell) = lattice.lay_out(runs_south)?;
    let mut fields = vec![];
    for column in (0..columns.count).filter(|column| !axes.contains(column)) {
        let mut values = zeroed(shape.cells() as u64, "the grid of the points")?;
        values.fill(f64::NAN);
        rows().enumerate().for_each(|(point, row)| values[cell(point)] = row[column]);
        let name =
            columns.names.get(column).filter(|name| !name.is_empty() && fields.iter().all(|(own, _)| own != *name));
        fields.push((name.map_or(format!("column{}", column + 1), |&name| name.into()), values));
    }
    let is_on_globe = are_angles && points.iter().all(|[lon, lat]| lon.abs() <= 720.0 && lat.abs() <= 90.0);
    let grid = Grid { shape, placement, frame: if is_on_globe { Frame::LonLat } else { Frame::Unnamed } };
    Ok(Some(Gridded {
        shape,
        fields,
        metadata: Metadata { geo: Geo { grid: Some(grid), ..Geo::default() }, ..Metadata::default() },
    }))
}

/// Whether two columns wander within ranges that are far apart, as eastings and northings do, and no neighbours in a raster.
fn lie_far_apart(points: &[[f64; 2]]) -> bool {
    let column = |axis: usize| points.iter().map(move |point| point[axis]);
    let [[x_low, x_high], [y_low, y_high]] =
        [0, 1].map(|axis| [column(axis).fold(f64::MAX, f64::min), column(axis).fold(f64::MIN, f64::max)]);
    let is_in_order = |axis| column(axis).is_sorted() || column(axis).rev().is_sorted();
    let gap = (y_low - x_high).max(x_low - y_high);
    points.len() >= MANY && !is_in_order(0) && !is_in_order(1) && gap > 2.0 * (x_high - x_low).max(y_high - y_low)
}
