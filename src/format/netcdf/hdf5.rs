//! Writes an outline as NetCDF-4: an HDF5 file in which each dimension is a dimension scale.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result};
use netcdf_reader::{NcAttrValue, NcAttribute, NcType};
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Group, H5Type, VarLenUnicode};

use super::{
    outline::{Array, Content, Outline, SizedDimension, split},
    values::{read_bytes, read_strings, with_number_type},
};

/// How netCDF-C marks the scale of a dimension that has no coordinate variable. Its length follows.
const NO_VARIABLE: &str = "This is a netCDF dimension but not a netCDF variable.";
/// The most values in a chunk of a variable that can grow.
const CHUNK_VALUES: u64 = 1 << 20;

/// `field` gives the smoothed values, a slice at a time.
pub fn write(outline: &Outline, mut field: impl Iterator<Item = Vec<f32>>, path: &Path) -> Result<()> {
    // netCDF-C opens a file for update only if it tracks the order in which its members were made.
    let file = H5File::options().track_order(true).no_locking().create(path)?;
    let mut groups: HashMap<&str, H5Group> = HashMap::new();
    for (prefix, attributes) in &outline.groups {
        let (parent, name) = split(prefix.trim_end_matches('/'));
        let group = if prefix.is_empty() { file.root_group() } else { groups[parent].create_group(name)? };
        attributes.iter().try_for_each(|attribute| add_attribute(&group, attribute))?;
        groups.insert(prefix, group);
    }

    let mut scales: Vec<Option<H5Dataset>> = outline.dimensions.iter().map(|_| None).collect();
    let mut others = vec![];
    for array in &outline.variables {
        let dataset = create(outline, array, &groups[split(&array.path).0])
            .with_context(|| format!("the variable {}", array.path))?;
        match &array.content {
            Content::Field => write_slices(&dataset, &outline.shape(array), field.by_ref())?,
            Content::Copied(..) if array.dtype == NcType::String || outline.bytes(array) == 0 => {}
            Content::Copied(file, entry, part) => dataset.write_raw_bytes(&read_bytes(file, entry, part)?)?,
            Content::Bytes(bytes) => dataset.write_raw_bytes(bytes)?,
        }
        array.attributes.iter().try_for_each(|attribute| add_attribute(&dataset, attribute))?;
        match array.dimensions.first().filter(|&&first| outline.dimensions[first].path == array.path) {
            Some(&dimension) => {
                dataset.set_scale(Some(split(&array.path).1))?;
                let ids: Vec<i32> = array.dimensions.iter().map(|&place| place as i32).collect();
                dataset.add_numbers("_Netcdf4Coordinates", &ids)?;
                scales[dimension] = Some(dataset);
            }
            None => others.push((dataset, array)),
        }
    }
    let mut complete = vec![];
    for (id, (dimension, scale)) in outline.dimensions.iter().zip(scales).enumerate() {
        let scale = scale.map_or_else(|| bare_scale(dimension, &groups[split(&dimension.path).0]), Ok)?;
        scale.new_attr::<i32>().shape(()).create("_Netcdf4Dimid")?.write_numeric(&(id as i32))?;
        complete.push(scale);
    }
    for (dataset, array) in others {
        array
            .dimensions
            .iter()
            .enumerate()
            .try_for_each(|(axis, &place)| dataset.attach_scale(axis, &complete[place]))?;
    }
    Ok(file.close_no_sync()?)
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
fn create(outline: &Outline, array: &Array, group: &H5Group) -> Result<H5Dataset> {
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
    let mut builder = group.new_dataset::<u8>().datatype(datatype);
    builder = if shape.is_empty() { builder.scalar() } else { builder.shape(&shape) };
    let dimensions = array.dimensions.iter().map(|&place| &outline.dimensions[place]);
    let limits: Vec<Option<u64>> = dimensions.map(|own| (!own.is_unlimited).then_some(own.len as u64)).collect();
    if limits.contains(&None) {
        builder = builder.chunk(&chunk(&shape)).max_shape(&limits);
    }
    // What records that are added later hold until they are written.
    let fill =
        array.attributes.iter().find(|attribute| attribute.name == "_FillValue").and_then(|fill| fill.value.as_f64());
    if let Some(fill) = fill {
        builder = with_number_type!(array.dtype, Number => builder.fill_value_bytes(&(fill as Number).to_ne_bytes()), builder);
    }
    Ok(builder.create(name)?)
}

/// Equal bands of whole rows of one slice, so that no chunk is shared between slices or is mostly padding.
fn chunk(shape: &[u64]) -> Vec<u64> {
    let mut chunk = vec![1; shape.len()];
    let mut room = CHUNK_VALUES;
    for (side, &len) in chunk.iter_mut().zip(shape).rev().take(2) {
        let pieces = len.div_ceil(room).max(1);
        *side = len.div_ceil(pieces).max(1);
        room /= *side;
    }
    chunk
}

fn write_slices(dataset: &H5Dataset, shape: &[u64], slices: impl Iterator<Item = Vec<f32>>) -> Result<()> {
    let leading = shape.len().saturating_sub(2);
    let mut counts = shape.to_vec();
    counts[..leading].fill(1);
    for (mut number, values) in (0u64..).zip(slices) {
        let mut starts = vec![0; shape.len()];
        for axis in (0..leading).rev() {
            starts[axis] = number % shape[axis];
            number /= shape[axis];
        }
        dataset.write_slice(&starts, &counts, &values)?;
    }
    Ok(())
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
