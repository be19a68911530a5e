//! How a field lies on a GPU: in slabs of rows, each small enough for one binding.

use crate::engine::{
    field::Shape,
    operator::Boundary,
    partition::{Part, Partition},
};

#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Shape,
    /// Cells from one row to the next.
    pub pitch: usize,
    /// `usize::MAX` where one slab holds everything.
    pub halo: usize,
    pub partition: Partition,
}

/// Rows start on 32 bytes, the unit in which GPUs fetch.
pub fn pitch(cols: usize) -> usize {
    cols.next_multiple_of(8)
}

impl Layout {
    /// `None` where `max_bytes` does not hold a useful slab with `halo` rows on each side.
    pub fn new(shape: Shape, boundary: Boundary, halo: usize, max_bytes: u64, max_own: usize) -> Option<Self> {
        let pitch = pitch(shape.cols);
        let capacity = (max_bytes / (4 * pitch as u64)) as usize * 3 / 4;
        if shape.rows <= capacity.min(max_own) {
            return Some(Self {
                shape,
                pitch,
                halo: usize::MAX,
                partition: Partition::new(shape.rows, 1, 0, boundary),
            });
        }
        let room = capacity.checked_sub(2 * halo).filter(|&room| room > halo / 2)?;
        let partition = Partition::new(shape.rows, shape.rows.div_ceil(room.min(max_own)), halo, boundary);
        Some(Self { shape, pitch, halo, partition })
    }

    pub fn slabs(&self) -> &[Part] {
        &self.partition.parts
    }

    /// Room after the last row of a slab, for the stores that `fused` does not want.
    pub fn spare_quads(&self) -> usize {
        (self.slabs()[0].len / 6 + 4) * self.pitch / 4 + 256
    }

    pub fn slab_bytes(&self) -> u64 {
        4 * (self.slabs()[0].len * self.pitch + 4 * self.spare_quads()) as u64
    }
}
