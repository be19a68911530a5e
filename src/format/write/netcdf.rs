//! Writes NetCDF: the field as `f32`, with the coordinates and attributes that go with it.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use netcdf_reader::{NcAttrValue, NcAttribute, NcDimension, NcFormat, NcSliceInfo, NcType};
use netcdf_writer::{DimensionId, NcFileBuilder, NcWriteFormat, NcWriteOptions, VariableId};

use super::{Job, Plan, raw::stand_in};
use crate::{
    engine::{field::geo::Frame, limits::ensure_memory},
    format::{
        netcdf::{Dataset, Entry, span},
        reader::Native,
        selection::Pick,
    },
};

/// Attributes that describe the field's stored numbers, and would misdescribe the new ones.
const STORAGE: [&str; 9] = [
    "_FillValue",
    "missing_value",
    "scale_factor",
    "add_offset",
    "_Unsigned",
    "valid_range",
    "valid_min",
    "valid_max",
    "actual_range",
];

pub fn plan(job: &mut Job) -> Result<Plan> {
    let layer_bytes = job.selection.shape().bytes();
    let field_bytes = layer_bytes.saturating_mul(job.selection.layers() as u64);
    let mut companion_bytes = 0;
    let mut builder = NcFileBuilder::new();
    let (field, format) = match job.metadata.native.clone() {
        Native::NetCdf(dataset, entry) => {
            let is_hdf5 = matches!(dataset.file.format(), NcFormat::Nc4 | NcFormat::Nc4Classic);
            let copier = Copier {
                builder: &mut builder,
                dataset: &dataset,
                dimensions: HashMap::new(),
                bytes: &mut companion_bytes,
            };
            (copier.copy(&entry, job)?, if is_hdf5 { NcWriteFormat::Nc4 } else { NcWriteFormat::AutoClassic })
        }
        _ => (describe(&mut builder, job)?, NcWriteFormat::AutoClassic),
    };
    // The writer builds the file in memory, and holds this many copies of each variable at its peak.
    let copies = if format == NcWriteFormat::Nc4 { 6 } else { 4 };
    let needed = field_bytes.saturating_add(companion_bytes).saturating_mul(copies);
    let ensure_room = |bytes| ensure_memory(bytes, "building a NetCDF file, unlike .npy, .tif or .fits,");
    ensure_room(needed.saturating_add(layer_bytes))?;
    job.buffered_bytes = needed;
    let nodata = job.nodata().unwrap_or(f32::NAN);
    builder.add_variable_attribute(field, "_FillValue", NcAttrValue::Floats(vec![nodata]))?;
    Ok(Plan::Encoded(Box::new(move |layers, out| {
        // The work has taken memory since the plan. That of the earlier layers comes back as they are copied.
        ensure_room(needed - (field_bytes - layer_bytes))?;
        let mut builder = builder.clone();
        let mut values = Vec::with_capacity(field_bytes as usize / 4);
        for layer in layers {
            values.extend(layer.values().iter().map(|&value| stand_in(value, nodata)));
        }
        builder.write_variable(field, &values)?;
        drop(values);
        builder.write(out, NcWriteOptions { format })?;
        Ok(vec![])
    })))
}

fn chars(text: &str) -> NcAttrValue {
    NcAttrValue::Chars(text.into())
}

