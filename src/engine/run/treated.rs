//! A run of a quantity's components in its place. Each volume of the input becomes one of each component, in turn.

use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use super::io::Observer;
use super::report::Report;
use super::tally::Tally;
use crate::engine::contain::locked;
use crate::engine::request::Product;
use crate::engine::stream::{Scratch, Sink, Source};
use crate::engine::team::Team;
use crate::engine::treatment::{Components, Place, PlannedRun, Treatment};
use crate::engine::{Field, Job, Result, Settings, Shape, Summary, Verify, Window, limits};

/// Cells that are split or joined at a time.
const PIECE_CELLS: usize = 1 << 19;

/// Smooths plain numbers.
pub type RunPlain<'a> = &'a mut dyn FnMut(&Job, &mut dyn Source, &mut dyn Sink, &dyn Observer) -> Result<Report>;

pub fn run(
    treatment: &dyn Treatment,
    job: &Job,
    (source, sink): (&mut dyn Source, &mut dyn Sink),
    observer: &dyn Observer,
    team: &dyn Team,
    run_plain: RunPlain,
) -> Result<Report> {
    let Settings { program, strategy, .. } = &job.settings;
    let planned = PlannedRun { program, iterations: job.iterations, corner: job.corner };
    let components = &*team.agree(treatment.prepare(planned, source))?;
    let (fields, shape) = (treatment.fields(), source.shape());
    let split = Split {
        components,
        shape,
        slices: source.slices() / fields,
        depth: program.slices(),
        observer,
        input: Mutex::new(source),
    };
    let mut plain = Job { treatment: None, result: Product::Smooth, ..job.clone() };
    if let Some(program) = components.program() {
        plain = Job { settings: Settings::new(program, *strategy), iterations: 1, ..plain };
    }

    // Components must have had the same number of iterations, so a first run finds that.
    let mut convergence = None;
    if job.until.is_some() && components.count() > 1 {
        let trial = run_plain(&Job { verify: Verify::No, ..plain.clone() }, &mut &split, &mut Discarded(sink), &split)?;
        (plain.until, plain.iterations, convergence) = (None, trial.iterations, trial.convergence);
    }

    let volume = Shape::new(split.depth * shape.rows, shape.cols);
    let is_small =
        job.memory.is_none() && volume.bytes() * 8 * (components.count() as u64 - 1) < limits::available_memory();
    let room = |_| if is_small { Ok(Box::new(Field::zeros(volume)?) as _) } else { sink.scratch(volume) };
    let waiting = team.agree((1..components.count()).map(room).collect())?;
    let mut join = Join { split: &split, sink, waiting, product: job.result, tallies: vec![Tally::default(); fields] };
    let mut report = run_plain(&plain, &mut &split, &mut join, &split)?;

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
    product: Product,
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
            if self.product == Product::Removed {
                let input = own.read(*locked(&self.split.input))?;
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

/// Takes no rows, but has the scratch room of a sink.
struct Discarded<'a>(&'a mut dyn Sink);

impl Sink for Discarded<'_> {
    fn write(&mut self, _slice: usize, _first_row: usize, _offset: f64, _values: &[f32]) -> Result<()> {
        Ok(())
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.0.scratch(shape)
    }
}
