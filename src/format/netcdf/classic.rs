//! Writes an outline in the classic form, which has one group.

use std::{borrow::Cow, io::Write};

use anyhow::Result;
use netcdf_reader::{NcAttribute, NcType};
use netcdf_writer::{NcFileBuilder, NcWriteFormat, NcWriteOptions};

use super::{
    outline::{Content, Outline},
    values::{read_bytes, with_number_type},
};

/// The library builds the file in memory, and holds this many copies of each variable at its peak.
pub const COPIES: u64 = 4;

/// `field` gives the smoothed values, a slice at a time.
pub fn write(outline: &Outline, mut field: impl Iterator<Item = Vec<f32>>, out: &mut dyn Write) -> Result<()> {
    let mut builder = NcFileBuilder::new();
    let mut dimensions = vec![];
    for dimension in &outline.dimensions {
        dimensions.push(match dimension.is_unlimited {
            true => builder.add_unlimited_dimension(&dimension.path)?,
            false => builder.add_dimension(&dimension.path, dimension.len as u64)?,
        });
    }
    for NcAttribute { name, value } in outline.groups.iter().flat_map(|(_, attributes)| attributes) {
        builder.add_attribute(name, value.clone())?;
    }
    for array in &outline.variables {
        let bytes = match &array.content {
            Content::Bytes(bytes) => Cow::Borrowed(&bytes[..]),
            Content::Copied(file, entry, part) => Cow::Owned(read_bytes(file, entry, part)?),
            Content::Field => {
                let mut bytes = Vec::with_capacity(outline.bytes(array) as usize);
                field.by_ref().for_each(|slice| bytes.extend_from_slice(bytemuck::cast_slice(&slice)));
                Cow::Owned(bytes)
            }
        };
        let dimensions: Vec<_> = array.dimensions.iter().map(|&place| dimensions[place]).collect();
        let id = with_number_type!(
            array.dtype,
            Number => {
                let id = builder.add_variable::<Number>(&array.path, &dimensions)?;
                builder.write_variable(id, &bytemuck::pod_collect_to_vec::<u8, Number>(&bytes))?;
                id
            },
            {
                let id = builder.add_char_variable(&array.path, &dimensions)?;
                builder.write_char_variable(id, &bytes)?;
                id
            }
        );
        for NcAttribute { name, value } in &array.attributes {
            builder.add_variable_attribute(id, name, value.clone())?;
        }
    }
    builder.write(out, NcWriteOptions { format: NcWriteFormat::AutoClassic })?;
    Ok(())
}
