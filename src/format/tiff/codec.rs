//! TIFF's compressions, each as a stream of unpacked bytes, and its predictors.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use tiff::tags::Tag;
use weezl::decode::Configuration;
use weezl::{BitOrder, LzwStatus};

use super::directory::Directory;
use super::lerc::Lerc;
use crate::engine::field::Shape;
use crate::format::model::Sample;
use crate::format::picture::{JpegColours, jpeg_pixels};
use crate::format::storage::{Blob, DEFLATE_RATIO, shuffle};

pub const CONVERT: &str = "`gdal_translate -co COMPRESS=DEFLATE FILE converted.tif` converts it";

/// LERC's version, and the compression that is applied after it.
const LERC_PARAMETERS: Tag = Tag::Unknown(50674);

#[derive(Clone)]
pub enum Codec {
    None,
    Lzw,
    Deflate,
    PackBits,
    Zstd,
    /// With the compression around each block.
    Lerc(Box<(Lerc, Self)>),
    Jpeg {
        /// What every chunk shares.
        tables: Arc<[u8]>,
        colours: JpegColours,
    },
}

impl Codec {
    pub fn parse(directory: &mut Directory, sample: Sample, is_ycbcr: bool, ends_with_alpha: bool) -> Result<Self> {
        let code = directory.integer(Tag::Compression, 1)?;
        let name = match code {
            1 => return Ok(Self::None),
            5 => return Ok(Self::Lzw),
            7 => {
                let colours = if is_ycbcr { JpegColours::Rgb } else { JpegColours::AsStored };
                return Ok(Self::Jpeg { tables: directory.bytes(Tag::JPEGTables)?.into(), colours });
            }
            8 | 32946 => return Ok(Self::Deflate),
            32773 => return Ok(Self::PackBits),
            34887 => {
                let outer = match directory.integers(LERC_PARAMETERS)?.get(1) {
                    Some(1) => Self::Deflate,
                    Some(2) => Self::Zstd,
                    _ => Self::None,
                };
                let nodata = directory.text(Tag::GdalNodata)?.trim().parse().unwrap_or(0.0);
                return Ok(Self::Lerc(Box::new((Lerc { sample, nodata, ends_with_alpha }, outer))));
            }
            50000 => return Ok(Self::Zstd),
            2..=4 => "CCITT fax".into(),
            6 => "old-style JPEG".into(),
            33003 | 33005 | 34712 => "JPEG 2000".into(),
            34925 => "LZMA".into(),
            50001 => "WebP".into(),
            50002 | 52546 => "JPEG XL".into(),
            _ => format!("number {code}"),
        };
        bail!("its compression, {name}, is not supported; {CONVERT}")
    }

    /// The most bytes that one packed byte can stand for.
    pub fn best_ratio(&self) -> u64 {
        match self {
            Self::None => 1,
            Self::PackBits => 64,
            Self::Deflate => DEFLATE_RATIO,
            Self::Lzw | Self::Jpeg { .. } => 4096,
            Self::Zstd => 1 << 16,
            // A block of one value is only a header.
            Self::Lerc(_) => u64::MAX,
        }
    }

    pub fn takes_predictor(&self) -> bool {
        matches!(self, Self::Lzw | Self::Deflate | Self::Zstd)
    }

    /// The bytes of a chunk whose pixels each have `samples` samples.
    pub fn unpack(&self, packed: &Blob, chunk: Shape, samples: usize) -> Result<Box<dyn Read + Send>> {
        let input = packed.reader();
        Ok(match self {
            Self::None => Box::new(input),
            Self::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Self::Zstd => Box::new(ruzstd::decoding::StreamingDecoder::new(input).map_err(|error| anyhow!("{error}"))?),
            Self::PackBits => Box::new(PackBits { input, run: io::Cursor::default() }),
            Self::Lerc(layers) => {
                let (lerc, outer) = &**layers;
                let block = Blob::spool(outer.unpack(packed, chunk, samples)?)?.head(usize::MAX)?;
                Box::new(io::Cursor::new(lerc.unpack(&block, chunk, samples)?))
            }
            Self::Lzw => {
                let decoder =
                    Configuration::with_tiff_size_switch(BitOrder::Msb, 8).with_yield_on_full_buffer(true).build();
                Box::new(Lzw { input, decoder })
            }
            Self::Jpeg { tables, colours } => {
                // The tables are a JPEG of their own: drop its end marker, and the chunk's start marker.
                let mut bytes = packed.head(usize::MAX)?;
                if tables.len() > 4 && bytes.len() > 2 {
                    bytes.splice(..2, tables[..tables.len() - 2].iter().copied());
                }
                let (pixels, width, channels) = jpeg_pixels(&bytes, *colours)?;
                ensure!(
                    (width, channels) == (chunk.cols, samples),
                    "its JPEG data is not of the size that its directory gives"
                );
                Box::new(io::Cursor::new(pixels))
            }
        })
    }
}

