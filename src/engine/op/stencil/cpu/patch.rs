//! A rectangle of the extended field, copied to where it stays in the cache.

use std::ops::Range;

use crate::engine::device::cpu::simd::{ALIGN, Scratch};
use crate::engine::field::{extend_row, overlap};
use crate::engine::op::missing::cpu::{Channel, any_missing};
use crate::engine::op::stencil::Stencil;
use crate::engine::{Axes, Boundary, Field, Shape};

/// Where a patch lies in the extended field.
#[derive(Clone, Copy)]
pub struct Extent {
    pub top: isize,
    pub left: isize,
    pub rows: usize,
    pub cols: usize,
}

/// The most columns in a patch.
pub const MAX_COLS: usize = 560;
/// Rows are padded so that a kernel may run past their ends to finish its vectors. As an odd number
/// of cache lines, they fall on different cache sets.
pub const PITCH: usize = MAX_COLS + 2 * ALIGN;
/// Rows above and below a patch, which a kernel may read and write to no effect.
pub const MARGIN_ROWS: usize = 8;

pub struct Patch<'a> {
    /// From the top of the margin.
    pub cells: &'a mut [f32],
    pub extent: Extent,
}

impl<'a> Patch<'a> {
    pub fn new(scratch: &'a mut Scratch, extent: Extent) -> Self {
        assert!(extent.cols <= MAX_COLS);
        Self { cells: scratch.cells((extent.rows + 2 * MARGIN_ROWS + 1) * PITCH), extent }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells[(MARGIN_ROWS + row) * PITCH..][..self.extent.cols]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[(MARGIN_ROWS + row) * PITCH..][..self.extent.cols]
    }

    /// A row with enough of its padding to make whole vectors.
    pub fn padded_row(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[(MARGIN_ROWS + row) * PITCH..][..self.extent.cols.next_multiple_of(ALIGN)]
    }

    /// Becomes one channel of `other`.
    pub fn extract(&mut self, channel: Channel, other: &Patch) {
        self.extent = other.extent;
        for row in 0..other.extent.rows {
            channel.extract(other.row(row), self.row_mut(row));
        }
    }

    pub fn gather(&mut self, field: &Field, boundary: Axes<Boundary>) {
        self.gather_part(field, boundary, 0..self.extent.rows, 0..self.extent.cols);
    }

    fn gather_part(&mut self, field: &Field, boundary: Axes<Boundary>, rows: Range<usize>, cols: Range<usize>) {
        if cols.is_empty() {
            return;
        }
        let Extent { top, left, .. } = self.extent;
        for row in rows {
            let out = &mut self.row_mut(row)[cols.clone()];
            extend_row(field, top + row as isize, left + cols.start as isize, boundary, out);
        }
    }

    /// Gives up `rim` cells on every side, after a sweep has moved the rest to the first corner.
    pub fn shrink(&mut self, rim: usize) {
        let Extent { top, left, rows, cols } = self.extent;
        self.extent =
            Extent { top: top + rim as isize, left: left + rim as isize, rows: rows - 2 * rim, cols: cols - 2 * rim };
    }

    /// Gives up `rim` cells on every side, and leaves the rest where they are.
    pub fn crop(&mut self, rim: usize) {
        self.shrink(rim);
        self.cells = &mut std::mem::take(&mut self.cells)[rim * PITCH + rim..];
    }

    pub fn has_holes(&self) -> bool {
        (0..self.extent.rows).any(|row| any_missing(self.row(row)))
    }

    /// Becomes 0 at the cells that no iteration changes: those that are missing in `cells`, which
    /// reaches further on every side, those that are held, and those beyond an edge.
    pub fn zero_where_unchanging(&mut self, cells: &Patch, shape: Shape, stencil: &Stencil) {
        let rim = (cells.extent.rows - self.extent.rows) / 2;
        let (free_rows, free_cols) = self.free_cells(shape, stencil);
        let periodic = stencil.boundary.map(Boundary::is_periodic);
        for row in 0..self.extent.rows {
            let line = self.row_mut(row);
            for (own, cell) in line.iter_mut().zip(&cells.row(row + rim)[rim..]) {
                *own *= Channel::Mask.of(*cell);
            }
            if !periodic.y && !free_rows.contains(&row) {
                line.fill(0.0);
            } else if !periodic.x {
                line[..free_cols.start].fill(0.0);
                line[free_cols.end..].fill(0.0);
            }
        }
    }

    /// Whether [`restore_edges`](Self::restore_edges) has anything to do.
    pub fn has_edges(&self, shape: Shape, stencil: &Stencil) -> bool {
        let (free_rows, free_cols) = self.free_cells(shape, stencil);
        (!stencil.boundary.y.is_periodic() && free_rows.len() < self.extent.rows)
            || (!stencil.boundary.x.is_periodic() && free_cols.len() < self.extent.cols)
    }

    /// Its rows and columns that lie in the field and are not held.
    fn free_cells(&self, shape: Shape, stencil: &Stencil) -> (Range<usize>, Range<usize>) {
        let (Extent { top, left, rows, cols }, free) = (self.extent, stencil.free_cells(shape));
        let signed = |range: Range<usize>| range.start as isize..range.end as isize;
        (overlap(signed(free.row_range()), top, rows), overlap(signed(free.col_range()), left, cols))
    }

    /// Applies the boundaries that smoothing does not preserve. `field` is any earlier iteration.
    pub fn restore_edges(&mut self, field: &Field, stencil: &Stencil) {
        let (Extent { rows, cols, .. }, boundary) = (self.extent, stencil.boundary);
        let (free_rows, free_cols) = self.free_cells(field.shape(), stencil);
        // Held cells and the zeros outside never change, so they are read again.
        if matches!(boundary.x, Boundary::Fixed | Boundary::Zero) {
            self.gather_part(field, boundary, 0..rows, 0..free_cols.start);
            self.gather_part(field, boundary, 0..rows, free_cols.end..cols);
        }
        if matches!(boundary.y, Boundary::Fixed | Boundary::Zero) {
            self.gather_part(field, boundary, 0..free_rows.start, 0..cols);
            self.gather_part(field, boundary, free_rows.end..rows, 0..cols);
        }
        self.repeat_edges(field.shape(), stencil);
    }

    /// Applies the `nearest` boundary.
    pub fn repeat_edges(&mut self, shape: Shape, stencil: &Stencil) {
        let (Extent { rows, cols, .. }, boundary) = (self.extent, stencil.boundary);
        let (free_rows, free_cols) = self.free_cells(shape, stencil);
        if boundary.x == Boundary::Nearest && free_cols.len() < cols {
            for row in 0..rows {
                let line = self.row_mut(row);
                let (first, last) = (line[free_cols.start], line[free_cols.end - 1]);
                line[..free_cols.start].fill(first);
                line[free_cols.end..].fill(last);
            }
        }
        if boundary.y == Boundary::Nearest {
            for row in (0..free_rows.start).chain(free_rows.end..rows) {
                let edge = (MARGIN_ROWS + row.clamp(free_rows.start, free_rows.end - 1)) * PITCH;
                self.cells.copy_within(edge..edge + cols, (MARGIN_ROWS + row) * PITCH);
            }
        }
    }
}
