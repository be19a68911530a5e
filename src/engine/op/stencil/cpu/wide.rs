//! A separable filter of any width: along a volume's leading dimensions, across rows, and along them.

use rayon::prelude::*;

use super::covers::Covers;
use super::lead;
use crate::engine::device::Cache;
use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::field::extend_line;
use crate::engine::op::missing::cpu::{Channel, refine_covers, settle};
use crate::engine::op::stencil::{Direct, Setup};
use crate::engine::{Axes, Boundary, Field, Missing, Result, Shape, Taps};

/// Result rows that share one copy of the rows under them.
const BAND_ROWS: usize = 32;
/// Less work takes less time than waking another thread does.
const FEWEST_BAND_CELLS: usize = 1 << 14;
/// Columns filtered at a time, so that the rows under a result stay in the L1 cache.
const STRIP_COLS: usize = 128;

/// What the filter keeps from one iteration, or one slice, to the next.
#[derive(Default)]
pub struct Wide {
    covers: Option<Covers>,
    /// For the results along leading dimensions.
    between: Vec<Field>,
}

impl Wide {
    pub fn kept_in(cache: &mut Cache) -> Result<&mut Self> {
        cache.get(&(), || Ok(Self::default()))
    }

    /// Cells may be missing only as a `setup` says.
    pub fn filter(&mut self, source: &Field, target: &mut Field, direct: Direct, setup: Option<&Setup>) -> Result<()> {
        let missing = setup.and_then(Setup::missing);
        let is_precise = setup.is_some_and(|setup| setup.precise_covers);
        let mut sums = Sums { source, direct, between: &mut self.between };
        let make = |covers: &mut Field| {
            sums.of(Some(Channel::Mask), covers, |_, sums, line| line.copy_from_slice(sums))?;
            if is_precise {
                sums.of(Some(Channel::Holes), covers, |_, holes, line| refine_covers(line, holes))?;
            }
            Ok(())
        };
        let covers = missing.map(|rule| Covers::of(&mut self.covers, source, rule, is_precise, make)).transpose()?;

        let (is_free, cols) = (direct.free_rows(source.shape().rows), direct.free.col_range());
        let masked: Option<(Missing, &Field)> = missing.zip(covers);
        sums.of(missing.map(|_| Channel::Values), target, |row, sums, line| {
            line.copy_from_slice(source.row(row));
            let (line, sums) = (&mut line[cols.clone()], &mut sums[cols.clone()]);
            match masked {
                _ if !is_free(row) => {}
                Some((rule, covers)) => settle(rule, line, sums, &covers.row(row)[cols.clone()]),
                None => line.copy_from_slice(sums),
            }
        })
    }
}

struct Sums<'a> {
    source: &'a Field,
    direct: Direct<'a>,
    between: &'a mut Vec<Field>,
}

impl Sums<'_> {
    /// Filters `channel`, or else the cells as they are. `finish` takes a row's number and sums, and makes it in `out`.
    fn of(
        &mut self,
        mut channel: Option<Channel>,
        out: &mut Field,
        finish: impl Fn(usize, &mut [f32], &mut [f32]) + Sync,
    ) -> Result<()> {
        let (Direct { taps, boundary, volume, .. }, shape) = (self.direct, self.source.shape());
        // Beyond a `zero` edge the mask is 1.
        let outside = channel.map_or(0.0, |channel| channel.of(0.0));
        let mut latest: Option<Field> = None;
        for axis in volume.iter().flat_map(|volume| volume.smoothed(shape.rows)) {
            let mut next = self.between.pop().map_or_else(|| Field::zeros(shape), Ok)?;
            lead::filter(latest.as_ref().unwrap_or(self.source), &mut next, axis, channel.take(), outside);
            self.between.extend(latest.replace(next));
        }

        let shape = Shape::new(volume.map_or(shape.rows, |volume| volume.slice_rows), shape.cols);
        let planar = Planar { shape, weights: taps.as_ref().map(Taps::full), boundary, channel, outside };
        let slices = latest.as_ref().unwrap_or(self.source).values().par_chunks(shape.cells());
        let band_rows = BAND_ROWS.max(FEWEST_BAND_CELLS / shape.cols);
        let bands =
            slices.zip(out.values_mut().par_chunks_mut(shape.cells())).enumerate().flat_map(|(slice, (cells, out))| {
                let bands = out.par_chunks_mut(band_rows * shape.cols).enumerate();
                bands.map(move |(band, out)| (slice, cells, band * band_rows, out))
            });
        bands.for_each_init(<[Scratch; 2]>::default, |[work, sums], (slice, cells, top, out)| {
            let sums = sums.cells(out.len());
            planar.band(cells, top, sums, work);
            for (row, (sums, line)) in (top..).zip(sums.chunks_mut(shape.cols).zip(out.chunks_mut(shape.cols))) {
                finish(slice * shape.rows + row, sums, line);
            }
        });
        self.between.extend(latest);
        Ok(())
    }
}

/// The filter within a slice.
struct Planar {
    shape: Shape,
    weights: Axes<Vec<f32>>,
    boundary: Axes<Boundary>,
    channel: Option<Channel>,
    outside: f32,
}

impl Planar {
    /// Filters the rows of `slice` from `top` on into `out`.
    fn band(&self, slice: &[f32], top: usize, out: &mut [f32], scratch: &mut Scratch) {
        let Shape { rows, cols } = self.shape;
        let radius = self.weights.as_ref().map(|weights| weights.len() / 2);
        let (pitch, strip_rows) = (simd::pitch(STRIP_COLS), out.len() / cols + 2 * radius.y);
        let (strip, line) = scratch.cells(strip_rows * pitch + cols + 2 * radius.x).split_at_mut(strip_rows * pitch);

        for left in (0..cols).step_by(STRIP_COLS) {
            let width = STRIP_COLS.min(cols - left);
            for (row, cells) in (top as isize - radius.y as isize..).zip(strip.chunks_mut(pitch)) {
                let stored = self.boundary.y.source(row, rows).map(|row| &slice[row * cols + left..][..width]);
                Channel::copy(self.channel, stored, self.outside, &mut cells[..width]);
            }
            for (i, result) in out.chunks_mut(cols).enumerate() {
                combine(&mut result[left..left + width], &strip[i * pitch..], pitch, &self.weights.y, Store::Replace);
            }
        }
        for result in out.chunks_mut(cols) {
            extend_line(result, -(radius.x as isize), self.boundary.x, line);
            if self.boundary.x == Boundary::Zero {
                line[..radius.x].fill(self.outside);
                line[radius.x + cols..].fill(self.outside);
            }
            combine(result, line, 1, &self.weights.x, Store::Replace);
        }
    }
}
