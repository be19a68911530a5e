//! Choosing a leap, and making it.

use std::ops::ControlFlow;

use super::state::{PRESENT, Role, Session, Watch};
use crate::engine::{
    Result, Strategy,
    device::{FieldId, LeapEnd, SeriesWatch, Setup, Steps},
    field::{Axes, Shape, Window},
    op::{
        Missing,
        leap::{Filter, Form, Leap, Request, Way, tails::Tails},
    },
    spans,
};

const KEPT_LEAPS: usize = 16;

impl Session {
    /// Whether one filter covers `iterations` from the start.
    pub fn leaps_at_once(&mut self, iterations: u64) -> bool {
        let is_single = |leap: Leap| leap.iterations == iterations && leap.is_one_filter();
        iterations > 0 && self.input.missing == 0 && self.leap_for(iterations).is_some_and(is_single)
    }

    /// The leap to take towards `iterations`, if the strategy calls for one.
    pub(super) fn leap_for(&mut self, iterations: u64) -> Option<Leap> {
        let strategy = self.settings.strategy;
        if !strategy.may_leap() {
            return None;
        }
        let request = Request {
            operator: &self.settings.operator,
            shape: self.shape,
            masked: self.setup.masked,
            iterations,
            costs: &self.device.costs(&self.setup, self.shape),
            patience: self.patience.map_or(f64::INFINITY, |patience| patience.as_secs_f64()),
        };
        let key = (iterations, request.masked);
        if self.leaps.iter().all(|(planned, _)| *planned != key) {
            self.leaps.insert(0, (key, spans::host_phase(&mut self.spans, "plan", || request.plan())));
            self.leaps.truncate(KEPT_LEAPS);
        }
        let leap = self.leaps.iter().find(|(planned, _)| *planned == key)?.1.as_ref()?;
        // Tails left uncut in one iteration after another would add up, and holes magnify them.
        let is_repeated = matches!(leap.way, Way::AroundHoles { .. }) && self.iteration > 0;
        let is_wanted = strategy == Strategy::Leap || leap.cost < request.stepping_cost();
        (is_wanted && !is_repeated).then(|| leap.clone())
    }

    pub(super) fn leap(&mut self, leap: &Leap, watch: Watch) -> Result<ControlFlow<()>> {
        for _ in 0..leap.repeats {
            let (start, is_patient) = (self.iteration, self.patience.is_some());
            let on_the_way = &mut |share: f64| {
                if is_patient {
                    ControlFlow::Continue(())
                } else {
                    watch(start + (share * leap.iterations as f64) as u64)
                }
            };
            match self.leap_once(self.id(PRESENT), leap, on_the_way)? {
                LeapEnd::Cancelled => return Ok(ControlFlow::Break(())),
                LeapEnd::Declined => return self.step_in_batches(leap.iterations, watch),
                LeapEnd::Done => {
                    self.iteration += leap.iterations;
                    self.effort.strategy = Some(Strategy::Leap);
                    self.effort.uncut |= leap.uncut;
                }
            }
            self.device.finish()?;
            if watch(self.iteration).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    pub(super) fn leap_once(&mut self, field: FieldId, leap: &Leap, watch: SeriesWatch) -> Result<LeapEnd> {
        match &leap.way {
            Way::Filter { filter, bands } => self.filter(field, filter, *bands).map(|()| LeapEnd::Done),
            Way::AroundHoles { filter, uncut } => {
                let tails = self.tails(filter, *uncut);
                self.device.filter_around_holes(field, &self.setup, filter, tails.as_ref())
            }
            Way::Series(terms) => {
                self.setup.precise_covers = true;
                self.device.series(field, &self.setup, terms, leap.iterations, watch)
            }
            Way::Diffusion => self.device.diffuse(field, &self.setup, leap.iterations, watch),
            Way::Wider(operator) => {
                let setup = Setup { operator: operator.clone(), custom: None, ..self.setup };
                let steps = Steps { leaps_over: Some(leap.iterations), ..Steps::new(&setup, self.kernel(), 1) };
                self.device.step(field, steps).map(|()| LeapEnd::Done)
            }
        }
    }

    /// Only `normalize` can magnify the tails.
    fn tails(&self, filter: &Filter, uncut: Axes<Option<f64>>) -> Option<Tails> {
        let operator = &self.settings.operator;
        let (Form::TwoGrid(axes), Missing::Normalize) = (&filter.form, operator.missing) else { return None };
        Some(Tails::new(axes, uncut, self.normalization.range, self.spread * self.normalization.scale))
    }

    /// Filters `field`, and steps its edges. The two ends of an axis are joined into one small field
    /// for that. What goes wrong at the joint does not reach the outer halves, which are copied back.
    fn filter(&mut self, field: FieldId, filter: &Filter, bands: Axes<usize>) -> Result<()> {
        let Shape { rows, cols } = self.shape;
        let axes = [(Role::RowEdges, bands.y, rows), (Role::ColEdges, bands.x, cols)];
        let axes = axes.into_iter().filter(|&(_, band, _)| band > 0);
        let strip = |role: Role, first: usize, count: usize| match role {
            Role::RowEdges => Window::new(first..first + count, 0..cols),
            _ => Window::new(0..rows, first..first + count),
        };
        for (role, band, len) in axes.clone() {
            let edges = self.allocate(role, strip(role, 0, 4 * band).shape())?;
            for (from, to) in [(0, 0), (len - 2 * band, 2 * band)] {
                let target = strip(role, to, 0);
                self.device.copy(field, strip(role, from, 2 * band), edges, target.row, target.col)?;
            }
            let steps = Steps::new(&self.setup, self.kernel(), filter.iterations);
            self.device.step(edges, Steps { within_leap: true, ..steps })?;
        }
        self.device.filter(field, filter)?;
        for (role, band, len) in axes {
            for (from, to) in [(0, 0), (3 * band, len - band)] {
                let target = strip(role, to, 0);
                self.device.copy(self.id(role), strip(role, from, band), field, target.row, target.col)?;
            }
        }
        Ok(())
    }
}
