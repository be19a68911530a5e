//! One directory of a TIFF that is written, and the strips or tiles that it points to.

use std::ops::Range;

use tiff::tags::Tag;

use super::header::{Entries, Form, Value};
use crate::engine::field::{Shape, Window};
use crate::format::model::{Encoding, pieces};

// Values of the predictor tag.
pub const NO_PREDICTOR: u16 = 1;
pub const DIFFERENCES: u16 = 2;
pub const FLOAT_BYTES: u16 = 3;

/// A page, or an overview of one.
#[derive(Clone)]
pub struct Image {
    pub shape: Shape,
    pub field: usize,
    /// The slice that is its first band.
    pub first_slice: usize,
    /// One for each band.
    pub encodings: Vec<Encoding>,
    /// The bands of a pixel lie together. Otherwise each has blocks of its own.
    pub is_interleaved: bool,
    /// The band that is set to 0 where the first is missing.
    pub alpha: Option<usize>,
    /// Its values are classes, which have no mean.
    pub has_classes: bool,
    /// Of a tile or a strip.
    pub block: Shape,
    pub is_tiled: bool,
    /// `None` where it is not compressed.
    pub predictor: Option<u16>,
    /// The tags that say what the pixels mean, which its overviews repeat.
    pub meaning: Entries,
    /// Its other tags.
    pub notes: Entries,
}

impl Image {
    pub fn sample_bytes(&self) -> usize {
        self.encodings[0].sample.bytes()
    }

    /// The bands and the cells of each strip or tile, in the order of the directory.
    pub fn blocks(&self) -> Vec<(Range<usize>, Window)> {
        let bands = self.encodings.len();
        let mut blocks = vec![];
        for bands in pieces(0..bands, if self.is_interleaved { bands } else { 1 }) {
            for rows in pieces(0..self.shape.rows, self.block.rows) {
                let across = pieces(0..self.shape.cols, self.block.cols);
                blocks.extend(across.map(|cols| (bands.clone(), Window::new(rows.clone(), cols))));
            }
        }
        blocks
    }

    /// A block's size before compression. A tile is padded to its full size, and the last strip is not.
    pub fn bytes_of(&self, (bands, window): &(Range<usize>, Window)) -> usize {
        let shape = if self.is_tiled { self.block } else { window.shape() };
        shape.cells() * bands.len() * self.sample_bytes()
    }

    /// For blocks that lie at `places`.
    pub fn directory(&self, places: &[Range<u64>]) -> Entries {
        let (bands, sample) = (self.encodings.len(), self.encodings[0].sample);
        let long = |value: usize| Value::Longs(vec![value as u32]);
        let mut entries = self.notes.clone();
        entries.extend(&self.meaning);
        entries.set(Tag::ImageWidth, long(self.shape.cols));
        entries.set(Tag::ImageLength, long(self.shape.rows));
        let [offsets, lengths] = if self.is_tiled {
            entries.set(Tag::TileWidth, long(self.block.cols));
            entries.set(Tag::TileLength, long(self.block.rows));
            [Tag::TileOffsets, Tag::TileByteCounts]
        } else {
            entries.set(Tag::RowsPerStrip, long(self.block.rows));
            [Tag::StripOffsets, Tag::StripByteCounts]
        };
        entries.set(offsets, Value::Offsets(places.iter().map(|place| place.start).collect()));
        entries.set(lengths, Value::Offsets(places.iter().map(|place| place.end - place.start).collect()));
        let format = match sample {
            _ if sample.is_float() => 3,
            _ if sample.is_unsigned() => 1,
            _ => 2,
        };
        entries.set_short(Tag::SamplesPerPixel, bands as u16);
        entries.set(Tag::BitsPerSample, Value::Shorts(vec![8 * sample.bytes() as u16; bands]));
        entries.set(Tag::SampleFormat, Value::Shorts(vec![format; bands]));
        entries.set_short(Tag::PlanarConfiguration, if bands > 1 && !self.is_interleaved { 2 } else { 1 });
        entries.set_short(Tag::Compression, if self.predictor.is_some() { 8 } else { 1 });
        entries.set(
            Tag::Predictor,
            Value::Shorts(self.predictor.filter(|&own| own != NO_PREDICTOR).into_iter().collect()),
        );
        entries
    }
}

/// The form of a file of `images`, which is BigTIFF if it could reach 4 GiB, and the length of its header.
pub fn measure(images: &[Image], preamble: &str) -> (Form, u64) {
    /// What a block can grow by in deflate and in a COG's frame, beside a thousandth of itself.
    const OVERHEAD: u64 = 64;
    let (mut directories, mut most) = (vec![], 0u64);
    for image in images {
        let blocks = image.blocks();
        directories.push(image.directory(&vec![0..0; blocks.len()]));
        most += blocks
            .iter()
            .map(|block| image.bytes_of(block) as u64)
            .map(|bytes| bytes + bytes / 1000 + OVERHEAD)
            .sum::<u64>();
    }
    let measured = |is_big| {
        let form = Form { is_big, big_endian: images[0].encodings[0].big_endian };
        (form, form.header(preamble, &directories).len() as u64)
    };
    Some(measured(false)).filter(|(_, len)| len + most <= u32::MAX.into()).unwrap_or_else(|| measured(true))
}
