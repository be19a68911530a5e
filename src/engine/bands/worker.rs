//! One band's visit to a device.

use std::{
    borrow::Cow,
    ops::ControlFlow,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Result;

use super::plan::{Band, Pass};
use crate::engine::{
    Engine, Strategy,
    device::DeviceKind,
    field::{Field, RowSink, RowSource, Shape, Summary, Window},
    spans::{Span, host_phase},
};

/// The pass must start again, with halos deep enough for missing cells.
#[derive(Debug, thiserror::Error)]
#[error("the field has missing cells")]
pub struct MissingCells;

/// What bands add up to.
#[derive(Default)]
pub struct Findings {
    pub input: Summary,
    pub result: Summary,
    pub changes: Vec<f64>,
    pub compute: Duration,
    /// The highest rung that ran.
    pub strategy: Option<Strategy>,
    pub uncut: bool,
}

impl Findings {
    pub fn merge(self, other: Self) -> Self {
        let change = |of: &Self, index: usize| of.changes.get(index).copied().unwrap_or(0.0);
        let measured = self.changes.len().max(other.changes.len());
        Self {
            input: self.input.merge(other.input),
            result: self.result.merge(other.result),
            changes: (0..measured).map(|index| change(&self, index).max(change(&other, index))).collect(),
            compute: self.compute + other.compute,
            strategy: self.strategy.max(other.strategy),
            uncut: self.uncut || other.uncut,
        }
    }
}

pub struct Worker {
    engine: Engine,
    /// The last band's memory.
    band: Option<Field>,
    pub spans: Vec<Span>,
}

impl Worker {
    pub fn new(engine: Engine) -> Self {
        Self { engine, band: None, spans: Vec::new() }
    }

    pub fn smooth(
        &mut self,
        pass: &Pass,
        band: &Band,
        source: &Mutex<&mut dyn RowSource>,
        sink: &Mutex<&mut dyn RowSink>,
        turn: &Mutex<()>,
        report: &dyn Fn(u64),
    ) -> Result<Findings> {
        let (cols, core) = (pass.shape.cols, band.stretch.core.clone());
        let shape = Shape::new(band.stretch.len, cols);
        let mut field =
            self.band.take().filter(|field| field.shape() == shape).map_or_else(|| Field::zeros(shape), Ok)?;
        for (offset, rows) in band.stretch.runs() {
            let values = &mut field.values_mut()[offset * cols..][..rows.len() * cols];
            let mut source = locked(source);
            host_phase(&mut self.spans, "read", || source.read(Window::new(rows, 0..cols), values))?;
        }
        let own = core.start * cols..core.end * cols;
        let [above, input, below] = host_phase(&mut self.spans, "scan", || {
            [0..own.start, own.clone(), own.end..shape.cells()].map(|cells| Summary::of(&field.values()[cells]))
        });
        let whole = input.merge(above).merge(below);
        if whole.missing > 0 && !pass.masked {
            return Err(MissingCells.into());
        }

        let mut findings = Findings { input, ..Findings::default() };
        if pass.iterations > 0 {
            let engine = &mut self.engine;
            let mut kept = Some(field);
            let given = kept.take_if(|_| engine.device().kind == DeviceKind::Cpu).map(Cow::Owned);
            engine.load_part(given.or(kept.as_ref().map(Cow::Borrowed)).expect("one of the two"), whole)?;
            // Workers that computed side by side would also transfer side by side, with the device idle.
            let turn = locked(turn);
            if pass.measured > 0 {
                findings.changes = engine.advance_measured(pass.iterations, pass.measured, core.clone())?;
            } else {
                engine.advance_watched(pass.iterations, &mut |done| {
                    report(done);
                    ControlFlow::Continue(())
                })?;
            }
            drop(turn);
            field = match kept {
                Some(mut field) => engine
                    .read_into(Window::new(core, 0..cols), &mut field.values_mut()[own.clone()])
                    .map(|()| field)?,
                None => engine.take_field()?,
            };
            (findings.compute, findings.uncut) = (engine.compute_time(), engine.left_tails_uncut());
            findings.strategy = Some(engine.strategy_used());
            self.spans.extend(engine.take_spans()?);
        }
        let result = &field.values()[own];
        findings.result = host_phase(&mut self.spans, "scan", || Summary::of(result));
        let mut sink = locked(sink);
        host_phase(&mut self.spans, "write", || sink.write(band.own.start, result))?;
        report(pass.iterations);
        self.band = Some(field);
        Ok(findings)
    }
}

/// Another worker's panic is passed on when it is joined.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
