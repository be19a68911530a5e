//! The CF conventions: missing values, packing and coordinates.

use anyhow::{Context, Result};
use netcdf_reader::{NcAttrValue, NcType, NcVariable};
use netcdf_writer::{
    NC_FILL_DOUBLE, NC_FILL_INT, NC_FILL_INT64, NC_FILL_SHORT, NC_FILL_UINT, NC_FILL_UINT64, NC_FILL_USHORT,
};

use super::{DAMAGED, Dataset, Entry, sample};
use crate::{
    engine::{
        field::{
            Shape,
            geo::{Axis, Frame, Grid, Ground, Placement, Stretch},
        },
        limits::ensure_memory,
    },
    format::{
        reader::Misorder,
        sample::{Coding, Sample},
        wkt,
    },
};

pub fn text(variable: &NcVariable, key: &str) -> Option<String> {
    let text = variable.attribute(key)?.value.as_string()?;
    Some(text.trim_matches(['\0', ' ']).to_string()).filter(|text| !text.is_empty())
}

/// Some writers store these as text.
fn numbers(variable: &NcVariable, key: &str) -> Vec<f64> {
    let from_text = || Some(vec![text(variable, key)?.trim_end_matches('f').parse().ok()?]);
    variable.attribute(key).and_then(|attribute| attribute.value.as_f64_vec().or_else(from_text)).unwrap_or_default()
}

/// How a variable's stored numbers become values.
pub struct Packing {
    pub coding: Coding,
    /// `_FillValue`, or else `missing_value`.
    pub declared_fill: Option<f64>,
    /// What to add to a negative number of a signed type that `_Unsigned` overrules.
    wrap: f64,
}

impl Packing {
    pub fn of(variable: &NcVariable, declared: Sample) -> Self {
        let is_unsigned =
            !declared.is_float() && text(variable, "_Unsigned").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        let unsigned = Sample::integer(declared.bytes(), false).filter(|_| is_unsigned);
        let wrap = unsigned.map_or(0.0, |sample| 256f64.powi(sample.bytes() as i32));
        let mut packing = Self { coding: Coding::native(unsigned.unwrap_or(declared)), declared_fill: None, wrap };
        let first = |key| numbers(variable, key).first().copied();
        let (scale, offset) = (first("scale_factor").unwrap_or(1.0), first("add_offset").unwrap_or(0.0));

        let fills = [numbers(variable, "_FillValue"), numbers(variable, "missing_value")].concat();
        let default = default_fill(&variable.dtype).filter(|_| variable.attribute("_FillValue").is_none());
        let nodata: Vec<f64> = fills.iter().copied().chain(default).map(|value| packing.stored(value)).collect();
        let bound = |key: &str, place: usize| {
            let value = *numbers(variable, key).get(place)?;
            // On packed integers, a bound of a float type is in unpacked units, which CF forbids and netCDF4 ignores.
            let is_float = matches!(variable.attribute(key)?.value, NcAttrValue::Floats(_) | NcAttrValue::Doubles(_));
            let is_unpacked = is_float && !declared.is_float() && (scale, offset) != (1.0, 0.0);
            (!is_unpacked && !value.is_nan()).then(|| packing.stored(value))
        };
        let low = bound("valid_range", 0).or(bound("valid_min", 0)).unwrap_or(f64::MIN);
        let high = bound("valid_range", 1).or(bound("valid_max", 0)).unwrap_or(f64::MAX);

        packing.declared_fill = nodata.first().copied().filter(|_| !fills.is_empty());
        packing.coding = packing.coding.with_nodata(nodata);
        (packing.coding.scale, packing.coding.offset, packing.coding.valid) = (scale, offset, [low, high]);
        packing
    }

    pub fn stored(&self, value: f64) -> f64 {
        if value < 0.0 { value + self.wrap } else { value }
    }
}

/// What the library leaves in cells that were never written. Bytes have no value to spare.
fn default_fill(dtype: &NcType) -> Option<f64> {
    Some(match dtype {
        NcType::Short => NC_FILL_SHORT.into(),
        NcType::UShort => NC_FILL_USHORT.into(),
        NcType::Int => NC_FILL_INT.into(),
        NcType::UInt => NC_FILL_UINT.into(),
        NcType::Int64 => NC_FILL_INT64 as f64,
        NcType::UInt64 => NC_FILL_UINT64 as f64,
        NcType::Float | NcType::Double => NC_FILL_DOUBLE,
        _ => return None,
    })
}

pub fn wkt(dataset: &Dataset, entry: &Entry) -> Option<String> {
    let holders = dataset.referenced(entry);
    holders
        .iter()
        .find_map(|holder| text(&holder.variable, "crs_wkt").or_else(|| text(&holder.variable, "spatial_ref")))
}

/// From the well-known text, or else the grid mapping's own attributes.
pub fn ground(dataset: &Dataset, entry: &Entry, wkt: Option<&str>) -> Ground {
    let holders = dataset.referenced(entry);
    let number = |key| holders.iter().find_map(|holder| numbers(&holder.variable, key).first().copied());
    let method = holders.iter().find_map(|holder| text(&holder.variable, "grid_mapping_name"));
    wkt.map(wkt::ground).unwrap_or(Ground {
        // Some files give it in km, against the conventions.
        radius: number("earth_radius").or(number("semi_major_axis")).filter(|&metres| metres > 1e4),
        stretch: method.as_deref().map_or(Stretch::Slight, wkt::stretch),
    })
}

