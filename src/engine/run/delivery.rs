//! What happens to finished rows: they are summed up, checked, and written.

use rayon::prelude::*;

use super::centred::Centred;
use super::io::{Finished, SliceJob};
use crate::engine::check::{Budget, Check, Difference, Verdict};
use crate::engine::contain::locked;
use crate::engine::field::CELLS_PER_TASK;
use crate::engine::request::Product;
use crate::engine::stream::Source;
use crate::engine::team::Team;
use crate::engine::{Effort, Field, Job, Normalization, Part, Result, Summary, Verify, Window, require};

/// What a run may spend on the reference before it settles for samples.
const CHECK_SECONDS: f64 = 25.0;
/// The user is told where even one sample takes this long.
const LONG_CHECK_SECONDS: f64 = 120.0;

/// Takes the parts of one slice's result.
pub struct Delivery<'a, 'p> {
    work: SliceJob<'a, 'p>,
    check: Option<Check>,
    /// The check's time. Each delivered part adds its share, and a check may spend more than is there.
    budget: Budget,
    result: Summary,
    worst: Difference,
    /// Of the program's own result.
    largest: f32,
}

impl<'a, 'p> Delivery<'a, 'p> {
    /// For the result of `iterations`.
    pub fn new(work: SliceJob<'a, 'p>, iterations: u64) -> Self {
        let SliceJob { job, io, traits, spare_bytes, .. } = work;
        let check = match job.verify {
            Verify::No => None,
            Verify::Within(tolerance) => {
                let iterations = if job.checks_last_iteration() { 1 } else { iterations };
                let check = Check::new(&job.settings.program, io.shape, iterations, Summary::EMPTY);
                Some(Check { tolerance, masked: traits.holes, ..check })
            }
        };
        let budget = Budget { seconds: 0.0, bytes: spare_bytes };
        Self { work, check, budget, result: Summary::EMPTY, worst: Difference::default(), largest: 0.0 }
    }

    /// Takes the rows that `part` owns. `finished` holds all that it stores, and came from `input`.
    pub fn deliver(&mut self, part: &Part, finished: &mut Finished, input: &Centred) -> Result<()> {
        let SliceJob { job, io, slice, .. } = self.work;
        let normalization = input.normalization(&job.settings.program);
        // The offset is put back here, unless the result is to keep more digits than that would leave.
        let pending = if io.wants_every_digit(job) { normalization.offset } else { 0.0 };
        let restoring = Normalization { offset: normalization.offset - pending, ..normalization };
        let summary = io.phase("scan", || restoring.finish(finished.field.rows_mut(part.own_local())));
        if pending != 0.0
            && let Some(check) = &mut self.check
        {
            let [low, high] = job.settings.program.range(&input.cells).unwrap_or_default();
            check.finer_spread = Some(f64::from(high - low).max(check.finer_spread.unwrap_or(0.0)));
        }
        self.compare(part, finished, input.offset, restoring.offset)?;
        self.largest = self.largest.max(summary.magnitude());
        let (top, values) = (part.own.start, finished.field.rows_mut(part.own_local()));
        let (summary, pending) = if job.result == Product::Removed {
            (io.phase("read", || take_from_input(job, *locked(&io.source), slice, top, pending, values))?, 0.0)
        } else {
            (Normalization { offset: pending, ..Normalization::PLAIN }.user_summary(summary), pending)
        };
        self.result = self.result.merge(summary);
        io.phase("write", || locked(&io.sink).write(slice, top, pending, values))
    }

    /// The result's statistics and the verdict, over every rank's rows.
    pub fn finish(self, team: &dyn Team, input: Summary, effort: Effort) -> (Summary, Option<Verdict>) {
        let verdict = self.check.map(|check| {
            let Difference { error, row, col, cells } = self.worst;
            let all = team.gather_arrays([error, row as f64, col as f64, cells as f64]);
            let differences = all.into_iter().map(|[error, row, col, cells]| Difference {
                error,
                row: row as usize,
                col: col as usize,
                cells: cells as usize,
            });
            let largest_result = team.largest(self.largest.into());
            Check { input, largest_result, uncut: effort.uncut, stepped: effort.stepped, ..check }
                .verdict(differences.fold(Difference::default(), Difference::merge))
        });
        (team.merge_summaries(self.result), verdict)
    }

