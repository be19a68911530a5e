//! What the screen shows of a quantity that is no plain number.
//!
//! The explorer's session steps one of its components, for the timings and for parity. What is shown is the result of
//! the run that the printed command would make, from the start to the present iteration.

use std::borrow::Cow;
use std::sync::Arc;

use super::smoothing::Smoothing;
use crate::engine::array::Array;
use crate::engine::cells::Cells;
use crate::engine::device::cpu::Cpu;
use crate::engine::device::{DeviceChoice, DeviceKind};
use crate::engine::domain::Quantity;
use crate::engine::request::{Product, Request, resolve};
use crate::engine::team::Alone;
use crate::engine::treatment::{Place, PlannedRun};
use crate::engine::{Engine, Field, Result, Session, Settings, Strategy, Summary};

pub struct Treated {
    smoothing: Arc<Smoothing>,
    start: Arc<Field>,
    /// What the session steps, and its statistics.
    pub component: (Field, Summary),
    engine: Engine,
    /// Results that are on show, each in a session of the CPU, which makes the previews.
    views: Vec<(Request, Session)>,
}

impl Treated {
    /// `None` for plain numbers.
    pub fn new(smoothing: &Arc<Smoothing>, start: &Arc<Field>) -> Result<Option<Self>> {
        let Some(treatment) = &smoothing.treatment else { return Ok(None) };
        let shape = smoothing.program.slice_shape(start.shape());
        let mut source = Array::new(shape, Cells::of_f32(start.values()), false);
        let run = PlannedRun {
            program: &smoothing.program,
            iterations: 1,
            background: None,
            first_slice: 0,
            corner: Default::default(),
        };
        let (components, mut first) = (treatment.prepare(run, &mut source)?, Field::zeros(start.shape())?);
        for (slice, values) in first.values_mut().chunks_mut(shape.cells()).enumerate() {
            components.split(&mut source, Place { slice, window: shape.whole() }, 0, values)?;
        }
        let (smoothing, start, summary) = (Arc::clone(smoothing), Arc::clone(start), first.summary());
        Ok(Some(Self { smoothing, start, component: (first, summary), engine: Engine::default(), views: Vec::new() }))
    }

    pub fn is_cyclic(&self) -> bool {
        matches!(self.smoothing.quantity(), Quantity::Direction { .. })
    }

    /// A session whose present is `product` after so many `iterations` of the `stepping` session.
    pub fn view(&mut self, stepping: &Session, iterations: u64, product: Product) -> Result<&mut Session> {
        let request = Request {
            result: Some(product),
            device: (stepping.device().kind == DeviceKind::Cpu).then_some(DeviceChoice::Cpu),
            kernel: stepping.settings().kernel().cloned(),
            ..self.smoothing.for_run(iterations, stepping.strategy_used())
        };
        let known = self.views.iter().position(|(own, _)| *own == request);
        let view = match known {
            Some(index) => self.views.remove(index),
            None => {
                self.views.retain(|(own, _)| own.iterations == Some(0) || own.iterations == Some(iterations));
                let result = self.run(&request)?;
                let mut session =
                    Session::new(Box::new(Cpu::new()), Settings::new(self.smoothing.program.clone(), Strategy::Auto));
                let summary = result.summary();
                session.load(Cow::Owned(result), summary)?;
                (request, session)
            }
        };
        self.views.push(view);
        Ok(&mut self.views.last_mut().expect("it was just added").1)
    }

    fn run(&mut self, request: &Request) -> Result<Field> {
        let (job, mut result) = (resolve(request, &self.smoothing.domain)?.job, Field::zeros(self.start.shape())?);
        let shape = self.smoothing.program.slice_shape(self.start.shape());
        let mut source = Array::new(shape, Cells::of_f32(self.start.values()), false);
        let mut sink = Array::new(shape, Cells::of_f32_mut(result.values_mut()), false);
        self.engine.run(&job, &mut source, &mut sink, &(), &Alone)?;
        Ok(result)
    }
}
