//! The layout of one page's pixels.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tiff::tags::Tag;

use super::codec::{CONVERT, Codec};
use super::directory::{DAMAGED, Directory};
use super::lookup::Lookup;
use super::unpacker::Paused;
use crate::engine::field::Shape;
use crate::format::model::Sample;
use crate::format::storage::Blob;

pub const MAX_PAGES: usize = 1 << 20;
/// The kinds of page in one file.
pub const MAX_SERIES: usize = 1024;

// Values of the photometric tag.
pub const WHITE_IS_ZERO: u64 = 0;
pub const BLACK_IS_ZERO: u64 = 1;
pub const RGB: u64 = 2;
pub const PALETTE: u64 = 3;
const YCBCR: u64 = 6;

#[derive(Clone)]
pub struct Page {
    pub shape: Shape,
    /// The type that holds a sample of `bits` bits.
    pub sample: Sample,
    pub bits: usize,
    pub big_endian: bool,
    pub samples: usize,
    /// Each sample has chunks of its own.
    pub planar: bool,
    pub photometric: u64,
    /// The sample that is opacity.
    pub alpha: Option<usize>,
    /// The palette of a picture that is read as its colours.
    pub colours: Option<Arc<Lookup>>,
    pub codec: Codec,
    pub predictor: u64,
    /// The size of a strip or a tile.
    pub chunk: Shape,
    /// Where each lies in the file; empty for one that was never written.
    pub chunks: Vec<Range<u64>>,
    pub has_every_chunk: bool,
    pub paused: Arc<Paused>,
}

impl Page {
    pub fn parse(directory: &mut Directory) -> Result<Self> {
        let shape = Shape::checked(directory.integer(Tag::ImageLength, 0)?, directory.integer(Tag::ImageWidth, 0)?)?;
        let (chunk, offsets, lengths) = match directory.integer(Tag::TileWidth, 0)? {
            0 => {
                let rows = directory.integer(Tag::RowsPerStrip, u64::MAX)?.min(shape.rows as u64);
                (Shape::checked(rows, shape.cols as u64), Tag::StripOffsets, Tag::StripByteCounts)
            }
            cols => {
                (Shape::checked(directory.integer(Tag::TileLength, 0)?, cols), Tag::TileOffsets, Tag::TileByteCounts)
            }
        };
        let (offsets, lengths) = (directory.integers(offsets)?, directory.integers(lengths)?);
        let (bits, sample) = sample_type(directory)?;
        let samples = directory.integer(Tag::SamplesPerPixel, 1)? as usize;
        let extras = directory.integers(Tag::ExtraSamples)?;
        ensure!((1..=65535).contains(&samples) && extras.len() < samples, DAMAGED);
        let photometric = directory.integer(Tag::PhotometricInterpretation, BLACK_IS_ZERO)?;
        let is_alpha = |extra: &u64| matches!(extra, 1 | 2);
        let alpha = extras.iter().position(is_alpha).map(|extra| samples - extras.len() + extra);
        let page = Self {
            shape,
            sample,
            bits,
            big_endian: directory.big_endian,
            samples,
            planar: directory.integer(Tag::PlanarConfiguration, 1)? == 2,
            photometric,
            alpha,
            colours: None,
            codec: Codec::parse(directory, sample, photometric == YCBCR, alpha == Some(samples - 1))?,
            predictor: directory.integer(Tag::Predictor, 1)?,
            chunk: chunk.context(DAMAGED)?,
            has_every_chunk: !lengths.contains(&0),
            chunks: offsets.iter().zip(lengths).map(|(&start, len)| start..start.saturating_add(len)).collect(),
            paused: Arc::default(),
        };
        ensure!(
            directory.integer(Tag::FillOrder, 1)? == 1,
            "its bits are in reverse order, which is not supported; {CONVERT}"
        );
        ensure!(directory.integer(Tag::Unknown(32997), 1)? == 1, "it is a tiled volume, which is not supported");
        page.check(directory.blob)?;
        Ok(Self { predictor: if page.codec.takes_predictor() { page.predictor } else { 1 }, ..page })
    }

