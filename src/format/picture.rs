//! PNG and JPEG: grey or colour, with fully transparent pixels missing.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use image::{ImageDecoder, codecs::jpeg::JpegDecoder};
use png::{BitDepth, ColorType, Transformations};

use super::{
    blob::{Blob, DEFLATE_RATIO, zeroed},
    reader::{Cache, Dimension, Metadata, Native, Part, Reader, Variable},
    sample::{Coding, Rounding, Sample},
    strided::Strided,
};
use crate::engine::field::{Shape, Window};

/// Decoded pixels: interleaved channels of 8 bits, or of 16 big-endian.
pub struct Pixels {
    bytes: Blob,
    cols: usize,
    channels: usize,
    sample: Sample,
}

impl Pixels {
    fn read(&self, channel: usize, coding: &Coding, window: Window, cells: &mut [f32]) -> Result<Rounding> {
        let per_col = (self.channels * self.sample.bytes()) as u64;
        let layout =
            Strided { start: (channel * self.sample.bytes()) as u64, per_row: per_col * self.cols as u64, per_col };
        layout.read(&self.bytes, coding, window, cells)
    }

    /// The opacity of the pixels in `window`, where the picture has one.
    pub fn alpha(&self, window: Window) -> Result<Option<Vec<f32>>> {
        if !self.channels.is_multiple_of(2) {
            return Ok(None);
        }
        let mut alpha = zeroed(window.shape().cells() as u64, "the alpha channel")?;
        self.read(self.channels - 1, &Coding::new(self.sample, true), window, &mut alpha)?;
        Ok(Some(alpha))
    }
}

struct Picture {
    blob: Blob,
    decode: fn(&Blob) -> Result<Pixels>,
    variable: [Variable; 1],
    has_alpha: bool,
    /// Decoding stretches grey of 1, 2 or 4 bits to 8 by this factor.
    stretch: f32,
    pixels: Cache<Arc<Pixels>>,
}

impl Picture {
    fn new(blob: Blob, decode: fn(&Blob) -> Result<Pixels>, shape: Shape, sample: Sample, is_colour: bool) -> Self {
        let dimensions = Vec::from_iter(is_colour.then(|| Dimension::new("channel", 3)));
        let variable = [Variable { dimensions, is_colour, ..Variable::new("image", shape, sample) }];
        Self { blob, decode, variable, has_alpha: false, stretch: 1.0, pixels: Cache::default() }
    }

    fn pixels(&self) -> Result<Arc<Pixels>> {
        self.pixels.get(0, || (self.decode)(&self.blob).map(Arc::new))
    }
}

impl Reader for Picture {
    fn variables(&self) -> &[Variable] {
        &self.variable
    }

    fn read(&self, part: Part, cells: &mut [f32]) -> Result<Rounding> {
        let pixels = self.pixels()?;
        let coding =
            Coding::new(pixels.sample, true).with_nodata(part.nodata.map(|value| value * f64::from(self.stretch)));
        pixels.read(part.index.first().copied().unwrap_or(0), &coding, part.window, cells)?;
        if self.stretch != 1.0 {
            cells.iter_mut().for_each(|cell| *cell /= self.stretch);
        }
        let alpha = pixels.alpha(part.window)?.unwrap_or_default();
        cells.iter_mut().zip(alpha).filter(|(_, alpha)| *alpha == 0.0).for_each(|(cell, _)| *cell = f32::NAN);
        Ok(Rounding::default())
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        let native = if self.has_alpha { Native::Transparent(self.pixels()?) } else { Native::None };
        Ok(Metadata { native, ..Metadata::default() })
    }
}

const BAD_PNG: &str = "the PNG is truncated or damaged";

fn png_reader(blob: &Blob) -> Result<png::Reader<impl std::io::BufRead + std::io::Seek>> {
    let mut decoder = png::Decoder::new(blob.reader());
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.read_info().context(BAD_PNG)
}

