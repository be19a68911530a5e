//! Writes an outline as NetCDF-4: an HDF5 file in which each dimension is a dimension scale.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use netcdf_reader::{NcAttrValue, NcAttribute, NcType};
use rayon::prelude::*;
use rust_hdf5::{DatatypeMessage, FilterPipeline, H5Dataset, H5File, H5Group, H5Type, VarLenUnicode};

use super::file::Stored;
use super::hdf5_chunks::Chunk;
use super::outline::{Array, Content, Outline, SizedDimension, split};
use super::own_types::{self, OwnTypes};
use super::values::{read_strings, with_number_type};
use crate::format::model::Region;
use crate::format::storage::{guarded, pieces_at_once};

/// How netCDF-C marks the scale of a dimension that has no coordinate variable. Its length follows.
const NO_VARIABLE: &str = "This is a netCDF dimension but not a netCDF variable.";

/// A file whose variables are defined, and wait for their values.
pub struct Hdf5<'a> {
    file: H5File,
    outline: &'a Outline,
    /// These two have an entry for each variable.
    storage: &'a [Stored],
    datasets: Vec<H5Dataset>,
}

impl<'a> Hdf5<'a> {
    pub fn create(path: &Path, outline: &'a Outline, storage: &'a [Stored]) -> Result<Self> {
        // netCDF-C opens a file for update only if it tracks the order in which its members were made.
        let file = H5File::options().track_order(true).no_locking().create(path)?;
        let mut groups: HashMap<&str, H5Group> = HashMap::new();
        for (prefix, attributes) in &outline.groups {
            let (parent, name) = split(prefix.trim_end_matches('/'));
            let group = if prefix.is_empty() { file.root_group() } else { groups[parent].create_group(name)? };
            attributes.iter().try_for_each(|attribute| add_attribute(&group, attribute))?;
            groups.insert(prefix, group);
        }
        let (mut datasets, mut own_types) = (vec![], OwnTypes::default());
        for (array, stored) in outline.variables.iter().zip(storage) {
            let own_type = own_types.commit(&file, array)?;
            let dataset = create(outline, array, stored, own_type.as_deref(), &groups[split(&array.path).0])
                .with_context(|| format!("the variable {}", array.path))?;
            for attribute in &array.attributes {
                match attribute.value {
                    NcAttrValue::UserDefined { .. } => own_types::copy_attribute(array, &attribute.name, &dataset)?,
                    _ => add_attribute(&dataset, attribute)?,
                }
            }
            datasets.push(dataset);
        }
        attach_dimensions(outline, &datasets, &groups)?;
        Ok(Self { file, outline, storage, datasets })
    }

    /// Packs them on every core. Each comes with the number of its variable.
    pub fn write_chunks(&self, chunks: Vec<(usize, Chunk)>) -> Result<()> {
        let Self { outline, storage, .. } = *self;
        let pack = |(variable, chunk): (usize, Chunk)| {
            Ok((variable, chunk.packed(&storage[variable], outline.variables[variable].dtype.size()?)?))
        };
        for (variable, Chunk { place, bytes }) in
            chunks.into_par_iter().with_max_len(1).map(pack).collect::<Result<Vec<_>>>()?
        {
            match storage[variable].level {
                Some(_) => self.datasets[variable].write_chunk_raw_at(&place, &bytes, 0)?,
                None => self.datasets[variable].write_chunk_at(&place, &bytes)?,
            }
        }
        Ok(())
    }

    /// Writes the variables that are no fields, in about `room` bytes of memory.
    pub fn finish(self, room: u64) -> Result<()> {
        for (variable, array) in self.outline.variables.iter().enumerate() {
            if !matches!(array.content, Content::Field(_)) && array.dtype != NcType::String {
                self.copy(variable, |part| array.read(part), room)
                    .with_context(|| format!("the variable {}", array.path))?;
            }
            // The library lengthens an unlimited dimension to the end of the last chunk.
            let (dataset, shape) = (&self.datasets[variable], self.outline.shape(array));
            if self.storage[variable].chunk.is_some() && dataset.shape()? != shape {
                dataset.set_extent(&shape)?;
            }
        }
        Ok(self.file.close_no_sync()?)
    }

