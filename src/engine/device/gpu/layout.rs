//! How a field is cut into slabs of rows, each small enough for one binding.
//!
//! A slab also stores a halo of its neighbours' rows, and a kernel treats it as a whole field.
//! The boundary rule is wrong where a slab was cut, but in one pass the error stays in the halo.

use std::ops::Range;

use crate::engine::{field::Shape, operator::Boundary};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slab {
    /// The field's rows that it computes.
    pub own: Range<usize>,
    /// The field's row that its buffer starts with. Under `wrap` it may be negative.
    pub stored_top: isize,
    pub stored_rows: usize,
}

impl Slab {
    /// Where one of its own rows lies in its buffer.
    pub fn local(&self, row: usize) -> usize {
        row.wrapping_add_signed(-self.stored_top)
    }

    pub fn own_local(&self) -> Range<usize> {
        self.local(self.own.start)..self.local(self.own.end)
    }
}

/// Rows that one slab owns and another stores. Rows are counted in each one's buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HaloCopy {
    pub from: usize,
    pub from_row: usize,
    pub to: usize,
    pub to_row: usize,
    pub rows: usize,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Shape,
    /// Cells from one row to the next.
    pub pitch: usize,
    /// `usize::MAX` where one slab holds everything.
    pub halo: usize,
    pub slabs: Vec<Slab>,
}

/// Rows past the end of a slab, where a store that is out of bounds may land.
pub const SPARE_ROWS: usize = 1;

/// Rows start on 32 bytes, the unit in which GPUs fetch.
pub fn pitch(cols: usize) -> usize {
    cols.next_multiple_of(8)
}

impl Layout {
    /// `None` where `max_bytes` does not hold a useful slab with `halo` rows on each side.
    pub fn new(shape: Shape, boundary: Boundary, halo: usize, max_bytes: u64, max_own: usize) -> Option<Self> {
        let pitch = pitch(shape.cols);
        let capacity = ((max_bytes / (4 * pitch as u64)) as usize).saturating_sub(SPARE_ROWS);
        if shape.rows <= capacity.min(max_own) {
            let slab = Slab { own: 0..shape.rows, stored_top: 0, stored_rows: shape.rows };
            return Some(Self { shape, pitch, halo: usize::MAX, slabs: vec![slab] });
        }
        let room = capacity.checked_sub(2 * halo).filter(|&room| room > halo / 2)?;
        let each = shape.rows.div_ceil(shape.rows.div_ceil(room.min(max_own)));
        let slabs = (0..shape.rows).step_by(each).map(|top| {
            let own = top..shape.rows.min(top + each);
            let (mut first, mut end) = (top as isize - halo as isize, (own.end + halo) as isize);
            if boundary != Boundary::Wrap {
                (first, end) = (first.max(0), end.min(shape.rows as isize));
            }
            Slab { own, stored_top: first, stored_rows: (end - first) as usize }
        });
        Some(Self { shape, pitch, halo, slabs: slabs.collect() })
    }

    /// The slabs that own some of `rows`, each with its index and its part of them.
    pub fn owners(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, &Slab, Range<usize>)> {
        let parts = self.slabs.iter().enumerate();
        let parts = parts.map(move |(i, slab)| (i, slab, rows.start.max(slab.own.start)..rows.end.min(slab.own.end)));
        parts.filter(|(_, _, part)| !part.is_empty())
    }

    /// The copies that bring every halo up to date.
    pub fn halo_copies(&self) -> Vec<HaloCopy> {
        let mut copies = Vec::new();
        for (to, slab) in self.slabs.iter().enumerate() {
            for mut halo in [0..slab.own_local().start, slab.own_local().end..slab.stored_rows] {
                while !halo.is_empty() {
                    let row = (slab.stored_top + halo.start as isize).rem_euclid(self.shape.rows as isize) as usize;
                    let (from, owner, part) =
                        self.owners(row..row + halo.len()).next().expect("every row has an owner");
                    copies.push(HaloCopy {
                        from,
                        from_row: owner.local(row),
                        to,
                        to_row: halo.start,
                        rows: part.len(),
                    });
                    halo.start += part.len();
                }
            }
        }
        copies
    }
}
