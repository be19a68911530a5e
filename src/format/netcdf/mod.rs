//! NetCDF, classic and 4, read by the CF conventions.

pub mod cf;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use netcdf_reader::{
    NcFile, NcFormat, NcGroup, NcSliceInfo, NcSliceInfoElem, NcType, NcVariable, Storage, StorageBuffer,
};

use super::{
    blob::Blob,
    reader::{Dimension, Metadata, Native, Part, Reader, Variable},
    sample::{Rounding, Sample},
};
use crate::engine::{
    field::{Shape, geo::Geo},
    limits::ensure_memory,
};

const DAMAGED: &str = "the NetCDF file is truncated or damaged";

/// A variable with its path from the root group, such as `forecast/wind`.
#[derive(Clone)]
pub struct Entry {
    pub path: String,
    pub variable: NcVariable,
}

pub struct Dataset {
    pub file: NcFile,
    /// Every variable of every group.
    entries: Vec<Entry>,
}

impl Dataset {
    /// The variable that `name` means to `from`: the nearest in its own group or one above.
    pub fn find(&self, from: &Entry, name: &str) -> Option<&Entry> {
        let groups = from.path.rmatch_indices('/').map(|(end, _)| &from.path[..=end]).chain([""]);
        let mut paths = groups.map(|group| format!("{group}{}", name.trim_start_matches('/')));
        paths.find_map(|path| self.entries.iter().find(|entry| entry.path == path))
    }

    /// The coordinate variable of one of `from`'s dimensions.
    pub fn coordinate(&self, from: &Entry, dimension: usize) -> Option<&Entry> {
        let dimension = &from.variable.dimensions[dimension];
        self.find(from, &dimension.name).filter(|entry| entry.variable.shape() == [dimension.size])
    }

    /// The variables that `from`'s attributes name: coordinates, bounds and the map projection.
    pub fn referenced(&self, from: &Entry) -> Vec<&Entry> {
        let lists = ["coordinates", "bounds", "climatology", "grid_mapping"].map(|key| cf::text(&from.variable, key));
        let names = lists.iter().flatten().flat_map(|list| list.split_whitespace());
        names.filter_map(|name| self.find(from, name.trim_end_matches(':'))).collect()
    }
}

struct NetCdf {
    dataset: Arc<Dataset>,
    /// The entry behind each variable.
    fields: Vec<Entry>,
    variables: Vec<Variable>,
}

/// Gives the decoder our bytes, which may be a pipe's, in place of a memory map that a shrinking file would fault.
struct Bytes(Blob);

impl Storage for Bytes {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_range(&self, offset: u64, len: usize) -> Result<StorageBuffer, hdf5_reader::error::Error> {
        let bytes = self.0.part(offset, len as u64, "its data").and_then(|part| part.head(len));
        Ok(StorageBuffer::from_vec(bytes.map_err(std::io::Error::other)?))
    }
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    blob.ensure_holds(0, hdf5_length(&blob.head(64)?).unwrap_or(0), "its data")?;
    let file = NcFile::from_storage(Arc::new(Bytes(blob.clone()))).context(DAMAGED)?;
    let mut entries = vec![];
    collect(file.root_group().context(DAMAGED)?, "", &mut entries);
    let dataset = Dataset { file, entries };
    if !matches!(dataset.file.format(), NcFormat::Nc4 | NcFormat::Nc4Classic) {
        dataset.entries.iter().try_for_each(|entry| ensure_stored(&dataset, entry, &blob))?;
    }
    let referenced: Vec<&str> =
        dataset.entries.iter().flat_map(|entry| dataset.referenced(entry)).map(|entry| &*entry.path).collect();
    let (mut fields, mut variables) = (vec![], vec![]);
    for entry in &dataset.entries {
        if let Some(mut variable) = describe(entry).with_context(|| format!("the variable {}", entry.path))? {
            variable.is_auxiliary |= referenced.contains(&&*entry.path);
            variable.misorder = cf::misorder(&dataset, entry);
            variables.push(variable);
            fields.push(entry.clone());
        }
    }
    ensure!(!variables.is_empty(), "the NetCDF file holds no array of numbers");
    Ok(Box::new(NetCdf { dataset: Arc::new(dataset), fields, variables }))
}

/// The length that an HDF5 superblock gives its file, which the decoder does not check.
fn hdf5_length(head: &[u8]) -> Option<u64> {
    let (address_bytes, at) = match *head.strip_prefix(b"\x89HDF\r\n\x1a\n")? {
        [0, _, _, _, _, size, ..] => (size, 40),
        [1, _, _, _, _, size, ..] => (size, 44),
        [2 | 3, size, ..] => (size, 28),
        _ => return None,
    };
    (address_bytes == 8).then_some(u64::from_le_bytes(*head.get(at..)?.first_chunk()?))
}

fn collect(group: &NcGroup, prefix: &str, entries: &mut Vec<Entry>) {
    let entry =
        |variable: &NcVariable| Entry { path: format!("{prefix}{}", variable.name), variable: variable.clone() };
    entries.extend(group.variables.iter().map(entry));
    group.groups.iter().for_each(|child| collect(child, &format!("{prefix}{}/", child.name), entries));
}

