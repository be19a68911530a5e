//! Smooths loads whose cells are on the GPU in the caller's types. The host sees only their statistics.

use std::ops::{ControlFlow, Range};
use std::time::Duration;

use super::io::{Observer, uncancelled};
use super::report::Smoothed;
use crate::engine::cells::CellType;
use crate::engine::device::gpu::convert::{InOut, MAX_SEGMENTS, Segment, Typed, can_hold};
use crate::engine::device::gpu::{flat, layout};
use crate::engine::domain::markers::Extent;
use crate::engine::schedule::loads::{Limits, Load, Loads};
use crate::engine::{
    Effort, FieldTraits, Job, Normalization, Result, Session, Settings, Shape, Summary, normalization,
};

/// Each offset gains 24 bits, so two leave an `f32` all that an `f64` has.
const MOST_OFFSETS: usize = 2;
/// Under this, denormals would matter, and a GPU may flush them.
const LEAST_MAGNITUDE: f32 = 1e-30;
/// A scale and its inverse must be normal as `f32`.
const LARGEST_SCALE: f64 = 1e37;

pub fn extent(cells: &Summary) -> Extent {
    Extent { low: cells.min.into(), high: cells.max.into() }
}

/// A job on its way through a GPU.
pub struct Visit<'a> {
    job: &'a Job,
    pub session: &'a mut Session,
    pub observer: &'a dyn Observer,
    pub kinds: InOut<CellType>,
    /// The slices that have been begun.
    pub done: Vec<Smoothed>,
}

impl<'a> Visit<'a> {
    pub fn new(job: &'a Job, session: &'a mut Session, observer: &'a dyn Observer, kinds: InOut<CellType>) -> Self {
        Self { job, session, observer, kinds, done: Vec::new() }
    }

    /// Loads of about `best_cells` for `slices` of `shape`. `None` where the GPU cannot take the cells so.
    pub fn cut(&mut self, shape: Shape, slices: usize, best_cells: usize) -> Option<Loads> {
        let context = &self.session.gpu().context;
        let cell_bytes = self.kinds.input.bytes().max(self.kinds.output.bytes());
        let best_cells = context.overrides.load_bytes.map_or(best_cells, |bytes| bytes / cell_bytes);
        let most_rows = layout::capacity(shape.cols, context.max_buffer_bytes() * 4 / cell_bytes.max(4) as u64);
        let most_rows = most_rows.min(context.overrides.slab_rows.unwrap_or(usize::MAX));
        let limits = Limits { best_rows: best_cells / shape.cols, most_rows, most_slices: MAX_SEGMENTS };
        if self.kinds.are_convertible_by(context) { Loads::new(self.job, shape, slices, limits) } else { None }
    }

    /// Makes room for the field. Returns the sizes of the buffers for a load's cells.
    pub fn reserve(&mut self, loads: &Loads) -> Result<InOut<u64>> {
        self.session.configure(self.settings(loads, FieldTraits::default()));
        self.session.reserve(loads.shape)?;
        Ok(self.kinds.map(|kind| (loads.shape.cells() * kind.bytes()).next_multiple_of(32) as u64))
    }

    /// Smooths `load` from the input's buffer into the output's. It breaks off where the values need the host: they are
    /// at the very ends of `f32`, or the output's type cannot hold the result.
    pub fn smooth(&mut self, loads: &Loads, load: &Load, typed: Typed) -> Result<ControlFlow<()>> {
        let (job, own, rows) = (self.job, load.part.own_local(), loads.slice_shape.rows);
        let pieces = match loads.stacked {
            1 => Vec::from_iter(
                [0..own.start, own.clone(), own.end..load.part.len].into_iter().filter(|p| !p.is_empty()),
            ),
            count => (0..count).map(|index| index * rows..(index + 1) * rows).collect(),
        };
        let Some(Unpacked { mut segments, inputs, cells, traits, may_be_flat }) = self.unpack(loads, pieces, typed)?
        else {
            return Ok(ControlFlow::Break(()));
        };

        self.session.configure(self.settings(loads, traits));
        self.session.start(job, cells)?;
        let slice_of = |local: usize| load.slice + load.part.global(local) / rows;
        let mut flow = ControlFlow::Continue(());
        self.session.advance(job.iterations, &mut |iteration| {
            let done = load.part.own.start % rows * job.iterations as usize + own.len().min(rows) * iteration as usize;
            flow = self.observer.progress(slice_of(own.start), done as f64 / rows as f64);
            flow
        })?;
        uncancelled(flow)?;

        let inputs = segments.iter().zip(inputs).filter(|(segment, _)| own.contains(&segment.rows.start));
        let inputs = Vec::from_iter(inputs.map(|(_, input)| input));
        segments.retain(|segment| own.contains(&segment.rows.start));
        segments.iter_mut().for_each(|segment| segment.normalization = segment.normalization.of_result(&loads.program));
        let rounding = (job.settings.program.keeps_constants() && may_be_flat)
            .then(|| flat::rounding(loads.program.is_uniform, job.iterations, cells.missing > 0));
        let results = self.session.converter(typed).pack(&segments, rounding)?;
        let mut effort = self.session.effort();
        for ((segment, input), result) in segments.iter().zip(inputs).zip(results) {
            if let Some(begun) = self.done.get_mut(slice_of(segment.rows.start)) {
                begun.effort = begun.effort.merge(effort);
                (begun.input, begun.result) = (begun.input.merge(input), begun.result.merge(result));
            } else {
                let iterations = job.iterations;
                self.done.push(Smoothed { iterations, convergence: None, effort, input, result, verdict: None });
            }
            effort = Effort { compute: Duration::ZERO, ..effort };
        }
        Ok(ControlFlow::Continue(()))
    }

