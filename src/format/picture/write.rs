//! Writes the values as a PNG of the input's depth, with missing cells transparent.

use std::io::Write;

use anyhow::{Result, ensure};
use png::{BitDepth, ColorType};

use super::pixels::Pixels;
use crate::engine::domain::Grid;
use crate::engine::field::{Field, Summary};
use crate::format::crs::Crs;
use crate::format::model::{Body, Description, Draft, Dtype, Sample, Spool};
use crate::format::sidecar;
use crate::format::storage::zeroed;

struct Png {
    depth: BitDepth,
    /// The largest value of that depth.
    top: f32,
    /// The input's opacity.
    alpha: Option<Vec<f32>>,
    /// What a missing channel holds where the pixel's other channels are valid.
    nodata: f32,
    had_fractions: bool,
    orientation: Option<u16>,
    profile: Option<Vec<u8>>,
    comment: String,
}

pub fn draft(description: &Description) -> Result<Draft> {
    let Description { variable, metadata, .. } = description;
    if !(variable.is_colour && description.has_every_slice() && (3..=4).contains(&description.slices())) {
        description.ensure_one_slice()?;
    }
    ensure!(description.storage.dtype != Dtype::F64, "a PNG holds whole numbers, not --dtype f64; write .tif");
    description.ensure_unpacked()?;
    let (depth, top) = match variable.sample {
        Sample::Bool | Sample::U8 => (BitDepth::Eight, 255.0),
        _ => (BitDepth::Sixteen, 65535.0),
    };
    let alpha = metadata.native.get::<Pixels>().map(|pixels| pixels.alpha(description.window)).transpose()?.flatten();
    let png = Png {
        depth,
        top,
        alpha: alpha.map(|alpha| opacity_of_blocks(alpha, description)),
        nodata: metadata.nodata.unwrap_or(0.0) as f32,
        had_fractions: variable.sample.is_float(),
        orientation: metadata.orientation,
        profile: metadata.profile.clone(),
        comment: description.history.clone(),
    };
    let mut draft = Draft::new(Body::Spooled(Box::new(move |spools, file| {
        let slices = read_whole(&spools[0])?;
        let summary = slices.iter().map(Field::summary).fold(Summary::EMPTY, Summary::merge);
        let notice = png.check_values(&slices, summary)?;
        file.write_with(|out| png.encode(&slices, summary.missing > 0, out))?;
        Ok(Vec::from_iter(notice))
    })));
    // The slices, and the pixels with their opacity, both plain and packed.
    draft.buffered_bytes = description.shape().bytes().saturating_mul(2 * description.slices() as u64);
    match description.map().as_ref().and_then(Grid::affine) {
        Some(affine) if metadata.is_placed_by_sidecar => {
            draft.aux_xml = Some(sidecar::place_as_xml(Some(affine), metadata.crs.as_ref().and_then(Crs::wkt)))
        }
        _ => draft.notices.extend(description.lost_coordinates()),
    }
    Ok(draft)
}

/// The mean of each block's pixels that show at all, since the others have no part in its value.
fn opacity_of_blocks(alpha: Vec<f32>, description: &Description) -> Vec<f32> {
    let Some(sides) = description.smoothed.blocks else { return alpha };
    let (cols, shape) = (description.window.cols, description.shape());
    let mut sums = vec![(0.0, 0.0_f64); shape.cells()];
    for (i, opacity) in alpha.into_iter().enumerate().filter(|&(_, opacity)| opacity > 0.0) {
        let (sum, count) = &mut sums[i / cols / sides.y * shape.cols + i % cols / sides.x];
        (*sum, *count) = (*sum + f64::from(opacity), *count + 1.0);
    }
    sums.into_iter().map(|(sum, count)| (sum / count.max(1.0)) as f32).collect()
}

fn read_whole(spool: &Spool) -> Result<Vec<Field>> {
    let mut slices = (0..spool.slices()).map(|_| Field::zeros(spool.shape())).collect::<Result<Vec<_>, _>>()?;
    for (slice, band) in spool.bands() {
        let cells = slices[slice].rows_mut(band.row_range()).iter_mut();
        cells.zip(spool.read(slice, band)?).for_each(|(cell, value)| *cell = value as f32);
    }
    Ok(slices)
}

