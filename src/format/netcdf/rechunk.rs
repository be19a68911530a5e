//! Holds a field whose chunks are not the bands in which its rows come, until it is complete.

use std::fs::File;
use std::ops::Range;

use anyhow::Result;

use super::hdf5_chunks::Chunk;
use crate::format::storage::{FileArray, permute};

pub struct Waiting<'a> {
    /// Shared with the other fields, of which there may be more than files can be open.
    scratch: &'a File,
    /// With the rows and the columns last, so that a band is one write.
    layout: FileArray,
    /// Which of the variable's dimensions each of the layout's is.
    axes: Vec<usize>,
    /// The lengths of a band, in the variable's order.
    band: Vec<usize>,
}

impl<'a> Waiting<'a> {
    /// For a variable of `shape` with values of `size` bytes, which lie in `scratch` from `end` on. Moves `end` past them.
    pub fn new(
        scratch: &'a File,
        end: &mut u64,
        shape: &[u64],
        size: usize,
        axes: Vec<usize>,
        band: Vec<usize>,
    ) -> Self {
        let layout = FileArray::dense(*end, axes.iter().map(|&axis| shape[axis] as usize).collect(), size);
        *end += layout.bytes();
        Self { scratch, layout, axes, band }
    }

    pub fn add(&self, Chunk { place, bytes }: &Chunk) -> Result<()> {
        let range = |(&axis, &len): (&usize, &usize)| {
            let start = place[axis] as usize * self.band[axis];
            start..len.min(start + self.band[axis])
        };
        let region: Vec<_> = self.axes.iter().zip(&self.layout.lengths).map(range).collect();
        Ok(self.layout.write(self.scratch, &region, bytes)?)
    }

    /// `part` and the values are in the variable's order.
    pub fn read(&self, part: &[Range<usize>]) -> Result<Vec<u8>> {
        let region: Vec<_> = self.axes.iter().map(|&axis| part[axis].clone()).collect();
        let lengths: Vec<usize> = region.iter().map(Range::len).collect();
        let mut bytes = vec![0; lengths.iter().product::<usize>() * self.layout.size];
        self.layout.read(self.scratch, &region, &mut bytes)?;
        if self.axes.is_sorted() {
            return Ok(bytes);
        }
        let mut order = Vec::from_iter(0..self.axes.len());
        order.sort_by_key(|&i| self.axes[i]);
        Ok(permute(self.layout.size, &lengths, &bytes, &order))
    }
}
