//! The statistics of a result that is made from what a run writes.

use super::report::Report;
use crate::engine::stream::{Scratch, Sink};
use crate::engine::team::Team;
use crate::engine::treatment::Place;
use crate::engine::{Job, Normalization, Result, Shape, Summary, Window};

/// Rows come again where the work on a volume has started over, and then count once.
#[derive(Clone, Default)]
pub struct Tally {
    earlier: Summary,
    /// The rows of the volume in hand.
    pieces: Vec<(Place, Summary)>,
}

impl Tally {
    /// A volume has `depth` slices.
    pub fn add(&mut self, place: Place, depth: usize, summary: Summary) {
        if self.pieces.last().is_some_and(|(last, _)| last.slice / depth != place.slice / depth) {
            *self = Self { earlier: self.total(), pieces: Vec::new() };
        }
        let is_repeated = |(known, _): &(Place, _)| known.slice == place.slice && known.window.overlaps(place.window);
        if self.pieces.iter().take_while(|(known, _)| known.slice == place.slice).any(is_repeated) {
            self.pieces.clear();
        }
        self.pieces.push((place, summary));
    }

    pub fn total(&self) -> Summary {
        self.pieces.iter().map(|(_, summary)| *summary).fold(self.earlier, Summary::merge)
    }
}

/// A sink that passes everything on, and keeps the statistics of each field.
pub struct Tallied<'a> {
    sink: &'a mut dyn Sink,
    cols: usize,
    /// Of each field, and of a volume.
    slices: usize,
    depth: usize,
    tallies: Vec<Tally>,
}

impl<'a> Tallied<'a> {
    /// For the result of `job` on so many `slices`, in rows of `cols`.
    pub fn new(sink: &'a mut dyn Sink, job: &Job, slices: usize, cols: usize) -> Self {
        Self {
            sink,
            cols,
            slices: slices / job.fields(),
            depth: job.depth(),
            tallies: vec![Tally::default(); job.fields()],
        }
    }

    /// Makes `report` that of what was passed on.
    pub fn amend(&self, report: Report, team: &dyn Team) -> Report {
        Report { results: self.tallies.iter().map(|tally| team.merge_summaries(tally.total())).collect(), ..report }
    }
}

impl Sink for Tallied<'_> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let window = Window::new(first_row..first_row + values.len() / self.cols, 0..self.cols);
        let summary = Normalization { offset, ..Normalization::PLAIN }.user_summary(Summary::of(values));
        self.tallies[slice / self.slices].add(Place { slice, window }, self.depth, summary);
        self.sink.write(slice, first_row, offset, values)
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