impl Png {
    /// Refuses values that whole numbers cannot stand for, and returns a notice about rounding.
    fn check_values(&self, slices: &[Field], summary: Summary) -> Result<Option<String>> {
        let (min, max) = summary.range().unwrap_or_default();
        ensure!(
            min > -0.5 && max < self.top + 0.5,
            "this PNG holds whole numbers from 0 to {}, and the values run from {min} to {max}; write .tif for the values, or use --png for a picture",
            self.top
        );
        let values = slices.iter().flat_map(|slice| slice.values());
        let loss = values.fold(0.0, |loss: f32, value| loss.max((value - value.round()).abs()));
        let is_coarse = loss > (max - min) / 32.0 && loss > 1e-5 * max;
        let coarse = format!(
            "a PNG holds whole numbers, and values from {min} to {max} would lose most of their detail; write .tif, .npy, .nc or .fits for the values, or use --png for a picture"
        );
        // An input of whole numbers gets back the depth that it had.
        ensure!(!(is_coarse && self.had_fractions), coarse);
        let rounded = self.had_fractions.then(|| "a PNG holds whole numbers, so the values are rounded".into());
        Ok(is_coarse.then_some(coarse).or(rounded))
    }

    fn encode(&self, slices: &[Field], has_missing: bool, out: &mut dyn Write) -> Result<()> {
        let is_shaded = slices.len() == 4;
        let (slices, alpha) = match slices {
            [colours @ .., alpha] if colours.len() == 3 => (colours, Some(alpha.values())),
            _ => (slices, self.alpha.as_deref()),
        };
        let has_alpha = alpha.is_some() || has_missing;
        let shape = slices[0].shape();
        let mut info = png::Info::with_size(shape.cols as u32, shape.rows as u32);
        info.bit_depth = self.depth;
        info.color_type = match (slices.len(), has_alpha) {
            (1, false) => ColorType::Grayscale,
            (1, true) => ColorType::GrayscaleAlpha,
            (_, false) => ColorType::Rgb,
            (_, true) => ColorType::Rgba,
        };
        info.exif_metadata = self.orientation.map(|orientation| exif(orientation).into());
        // A profile's header names the colour space that it is for.
        let space = if slices.len() == 1 { b"GRAY" } else { b"RGB " };
        info.icc_profile = self.profile.as_deref().filter(|profile| profile.get(16..20) == Some(space)).map(Into::into);
        let mut encoder = png::Encoder::with_info(out, info)?;
        encoder.add_itxt_chunk("Comment".into(), self.comment.clone())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.pixels(slices, alpha, has_alpha, is_shaded)?)?;
        Ok(writer.finish()?)
    }

    /// Unless the opacity `is_shaded`, and so has been smoothed, a gap that has been filled becomes opaque.
    fn pixels(&self, slices: &[Field], alpha: Option<&[f32]>, has_alpha: bool, is_shaded: bool) -> Result<Vec<u8>> {
        let size = self.depth as usize / 8;
        let channels = slices.len() + usize::from(has_alpha);
        let mut bytes = zeroed((slices[0].shape().cells() * channels * size) as u64, "the picture")?;
        for (i, pixel) in bytes.chunks_mut(channels * size).enumerate() {
            let colour = slices.iter().map(|slice| slice.values()[i]);
            if colour.clone().all(f32::is_nan) {
                continue;
            }
            let opacity = alpha.map(|alpha| alpha[i]).filter(|&alpha| alpha > 0.0 || is_shaded).unwrap_or(self.top);
            let values = colour.map(|value| if value.is_nan() { self.nodata } else { value }).chain([opacity]);
            for (sample, value) in pixel.chunks_mut(size).zip(values) {
                sample.copy_from_slice(&(value.round() as u16).to_be_bytes()[2 - size..]);
            }
        }
        Ok(bytes)
    }
}

/// EXIF data is a TIFF directory. This one is big-endian, and has only the orientation: tag 274, one short.
fn exif(orientation: u16) -> Vec<u8> {
    let header = b"MM\0\x2a\0\0\0\x08";
    let words: [u16; 9] = [1, 274, 3, 0, 1, orientation, 0, 0, 0];
    header.iter().copied().chain(words.into_iter().flat_map(u16::to_be_bytes)).collect()
}
