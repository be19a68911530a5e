//! A NetCDF file that is to be written, in terms that both of its forms can take.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use netcdf_reader::{NcAttribute, NcType};

use super::chunks::convenient_lengths;
use super::file::{Entry, File, sample};
use super::values::{read_bytes, with_number_type};
use crate::format::cf::blocks::InBlocks;
use crate::format::model::{Region, cut};

/// Names are paths from the root group.
#[derive(Default)]
pub struct Outline {
    /// Each with what its members' paths start with, parents first. The root's is empty.
    pub groups: Vec<(String, Vec<NcAttribute>)>,
    pub dimensions: Vec<SizedDimension>,
    pub variables: Vec<Array>,
}

pub struct SizedDimension {
    pub path: String,
    pub len: usize,
    pub is_unlimited: bool,
}

pub struct Array {
    pub path: String,
    pub dtype: NcType,
    /// Places in [`Outline::dimensions`].
    pub dimensions: Vec<usize>,
    pub attributes: Vec<NcAttribute>,
    pub content: Content,
}

pub enum Content {
    /// The slices of the field with that number.
    Field(usize),
    /// A part of a variable of the input, read when it is written.
    Copied(Arc<File>, Box<Entry>, Vec<Range<usize>>),
    /// The same with a value for each block of cells.
    Blocks(Arc<File>, Box<InBlocks>),
    /// Numbers in this machine's byte order, along one dimension at most.
    Bytes(Vec<u8>),
}

impl Outline {
    /// Returns its place.
    pub fn add_dimension(&mut self, path: &str, len: usize, is_unlimited: bool) -> usize {
        self.dimensions.push(SizedDimension { path: path.into(), len, is_unlimited });
        self.dimensions.len() - 1
    }

    pub fn shape(&self, array: &Array) -> Vec<u64> {
        array.dimensions.iter().map(|&place| self.dimensions[place].len as u64).collect()
    }

    pub fn is_unlimited(&self, array: &Array) -> Vec<bool> {
        array.dimensions.iter().map(|&place| self.dimensions[place].is_unlimited).collect()
    }
}

impl Array {
    /// `part` of the values of one that is no field, as numbers in this machine's byte order or as characters.
    pub fn read(&self, part: &[Range<usize>]) -> Result<Vec<u8>> {
        match &self.content {
            Content::Field(_) => unreachable!("a field's values come from the engine"),
            Content::Copied(file, entry, kept) => {
                let shifted = part.iter().zip(kept).map(|(part, kept)| kept.start + part.start..kept.start + part.end);
                read_bytes(file, entry, &shifted.collect::<Vec<_>>())
            }
            Content::Blocks(file, blocks) => {
                let values = blocks.read(&file.header, part)?.into_iter();
                with_number_type!(
                    self.dtype,
                    Number => Ok(values.flat_map(|value| (value as Number).to_ne_bytes()).collect()),
                    bail!("{} holds no numbers", self.path)
                )
            }
            Content::Bytes(bytes) => {
                let size = self.dtype.size()?;
                Ok(bytes[part.first().map_or(0..size, |part| part.start * size..part.end * size)].to_vec())
            }
        }
    }

    /// Its `shape`, cut into parts that are quick to read and are whole chunks of `chunk`.
    pub fn parts(&self, shape: &[u64], chunk: Vec<usize>) -> Vec<Region> {
        let whole: Region = shape.iter().map(|&len| 0..len as usize).collect();
        if shape.contains(&0) {
            return vec![];
        }
        // The decoder gives all but plain numbers only at once.
        if sample(&self.dtype).is_some() { cut(&whole, &convenient_lengths(chunk, shape)) } else { vec![whole] }
    }
}

/// The prefix of a path's group, and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}
