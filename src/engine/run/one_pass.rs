//! Slices that go from a caller's memory to the result's in one pass on the CPU, with no field in between.

use super::io::{Observer, uncancelled};
use super::report::Smoothed;
use crate::engine::cells::{CellType, Cells, Survey};
use crate::engine::device::cpu::Cpu;
use crate::engine::field::sampled_cells;
use crate::engine::op::{Ends, OnePass, Site, Workload};
use crate::engine::schedule::Plan;
use crate::engine::schedule::plan::Facts;
use crate::engine::stream::{Sink, Source};
use crate::engine::{
    Effort, ErrorKind, FieldTraits, Job, Mode, Normalization, Program, Result, Shape, Span, Strategy, Summary, Work,
    normalization, spans,
};

/// Interleaved fields share an offset. One that lies this many times its spread from that would lose digits.
const MOST_SPREADS_FROM_THE_OFFSET: f64 = 8.0;

/// Keeps the passes of the last job, since planning a leap can take longer than making it.
#[derive(Default)]
pub struct OnePasses {
    planned_for: Option<(Program, Shape, u64)>,
    planned: Vec<(FieldTraits, Option<OnePass>)>,
}

impl OnePasses {
    /// Smooths the slices from the first on, until one needs a session. Returns how each went, and the time they took.
    /// Their results are not summed up: that is for files, which lend no memory.
    pub fn run(
        &mut self,
        job: &Job,
        facts: &Facts,
        source: &dyn Source,
        sink: &mut dyn Sink,
        observer: &dyn Observer,
    ) -> Result<(Vec<Smoothed>, Vec<Span>)> {
        let is_free_to_choose = job.settings.strategy == Strategy::Auto && job.memory.is_none() && !facts.is_shared;
        let (Some((input, interleaved)), Some((mut result, alike))) = (source.all(), sink.all()) else {
            return Ok(Default::default());
        };
        let program = &job.settings.program;
        let lies_well = interleaved == alike && (interleaved == 1 || program.volume.is_none());
        if !(job.is_plain() && is_free_to_choose && lies_well)
            || self.pass(job, facts, FieldTraits::default()).is_none()
        {
            return Ok(Default::default());
        }

        let (mut done, mut spans) = (Vec::new(), Vec::new());
        let count = interleaved * facts.shape.cells();
        for cells in (0..input.count()).step_by(count).map(|first| first..first + count) {
            uncancelled(observer.progress(done.len(), 0.0))?;
            let (input, result) = (input.part(cells.clone()), result.part_mut(cells));
            let fields = spans::host_phase(&mut spans, "scan", || input.survey_each(interleaved))?;
            let all = fields.iter().copied().fold(Survey::default(), Survey::merge);
            let summary = all.summary(0.0);
            let Some(normalization) = normalization(&all, input.kind, program) else { break };
            let shares_offset =
                |field: &Survey| result.kind.is_coarser_than_f32() || keeps_digits(field, normalization.offset);
            let can_interleave = interleaved == 1 || (summary.missing == 0 && fields.iter().all(shares_offset));
            if !can_interleave || !source.are_valid(all.extent) {
                break;
            }
            let Some(pass) = self.pass_for(job, facts, input, &summary, interleaved) else { break };

            let Normalization { offset, scale, range } = normalization;
            let spread = program.spread(&summary).max(program.spread(&all.summary(offset)));
            let mode = Mode { masked: summary.missing > 0, scale, range, spread, ..Mode::default() };
            let (start, bytes) = (spans::now(), (input.bytes.len() + result.bytes.len()) as u64);
            match (pass.run)(Ends { input, result, interleaved, normalization }, mode) {
                // A session can work in bands.
                Err(error) if error.kind() == ErrorKind::OutOfMemory => break,
                outcome => outcome?,
            }
            let (iterations, leap) = (job.iterations, pass.leaps);
            let span = Span { iterations, leap, bytes, ..Span::since(start, "one pass", Work::Kernel) };
            let strategy = Some(if leap { Strategy::Leap } else { Strategy::Fused });
            let mut effort = Effort { strategy, uncut: pass.uncut, stepped: !leap, compute: span.duration };
            spans.push(span);
            for input in fields.iter().map(|field| field.summary(0.0)) {
                let (effort, result) = (std::mem::take(&mut effort), Summary::EMPTY);
                done.push(Smoothed { iterations, convergence: None, effort, input, result, verdict: None });
            }
            uncancelled(observer.progress(done.len() - 1, iterations as f64))?;
        }
        Ok((done, spans))
    }

    /// Whether `cells` have faint parts is asked only if that matters.
    fn pass_for(
        &mut self,
        job: &Job,
        facts: &Facts,
        cells: Cells<&[u8]>,
        summary: &Summary,
        channels: usize,
    ) -> Option<OnePass> {
        let pass = self.pass(job, facts, FieldTraits { holes: summary.missing > 0, faint: false })?;
        if !pass.leaps {
            return Some(pass);
        }
        // One faint channel is a smaller share of them all.
        let traits_of = if channels > 1 { FieldTraits::of_part } else { FieldTraits::of };
        self.pass(job, facts, traits_of(&cells.pick(sampled_cells(cells.count())), summary))
    }

    /// `None` where the operator has none for a field with these `traits`, or where a GPU would be quicker.
    fn pass(&mut self, job: &Job, facts: &Facts, traits: FieldTraits) -> Option<OnePass> {
        let key = Some((job.settings.program.clone(), facts.shape, job.iterations));
        if self.planned_for != key {
            *self = Self { planned_for: key, planned: Vec::new() };
        }
        if self.planned.iter().all(|(planned, _)| *planned != traits) {
            let site = Site {
                device: &Cpu::new(),
                shape: facts.shape,
                mode: Mode { masked: traits.holes, ..Mode::default() },
            };
            let workload = Workload { site, iterations: job.iterations, patience: f64::INFINITY, cuts_tails: false };
            self.planned.push((traits, job.settings.program.operator.one_pass(workload, job.may_leap(traits))));
        }
        let pass = self.planned.iter().find(|(planned, _)| *planned == traits)?.1.clone()?;
        let facts = Facts { traits, is_lent: true, host_memory: u64::MAX, ..facts.clone() };
        Plan::new(job, &facts).is_ok_and(|plan| !plan.on_gpu).then_some(pass)
    }
}

/// `None` for cells that only a session can take: those that are infinite, or beyond the normal numbers of `f32`.
fn normalization(survey: &Survey, kind: CellType, program: &Program) -> Option<Normalization> {
    let plain = survey.summary(0.0);
    let has_offset =
        program.keeps_offset && program.range(&plain).is_some_and(|range| normalization::centre(range) != 0.0);
    // The middle of finer cells has more digits than an `f32`.
    let first =
        if has_offset && kind.is_finer_than_f32() { survey.extent.low.midpoint(survey.extent.high) } else { 0.0 };
    if !plain.magnitude().is_finite() {
        return None;
    }
    let rest = Normalization::new(&survey.summary(first), program);
    let is_usable = [rest.scale, rest.scale.recip()].iter().all(|&scale| (scale as f32).is_normal());
    is_usable.then_some(Normalization { offset: first + rest.offset, ..rest })
}

fn keeps_digits(field: &Survey, offset: f64) -> bool {
    let (low, high) = (field.extent.low, field.extent.high);
    let spread = (high - low).min(low.abs().max(high.abs()));
    spread == 0.0 || (high - offset).max(offset - low) <= MOST_SPREADS_FROM_THE_OFFSET * spread
}
