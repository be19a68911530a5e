//! A NetCDF file that is to be written, in terms that both of its forms can take.

use std::{ops::Range, sync::Arc};

use netcdf_reader::{NcAttribute, NcType};

use super::file::{Entry, File};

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
    /// The smoothed slices.
    Field,
    /// A part of a variable of the input, read when it is written.
    Copied(Arc<File>, Box<Entry>, Vec<Range<usize>>),
    /// Numbers in this machine's byte order.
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

    /// The size of a variable's values.
    pub fn bytes(&self, array: &Array) -> u64 {
        self.shape(array).into_iter().fold(array.dtype.size().unwrap_or(8) as u64, u64::saturating_mul)
    }
}

/// The prefix of a path's group, and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}