    /// Writes a whole variable, whose parts `read` gives.
    pub fn copy(&self, variable: usize, read: impl Fn(&Region) -> Result<Vec<u8>> + Sync, room: u64) -> Result<()> {
        let array = &self.outline.variables[variable];
        let (shape, size, dataset) = (self.outline.shape(array), array.dtype.size()?, &self.datasets[variable]);
        let chunk = &self.storage[variable].chunk;
        let parts = array.parts(&shape, chunk.clone().unwrap_or(vec![1; shape.len()]));
        let Some(lengths) = chunk else {
            return match &parts[..] {
                [whole] => Ok(dataset.write_raw_bytes(&read(whole)?)?),
                _ => parts.iter().try_for_each(|part| write_part(dataset, &array.dtype, part, &read(part)?)),
            };
        };
        let part_bytes =
            parts.first().map_or(0, |part| part.iter().map(ExactSizeIterator::len).product::<usize>() * size);
        for parts in parts.chunks(pieces_at_once(room, part_bytes)) {
            let chunks_in = |part: &Region| Ok(Chunk::all_in(part, &guarded(|| read(part))?, size, lengths));
            let chunks = parts.par_iter().map(chunks_in).collect::<Result<Vec<_>>>()?;
            self.write_chunks(chunks.into_iter().flatten().map(|chunk| (variable, chunk)).collect())?;
        }
        Ok(())
    }
}

fn write_part(dataset: &H5Dataset, dtype: &NcType, part: &Region, bytes: &[u8]) -> Result<()> {
    let (starts, counts): (Vec<u64>, Vec<u64>) =
        part.iter().map(|range| (range.start as u64, range.len() as u64)).unzip();
    Ok(with_number_type!(
        dtype,
        Number => dataset.write_slice(&starts, &counts, &bytemuck::pod_collect_to_vec::<u8, Number>(bytes)),
        dataset.write_slice(&starts, &counts, bytes)
    )?)
}

fn attach_dimensions(outline: &Outline, datasets: &[H5Dataset], groups: &HashMap<&str, H5Group>) -> Result<()> {
    let is_scale =
        |array: &Array| array.dimensions.first().is_some_and(|&first| outline.dimensions[first].path == array.path);
    let arrays = || outline.variables.iter().zip(datasets);
    for (id, dimension) in outline.dimensions.iter().enumerate() {
        let bare;
        let scale = match arrays().find(|(array, _)| array.path == dimension.path && is_scale(array)) {
            Some((array, dataset)) => {
                dataset.set_scale(Some(split(&array.path).1))?;
                let ids: Vec<i32> = array.dimensions.iter().map(|&place| place as i32).collect();
                dataset.add_numbers("_Netcdf4Coordinates", &ids)?;
                dataset
            }
            None => {
                bare = bare_scale(dimension, &groups[split(&dimension.path).0])?;
                &bare
            }
        };
        scale.new_attr::<i32>().shape(()).create("_Netcdf4Dimid")?.write_numeric(&(id as i32))?;
        for (array, dataset) in arrays().filter(|(array, _)| !is_scale(array)) {
            let mut axes = (0..array.dimensions.len()).filter(|&axis| array.dimensions[axis] == id);
            axes.try_for_each(|axis| dataset.attach_scale(axis, scale))?;
        }
    }
    Ok(())
}

fn bare_scale(dimension: &SizedDimension, group: &H5Group) -> Result<H5Dataset> {
    let mut builder = group.new_dataset::<f32>().shape([dimension.len as u64]);
    if dimension.is_unlimited {
        builder = builder.chunk(&[1]).max_shape(&[None]);
    }
    let scale = builder.create(split(&dimension.path).1)?;
    scale.set_scale(Some(&format!("{NO_VARIABLE}{:10}", dimension.len)))?;
    Ok(scale)
}