/// A classic file stores every value, so its header says how long it must be.
fn ensure_stored(dataset: &Dataset, Entry { path, variable }: &Entry, blob: &Blob) -> Result<()> {
    let bytes = |variable: &NcVariable| {
        let lengths = variable.shape().into_iter().skip(usize::from(variable.is_record_var));
        lengths.fold(variable.dtype.size().unwrap_or(1) as u64, u64::saturating_mul)
    };
    let records = if variable.is_record_var { variable.shape()[0] } else { 1 };
    let record_variables =
        dataset.entries.iter().map(|entry| &entry.variable).filter(|variable| variable.is_record_var);
    let record = record_variables.map(bytes).fold(0, u64::saturating_add);
    let len = record.saturating_mul(records.saturating_sub(1)).saturating_add(bytes(variable));
    if records == 0 { Ok(()) } else { blob.ensure_holds(variable.data_offset, len, &format!("the variable {path}")) }
}

fn sample(dtype: &NcType) -> Option<Sample> {
    match dtype {
        NcType::Byte | NcType::Short | NcType::Int | NcType::Int64 => Sample::integer(dtype.size().ok()?, true),
        NcType::UByte | NcType::UShort | NcType::UInt | NcType::UInt64 => Sample::integer(dtype.size().ok()?, false),
        NcType::Float | NcType::Double => Sample::float(dtype.size().ok()?),
        _ => None,
    }
}

/// `None` for text, a scalar, and a variable with no records.
fn describe(Entry { path, variable }: &Entry) -> Result<Option<Variable>> {
    let lengths = variable.shape();
    let (Some(sample), Some(&cols), false) = (sample(&variable.dtype), lengths.last(), lengths.contains(&0)) else {
        return Ok(None);
    };
    let leading = &variable.dimensions[..lengths.len().saturating_sub(2)];
    let shape = Shape::checked(if lengths.len() > 1 { lengths[leading.len()] } else { 1 }, cols)?;
    let coding = cf::Packing::of(variable, sample).coding;
    Ok(Some(Variable {
        is_packed: coding.is_packed(),
        title: cf::text(variable, "long_name").filter(|title| title != path),
        dimensions: leading.iter().map(|dimension| Dimension::new(&dimension.name, dimension.size as usize)).collect(),
        units: cf::text(variable, "units"),
        is_auxiliary: lengths.len() < 2 || ["_bnds", "_bounds"].iter().any(|end| path.ends_with(end)),
        ..Variable::new(path, shape, coding.sample)
    }))
}

pub fn span(start: usize, len: usize) -> NcSliceInfoElem {
    NcSliceInfoElem::Slice { start: start as u64, end: (start + len) as u64, step: 1 }
}

impl Reader for NetCdf {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, Part { variable, index, window, nodata, less }: Part, cells: &mut [f32]) -> Result<Rounding> {
        let Entry { path, variable } = &self.fields[variable];
        let mut packing = cf::Packing::of(variable, sample(&variable.dtype).unwrap_or_default());
        packing.coding = packing.coding.with_nodata(nodata).less(less);
        let (band_rows, mut worst) = ((1usize << 22).div_ceil(window.cols), Rounding::default());
        for (i, cells) in cells.chunks_mut(band_rows * window.cols).enumerate() {
            let rows = (variable.ndim() > 1).then(|| span(window.row + i * band_rows, cells.len() / window.cols));
            let selections =
                index.iter().map(|&i| span(i, 1)).chain(rows).chain([span(window.col, window.cols)]).collect();
            ensure_memory(16 * cells.len() as u64, "decoding the variable")?;
            let stored = self.dataset.file.read_variable_slice_as_f64(path, &NcSliceInfo { selections });
            let stored = stored.with_context(|| {
                format!("the data of {path} is truncated, damaged or packed in a way that is not supported")
            })?;
            ensure!(stored.len() == cells.len(), "{path} has fewer values than its dimensions call for");
            worst = worst.worse(packing.coding.convert(stored.iter().map(|&value| packing.stored(value)), cells)?);
        }
        Ok(worst)
    }

    fn metadata(&self, variable: usize, _index: &[usize]) -> Result<Metadata> {
        let entry = &self.fields[variable];
        let wkt = cf::wkt(&self.dataset, entry);
        let grid = cf::grid(&self.dataset, entry, self.variables[variable].shape, wkt.as_deref())?;
        let nodata = cf::Packing::of(&entry.variable, sample(&entry.variable.dtype).unwrap_or_default()).declared_fill;
        let native = Native::NetCdf(self.dataset.clone(), Box::new(entry.clone()));
        let ground = cf::ground(&self.dataset, entry, wkt.as_deref());
        Ok(Metadata { geo: Geo { grid, ground, ..Geo::default() }, nodata, wkt, native })
    }

    fn streams(&self) -> bool {
        !matches!(self.dataset.file.format(), NcFormat::Nc4 | NcFormat::Nc4Classic)
    }
}
