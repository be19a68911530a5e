//! Leaps: many iterations for the price of a few, and the choice among the ways to make one.

pub(super) mod compose;
mod cost;
mod filter;
mod mesh;
mod resampling;

pub mod tails;

pub use cost::Costs;
pub use filter::{Filter, Form};
pub use mesh::Mesh;
pub use resampling::Resampling;

pub use tails::UNCUT_TOLERANCE;

use self::filter::AxisLeap;
use self::tails::Tails;
use super::{Setup, Stencil, Weights};
use crate::engine::schedule::series;
use crate::engine::{Axes, Boundary, FieldTraits, Missing, SeriesWatch, Shape, Strided, Term};

/// An exact leap is preferred to one with uncut tails unless it takes this many times as long.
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
}

/// [`Way::AroundHoles`] as the kernels take it. The cells whose `tails` matter are summed directly, and the leap is
/// declined where those are too many.
#[derive(Clone, Copy)]
pub struct AroundHoles<'a> {
    pub setup: &'a Setup<'a>,
    pub filter: &'a Filter,
    pub axes: &'a Axes<Resampling>,
    pub tails: Option<&'a Tails>,
}

/// [`Way::Series`] as the kernels take it.
pub struct Series<'a> {
    pub terms: &'a [Term],
    /// The iterations that it stands for.
    pub iterations: u64,
    pub watch: SeriesWatch<'a>,
}

/// A way to cover `repeats × iterations` iterations.
#[derive(Clone, Debug)]
pub struct Planned {
    pub way: Way,
    pub iterations: u64,
    pub repeats: u64,
    /// Whether [`UNCUT_TOLERANCE`] applies.
    pub uncut: bool,
    /// Expected seconds for each iteration.
    pub cost: f64,
}

/// The stencil, the field and the iterations for which a leap is to be chosen.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub stencil: &'a Stencil,
    pub shape: Shape,
    pub masked: bool,
    pub iterations: u64,
    pub costs: &'a Costs,
    /// Seconds that a series may take. It shows no iteration between its start and its end.
    pub patience: f64,
}