/// A variable of strings is written as it is made.
fn create(
    outline: &Outline,
    array: &Array,
    stored: &Stored,
    own_type: Option<&str>,
    group: &H5Group,
) -> Result<H5Dataset> {
    let (name, shape) = (split(&array.path).1, outline.shape(array));
    if let (NcType::String, Content::Copied(file, entry, part)) = (&array.dtype, &array.content) {
        let strings = read_strings(file, entry, part)?;
        return Ok(group.write_vlen_strings_nd(
            name,
            &strings.iter().map(String::as_str).collect::<Vec<_>>(),
            &shape,
        )?);
    }
    let datatype = with_number_type!(array.dtype, Number => Number::hdf5_type(), DatatypeMessage::fixed_string(1));
    let mut builder = match own_type {
        Some(path) => group.new_dataset::<u8>().committed_type(path),
        None => group.new_dataset::<u8>().datatype(datatype),
    };
    builder = if shape.is_empty() { builder.scalar() } else { builder.shape(&shape) };
    if let Some(chunk) = &stored.chunk {
        let limits =
            shape.iter().zip(outline.is_unlimited(array)).map(|(&len, is_unlimited)| (!is_unlimited).then_some(len));
        builder =
            builder.chunk(&Vec::from_iter(chunk.iter().map(|&side| side as u64))).max_shape(&Vec::from_iter(limits));
    }
    if let Some(level) = stored.level {
        builder = builder.filter_pipeline(if stored.is_shuffled {
            FilterPipeline::shuffle_deflate(level)
        } else {
            FilterPipeline::deflate(level)
        });
    }
    // What records that are added later hold until they are written.
    let fill =
        array.attributes.iter().find(|attribute| attribute.name == "_FillValue").and_then(|fill| fill.value.as_f64());
    if let Some(fill) = fill {
        builder = with_number_type!(array.dtype, Number => builder.fill_value_bytes(&(fill as Number).to_ne_bytes()), builder);
    }
    Ok(builder.create(name)?)
}

/// A group or a variable.
trait Owner {
    fn add_numbers<T: H5Type + 'static>(&self, name: &str, values: &[T]) -> Result<()>;
    fn add_strings(&self, name: &str, values: &[&str]) -> Result<()>;
    fn add_typed(&self, name: &str, datatype: DatatypeMessage, bytes: Vec<u8>) -> Result<()>;
}

impl Owner for H5Group {
    fn add_numbers<T: H5Type + 'static>(&self, name: &str, values: &[T]) -> Result<()> {
        Ok(self.set_attr_array_numeric(name, values)?)
    }

    fn add_strings(&self, name: &str, values: &[&str]) -> Result<()> {
        Ok(self.set_attr_string_array(name, values)?)
    }

    fn add_typed(&self, name: &str, datatype: DatatypeMessage, bytes: Vec<u8>) -> Result<()> {
        Ok(self.set_attr_typed(name, datatype, bytes)?)
    }
}

impl Owner for H5Dataset {
    fn add_numbers<T: H5Type + 'static>(&self, name: &str, values: &[T]) -> Result<()> {
        Ok(self.new_attr::<T>().shape([values.len() as u64]).create(name)?.write_array(values)?)
    }

    fn add_strings(&self, name: &str, values: &[&str]) -> Result<()> {
        Ok(self.new_attr::<VarLenUnicode>().shape([values.len() as u64]).create(name)?.write_string_array(values)?)
    }

    fn add_typed(&self, name: &str, datatype: DatatypeMessage, bytes: Vec<u8>) -> Result<()> {
        Ok(self.set_attr_typed(name, datatype, bytes)?)
    }
}

fn add_attribute(owner: &impl Owner, NcAttribute { name, value }: &NcAttribute) -> Result<()> {
    let added = match value {
        NcAttrValue::Bytes(values) => owner.add_numbers(name, values),
        NcAttrValue::UBytes(values) => owner.add_numbers(name, values),
        NcAttrValue::Shorts(values) => owner.add_numbers(name, values),
        NcAttrValue::UShorts(values) => owner.add_numbers(name, values),
        NcAttrValue::Ints(values) => owner.add_numbers(name, values),
        NcAttrValue::UInts(values) => owner.add_numbers(name, values),
        NcAttrValue::Int64s(values) => owner.add_numbers(name, values),
        NcAttrValue::UInt64s(values) => owner.add_numbers(name, values),
        NcAttrValue::Floats(values) => owner.add_numbers(name, values),
        NcAttrValue::Doubles(values) => owner.add_numbers(name, values),
        NcAttrValue::Strings(values) => owner.add_strings(name, &values.iter().map(String::as_str).collect::<Vec<_>>()),
        NcAttrValue::Chars(text) => {
            // HDF5 has no string of length 0.
            let bytes = if text.is_empty() { vec![0] } else { text.clone().into_bytes() };
            owner.add_typed(name, DatatypeMessage::fixed_string(u32::try_from(bytes.len())?), bytes)
        }
        NcAttrValue::UserDefined { .. } => Err(anyhow::anyhow!("its type cannot be written")),
    };
    added.with_context(|| format!("the attribute {name}"))
}
