//! Cutting an axis into parts with halos: GPU slabs, streamed bands, MPI ranks and checked windows.
//!
//! A part is smoothed as if it were a whole field. Where it was cut from the rest the boundary rule
//! is wrong, but the error does not cross the halo. At the field's real edges the rule is right.

use std::ops::Range;

use crate::engine::Boundary;

/// Consecutive cells of one axis, and the halo that is stored around them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The cells that it computes.
    pub own: Range<usize>,
    /// The first cell that it stores. Under `wrap`, what it stores may run past an end of the axis.
    pub first: isize,
    /// How many cells it stores.
    pub len: usize,
    axis: usize,
}

impl Part {
    pub fn new(own: Range<usize>, halo: usize, axis: usize, boundary: Boundary) -> Self {
        let (first, len) = match boundary {
            Boundary::Wrap if own.len() + 2 * halo >= axis => (0, axis),
            Boundary::Wrap => (own.start as isize - halo as isize, own.len() + 2 * halo),
            _ => {
                let first = own.start.saturating_sub(halo);
                (first as isize, axis.min(own.end + halo) - first)
            }
        };
        Self { own, first, len, axis }
    }

    /// A whole axis of `axis` cells, stored from `place` on among `len` cells.
    pub fn whole_at(axis: usize, place: usize, len: usize) -> Self {
        Self { own: 0..axis, first: -(place as isize), len, axis }
    }

    /// The same with a deeper halo, so that it stores `len` cells.
    fn widened(self, len: usize, boundary: Boundary) -> Self {
        let first = match boundary {
            Boundary::Wrap if len < self.axis => self.first,
            _ => self.first.clamp(0, (self.axis - len) as isize),
        };
        Self { first, len, ..self }
    }

    /// Where a cell of the axis lies among those that it stores.
    pub fn local(&self, cell: usize) -> usize {
        if (self.own.start..=self.own.end).contains(&cell) {
            return cell.wrapping_add_signed(-self.first);
        }
        (cell as isize - self.first).rem_euclid(self.axis as isize) as usize
    }

    /// The cell of the axis that it stores at `place`.
    pub fn global(&self, place: usize) -> usize {
        (self.first + place as isize).rem_euclid(self.axis as isize) as usize
    }

    /// Under `wrap` this may run past an end of the axis.
    pub fn stored(&self) -> Range<isize> {
        self.first..self.first + self.len as isize
    }

    pub fn own_local(&self) -> Range<usize> {
        self.local(self.own.start)..self.local(self.own.end)
    }

    /// The one or two runs of the axis that it stores, each with the place where it is stored.
    pub fn runs(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let start = self.global(0);
        let before_end = self.len.min(self.axis - start);
        let runs = [(0, start..start + before_end), (before_end, 0..self.len - before_end)];
        runs.into_iter().filter(|(_, run)| !run.is_empty())
    }
}

/// Rows that one part owns and another stores. Rows are counted among those that each stores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HaloCopy {
    pub from: usize,
    pub from_row: usize,
    pub to: usize,
    pub to_row: usize,
    pub rows: usize,
}

/// The rows of a field, shared evenly. All parts store as many rows, so that buffers can be reused.
#[derive(Clone, Debug)]
pub struct Partition {
    pub parts: Vec<Part>,
}

impl Partition {
    /// `count` parts, each with at least `halo` rows on either side where the field has them.
    pub fn new(rows: usize, count: usize, halo: usize, boundary: Boundary) -> Self {
        Self::of_range(0..rows, rows, count, halo, boundary)
    }

    /// The same for the `own` rows alone.
    fn of_range(own: Range<usize>, rows: usize, count: usize, halo: usize, boundary: Boundary) -> Self {
        let len = rows.min(own.len().div_ceil(count) + 2 * halo);
        let part = |index| {
            let share = share(own.len(), index, count);
            Part::new(own.start + share.start..own.start + share.end, halo, rows, boundary).widened(len, boundary)
        };
        Self { parts: (0..count).map(part).collect() }
    }

    /// The fewest parts of `own` that store `capacity` rows at most; `None` if the halos leave no room.
    pub fn within(own: Range<usize>, rows: usize, capacity: usize, halo: usize, boundary: Boundary) -> Option<Self> {
        let most_own = if rows <= capacity { rows } else { capacity.saturating_sub(2 * halo) };
        (most_own > 0).then(|| Self::of_range(own.clone(), rows, own.len().div_ceil(most_own), halo, boundary))
    }

    /// The same with `step` rows for each of its own.
    pub fn times(self, step: usize) -> Self {
        let times = |Part { own, first, len, axis }| Part {
            own: own.start * step..own.end * step,
            first: first * step as isize,
            len: len * step,
            axis: axis * step,
        };
        Self { parts: self.parts.into_iter().map(times).collect() }
    }

    /// The parts that own some of `rows`, each with its index and its share of them.
    pub fn owners(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, &Part, Range<usize>)> {
        let shares = self
            .parts
            .iter()
            .enumerate()
            .map(move |(index, part)| (index, part, rows.start.max(part.own.start)..rows.end.min(part.own.end)));
        shares.filter(|(_, _, share)| !share.is_empty())
    }

    /// The rows at which one part gives way to the next.
    pub fn seams(&self) -> Vec<usize> {
        self.parts.iter().skip(1).map(|part| part.own.start).collect()
    }

    /// The copies that bring every halo up to date.
    pub fn halo_copies(&self) -> Vec<HaloCopy> {
        let mut copies = Vec::new();
        for (to, part) in self.parts.iter().enumerate() {
            for (stored_at, run) in part.runs() {
                for (from, owner, rows) in self.owners(run.clone()).filter(|&(from, ..)| from != to) {
                    let to_row = stored_at + rows.start - run.start;
                    copies.push(HaloCopy { from, from_row: owner.local(rows.start), to, to_row, rows: rows.len() });
                }
            }
        }
        copies
    }
}

/// The rows that part number `index` of `count` owns.
pub fn share(rows: usize, index: usize, count: usize) -> Range<usize> {
    index * rows / count..(index + 1) * rows / count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_the_halo_copies_every_part_holds_its_neighbourhood() {
        for boundary in [Boundary::Wrap, Boundary::Reflect] {
            for (rows, count, halo) in [(10, 1, 3), (10, 2, 2), (10, 2, 3), (11, 3, 3), (23, 7, 5), (5, 5, 9)] {
                let partition = Partition::new(rows, count, halo, boundary);
                let own_rows = |part: &Part| {
                    let mut stored = vec![None; part.len];
                    part.own.clone().for_each(|row| stored[part.local(row)] = Some(row));
                    stored
                };
                let mut stored: Vec<_> = partition.parts.iter().map(own_rows).collect();
                for copy in partition.halo_copies() {
                    let sent = stored[copy.from][copy.from_row..][..copy.rows].to_vec();
                    stored[copy.to][copy.to_row..][..copy.rows].copy_from_slice(&sent);
                }
                for (part, stored) in partition.parts.iter().zip(stored) {
                    for row in part.own.start as isize - halo as isize..(part.own.end + halo) as isize {
                        let seen = stored[boundary.source(row - part.first, part.len).unwrap()];
                        assert_eq!(seen, boundary.source(row, rows), "{rows} rows, {boundary:?}, {part:?}");
                    }
                }
            }
        }
    }
}
