//! An animation, written as its frames arrive.

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Context, Result};
use quantette::deps::palette::Srgb;
use quantette::dither::FloydSteinberg;
use quantette::{ImageRef, Pipeline};

use super::Figure;
use super::canvas::{Canvas, INK, PAPER};
use super::layout::Sheet;
use super::style::Style;
use crate::report::color::{DITHER, Rgb};

/// Hundredths of a second for which a frame shows.
const FRAME_DELAY: u16 = 8;
/// The first and the last frame stay longer, so that the loop has a clear start and end.
const END_DELAY: u16 = 100;
/// Palette entries for the soft edges of text.
const TEXT_SHADES: u8 = 16;

/// A looping GIF. It holds one frame in memory, and the first sets the size of all.
pub struct GifRecorder<W: Write> {
    /// The output, until the first frame starts the stream.
    out: Option<W>,
    stream: Option<Stream<W>>,
    frames: u64,
}

struct Stream<W: Write> {
    encoder: gif::Encoder<W>,
    layout: Sheet,
    /// The newest frame, whose delay depends on whether another follows.
    held: gif::Frame<'static>,
}

impl<W: Write> GifRecorder<W> {
    pub fn new(out: W) -> Self {
        Self { out: Some(out), stream: None, frames: 0 }
    }

    pub fn frames(&self) -> u64 {
        self.frames
    }

    pub fn add(&mut self, figure: &Figure) -> Result<()> {
        if let Some(stream) = &mut self.stream {
            stream.encoder.write_frame(&stream.held)?;
            stream.held = indexed(&stream.layout.draw(figure), figure, FRAME_DELAY)?;
        } else {
            let layout = Sheet::new(figure, Style::ANIMATION);
            let held = indexed(&layout.draw(figure), figure, END_DELAY)?;
            let out = self.out.take().context("the recording has already failed")?;
            let mut encoder = gif::Encoder::new(out, held.width, held.height, &[])?;
            encoder.set_repeat(gif::Repeat::Infinite)?;
            self.stream = Some(Stream { encoder, layout, held });
        }
        self.frames += 1;
        Ok(())
    }

    /// Completes the file and gives the output back.
    pub fn finish(self) -> Result<W> {
        let Stream { mut encoder, held, .. } = self.stream.context("no frame was recorded")?;
        encoder.write_frame(&gif::Frame { delay: END_DELAY, ..held })?;
        Ok(encoder.into_inner()?)
    }
}

/// The colours that `figure` is drawn in, so that nothing needs dithering.
fn palette(figure: &Figure) -> Vec<Rgb> {
    let shade = |step: u8| INK[0] + (u32::from(PAPER[0] - INK[0]) * u32::from(step) / u32::from(TEXT_SHADES - 1)) as u8;
    let mut colors: Vec<Rgb> = (0..TEXT_SHADES).map(|step| [shade(step); 3]).collect();
    let mut maps: Vec<_> = figure.panels.iter().map(|panel| panel.scale.map).collect();
    maps.dedup();
    let levels = (256 - colors.len()) / maps.len().max(1) - 1;
    for map in maps {
        colors.push(map.missing());
        colors.extend((0..levels).map(|level| map.color(level as f64 / (levels - 1) as f64)));
    }
    colors
}

fn indexed(canvas: &Canvas, figure: &Figure, delay: u16) -> Result<gif::Frame<'static>> {
    let is_plain = figure.panels.iter().all(|panel| panel.preview.is_plain());
    let (palette, indices) = if is_plain { by_palette(canvas, palette(figure)) } else { by_quantizing(canvas)? };
    let (width, height) = (canvas.width as u16, canvas.height as u16);
    Ok(gif::Frame { delay, ..gif::Frame::from_palette_pixels(width, height, indices, palette.into_flattened(), None) })
}

/// Shading and photographs have more colours than a GIF, so the best 256 are chosen for each frame, and dithered.
fn by_quantizing(canvas: &Canvas) -> Result<(Vec<Rgb>, Vec<u8>)> {
    let pixels: Vec<Srgb<u8>> = canvas.pixels.iter().map(|&color| color.into()).collect();
    let image =
        ImageRef::new(canvas.width as u32, canvas.height as u32, &pixels).ok().context("the frame is too large")?;
    let indexed = Pipeline::new()
        .ditherer(FloydSteinberg::with_error_diffusion(DITHER))
        .input_image(image)
        .output_srgb8_indexed_image();
    Ok((indexed.palette().iter().map(|&color| color.into()).collect(), indexed.indices().to_vec()))
}

fn by_palette(canvas: &Canvas, palette: Vec<Rgb>) -> (Vec<Rgb>, Vec<u8>) {
    let distance = |a: Rgb, b: Rgb| a.iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    let nearest = |color| (0..palette.len()).min_by_key(|&index| distance(palette[index], color)).unwrap_or(0) as u8;
    let mut known = HashMap::new();
    let mut indices = Vec::with_capacity(canvas.pixels.len());
    for run in canvas.pixels.chunk_by(|a, b| a == b) {
        let index = *known.entry(run[0]).or_insert_with(|| nearest(run[0]));
        indices.extend(std::iter::repeat_n(index, run.len()));
    }
    (palette, indices)
}
