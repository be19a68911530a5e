//! Measuring how fast a device is.

use super::{Context, Corner, copy_rectangle};
use crate::engine::{Result, Shape, Span, Speeds, Work};

/// Two of these are more than the cache of nearly any GPU holds.
const TIMED_SHAPE: Shape = Shape::new(4096, 4096);
const TIMED_COPIES: usize = 3;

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
    let on_h100 = Speeds::of_gpu(1.0).copy * TIMED_SHAPE.cells() as f64;
    Ok((seconds / on_h100).max(1.0).log2().floor().exp2())
}
