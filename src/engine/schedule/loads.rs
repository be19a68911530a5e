//! Cuts a whole array into loads of one shape, which visit a GPU one after the other: stacks of small slices, whole
//! slices, or bands of a large one.

use std::ops::Range;

use super::{Part, Partition};
use crate::engine::{Boundary, FieldTraits, Job, Program, Shape, Strategy};

/// A band owns at least this many rows for each row of a halo.
const ROWS_PER_HALO_ROW: usize = 8;
/// Enough for σ = 8.
const USUAL_HALO: usize = 32;

/// How large a load may be.
#[derive(Clone, Copy)]
pub struct Limits {
    pub best_rows: usize,
    pub most_rows: usize,
    pub most_slices: usize,
}

pub struct Load {
    /// The slice from whose first row the part counts.
    pub slice: usize,
    pub part: Part,
}

pub struct Loads {
    /// Of what each one stores.
    pub shape: Shape,
    /// Of a slice of the array.
    pub slice_shape: Shape,
    /// The slices in each one, if they are stacks, and otherwise 1.
    pub stacked: usize,
    /// The job's, as it applies to a load.
    pub program: Program,
    /// Their own rows follow each other through the array.
    pub all: Vec<Load>,
}

impl Loads {
    /// `None` where a slice is too large for a load, and cannot be cut.
    pub fn new(job: &Job, slice_shape: Shape, slices: usize, limits: Limits) -> Option<Self> {
        let (program, rows) = (&job.settings.program, slice_shape.rows);
        let best_rows = limits.best_rows.min(limits.most_rows);
        let finish = |stacked, program, all: Vec<Load>| {
            Some(Self { shape: Shape::new(all[0].part.len, slice_shape.cols), slice_shape, stacked, program, all })
        };

        let stacks = slices.div_ceil((best_rows / rows).clamp(1, limits.most_slices));
        let count = slices.div_ceil(stacks);
        let may_stack = count > 1 && job.iterations == 1 && job.settings.strategy == Strategy::Auto;
        if may_stack && let Some(stacked) = program.operator.stacked(count, rows) {
            let parts = Partition::new(slices, stacks, 0, Boundary::Reflect).times(rows).parts;
            return finish(count, stacked, parts.into_iter().map(|part| Load { slice: 0, part }).collect());
        }

        let (step, boundary) = program.cut();
        let halo = program.halo(job.iterations, FieldTraits::ROUGHEST);
        // The halos are rounded up, so that the next σ finds its buffers ready.
        let roomy = halo.max(USUAL_HALO / step).checked_next_power_of_two()?;
        let len = ((best_rows / step).max(ROWS_PER_HALO_ROW * roomy) + 2 * roomy).min(limits.most_rows / step);
        let halo = if len > ROWS_PER_HALO_ROW * roomy { roomy } else { halo };
        let is_worth_cutting = rows > limits.most_rows || 2 * rows > 3 * len * step;
        let is_even = program.leads().all(|lead| lead.uneven.is_none());
        let parts = if is_worth_cutting && program.is_uniform && is_even && program.can_be_cut && len > 3 * halo {
            Partition::within(0..rows / step, rows / step, len, halo, boundary)?.times(step).parts
        } else if rows <= limits.most_rows {
            vec![Part::whole_at(rows, 0, rows)]
        } else {
            return None;
        };
        let of_slice = |slice| parts.iter().cloned().map(move |part| Load { slice, part });
        finish(1, program.clone(), (0..slices).flat_map(of_slice).collect())
    }

    /// The one or two runs of the array's bytes that `load` stores, where a cell has `cell_bytes`.
    pub fn stored_bytes(&self, load: &Load, cell_bytes: usize) -> Vec<Range<usize>> {
        load.part.runs().map(|(_, rows)| self.bytes(load.slice, rows, cell_bytes)).collect()
    }

    /// Where the own rows of `load` lie among those that it stores, in bytes.
    pub fn own_bytes(&self, load: &Load, cell_bytes: usize) -> Range<usize> {
        self.bytes(0, load.part.own_local(), cell_bytes)
    }

    fn bytes(&self, slice: usize, rows: Range<usize>, cell_bytes: usize) -> Range<usize> {
        let at = |row: usize| (slice * self.slice_shape.rows + row) * self.shape.cols * cell_bytes;
        at(rows.start)..at(rows.end)
    }
}
