//! Leaps: many iterations for the price of a few, and the choice among the ways to make one.

mod compose;
mod cost;
mod filter;
mod resampling;
pub mod series;
pub mod tails;

pub use cost::Costs;
pub use filter::{Filter, Form};
pub use resampling::Resampling;
pub use series::Term;
pub use tails::UNCUT_TOLERANCE;

use self::filter::AxisLeap;
use super::{Boundary, Diffusion, Missing, Operator, Stencil, Strided, sphere::Sphere};
use crate::engine::field::{Axes, FieldTraits, Shape};

/// The exact answer is worth this much more time than one with uncut tails.
const EXACTNESS_PREMIUM: f64 = 1.15;
/// Each part of a leap adds its own error, and the tolerance grows by as much in this many iterations.
const ITERATIONS_PER_PART: u64 = 25;

#[derive(Clone, Debug)]
pub enum Way {
    /// For a full field. Within `bands` of each end of an axis the filter is wrong, because the
    /// boundary does not commute with smoothing. Those cells are stepped, in a band twice as wide.
    Filter {
        filter: Filter,
        bands: Axes<usize>,
    },
    /// One wide iteration on a field with holes: the values and the mask both take a two-grid
    /// filter. It leaves the Gaussians of these widths uncut.
    AroundHoles {
        filter: Filter,
        uncut: Axes<Option<f64>>,
    },
    Series(Vec<Term>),
    /// A series too, whose terms depend on which cells are valid.
    Diffusion,
    /// One iteration of a wider operator.
    Wider(Operator),
}

/// A way to cover `repeats × iterations` iterations.
#[derive(Clone, Debug)]
pub struct Leap {
    pub way: Way,
    pub iterations: u64,
    pub repeats: u64,
    /// Whether [`UNCUT_TOLERANCE`] applies.
    pub uncut: bool,
    /// Expected seconds for each iteration.
    pub cost: f64,
}

/// What a leap is wanted for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub operator: &'a Operator,
    pub shape: Shape,
    pub masked: bool,
    pub iterations: u64,
    pub costs: &'a Costs,
    /// Seconds that a series may take. It shows no iteration between its start and its end.
    pub patience: f64,
}

