//! A run whose result has a cell for each block. The engine leaves that in the block's first cell.

use super::call::{Call, Next};
use super::report::Report;
use super::tally::Tallied;
use crate::engine::stream::{Scratch, Sink};
use crate::engine::{Axes, Result, Shape};

pub fn run(mut call: Call, next: Next) -> Result<Report> {
    let (job, team) = (call.job, call.team);
    let Some(blocks) = &job.beyond.blocks else { return next(call) };
    let cols = call.source.shape().cols;
    #[cfg(feature = "program")]
    let cols = job.window.as_ref().map_or(cols, |parts| parts.x.own.len());
    let Call { source, sink, observer, .. } = call.with(job);
    let mut tallied = Tallied::new(sink, job, source.slices(), cols.div_ceil(blocks.sides.x));
    let report = next(Call {
        job,
        source,
        sink: &mut Corners { sink: &mut tallied, sides: blocks.sides, cols },
        observer,
        team,
    })?;
    let mut report = tallied.amend(report, team);
    if let Some(verdict) = &mut report.verdict {
        (verdict.row, verdict.col) = (verdict.row / blocks.sides.y, verdict.col / blocks.sides.x);
    }
    Ok(report)
}

/// Passes on the first cell of each block.
struct Corners<'a> {
    sink: &'a mut dyn Sink,
    sides: Axes<usize>,
    cols: usize,
}

impl Sink for Corners<'_> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let (Axes { x, y }, top) = (self.sides, first_row.next_multiple_of(self.sides.y));
        let lines = values.chunks(self.cols).skip(top - first_row).step_by(y);
        let means = Vec::from_iter(lines.flat_map(|line| line.iter().step_by(x)).copied());
        if means.is_empty() { Ok(()) } else { self.sink.write(slice, top / y, offset, &means) }
    }

    fn is_finer_than_f32(&self) -> bool {
        self.sink.is_finer_than_f32()
    }

    fn obstacle(&self) -> Option<String> {
        self.sink.obstacle()
    }

    fn buffered_bytes(&self) -> u64 {
        self.sink.buffered_bytes()
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.sink.scratch(shape)
    }
}
