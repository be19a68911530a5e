//! The means of blocks on the CPU. `shaders/blocks/sum.wgsl` is its twin.

use fearless_simd::{Level, dispatch};

use super::layout::Blocks;
use crate::engine::device::cpu::tasks;
use crate::engine::field::rows_per_task;
use crate::engine::op::missing::cpu::Channel;
use crate::engine::{Field, Result};

/// Summing the rows in runs keeps a tall block's last ones from being rounded away.
const RUN: usize = 128;

pub fn step(blocks: &Blocks, source: &Field, target: &mut Field) -> Result<()> {
    let cols = source.shape().cols;
    let starts =
        Vec::from_iter(blocks.counts.x.iter().map(|&count| count as usize).enumerate().filter(|own| own.1 > 0));
    let band_rows = rows_per_task(cols);
    let bands = (0..).step_by(band_rows).zip(target.values_mut().chunks_mut(band_rows * cols));
    tasks::for_each(bands.collect(), |[sums, covers]: &mut [Vec<f32>; 2], (top, results): (usize, &mut [f32])| {
        results.fill(f32::NAN);
        for (first, means) in (top..).zip(results.chunks_mut(cols)).filter(|&(row, _)| blocks.counts.y[row] > 0) {
            let (end, mut totals) = (first + blocks.counts.y[first] as usize, vec![[0.0; 2]; starts.len()]);
            for run in (first..end).step_by(RUN) {
                for line in [&mut *sums, covers] {
                    line.clear();
                    line.resize(cols, 0.0);
                }
                (run..end.min(run + RUN)).for_each(|row| add_row(blocks, source.row(row), row, sums, covers));
                for (total, &(col, count)) in totals.iter_mut().zip(&starts) {
                    for (total, line) in total.iter_mut().zip([&*sums, covers]) {
                        *total += line[col..col + count].iter().map(|&own| f64::from(own)).sum::<f64>();
                    }
                }
            }
            for ([sum, cover], &(col, _)) in totals.into_iter().zip(&starts) {
                means[col] = (sum / if blocks.is_squared { cover * cover } else { cover }) as f32;
            }
        }
    })
}

fn add_row(blocks: &Blocks, cells: &[f32], row: usize, sums: &mut [f32], covers: &mut [f32]) {
    let (factor, is_squared) = (blocks.areas.rows[row], blocks.is_squared);
    let lanes = sums.iter_mut().zip(covers).zip(cells.iter().zip(blocks.areas.line(row)));
    dispatch!(Level::new(), _simd => for ((sum, cover), (&cell, area)) in lanes {
        let area = area * factor;
        *sum += Channel::Values.of(cell) * if is_squared { area * area } else { area };
        *cover += Channel::Mask.of(cell) * area;
    });
}
