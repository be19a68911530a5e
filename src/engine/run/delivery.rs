//! What happens to finished rows: they are summed up, checked, and written.

use super::{
    centred::Centred,
    io::{Io, locked},
};
use crate::engine::{
    Job, Result, Verify,
    check::{Budget, Check, Difference, Verdict},
    field::{Field, Summary, Window},
    normalization::Normalization,
    partition::Part,
    session::Effort,
    team::Team,
};

/// What a run may spend on the reference before it settles for samples.
const CHECK_SECONDS: f64 = 25.0;
/// The user is told where even one sample takes this long.
const LONG_CHECK_SECONDS: f64 = 120.0;

/// Takes the parts of one slice's result.
pub struct Delivery<'a, 'p> {
    io: &'a Io<'p>,
    job: &'a Job,
    slice: usize,
    check: Option<Check>,
    /// Its seconds accrue with the rows delivered, and may be overdrawn.
    budget: Budget,
    result: Summary,
    worst: Difference,
}

impl<'a, 'p> Delivery<'a, 'p> {
    /// For the result of `iterations`. The check may take `spare_bytes`.
    pub fn new(io: &'a Io<'p>, job: &'a Job, slice: usize, iterations: u64, holes: bool, spare_bytes: u64) -> Self {
        let check = match job.verify {
            Verify::No => None,
            Verify::Within(tolerance) => {
                let check = Check::new(&job.settings.operator, io.shape, iterations, Summary::EMPTY);
                Some(Check { tolerance, masked: holes, is_centred: job.settings.kernel.is_none(), ..check })
            }
        };
        let budget = Budget { seconds: 0.0, bytes: spare_bytes };
        Self { io, job, slice, check, budget, result: Summary::EMPTY, worst: Difference::default() }
    }

    /// Takes the rows that `part` owns from `field`, which holds all that it stores and came from
    /// `input`. `seams` are the rows of `field` at which the device's buffers met.
    pub fn deliver(&mut self, part: &Part, field: &mut Field, input: &Centred, seams: &[usize]) -> Result<()> {
        let settings = &self.job.settings;
        // What a user's kernel gives need be no mean, so it is not brought within the input's range.
        let normalization =
            if settings.kernel.is_some() { Normalization::PLAIN } else { input.units(&settings.operator) };
        let (io, slice, top) = (self.io, self.slice, part.own.start);
        let keeps_offset_apart = normalization.offset != 0.0 && locked(&io.sink).is_finer_than_f32();
        if keeps_offset_apart {
            let centred = Normalization { offset: 0.0, ..normalization }.finish(field.rows_mut(part.own_local()));
            self.result = self.result.merge(normalization.user_summary(centred));
            if let Some(check) = &mut self.check {
                check.finer_spread = Some(
                    f64::from(normalization.range[1] - normalization.range[0]).max(check.finer_spread.unwrap_or(0.0)),
                );
            }
            self.compare(part, field, input.offset, 0.0, seams)?;
            let values = field.rows(part.own_local());
            return io.phase("write", || locked(&io.sink).write_less(slice, top, normalization.offset, values));
        }
        let summary = io.phase("scan", || normalization.finish(field.rows_mut(part.own_local())));
        self.result = self.result.merge(summary);
        self.compare(part, field, input.offset, input.offset, seams)?;
        io.phase("write", || locked(&io.sink).write(slice, top, field.rows(part.own_local())))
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
            Check { input, uncut: effort.uncut, stepped: effort.stepped, ..check }
                .verdict(differences.fold(Difference::default(), Difference::merge))
        });
        (team.merge_summaries(self.result), verdict)
    }

    /// The input was smoothed less `offset`, and `field` has had `restored` of that put back.
    fn compare(&mut self, part: &Part, field: &Field, offset: f64, restored: f64, seams: &[usize]) -> Result<()> {
        let (Some(check), io) = (&self.check, self.io) else { return Ok(()) };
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
            let mut cells = Field::zeros(window.shape())?;
            locked(&io.source).read(self.slice, window, offset, cells.values_mut()).map(|()| cells)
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
