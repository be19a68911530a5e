//! Many Gaussian iterations as one separable filter, and the choice of how to apply it.

mod compose;
mod cost;
mod resampling;

pub use cost::Costs;
pub use resampling::Resampling;

use super::{Axes, Boundary, Operator, Stencil, Taps};
use crate::engine::field::{Shape, Window};

/// What leaving a wide Gaussian's tails uncut may add to the error, relative to max|f|.
pub const UNCUT_TOLERANCE: f64 = 3e-4;
/// From this σ on, the default radius may stand for a Gaussian that is not cut at all.
const UNCUT_FROM_SIGMA: f64 = 4.0;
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
}

impl Filter {
    /// The floating-point operations that it takes on a field of `shape`.
    pub fn flops(&self, shape: Shape) -> u64 {
        let taps = match &self.form {
            Form::Direct(taps) => 2 * (taps.x.radius() + taps.y.radius() + 1) * shape.cells(),
            Form::TwoGrid(Axes { x, y }) => {
                let along = x.samples * x.down.len() + shape.cols * x.span;
                y.samples * (shape.cols * y.down.len() + along) + shape.cells() * y.span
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

/// A way to cover `repeats × filter.iterations` iterations.
#[derive(Clone, Debug)]
pub struct Leap {
    pub filter: Filter,
    pub repeats: u64,
    /// How far from each end of an axis the filter is wrong, because the boundary does not
    /// commute with smoothing. Those cells are stepped, in a band twice as wide.
    pub bands: Axes<usize>,
    /// Whether [`UNCUT_TOLERANCE`] applies.
    pub uncut: bool,
    /// Expected seconds for each iteration.
    pub cost: f64,
}

/// The cheapest leap towards `iterations` on a field without missing cells, if any is right.
/// It may leave a remainder.
pub fn plan(operator: &Operator, shape: Shape, iterations: u64, costs: &Costs) -> Option<Leap> {
    let mut best: Option<Leap> = None;
    let mut parts = 1;
    // Each part adds its own error, while the tolerance grows by 5e-6 in 25 iterations.
    while parts <= (iterations / 25).max(2).min(iterations) {
        let each = iterations.div_ceil(parts);
        match (plan_part(operator, shape, each, parts == 1, costs), &best) {
            (Some(leap), Some(best)) if leap.cost >= best.cost => break,
            (Some(leap), _) => best = Some(Leap { repeats: iterations / each, ..leap }),
            (None, _) => {}
        }
        if best.as_ref().is_some_and(|leap| leap.bands == Axes::both(0)) {
            break;
        }
        parts *= 2;
    }
    best
}

fn plan_part(operator: &Operator, shape: Shape, iterations: u64, alone: bool, costs: &Costs) -> Option<Leap> {
    let Stencil::Gaussian(taps) = &operator.stencil else { return None };
    let sides = Axes::from(shape);
    // A single iteration is a filter of the extended field under every boundary.
    let exact = operator.boundary.map(|boundary| iterations == 1 || boundary.is_periodic());
    let bands = exact.zip(operator.reach(iterations, false)).map(|(exact, reach)| if exact { 0 } else { reach });
    if !bands.zip(sides).all(|&(band, len)| 4 * band < len) {
        return None;
    }
    let boundary = exact.zip(operator.boundary).map(|(exact, own)| if exact { own } else { Boundary::Reflect });
    let free = if iterations == 1 { operator.free_cells(shape) } else { shape.whole() };

    let axes = taps.as_ref().zip(boundary).zip(sides);
    let axes = axes.map(|((taps, boundary), len)| AxisLeap::new(taps, iterations, boundary, len));
    let axes = Axes { x: axes.x?, y: axes.y? };
    let mut forms = vec![(Form::Direct(axes.as_ref().map(AxisLeap::direct)), false)];
    forms.push((Form::TwoGrid(axes.as_ref().map(AxisLeap::resampling)), false));
    // Tails left uncut in each of several parts would add up past the allowance.
    if alone && !axes.all(|axis| axis.uncut_sigma().is_none()) {
        forms.push((Form::TwoGrid(axes.as_ref().map(AxisLeap::uncut_resampling)), true));
    }

    let banded = costs.bands(operator, shape, bands, iterations);
    let leaps = forms.into_iter().filter_map(|(form, uncut)| {
        let cost = (costs.filter(&form, shape)? + banded) / iterations as f64;
        Some(Leap { filter: Filter { form, boundary, free, iterations }, repeats: 1, bands, uncut, cost })
    });
    // The exact answer is worth a little time.
    let handicapped = |leap: &Leap| leap.cost * if leap.uncut { 1.15 } else { 1.0 };
    leaps.min_by(|a, b| handicapped(a).total_cmp(&handicapped(b)))
}

/// The iterations along one axis.
struct AxisLeap<'a> {
    taps: &'a Taps,
    iterations: u64,
    /// The filter of all the iterations.
    whole: Taps,
    boundary: Boundary,
    len: usize,
}

impl<'a> AxisLeap<'a> {
    fn new(taps: &'a Taps, iterations: u64, boundary: Boundary, len: usize) -> Option<Self> {
        let iterations =
            boundary.period(len).map_or(iterations, |period| compose::until_flat(taps, iterations, period));
        (compose::reach(taps, iterations) <= MAX_REACH).then(|| Self {
            taps,
            iterations,
            whole: compose::repeated(taps, iterations),
            boundary,
            len,
        })
    }

    fn direct(&self) -> Taps {
        self.whole.fitted(self.boundary, self.len)
    }

    fn uncut_sigma(&self) -> Option<f64> {
        self.taps.uncut_sigma().filter(|&sigma| sigma >= UNCUT_FROM_SIGMA)
    }

    fn resampling(&self) -> Resampling {
        self.in_halves(resampling::EXACT).unwrap_or_else(|| Resampling::on_every_cell(&self.direct(), self.len))
    }

    fn uncut_resampling(&self) -> Resampling {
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
