//! A separable filter of any width: across rows, then along them.

use rayon::prelude::*;

use super::{
    missing::{self, Channel},
    patch::{extend_line, extend_row},
    simd::{self, Scratch, Store, combine},
};
use crate::engine::{
    field::{Field, Window},
    operator::{Axes, Boundary, Missing, Taps},
};

/// Result rows that share one copy of the rows under them.
const BAND_ROWS: usize = 32;
/// Columns filtered at a time, so that the rows under a result stay in the L1 cache.
const STRIP_COLS: usize = 128;

pub fn filter(
    source: &Field,
    target: &mut Field,
    taps: &Axes<Taps>,
    boundary: Axes<Boundary>,
    free: Window,
    missing: Option<Missing>,
) {
    let cols = source.shape().cols;
    let separable = Separable { source, weights: taps.as_ref().map(Taps::full), boundary };
    let bands = target.values_mut().par_chunks_mut(BAND_ROWS * cols).enumerate();
    bands.for_each_init(<[Scratch; 3]>::default, |[work, sums, covers], (band, out)| {
        let top = band * BAND_ROWS;
        let (sums, covers) = (sums.cells(out.len()), covers.cells(if missing.is_some() { out.len() } else { 0 }));
        separable.band(top, missing.map(|_| Channel::Values), sums, work);
        if missing.is_some() {
            separable.band(top, Some(Channel::Mask), covers, work);
        }
        for (i, line) in out.chunks_mut(cols).enumerate() {
            line.copy_from_slice(source.row(top + i));
            let cells = i * cols + free.col..i * cols + free.col + free.cols;
            match missing {
                _ if !free.row_range().contains(&(top + i)) => {}
                Some(rule) => {
                    missing::settle(rule, &mut line[free.col_range()], &mut sums[cells.clone()], &covers[cells])
                }
                None => line[free.col_range()].copy_from_slice(&sums[cells]),
            }
        }
    });
}

struct Separable<'a> {
    source: &'a Field,
    weights: Axes<Vec<f32>>,
    boundary: Axes<Boundary>,
}

impl Separable<'_> {
    /// Filters the rows from `top` on into `out`.
    fn band(&self, top: usize, channel: Option<Channel>, out: &mut [f32], scratch: &mut Scratch) {
        let cols = self.source.shape().cols;
        let radius = self.weights.as_ref().map(|weights| weights.len() / 2);
        let (pitch, strip_rows) = (simd::pitch(STRIP_COLS), out.len() / cols + 2 * radius.y);
        let (strip, line) = scratch.cells(strip_rows * pitch + cols + 2 * radius.x).split_at_mut(strip_rows * pitch);
        // Beyond a `zero` edge the mask is 1, in the columns as in the rows.
        let outside = channel.map_or(0.0, |channel| channel.of(0.0));

        for left in (0..cols).step_by(STRIP_COLS) {
            let width = STRIP_COLS.min(cols - left);
            for (i, cells) in strip.chunks_mut(pitch).enumerate() {
                let row = (top + i) as isize - radius.y as isize;
                let gathered = if channel.is_some() { &mut line[..width] } else { &mut cells[..width] };
                extend_row(self.source, row, left as isize, self.boundary, gathered);
                if let Some(channel) = channel {
                    channel.extract(&line[..width], cells);
                }
            }
            for (i, result) in out.chunks_mut(cols).enumerate() {
                combine(&mut result[left..left + width], &strip[i * pitch..], pitch, &self.weights.y, Store::Replace);
            }
        }
        for result in out.chunks_mut(cols) {
            extend_line(result, -(radius.x as isize), self.boundary.x, line);
            if self.boundary.x == Boundary::Zero {
                line[..radius.x].fill(outside);
                line[radius.x + cols..].fill(outside);
            }
            combine(result, line, 1, &self.weights.x, Store::Replace);
        }
    }
}
