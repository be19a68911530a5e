//! Diffusion, written plainly in `f64`: the exponential as a series of Bessel functions.

use rayon::prelude::*;

use super::Diffusion;
use crate::engine::Shape;

/// What one term takes at one cell, in seconds of one thread.
const SECONDS_PER_TERM: f64 = 6e-9;

/// A neighbour, and the rate at which a cell takes on its value. The rate is negative where the value changes sign.
type Link = (u32, f32);

/// `iterations` on `start`, all at once. Every cell is held to 1e-10 of the range.
pub fn diffuse(start: &[f64], shape: Shape, diffusion: &Diffusion, iterations: u64) -> Vec<f64> {
    let links = links(start, shape, diffusion);
    let fastest =
        links.iter().map(|links| links.iter().map(|&(_, rate)| f64::from(rate.abs())).sum()).fold(0.0, f64::max);

    // A cell that repeats a valid one follows it.
    let original = |index: usize| {
        let (row, col) = ((index / shape.cols) as isize, (index % shape.cols) as isize);
        let (source, sign) =
            (diffusion.joins.source(row, col, shape), f64::from(diffusion.joins.sign(row, col, shape)));
        source
            .map(|(row, col)| sign * start[row * shape.cols + col])
            .filter(|cell| !cell.is_nan())
            .unwrap_or(start[index])
    };
    let mut term: Vec<f64> = (0..start.len()).map(original).collect();
    let mut before = term.clone();
    let weights = scaled_bessels(fastest * iterations as f64);
    let mut sum: Vec<f64> = start.iter().zip(&term).map(|(own, term)| 0.0 * own + weights[0] * term).collect();
    for (order, weight) in weights.iter().enumerate().skip(1) {
        (&mut before, &mut sum, &links, &term).into_par_iter().for_each(|(before, sum, links, &own)| {
            let gain = |&(other, rate): &Link| f64::from(rate) * term[other as usize] - f64::from(rate.abs()) * own;
            let flow: f64 = links.iter().map(gain).sum();
            let stepped = own + flow / fastest;
            *before = if order == 1 { stepped } else { 2.0 * stepped - *before };
            *sum += 2.0 * weight * *before;
        });
        std::mem::swap(&mut term, &mut before);
    }
    sum
}

/// About how long one thread takes over [`diffuse`] on so many `cells`.
pub fn seconds(diffusion: &Diffusion, iterations: u64, cells: usize) -> f64 {
    /// Finding a cell's links, in terms.
    const SETTING_UP: f64 = 30.0;
    (orders(diffusion.stiffness / 2.0 * iterations as f64) as f64 + SETTING_UP) * cells as f64 * SECONDS_PER_TERM
}

fn links(cells: &[f64], shape: Shape, diffusion: &Diffusion) -> Vec<[Link; 4]> {
    let joins = diffusion.joins;
    let faces = diffusion.faces(shape);
    let valid = |row, col| joins.source(row, col, shape).filter(|&(row, col)| !cells[row * shape.cols + col].is_nan());
    let of_cell = |index: usize| {
        let (row, col) = ((index / shape.cols) as isize, (index % shape.cols) as isize);
        [[0, 1], [0, -1], [1, 0], [-1, 0]].map(|[rows, cols]: [isize; 2]| {
            let link = || {
                let (own, other) = (valid(row, col)?, valid(row + rows, col + cols)?);
                let face = joins.face(row + rows.min(0), col + cols.min(0), [rows.abs(), cols.abs()], shape)?;
                let rate = faces.at(face)[rows.unsigned_abs()] * faces.at(own)[2];
                Some(((other.0 * shape.cols + other.1) as u32, rate as f32 * joins.sign(row + rows, col + cols, shape)))
            };
            link().unwrap_or((index as u32, 0.0))
        })
    };
    (0..shape.cells()).into_par_iter().map(of_cell).collect()
}

fn orders(z: f64) -> usize {
    if z > 0.0 { (6.6 * z.sqrt()) as usize + 10 } else { 0 }
}

/// exp(−z) Iₖ(z) for k = 0, 1, …, by Miller's recurrence downwards.
fn scaled_bessels(z: f64) -> Vec<f64> {
    let mut ratios = vec![0.0; 2 * orders(z) + 1];
    for order in (1..ratios.len()).rev() {
        ratios[order - 1] = 1.0 / (2.0 * order as f64 / z + ratios[order]);
    }
    let mut values = vec![1.0];
    for ratio in &ratios[..orders(z)] {
        values.push(values[values.len() - 1] * ratio);
    }
    let total = 2.0 * values.iter().sum::<f64>() - 1.0;
    values.iter().map(|value| value / total).collect()
}
