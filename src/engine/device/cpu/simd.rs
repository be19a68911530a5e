//! The weighted sum of lines, from which every wide filter is built.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// The vector instructions in use.
pub fn name() -> String {
    let level = format!("{:?}", Level::new());
    level.split('(').next().unwrap_or_default().to_uppercase().replace("512", "-512").replace('_', ".")
}

/// Cells that a buffer's rows are padded to and aligned on: the widest vector, and a cache line.
pub const ALIGN: usize = 16;

/// Scratch memory that starts on a cache line.
#[derive(Default)]
pub struct Scratch(Vec<f32>);

impl Scratch {
    pub fn cells(&mut self, len: usize) -> &mut [f32] {
        if self.0.len() < len + ALIGN {
            self.0 = vec![0.0; len + ALIGN];
        }
        let skip = self.0.as_ptr().align_offset(4 * ALIGN).min(ALIGN);
        &mut self.0[skip..skip + len]
    }
}

/// Cells on the stack that start on a cache line.
#[repr(align(64))]
pub struct Line<const N: usize>(pub [f32; N]);

/// A row length for at least `cols` cells whose rows fall on different cache sets.
pub fn pitch(cols: usize) -> usize {
    (cols.div_ceil(ALIGN) | 1) * ALIGN
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Replace,
    Add,
}

/// `out[i] = Σ weights[k] · input[k·stride + i]`. With a stride of 1 this is a convolution.
pub fn combine(out: &mut [f32], input: &[f32], stride: usize, weights: &[f32], store: Store) {
    // Summing in blocks keeps the small weights of a long filter from being rounded away.
    const BLOCK: usize = 128;
    for (index, block) in weights.chunks(BLOCK).enumerate() {
        let (input, store) = (&input[index * BLOCK * stride..], if index == 0 { store } else { Store::Add });
        dispatch!(Level::new(), simd => combine_block(simd, out, input, stride, block, store));
    }
}

#[inline(always)]
fn combine_block<S: Simd>(simd: S, out: &mut [f32], input: &[f32], stride: usize, weights: &[f32], store: Store) {
    // Eight independent sums cover the latency of two multiply-add units.
    let mut done = combine_vectors::<S, 8>(simd, out, input, stride, weights, store);
    done += combine_vectors::<S, 1>(simd, &mut out[done..], &input[done..], stride, weights, store);
    // The rest is the end of one more vector, which is made aside because it overlaps finished cells.
    if 0 < done && done < out.len() {
        let first = out.len() - S::f32s::LEN;
        let last = &mut [0.0; ALIGN][..S::f32s::LEN];
        last.copy_from_slice(&out[first..]);
        combine_vectors::<S, 1>(simd, last, &input[first..], stride, weights, store);
        return out[done..].copy_from_slice(&last[done - first..]);
    }
    for (i, cell) in out.iter_mut().enumerate().skip(done) {
        let mut sum = 0.0;
        inwards(weights, |k, weight| sum += weight * input[k * stride + i]);
        *cell = if store == Store::Add { *cell + sum } else { sum };
    }
}

/// Visits `weights` from both ends to the middle. A small term that is added to a large sum is
/// rounded the same way at every iteration, and that adds up to a drift.
#[inline(always)]
fn inwards(weights: &[f32], mut visit: impl FnMut(usize, f32)) {
    let (len, half) = (weights.len(), weights.len() / 2);
    // Zipped iterators would take more instructions here than the sums do.
    for k in 0..half {
        visit(k, weights[k]);
        visit(len - 1 - k, weights[len - 1 - k]);
    }
    if len % 2 == 1 {
        visit(half, weights[half]);
    }
}

/// Works on `N` vectors at a time, and returns how many cells that covered.
#[inline(always)]
fn combine_vectors<S: Simd, const N: usize>(
    simd: S,
    out: &mut [f32],
    input: &[f32],
    stride: usize,
    weights: &[f32],
    store: Store,
) -> usize {
    let lanes = S::f32s::LEN;
    let mut done = 0;
    for cells in out.chunks_exact_mut(N * lanes) {
        let mut sums = [S::f32s::splat(simd, 0.0); N];
        inwards(
            weights,
            #[inline(always)]
            |k, weight| {
                let weight = S::f32s::splat(simd, weight);
                let line = &input[k * stride + done..][..N * lanes];
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum = S::f32s::from_slice(simd, &line[i * lanes..][..lanes]).mul_add(weight, *sum);
                }
            },
        );
        for (i, sum) in sums.into_iter().enumerate() {
            let cells = &mut cells[i * lanes..][..lanes];
            let total = if store == Store::Add { sum + S::f32s::from_slice(simd, cells) } else { sum };
            total.store_slice(cells);
        }
        done += N * lanes;
    }
    done
}
