//! Lays out an outline in the classic form, which has one group: a header, the fixed variables, then the records.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Result, bail};
use netcdf_reader::{NcAttrValue, NcAttribute, NcType};
use rayon::prelude::*;

use super::outline::{Array, Content, Outline};
use crate::format::model::{Coding, Description, Encoding, RawArray, RawFile};
use crate::format::storage::FileArray;

// What starts each list in the header.
const DIMENSIONS: u32 = 10;
const VARIABLES: u32 = 11;
const ATTRIBUTES: u32 = 12;

/// A type's code is its place here, from 1. The last five need version 5.
pub const TYPES: [NcType; 11] = [
    NcType::Byte,
    NcType::Char,
    NcType::Short,
    NcType::Int,
    NcType::Float,
    NcType::Double,
    NcType::UByte,
    NcType::UShort,
    NcType::UInt,
    NcType::Int64,
    NcType::UInt64,
];

/// Whether every version has that type.
pub fn has_type(dtype: &NcType) -> bool {
    TYPES[..6].contains(dtype)
}

/// Uses the oldest version that can hold `outline`.
pub fn lay_out(outline: Outline, fields: &[Description], encodings: Vec<Encoding>) -> Result<RawFile> {
    let attempt = |version| {
        // The header's length does not depend on the offsets in it.
        let start = Header::of(&outline, version, &places(&outline, 0).0)?.bytes.len() as u64;
        let (layouts, len) = places(&outline, start);
        anyhow::Ok((Header::of(&outline, version, &layouts)?, layouts, len))
    };
    let (header, layouts, len) = attempt(1).or_else(|_| attempt(2)).or_else(|_| attempt(5))?;
    let mut raw = RawFile::default();
    raw.push_bytes(header.bytes);
    raw.len = len;
    let outline = Arc::new(outline);
    for (number, mut layout) in layouts.into_iter().enumerate() {
        let Content::Field(field) = outline.variables[number].content else {
            let outline = outline.clone();
            raw.fillers.push(Box::new(move |file| copy(&outline, &outline.variables[number], &layout, file)));
            continue;
        };
        if let Some(axes) = &fields[field].variable.stored_axes {
            layout = layout.seen_as(axes);
        } else if layout.lengths.len() == 1 {
            layout = FileArray { lengths: vec![1, layout.lengths[0]], strides: vec![0, layout.strides[0]], ..layout };
        }
        let encodings = vec![Encoding { big_endian: true, ..encodings[field].clone() }];
        raw.arrays.insert(field, RawArray { layout, encodings });
    }
    Ok(raw)
}

fn has_records(outline: &Outline, array: &Array) -> bool {
    outline.is_unlimited(array).first() == Some(&true)
}

/// The bytes that lie together: all of a fixed variable, or one record of any other.
fn contiguous_bytes(outline: &Outline, array: &Array, layout: &FileArray) -> u64 {
    match has_records(outline, array) {
        true => FileArray::dense(0, layout.lengths[1..].into(), layout.size).bytes(),
        false => layout.bytes(),
    }
}

fn records(outline: &Outline) -> u64 {
    outline.dimensions.iter().find(|dimension| dimension.is_unlimited).map_or(0, |dimension| dimension.len as u64)
}

/// Where each variable lies after a header that ends at `start`, and the length of the file.
fn places(outline: &Outline, start: u64) -> (Vec<FileArray>, u64) {
    let dense = |array: &Array| {
        FileArray::dense(
            0,
            outline.shape(array).into_iter().map(|len| len as usize).collect(),
            array.dtype.size().unwrap_or(1),
        )
    };
    let mut layouts: Vec<FileArray> = outline.variables.iter().map(dense).collect();
    let (mut in_records, fixed): (Vec<_>, Vec<_>) =
        outline.variables.iter().zip(&mut layouts).partition(|(array, _)| has_records(outline, array));
    let mut end = start;
    for (array, layout) in fixed {
        layout.start = end;
        end += contiguous_bytes(outline, array, layout).next_multiple_of(4);
    }
    // The records of a variable that is alone in them are not padded.
    let (alignment, mut record) = (if in_records.len() == 1 { 1 } else { 4 }, 0);
    for (array, layout) in &mut in_records {
        layout.start = end + record;
        record += contiguous_bytes(outline, array, layout).next_multiple_of(alignment);
    }
    in_records.into_iter().for_each(|(_, layout)| layout.strides[0] = record);
    (layouts, end.saturating_add(record.saturating_mul(records(outline))))
}

fn copy(outline: &Outline, array: &Array, layout: &FileArray, file: &File) -> Result<()> {
    array
        .parts(&outline.shape(array), vec![1; layout.lengths.len()])
        .par_iter()
        .try_for_each(|part| Ok(layout.write(file, part, &big_endian(array.read(part)?, layout.size))?))
}

