//! Previews of a run's first slice, made without holding it.

use std::sync::Arc;

use rayon::prelude::*;

use super::color::{Levels, Preview, Sampler};
use crate::engine::Result;
use crate::engine::field::{Field, Relief, Shape, Summary, Window, bin, mean_line};
use crate::engine::stream::{CellWeights, Scratch, Sink, Source, for_each_band};

/// A preview built from bands. A row of pixels that spans two bands averages only its cells in the first.
pub struct BandPreview {
    shape: Shape,
    /// Of the first slice, or of the three that are the channels of a colour picture.
    slices: Vec<Field>,
    light: Option<(Relief, Field)>,
    /// Whether the values are directions, of which a pixel shows one.
    pub is_cyclic: bool,
}

/// Reads the first slice in bands, and returns its levels.
pub fn levels_of(source: &mut dyn Source) -> Result<Levels> {
    let (mut sampler, mut summary) = (Sampler::new(source.shape()), Summary::EMPTY);
    for_each_band(source, 0, |top, values| {
        sampler.add(top, values);
        summary = summary.merge(Summary::of(values));
    })?;
    Ok(sampler.finish(&summary))
}

impl BandPreview {
    pub fn new(shape: Shape, pixels: Shape, slices: usize, relief: Option<Relief>) -> Self {
        let blank = || Field::from_fn(pixels, |_, _| f32::NAN);
        Self { shape, slices: vec![blank(); slices], light: relief.map(|relief| (relief, blank())), is_cyclic: false }
    }

    /// Fills it from `source`, whose first slice `sampler` sees on the way.
    pub fn read(&mut self, source: &mut dyn Source, sampler: &mut Sampler) -> Result<()> {
        for slice in 0..self.slices.len() {
            for_each_band(source, slice, |top, values| {
                self.add(slice, top, values);
                if slice == 0 {
                    sampler.add(top, values);
                }
            })?;
        }
        Ok(())
    }

    pub fn finish(self) -> Preview {
        Preview { light: self.light.map(|(_, light)| Arc::new(light)), ..Preview::of_slices(self.slices) }
    }

    fn add(&mut self, slice: usize, first_row: usize, values: &[f32]) {
        let Some(preview) = self.slices.get_mut(slice) else { return };
        let Shape { rows, cols } = self.shape;
        let band = first_row..first_row + values.len() / cols;
        let pixels = preview.shape();
        let rows_under = |y: usize| {
            let under = bin(y, pixels.rows, rows);
            band.contains(&under.start).then(|| under.start - first_row..under.end.min(band.end) - first_row)
        };
        preview.values_mut().par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            if let Some(under) = rows_under(y) {
                if self.is_cyclic {
                    let row = &values[(under.start + under.len() / 2) * cols..][..cols];
                    let middle = |x: usize| bin(x, pixels.cols, cols);
                    line.iter_mut()
                        .enumerate()
                        .for_each(|(x, pixel)| *pixel = row[middle(x).start + middle(x).len() / 2]);
                } else {
                    mean_line(values[under.start * cols..under.end * cols].chunks(cols), cols, line);
                }
            }
        });
        if slice > 0 {
            return;
        }
        let Some((relief, light)) = &mut self.light else { return };
        let relief = relief.below(first_row);
        light.values_mut().par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            if let Some(under) = rows_under(y) {
                relief.shade_line(values, cols, Window::new(under, 0..cols), line);
            }
        });
    }
}

/// A sink that passes everything on, and keeps a preview of the first slice if one is wanted.
pub struct Previewed<'a> {
    pub sink: &'a mut dyn Sink,
    pub preview: Option<&'a mut BandPreview>,
    /// The slice that counts as the first.
    pub first_slice: usize,
}

impl Sink for Previewed<'_> {
    fn is_finer_than_f32(&self) -> bool {
        self.sink.is_finer_than_f32()
    }

    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        match (&mut self.preview, slice.checked_sub(self.first_slice)) {
            (Some(preview), Some(slice)) if offset == 0.0 => preview.add(slice, first_row, values),
            (Some(preview), Some(slice)) => {
                let whole = values.iter().map(|&value| (f64::from(value) + offset) as f32);
                preview.add(slice, first_row, &whole.collect::<Vec<_>>());
            }
            _ => {}
        }
        self.sink.write(slice, first_row, offset, values)
    }

    fn obstacle(&self) -> Option<String> {
        self.sink.obstacle()
    }

    fn buffered_bytes(&self) -> u64 {
        self.sink.buffered_bytes()
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.sink.scratch(shape)
    }
}

/// The first slices of each field of a source.
pub struct FirstSlices<'a> {
    pub source: &'a mut dyn Source,
    /// So many of the `of` that each field has.
    pub count: usize,
    pub of: usize,
}

impl Source for FirstSlices<'_> {
    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn slices(&self) -> usize {
        self.source.slices() / self.of * self.count
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        self.source.read(slice / self.count * self.of + slice % self.count, window, offset, values)
    }

    fn weights(&self) -> Option<CellWeights> {
        self.source.weights()
    }
}
