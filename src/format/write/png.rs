//! Writes the values as a PNG of the input's depth, with missing cells transparent.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use png::{BitDepth, ColorType};

use super::{Job, Plan};
use crate::{
    engine::field::{Field, Summary},
    format::{blob::zeroed, reader::Native, sample::Sample},
};

pub fn plan(job: &mut Job) -> Result<Plan> {
    let (variable, layers) = (job.selection.variable(), job.selection.layers());
    if !(variable.is_colour && layers == 3) {
        job.ensure_one_layer()?;
    }
    let (depth, top) = match variable.sample {
        Sample::Bool | Sample::U8 => (BitDepth::Eight, 255.0),
        _ => (BitDepth::Sixteen, 65535.0),
    };
    let alpha =
        if let Native::Transparent(pixels) = &job.metadata.native { pixels.alpha(job.selection.window)? } else { None };
    let (command, had_fractions) = (job.command.clone(), variable.sample.is_float());
    // The earlier layers, and the pixels with their opacity, both plain and packed.
    job.buffered_bytes = job.selection.shape().bytes().saturating_mul(2 * layers as u64);

    Ok(Plan::Encoded(Box::new(move |layers, out| {
        let summary = layers.iter().map(|layer| layer.summary()).fold(Summary::EMPTY, Summary::merge);
        let (min, max) = summary.range().unwrap_or_default();
        ensure!(
            min > -0.5 && max < top + 0.5,
            "this PNG holds whole numbers from 0 to {top}, and the values run from {min} to {max}; write .tif for the values, or use --png for a picture"
        );
        let values = layers.iter().flat_map(|layer| layer.values());
        let loss = values.fold(0.0, |loss: f32, value| loss.max((value - value.round()).abs()));
        let is_coarse = loss > (max - min) / 32.0 && loss > 1e-5 * max;
        let coarse = format!(
            "a PNG holds whole numbers, and values from {min} to {max} would lose most of their detail; write .tif, .npy, .nc or .fits for the values, or use --png for a picture"
        );
        // An input of whole numbers gets back the depth that it had.
        ensure!(!(is_coarse && had_fractions), coarse);
        let has_alpha = alpha.is_some() || summary.missing > 0;
        let opacity = |i: usize| alpha.as_ref().map(|alpha| alpha[i]).filter(|&alpha| alpha > 0.0).unwrap_or(top);
        let shape = layers[0].shape();
        let mut encoder = png::Encoder::new(out, shape.cols as u32, shape.rows as u32);
        encoder.set_depth(depth);
        encoder.set_color(match (layers.len(), has_alpha) {
            (1, false) => ColorType::Grayscale,
            (1, true) => ColorType::GrayscaleAlpha,
            (_, false) => ColorType::Rgb,
            (_, true) => ColorType::Rgba,
        });
        encoder.add_itxt_chunk("Comment".into(), command.clone())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels(&layers, depth, has_alpha.then_some(opacity))?)?;
        writer.finish()?;
        let rounded = had_fractions.then(|| "a PNG holds whole numbers, so the values are rounded".into());
        Ok(Vec::from_iter(is_coarse.then_some(coarse).or(rounded)))
    })))
}

fn pixels(layers: &[Cow<Field>], depth: BitDepth, opacity: Option<impl Fn(usize) -> f32>) -> Result<Vec<u8>> {
    let (size, channels) = (depth as usize / 8, layers.len() + usize::from(opacity.is_some()));
    let mut bytes = zeroed((layers[0].shape().cells() * channels * size) as u64, "the picture")?;
    for (i, pixel) in bytes.chunks_mut(channels * size).enumerate() {
        let colour = || layers.iter().map(|layer| layer.values()[i]);
        if !colour().any(f32::is_nan) {
            for (sample, value) in
                pixel.chunks_mut(size).zip(colour().chain(opacity.as_ref().map(|opacity| opacity(i))))
            {
                sample.copy_from_slice(&(value.round() as u16).to_be_bytes()[2 - size..]);
            }
        }
    }
    Ok(bytes)
}
