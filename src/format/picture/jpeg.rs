//! Decodes JPEG data, which is a file of its own or a strip of a TIFF.

use anyhow::{Context, Result, ensure};
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;

use crate::format::storage::zeroed;

const DAMAGED: &str = "the JPEG is truncated, damaged or of a kind that is not supported";
/// Each block of 64 pixels takes at least a bit, and a pixel has up to 4 channels.
const BEST_RATIO: usize = 2048;

#[derive(Clone, Copy)]
pub enum JpegColours {
    /// Red, green and blue, unless the picture is grey.
    Rgb,
    /// The components are bands of their own, and no colour space.
    AsStored,
}

/// What the headers say.
pub struct JpegHeader {
    pub rows: usize,
    pub cols: usize,
    pub is_colour: bool,
    pub exif: Option<Vec<u8>>,
    pub profile: Option<Vec<u8>>,
}

fn decoder(bytes: &[u8], colours: JpegColours) -> Result<JpegDecoder<ZCursor<&[u8]>>> {
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut probe = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    probe.decode_headers().context(DAMAGED)?;
    let wanted = match (probe.input_colorspace().context(DAMAGED)?, colours) {
        (stored, JpegColours::AsStored) | (stored @ ColorSpace::Luma, _) => stored,
        (_, JpegColours::Rgb) => ColorSpace::RGB,
    };
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options.jpeg_set_out_colorspace(wanted));
    decoder.decode_headers().context(DAMAGED)?;
    ensure!(decoder.output_buffer_size().is_some_and(|size| size / BEST_RATIO <= bytes.len()), DAMAGED);
    Ok(decoder)
}

pub fn jpeg_header(bytes: &[u8]) -> Result<JpegHeader> {
    ensure!(has_end_marker(bytes), "the JPEG is truncated: it ends before its last row");
    let decoder = decoder(bytes, JpegColours::Rgb)?;
    let (cols, rows) = decoder.output_dimensions().context(DAMAGED)?;
    let is_colour = decoder.output_colorspace() != Some(ColorSpace::Luma);
    Ok(JpegHeader { rows, cols, is_colour, exif: decoder.exif().cloned(), profile: decoder.icc_profile() })
}

/// The pixels, the width and the number of channels.
pub fn jpeg_pixels(bytes: &[u8], colours: JpegColours) -> Result<(Vec<u8>, usize, usize)> {
    let mut decoder = decoder(bytes, colours)?;
    let (cols, _) = decoder.output_dimensions().context(DAMAGED)?;
    let channels = decoder.output_colorspace().context(DAMAGED)?.num_components();
    let mut pixels = zeroed(decoder.output_buffer_size().context(DAMAGED)? as u64, "the decoded picture")?;
    decoder.decode_into(&mut pixels).context(DAMAGED)?;
    Ok((pixels, cols, channels))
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
