//! Reads PNG and JPEG files.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result};
use image::metadata::Orientation;
use png::{BitDepth, ColorType, Transformations};

use super::jpeg::{JpegColours, jpeg_header, jpeg_pixels};
use super::pixels::Pixels;
use crate::engine::field::Shape;
use crate::format::model::{
    Coding, Dimension, Metadata, Native, Reader, Sample, SliceWindow, Survey, Variable, VariableCache,
};
use crate::format::storage::{Blob, DEFLATE_RATIO, zeroed};

/// Its number among the channels of a colour picture.
const ALPHA: usize = 3;

struct Picture {
    blob: Blob,
    decode: fn(&Blob) -> Result<Pixels>,
    variable: [Variable; 1],
    has_alpha: bool,
    orientation: Option<u16>,
    profile: Option<Vec<u8>>,
    pixels: VariableCache<Arc<Pixels>>,
}

impl Picture {
    fn new(blob: Blob, decode: fn(&Blob) -> Result<Pixels>, shape: Shape, sample: Sample, is_colour: bool) -> Self {
        let dimensions = Vec::from_iter(is_colour.then(|| Dimension::new("channel", 3)));
        let variable = [Variable { dimensions, is_colour, ..Variable::new("image", shape, sample) }];
        Self {
            blob,
            decode,
            variable,
            has_alpha: false,
            orientation: None,
            profile: None,
            pixels: VariableCache::default(),
        }
    }

    fn pixels(&self) -> Result<Arc<Pixels>> {
        self.pixels.get(0, || (self.decode)(&self.blob).map(Arc::new))
    }
}

impl Reader for Picture {
    fn variables(&self) -> &[Variable] {
        &self.variable
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let pixels = self.pixels()?;
        let coding = Coding::new(pixels.sample, true).under(wanted.overrides);
        let survey = pixels.read(wanted.index.first().copied().unwrap_or(0), &coding, wanted.window, cells)?;
        let alpha = if wanted.index == [ALPHA] || wanted.overrides.has_opacity {
            vec![]
        } else {
            pixels.alpha(wanted.window)?.unwrap_or_default()
        };
        cells.iter_mut().zip(alpha).filter(|(_, alpha)| *alpha == 0.0).for_each(|(cell, _)| *cell = f32::NAN);
        Ok(survey)
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        let native = if self.has_alpha { Native::new(self.pixels()?) } else { Native::default() };
        Ok(Metadata {
            native,
            is_masked: self.has_alpha,
            orientation: self.orientation,
            profile: self.profile.clone(),
            ..Metadata::default()
        })
    }
}

/// `None` for rows that are shown as they are stored.
fn orientation(exif: Option<&[u8]>) -> Option<u16> {
    Some(Orientation::from_exif_chunk(exif?)?.to_exif().into()).filter(|&code| code != 1)
}

const BAD_PNG: &str = "the PNG is truncated or damaged";

fn png_reader(blob: &Blob) -> Result<png::Reader<impl std::io::BufRead + std::io::Seek>> {
    let mut decoder = png::Decoder::new(blob.reader());
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);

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
    let mut picture = Picture {
        has_alpha: colour.samples().is_multiple_of(2),
        orientation: orientation(info.exif_metadata.as_deref()),
        profile: info.icc_profile.as_deref().map(Vec::from),
        ..Picture::new(blob.clone(), decode_png, shape, sample, is_colour)
    };
    // An opacity with shades is a channel. One that is only 0 or its maximum is a footprint.
    if picture.has_alpha && is_colour {
        let alpha = picture.pixels()?.alpha(shape.whole())?.unwrap_or_default();
        let most = alpha.iter().copied().fold(0.0, f32::max);
        if alpha.iter().any(|&alpha| alpha > 0.0 && alpha < most) {
            picture.variable[0].dimensions[0].len = ALPHA + 1;
        }
    }
    Ok(Box::new(picture))
}

fn decode_png(blob: &Blob) -> Result<Pixels> {
    let mut reader = png_reader(blob)?;
    let mut bytes = zeroed(reader.output_buffer_size().context(BAD_PNG)? as u64, "the decoded picture")?;
    let frame = reader.next_frame(&mut bytes).context(BAD_PNG)?;
    // Decoding stretches grey of 1, 2 or 4 bits to 8.
    if let (ColorType::Grayscale, bits @ ..8) = (reader.info().color_type, reader.info().bit_depth as u8) {
        let stretch = u8::MAX / ((1 << bits) - 1);
        bytes.iter_mut().step_by(frame.color_type.samples()).for_each(|grey: &mut u8| *grey /= stretch);
    }
    let sample = if frame.bit_depth == BitDepth::Sixteen { Sample::U16 } else { Sample::U8 };
    Ok(Pixels { bytes: bytes.into(), cols: frame.width as usize, channels: frame.color_type.samples(), sample })
}

pub fn open_jpeg(blob: Blob) -> Result<Box<dyn Reader>> {
    let bytes = blob.head(usize::MAX)?;
    let header = jpeg_header(&bytes)?;
    let shape = Shape::checked(header.rows as u64, header.cols as u64)?;
    let picture = Picture::new(blob, decode_jpeg, shape, Sample::U8, header.is_colour);
    Ok(Box::new(Picture {
        has_alpha: appended_mask(&bytes).is_some(),
        orientation: orientation(header.exif.as_deref()),
        profile: header.profile,
        ..picture
    }))
}

/// GDAL puts a mask after the picture's end, deflated, and then the picture's length.
fn appended_mask(bytes: &[u8]) -> Option<&[u8]> {
    let (rest, &len) = bytes.split_last_chunk()?;
    let (picture, mask) = rest.split_at_checked(u32::from_le_bytes(len) as usize)?;
    (picture.ends_with(&[0xff, 0xd9]) && mask.first() == Some(&0x78)).then_some(mask)
}

fn decode_jpeg(blob: &Blob) -> Result<Pixels> {
    let file = blob.head(usize::MAX)?;
    let (bytes, cols, channels) = jpeg_pixels(&file, JpegColours::Rgb)?;
    let Some(mask) = appended_mask(&file) else {
        return Ok(Pixels { bytes: bytes.into(), cols, channels, sample: Sample::U8 });
    };
    let cells = bytes.len() / channels;
    let mut bits = vec![0; cells.div_ceil(8)];
    flate2::bufread::ZlibDecoder::new(mask).read_exact(&mut bits).context("the mask at its end is damaged")?;
    let mut masked: Vec<u8> = zeroed((cells + bytes.len()) as u64, "the decoded picture")?;
    for (i, (pixel, colour)) in masked.chunks_mut(channels + 1).zip(bytes.chunks(channels)).enumerate() {
        pixel[..channels].copy_from_slice(colour);
        pixel[channels] = (bits[i / 8] >> (i % 8) & 1) * u8::MAX;
    }
    Ok(Pixels { bytes: masked.into(), cols, channels: channels + 1, sample: Sample::U8 })
}
