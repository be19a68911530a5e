//! The cells that the iterations start from.

use std::sync::Arc;

use super::rerun::Extras;
use super::smoothing::Smoothing;
use crate::engine::request::{Request, resolve};
use crate::engine::run::Observer;
use crate::engine::{Engine, Field, Result};

/// Iteration 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Start {
    pub field: Arc<Field>,
    /// Where the field is the luma of a photograph, two of its channels.
    pub red_and_blue: Option<[Arc<Field>; 2]>,
    /// Where the field is one of several slices that are smoothed together: them all, and its place among them.
    pub volume: Option<(Arc<Field>, usize)>,
    pub extras: Extras,
}

impl Start {
    /// What goes on the device.
    pub fn cells(&self) -> &Arc<Field> {
        self.volume.as_ref().map_or(&self.field, |(cells, _)| cells)
    }

    /// The slice on show, as a run of `request` leaves it.
    pub fn result(
        &self,
        engine: &mut Engine,
        smoothing: &Smoothing,
        request: &Request,
        observer: &dyn Observer,
    ) -> Result<Field> {
        let (job, shape) = (resolve(request, &smoothing.domain)?.job, self.field.shape());
        let values = self.extras.run(engine, &job, self.cells(), shape, observer)?;
        Ok(match self.volume {
            Some((_, slice)) => Field::new(shape, values.values()[slice * shape.cells()..][..shape.cells()].to_vec()),
            None => values,
        })
    }
}
