//! A selection that is being read, slice after slice.

use std::sync::Arc;

use anyhow::Result;

use super::rows::SliceRows;
use super::selection::{Reads, Selection};
use crate::engine::field::{Field, Shape, Window};

#[derive(Clone)]
pub struct Piece {
    pub selection: Selection,
    /// The slice that was read last.
    open: (usize, SliceRows),
    /// Of the slices before it.
    notices: Vec<String>,
    /// Every slice, one below the other, where they are kept for several uses.
    held: Option<Arc<Field>>,
}

impl Piece {
    pub fn new(selection: Selection) -> Self {
        Self { open: (0, selection.rows(0)), selection, notices: Vec::new(), held: None }
    }

    /// The same cells, of which it `reads` something else.
    pub(super) fn reading(&self, reads: Reads) -> Self {
        let mut selection = self.selection.clone();
        selection.reads = reads;
        Self::new(selection)
    }

    /// Reads all its cells now.
    pub fn hold(mut self) -> Result<Self> {
        let shape = self.selection.shape();
        let mut cells = Field::zeros(Shape::new(self.selection.slices() * shape.rows, shape.cols))?;
        for (slice, values) in cells.values_mut().chunks_mut(shape.cells()).enumerate() {
            self.read(slice, shape.whole(), 0.0, values)?;
        }
        self.selection.release();
        Ok(Self { held: Some(Arc::new(cells)), ..self })
    }

    /// Fills `values` with the cells of `window`, less `offset`.
    pub fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        if let Some(held) = &self.held
            && (offset == 0.0 || !self.selection.is_finer_than_f32())
        {
            held.copy_to(Window { row: slice * self.selection.shape().rows + window.row, ..window }, values);
            if offset != 0.0 {
                values.iter_mut().for_each(|value| *value = (f64::from(*value) - offset) as f32);
            }
            return Ok(());
        }
        if self.open.0 != slice {
            let (_, finished) = std::mem::replace(&mut self.open, (slice, self.selection.rows(slice)));
            let news: Vec<_> = finished.notices().into_iter().filter(|notice| !self.notices.contains(notice)).collect();
            self.notices.extend(news);
        }
        self.open.1.read_less(window, offset, values)
    }

    /// What the user should know about the cells read so far. The same may be said several times.
    pub fn notices(&self) -> Vec<String> {
        [self.notices.clone(), self.open.1.notices()].concat()
    }
}