    fn check(&self, blob: &Blob) -> Result<()> {
        let is_jpeg = matches!(self.codec, Codec::Jpeg { .. });
        ensure!(
            self.photometric != YCBCR || is_jpeg,
            "it is YCbCr without JPEG compression, which is not supported; {CONVERT}"
        );
        ensure!(!is_jpeg || self.bits == 8, "it is a JPEG of {} bits, which is not supported; {CONVERT}", self.bits);
        let is_lerc = matches!(self.codec, Codec::Lerc(..));
        ensure!(!is_lerc || self.is_byte_aligned(), "it is LERC of {} bits, which is not supported", self.bits);
        let predicts = self.predictor == 1 || matches!(self.predictor, 2 | 3) && self.is_byte_aligned();
        ensure!(predicts, "its predictor, {}, is not supported for {} bits", self.predictor, self.bits);
        let (down, across) = (self.shape.rows.div_ceil(self.chunk.rows), self.chunks_across());
        ensure!(
            Some(self.chunks.len()) == (down * across).checked_mul(if self.planar { self.samples } else { 1 }),
            DAMAGED
        );
        for (i, range) in self.chunks.iter().enumerate().filter(|(_, range)| !range.is_empty()) {
            let (len, top) = (range.end - range.start, i / across % down * self.chunk.rows);
            blob.ensure_holds(range.start, len, "its pixels")?;
            let needed = (self.row_bytes() as u64).saturating_mul(self.chunk.rows.min(self.shape.rows - top) as u64);
            ensure!(
                needed <= len.saturating_mul(self.codec.best_ratio()),
                "it is truncated: {len} bytes cannot hold the rows from {top}"
            );
        }
        Ok(())
    }

    /// The page that lies `steps` pages after this one, with no directory of its own.
    pub fn follower(&self, steps: usize, blob: &Blob) -> Result<Self> {
        ensure!(self.is_one_block(), "the stack is truncated: it has only its first page");
        let len = self.row_bytes() as u64 * self.shape.rows as u64;
        let planes = (self.samples / self.interleaved()) as u64;
        let start = self.chunks[0].start + len * planes * steps as u64;
        blob.ensure_holds(start, len * planes, "its pages")?;
        let chunks = (0..planes).map(|plane| start + plane * len..start + (plane + 1) * len).collect();
        Ok(Self { chunks, chunk: Shape::new(self.shape.rows, self.chunk.cols), ..self.clone() })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let key = |page: &Self| (page.shape, page.sample, page.samples, page.alpha, page.is_colour(), page.bands());
        key(self) == key(other)
    }

    pub fn is_colour(&self) -> bool {
        matches!(self.photometric, RGB | YCBCR) && matches!(self.samples, 3 | 4)
            || self.colours.is_some() && self.bands() == 3
    }

    /// Grey with opacity is one band. Beside red, green and blue, "opacity" is often infrared, so it can be chosen.
    pub fn bands(&self) -> usize {
        match &self.colours {
            Some(colours) => colours.tables.len(),
            None if self.alpha.is_some() && self.samples == 2 => 1,
            None => self.samples,
        }
    }

    pub fn is_byte_aligned(&self) -> bool {
        self.bits == self.sample.bytes() * 8
    }

    /// Samples in one pixel of a chunk.
    pub fn interleaved(&self) -> usize {
        if self.planar { 1 } else { self.samples }
    }

    /// Bytes in one row of a chunk.
    pub fn row_bytes(&self) -> usize {
        (self.chunk.cols * self.interleaved() * self.bits).div_ceil(8)
    }

    pub fn chunks_across(&self) -> usize {
        self.shape.cols.div_ceil(self.chunk.cols)
    }

    /// Whether the pixels are a plain array: uncompressed strips, each right after the last.
    pub fn is_one_block(&self) -> bool {
        let strips = self.shape.rows.div_ceil(self.chunk.rows);
        let strip_bytes = (self.row_bytes() as u64).saturating_mul(self.chunk.rows as u64);
        let follow = |plane: &[Range<u64>]| {
            plane.windows(2).all(|pair| pair[1].start.checked_sub(pair[0].start) == Some(strip_bytes))
        };
        matches!(self.codec, Codec::None)
            && self.is_byte_aligned()
            && self.chunks_across() == 1
            && self.chunks.iter().all(|range| !range.is_empty())
            && self.chunks.chunks(strips).all(follow)
    }
}

fn sample_type(directory: &mut Directory) -> Result<(usize, Sample)> {
    let (depths, formats) = (directory.integers(Tag::BitsPerSample)?, directory.integers(Tag::SampleFormat)?);
    let is_uniform = |values: &[u64]| values.windows(2).all(|pair| pair[0] == pair[1]);
    ensure!(is_uniform(&depths) && is_uniform(&formats), "its bands differ in type, which is not supported");
    let bits = depths.first().map_or(1, |&bits| bits as usize);
    let sample = match (formats.first().copied().unwrap_or(1), bits) {
        (5 | 6, _) => bail!("it holds complex numbers; save their real part or their magnitude"),
        (1 | 4, 1..=23 | 25..=32 | 64) => Sample::integer(bits.div_ceil(8).next_power_of_two(), false),
        (2, 8 | 16 | 32 | 64) => Sample::integer(bits / 8, true),
        (3, 16 | 32 | 64) => Sample::float(bits / 8),
        _ => None,
    };
    Ok((
        bits,
        sample.with_context(|| format!("its samples of {bits} bits are of a type that is not supported; {CONVERT}"))?,
    ))
}
