//! What happens to finished rows: they are summed up, checked, and written.

use super::ports::{Ports, locked};
use crate::engine::{
    Job, Result, Verify,
    check::{Budget, Check, Difference, Verdict},
    field::{Field, Summary, Window},
    partition::Part,
    session::Effort,
    team::Team,
};

/// What a run may spend on the reference before it settles for samples.
const CHECK_SECONDS: f64 = 25.0;

/// Takes the parts of one slice's result.
pub struct Delivery<'a, 'p> {
    ports: &'a Ports<'p>,
    slice: usize,
    check: Option<Check>,
    /// Its seconds accrue with the rows delivered, and may be overdrawn.
    budget: Budget,
    result: Summary,
    worst: Difference,
}

impl<'a, 'p> Delivery<'a, 'p> {
    /// For the result of `iterations`. The check may take `spare_bytes`.
    pub fn new(ports: &'a Ports<'p>, job: &Job, slice: usize, iterations: u64, holes: bool, spare_bytes: u64) -> Self {
        let check = match job.verify {
            Verify::No => None,
            Verify::Within(tolerance) => {
                let check = Check::new(&job.settings.operator, ports.shape, iterations, Summary::EMPTY);
                Some(Check { tolerance, masked: holes, ..check })
            }
        };
        let budget = Budget { seconds: 0.0, bytes: spare_bytes };
        Self { ports, slice, check, budget, result: Summary::EMPTY, worst: Difference::default() }
    }

    /// Takes the rows that `part` owns from `field`, which holds all that it stores. `seams` are
    /// the rows of `field` at which the device's buffers met.
    pub fn deliver(&mut self, part: &Part, field: &Field, seams: &[usize]) -> Result<()> {
        let values = field.rows(part.own_local());
        self.result = self.result.merge(self.ports.scan(values));
        self.compare(part, field, seams)?;
        let mut sink = locked(&self.ports.sink);
        self.ports.phase("write", || {
            if part.own.len() == self.ports.shape.rows {
                sink.write_field(self.slice, field)
            } else {
                sink.write(self.slice, part.own.start, values)
            }
        })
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
            Check { input, uncut: effort.uncut, ..check }
                .verdict(differences.fold(Difference::default(), Difference::merge))
        });
        (team.merge_summaries(self.result), verdict)
    }

    fn compare(&mut self, part: &Part, field: &Field, seams: &[usize]) -> Result<()> {
        let (Some(check), ports) = (&self.check, self.ports) else { return Ok(()) };
        let share = part.own.len() as f64 / (ports.shape.rows * ports.slices) as f64;
        self.budget.seconds += CHECK_SECONDS * share;
        if self.budget.seconds <= 0.0 {
            return Ok(());
        }
        if share == 1.0 {
            ports.observer.checking();
        }
        let seams: Vec<usize> = seams.iter().map(|seam| seam.saturating_add_signed(part.first)).collect();
        let windows = check.windows(Window::new(part.own.clone(), 0..ports.shape.cols), &seams, self.budget);
        self.budget.seconds -= check.seconds_for(&windows);
        let input = |window| locked(&ports.source).read_field(self.slice, window);
        let result = |window: Window| Ok(field.crop(Window { row: part.local(window.row), ..window }));
        let worst = ports.phase("check", || check.compare_windows(&windows, input, result))?;
        self.worst = self.worst.merge(worst);
        Ok(())
    }
}
