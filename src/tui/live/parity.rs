//! The live parity check: samples are taken between batches and judged on other threads.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Check;
use super::explorer::Explorer;
use super::pace::Throttle;
use crate::engine::field::{Field, Shape, Window, bin};
use crate::engine::op::wgsl::Exam;
use crate::engine::spans;

pub struct Comparison {
    round: u64,
    window: Window,
    /// With each cell's error; or the judge's panic.
    outcome: thread::Result<(Check, Field)>,
}

pub struct Checker {
    pub enabled: bool,
    /// Whether each set-up gets one sample once it has stepped, though the check is not enabled.
    pub checks_once: bool,
    is_sampled: bool,
    tolerance: Option<f64>,
    /// Apart from the global pool, in which the CPU backend would queue behind the reference.
    judges: ThreadPool,
    outbox: Arc<dyn Fn(Comparison) + Send + Sync>,
    judging: bool,
    /// Counts the resets, so that a late verdict on an earlier set-up is dropped.
    round: u64,
    throttle: Throttle,
    /// Whether a user's kernel has been examined since the reset, and whether the errors that showed are on view.
    is_examined: bool,
    shows_exam: bool,

    /// The iteration last sampled, the windows taken there, and whether they have come round again.
    lap: (u64, Vec<Window>, bool),
    /// The latest errors of each window.
    patches: Vec<(Window, Field)>,
    picture: Option<(Window, Arc<Field>)>,
}

impl Checker {
    pub fn new(tolerance: Option<f64>, outbox: impl Fn(Comparison) + Send + Sync + 'static) -> Result<Self> {
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        Ok(Self {
            enabled: false,
            checks_once: false,
            is_sampled: false,
            tolerance,
            judges: ThreadPoolBuilder::new().num_threads(threads).build()?,
            outbox: Arc::new(outbox),
            judging: false,
            round: 0,
            throttle: Throttle::default(),
            is_examined: false,
            shows_exam: false,

            lap: Default::default(),
            patches: Vec::new(),
            picture: None,
        })
    }

    pub fn is_judging(&self) -> bool {
        self.judging
    }

    pub fn reset(&mut self) {
        self.round += 1;
        self.is_sampled = false;
        self.is_examined = false;
        self.shows_exam = false;
        self.throttle = Throttle::default();
        self.lap = Default::default();
        self.picture = None;
        self.patches.clear();
    }

    /// Examines a user's kernel, once. Noise shows best where one is wrong, so those errors stay on view.
    pub fn examine(&mut self, explorer: &mut Explorer) -> Result<Option<Exam>> {
        if !self.enabled || std::mem::replace(&mut self.is_examined, true) {
            return Ok(None);
        }
        let Some(exam) = explorer.ask(|session| session.examine(self.tolerance))? else { return Ok(None) };
        let shape = explorer.start().shape();
        self.shows_exam = exam.fault.is_some() && exam.errors.shape() == shape;
        if self.shows_exam {
            let magnitude = explorer.start_summary().magnitude();
            let unit = if magnitude > 0.0 { magnitude } else { 1.0 };
            self.patches = vec![(shape.whole(), Field::from_fn(shape, |row, col| unit * exam.errors.get(row, col)))];
            self.picture = None;
        }
        Ok(Some(exam))
    }

    /// Takes a sample if one is due. Paused, it goes once round the windows and then rests.
    pub fn sample(&mut self, explorer: &mut Explorer, running: bool) -> Result<()> {
        let began = spans::now();
        if self.lap.0 != explorer.iteration() {
            self.lap = (explorer.iteration(), Vec::new(), false);
        }
        let is_early = running && !self.throttle.is_due(began);
        let is_wanted = self.enabled || (self.checks_once && !self.is_sampled && explorer.iteration() > 0);
        if !is_wanted || self.judging || self.lap.2 || is_early || self.shows_exam {
            return Ok(());
        }
        let sample = explorer.parity_sample(self.tolerance)?;
        self.throttle.spend(began, spans::now());
        self.lap.2 = self.lap.1.contains(&sample.window) || sample.window.shape() == explorer.start().shape();
        self.lap.1.push(sample.window);
        (self.judging, self.is_sampled) = (true, true);
        let (round, outbox) = (self.round, self.outbox.clone());
        self.judges.spawn(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                let (verdict, errors) = sample.verdict();
                (Check { verdict, from: sample.from, iterations: sample.check.iterations }, errors)
            }));
            outbox(Comparison { round, window: sample.window, outcome });
        });
        Ok(())
    }

    /// The check, unless it is out of date.
    pub fn accept(&mut self, comparison: Comparison, field: Shape) -> Option<Check> {
        let (mut check, errors) = comparison.outcome.unwrap_or_else(|cause| panic::resume_unwind(cause));
        self.judging = false;
        if comparison.round != self.round {
            return None;
        }
        self.picture = None;
        self.patches.retain(|(window, _)| *window != comparison.window);
        self.patches.push((comparison.window, errors));
        let covered: usize = self.patches.iter().map(|(window, _)| window.shape().cells()).sum();
        check.verdict.coverage = (covered as f64 / field.cells() as f64).min(1.0);
        Some(check)
    }

    pub fn error_at(&self, (row, col): (usize, usize)) -> Option<f32> {
        let cell = Window::new(row..row + 1, col..col + 1);
        Some(largest_errors(&self.patches, cell, cell.shape()).get(0, 0)).filter(|error| !error.is_nan())
    }

    /// The largest error under each pixel: a mean would hide one bad cell.
    pub fn picture(&mut self, window: Window, pixels: Shape) -> Arc<Field> {
        let known = self.picture.take().filter(|(shown, picture)| *shown == window && picture.shape() == pixels);
        let made = known.unwrap_or_else(|| (window, Arc::new(largest_errors(&self.patches, window, pixels))));
        self.picture.insert(made).1.clone()
    }
}

fn largest_errors(patches: &[(Window, Field)], window: Window, pixels: Shape) -> Field {
    Field::from_fn(pixels, |y, x| {
        let (rows, cols) = (bin(y, pixels.rows, window.rows), bin(x, pixels.cols, window.cols));
        let mut largest = f32::NAN;
        for (patch, errors) in patches {
            let inside = |first: usize, end: usize, offset: usize, len: usize| {
                first.saturating_sub(offset).min(len)..end.saturating_sub(offset).min(len)
            };
            let cols = inside(window.col + cols.start, window.col + cols.end, patch.col, patch.cols);
            for row in inside(window.row + rows.start, window.row + rows.end, patch.row, patch.rows) {
                largest = errors.row(row)[cols.clone()].iter().fold(largest, |most, error| most.max(error.abs()));
            }
        }
        largest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bad_cell_shows_in_full_and_unchecked_cells_are_missing() {
        let errors = Field::from_fn(Shape::new(4, 4), |row, col| if (row, col) == (3, 3) { -0.5 } else { 0.0 });
        let picture = largest_errors(&[(Window::new(0..4, 2..6), errors)], Window::new(0..8, 0..8), Shape::new(2, 2));
        assert_eq!(picture.row(0), [0.0, 0.5]);
        assert!(picture.row(1).iter().all(|error| error.is_nan()));
    }
}
