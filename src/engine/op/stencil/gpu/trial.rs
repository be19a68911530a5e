//! Trying whether a tuned kernel is right on this device.

use std::ops::ControlFlow;

use super::{Fused, FusedShader, SeriesState, step};
use crate::engine::device::gpu::{Context, Grid, Layout};
use crate::engine::field::Pattern;
use crate::engine::op::stencil::{Series, Setup, reference};
use crate::engine::schedule::series;
use crate::engine::{Kernel, Mode, Result, Shape, Steps};

/// Far above rounding, and far below what a wrong neighbour does to noise.
const TRIAL_TOLERANCE: f64 = 1e-5;
/// Where the noise is under this, the cell is made missing.
const HOLE_LEVEL: f32 = -0.6;

/// Whether a pass of `shader` agrees with the reference on a tiny field.
pub fn is_right(context: &mut Context, fused: &Fused, setup: &Setup, shader: &FusedShader) -> Result<bool> {
    let levels = shader.levels as u64;
    let (rows, cols) = fused.telling_size(shader);
    let mut field = Pattern::Noise.generate(Shape::new(rows, cols))?;
    if setup.masked {
        field.values_mut().iter_mut().filter(|cell| **cell < HOLE_LEVEL).for_each(|cell| *cell = f32::NAN);
    }
    let expected = reference::iterate(field.to_f64(), field.shape(), setup.stencil, levels);

    let layout = Layout::new(field.shape(), setup.stencil.boundary.y, rows, context.max_buffer_bytes(), rows);
    let mut grid = Grid::new(context, layout.expect("a tiny field fits one buffer"))?;
    grid.write(context, 0, field.values())?;
    if shader.series {
        // So few iterations take as many terms.
        let terms = series::terms(-1.0, levels);
        let series = Series { terms: &terms, iterations: levels, watch: &mut |_| ControlFlow::Continue(()) };
        SeriesState::new(context, &mut grid, setup)?.sum_fused(context, fused, series)?;
    } else {
        step::step(context, &mut grid, setup, Steps::new(Mode::default(), Kernel::Fused, levels), Some(fused))?;
    }
    grid.read(context, field.shape().whole(), field.values_mut())?;
    let agrees = |(&found, wanted): (&f32, f64)| {
        (f64::from(found) - wanted).abs() <= TRIAL_TOLERANCE || (found.is_nan() && wanted.is_nan())
    };
    Ok(field.values().iter().zip(expected).all(agrees))
}
