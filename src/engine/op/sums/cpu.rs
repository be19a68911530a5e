//! A sum along one axis on the CPU. `shaders/sums/pass.wgsl` is its twin.

use fearless_simd::{Level, dispatch};

use super::weights::{Cell, Summand, Weights};
use crate::engine::device::cpu::simd::{self, ALIGN, Scratch, Store, combine};
use crate::engine::device::cpu::tasks;
use crate::engine::field::rows_per_task;
use crate::engine::op::Line;
use crate::engine::{Field, Result};

/// The cells of each row or slice that one task takes.
const PIECE_CELLS: usize = 512;
/// Results that share one copy of the cells under them.
const BAND: usize = 64;
/// Cells summed at a time, so that those under a result stay in the cache.
const STRIP_CELLS: usize = 128;
/// A band of more cells is shared among the cores, so that the work can soon be called off.
const LARGEST_TASK: usize = 1 << 20;

pub fn sum(source: &Field, target: &mut Field, line: Line, summand: Summand) -> Result<()> {
    let cols = source.shape().cols;
    for weights in Weights::blocks(line, summand) {
        if line.rows == 0 {
            let band_rows = rows_per_task(cols);
            let bands = (0..).step_by(band_rows).zip(target.values_mut().chunks_mut(band_rows * cols));
            tasks::for_each(bands.collect(), |(): &mut (), (top, sums)| {
                for (row, sums) in (top..).zip(sums.chunks_mut(cols)) {
                    along_row(source.row(row), line, &weights, &mut sums[weights.indices.clone()]);
                }
            })?;
            continue;
        }
        let stride = line.rows * cols;
        let wholes = source.values().chunks(line.len * stride).zip(target.values_mut().chunks_mut(line.len * stride));
        let mut bands = wholes.flat_map(|(cells, sums)| {
            let own = sums[weights.indices.start * stride..weights.indices.end * stride].chunks_mut(BAND * stride);
            (0..).step_by(BAND).zip(own).map(move |(skipped, sums)| (cells, skipped, sums))
        });
        if BAND.min(line.len) * stride > LARGEST_TASK {
            bands.try_for_each(|(cells, skipped, sums)| {
                let (pieces, sum) = across_rows(cells, stride, &weights, skipped, sums);
                tasks::for_each(pieces, sum)
            })?;
        } else {
            tasks::for_each(bands.collect(), |scratch: &mut Scratch, (cells, skipped, sums)| {
                let (pieces, sum) = across_rows(cells, stride, &weights, skipped, sums);
                pieces.into_iter().for_each(|piece| sum(scratch, piece));
            })?;
        }
    }
    Ok(())
}

/// Its number, and its part of each of a band's results.
type Piece<'a> = (usize, Vec<&'a mut [f32]>);

/// The pieces of the `sums` of the cells of `weights` from number `skipped` on, and what makes one. Each cell of the
/// axis is `stride` values.
fn across_rows<'a>(
    cells: &'a [f32],
    stride: usize,
    weights: &'a Weights,
    skipped: usize,
    sums: &'a mut [f32],
) -> (Vec<Piece<'a>>, impl Fn(&mut Scratch, Piece<'a>) + Sync) {
    let band =
        (weights.indices.start as isize + skipped as isize..).zip(&weights.cells[skipped..][..sums.len() / stride]);
    let seen = Vec::from_iter(band.map(|(index, &cell)| (index + cell.first as isize, cell)));
    let ends = seen.iter().map(|&(first, cell)| (first, first + cell.count as isize));
    let (low, high) = ends.fold((isize::MAX, isize::MIN), |(low, high), (first, end)| (low.min(first), high.max(end)));

    let mut pieces: Vec<Piece> = (0..stride.div_ceil(PIECE_CELLS)).map(|number| (number, Vec::new())).collect();
    for sums in sums.chunks_mut(stride) {
        pieces.iter_mut().zip(sums.chunks_mut(PIECE_CELLS)).for_each(|((_, piece), sums)| piece.push(sums));
    }
    let sum = move |scratch: &mut Scratch, (piece, mut results): Piece| {
        // Slices lie far apart, and often on the same cache sets. The copy also joins the ends of an axis that wraps.
        let width = results[0].len();
        let pitch = simd::pitch(width);
        let copy = scratch.cells(high.abs_diff(low) * pitch);
        for (index, copy) in (low..).zip(copy.chunks_mut(pitch)) {
            let index = index.rem_euclid((cells.len() / stride) as isize) as usize;
            copy[..width].copy_from_slice(&cells[index * stride + piece * PIECE_CELLS..][..width]);
        }
        for left in (0..width).step_by(STRIP_CELLS) {
            for (result, &(first, cell)) in results.iter_mut().zip(&seen) {
                let strip = &mut result[left..width.min(left + STRIP_CELLS)];
                sum_lines(strip, &copy[first.abs_diff(low) * pitch + left..], pitch, weights, cell);
            }
        }
    };
    (pieces, sum)
}

fn along_row(cells: &[f32], line: Line, weights: &Weights, mut sums: &mut [f32]) {
    let margin = line.radius().min(line.len);
    let extended = [&cells[line.len - margin..], cells, &cells[..margin]].concat();
    for run in weights.cells.chunk_by(PartialEq::eq) {
        let (cell, index) = (run[0], weights.indices.end - sums.len());
        let seen = &extended[(index + margin).wrapping_add_signed(cell.first as isize)..];
        match sums.split_off_mut(..run.len()).expect("each cell has weights") {
            [sum] => *sum = cell.constant + dot(weights.of(cell), &seen[..cell.count as usize]),
            sums => sum_lines(sums, seen, 1, weights, cell),
        }
    }
}

fn sum_lines(sums: &mut [f32], lines: &[f32], stride: usize, weights: &Weights, cell: Cell) {
    sums.fill(cell.constant);
    combine(sums, lines, stride, weights.of(cell), Store::Add);
}

fn dot(weights: &[f32], cells: &[f32]) -> f32 {
    let ((weights, last_weights), (cells, last_cells)) = (weights.as_chunks::<ALIGN>(), cells.as_chunks::<ALIGN>());
    let mut lanes = [0.0; ALIGN];
    dispatch!(Level::new(), _simd => for (weights, cells) in weights.iter().zip(cells) {
        (0..ALIGN).for_each(|lane| lanes[lane] += weights[lane] * cells[lane]);
    });
    last_weights.iter().zip(last_cells).map(|(weight, cell)| weight * cell).chain(lanes).sum()
}