struct Lzw<R> {
    input: R,
    decoder: weezl::decode::Decoder,
}

impl<R: BufRead> Read for Lzw<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(self.input.fill_buf()?, buffer);
            self.input.consume(step.consumed_in);
            let goes_on = matches!(step.status.map_err(io::Error::other)?, LzwStatus::Ok) || step.consumed_in > 0;
            if step.consumed_out > 0 || !goes_on || self.decoder.has_ended() {
                return Ok(step.consumed_out);
            }
        }
    }
}

struct PackBits<R> {
    input: R,
    run: io::Cursor<Vec<u8>>,
}

impl<R: Read> Read for PackBits<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.run.fill_buf()?.is_empty() {
            let mut byte = [0];
            self.input.read_exact(&mut byte)?;
            self.run.set_position(0);
            let run = self.run.get_mut();
            run.clear();
            match usize::from(byte[0]) {
                literal @ ..128 => {
                    run.resize(literal + 1, 0);
                    self.input.read_exact(run)?;
                }
                128 => {}
                repeat => {
                    self.input.read_exact(&mut byte)?;
                    run.resize(257 - repeat, byte[0]);
                }
            }
        }
        self.run.read(buffer)
    }
}

/// Predictor 2: each sample of `size` bytes is the difference from the one a pixel of `samples` before.
pub fn add_differences(row: &mut [u8], samples: usize, size: usize, big_endian: bool) {
    macro_rules! add {
        ($type:ty) => {{
            let values = row.as_chunks_mut().0;
            let load = |bytes| if big_endian { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) };
            for i in samples..values.len() {
                let sum = load(values[i]).wrapping_add(load(values[i - samples]));
                values[i] = if big_endian { sum.to_be_bytes() } else { sum.to_le_bytes() };
            }
        }};
    }
    match size {
        1 => add!(u8),
        2 => add!(u16),
        4 => add!(u32),
        _ => add!(u64),
    }
}

/// Predictor 3: the row holds byte differences, with the most significant byte of every sample first.
pub fn gather_float_bytes(row: &mut [u8], samples: usize, size: usize, big_endian: bool) {
    add_differences(row, samples, 1, false);
    let planes = row.to_vec();
    for (rank, plane) in planes.chunks(row.len() / size).enumerate() {
        let place = if big_endian { rank } else { size - 1 - rank };
        row.chunks_mut(size).zip(plane).for_each(|(sample, &byte)| sample[place] = byte);
    }
}

/// The reverse of [`add_differences`].
pub fn take_differences(row: &mut [u8], samples: usize, size: usize, big_endian: bool) {
    let plain = row.to_vec();
    macro_rules! take {
        ($type:ty) => {{
            let load = |bytes| if big_endian { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) };
            for (value, &earlier) in row.as_chunks_mut().0[samples..].iter_mut().zip(plain.as_chunks().0) {
                let difference = load(*value).wrapping_sub(load(earlier));
                *value = if big_endian { difference.to_be_bytes() } else { difference.to_le_bytes() };
            }
        }};
    }
    match size {
        1 => take!(u8),
        2 => take!(u16),
        4 => take!(u32),
        _ => take!(u64),
    }
}

/// The reverse of [`gather_float_bytes`].
pub fn scatter_float_bytes(row: &mut [u8], samples: usize, size: usize, big_endian: bool) {
    let (planes, count) = (shuffle(row, size), row.len() / size);
    for (rank, plane) in row.chunks_mut(count).enumerate() {
        plane.copy_from_slice(&planes[if big_endian { rank } else { size - 1 - rank } * count..][..count]);
    }
    take_differences(row, samples, 1, false);
}