/// The axis of a map that a dimension is, and whether its coordinate says so, or only its name.
fn map_axis(dataset: &Dataset, entry: &Entry, dimension: usize) -> Option<(Axis, bool)> {
    let coordinate = dataset.coordinate(entry, dimension);
    let attribute = |key| coordinate.and_then(|own| text(&own.variable, key)).unwrap_or_default().to_lowercase();
    let (units, name) = (attribute("units"), entry.variable.dimensions[dimension].name.to_lowercase());
    let compass = units.strip_prefix("degree").unwrap_or_default().trim_start_matches(['s', '_', ' ']);
    let axes = [(Axis::X, 'e', ["x", "lon", "longitude"]), (Axis::Y, 'n', ["y", "lat", "latitude"])];
    let stated = axes.iter().find(|(_, direction, [letter, _, long])| {
        compass.starts_with(*direction)
            || attribute("axis") == *letter
            || [long.to_string(), format!("projection_{letter}_coordinate")].contains(&attribute("standard_name"))
    });
    let named = axes.iter().find(|(.., names)| names.contains(&&*name));
    stated.or(named).map(|&(axis, ..)| (axis, stated.is_some()))
}

pub fn misorder(dataset: &Dataset, entry: &Entry) -> Option<Misorder> {
    let dimensions = &entry.variable.dimensions;
    let rows = dimensions.len().checked_sub(2)?;
    let find = |wanted| {
        (0..dimensions.len()).rev().filter(|&i| dimensions[i].size > 1).find_map(|i| {
            map_axis(dataset, entry, i).filter(|&(axis, _)| axis == wanted).map(|(_, is_stated)| (i, is_stated))
        })
    };
    let ((y, y_is_stated), (x, x_is_stated)) = (find(Axis::Y)?, find(Axis::X)?);
    let name = |i: usize| dimensions[i].name.clone();
    let is_certain = y_is_stated && x_is_stated;
    (y.min(x) < rows).then(|| Misorder { last: [rows, rows + 1].map(name), map: [y, x].map(name), is_certain })
}

/// From the coordinate variables of the last two dimensions.
pub fn grid(dataset: &Dataset, entry: &Entry, shape: Shape, wkt: Option<&str>) -> Result<Option<Grid>> {
    let rank = entry.variable.ndim();
    let axis =
        |back| dataset.coordinate(entry, rank.checked_sub(back)?).filter(|axis| sample(&axis.variable.dtype).is_some());
    let (Some(x), Some(y)) = (axis(1), axis(2)) else { return Ok(None) };
    let placement = Placement::Centres { x: centres(dataset, x)?, y: centres(dataset, y)? };
    let grid = Grid { shape, placement, frame: frame([&x.variable, &y.variable], wkt) };
    let is = |back: usize, wanted| map_axis(dataset, entry, rank - back).is_some_and(|(axis, _)| axis == wanted);
    if is(1, Axis::Y) && is(2, Axis::X) {
        let frame = frame([&y.variable, &x.variable], wkt);
        if let Some(transposed) = grid.transposed().filter(|_| !matches!(frame, Frame::Other(_))) {
            return Ok(Some(Grid { frame, ..transposed }));
        }
    }
    Ok(Some(grid))
}

fn centres(dataset: &Dataset, Entry { path, variable }: &Entry) -> Result<Vec<f64>> {
    ensure_memory(variable.shape()[0] * 24, "the coordinates")?;
    let Coding { scale, offset, .. } = Packing::of(variable, sample(&variable.dtype).unwrap_or_default()).coding;
    let stored = dataset.file.read_variable_as_f64(path).context(DAMAGED)?;
    anyhow::ensure!(stored.len() as u64 == variable.shape()[0], DAMAGED);
    Ok(stored.iter().map(|value| value * scale + offset).collect())
}

fn frame(axes: [&NcVariable; 2], wkt: Option<&str>) -> Frame {
    let units = axes.map(|axis| text(axis, "units").unwrap_or_default().to_lowercase());
    let names = axes.map(|axis| axis.name.to_lowercase());
    let is = |i: usize, short: &str, direction: char| {
        let compass = units[i].strip_prefix("degree").map(|rest| rest.trim_start_matches(['s', '_', ' ']));
        let is_named = names[i].trim_start_matches(['r', 'x', 'y', '_']).starts_with(short);
        compass.is_some_and(|compass| compass.starts_with(direction))
            || is_named && (compass == Some("") || units[i].is_empty())
    };
    match units.each_ref().map(|unit| wkt::metres_per(unit)) {
        _ if is(0, "lon", 'e') && is(1, "lat", 'n') => Frame::LonLat,
        [Some(x), Some(y)] if x == y => Frame::Metres(x),
        _ if names == ["x", "y"] && units.iter().all(String::is_empty) => wkt.map_or(Frame::Unnamed, wkt::frame),
        _ => Frame::Other(axes.map(|axis| axis.name.clone())),
    }
}
