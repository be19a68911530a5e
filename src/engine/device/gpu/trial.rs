//! Trying a device out: how fast it is, and whether its tuned kernel is right.

use std::ops::ControlFlow;

use super::{
    context::Context,
    fused::{Fused, FusedShader},
    grid::{Corner, Grid, copy_rectangle},
    layout::Layout,
    series::Series,
    step,
};
use crate::engine::{
    Result,
    check::reference,
    device::{Kernel, Setup, Steps},
    field::{Pattern, Shape},
    op::leap::{self, Costs},
    spans::{Span, Work},
};

/// Two of these are more than the cache of nearly any GPU holds.
const TIMED_SHAPE: Shape = Shape::new(4096, 4096);
const TIMED_COPIES: usize = 3;
/// Far above rounding, and far below what a wrong neighbour does to noise.
const TRIAL_TOLERANCE: f64 = 1e-5;
/// Where the noise is under this, the cell is made missing.
const HOLE_LEVEL: f32 = -0.6;

/// The device's time for a copy over an H100's, as a power of two, so that plans do not vary with the noise.
pub fn slowdown(context: &mut Context) -> Result<f64> {
    let from = context.buffer("a speed trial", TIMED_SHAPE.bytes())?;
    let to = context.buffer("a speed trial", TIMED_SHAPE.bytes())?;
    let corner = |buffer| Corner { buffer, pitch: TIMED_SHAPE.cols, row: 0, col: 0 };
    let copy = copy_rectangle(context, corner(&from), corner(&to), TIMED_SHAPE)?;
    for _ in 0..TIMED_COPIES {
        context.run(Span::pending("copy", Work::Support), [&copy])?;
    }
    let copies = context.take_spans()?.into_iter().filter(|span| span.work == Work::Support);
    let seconds = copies.map(|span| span.duration).min().unwrap_or_default().as_secs_f64();
    let on_h100 = Costs::of_gpu(1.0).copy * TIMED_SHAPE.cells() as f64;
    Ok((seconds / on_h100).max(1.0).log2().floor().exp2())
}

/// Whether a pass of `shader` agrees with the reference on a tiny field.
pub fn is_right(context: &mut Context, fused: &Fused, setup: &Setup, shader: &FusedShader) -> Result<bool> {
    let levels = shader.levels as u64;
    let (rows, cols) = fused.telling_size(shader);
    let mut field = Pattern::Noise.generate(Shape::new(rows, cols))?;
    if setup.masked {
        field.values_mut().iter_mut().filter(|cell| **cell < HOLE_LEVEL).for_each(|cell| *cell = f32::NAN);
    }
    let expected = reference::iterate(&field, &setup.operator, levels);

    let layout = Layout::new(field.shape(), setup.operator.boundary.y, rows, context.max_buffer_bytes(), rows);
    let mut grid = Grid::new(context, layout.expect("a tiny field fits one buffer"))?;
    grid.write(context, 0, field.values())?;
    if shader.series {
        // So few iterations take as many terms.
        let terms = leap::series::terms(-1.0, levels);
        Series::new(context, &mut grid, setup)?
            .fused(context, fused, &terms, levels, &mut |_| ControlFlow::Continue(()))?;
    } else {
        step::step(context, &mut grid, Steps::new(setup, Kernel::Fused, levels), Some(fused))?;
    }
    grid.read(context, field.shape().whole(), field.values_mut())?;
    let agrees = |(&found, wanted): (&f32, f64)| {
        (f64::from(found) - wanted).abs() <= TRIAL_TOLERANCE || (found.is_nan() && wanted.is_nan())
    };
    Ok(field.values().iter().zip(expected).all(agrees))
}
