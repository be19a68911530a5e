//! A filter along a leading dimension of a volume.

use rayon::prelude::*;

use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::op::missing::cpu::Channel;
use crate::engine::{Field, Strided};

/// The cells of each slice that one task takes. Memory is read well in runs of this length.
const PIECE_CELLS: usize = 1024;
/// Results that share one copy of the cells under them.
const BAND: usize = 64;
/// Cells filtered at a time, so that those under a result stay in the L1 cache.
const STRIP_CELLS: usize = 64;

/// Filters `channel` of `source`, or else its cells as they are, with `outside` beyond a `zero` edge.
pub fn filter(source: &Field, target: &mut Field, axis: Strided, channel: Option<Channel>, outside: f32) {
    let line_cells = axis.stride * source.shape().cols;
    let (weights, radius, pitch) = (axis.taps.full(), axis.taps.radius(), simd::pitch(PIECE_CELLS));
    let blocks = source.values().par_chunks(axis.len * line_cells);
    blocks.zip(target.values_mut().par_chunks_mut(axis.len * line_cells)).for_each(|(block, out)| {
        out.par_chunks_mut(BAND * line_cells).enumerate().for_each(|(band, out)| {
            let first = (band * BAND) as isize - radius as isize;
            let pieces = pieces(out, line_cells).into_par_iter().enumerate();
            pieces.for_each_init(Scratch::default, |scratch, (piece, mut results)| {
                let width = results[0].len();
                let copy = scratch.cells((results.len() + 2 * radius) * pitch);
                for (index, cells) in (first..).zip(copy.chunks_mut(pitch)) {
                    let piece_of = |index: usize| &block[index * line_cells + piece * PIECE_CELLS..][..width];
                    let stored = axis.boundary.source(index, axis.len).map(piece_of);
                    Channel::copy(channel, stored, outside, &mut cells[..width]);
                }
                for left in (0..width).step_by(STRIP_CELLS) {
                    for (index, result) in results.iter_mut().enumerate() {
                        let strip = &mut result[left..width.min(left + STRIP_CELLS)];
                        combine(strip, &copy[index * pitch + left..], pitch, &weights, Store::Replace);
                    }
                }
            });
        });
    });
}

/// The same piece of each line of `cells`, for each piece.
fn pieces(cells: &mut [f32], line_cells: usize) -> Vec<Vec<&mut [f32]>> {
    let mut pieces: Vec<Vec<&mut [f32]>> = (0..line_cells.div_ceil(PIECE_CELLS)).map(|_| Vec::new()).collect();
    for line in cells.chunks_mut(line_cells) {
        pieces.iter_mut().zip(line.chunks_mut(PIECE_CELLS)).for_each(|(piece, cells)| piece.push(cells));
    }
    pieces
}
