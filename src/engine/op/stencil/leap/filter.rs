//! Many Gaussian iterations as one separable filter.

use super::{Resampling, UNCUT_TOLERANCE, compose, resampling};
use crate::engine::op::stencil::Direct;
use crate::engine::{Axes, Boundary, Shape, Taps, Volume, Window};

/// Longer filters take more memory and time to plan than a second leap takes to run.
const MAX_REACH: usize = 1 << 21;

/// One pass of a separable filter over a field.
#[derive(Clone, Debug)]
pub struct Filter {
    pub form: Form,
    pub boundary: Axes<Boundary>,
    /// The cells to write. The rest keep their values.
    pub free: Window,
    /// The iterations that it stands for.
    pub iterations: u64,
    /// Its leading dimensions are always filtered directly.
    pub volume: Option<Volume>,
}

impl Filter {
    /// As a direct filter with these `taps`, which are its form's.
    pub fn direct<'a>(&'a self, taps: &'a Axes<Taps>) -> Direct<'a> {
        Direct { taps, boundary: self.boundary, free: self.free, volume: self.volume.as_ref() }
    }

    /// The floating-point operations that it takes on a field of `shape`.
    pub fn flops(&self, shape: Shape) -> u64 {
        let taps = match &self.form {
            Form::Direct(taps) => {
                let leads = self.volume.iter().flat_map(|volume| &volume.leads).map(|lead| lead.taps.radius());
                2 * (taps.x.radius() + taps.y.radius() + leads.sum::<usize>() + 1) * shape.cells()
            }
            Form::TwoGrid(Axes { x, y }) => {
                let along = x.samples * x.down.len() + shape.cols * x.span;
                let slices = self.volume.as_ref().map_or(1, |volume| shape.rows / volume.slice_rows);
                slices * y.samples * (shape.cols * y.down.len() + along) + shape.cells() * y.span
            }
        };
        2 * taps as u64
    }
}

#[derive(Clone, Debug)]
pub enum Form {
    /// Every weight at every cell, at a cost that grows with the width.
    Direct(Axes<Taps>),
    /// Filter onto a coarse grid and back, at a cost that does not.
    TwoGrid(Axes<Resampling>),
}

/// The iterations along one axis.
pub struct AxisLeap<'a> {
    taps: &'a Taps,
    iterations: u64,
    /// The filter of all the iterations.
    whole: Taps,
    boundary: Boundary,
    len: usize,
}

impl<'a> AxisLeap<'a> {
    pub fn new(taps: &'a Taps, iterations: u64, boundary: Boundary, len: usize) -> Option<Self> {
        let iterations =
            boundary.period(len).map_or(iterations, |period| compose::until_flat(taps, iterations, period));
        if compose::reach(taps, iterations) > MAX_REACH {
            return None;
        }
        Some(Self { taps, iterations, whole: compose::repeated(taps, iterations), boundary, len })
    }

    pub fn direct(&self) -> Taps {
        self.whole.fitted(self.boundary, self.len)
    }

    pub fn uncut_sigma(&self) -> Option<f64> {
        if self.taps.may_be_uncut() { self.taps.uncut_sigma() } else { None }
    }

    pub fn resampling(&self) -> Resampling {
        self.in_halves(resampling::EXACT).unwrap_or_else(|| Resampling::on_every_cell(&self.direct(), self.len))
    }

    pub fn uncut_resampling(&self) -> Resampling {
        let loose = self.uncut_sigma().and_then(|sigma| {
            if self.iterations > 1 {
                return self.in_halves(0.45 * UNCUT_TOLERANCE);
            }
            // A Gaussian as wide as the period has already flattened the axis.
            let sigma = self.boundary.period(self.len).map_or(sigma, |period| sigma.min(period as f64 + 3.0));
            let half = compose::whole_gaussian(sigma * std::f64::consts::FRAC_1_SQRT_2);
            Resampling::search(&compose::whole_gaussian(sigma), &half, &half, self.len, resampling::EXACT)
        });
        loose.unwrap_or_else(|| self.resampling())
    }

    fn in_halves(&self, allowed_error: f64) -> Option<Resampling> {
        let first = self.iterations / 2;
        let [down, up] = [first, self.iterations - first].map(|iterations| compose::repeated(self.taps, iterations));
        Resampling::search(&self.whole, &down, &up, self.len, allowed_error)
    }
}
