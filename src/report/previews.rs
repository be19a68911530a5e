//! Previews of a run's first slice, made without holding it.

use rayon::prelude::*;

use crate::engine::{
    Result,
    field::{Field, Shape, Window, bin, mean_line},
    stream::{Scratch, Sink, Source},
};

/// Cells that are read at a time for a preview of the input.
const BAND_CELLS: usize = 1 << 24;

/// A preview built from bands. A row of pixels shows those of its cells that lie in the same band
/// as its first one.
pub struct BandPreview {
    shape: Shape,
    pub pixels: Field,
}

impl BandPreview {
    pub fn new(shape: Shape, pixels: Shape) -> Self {
        Self { shape, pixels: Field::from_fn(pixels, |_, _| f32::NAN) }
    }

    pub fn of_source(source: &mut dyn Source, pixels: Shape) -> Result<Self> {
        let Shape { rows, cols } = source.shape();
        let mut preview = Self::new(source.shape(), pixels);
        let band_rows = BAND_CELLS.div_ceil(cols);
        for top in (0..rows).step_by(band_rows) {
            preview.add(top, source.read_field(0, Window::new(top..rows.min(top + band_rows), 0..cols))?.values());
        }
        Ok(preview)
    }

    fn add(&mut self, first_row: usize, values: &[f32]) {
        let pixels = self.pixels.shape();
        let Shape { rows, cols } = self.shape;
        let band = first_row..first_row + values.len() / cols;
        self.pixels.values_mut().par_chunks_mut(pixels.cols).enumerate().for_each(|(y, line)| {
            let under = bin(y, pixels.rows, rows);
            if band.contains(&under.start) {
                let cells = &values[(under.start - first_row) * cols..(under.end.min(band.end) - first_row) * cols];
                mean_line(cells.chunks(cols), cols, line);
            }
        });
    }
}

/// A sink that passes everything on, and keeps a preview of the first slice if one is wanted.
pub struct Previewed<'a> {
    pub sink: &'a mut dyn Sink,
    pub preview: Option<&'a mut BandPreview>,
}

impl Previewed<'_> {
    fn look_at(&mut self, slice: usize, first_row: usize, values: &[f32]) {
        if let (0, Some(preview)) = (slice, &mut self.preview) {
            preview.add(first_row, values);
        }
    }
}

impl Sink for Previewed<'_> {
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        self.look_at(slice, first_row, values);
        self.sink.write(slice, first_row, values)
    }

    fn write_field(&mut self, slice: usize, field: &Field) -> Result<()> {
        self.look_at(slice, 0, field.values());
        self.sink.write_field(slice, field)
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