impl Planner<'_> {
    /// The cheapest leap towards the iterations, if any is right. It may leave a remainder.
    pub fn plan(&self) -> Option<Planned> {
        let is_gaussian = matches!(self.stencil.weights, Weights::Gaussian(_));
        match (self.masked, self.iterations) {
            // The holes move from one iteration to the next.
            (true, _) if self.stencil.missing == Missing::Fill => None,
            (false, 1) if self.stencil.volume.is_some() => self.coarsened_volume(),
            (_, 1) if self.stencil.volume.is_some() => None,
            (false, _) if self.stencil.volume.is_some() => self.composed().or_else(|| self.series()),
            (true, 1) => self.around_holes(),
            (true, _) => self.series(),
            (false, _) if is_gaussian && self.stencil.is_periodic() => self.filter(),
            (false, _) => [self.filter(), self.series()].into_iter().flatten().min_by(|a, b| a.cost.total_cmp(&b.cost)),
        }
    }

    fn series(&self) -> Option<Planned> {
        let stencil = self.stencil.fitted(self.shape);
        let lowest = lowest_eigenvalue(&stencil, self.masked);
        let mut parts = self.iterations.div_ceil(longest_series(&stencil));
        loop {
            let iterations = self.iterations.div_ceil(parts);
            let terms = series::terms(lowest, iterations);
            let seconds = self.costs.series(&stencil, self.shape.cells(), terms.len())?;
            if terms.len() as u64 >= iterations {
                return None;
            }
            if seconds <= self.patience {
                let repeats = self.iterations / iterations;
                let cost = seconds / iterations as f64;
                return Some(Planned { way: Way::Series(terms), iterations, repeats, uncut: false, cost });
            }
            parts *= 2;
        }
    }

    fn around_holes(&self) -> Option<Planned> {
        /// The mask is a second field to filter.
        const CHANNELS: f64 = 2.0;
        let boundary = self.stencil.boundary;
        let axes = self.axes(1, boundary)?;
        let uncut = axes.as_ref().map(AxisLeap::uncut_sigma);
        if uncut.all(Option::is_none) {
            return None;
        }
        let form = Form::TwoGrid(axes.as_ref().map(AxisLeap::uncut_resampling));
        let costs = Costs { max_coarse_cells: self.costs.max_coarse_cells / 2, ..*self.costs };
        let cost = CHANNELS * costs.filter(&form, self.shape)?;
        let filter = Filter { form, boundary, free: self.stencil.free_cells(self.shape), iterations: 1, volume: None };
        Some(Planned { way: Way::AroundHoles { filter, uncut }, iterations: 1, repeats: 1, uncut: true, cost })
    }

    /// All the iterations on a full volume as one direct filter, which periodic boundaries allow.
    fn composed(&self) -> Option<Planned> {
        let Self { stencil, shape, iterations, .. } = *self;
        if !stencil.is_periodic() {
            return None;
        }
        let volume = stencil.volume.as_ref()?;
        let along = |axis: Strided| Some(AxisLeap::new(axis.taps, iterations, axis.boundary, axis.len)?.direct());
        let volume = Some(volume.with_taps(shape.rows, along)?);
        let taps = self.axes(iterations, stencil.boundary)?.as_ref().map(AxisLeap::direct);
        let whole = Stencil::new(Weights::Gaussian(taps.clone()), stencil.boundary, stencil.missing, volume.clone());
        let cost = self.costs.stepping(&whole, shape.cells(), 1) / iterations as f64;
        let free = stencil.free_cells(shape);
        let filter = Filter { form: Form::Direct(taps), boundary: stencil.boundary, free, iterations, volume };
        let way = Way::Filter { filter, bands: Axes::default() };
        Some(Planned { way, iterations, repeats: 1, uncut: false, cost })
    }

    /// One iteration on a full volume whose slices take two grids. The leading dimensions see only the coarse one.
    fn coarsened_volume(&self) -> Option<Planned> {
        let Self { stencil, shape, .. } = *self;
        if stencil.has_edge(Boundary::Fixed) {
            return None;
        }
        let flat = Stencil::new(stencil.weights.clone(), stencil.boundary, stencil.missing, None);
        let slice = stencil.slice_shape(shape);
        // The slices share their launches.
        let mut costs = *self.costs;
        costs.speeds.launch *= slice.rows as f64 / shape.rows as f64;
        let mut planned = Planner { stencil: &flat, shape: slice, costs: &costs, ..*self }.filter()?;
        let Way::Filter { filter: Filter { form: Form::TwoGrid(axes), volume, .. }, .. } = &mut planned.way else {
            return None;
        };
        let (fitted, slices) = (stencil.fitted(shape), shape.rows / slice.rows);
        // The coarse volume is held twice.
        let coarse_cells = slices * axes.x.samples * axes.y.samples;
        if coarse_cells > shape.cells() / 4 {
            return None;
        }
        volume.clone_from(&fitted.volume);
        let leads = self.costs.direct(fitted.leads().map(|lead| lead.taps.radius()), coarse_cells);
        Some(Planned { cost: slices as f64 * planned.cost + leads, ..planned })
    }

    fn filter(&self) -> Option<Planned> {
        let mut best: Option<Planned> = None;
        let mut parts = 1;
        while parts <= (self.iterations / ITERATIONS_PER_PART).max(2).min(self.iterations) {
            let each = self.iterations.div_ceil(parts);
            match (self.filter_of(each), &best) {
                (Some(leap), Some(best)) if leap.cost >= best.cost => break,
                (Some(leap), _) => best = Some(Planned { repeats: self.iterations / each, ..leap }),
                (None, _) => {}
            }
            // More parts only help by narrowing the bands.
            if best.as_ref().is_some_and(Planned::is_one_filter) {
                break;
            }
            parts *= 2;
        }
        best
    }

    fn filter_of(&self, iterations: u64) -> Option<Planned> {
        let Self { stencil, shape, costs, .. } = *self;
        // A single iteration is a filter of the extended field under every boundary.
        let exact = stencil.boundary.map(|boundary| iterations == 1 || boundary.is_periodic());
        let walk = |(radius, sigma)| stencil.walk(radius, sigma, iterations, FieldTraits::default());
        let reach = stencil.radius.zip(stencil.sigma).map(walk);
        let bands = exact.zip(reach).map(|(exact, reach)| if exact { 0 } else { reach });
        if !bands.zip(shape.into()).all(|&(band, len)| 4 * band < len) {
            return None;
        }
        let boundary = exact.zip(stencil.boundary).map(|(exact, own)| if exact { own } else { Boundary::Reflect });
        let free = if iterations == 1 { stencil.free_cells(shape) } else { shape.whole() };

        let axes = self.axes(iterations, boundary)?;
        let mut forms = vec![(Form::Direct(axes.as_ref().map(AxisLeap::direct)), false)];
        forms.push((Form::TwoGrid(axes.as_ref().map(AxisLeap::resampling)), false));
        // Tails left uncut in each of several parts would add up past the allowance.
        if iterations == self.iterations && !axes.all(|axis| axis.uncut_sigma().is_none()) {
            forms.push((Form::TwoGrid(axes.as_ref().map(AxisLeap::uncut_resampling)), true));
        }

        let banded = costs.bands(stencil, shape, bands, iterations);
        let leaps = forms.into_iter().filter_map(|(form, uncut)| {
            let cost = (costs.filter(&form, shape)? + banded) / iterations as f64;
            let way = Way::Filter { filter: Filter { form, boundary, free, iterations, volume: None }, bands };
            Some(Planned { way, iterations, repeats: 1, uncut, cost })
        });
        let handicapped = |leap: &Planned| leap.cost * if leap.uncut { EXACTNESS_PREMIUM } else { 1.0 };
        leaps.min_by(|a, b| handicapped(a).total_cmp(&handicapped(b)))
    }

    fn axes(&self, iterations: u64, boundary: Axes<Boundary>) -> Option<Axes<AxisLeap<'_>>> {
        let Weights::Gaussian(taps) = &self.stencil.weights else { return None };
        let axes = taps.as_ref().zip(boundary).zip(self.stencil.slice_shape(self.shape).into());
        let axes = axes.map(|((taps, boundary), len)| AxisLeap::new(taps, iterations, boundary, len));
        Some(Axes { x: axes.x?, y: axes.y? })
    }
}

