//! What is kept of a result that passes by in bands: a preview, and windows for the check.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::engine::{
    bands::{Scratch, Store},
    check::{Check, Verdict, sample_windows},
    field::{Field, RowSink, RowSource, Shape, Window, bin},
};

/// Seams that are checked, at most.
const SEAMS: usize = 32;
/// Half the size of the windows on a seam.
const NEAR: usize = 32;

/// Windows and their cells, by urgency and then by place.
type Kept = BTreeMap<(usize, usize, usize), (Window, Field)>;

pub struct Evidence {
    shape: Shape,
    sink: Option<Box<dyn RowSink>>,
    windows: Option<Kept>,
    /// All of a result that is small enough to be checked whole.
    copy: Option<Box<dyn Store>>,
    preview: Option<Preview>,
}

impl Evidence {
    pub fn new(shape: Shape, sink: Option<Box<dyn RowSink>>, for_check: bool, pixels: Option<Shape>) -> Self {
        Self {
            shape,
            sink,
            windows: for_check.then(BTreeMap::new),
            copy: None,
            preview: pixels.map(|pixels| Preview::new(shape, pixels)),
        }
    }

    /// Also keeps the whole result for the check, unless it is large.
    pub fn keep_copy(&mut self, scratch: &Scratch) -> Result<()> {
        if self.windows.is_some() && self.shape.bytes() <= 1 << 30 {
            self.copy = Some(scratch.create(self.shape)?);
        }
        Ok(())
    }

    pub fn preview(&mut self) -> Option<Field> {
        self.preview.take().map(Preview::finish)
    }

    pub fn preview_of(source: &mut dyn RowSource, pixels: Shape) -> Result<Field> {
        let shape = source.shape();
        let mut preview = Preview::new(shape, pixels);
        let rows = (1usize << 22).div_ceil(shape.cols);
        for top in (0..shape.rows).step_by(rows) {
            preview.add(top, source.read_field(Window::new(top..shape.rows.min(top + rows), 0..shape.cols))?.values());
        }
        Ok(preview.finish())
    }

    /// Compares as much as the reference gets through in about `seconds` and `memory` bytes.
    pub fn verdict(&mut self, check: &Check, input: &mut dyn RowSource, seconds: f64, memory: u64) -> Result<Verdict> {
        if let Some((copy, strips)) = self.copy.as_mut().zip(check.strips(seconds, memory)) {
            return check.run(&strips, |part| input.read_field(part), |part| copy.read_field(part));
        }
        let kept: Vec<_> = self.windows.iter().flat_map(BTreeMap::values).collect();
        let windows = check.affordable(kept.iter().map(|(window, _)| *window).collect(), seconds);
        let result =
            |wanted: Window| Ok(kept.iter().find(|(window, _)| *window == wanted).expect("it was kept").1.clone());
        check.run(&windows, |part| input.read_field(part), result)
    }

    /// The parts of a band to check, the most telling first: its ends, and its share of the usual windows.
    fn windows_in(&self, rows: std::ops::Range<usize>, seams_kept: usize) -> Vec<(usize, Window)> {
        let within = |window: Window| {
            let common = window.row.max(rows.start)..window.row_range().end.min(rows.end);
            (!common.is_empty()).then(|| Window::new(common, window.col_range()))
        };
        let usual = sample_windows(self.shape, &[]).into_iter().enumerate();
        let mut windows: Vec<_> = usual.filter_map(|(rank, window)| Some((2 * rank, within(window)?))).collect();
        let cols = (self.shape.cols / 5).saturating_sub(NEAR)..self.shape.cols.min(self.shape.cols / 5 + NEAR);
        for seam in [rows.start, rows.end].into_iter().filter(|&seam| seams_kept < SEAMS && seam % self.shape.rows != 0)
        {
            let window = within(Window::new(seam.saturating_sub(NEAR)..seam + NEAR, cols.clone()));
            windows.extend(
                window
                    .filter(|window| windows.iter().all(|(_, other)| !other.overlaps(*window)))
                    .map(|window| (2 * seams_kept + 1, window)),
            );
        }
        windows
    }
}

impl RowSink for Evidence {
    fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        let cols = self.shape.cols;
        let rows = first_row..first_row + values.len() / cols;
        if let Some(mut kept) = self.windows.take() {
            // A pass that starts again writes its rows again.
            kept.retain(|_, (window, _)| !window.overlaps(Window::new(rows.clone(), 0..cols)));
            let seams_kept = kept.keys().filter(|(rank, ..)| rank % 2 == 1).count() / 2;
            for (rank, window) in self.windows_in(rows, seams_kept) {
                let cell = |row, col| values[(window.row - first_row + row) * cols + window.col + col];
                kept.insert((rank, window.row, window.col), (window, Field::from_fn(window.shape(), cell)));
            }
            self.windows = Some(kept);
        }
        if let Some(preview) = &mut self.preview {
            preview.add(first_row, values);
        }
        self.copy.as_mut().map_or(Ok(()), |copy| copy.write(first_row, values))?;
        self.sink.as_mut().map_or(Ok(()), |sink| sink.write(first_row, values))
    }
}

/// A preview built from bands. A row of pixels shows the part of its cells that lies in the band
/// with the first of them.
struct Preview {
    shape: Shape,
    pixels: Field,
}

impl Preview {
    fn new(shape: Shape, pixels: Shape) -> Self {
        Self { shape, pixels: Field::from_fn(pixels, |_, _| f32::NAN) }
    }

    fn add(&mut self, first_row: usize, values: &[f32]) {
        let (pixels, cols) = (self.pixels.shape(), self.shape.cols);
        let band = first_row..first_row + values.len() / cols;
        for (y, line) in self.pixels.values_mut().chunks_mut(pixels.cols).enumerate() {
            let rows = bin(y, pixels.rows, self.shape.rows);
            if band.contains(&rows.start) {
                let cells = &values[(rows.start - first_row) * cols..(rows.end.min(band.end) - first_row) * cols];
                crate::engine::field::mean_line(cells.chunks(cols), cols, line);
            }
        }
    }

    fn finish(self) -> Field {
        self.pixels
    }
}
