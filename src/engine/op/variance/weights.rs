//! The weight that each cell of an axis gives to each other.

use crate::engine::{Boundary, Taps};

/// An axis of a field, and the filter along it.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// The rows from one of its cells to the next: 0 along a row.
    pub rows: usize,
    pub len: usize,
    pub taps: &'a Taps,
    pub boundary: Boundary,
}

/// The weights of one cell. `Cell` in `shaders/variance/pass.wgsl` is its twin.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Cell {
    /// From the cell to the first that it weighs. The others follow, round the end of the axis if it wraps.
    pub first: i32,
    /// Where its weights start among the [`Weights::values`].
    pub start: u32,
    pub count: u32,
    /// Added to the sum.
    pub constant: f32,
}

pub struct Weights {
    pub cells: Vec<Cell>,
    /// Cells that are far from both ends share theirs.
    pub values: Vec<f32>,
}

/// As a constant, this leaves Σw below 0 through the later passes, so that the cell keeps its value.
const HELD: f32 = -1e30;

impl Weights {
    /// For Σw. What lies beyond a `zero` edge counts as valid.
    pub fn plain(line: Line) -> Self {
        let free = line.boundary.free_cells(line.len, line.taps.radius());
        let mut weights = Self::new(line, |weight| weight);
        if line.boundary == Boundary::Zero {
            let outside = line.taps.weights_outside(line.len);
            weights.cells.iter_mut().zip(outside).for_each(|(cell, outside)| cell.constant = outside);
        }
        let held = weights.cells.iter_mut().enumerate().filter(|(index, _)| !free.contains(index));
        held.for_each(|(_, cell)| cell.constant = HELD);
        weights
    }

    /// For Σw²v.
    pub fn squared(line: Line) -> Self {
        Self::new(line, |weight| weight * weight)
    }

    fn new(Line { len, taps, boundary, .. }: Line, power: fn(f64) -> f64) -> Self {
        let radius = taps.radius() as isize;
        let mut values = Vec::from_iter((-radius..=radius).map(|offset| power(taps.at(offset)) as f32));
        let shared = Cell { first: -radius as i32, start: 0, count: values.len() as u32, constant: 0.0 };
        let wraps_once = boundary == Boundary::Wrap && values.len() <= len;
        let cell = |index: isize| {
            if wraps_once || (radius..len as isize - radius).contains(&index) {
                return shared;
            }
            let near = (index - radius).max(0) as usize..len.min((index + radius + 1) as usize);
            let seen = if boundary == Boundary::Wrap { 0..len } else { near };
            let mut totals = vec![0.0; seen.len()];
            for offset in -radius..=radius {
                if let Some(source) = boundary.source(index + offset, len) {
                    totals[source - seen.start] += taps.at(offset);
                }
            }
            let (first, start) = (seen.start as i32 - index as i32, values.len() as u32);
            values.extend(totals.into_iter().map(|total| power(total) as f32));
            Cell { first, start, count: seen.len() as u32, constant: 0.0 }
        };
        Self { cells: (0..len as isize).map(cell).collect(), values }
    }

    pub fn of(&self, cell: Cell) -> &[f32] {
        &self.values[cell.start as usize..][..cell.count as usize]
    }
}