    fn settings(&self, loads: &Loads, traits: FieldTraits) -> Settings {
        Settings { program: loads.program.clone(), ..self.job.settings_for_pass(self.job.iterations, traits) }
    }

    /// Each slice of a stack has a normalization of its own, and the `pieces` of a band share one.
    fn unpack(&mut self, loads: &Loads, pieces: Vec<Range<usize>>, typed: Typed) -> Result<Option<Unpacked>> {
        let (program, sharing) = (&self.job.settings.program, if loads.stacked > 1 { 1 } else { pieces.len() });
        let of_members = |summaries: &[Summary]| Vec::from_iter(summaries.chunks(sharing).map(merged));
        let mut converter = self.session.converter(typed);
        let mut segments =
            Vec::from_iter(pieces.into_iter().map(|rows| Segment { rows, normalization: Normalization::PLAIN }));
        let first = converter.unpack(&segments)?;
        let mut members = of_members(&first.summaries);
        let is_holdable = |cells: &Summary| {
            let range = if program.stays_in_range { program.range(cells) } else { None };
            let is_ordinary = cells.magnitude() == 0.0 || (LEAST_MAGNITUDE..f32::MAX).contains(&cells.magnitude());
            is_ordinary && can_hold(typed.kinds.output, cells, range.unwrap_or(Normalization::PLAIN.range))
        };
        if !members.iter().all(is_holdable) {
            return Ok(None);
        }
        let is_band = loads.shape.rows < loads.slice_shape.rows;
        let traits = if is_band { FieldTraits::of_part } else { FieldTraits::of };
        let mut traits = traits(&first.sample, &merged(&members));
        // The sample is too small to speak for each slice of a stack.
        traits.faint |= loads.stacked > 1;

        // Finer values lose their offset before they are rounded, and only then show their own range.
        let is_finer = typed.kinds.input.is_finer_than_f32() && program.keeps_offset;
        for _ in 0..if is_finer { MOST_OFFSETS } else { 0 } {
            let shifts =
                Vec::from_iter(members.iter().map(|cells| program.range(cells).map_or(0.0, normalization::centre)));
            if shifts.iter().all(|&shift| shift == 0.0) {
                break;
            }
            for (index, segment) in segments.iter_mut().enumerate() {
                segment.normalization.offset += shifts[index / sharing];
            }
            members = of_members(&converter.unpack(&segments)?.summaries);
        }

        let last = Vec::from_iter(members.iter().map(|cells| Normalization::new(cells, program)));
        if last.iter().any(|normalization| normalization.scale > LARGEST_SCALE) {
            return Ok(None);
        }
        for (index, Segment { normalization, .. }) in segments.iter_mut().enumerate() {
            let last = last[index / sharing];
            *normalization = Normalization { offset: normalization.offset + last.offset, ..last };
        }
        if !last.iter().all(Normalization::is_identity) {
            converter.unpack(&segments)?;
        }
        // A reach of three cells to either side takes in a whole quad.
        let may_be_flat =
            first.has_flat_quad || !program.is_uniform || program.radius.x < 3 || self.job.iterations == 0;
        Ok(Some(Unpacked { segments, inputs: first.summaries, cells: merged(&members), traits, may_be_flat }))
    }
}

struct Unpacked {
    segments: Vec<Segment>,
    /// Of each segment, as the caller has it.
    inputs: Vec<Summary>,
    /// Of them all, before the last normalization.
    cells: Summary,
    traits: FieldTraits,
    /// Without a flat area, packing need not read the input again.
    may_be_flat: bool,
}

fn merged(summaries: &[Summary]) -> Summary {
    summaries.iter().copied().fold(Summary::EMPTY, Summary::merge)
}
