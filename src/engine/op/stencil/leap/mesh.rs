//! One axis of a Gaussian that is cut at its radius, at a cost that does not grow with it.
//!
//! A spline takes the cells down to a mesh that is fine enough to show the cut, the Gaussian is summed on the mesh,
//! and the spline takes the result back. The cut is blurred over about one step of the mesh.

use super::resampling::{EXACT, Resampling};
use crate::engine::{Axes, Shape, Taps};

/// The spline is so many boxes of one step's width, convolved. Four make it cubic.
const BOXES: usize = 4;

pub struct Mesh {
    pub resampling: Resampling,
    /// On the mesh.
    pub taps: Taps,
    /// The sum of the absolute errors of the weights that a cell gets.
    pub error: f64,
}

impl Mesh {
    /// Whether the widths that are `uncut` are wide enough for a mesh to pay, and leave it no larger than the field.
    pub fn fits(uncut: Axes<Option<f64>>, shape: Shape) -> bool {
        const NARROWEST: f64 = 7.0;
        uncut
            .zip(shape.into())
            .all(|&(sigma, len)| sigma.is_none_or(|sigma| (NARROWEST..=len as f64 / 2.0).contains(&sigma)))
    }

    /// For the default radius of `sigma`, on an axis of `len` cells.
    pub fn new(sigma: f64, len: usize) -> Self {
        // The sum on the mesh costs σ/stride³ a cell, and the error is as stride/σ.
        let stride = (1.5 * sigma).cbrt().max(sigma / 16.0).round() as usize;
        let wanted = Taps::sampled(sigma, (4.0 * sigma + 0.5) as usize);
        let (spline, step) = (spline(stride), stride as f64);
        let (variance, cut) = (sigma.powi(2) - 2.0 * spline.variance(), (wanted.radius() as f64 + 0.5) / step);
        let weight = |at: f64| (-0.5 * (at * step).powi(2) / variance).exp() * (cut - at + 0.5).min(1.0);
        let taps = Taps::normalized((0..=cut.round() as usize).map(|at| weight(at as f64)).collect());
        let resampling = Resampling::new(&spline, &spline, stride, len);

        let mut down = vec![0f32; resampling.down.len() + 2 * taps.radius() * stride];
        for (first, &weight) in (0..).step_by(stride).zip(&taps.full()) {
            down[first..].iter_mut().zip(&resampling.down).for_each(|(sum, spline)| *sum += weight * spline);
        }
        let first = resampling.first - (taps.radius() * stride) as isize;
        let error = Resampling { first, down, ..resampling.clone() }.errors(&wanted).fold(0.0, f64::max);
        Self { resampling, taps, error }
    }

    /// For an axis that `resampling` filters as it should.
    pub fn of_exact(resampling: &Resampling) -> Self {
        Self { resampling: resampling.clone(), taps: Taps::identity(), error: EXACT }
    }

    /// The way down, to all the samples that the sum on the mesh reads.
    pub fn widened(&self) -> Resampling {
        let (&Resampling { stride, first, samples, .. }, margin) = (&self.resampling, self.taps.radius());
        Resampling {
            first: first - (margin * stride) as isize,
            samples: samples + 2 * margin,
            ..self.resampling.clone()
        }
    }
}

fn spline(stride: usize) -> Taps {
    let mut weights: Vec<f64> = vec![1.0];
    for _ in 0..BOXES {
        let sum_to =
            |last: usize| weights[last.saturating_sub(stride - 1)..weights.len().min(last + 1)].iter().sum::<f64>();
        weights = (0..weights.len() + stride - 1).map(sum_to).collect();
    }
    Taps::normalized(weights.split_off(weights.len() / 2))
}
