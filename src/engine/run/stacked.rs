//! A source and a sink whose slices are taken several at a time, as the volumes that they make up.

use std::ops::Range;

use crate::engine::cells::Cells;
use crate::engine::domain::markers::Extent;
use crate::engine::stream::{CellWeights, Scratch, Sink, Source};
use crate::engine::{Result, Shape, Window};

pub struct Stacked<T> {
    pub inner: T,
    /// Of one of its own slices.
    pub shape: Shape,
    /// Of those in a volume.
    pub count: usize,
}

impl<T> Stacked<T> {
    /// The slices that `window` of `volume` lies in, each with its part of the window.
    fn pieces(&self, volume: usize, window: Window) -> impl Iterator<Item = (usize, Window)> + use<T> {
        let (first, rows, wanted) = (volume * self.count, self.shape.rows, window.row_range());
        (wanted.start / rows..wanted.end.div_ceil(rows)).map(move |index| {
            let top = index * rows;
            (first + index, Window::new(wanted.start.max(top) - top..rows.min(wanted.end - top), window.col_range()))
        })
    }
}

impl Stacked<&mut dyn Source> {
    fn read_with(
        &mut self,
        volume: usize,
        window: Window,
        mut values: &mut [f32],
        read: impl Fn(&mut dyn Source, usize, Window, &mut [f32]) -> Result<()>,
    ) -> Result<()> {
        self.pieces(volume, window).try_for_each(|(slice, piece)| {
            read(
                self.inner,
                slice,
                piece,
                values.split_off_mut(..piece.shape().cells()).expect("the values fill the window"),
            )
        })
    }
}

impl Source for Stacked<&mut dyn Source> {
    fn shape(&self) -> Shape {
        Shape::new(self.count * self.shape.rows, self.shape.cols)
    }

    fn slices(&self) -> usize {
        self.inner.slices() / self.count
    }

    fn read(&mut self, volume: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        self.read_with(volume, window, values, |inner, slice, piece, cells| inner.read(slice, piece, offset, cells))
    }

    fn read_unmasked(&mut self, volume: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        self.read_with(volume, window, values, |inner, slice, piece, cells| {
            inner.read_unmasked(slice, piece, offset, cells)
        })
    }

    fn weights(&self) -> Option<CellWeights> {
        self.inner.weights()
    }

    fn is_finer_than_f32(&self) -> bool {
        self.inner.is_finer_than_f32()
    }

    fn obstacle(&self) -> Option<String> {
        self.inner.obstacle()
    }

    fn lend(&self, volumes: Range<usize>) -> Option<Cells<&[u8]>> {
        self.inner.lend(volumes.start * self.count..volumes.end * self.count)
    }

    fn all(&self) -> Option<(Cells<&[u8]>, usize)> {
        self.inner.all()
    }

    fn are_valid(&self, extent: Extent) -> bool {
        self.inner.are_valid(extent)
    }
}

impl Sink for Stacked<&mut dyn Sink> {
    fn is_finer_than_f32(&self) -> bool {
        self.inner.is_finer_than_f32()
    }

    fn write(&mut self, volume: usize, first_row: usize, offset: f64, mut values: &[f32]) -> Result<()> {
        let cols = self.shape.cols;
        for (slice, piece) in self.pieces(volume, Window::new(first_row..first_row + values.len() / cols, 0..cols)) {
            let cells = values.split_off(..piece.shape().cells()).expect("the values fill their rows");
            self.inner.write(slice, piece.row, offset, cells)?;
        }
        Ok(())
    }

    fn obstacle(&self) -> Option<String> {
        self.inner.obstacle()
    }

    fn buffered_bytes(&self) -> u64 {
        self.inner.buffered_bytes()
    }

    fn room(&mut self, volumes: Range<usize>) -> Option<Cells<&mut [u8]>> {
        self.inner.room(volumes.start * self.count..volumes.end * self.count)
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.inner.scratch(shape)
    }
}