pub fn open_png(blob: Blob) -> Result<Box<dyn Reader>> {
    let reader = png_reader(&blob)?;
    let (info, (colour, depth)) = (reader.info(), reader.output_color_type());
    let shape = Shape::checked(info.height.into(), info.width.into())?;
    let bytes = shape.cells() as u64 * info.bits_per_pixel() as u64 / 8;
    blob.ensure_holds(0, bytes / DEFLATE_RATIO, &format!("a {shape} picture"))?;
    let is_colour = match (info.color_type, &info.palette) {
        (ColorType::Indexed, Some(palette)) => palette.as_chunks::<3>().0.iter().any(|[r, g, b]| r != g || g != b),
        _ => colour.samples() > 2,
    };
    let sample = if depth == BitDepth::Sixteen { Sample::U16 } else { Sample::U8 };
    let bits = if info.color_type == ColorType::Grayscale { (info.bit_depth as u32).min(8) } else { 8 };
    let (has_alpha, stretch) = (colour.samples().is_multiple_of(2), 255.0 / ((1 << bits) - 1) as f32);
    Ok(Box::new(Picture { has_alpha, stretch, ..Picture::new(blob.clone(), decode_png, shape, sample, is_colour) }))
}

fn decode_png(blob: &Blob) -> Result<Pixels> {
    let mut reader = png_reader(blob)?;
    let mut bytes = zeroed(reader.output_buffer_size().context(BAD_PNG)? as u64, "the decoded picture")?;
    let frame = reader.next_frame(&mut bytes).context(BAD_PNG)?;
    let sample = if frame.bit_depth == BitDepth::Sixteen { Sample::U16 } else { Sample::U8 };
    Ok(Pixels { bytes: bytes.into(), cols: frame.width as usize, channels: frame.color_type.samples(), sample })
}

const BAD_JPEG: &str = "the JPEG is truncated, damaged or of a kind that is not supported";

pub fn open_jpeg(blob: Blob) -> Result<Box<dyn Reader>> {
    ensure!(has_end_marker(&blob.head(usize::MAX)?), "the JPEG is truncated: it ends before its last row");
    let decoder = JpegDecoder::new(blob.reader()).context(BAD_JPEG)?;
    let (cols, rows) = decoder.dimensions();
    let shape = Shape::checked(rows.into(), cols.into())?;
    // Each block of 64 pixels takes at least a bit.
    blob.ensure_holds(0, shape.cells() as u64 / 512, &format!("a {shape} picture"))?;
    Ok(Box::new(Picture::new(blob, decode_jpeg, shape, Sample::U8, decoder.color_type().has_color())))
}

/// The decoder paints what a short file lacks in grey, so look for the end ourselves, past any thumbnail.
fn has_end_marker(bytes: &[u8]) -> bool {
    let mut rest = &bytes[2..];
    loop {
        rest = match *rest {
            [0xff, 0xda, ..] => return rest.windows(2).any(|pair| pair == [0xff, 0xd9]),
            [0xff, 0xc0..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or(&[])
            }
            [_, ..] => &rest[1..],
            [] => return false,
        }
    }
}

fn decode_jpeg(blob: &Blob) -> Result<Pixels> {
    let (bytes, cols, channels) = jpeg_pixels(blob)?;
    Ok(Pixels { bytes: bytes.into(), cols, channels, sample: Sample::U8 })
}

/// The pixels, the width and the number of channels.
pub fn jpeg_pixels(blob: &Blob) -> Result<(Vec<u8>, usize, usize)> {
    let decoder = JpegDecoder::new(blob.reader()).context(BAD_JPEG)?;
    let (cols, channels) = (decoder.dimensions().0 as usize, decoder.color_type().channel_count().into());
    ensure!(decoder.total_bytes() / 2048 <= blob.len(), BAD_JPEG);
    let mut bytes = zeroed(decoder.total_bytes(), "the decoded picture")?;
    decoder.read_image(&mut bytes).context(BAD_JPEG)?;
    Ok((bytes, cols, channels))
}