impl Request<'_> {
    /// The cheapest leap towards the iterations, if any is right. It may leave a remainder.
    pub fn plan(&self) -> Option<Leap> {
        match &self.operator.stencil {
            Stencil::Sphere(sphere) => return self.wider(sphere),
            Stencil::Diffusion(diffusion) => return self.diffusion(diffusion),
            _ => {}
        }
        let is_gaussian = matches!(self.operator.stencil, Stencil::Gaussian(_));
        match (self.masked, self.iterations) {
            // The holes move from one iteration to the next.
            (true, _) if self.operator.missing == Missing::Fill => None,
            (_, 1) if self.operator.volume.is_some() => None,
            (false, _) if self.operator.volume.is_some() => self.composed().or_else(|| self.series()),
            (true, 1) => self.around_holes(),
            (true, _) => self.series(),
            (false, _) if is_gaussian && self.operator.is_periodic() => self.filter(),
            (false, _) => [self.filter(), self.series()].into_iter().flatten().min_by(|a, b| a.cost.total_cmp(&b.cost)),
        }
    }

    /// Seconds for each iteration without a leap.
    pub fn stepping_cost(&self) -> f64 {
        let operator = self.operator.fitted(self.shape);
        self.costs.stepping(&operator, self.shape.cells(), self.iterations) / self.iterations as f64
    }

    fn series(&self) -> Option<Leap> {
        let operator = self.operator.fitted(self.shape);
        let lowest = series::lowest_eigenvalue(&operator, self.masked);
        let mut parts = self.iterations.div_ceil(series::longest(&operator));
        loop {
            let iterations = self.iterations.div_ceil(parts);
            let terms = series::terms(lowest, iterations);
            let seconds = self.costs.series(&operator, self.shape.cells(), terms.len())?;
            if terms.len() as u64 >= iterations {
                return None;
            }
            if seconds <= self.patience {
                let repeats = self.iterations / iterations;
                let cost = seconds / iterations as f64;
                return Some(Leap { way: Way::Series(terms), iterations, repeats, uncut: false, cost });
            }
            parts *= 2;
        }
    }

    fn wider(&self, sphere: &Sphere) -> Option<Leap> {
        let longest = sphere.longest_leap();
        if self.masked || longest.min(self.iterations) < 2 {
            return None;
        }
        let iterations = self.iterations.div_ceil(self.iterations.div_ceil(longest));
        let wider = Operator { stencil: Stencil::Sphere(sphere.widened(iterations)), ..self.operator.clone() };
        let cost = self.costs.stepping(&wider, self.shape.cells(), 1) / iterations as f64;
        let fits = wider.radius().y <= self.costs.max_direct_radius;
        fits.then(|| Leap {
            way: Way::Wider(wider),
            iterations,
            repeats: self.iterations / iterations,
            uncut: false,
            cost,
        })
    }

    /// Even one iteration is better made as a leap, which can be called off.
    fn diffusion(&self, diffusion: &Diffusion) -> Option<Leap> {
        /// Rounding grows with the terms of one series.
        const MOST_TERMS: f64 = 20_000.0;
        let seconds =
            |iterations: u64| self.costs.diffusion(diffusion.term_count(iterations as f64), self.shape.cells());
        let mut parts = 1;
        loop {
            let iterations = self.iterations.div_ceil(parts);
            let is_short = diffusion.term_count(iterations as f64) <= MOST_TERMS || iterations == 1;
            if is_short && seconds(iterations) <= self.patience {
                let (repeats, cost) = (self.iterations / iterations, seconds(iterations) / iterations as f64);
                return Some(Leap { way: Way::Diffusion, iterations, repeats, uncut: false, cost });
            }
            if iterations == 1 {
                return None;
            }
            parts *= 2;
        }
    }

    fn around_holes(&self) -> Option<Leap> {
        /// The mask is a second field to filter.
        const CHANNELS: f64 = 2.0;
        let boundary = self.operator.boundary;
        let axes = self.axes(1, boundary)?;
        let uncut = axes.as_ref().map(AxisLeap::uncut_sigma);
        if uncut.all(Option::is_none) {
            return None;
        }
        let form = Form::TwoGrid(axes.as_ref().map(AxisLeap::uncut_resampling));
        let costs = Costs { max_coarse_cells: self.costs.max_coarse_cells / 2, ..*self.costs };
        let cost = CHANNELS * costs.filter(&form, self.shape)?;
        let filter = Filter { form, boundary, free: self.operator.free_cells(self.shape), iterations: 1, volume: None };
        Some(Leap { way: Way::AroundHoles { filter, uncut }, iterations: 1, repeats: 1, uncut: true, cost })
    }

    /// All the iterations on a full volume as one direct filter, which periodic boundaries allow.
    fn composed(&self) -> Option<Leap> {
        let Self { operator, shape, iterations, .. } = *self;
        let volume = operator.volume.as_ref().filter(|_| operator.is_periodic())?;
        let along = |axis: Strided| Some(AxisLeap::new(axis.taps, iterations, axis.boundary, axis.len)?.direct());
        let volume = Some(volume.with_taps(shape.rows, along)?);
        let taps = self.axes(iterations, operator.boundary)?.as_ref().map(AxisLeap::direct);
        let whole = Operator { stencil: Stencil::Gaussian(taps.clone()), volume: volume.clone(), ..*operator };
        let cost = self.costs.stepping(&whole, shape.cells(), 1) / iterations as f64;
        let free = operator.free_cells(shape);
        let filter = Filter { form: Form::Direct(taps), boundary: operator.boundary, free, iterations, volume };
        Some(Leap { way: Way::Filter { filter, bands: Axes::default() }, iterations, repeats: 1, uncut: false, cost })
    }

    fn filter(&self) -> Option<Leap> {
        let mut best: Option<Leap> = None;
        let mut parts = 1;
        while parts <= (self.iterations / ITERATIONS_PER_PART).max(2).min(self.iterations) {
            let each = self.iterations.div_ceil(parts);
            match (self.filter_of(each), &best) {
                (Some(leap), Some(best)) if leap.cost >= best.cost => break,
                (Some(leap), _) => best = Some(Leap { repeats: self.iterations / each, ..leap }),
                (None, _) => {}
            }
            // More parts only help by narrowing the bands.
            if best.as_ref().is_some_and(Leap::is_one_filter) {
                break;
            }
            parts *= 2;
        }
        best
    }

    fn filter_of(&self, iterations: u64) -> Option<Leap> {
        let Self { operator, shape, costs, .. } = *self;
        // A single iteration is a filter of the extended field under every boundary.
        let exact = operator.boundary.map(|boundary| iterations == 1 || boundary.is_periodic());
        let reach = operator.reach(iterations, FieldTraits::default());
        let bands = exact.zip(reach).map(|(exact, reach)| if exact { 0 } else { reach });
        if !bands.zip(shape.into()).all(|&(band, len)| 4 * band < len) {
            return None;
        }
        let boundary = exact.zip(operator.boundary).map(|(exact, own)| if exact { own } else { Boundary::Reflect });
        let free = if iterations == 1 { operator.free_cells(shape) } else { shape.whole() };

        let axes = self.axes(iterations, boundary)?;
        let mut forms = vec![(Form::Direct(axes.as_ref().map(AxisLeap::direct)), false)];
        forms.push((Form::TwoGrid(axes.as_ref().map(AxisLeap::resampling)), false));
        // Tails left uncut in each of several parts would add up past the allowance.
        if iterations == self.iterations && !axes.all(|axis| axis.uncut_sigma().is_none()) {
            forms.push((Form::TwoGrid(axes.as_ref().map(AxisLeap::uncut_resampling)), true));
        }

        let banded = costs.bands(operator, shape, bands, iterations);
        let leaps = forms.into_iter().filter_map(|(form, uncut)| {
            let cost = (costs.filter(&form, shape)? + banded) / iterations as f64;
            let way = Way::Filter { filter: Filter { form, boundary, free, iterations, volume: None }, bands };
            Some(Leap { way, iterations, repeats: 1, uncut, cost })
        });
        let handicapped = |leap: &Leap| leap.cost * if leap.uncut { EXACTNESS_PREMIUM } else { 1.0 };
        leaps.min_by(|a, b| handicapped(a).total_cmp(&handicapped(b)))
    }

    fn axes(&self, iterations: u64, boundary: Axes<Boundary>) -> Option<Axes<AxisLeap<'_>>> {
        let Stencil::Gaussian(taps) = &self.operator.stencil else { return None };
        let axes = taps.as_ref().zip(boundary).zip(self.operator.slice_shape(self.shape).into());
        let axes = axes.map(|((taps, boundary), len)| AxisLeap::new(taps, iterations, boundary, len));
        Some(Axes { x: axes.x?, y: axes.y? })
    }
}

impl Leap {
    /// Whether it is a filter that steps no edge, and so costs the same however far it goes.
    pub fn is_one_filter(&self) -> bool {
        matches!(&self.way, Way::Filter { bands, .. } if bands.max() == 0)
    }
}