    /// The input was smoothed less `offset`, and the result has had `restored` of that put back.
    fn compare(&mut self, part: &Part, finished: &Finished, offset: f64, restored: f64) -> Result<()> {
        let (SliceJob { io, slice, .. }, Finished { field, before_last, seams }) = (self.work, finished);
        let Some(check) = &self.check else { return Ok(()) };
        let share = part.own.len() as f64 / (io.shape.rows * io.slices) as f64;
        self.budget.seconds += CHECK_SECONDS * share;
        if self.budget.seconds <= 0.0 {
            return Ok(());
        }
        if share == 1.0 {
            io.observer.checking();
        }
        let seams: Vec<usize> = seams.iter().map(|seam| seam.saturating_add_signed(part.first)).collect();
        let windows = check.windows(Window::new(part.own.clone(), 0..io.shape.cols), &seams, self.budget);
        let seconds = check.seconds_for(&windows);
        self.budget.seconds -= seconds;
        if seconds > LONG_CHECK_SECONDS {
            let minutes = (seconds / 60.0).round();
            io.observer.notice(format!("the check repeats every iteration, which may take {minutes} minutes"));
        }
        // Both sides have the offset taken off, so that the reference gets all the input's digits.
        let input = |window: Window| {
            if let Some(before_last) = before_last {
                return Ok(before_last.crop(Window { row: part.local(window.row), ..window }));
            }
            let mut cells = Field::zeros(window.shape())?;
            locked(&io.source).read(slice, window, offset, cells.values_mut()).map(|()| cells)
        };
        let result = |window: Window| {
            let mut cells = field.crop(Window { row: part.local(window.row), ..window });
            Normalization { offset: restored, ..Normalization::PLAIN }.to_kernel(cells.values_mut());
            Ok(cells)
        };
        let worst = io.phase("check", || check.compare_windows(&windows, input, result))?;
        self.worst = self.worst.merge(worst);
        Ok(())
    }
}

/// Replaces whole rows of a result, less `offset`, by what the smoothing removed from them. Returns their statistics.
pub fn take_from_input(
    job: &Job,
    source: &mut dyn Source,
    slice: usize,
    top: usize,
    offset: f64,
    values: &mut [f32],
) -> Result<Summary> {
    /// Cells of the input that are held at a time.
    const BAND_CELLS: usize = 1 << 21;
    let cols = source.shape().cols;
    let band_rows = BAND_CELLS.div_ceil(cols);
    let mut input = Vec::new();
    for (row, band) in (top..).step_by(band_rows).zip(values.chunks_mut(band_rows * cols)) {
        input.resize(band.len(), 0.0);
        read_original(job, source, slice, Window::new(row..row + band.len() / cols, 0..cols), offset, &mut input)?;
        let cells = band.par_iter_mut().zip(&input).with_min_len(CELLS_PER_TASK);
        cells.for_each(|(smoothed, input)| *smoothed = input - *smoothed);
    }
    let summary = Summary::of(values);
    require!(summary.magnitude().is_finite(), "what was removed is beyond the range of f32; scale the values down");
    Ok(summary)
}

/// Reads what `removed` is taken from. Cells that were masked in order to be inpainted are part of that.
pub fn read_original(
    job: &Job,
    source: &mut dyn Source,
    slice: usize,
    window: Window,
    offset: f64,
    values: &mut [f32],
) -> Result<()> {
    match job.beyond.inpainting {
        Some(_) => source.read_unmasked(slice, window, offset, values),
        None => source.read(slice, window, offset, values),
    }
}