/// Defines a field that came from another format.
fn describe(builder: &mut NcFileBuilder, job: &mut Job) -> Result<VariableId> {
    let shape = job.selection.shape();
    let mut dimensions = vec![];
    for (i, dimension) in job.selection.dimensions().iter().enumerate() {
        let is_plain =
            dimension.name.chars().all(|c| c.is_ascii_alphanumeric()) && !["x", "y"].contains(&&*dimension.name);
        let name = if is_plain { dimension.name.clone() } else { format!("dimension{i}") };
        dimensions.push(builder.add_dimension(name, dimension.len as u64)?);
    }
    let affine = job.affine(|affine| affine.is_upright());
    let (names, units, scale) = match job.map().filter(|_| affine.is_some()).map(|grid| &grid.frame) {
        Some(Frame::LonLat) => (["lon", "lat"], Some(["degrees_east", "degrees_north"]), 1.0),
        Some(&Frame::Metres(scale)) => (["x", "y"], Some(["m", "m"]), scale),
        _ => (["x", "y"], None, 1.0),
    };
    for (axis, len) in [(1, shape.rows), (0, shape.cols)] {
        let dimension = builder.add_dimension(names[axis], len as u64)?;
        dimensions.push(dimension);
        let Some(affine) = affine else { continue };
        let centres: Vec<f64> = (0..len).map(|i| affine.at(i as f64 + 0.5, i as f64 + 0.5)[axis] * scale).collect();
        let coordinate = builder.add_variable::<f64>(names[axis], &[dimension])?;
        builder.add_variable_attribute(coordinate, "axis", chars(["X", "Y"][axis]))?;
        units.iter().try_for_each(|units| builder.add_variable_attribute(coordinate, "units", chars(units[axis])))?;
        builder.write_variable(coordinate, &centres)?;
    }
    if affine.is_some() {
        job.lose_coordinate_system();
        if job.metadata.wkt.is_some() {
            job.notices.push(".nc keeps the position, but not the coordinate system of the .prj".into());
        }
    }
    let field = builder.add_variable::<f32>("field", &dimensions)?;
    job.metadata.geo.units.iter().try_for_each(|units| builder.add_variable_attribute(field, "units", chars(units)))?;
    builder.add_attribute("history", chars(&job.command))?;
    Ok(field)
}

/// Copies a field's surroundings from a NetCDF input into the root group.
struct Copier<'a> {
    builder: &'a mut NcFileBuilder,
    dataset: &'a Dataset,
    /// Each dimension by name, with the start and the length of the part that is kept.
    dimensions: HashMap<String, (DimensionId, usize, usize)>,
    /// The size of the variables copied so far.
    bytes: &'a mut u64,
}

fn portable(attributes: &[NcAttribute]) -> impl Iterator<Item = &NcAttribute> {
    let is_internal = |name: &str| name.starts_with("_Netcdf4") || ["_NCProperties", "_nc3_strict"].contains(&name);
    attributes.iter().filter(move |attribute| {
        !is_internal(&attribute.name) && !matches!(attribute.value, NcAttrValue::UserDefined { .. })
    })
}

