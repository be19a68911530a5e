//! A run of a window with the cells around it, of which only the window is written.

use super::report::Report;
use super::tally::Tally;
use crate::engine::stream::{Scratch, Sink};
use crate::engine::team::Team;
use crate::engine::treatment::Place;
use crate::engine::{Axes, Job, Normalization, Part, Result, Shape, Summary, Window};

/// Passes on the cells that `parts` own.
pub struct Cropped<'a> {
    sink: &'a mut dyn Sink,
    parts: &'a Axes<Part>,
    /// Of each field, and of a volume.
    slices: usize,
    depth: usize,
    tallies: Vec<Tally>,
}

impl<'a> Cropped<'a> {
    /// For a source of so many `slices`.
    pub fn new(sink: &'a mut dyn Sink, parts: &'a Axes<Part>, job: &Job, slices: usize) -> Self {
        let (fields, depth) = (job.fields(), job.settings.program.slices());
        Self { sink, parts, slices: slices / fields, depth, tallies: vec![Tally::default(); fields] }
    }

    /// Makes `report` that of the window.
    pub fn amend(&self, mut report: Report, team: &dyn Team) -> Report {
        report.results = self.tallies.iter().map(|tally| team.merge_summaries(tally.total())).collect();
        if let Some(verdict) = &mut report.verdict {
            let within =
                |part: &Part, place: usize| place.saturating_sub(part.own_local().start).min(part.own.len() - 1);
            (verdict.row, verdict.col) = (within(&self.parts.y, verdict.row), within(&self.parts.x, verdict.col));
        }
        report
    }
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
            let row = top - y.own_local().start;
            let window = Window::new(row..row + piece.len() / x.own.len(), 0..x.own.len());
            let summary = Normalization { offset, ..Normalization::PLAIN }.user_summary(Summary::of(&piece));
            self.tallies[slice / self.slices].add(Place { slice, window }, self.depth, summary);
            self.sink.write(slice, row, offset, &piece)?;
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
