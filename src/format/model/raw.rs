//! A file in which every cell has a fixed offset, so that rows are written as they come, by any process.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek};
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::encoding::{Encoding, Value};
use super::region::cut;
use super::spool::Spool;
use crate::engine::field::Window;
use crate::format::storage::{Blob, FileArray, reserve};

/// Writes a part of the file that is no field.
type Filler = Box<dyn Fn(&File) -> Result<()> + Send>;

#[derive(Default)]
pub struct RawFile {
    pub len: u64,
    /// By the numbers of their fields.
    pub arrays: BTreeMap<usize, RawArray>,
    pub fillers: Vec<Filler>,
}

pub struct RawArray {
    /// With the rows and the columns last, wherever the file has them.
    pub layout: FileArray,
    /// One for all the slices, or one for each.
    pub encodings: Vec<Encoding>,
}

impl RawFile {
    pub fn push_bytes(&mut self, bytes: impl Into<Blob>) {
        let (bytes, offset): (Blob, u64) = (bytes.into(), self.len);
        self.len += bytes.len();
        self.fillers.push(Box::new(move |mut file| {
            file.seek(io::SeekFrom::Start(offset))?;
            io::copy(
                &mut io::BufReader::with_capacity(bytes.len().clamp(1, 1 << 18) as usize, bytes.reader()),
                &mut file,
            )?;
            Ok(())
        }));
    }

    /// Adds `region` of an array that lies in `bytes` as `layout` says.
    pub fn push_part(&mut self, bytes: Blob, layout: FileArray, region: Vec<Range<usize>>) {
        let offset = self.len;
        self.len += region.iter().map(|range| range.len() as u64).product::<u64>() * layout.size as u64;
        self.fillers.push(Box::new(move |mut file| {
            file.seek(io::SeekFrom::Start(offset))?;
            let mut out = io::BufWriter::new(file);
            for (start, run) in layout.runs(&region) {
                io::copy(&mut bytes.part(start, run.len() as u64, "its data")?.reader(), &mut out)?;
            }
            Ok(io::Write::flush(&mut out)?)
        }));
    }

    /// Adds the cells of a field in C order.
    pub fn push_cells(&mut self, field: usize, lengths: Vec<usize>, encodings: Vec<Encoding>) -> &mut RawArray {
        let layout = FileArray::dense(self.len, lengths, encodings[0].sample.bytes());
        self.len += layout.bytes();
        self.arrays.entry(field).or_insert(RawArray { layout, encodings })
    }

    /// Writes all but the fields.
    pub fn start(&self, file: &File) -> Result<()> {
        reserve(file, self.len)?;
        self.fillers.iter().try_for_each(|fill| fill(file))
    }
}

impl RawArray {
    pub fn write<T: Value>(&self, file: &File, slice: usize, window: Window, values: &[T]) -> Result<()> {
        let bytes = self.encodings[slice % self.encodings.len()].encode(values)?;
        Ok(self.layout.write(file, &self.layout.region(slice, window), &bytes)?)
    }

    /// For a file whose fastest dimension is not the columns. It goes in blocks that are long both ways.
    pub fn write_all(&self, file: &File, spool: &Spool) -> Result<()> {
        let FileArray { lengths, .. } = &self.layout;
        let rank = lengths.len();
        let mut block = vec![1; rank];
        block[self.layout.order()[rank - 1]] = 256;
        block[rank - 1] = 512;
        let cells: usize = block.iter().zip(lengths).map(|(side, len)| *side.min(len)).product();
        block[rank - 2] = block[rank - 2].max((1 << 18) / cells);
        let whole: Vec<_> = lengths.iter().map(|&len| 0..len).collect();
        cut(&whole, &block).par_iter().try_for_each(|region| {
            Ok(self.layout.write(file, region, &self.encodings[0].encode(&spool.read_region(region)?)?)?)
        })
    }
}
