//! How the variables of a NetCDF-4 output are cut into chunks, and how those are packed.

use std::io;
use std::ops::Range;

use netcdf_reader::NcType;

use super::file::{InputVariable, Stored};
use super::outline::{Array, Content, Outline};
use crate::format::model::{Description, cut};
use crate::format::storage::{DEFLATE_LEVEL, FileArray, deflate, shuffle};

/// The values in a chunk, unless one row has more: enough to pack well, and few enough to share a slice among the cores.
const CHUNK_VALUES: u64 = 1 << 18;

/// A variable that is copied keeps its chunks and its compression, and so does a field in a file that is replaced.
pub fn storage(outline: &Outline, array: &Array, fields: &[Description]) -> Stored {
    let (shape, unlimited) = (outline.shape(array), outline.is_unlimited(array));
    if shape.is_empty() || array.dtype == NcType::String {
        return Stored::default();
    }
    let mut stored = match &array.content {
        Content::Field(field) => match fields[*field].metadata.native.get::<InputVariable>() {
            Some(input) if fields[0].replaces_input && input.file.is_hdf5() => {
                let stored = input.file.storage(input.file.entry(&input.path));
                if fields[0].keeps_compression() { stored } else { Stored { chunk: stored.chunk, ..Stored::default() } }
            }
            _ => Stored { chunk: Some(bands(&shape, &stored_axes(&fields[*field], shape.len()))), ..Stored::default() },
        },
        Content::Copied(file, entry, _) => file.storage(entry),
        Content::Blocks(..) | Content::Bytes(_) => Stored::default(),
    };
    let is_large = shape.len() > 1 || matches!(array.content, Content::Field(_));
    if fields[0].storage.deflates() && stored.level.is_none() && is_large {
        (stored.level, stored.is_shuffled) = (Some(DEFLATE_LEVEL), true);
    }
    if stored.level.is_some() || unlimited.contains(&true) {
        stored.chunk.get_or_insert_with(|| bands(&shape, &Vec::from_iter(0..shape.len())));
    }
    for ((side, len), is_unlimited) in stored.chunk.iter_mut().flatten().zip(shape).zip(unlimited) {
        *side = if is_unlimited { *side } else { (*side).min(len as usize).max(1) };
    }
    stored
}

/// Which of its variable's `rank` dimensions each of a field's is, the rows and the columns last.
pub fn stored_axes(field: &Description, rank: usize) -> Vec<usize> {
    field.variable.stored_axes.clone().unwrap_or((0..rank).collect())
}

/// Equal bands of whole rows of one slice, so that no chunk is shared between slices or is mostly padding.
/// The last two of `axes` are the rows and the columns.
pub fn bands(shape: &[u64], axes: &[usize]) -> Vec<usize> {
    let mut chunk = vec![1; shape.len()];
    let cols = axes[axes.len() - 1];
    chunk[cols] = shape[cols].max(1) as usize;
    if let [.., rows, _] = *axes {
        let count = shape[rows].div_ceil(CHUNK_VALUES.div_ceil(chunk[cols] as u64));
        chunk[rows] = shape[rows].div_ceil(count.max(1)).max(1) as usize;
    }
    chunk
}

/// The values of a whole chunk, and its number along each dimension.
pub struct Chunk {
    pub place: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Chunk {
    /// Cuts `part` of an array into chunks of `lengths`. `bytes` are its values, of `size` bytes each.
    pub fn all_in(part: &[Range<usize>], bytes: &[u8], size: usize, lengths: &[usize]) -> Vec<Self> {
        let source = FileArray::dense(0, part.iter().map(Range::len).collect(), size);
        let target = FileArray::dense(0, lengths.into(), size);
        let of_piece = |piece: Vec<Range<usize>>| {
            let within_part: Vec<_> =
                piece.iter().zip(part).map(|(own, part)| own.start - part.start..own.end - part.start).collect();
            let values = source.gather(bytes, &within_part);
            let mut padded = vec![0; target.bytes() as usize];
            for (offset, run) in target.runs(&Vec::from_iter(piece.iter().map(|range| 0..range.len()))) {
                padded[offset as usize..][..run.len()].copy_from_slice(&values[run]);
            }
            Self {
                place: piece.iter().zip(lengths).map(|(range, len)| (range.start / len) as u64).collect(),
                bytes: padded,
            }
        };
        cut(part, lengths).into_iter().map(of_piece).collect()
    }

    pub fn packed(self, stored: &Stored, size: usize) -> io::Result<Self> {
        let bytes = match stored.level {
            None => self.bytes,
            Some(_) if stored.is_shuffled => deflate(&shuffle(&self.bytes, size))?,
            Some(_) => deflate(&self.bytes)?,
        };
        Ok(Self { bytes, ..self })
    }
}
