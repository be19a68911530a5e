//! Examining what a kernel leaves in `change`.

use std::fmt;

use crate::engine::field::Pattern;
use crate::engine::text::number;
use crate::engine::{Axes, Field, Result, Shape};

/// Far above the noise, so that the largest change is at the spike.
const SPIKE: f32 = 8.0;
/// A kernel may subtract before its result is rounded.
const TOLERANCE: f32 = 1e-5;
const SCATTERED_SPIKES: usize = 12;

/// `change` is not the largest |result − source|, which lies at `row`, `col`.
#[derive(Clone, Copy, Debug)]
pub struct WrongChange {
    pub reported: f32,
    pub largest: f32,
    pub row: usize,
    pub col: usize,
}

impl WrongChange {
    pub fn of(reported: f32, source: &Field, result: &Field) -> Option<Self> {
        let changes = source.values().iter().zip(result.values()).map(|(old, new)| (new - old).abs());
        let (index, largest) = changes.enumerate().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let (cols, is_right) = (source.shape().cols, (reported - largest).abs() <= TOLERANCE);
        (!is_right).then_some(Self { reported, largest, row: index / cols, col: index % cols })
    }

    #[cfg(feature = "program")]
    pub fn hint(&self) -> &'static str {
        match self.reported {
            0.0 => "does it get there? Use atomicMax(&change, bitcast<u32>(largest))",
            bits if bits.is_subnormal() => "is it converted with u32(), and not with bitcast<u32>()?",
            ..0.0 => "is abs() missing?",
            less if less < self.largest => "does every cell reach the reduction, with abs() of its change?",
            _ => "is it a maximum, and only over the field's cells?",
        }
    }
}

impl fmt::Display for WrongChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [reported, largest] = [self.reported, self.largest].map(|change| number(change.into(), 6));
        write!(f, "`change` is {reported}, but the cell at row {} col {} changed by {largest}", self.row, self.col)
    }
}

/// Fields of noise with one spike each, up or down. On noise alone, a reduction that drops cells is often right.
///
/// They have a few tiles, which fit them as they fit `shape`.
pub fn spiked_fields(shape: Shape, tile: Axes<usize>, reach: usize) -> Result<impl Iterator<Item = Field>> {
    let side = |len: usize, tile: usize| len.min((2 * reach + 2 * tile).next_multiple_of(tile) + len % tile);
    let Shape { rows, cols } = Shape::new(side(shape.rows, tile.y), side(shape.cols, tile.x));
    let noise = Pattern::Noise.generate(Shape::new(rows, cols))?;
    let corners = |[top, bottom]: [usize; 2], [left, right]: [usize; 2]| {
        [(top, left), (top, right), (bottom, left), (bottom, right)]
    };
    let free = corners([reach, rows.saturating_sub(reach + 1)], [reach, cols.saturating_sub(reach + 1)]);
    let of_tile = corners([tile.y, 2 * tile.y - 1], [tile.x, 2 * tile.x - 1]);
    let scattered = (1..=SCATTERED_SPIKES).map(move |turn| (reach + 37 * turn, reach + 53 * turn * turn));
    let spikes = free.into_iter().chain(of_tile).chain(scattered).zip([SPIKE, -SPIKE].into_iter().cycle());
    Ok(spikes.map(move |((row, col), spike)| {
        let mut field = noise.clone();
        field.values_mut()[row % rows * cols + col % cols] = spike;
        field
    }))
}
