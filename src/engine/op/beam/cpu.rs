//! One pass on the CPU, in tiles that stay in the cache. `shaders/beam/pass.wgsl` is its twin.

use super::weights::Pass;
use crate::engine::device::cpu::simd::{self, Scratch, Store, combine};
use crate::engine::device::cpu::tasks;
use crate::engine::field::extend_row;
use crate::engine::{Axes, Boundary, Field, Result};

const TILE: Axes<usize> = Axes { x: 512, y: 64 };

pub fn sum(source: &Field, target: &mut Field, pass: &Pass, boundary: Axes<Boundary>, outside: f32) -> Result<()> {
    let (shape, radius) = (source.shape(), pass.radius());
    let pitch = simd::pitch(TILE.x + 2 * radius.x);
    let strokes = Vec::from_iter(pass.strokes.iter().map(|stroke| {
        let start = radius.zip(stroke.start).map(|(radius, start)| radius.wrapping_add_signed(start));
        (start.y * pitch + start.x, Vec::from_iter(stroke.weights.iter().map(|&weight| weight as f32)))
    }));
    let stride = if pass.is_along_rows { 1 } else { pitch };
    let bands = (0..).step_by(TILE.y).zip(target.values_mut().chunks_mut(TILE.y * shape.cols));
    tasks::for_each(bands.collect(), |scratch: &mut Scratch, (top, results): (isize, &mut [f32])| {
        let tile = scratch.cells((results.len() / shape.cols + 2 * radius.y) * pitch);
        for left in (0..shape.cols).step_by(TILE.x) {
            let (width, first) = (TILE.x.min(shape.cols - left), left as isize - radius.x as isize);
            for (row, line) in (top - radius.y as isize..).zip(tile.chunks_mut(pitch)) {
                let line = &mut line[..width + 2 * radius.x];
                extend_row(source, row, first, boundary, line);
                if outside != 0.0 && !boundary.all(|&own| own != Boundary::Zero) {
                    let is_beyond =
                        |col| boundary.y.source(row, shape.rows).and(boundary.x.source(col, shape.cols)).is_none();
                    (first..).zip(line).filter(|&(col, _)| is_beyond(col)).for_each(|(_, cell)| *cell = outside);
                }
            }
            for (row, results) in results.chunks_mut(shape.cols).enumerate() {
                for (index, (start, weights)) in strokes.iter().enumerate() {
                    let store = if index == 0 { Store::Replace } else { Store::Add };
                    combine(&mut results[left..left + width], &tile[row * pitch + start..], stride, weights, store);
                }
            }
        }
    })
}
