//! The two ends of a wide filter: rows that come in, of any type, and sums that go out as results.

use std::ops::Range;

use crate::engine::cells::Cells;
use crate::engine::device::cpu::flat::keep_unchanged;
use crate::engine::op::missing::cpu::{Channel, settle_sums};
use crate::engine::{Boundary, Field, Missing, Normalization, Shape, Window};

/// How the cells of a slice lie.
#[derive(Clone, Copy)]
pub struct Layout {
    pub shape: Shape,
    /// The fields that alternate from cell to cell, each of that shape.
    pub interleaved: usize,
}

impl Layout {
    pub fn plain(shape: Shape) -> Self {
        Self { shape, interleaved: 1 }
    }

    /// The cells in a row.
    pub fn width(self) -> usize {
        self.shape.cols * self.interleaved
    }

    pub fn cells(self) -> usize {
        self.shape.cells() * self.interleaved
    }
}

/// What a filter sums.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub cells: Cells<&'a [u8]>,
    pub normalization: Normalization,
    /// `None` for the cells as they are.
    pub channel: Option<Channel>,
    /// What lies beyond a `zero` edge.
    pub outside: f32,
}

impl<'a> Input<'a> {
    pub fn new(cells: Cells<&'a [u8]>, normalization: Normalization) -> Self {
        Self { cells, normalization, channel: None, outside: 0.0 }
    }

    pub fn of(field: &'a Field) -> Self {
        Self::new(Cells::of_f32(field.values()), Normalization::PLAIN)
    }

    /// Beyond a `zero` edge the mask is 1.
    pub fn channel(self, channel: Channel) -> Self {
        Self { channel: Some(channel), outside: channel.of(0.0), ..self }
    }

    pub fn values_and_mask(self) -> [Self; 2] {
        [Channel::Values, Channel::Mask].map(|channel| self.channel(channel))
    }

    /// Fills `values` from the cell `first` on; `None` is beyond the edge.
    pub fn load(&self, first: Option<usize>, values: &mut [f32]) {
        let Some(first) = first else { return values.fill(self.outside) };
        let cells = self.cells.part(first..first + values.len());
        match (self.channel, cells.as_f32()) {
            (Some(channel), Some(cells)) if self.normalization.is_identity() => channel.extract(cells, values),
            (channel, _) => {
                cells.load(&self.normalization, values);
                channel.into_iter().for_each(|channel| channel.extract_in_place(values));
            }
        }
    }
}

/// The cells of a line that lie beyond the ends of a row, each with the cell of the line that it repeats.
pub struct Edges(Vec<(usize, Option<usize>)>);

impl Edges {
    /// For a line that has the cells `wanted` of an extended row, of which it holds those that are `stored`.
    pub fn new(wanted: Range<isize>, stored: Range<isize>, layout: Layout, boundary: Boundary) -> Self {
        let step = layout.interleaved as isize;
        let source = |at: isize| {
            let col = boundary.source(at.div_euclid(step), layout.shape.cols)?;
            Some((col as isize * step + at.rem_euclid(step) - wanted.start) as usize)
        };
        let beyond = (wanted.start..stored.start).chain(stored.end..wanted.end);
        Self(beyond.map(|at| ((at - wanted.start) as usize, source(at))).collect())
    }

    pub fn fill(&self, line: &mut [f32], outside: f32) {
        for &(at, source) in &self.0 {
            line[at] = source.map_or(outside, |source| line[source]);
        }
    }
}

/// A filter's sums for a piece of a row. The lines are all of its length.
pub struct Sums<'a> {
    pub row: usize,
    pub col: usize,
    /// Of the first input.
    pub values: &'a mut [f32],
    /// Of the second, if there is one.
    pub covers: &'a mut [f32],
    pub spare: &'a mut [f32],
}

/// Turns sums into the results that they are for.
pub type Finish<'a> = &'a (dyn Fn(&mut Sums, Cells<&mut [u8]>) + Sync);

/// The end of a filter that is applied once.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    /// `None` where they replace their input.
    pub input: Option<Input<'a>>,
    pub layout: Layout,
    /// The cells of a slice that may change.
    pub free: Window,
    /// The rule for missing cells, where there may be any.
    pub missing: Option<Missing>,
    /// Whether the sums of a flat area, if there is any, are its very value.
    pub are_flat: bool,
}

impl Results<'_> {
    /// Also leaves them in `sums.values`.
    pub fn finish(&self, sums: &mut Sums, mut out: Cells<&mut [u8]>) {
        let first = sums.row * self.layout.width() + sums.col;
        let cells = first..first + sums.values.len();
        let holds_cells = self.free != self.layout.shape.whole();
        if holds_cells || self.missing.is_some() || !(self.are_flat || out.kind.is_coarser_than_f32()) {
            match &self.input {
                Some(input) => input.load(Some(first), sums.spare),
                None => out.load(&Normalization::PLAIN, sums.spare),
            }
            self.missing.into_iter().for_each(|rule| settle_sums(rule, sums.spare, sums.values, sums.covers));
            keep_unchanged(sums.values, sums.spare);
            if holds_cells {
                let is_free = self.free.row_range().contains(&(sums.row % self.layout.shape.rows));
                let free = if is_free { self.free.col_range() } else { 0..0 };
                hold(sums.values, sums.spare, sums.col, free);
            }
        }
        match &self.input {
            Some(input) => out.store(&input.normalization, sums.values, Some(input.cells.part(cells))),
            None => out.store(&Normalization::PLAIN, sums.values, None),
        }
    }
}

/// Puts the `old` cells back outside the columns that are `free`. Both lines start at column `left`.
pub fn hold(results: &mut [f32], old: &[f32], left: usize, free: Range<usize>) {
    let [start, end] = [free.start, free.end].map(|col| col.saturating_sub(left).min(old.len()));
    results[..start].copy_from_slice(&old[..start]);
    results[end..].copy_from_slice(&old[end..]);
}
