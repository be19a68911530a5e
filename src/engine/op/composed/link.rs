//! Some iterations of one program, as a piece of another's single iteration.

use std::ops::{ControlFlow, Range};

use crate::engine::device::cpu::tasks::uninterrupted;
use crate::engine::op::{FEW_ITERATIONS, Kernel, Leap, LeapEnd, Mode, Program, Site, Slices, Steps, Volume, Workload};
use crate::engine::{Axes, Device, Error, FieldId, Result, Shape, Summary, Window};

/// Steps that take about this long are queued at a time, so that the work can be called off.
const BATCH_SECONDS: f64 = 0.04;

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub program: Program,
    pub iterations: u64,
    /// Whether a Gaussian must be cut at its radius, even by a leap.
    pub cuts_tails: bool,
}

/// The field that a link works on, as the whole program knows it.
#[derive(Clone, Copy)]
pub struct Whole<'a> {
    pub volume: Option<&'a Volume>,
    pub slices: Option<&'a Slices>,
}

impl Link {
    pub fn once(program: Program) -> Self {
        Self { program, iterations: 1, cuts_tails: false }
    }

    /// For a part that has been cut from the whole program's volume.
    pub fn part(&self, stored: &Axes<Range<isize>>, volume: Option<&Volume>) -> Self {
        let slices = Vec::from_iter(volume.iter().flat_map(|volume| &volume.leads).map(|lead| lead.stored()));
        Self { program: self.program.part(stored, &slices), ..*self }
    }

    /// The fields of its own that make up one of `shape`, each with its program. It may smooth fewer dimensions than
    /// the whole does.
    fn pieces(&self, shape: Shape, whole: Whole) -> Vec<(Window, Program)> {
        let depth = |volume: Option<&Volume>| volume.map_or(0, |volume| volume.leads.len());
        let slice_rows = whole.volume.map_or(shape.rows, |volume| volume.slice_rows);
        let is_whole = depth(self.program.volume.as_ref()) == depth(whole.volume);
        let rows = if is_whole { shape.rows } else { self.program.slices() * slice_rows };
        let piece = |top: usize| {
            let bound = whole.slices.filter(|_| !self.program.is_same_in_each_slice).map(|slices| {
                let numbers = slices.numbers[top / slice_rows..(top + rows) / slice_rows].to_vec();
                self.program.bound_to(&Slices { numbers, ..slices.clone() })
            });
            (Window::new(top..top + rows, 0..shape.cols), bound.unwrap_or_else(|| self.program.clone()))
        };
        (0..shape.rows).step_by(rows).map(piece).collect()
    }

    /// Makes its iterations on `field`. Where that is not laid out as it needs, it works on copies in `copy`.
    pub fn run(&self, device: &mut dyn Device, [field, copy]: [FieldId; 2], whole: Whole, steps: Steps) -> Result<()> {
        if self.iterations == 0 {
            return Ok(());
        }
        let pieces = self.pieces(device.shape(field), whole);
        if pieces.len() == 1 && device.seams(field).is_empty() {
            return self.advance(&pieces[0].1, device, field, steps);
        }
        pieces.into_iter().try_for_each(|(window, program)| {
            device.allocate(copy, window.shape(), program.slabs(window.shape()))?;
            device.copy(field, window, copy, 0, 0)?;
            self.advance(&program, device, copy, steps)?;
            device.copy(copy, window.shape().whole(), field, window.row, 0)
        })
    }

