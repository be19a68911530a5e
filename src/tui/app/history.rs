//! What is remembered of the checks and of the changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::timings::Samples;
use crate::engine::op::wgsl::Exam;
use crate::tui::live::Check;

#[derive(Clone, Debug, Default)]
pub struct Parity {
    /// Whether checks go on.
    pub enabled: bool,
    /// Whether the first step is checked without that, as the showcase's is.
    pub checks_once: bool,
    /// The check that came nearest to its tolerance, or furthest beyond it. A failure thus stays in view.
    pub worst: Option<Check>,
    pub latest: Option<Check>,
    pub count: u64,
    pub errors: Samples,
    /// The result of testing a user's kernel on noise.
    pub exam: Option<Arc<Exam>>,
}

impl Parity {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, ..Self::default() }
    }

    pub fn forget_checks(&mut self) {
        *self = Self { checks_once: self.checks_once, ..Self::new(self.enabled) };
    }

    pub fn record(&mut self, check: Check) {
        let severity = |Check { verdict, .. }: &Check| verdict.max_error / verdict.tolerance.max(f64::MIN_POSITIVE);
        if self.worst.is_none_or(|worst| severity(&check) > severity(&worst)) {
            self.worst = Some(check);
        }
        self.latest = Some(check);
        self.count += 1;
        self.errors.push(check.verdict.max_error);
    }

    /// A failed exam counts as a failed check. After a passed one, the verdict waits for a check of the field on
    /// screen.
    pub fn record_exam(&mut self, exam: Arc<Exam>, iterations: u64) {
        if exam.fault.is_some() {
            self.record(Check { verdict: exam.verdict, from: 0, iterations });
        }
        self.exam = Some(exam);
    }

    /// `None` until the first verdict.
    pub fn passed(&self) -> Option<bool> {
        self.worst.map(|check| check.verdict.passed())
    }

    pub fn label(&self, iteration: u64) -> &'static str {
        match (self.enabled, self.passed()) {
            (false, None) if !self.checks_once => "parity off",
            (false, None) if iteration == 0 => "parity at step 1",
            (_, None) => "parity …",
            (_, Some(true)) => "parity ok",
            (_, Some(false)) => "parity FAIL",
        }
    }
}

/// The largest change of a cell, by iteration, in bounded memory.
#[derive(Clone, Debug, Default)]
pub struct Changes(BTreeMap<u64, f64>);

impl Changes {
    const MOST: usize = 2048;

    pub fn record(&mut self, iteration: u64, change: f64) {
        self.0.insert(iteration, change);
        if self.0.len() > Self::MOST {
            // The plot's axis is logarithmic, so points within 1 % of each other fall together.
            let mut next = 0;
            self.0.retain(|&at, _| {
                let keep = at >= next;
                next = if keep { at + at / 100 + 1 } else { next };
                keep || at == iteration
            });
        }
    }

    pub fn up_to(&self, iteration: u64) -> Vec<(u64, f64)> {
        self.0.range(..=iteration).map(|(&at, &change)| (at, change)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::check::Verdict;

    #[test]
    fn a_failure_is_not_hidden_by_later_passes() {
        let verdict = Verdict { max_error: 1e-7, tolerance: 1e-5, row: 0, col: 0, coverage: 1.0, uncut: false };
        let good = Check { verdict, from: 0, iterations: 1 };
        let mut parity = Parity::new(true);
        assert_eq!(parity.label(1), "parity …");
        parity.record(good);
        assert_eq!(parity.label(1), "parity ok");
        parity.record(Check { verdict: Verdict { max_error: f64::INFINITY, row: 7, ..verdict }, ..good });
        parity.record(good);
        assert_eq!((parity.label(1), parity.worst.unwrap().verdict.row), ("parity FAIL", 7));
    }

    #[test]
    fn a_long_run_keeps_its_first_and_last_changes_in_bounded_memory() {
        let mut changes = Changes::default();
        (1..=100_000).for_each(|iteration| changes.record(iteration, 1.0));
        let kept = changes.up_to(u64::MAX);
        assert!(kept.len() <= Changes::MOST);
        assert_eq!((kept[0].0, kept[1].0, kept[kept.len() - 1].0), (1, 2, 100_000));
    }
}
