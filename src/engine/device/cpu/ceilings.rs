//! Simple kernels that show the most a CPU can do. `shaders/ceilings/` holds their twins.

use std::ops::Range;
use std::time::{Duration, Instant};

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;

use crate::engine::field::{Pattern, copy_cells};
use crate::engine::{Field, Result, Shape, Window};

/// Multiply-adds for each cell: enough that reading and writing it does not count.
pub const FMA_ROUNDS: u32 = 2048;
/// So near 1 that every one of the rounds shows in the result.
pub const FACTOR: f32 = 1.0 - 1.0 / FMA_ROUNDS as f32;
const CELLS_PER_TASK: usize = 1 << 14;

/// A kernel that reads the fields `a` and `b` and writes `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// c = a
    Copy,
    /// c = a + b
    Add,
    /// c = FACTOR·a + b
    Triad,
    /// c = the noise pattern, which `a` also holds
    Generate,
    /// c = a after FMA_ROUNDS of x → FACTOR·x + (1 − FACTOR)
    MultiplyAdd,
    /// c = a × b as matrices
    MatrixProduct,
}

/// Three fields of one shape on a device. `a` and `b` are the upper and the lower half of a noise
/// pattern of twice the rows. The arithmetic probes need a square with a multiple of 64 cells a side.
pub trait Rig {
    /// Launches `probe` `repeats` times, and returns how long that took, by the device's clock if it has one.
    fn run(&mut self, probe: Probe, repeats: u32) -> Result<Duration>;

    /// Some of `c`, counted row by row.
    fn output(&mut self, cells: Range<usize>) -> Result<Vec<f32>>;
}

/// Part of the noise pattern, whose cells do not depend on its size.
pub fn noise(window: Window) -> Result<Field> {
    let mut field = Field::zeros(window.shape())?;
    Pattern::Noise.fill(window.shape(), window, field.values_mut());
    Ok(field)
}

pub struct CpuRig {
    a: Field,
    b: Field,
    c: Field,
}

impl CpuRig {
    pub fn new(shape: Shape) -> Result<Self> {
        let lower_half = Window { row: shape.rows, ..shape.whole() };
        Ok(Self { a: noise(shape.whole())?, b: noise(lower_half)?, c: Field::zeros(shape)? })
    }

    fn launch(&mut self, probe: Probe) {
        let (shape, level) = (self.a.shape(), Level::new());
        let (a, b, c) = (self.a.values(), self.b.values(), self.c.values_mut());
        match probe {
            Probe::Copy => copy_cells(a, c),
            Probe::Add => combine(a, b, c, |a, b| a + b),
            Probe::Triad => combine(a, b, c, |a, b| FACTOR * a + b),
            Probe::Generate => Pattern::Noise.fill(shape, shape.whole(), c),
            Probe::MultiplyAdd => {
                let tasks = c.par_chunks_mut(CELLS_PER_TASK).zip(a.par_chunks(CELLS_PER_TASK));
                tasks.for_each(|(c, a)| dispatch!(level, simd => multiply_add(simd, a, c)));
            }
            Probe::MatrixProduct => {
                let band = 64 * shape.cols;
                let tasks = c.par_chunks_mut(band).zip(a.par_chunks(band));
                tasks.for_each(|(c, a)| dispatch!(level, simd => matrix_product(simd, a, b, c, shape.cols)));
            }
        }
    }
}

impl Rig for CpuRig {
    fn run(&mut self, probe: Probe, repeats: u32) -> Result<Duration> {
        let start = Instant::now();
        (0..repeats).for_each(|_| self.launch(probe));
        Ok(start.elapsed())
    }

    fn output(&mut self, cells: Range<usize>) -> Result<Vec<f32>> {
        Ok(self.c.values()[cells].to_vec())
    }
}

fn combine(a: &[f32], b: &[f32], c: &mut [f32], cell: impl Fn(f32, f32) -> f32 + Sync) {
    let inputs = a.par_chunks(CELLS_PER_TASK).zip(b.par_chunks(CELLS_PER_TASK));
    c.par_chunks_mut(CELLS_PER_TASK).zip(inputs).for_each(|(c, (a, b))| {
        c.iter_mut().zip(a.iter().zip(b)).for_each(|(c, (&a, &b))| *c = cell(a, b));
    });
}

#[inline(always)]
fn multiply_add<S: Simd>(simd: S, a: &[f32], c: &mut [f32]) {
    // Two units with a latency of four or five cycles need ten independent chains.
    const CHAINS: usize = 12;
    let lanes = S::f32s::LEN;
    let (factor, rest) = (S::f32s::splat(simd, FACTOR), S::f32s::splat(simd, 1.0 - FACTOR));
    for (a, c) in a.chunks(CHAINS * lanes).zip(c.chunks_mut(CHAINS * lanes)) {
        let mut chains = [rest; CHAINS];
        for (chain, cells) in chains.iter_mut().zip(a.chunks_exact(lanes)) {
            *chain = S::f32s::from_slice(simd, cells);
        }
        for _ in 0..FMA_ROUNDS {
            for chain in &mut chains {
                *chain = chain.mul_add(factor, rest);
            }
        }
        for (chain, cells) in chains.iter().zip(c.chunks_exact_mut(lanes)) {
            chain.store_slice(cells);
        }
    }
}

/// The rows `c` of a product from the same rows `a`, in tiles of four rows by two vectors.
#[inline(always)]
fn matrix_product<S: Simd>(simd: S, a: &[f32], b: &[f32], c: &mut [f32], side: usize) {
    const ROWS: usize = 4;
    let lanes = S::f32s::LEN;
    let zero = S::f32s::splat(simd, 0.0);
    // A strip of `b`, packed so that it stays in the first cache.
    let mut strip = vec![[zero; 2]; side];
    for col in (0..side).step_by(2 * lanes) {
        for (pair, row) in strip.iter_mut().zip(b.chunks_exact(side)) {
            let (left, right) = row[col..col + 2 * lanes].split_at(lanes);
            *pair = [S::f32s::from_slice(simd, left), S::f32s::from_slice(simd, right)];
        }
        for (a, c) in a.chunks_exact(ROWS * side).zip(c.chunks_exact_mut(ROWS * side)) {
            let rows: [&[f32]; ROWS] = std::array::from_fn(|row| &a[row * side..][..strip.len()]);
            let mut sums = [[zero; 2]; ROWS];
            for (k, pair) in strip.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    let left = S::f32s::splat(simd, row[k]);
                    *sum = [left.mul_add(pair[0], sum[0]), left.mul_add(pair[1], sum[1])];
                }
            }
            for (sum, row) in sums.iter().zip(c.chunks_exact_mut(side)) {
                sum[0].store_slice(&mut row[col..col + lanes]);
                sum[1].store_slice(&mut row[col + lanes..col + 2 * lanes]);
            }
        }
    }
}