impl Planned {
    /// Whether it is a filter that steps no edge, and so costs the same however far it goes.
    pub fn is_one_filter(&self) -> bool {
        matches!(&self.way, Way::Filter { bands, .. } if bands.max() == 0)
    }
}

/// Beyond this many iterations a second series costs less than the rounding in one.
const MOST_ITERATIONS: u64 = 1 << 24;
/// `nearest` is not symmetric, and can move eigenvalues off the real axis by about 0.01. A longer
/// series would magnify that.
const MOST_ITERATIONS_UNDER_NEAREST: u64 = 10_000;

/// The most iterations that one series may stand for.
fn longest_series(stencil: &Stencil) -> u64 {
    if stencil.is_symmetric() { MOST_ITERATIONS } else { MOST_ITERATIONS_UNDER_NEAREST }
}

/// A bound from below on the eigenvalues of one iteration, on a field that is `masked` or not.
fn lowest_eigenvalue(stencil: &Stencil, masked: bool) -> f64 {
    let Weights::Gaussian(_) = &stencil.weights else { return -1.0 };
    let lowest = stencil.filters().map(|(taps, _)| compose::lowest_gain(taps)).fold(0.0, f64::min);
    // `normalize` divides by G(m), which is at least a cell's own weight.
    let divides = masked && stencil.missing == Missing::Normalize;
    let least_cover = if divides { stencil.filters().map(|(taps, _)| taps.at(0)).product() } else { 1.0 };
    (lowest / least_cover).max(-1.0)
}
