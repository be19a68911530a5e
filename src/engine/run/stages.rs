//! A job whose last steps cannot be part of its program, since they come after something that only the host does.
//! The smoothed field waits in scratch space, and a second run starts from there.

use super::call::{Call, Next};
use super::report::Report;
use super::tally::Tallied;
use crate::engine::request::Product;
use crate::engine::stream::{Scratch, Sink, Source, scratch_for};
use crate::engine::team::Alone;
use crate::engine::{Beyond, Job, Result, Settings, Shape, Strategy, Window};

pub fn run(mut call: Call, next: Next) -> Result<Report> {
    let job = call.job;
    if !job.beyond.has_last_steps() || job.is_one_program() {
        return next(call);
    }
    let Call { source, sink, observer, team, .. } = call.with(job);
    let (shape, slices) = (source.shape(), source.slices());
    let cells = team.agree(scratch_for(job.memory, Shape::new(slices * shape.rows, shape.cols), 1, sink))?;
    let mut held = Held { cells, shape, offsets: vec![None; slices], sink };
    let settings = Settings { cuts_tails: job.beyond.derivative.is_some(), ..job.settings.clone() };
    let first = Job { settings, beyond: job.beyond.without_last_steps(), ..job.clone() };
    // A rank's last steps read the rows of its neighbours, so each makes the whole field.
    let smoothed = team.agree(next(Call { job: &first, source, sink: &mut held, observer, team: &Alone }))?;

    let Held { cells, offsets, sink, .. } = held;
    let last = Job {
        settings: Settings::new(job.settings.program.clone(), Strategy::Auto).with_kernel(None),
        treatment: job.beyond.treatment.clone(),
        beyond: Beyond { inpainting: None, background: None, ..job.beyond.clone() },
        iterations: 0,
        until: None,
        result: Product::Smooth,
        ..job.clone()
    };
    let mut tallied = Tallied::new(sink, job, slices, shape.cols);
    let finished =
        next(Call { job: &last, source: &mut Kept { cells, shape, offsets }, sink: &mut tallied, observer, team })?;
    Ok(tallied.amend(smoothed.followed_by(finished), team))
}

/// Takes every slice, each less an offset of its own.
struct Held<'a> {
    cells: Box<dyn Scratch>,
    shape: Shape,
    offsets: Vec<Option<f64>>,
    /// Where the result goes in the end.
    sink: &'a mut dyn Sink,
}

/// Gives them back.
struct Kept {
    cells: Box<dyn Scratch>,
    shape: Shape,
    offsets: Vec<Option<f64>>,
}

fn shifted(values: &[f32], shift: f64) -> impl Iterator<Item = f32> {
    values.iter().map(move |&value| (f64::from(value) + shift) as f32)
}

impl Sink for Held<'_> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let (shift, row) = (offset - *self.offsets[slice].get_or_insert(offset), slice * self.shape.rows + first_row);
        if shift == 0.0 {
            self.cells.write_rows(row, values)
        } else {
            self.cells.write_rows(row, &Vec::from_iter(shifted(values, shift)))
        }
    }

    fn is_finer_than_f32(&self) -> bool {
        true
    }

    fn scratch(&self, shape: Shape) -> Result<Box<dyn Scratch>> {
        self.sink.scratch(shape)
    }
}

impl Source for Kept {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.offsets.len()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let (shift, mut line) = (self.offsets[slice].unwrap_or(0.0) - offset, vec![0.0; self.shape.cols]);
        for (row, values) in window.row_range().zip(values.chunks_mut(window.cols)) {
            self.cells.read_rows(slice * self.shape.rows + row, &mut line)?;
            values.iter_mut().zip(shifted(&line[window.col_range()], shift)).for_each(|(value, own)| *value = own);
        }
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        true
    }
}
