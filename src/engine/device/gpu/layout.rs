//! How a field lies on a GPU: in slabs of rows, each small enough for one binding.

use crate::engine::schedule::Partition;
use crate::engine::{Boundary, Part, Shape};

/// A lane of `fused` has a spare quad after a slab's last row. One walk of all the columns takes up
/// to this many rows of them, and a workgroup more.
const SPARE_ROWS_OF_A_WALK: usize = 4;
const MOST_LANES: usize = 256;
/// A small slab is shared among as many lanes as keep a large GPU busy, with short walks for each.
const BUSY_LANES: usize = 1 << 16;
const ROWS_PER_SPARE_ROW_IN_SHORT_WALKS: usize = 6;
const ROWS_PER_SPARE_ROW: usize = 32;
const QUAD_BYTES: usize = 16;
/// A kernel may use up this many rows of a halo in one pass, whatever its radius.
pub const LEAST_HALO: usize = 32;

#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Shape,
    /// Cells from one row to the next.
    pub pitch: usize,
    pub halo: usize,
    boundary: Boundary,
    pub partition: Partition,
}

/// Rows start on 32 bytes, the unit in which GPUs fetch.
pub fn pitch(cols: usize) -> usize {
    cols.next_multiple_of(8)
}

/// The most rows that a slab of `max_bytes` stores.
pub fn capacity(cols: usize, max_bytes: u64) -> usize {
    let all_rows = (max_bytes as usize / QUAD_BYTES).saturating_sub(BUSY_LANES + MOST_LANES) / (pitch(cols) / 4);
    all_rows.saturating_sub(SPARE_ROWS_OF_A_WALK) * ROWS_PER_SPARE_ROW / (ROWS_PER_SPARE_ROW + 1)
}

impl Layout {
    /// `None` where `max_bytes` does not hold a useful slab with `halo` rows on each side.
    pub fn new(shape: Shape, boundary: Boundary, halo: usize, max_bytes: u64, max_own: usize) -> Option<Self> {
        let pitch = pitch(shape.cols);
        let capacity = capacity(shape.cols, max_bytes);
        if shape.rows <= capacity.min(max_own) {
            return Some(Self { shape, pitch, halo, boundary, partition: Partition::new(shape.rows, 1, 0, boundary) });
        }
        let room = capacity.checked_sub(2 * halo).filter(|&room| room > halo / 2)?;
        let partition = Partition::new(shape.rows, shape.rows.div_ceil(room.min(max_own)), halo, boundary);
        Some(Self { shape, pitch, halo, boundary, partition })
    }

    /// With each slab cut into `pieces`.
    pub fn split(&self, pieces: usize) -> Self {
        let partition = Partition::new(self.shape.rows, self.slabs().len() * pieces, self.halo, self.boundary);
        Self { partition, ..self.clone() }
    }

    /// The widest filter across rows whose errors stay in the halos.
    pub fn widest_radius(&self) -> usize {
        if self.slabs().len() == 1 { usize::MAX } else { self.halo }
    }

    pub fn slabs(&self) -> &[Part] {
        &self.partition.parts
    }

    /// Room after the last row of a slab, for the stores that `fused` does not want.
    pub fn spare_quads(&self) -> usize {
        let (rows, row) = (self.slabs()[0].len, self.pitch / 4);
        let for_walks =
            (rows / ROWS_PER_SPARE_ROW_IN_SHORT_WALKS * row).min(rows / ROWS_PER_SPARE_ROW * row + BUSY_LANES);
        for_walks + SPARE_ROWS_OF_A_WALK * row + MOST_LANES
    }

    pub fn slab_bytes(&self) -> u64 {
        ((self.slabs()[0].len * self.pitch / 4 + self.spare_quads()) * QUAD_BYTES) as u64
    }
}
