//! A run of a window with the cells around it, of which only the window is written.

use super::call::{Call, Next};
use super::report::Report;
use super::tally::Tallied;
use crate::engine::stream::{Scratch, Sink};
use crate::engine::{Axes, Job, Part, Result, Shape};

pub fn run(mut call: Call, next: Next) -> Result<Report> {
    let Some(parts) = &call.job.window else { return next(call) };
    let job = &Job { window: None, ..call.job.clone() };
    let Call { source, sink, observer, team, .. } = call.with(job);
    let mut tallied = Tallied::new(sink, job, source.slices(), parts.x.own.len());
    let report = next(Call { job, source, sink: &mut Cropped { sink: &mut tallied, parts }, observer, team })?;
    let mut report = tallied.amend(report, team);
    if let Some(verdict) = &mut report.verdict {
        let within = |part: &Part, place: usize| place.saturating_sub(part.own_local().start).min(part.own.len() - 1);
        (verdict.row, verdict.col) = (within(&parts.y, verdict.row), within(&parts.x, verdict.col));
    }
    Ok(report)
}

/// Passes on the cells that `parts` own.
struct Cropped<'a> {
    sink: &'a mut dyn Sink,
    parts: &'a Axes<Part>,
}

impl Sink for Cropped<'_> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        /// Cells that are copied at a time.
        const PIECE_CELLS: usize = 1 << 21;
        let (Axes { x, y }, own) = (self.parts, self.parts.y.own_local());
        let rows = own.start.max(first_row)..own.end.min(first_row + values.len() / x.len);
        // A last column that repeats the first meridian is no part of the field, and is a copy of that.
        let (cols, piece_rows) = (x.own_local(), PIECE_CELLS.div_ceil(x.own.len()));
        let cols = [cols.start.min(x.len)..cols.end.min(x.len), 0..cols.end.saturating_sub(x.len)];
        for top in rows.clone().step_by(piece_rows) {
            let lines = values[(top - first_row) * x.len..].chunks(x.len).take(piece_rows.min(rows.end - top));
            let piece = lines.flat_map(|line| cols.clone().map(|run| &line[run])).collect::<Vec<_>>().concat();
            self.sink.write(slice, top - y.own_local().start, offset, &piece)?;
        }
        Ok(())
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
