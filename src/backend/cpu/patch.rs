//! A rectangle of the extended field, copied to where it stays in the cache.

use std::ops::Range;

use super::simd::{self, ALIGN, Scratch};
use crate::{
    field::Field,
    stencil::{Axes, Boundary, Operator},
};

/// Fills `out` with the cells of `line` from position `first` on, extended by `boundary`.
pub fn extend_line(line: &[f32], first: isize, boundary: Boundary, out: &mut [f32]) {
    let inside = local(0..line.len() as isize, first, out.len());
    if !inside.is_empty() {
        out[inside.clone()].copy_from_slice(&line[inside.start.wrapping_add_signed(first)..][..inside.len()]);
    }
    for i in (0..inside.start).chain(inside.end..out.len()) {
        out[i] = boundary.source(first + i as isize, line.len()).map_or(0.0, |col| line[col]);
    }
}

/// Fills `out` with row `row` of the extended field, from column `first` on.
pub fn extend_row(field: &Field, row: isize, first: isize, boundary: Axes<Boundary>, out: &mut [f32]) {
    match boundary.y.source(row, field.shape().rows) {
        Some(row) => extend_line(field.row(row), first, boundary.x, out),
        None => out.fill(0.0),
    }
}

/// The part of `positions` that falls on `len` cells starting at `first`, counted from there.
fn local(positions: Range<isize>, first: isize, len: usize) -> Range<usize> {
    let clamp = |position: isize| (position - first).clamp(0, len as isize) as usize;
    clamp(positions.start)..clamp(positions.end)
}

/// Where a patch lies in the extended field.
#[derive(Clone, Copy)]
pub struct Extent {
    pub top: isize,
    pub left: isize,
    pub rows: usize,
    pub cols: usize,
}

pub struct Patch<'a> {
    pub cells: &'a mut [f32],
    pub pitch: usize,
    pub extent: Extent,
}

impl<'a> Patch<'a> {
    /// Rows are padded so that a kernel may run past their ends to finish its vectors.
    pub fn new(scratch: &'a mut Scratch, extent: Extent) -> Self {
        let pitch = simd::pitch(extent.cols + 2 * ALIGN);
        Self { cells: scratch.cells(extent.rows * pitch), pitch, extent }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.pitch..][..self.extent.cols]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[row * self.pitch..][..self.extent.cols]
    }

    pub fn gather(&mut self, field: &Field, boundary: Axes<Boundary>) {
        self.gather_part(field, boundary, 0..self.extent.rows, 0..self.extent.cols);
    }

    fn gather_part(&mut self, field: &Field, boundary: Axes<Boundary>, rows: Range<usize>, cols: Range<usize>) {
        let Extent { top, left, .. } = self.extent;
        for row in rows.filter(|_| !cols.is_empty()) {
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
        self.cells = &mut std::mem::take(&mut self.cells)[rim * self.pitch + rim..];
    }

    /// Applies the boundaries that smoothing does not preserve. `field` is any earlier iteration.
    pub fn restore_edges(&mut self, field: &Field, operator: &Operator) {
        let Extent { top, left, rows, cols } = self.extent;
        let (boundary, free) = (operator.boundary, operator.free_cells(field.shape()));
        let signed = |range: Range<usize>| range.start as isize..range.end as isize;
        let free_rows = local(signed(free.row_range()), top, rows);
        let free_cols = local(signed(free.col_range()), left, cols);
        // Held cells and the zeros outside never change, so they are read again.
        if matches!(boundary.x, Boundary::Fixed | Boundary::Zero) {
            self.gather_part(field, boundary, 0..rows, 0..free_cols.start);
            self.gather_part(field, boundary, 0..rows, free_cols.end..cols);
        }
        if matches!(boundary.y, Boundary::Fixed | Boundary::Zero) {
            self.gather_part(field, boundary, 0..free_rows.start, 0..cols);
            self.gather_part(field, boundary, free_rows.end..rows, 0..cols);
        }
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
                let edge = row.clamp(free_rows.start, free_rows.end - 1) * self.pitch;
                self.cells.copy_within(edge..edge + cols, row * self.pitch);
            }
        }
    }
}
