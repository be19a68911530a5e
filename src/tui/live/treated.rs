//! What the screen shows where a session cannot make it: a quantity that is no plain number, or more than a mean.
//!
//! The explorer's session steps the cells, or one component, for the timings and for parity. What is shown is the result
//! of the run that the printed command would make, from the start to the present iteration.

use std::borrow::Cow;
use std::sync::Arc;

use super::rerun::Extras;
use super::smoothing::Smoothing;

use crate::engine::device::cpu::Cpu;
use crate::engine::device::{DeviceChoice, DeviceKind};
use crate::engine::domain::Quantity;
use crate::engine::request::{Product, Request, resolve};

use crate::engine::treatment::{Place, PlannedRun, Treatment};
use crate::engine::{Engine, Field, Result, Session, Settings, Strategy, Summary};

pub struct Treated {
    smoothing: Arc<Smoothing>,
    start: Arc<Field>,
    pub extras: Extras,
    /// What the session steps, unless that is the start, and its statistics.
    pub component: Option<(Field, Summary)>,
    engine: Engine,
    /// Results that are on show, each in a session of the CPU, which makes the previews.
    views: Vec<(Request, Session)>,
}

impl Treated {
    /// `None` where the session's own field is the result.
    pub fn new(smoothing: &Arc<Smoothing>, start: &Arc<Field>, extras: &Extras) -> Result<Option<Self>> {
        if smoothing.treatment.is_none() && !smoothing.is_beyond_a_session {
            return Ok(None);
        }
        let first_component = |treatment: &Arc<dyn Treatment>| {
            let shape = smoothing.program.slice_shape(start.shape());
            let mut source = extras.source(start, shape);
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
            let summary = first.summary();
            Result::Ok((first, summary))
        };
        Ok(Some(Self {
            component: smoothing.treatment.as_ref().map(first_component).transpose()?,
            smoothing: Arc::clone(smoothing),
            start: Arc::clone(start),
            extras: extras.clone(),
            engine: Engine::default(),
            views: Vec::new(),
        }))
    }

    /// Whether the session's start is what the result is compared with.
    pub fn starts_as_read(&self) -> bool {
        self.component.is_none() && self.smoothing.derived().is_none()
    }

    pub fn is_cyclic(&self) -> bool {
        matches!(self.smoothing.quantity(), Quantity::Direction { .. })
    }

    /// A session whose present is `product` after so many `iterations` of the `stepping` session.
    pub fn view(&mut self, stepping: &Session, iterations: u64, product: Product) -> Result<&mut Session> {
        let request = Request {
            result: self.smoothing.result(product == Product::Removed),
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
        let (job, shape) =
            (resolve(request, &self.smoothing.domain)?.job, self.smoothing.program.slice_shape(self.start.shape()));
        self.extras.run(&mut self.engine, &job, &self.start, shape, &())
    }
}
