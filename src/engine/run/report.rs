//! The outcome of a run.

use std::time::Duration;

use super::until::Convergence;
use crate::engine::check::Verdict;
use crate::engine::op::wgsl::Exam;
use crate::engine::text::number;
use crate::engine::{DeviceInfo, Effort, Span, Strategy, Summary};

/// How one slice was smoothed.
pub struct Smoothed {
    pub iterations: u64,
    pub convergence: Option<Convergence>,
    pub effort: Effort,
    pub input: Summary,
    pub result: Summary,
    pub verdict: Option<Verdict>,
}

/// The outcome for all the slices together.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the program shows it"))]
pub struct Report {
    /// The device that computed for longest.
    pub device: DeviceInfo,
    /// The fastest strategy that did any of the work.
    pub strategy: Strategy,
    /// The most iterations that any slice took.
    pub iterations: u64,
    /// Of the slice that was slowest to converge.
    pub convergence: Option<Convergence>,
    /// Of the first slice, which is the one that figures show.
    pub first_input: Summary,
    pub first_iterations: u64,
    #[cfg(feature = "python")]
    pub input: Summary,
    /// Of each field.
    pub results: Vec<Summary>,
    pub compute: Duration,
    pub cell_updates: f64,
    pub tails_uncut: bool,
    pub verdict: Option<Verdict>,
    /// Of a user's kernel that was checked.
    pub exam: Option<Exam>,
    /// Whether the run itself passed, so that `verdict` is that of the exam, which did not.
    pub failed_only_exam: bool,
    pub spans: Vec<Span>,
}

impl Report {
    /// `slices` holds at least one. `idle_strategy` is named where nothing was computed.
    pub(super) fn new(slices: &[(DeviceInfo, Smoothed)], idle_strategy: Strategy, spans: Vec<Span>) -> Self {
        let all = || slices.iter().map(|(_, slice)| slice);
        let time_on = |on_gpu: bool| -> Duration {
            let there = slices.iter().filter(|(device, _)| device.adapter.is_some() == on_gpu);
            there.map(|(_, slice)| slice.effort.compute).sum()
        };
        let mostly_on_gpu = time_on(true) > time_on(false);
        let (device, _) =
            slices.iter().find(|(device, _)| device.adapter.is_some() == mostly_on_gpu).unwrap_or(&slices[0]);
        let effort = all().map(|slice| slice.effort).fold(Effort::default(), Effort::merge);
        let verdicts = || all().filter_map(|slice| slice.verdict);
        let coverage = verdicts().map(|verdict| verdict.coverage).sum::<f64>() / slices.len() as f64;
        let (_, first) = &slices[0];
        Self {
            device: device.clone(),
            strategy: effort.strategy.unwrap_or(idle_strategy),
            iterations: all().map(|slice| slice.iterations).fold(0, u64::max),
            convergence: all().filter_map(|slice| slice.convergence).max_by_key(|end| (!end.reached, end.iterations)),
            first_input: first.input,
            first_iterations: first.iterations,
            #[cfg(feature = "python")]
            input: all().map(|slice| slice.input).fold(Summary::EMPTY, Summary::merge),
            results: vec![all().map(|slice| slice.result).fold(Summary::EMPTY, Summary::merge)],
            compute: effort.compute,
            cell_updates: all().map(|slice| slice.input.cells() as f64 * slice.iterations as f64).sum(),
            tails_uncut: effort.uncut,
            verdict: verdicts().reduce(Verdict::worse).map(|worst| Verdict { coverage, ..worst }),
            exam: None,
            failed_only_exam: false,
            spans,
        }
    }

    /// With the work and the check of a `later` run, which started from this one's result.
    pub(super) fn followed_by(mut self, later: Self) -> Self {
        self.spans.extend(later.spans);
        let verdict = self.verdict.into_iter().chain(later.verdict).reduce(Verdict::worse);
        let device = if self.iterations > 0 { self.device } else { later.device };
        Self { device, compute: self.compute + later.compute, verdict, results: later.results, ..self }
    }

    /// The statistics of all that was written.
    pub fn result(&self) -> Summary {
        self.results.iter().copied().fold(Summary::EMPTY, Summary::merge)
    }

    /// One for each field. The first has the time and the work of them all.
    #[cfg(feature = "program")]
    pub fn of_each_field(mut self) -> Vec<Self> {
        let later = self.results.split_off(1);
        let idle = |result| Self {
            results: vec![result],
            compute: Duration::ZERO,
            cell_updates: 0.0,
            spans: Vec::new(),
            ..self.clone()
        };
        let later = Vec::from_iter(later.into_iter().map(idle));
        std::iter::once(self).chain(later).collect()
    }

    pub(super) fn add_exam(&mut self, exam: Option<Exam>) {
        self.failed_only_exam = exam.as_ref().zip(self.verdict.as_mut()).is_some_and(|(exam, run)| exam.overrule(run));
        self.exam = exam;
    }

    /// A notice, if `until` was not reached, for a caller who sees no summary.
    pub fn unreached(&self) -> Option<String> {
        let end = self.convergence.filter(|end| !end.reached)?;
        Some(format!(
            "until was not reached by iteration {}, whose largest change is {}",
            end.iterations,
            number(end.change, 3)
        ))
    }

    /// Whether the check, if any, passed, and the mark, if any, was reached.
    #[cfg(feature = "program")]
    pub fn succeeded(&self) -> bool {
        self.verdict.is_none_or(|verdict| verdict.passed()) && self.convergence.is_none_or(|end| end.reached)
    }

    #[cfg(feature = "program")]
    pub fn gcells_per_s(&self) -> f64 {
        if self.compute.is_zero() { 0.0 } else { self.cell_updates / self.compute.as_secs_f64() / 1e9 }
    }
}
