//! One iteration on the CPU, in tiles that stay in the cache.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::weights::{Exponents, FAR};
use crate::engine::device::cpu::simd::ALIGN;
use crate::engine::device::cpu::tasks;
use crate::engine::field::extend_row;
use crate::engine::op::Properties;
use crate::engine::{Axes, Field, Result};

const TILE: Axes<usize> = Axes { x: 256, y: 32 };
/// A band of this many weights takes a tenth of a second, after which the work can be called off.
const MOST_BAND_WEIGHTS: usize = 1 << 27;
/// Vectors that are summed side by side, to cover the latency of the polynomial.
const VECTORS: usize = 2;

pub fn step(source: &Field, target: &mut Field, properties: &Properties, exponents: Exponents) -> Result<()> {
    let (shape, radius) = (source.shape(), properties.radius);
    let (free, pitch) = (properties.free_cells(shape), TILE.x + 2 * radius.x);
    let along = |radius: usize, falloff: f32| {
        Vec::from_iter((0..=2 * radius).map(|i| -falloff * i.abs_diff(radius).pow(2) as f32))
    };
    let Axes { x, y } = radius.zip(exponents.falloff).map(|(radius, falloff)| along(radius, falloff));
    let spatial: Vec<Vec<f32>> = y.iter().map(|y| x.iter().map(|x| x + y).collect()).collect();

    let band_rows = (MOST_BAND_WEIGHTS / (shape.cols * x.len() * y.len())).clamp(1, TILE.y);
    let bands = target.values_mut().chunks_mut(band_rows * shape.cols).enumerate();
    tasks::for_each(bands.collect(), |(), (band, results)| {
        let top = band * band_rows;
        let mut tile = vec![0.0; (results.len() / shape.cols + 2 * radius.y) * pitch];
        let mut changes = [0.0; TILE.x];
        for left in (0..shape.cols).step_by(TILE.x) {
            for (row, line) in (top as isize - radius.y as isize..).zip(tile.chunks_mut(pitch)) {
                extend_row(source, row, left as isize - radius.x as isize, properties.boundary, line);
            }
            tile.iter_mut().for_each(|cell| *cell = if cell.is_nan() { FAR } else { *cell * exponents.gain });
            let cols = left..shape.cols.min(left + TILE.x);
            for (row, results) in (top..).zip(results.chunks_mut(shape.cols)) {
                let changes = &mut changes[..cols.len().next_multiple_of(VECTORS * ALIGN)];
                dispatch!(Level::new(), simd => mean_differences(simd, &tile[(row - top) * pitch..], pitch, &spatial, changes));
                for (col, change) in cols.clone().zip(changes) {
                    let is_free = free.row_range().contains(&row) && free.col_range().contains(&col);
                    results[col] = source.row(row)[col] + if is_free { *change / exponents.gain } else { 0.0 };
                }
            }
        }
    })
}

/// For each cell of a row, the weighted mean of its neighbours less itself. Their rows start at that of `tile`.
#[inline(always)]
fn mean_differences<S: Simd>(simd: S, tile: &[f32], pitch: usize, spatial: &[Vec<f32>], changes: &mut [f32]) {
    let (lanes, zeros) = (S::f32s::LEN, [S::f32s::splat(simd, 0.0); VECTORS]);
    let centre = spatial.len() / 2 * pitch + spatial[0].len() / 2;
    for (first, changes) in (0..).step_by(VECTORS * lanes).zip(changes.chunks_exact_mut(VECTORS * lanes)) {
        let mut centres = zeros;
        for (i, own) in centres.iter_mut().enumerate() {
            *own = S::f32s::from_slice(simd, &tile[centre + first + i * lanes..][..lanes]);
        }
        let (mut sums, mut totals) = (zeros, zeros);
        for (line, spatial) in tile[first..].chunks(pitch).zip(spatial) {
            // Summing each line by itself keeps the small weights from being rounded away.
            let (mut line_sums, mut line_totals) = (zeros, zeros);
            for (cells, &exponent) in line.windows(VECTORS * lanes).zip(spatial) {
                for i in 0..VECTORS {
                    let difference = S::f32s::from_slice(simd, &cells[i * lanes..][..lanes]) - centres[i];
                    let weight = exp2(simd, (-difference).mul_add(difference, S::f32s::splat(simd, exponent)));
                    line_sums[i] = weight.mul_add(difference, line_sums[i]);
                    line_totals[i] += weight;
                }
            }
            for i in 0..VECTORS {
                sums[i] += line_sums[i];
                totals[i] += line_totals[i];
            }
        }
        for i in 0..VECTORS {
            (sums[i] / totals[i]).store_slice(&mut changes[i * lanes..][..lanes]);
        }
    }
}

/// 2^x for x ≤ 0, to 3e-7 of itself. It is exactly 0 from −127 down.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    /// Adding 1.5·2²³ rounds to a whole number, which the low bits then hold. 127 is the bias of an exponent.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    /// A least-squares fit to 2^x at Chebyshev points of −½..½, from the highest power down.
    const POLYNOMIAL: [f32; 6] =
        [1.3266971e-03, 9.67546e-03, 5.5507425e-02, 2.4022122e-01, 6.9314694e-01, 1.0000001e+00];
    let x = x.max(S::f32s::splat(simd, -127.0));
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let mut power = S::f32s::splat(simd, POLYNOMIAL[0]);
    for coefficient in &POLYNOMIAL[1..] {
        power = power.mul_add(fraction, S::f32s::splat(simd, *coefficient));
    }
    power * (rounded.bitcast::<S::u32s>() << 23).bitcast::<S::f32s>()
}