fn big_endian(mut bytes: Vec<u8>, size: usize) -> Vec<u8> {
    match size {
        _ if Coding::NATIVE_IS_BIG => {}
        2 => bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|number| number.reverse()),
        4 => bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|number| number.reverse()),
        8 => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|number| number.reverse()),
        _ => {}
    }
    bytes
}

struct Header {
    version: u8,
    bytes: Vec<u8>,
}

impl Header {
    /// Fails where `version` cannot hold a type, a length or an offset.
    fn of(outline: &Outline, version: u8, layouts: &[FileArray]) -> Result<Self> {
        let mut header = Self { version, bytes: vec![b'C', b'D', b'F', version] };
        header.count(records(outline))?;
        header.list(DIMENSIONS, outline.dimensions.len())?;
        for dimension in &outline.dimensions {
            header.name(&dimension.path)?;
            header.count(if dimension.is_unlimited { 0 } else { dimension.len as u64 })?;
        }
        header.attributes(&outline.groups[0].1)?;
        header.list(VARIABLES, outline.variables.len())?;
        for (array, layout) in outline.variables.iter().zip(layouts) {
            header.name(&array.path)?;
            header.count(array.dimensions.len() as u64)?;
            array.dimensions.iter().try_for_each(|&place| header.count(place as u64))?;
            header.attributes(&array.attributes)?;
            header.dtype(&array.dtype)?;
            header.count(contiguous_bytes(outline, array, layout).next_multiple_of(4))?;
            match version {
                1 => header.bytes.extend(i32::try_from(layout.start)?.to_be_bytes()),
                _ => header.bytes.extend(layout.start.to_be_bytes()),
            }
        }
        Ok(header)
    }

    fn count(&mut self, count: u64) -> Result<()> {
        match self.version {
            1 => self.bytes.extend(i32::try_from(count)?.to_be_bytes()),
            2 => self.bytes.extend(u32::try_from(count)?.to_be_bytes()),
            _ => self.bytes.extend(count.to_be_bytes()),
        }
        Ok(())
    }

    fn list(&mut self, tag: u32, len: usize) -> Result<()> {
        self.bytes.extend(if len == 0 { 0 } else { tag }.to_be_bytes());
        self.count(len as u64)
    }

    /// Their count, and then the values, padded.
    fn values<T: bytemuck::NoUninit>(&mut self, values: &[T]) -> Result<()> {
        self.count(values.len() as u64)?;
        self.bytes.extend(big_endian(bytemuck::cast_slice(values).to_vec(), size_of::<T>()));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        Ok(())
    }

    fn name(&mut self, name: &str) -> Result<()> {
        self.values(name.as_bytes())
    }

    fn dtype(&mut self, dtype: &NcType) -> Result<()> {
        match TYPES.iter().position(|own| own == dtype) {
            Some(place) if self.version == 5 || has_type(dtype) => self.bytes.extend((place as u32 + 1).to_be_bytes()),
            _ => bail!("classic NetCDF lacks the type {dtype:?}"),
        }
        Ok(())
    }

    fn typed<T: bytemuck::NoUninit>(&mut self, dtype: NcType, values: &[T]) -> Result<()> {
        self.dtype(&dtype).and_then(|()| self.values(values))
    }

    fn attributes(&mut self, attributes: &[NcAttribute]) -> Result<()> {
        self.list(ATTRIBUTES, attributes.len())?;
        for NcAttribute { name, value } in attributes {
            self.name(name)?;
            match value {
                NcAttrValue::Bytes(values) => self.typed(NcType::Byte, values),
                NcAttrValue::Chars(text) => self.typed(NcType::Char, text.as_bytes()),
                NcAttrValue::Shorts(values) => self.typed(NcType::Short, values),
                NcAttrValue::Ints(values) => self.typed(NcType::Int, values),
                NcAttrValue::Floats(values) => self.typed(NcType::Float, values),
                NcAttrValue::Doubles(values) => self.typed(NcType::Double, values),
                NcAttrValue::UBytes(values) => self.typed(NcType::UByte, values),
                NcAttrValue::UShorts(values) => self.typed(NcType::UShort, values),
                NcAttrValue::UInts(values) => self.typed(NcType::UInt, values),
                NcAttrValue::Int64s(values) => self.typed(NcType::Int64, values),
                NcAttrValue::UInt64s(values) => self.typed(NcType::UInt64, values),
                _ => bail!("classic NetCDF lacks the type of the attribute {name}"),
            }?;
        }
        Ok(())
    }
}
