//! A run of a quantity's components in its place. Each volume of the input becomes one of each component, in turn.

use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use super::call::{Call, Next};
use super::delivery::read_original;
use super::io::Observer;
use super::report::Report;
use super::tally::Tally;
use crate::engine::contain::locked;
use crate::engine::request::Product;
use crate::engine::stream::{CellWeights, Discarded, Scratch, Sink, Source, scratch_for};
use crate::engine::treatment::{Components, Place, PlannedRun};
use crate::engine::{Beyond, Field, Job, Result, Settings, Shape, Summary, Verify, Window};

/// Cells that are split or joined at a time.
const PIECE_CELLS: usize = 1 << 19;

pub fn run(mut call: Call, next: Next) -> Result<Report> {
    let job = call.job;
    let Some(treatment) = job.treatment.as_deref().filter(|_| job.iterations > 0 || !job.beyond.is_empty()) else {
        return next(call);
    };
    let Call { source, sink, observer, team, .. } = call.with(job);
    let (Settings { program, strategy, .. }, background) = (&job.settings, job.beyond.background.as_ref());
    let planned = PlannedRun {
        program,
        iterations: job.iterations,
        background,
        first_slice: job.first_slice,
        corner: job.corner,
    };
    let components = &*team.agree(treatment.prepare(planned, source))?;
    let (fields, shape) = (treatment.fields(), source.shape());
    let split = Split {
        components,
        shape,
        slices: source.slices() / fields,
        depth: job.whole().0.slices(),
        observer,
        input: Mutex::new(source),
    };
    let mut plain = Job { treatment: None, result: Product::Smooth, components: components.count(), ..job.clone() };
    if let Some(program) = components.program() {
        plain = Job { settings: Settings::new(program, *strategy), iterations: 1, beyond: Beyond::default(), ..plain };
    }

    // Components must have had the same number of iterations, so a first run finds that.
    let mut convergence = None;
    if job.until.is_some() && components.count() > 1 {
        let trial = Job { verify: Verify::No, ..plain.clone() };
        let trial =
            next(Call { job: &trial, source: &mut &split, sink: &mut Discarded(sink), observer: &split, team })?;
        (plain.until, plain.iterations, convergence) = (None, trial.iterations, trial.convergence);
    }

    let volume = Shape::new(split.depth * shape.rows, shape.cols);
    let room = |_| scratch_for(job.memory, volume, components.count() as u64 - 1, sink);
    let waiting = team.agree((1..components.count()).map(room).collect())?;
    let mut join = Join { split: &split, sink, waiting, job, tallies: vec![Tally::default(); fields] };
    let mut report = next(Call { job: &plain, source: &mut &split, sink: &mut join, observer: &split, team })?;

    report.results = join.tallies.iter().map(|tally| team.merge_summaries(tally.total())).collect();
    report.convergence = report.convergence.or(convergence);
    if components.program().is_some() {
        (report.iterations, report.first_iterations) = (job.iterations, job.iterations);
    }
    components.notice().into_iter().for_each(|notice| observer.notice(notice));
    Ok(report)
}

/// The components, as a source.
struct Split<'a> {
    components: &'a dyn Components,
    input: Mutex<&'a mut dyn Source>,
    observer: &'a dyn Observer,
    shape: Shape,
    /// Of each field of the input, and of a volume.
    slices: usize,
    depth: usize,
}

impl Split<'_> {
    /// The input's slice that `slice` comes from, and which of its components it is.
    fn origin(&self, slice: usize) -> (usize, usize) {
        let (volume, count) = (slice / self.depth, self.components.count());
        (volume / count * self.depth + slice % self.depth, volume % count)
    }
}

/// `window` of `slice` in pieces, each with the range of its cells.
fn pieces(slice: usize, window: Window) -> impl Iterator<Item = (Place, Range<usize>)> {
    let piece_rows = PIECE_CELLS.div_ceil(window.cols);
    (0..window.rows).step_by(piece_rows).map(move |top| {
        let rows = piece_rows.min(window.rows - top);
        (
            Place { slice, window: Window { row: window.row + top, rows, ..window } },
            top * window.cols..(top + rows) * window.cols,
        )
    })
}

impl Source for &Split<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.slices * self.components.count()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let ((slice, component), mut input) = (self.origin(slice), locked(&self.input));
        for (place, cells) in pieces(slice, window) {
            self.components.split(*input, place, component, &mut values[cells])?;
        }
        if offset != 0.0 {
            values.iter_mut().for_each(|value| *value = (f64::from(*value) - offset) as f32);
        }
        Ok(())
    }

    fn weights(&self) -> Option<CellWeights> {
        locked(&self.input).weights()
    }

    fn obstacle(&self) -> Option<String> {
        locked(&self.input).obstacle()
    }
}

impl Observer for Split<'_> {
    fn progress(&self, volume: usize, iterations: f64) -> ControlFlow<()> {
        self.observer.progress(volume / self.components.count(), iterations)
    }

    fn checking(&self) {
        self.observer.checking();
    }

    fn notice(&self, text: String) {
        self.observer.notice(text);
    }
}

/// Takes the smoothed components, and gives the results to `sink`.
struct Join<'a, 'p> {
    split: &'a Split<'p>,
    sink: &'a mut dyn Sink,
    /// All but the last component of the volume in hand.
    waiting: Vec<Box<dyn Scratch>>,
    job: &'a Job,
    /// One for each field.
    tallies: Vec<Tally>,
}

impl Join<'_, '_> {
    fn finish(&mut self, place: Place, top: usize, last: &[f32]) -> Result<()> {
        let mut values = vec![last.to_vec(); self.waiting.len() + 1];
        self.waiting
            .iter_mut()
            .zip(&mut values)
            .try_for_each(|(kept, own)| kept.read_rows(top + place.window.row, own))?;
        let components = self.split.components;
        components.join(*locked(&self.split.input), place, &mut values)?;
        for (field, values) in values.iter_mut().enumerate().take(self.tallies.len()) {
            let own = Place { slice: place.slice + field * self.split.slices, ..place };
            if self.job.iterations == 0 && self.job.beyond.inpainting.is_some() && self.job.beyond.background.is_none()
            {
                // Splitting and joining would round the cells that were not filled.
                let input = own.read(*locked(&self.split.input))?;
                values
                    .iter_mut()
                    .zip(input.values())
                    .filter(|(_, own)| !own.is_nan())
                    .for_each(|(value, own)| *value = *own);
            }
            if self.job.result == Product::Removed {
                let mut input = Field::zeros(own.window.shape())?;
                read_original(self.job, *locked(&self.split.input), own.slice, own.window, 0.0, input.values_mut())?;
                values
                    .iter_mut()
                    .zip(input.values())
                    .for_each(|(value, &input)| *value = components.removed(input, *value));
            }
            self.tallies[field].add(place, self.split.depth, Summary::of(values));
            self.sink.write(own.slice, place.window.row, 0.0, values)?;
        }

        Ok(())
    }
}

impl Sink for Join<'_, '_> {
    fn write(&mut self, slice: usize, first_row: usize, _offset: f64, values: &[f32]) -> Result<()> {
        let (Shape { rows, cols }, (slice, component)) = (self.split.shape, self.split.origin(slice));
        let top = slice % self.split.depth * rows;
        if let Some(kept) = self.waiting.get_mut(component) {
            return kept.write_rows(top + first_row, values);
        }
        let window = Window::new(first_row..first_row + values.len() / cols, 0..cols);
        pieces(slice, window).try_for_each(|(place, cells)| self.finish(place, top, &values[cells]))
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
