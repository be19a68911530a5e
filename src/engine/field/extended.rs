//! Reading a field past its edges.

use std::ops::Range;

use super::{Axes, Boundary, Field};

/// Fills `out` with the cells of `line` from position `first` on, extended by `boundary`.
pub fn extend_line(line: &[f32], first: isize, boundary: Boundary, out: &mut [f32]) {
    let inside = overlap(0..line.len() as isize, first, out.len());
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
pub fn overlap(positions: Range<isize>, first: isize, len: usize) -> Range<usize> {
    let clamp = |position: isize| (position - first).clamp(0, len as isize) as usize;
    clamp(positions.start)..clamp(positions.end)
}
