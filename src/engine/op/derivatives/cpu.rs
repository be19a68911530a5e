//! One or two terms on a slice, in one pass from the caller's cells to the result's.

use fearless_simd::{Level, dispatch};

use crate::engine::cells::{CellType, Cells};
use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::device::cpu::tasks;
use crate::engine::field::overlap;
use crate::engine::op::Ends;
use crate::engine::{Axes, Boundary, Normalization, Result, Shape, require};

/// The rows under one result stay in the first cache.
const TILE: Axes<usize> = Axes { x: 256, y: 128 };

pub struct Term {
    pub weights: Axes<Vec<f32>>,
    /// What it makes of a field of ones.
    pub gain: f64,
}

pub fn filter(ends: Ends, shape: Shape, terms: &[Term], boundary: Axes<Boundary>, is_magnitude: bool) -> Result<()> {
    let Ends { input, result: Cells { kind, bytes }, interleaved, normalization } = ends;
    require!(
        interleaved == 1 && matches!(kind, CellType::Float32 | CellType::Float64),
        "a derivative is made of floats"
    );
    let radius = terms[0].weights.as_ref().map(|weights| weights.len() / 2);
    let tile_cols = TILE.x.max(4 * radius.x);
    let pitch = simd::pitch(tile_cols + 2 * radius.x);
    let band_rows = TILE.y.min(shape.rows.div_ceil(2 * rayon::current_num_threads())).max(16);
    let bands = (0..).step_by(band_rows).zip(bytes.chunks_mut(band_rows * shape.cols * kind.bytes()));
    tasks::for_each(bands.collect(), |scratch: &mut Scratch, (top, results): (isize, &mut [u8])| {
        let rows = results.len() / (shape.cols * kind.bytes());
        let (lines, tile) = scratch.cells((3 + rows + 2 * radius.y) * pitch).split_at_mut(3 * pitch);
        let (down, sums) = lines.split_at_mut(pitch);
        sums.fill(0.0);
        for left in (0..shape.cols).step_by(tile_cols) {
            let width = tile_cols.min(shape.cols - left);
            for (row, line) in (top - radius.y as isize..).zip(tile.chunks_mut(pitch)) {
                let line = &mut line[..width + 2 * radius.x];
                match boundary.y.source(row, shape.rows) {
                    Some(row) => {
                        let cells = input.part(row * shape.cols..(row + 1) * shape.cols);
                        load(cells, left as isize - radius.x as isize, boundary.x, &normalization, line);
                    }
                    None => line.fill(0.0),
                }
            }
            for (row, out) in results.chunks_mut(shape.cols * kind.bytes()).enumerate() {
                for (Term { weights, .. }, sums) in terms.iter().zip(sums.chunks_mut(pitch)) {
                    combine(&mut down[..width + 2 * radius.x], &tile[row * pitch..], pitch, &weights.y, Store::Replace);
                    combine(&mut sums[..width], down, 1, &weights.x, Store::Replace);
                }
                let out = &mut out[left * kind.bytes()..][..width * kind.bytes()];
                let shifts = [0, 1].map(|term| terms.get(term).map_or(0.0, |term| term.gain * normalization.offset));
                let pairs = sums[..width].iter().zip(&sums[pitch..]);
                // The terms are put together in the result's type, as if each had been asked for by itself.
                macro_rules! join {
                    ($float:ty) => {{
                        let (factor, shifts) = (normalization.scale.recip() as $float, shifts.map(|shift| shift as $float));
                        let cells = bytemuck::cast_slice_mut::<u8, $float>(out).iter_mut().zip(pairs);
                        dispatch!(Level::new(), _simd => for (cell, (&first, &second)) in cells {
                            let (first, second) = (<$float>::from(first), <$float>::from(second));
                            *cell = match is_magnitude {
                                true => (first * first + second * second).sqrt() * factor,
                                false => (first * factor + shifts[0]) + (second * factor + shifts[1]),
                            };
                        })
                    }};
                }
                if kind == CellType::Float64 { join!(f64) } else { join!(f32) }
            }
        }
    })
}

/// Fills `line` from place `first` of the row `cells`, which `boundary` extends.
fn load(cells: Cells<&[u8]>, first: isize, boundary: Boundary, normalization: &Normalization, line: &mut [f32]) {
    let inside = overlap(0..cells.count() as isize, first, line.len());
    let start = inside.start.wrapping_add_signed(first);
    cells.part(start..start + inside.len()).load(normalization, &mut line[inside.clone()]);
    for place in (0..inside.start).chain(inside.end..line.len()) {
        match boundary.source(first + place as isize, cells.count()) {
            Some(col) => cells.part(col..col + 1).load(normalization, &mut line[place..=place]),
            None => line[place] = 0.0,
        }
    }
}
