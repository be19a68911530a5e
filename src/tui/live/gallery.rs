//! One iteration at each of several widths, computed on a thread of its own so that the session stays as it is.

use std::ops::ControlFlow;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Weak};

use rayon::prelude::*;

use super::{Framing, Smoothing, Start};

use crate::engine::device::DeviceChoice;
use crate::engine::domain::Quantity;
use crate::engine::field::{Field, Window};
use crate::engine::request::Request;
use crate::engine::run::Observer;

use crate::engine::{Engine, Result, limits};
use crate::report::color::Preview;

/// The tiles that the screen wants. A newer order replaces it.
#[derive(Clone)]
pub struct Order {
    /// The gallery that it is for. Once that is closed, the work is called off.
    pub gallery: Weak<()>,
    pub start: Start,
    /// What the `requests` differ from only in their widths.
    pub smoothing: Arc<Smoothing>,
    pub requests: Vec<Request>,
    pub framing: Framing,
    pub device: Option<DeviceChoice>,
}

pub struct Tile {
    pub window: Window,
    pub preview: Preview,
    /// The share of the whole slice's variance that the width removes, where that has a meaning.
    pub removed: Option<f64>,
}

pub struct Delivery {
    pub gallery: Weak<()>,
    pub request: Request,
    pub tile: Result<Tile>,
}

/// The slice on show after one iteration.
struct Smoothed {
    values: Field,
    red_and_blue: Option<[Field; 2]>,
    removed: Option<f64>,
}

impl Observer for Weak<()> {
    fn progress(&self, _slice: usize, _iterations: f64) -> ControlFlow<()> {
        if self.strong_count() > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// Fills orders until their sender is gone. `None` comes between two galleries, and frees what the first has kept.
pub fn serve(orders: Receiver<Option<Order>>, deliver: impl Fn(Delivery)) {
    let (mut engine, mut kept) = (Engine::default(), Vec::<(Request, Smoothed)>::new());
    let (mut order, mut done) = (None::<Order>, 0);
    loop {
        let is_idle = order.as_ref().is_none_or(|order| done == order.requests.len());
        let awaited = if is_idle { orders.recv().map(Some) } else { Ok(None) };
        let Ok(awaited) = awaited else { return };
        for newer in awaited.into_iter().chain(orders.try_iter()) {
            kept.retain(|(request, _)| newer.as_ref().is_some_and(|newer| newer.requests.contains(request)));
            (order, done) = (newer, 0);
        }
        let Some(order) = &order else {
            engine.free_fields();
            continue;
        };
        let request = &order.requests[done];
        let known = kept.iter().position(|(own, _)| own == request).map(|index| kept.remove(index).1);
        let tile = known.map_or_else(|| order.smooth(&mut engine, request), Ok).map(|smoothed| {
            let tile = order.tile(&smoothed);
            // With the results at hand, a zoom or a pan needs no new run.
            if 8 * order.start.cells().shape().bytes() < limits::available_memory() {
                kept.push((request.clone(), smoothed));
            }
            tile
        });
        deliver(Delivery { gallery: order.gallery.clone(), request: request.clone(), tile });
        done += 1;
    }
}

impl Order {
    fn is_cyclic(&self) -> bool {
        matches!(self.smoothing.quantity(), Quantity::Direction { .. })
    }

    fn smooth(&self, engine: &mut Engine, request: &Request) -> Result<Smoothed> {
        let request = Request { iterations: Some(1), device: self.device.clone(), kernel: None, ..request.clone() };
        let mut run = |start: &Start| start.result(engine, &self.smoothing, &request, &self.gallery);
        let mut values = run(&self.start)?;
        // Values that grew with their beams could share no colour scale.
        if let Some(gain) = self.smoothing.beam_gain(&request)? {
            values.values_mut().par_iter_mut().for_each(|value| *value = (f64::from(*value) / gain) as f32);
        }
        let channel = |cells: &Arc<Field>| Start { field: Arc::clone(cells), ..self.start.clone() };
        let red_and_blue = match &self.start.red_and_blue {
            Some([red, blue]) => Some([run(&channel(red))?, run(&channel(blue))?]),
            None => None,
        };
        let is_comparable = self.smoothing.removes_variance();
        let removed = is_comparable.then(|| 1.0 - variance(&values) / variance(&self.start.field));
        Ok(Smoothed { values, red_and_blue, removed: removed.filter(|share| share.is_finite()) })
    }

    fn tile(&self, Smoothed { values, red_and_blue, removed }: &Smoothed) -> Tile {
        let Framing { window, pixels, relief, with_channels, .. } = self.framing;
        let reduce = if self.is_cyclic() { Field::sampled } else { Field::preview };
        let reduced = |field: &Field| Arc::new(reduce(field, window, pixels));
        let channels = if with_channels { red_and_blue.as_ref() } else { None };
        let preview = Preview {
            values: reduced(values),
            light: relief.map(|relief| Arc::new(values.hillshade(window, pixels, relief))),
            red_and_blue: channels.map(|channels| channels.each_ref().map(reduced)),
        };
        Tile { window, preview, removed: *removed }
    }
}

/// Of the valid cells.
fn variance(field: &Field) -> f64 {
    let summary = field.summary();
    let mean = summary.mean().unwrap_or_default();
    let squares = |cells: &[f32]| -> f64 {
        cells.iter().filter(|cell| !cell.is_nan()).map(|&cell| (f64::from(cell) - mean).powi(2)).sum()
    };
    field.values().par_chunks(1 << 16).map(squares).sum::<f64>() / summary.valid as f64
}