impl Copier<'_> {
    fn copy(mut self, entry: &Entry, job: &Job) -> Result<VariableId> {
        let (window, dataset, own) = (job.selection.window, self.dataset, &entry.variable.dimensions);
        // One slice keeps its leading dimensions, with length 1, and so its time and level.
        let mut parts: Vec<(usize, usize)> = match &job.selection.pick {
            Pick::One(index) => index.iter().map(|&i| (i, 1)).collect(),
            Pick::All => job.selection.dimensions().iter().map(|dimension| (0, dimension.len)).collect(),
        };
        parts.extend((own.len() > 1).then_some((window.row, window.rows)));
        parts.push((window.col, window.cols));
        let mut dimensions = vec![];
        for (i, (dimension, part)) in own.iter().zip(parts).enumerate() {
            let (id, start, len) = self.dimension(dimension, part, i == 0)?;
            ensure!(
                (start, len) == part,
                "the variable uses the dimension {} twice, so its window must be the same on both",
                dimension.name
            );
            dimensions.push(id);
        }

        let mut wanted: Vec<&Entry> =
            (0..own.len()).filter_map(|i| dataset.coordinate(entry, i)).chain(dataset.referenced(entry)).collect();
        wanted.extend(wanted.iter().flat_map(|companion| dataset.referenced(companion)).collect::<Vec<_>>());
        let mut copied = vec![&entry.variable.name];
        for companion in wanted {
            if !copied.contains(&&companion.variable.name) {
                copied.push(&companion.variable.name);
                self.companion(companion, (window.row, window.col) != (0, 0))?;
            }
        }

        let field = self.builder.add_variable::<f32>(&entry.variable.name, &dimensions)?;
        for NcAttribute { name, value } in
            portable(&entry.variable.attributes).filter(|attribute| !STORAGE.contains(&&*attribute.name))
        {
            self.builder.add_variable_attribute(field, name, value.clone())?;
        }
        let mut history = job.command.clone();
        for NcAttribute { name, value } in portable(dataset.file.global_attributes()?) {
            match name.as_str() {
                "history" => history.extend(value.as_string().map(|earlier| format!("\n{earlier}"))),
                _ => self.builder.add_attribute(name, value.clone())?,
            }
        }
        self.builder.add_attribute("history", chars(&history))?;
        Ok(field)
    }

    /// Defines a dimension when it is first met. A classic file allows only the first to be unlimited.
    fn dimension(
        &mut self,
        dimension: &NcDimension,
        (start, len): (usize, usize),
        is_first: bool,
    ) -> Result<(DimensionId, usize, usize)> {
        let name = &dimension.name;
        if !self.dimensions.contains_key(name) {
            let is_unlimited = dimension.is_unlimited && is_first;
            let id = if is_unlimited {
                self.builder.add_unlimited_dimension(name)
            } else {
                self.builder.add_dimension(name, len as u64)
            };
            self.dimensions.insert(name.clone(), (id?, start, len));
        }
        Ok(self.dimensions[name])
    }

    /// Copies the part of a coordinate, bounds or projection variable that goes with the field.
    fn companion(&mut self, Entry { path, variable }: &Entry, is_shifted: bool) -> Result<()> {
        let parts =
            variable.dimensions.iter().map(|dimension| self.dimension(dimension, (0, dimension.size as usize), false));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        ensure_memory(
            parts.iter().fold(32, |bytes, &(.., len)| bytes.saturating_mul(len as u64)),
            "copying the coordinates",
        )?;
        let size = variable.dtype.size().unwrap_or(8) as u64;
        *self.bytes += parts.iter().fold(size, |bytes, &(.., len)| bytes * len as u64);
        let ids: Vec<DimensionId> = parts.iter().map(|&(id, ..)| id).collect();
        let part = NcSliceInfo { selections: parts.iter().map(|&(_, start, len)| span(start, len)).collect() };
        let (file, builder, name) = (&self.dataset.file, &mut *self.builder, &variable.name);
        macro_rules! copy {
            ($type:ty) => {{
                let values = if ids.is_empty() {
                    file.read_variable::<$type>(path)
                } else {
                    file.read_variable_slice(path, &part)
                };
                let id = builder.add_variable::<$type>(name, &ids)?;
                builder.write_variable(id, &values?.iter().copied().collect::<Vec<$type>>())?;
                id
            }};
        }
        let id = match (&variable.dtype, &parts[..]) {
            (NcType::Byte, _) => copy!(i8),
            (NcType::UByte, _) => copy!(u8),
            (NcType::Short, _) => copy!(i16),
            (NcType::UShort, _) => copy!(u16),
            (NcType::Int, _) => copy!(i32),
            (NcType::UInt, _) => copy!(u32),
            (NcType::Int64, _) => copy!(i64),
            (NcType::UInt64, _) => copy!(u64),
            (NcType::Float, _) => copy!(f32),
            (NcType::Double, _) => copy!(f64),
            (NcType::String, [] | [_]) => {
                let (start, len) = parts.first().map_or((0, 1), |&(_, start, len)| (start, len));
                let labels: Vec<String> =
                    file.read_variable_as_strings(path)?.into_iter().skip(start).take(len).collect();
                let id = builder.add_string_variable(name, &ids)?;
                builder.write_string_variable(id, &labels)?;
                id
            }
            // A projection is often one character, whose value means nothing.
            (NcType::Char, []) => {
                let id = builder.add_char_variable(name, &[])?;
                builder.write_char_variable(id, &[0])?;
                id
            }
            _ => return Ok(()),
        };
        let is_stale = |name: &str| {
            name == "GeoTransform" && is_shifted
                || name == "_FillValue" && matches!(variable.dtype, NcType::Char | NcType::String)
        };
        for NcAttribute { name, value } in portable(&variable.attributes).filter(|attribute| !is_stale(&attribute.name))
        {
            builder.add_variable_attribute(id, name, value.clone())?;
        }
        Ok(())
    }
}