    fn advance(&self, program: &Program, device: &mut dyn Device, field: FieldId, outer: Steps) -> Result<()> {
        let prepared = program.operator.prepare(device, field, &Summary::EMPTY)?;
        let (program, shape) = (prepared.as_ref().unwrap_or(program), device.shape(field));
        let mode = Mode { precise_covers: outer.mode.precise_covers || self.iterations > FEW_ITERATIONS, ..outer.mode };
        let is_long = self.iterations > FEW_ITERATIONS && outer.kernel == Kernel::Wide;
        let kernel =
            program.operator.kernel(Site { device, shape, mode }, if is_long { Kernel::Fused } else { outer.kernel });
        let watch = &mut |_| uninterrupted().map_or(ControlFlow::Break(()), ControlFlow::Continue);
        let (mut done, mut may_leap) = (0, outer.may_leap);
        while done < self.iterations {
            let (left, site) = (self.iterations - done, Site { device, shape, mode });
            let steps = |iterations| Steps { mode, kernel, iterations, first: done, ..outer };
            // Holes magnify uncut tails, which would add up from one iteration to the next.
            let workload = self.workload(site, left, mode.masked && done > 0);
            let leap = if may_leap { cheaper_leap(program, workload) } else { None };
            if let Some(leap) = leap {
                match (leap.run)(device, field, steps(leap.iterations), watch)? {
                    LeapEnd::Done => done += leap.iterations,
                    LeapEnd::Declined => may_leap = false,
                    LeapEnd::Cancelled => return Err(Error::cancelled()),
                }
            } else {
                let depth = program.operator.depth(site, kernel);
                let batch = (BATCH_SECONDS / program.operator.step_seconds(workload)) as u64;
                let count = (batch / depth * depth).max(depth).min(left);
                program.operator.step(device, field, steps(count))?;
                (done, may_leap) = (done + count, false);
            }
            if done < self.iterations {
                device.finish()?;
            }
            uninterrupted()?;
        }
        Ok(())
    }

    fn workload<'a>(&self, site: Site<'a>, iterations: u64, cuts_tails: bool) -> Workload<'a> {
        Workload { site, iterations, patience: f64::INFINITY, cuts_tails: cuts_tails || self.cuts_tails }
    }

    /// Expected seconds for all its iterations.
    pub fn seconds(&self, site: Site, whole: Whole) -> f64 {
        let pieces = self.pieces(site.shape, whole);
        let (window, program) = &pieces[0];
        let workload = self.workload(Site { shape: window.shape(), ..site }, self.iterations.max(1), false);
        let each =
            cheaper_leap(program, workload).map_or_else(|| program.operator.step_seconds(workload), |leap| leap.cost);
        each * (self.iterations * pieces.len() as u64) as f64
    }

    /// Only the results in `wanted` need be right.
    pub fn reference(&self, cells: Vec<f64>, shape: Shape, whole: Whole, wanted: Window) -> Vec<f64> {
        // An idle link may be for a deeper volume than the whole.
        if self.iterations == 0 {
            return cells;
        }
        let of_piece = |(window, program): (Window, Program)| {
            let own = cells[window.row * shape.cols..][..window.shape().cells()].to_vec();
            match within(wanted, window) {
                Some(wanted) => program.operator.reference(own, window.shape(), self.iterations, wanted),
                None => own,
            }
        };
        self.pieces(shape, whole).into_iter().flat_map(of_piece).collect()
    }

    pub fn reference_seconds(&self, shape: Shape, masked: bool, whole: Whole, wanted: Window) -> f64 {
        if self.iterations == 0 {
            return 0.0;
        }
        let of_piece = |(window, program): (Window, Program)| {
            let wanted = within(wanted, window)?;
            Some(program.operator.reference_seconds(window.shape(), masked, self.iterations, wanted))
        };
        self.pieces(shape, whole).into_iter().filter_map(of_piece).sum()
    }
}

fn cheaper_leap(program: &Program, workload: Workload) -> Option<Leap> {
    let leap = program.is_linear.then(|| program.operator.leap(workload))??;
    (leap.cost < program.operator.step_seconds(workload)).then_some(leap)
}

/// The cells of `wanted` that lie in the rows of `piece`, counted from its first.
fn within(wanted: Window, piece: Window) -> Option<Window> {
    let rows = wanted.row.max(piece.row)..wanted.row_range().end.min(piece.row_range().end);
    (!rows.is_empty()).then(|| Window::new(rows.start - piece.row..rows.end - piece.row, wanted.col_range()))
}
