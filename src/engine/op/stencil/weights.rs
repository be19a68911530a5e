//! A stencil, and the forms in which its kernels take it.

use std::borrow::Cow;
use std::ops::Deref;

use crate::engine::domain::Width;
use crate::engine::op::{Profile, Properties};
use crate::engine::{Axes, Boundary, Kernel, Missing, Mode, Shape, Span, Strided, Taps, Volume, Window};

/// `fill` divides by a product of two weights or more, each of which must be over this for `f32`.
pub const LEAST_FILLING_WEIGHT: f64 = 1e-15;

#[derive(Clone, Debug, PartialEq)]
pub enum Weights {
    /// The product of a filter along each axis.
    Gaussian(Axes<Taps>),
    /// The mean of the four neighbours.
    Laplace,
}

/// A mean whose weights are the same at every cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Stencil {
    pub weights: Weights,
    properties: Properties,
}

impl Deref for Stencil {
    type Target = Properties;

    fn deref(&self) -> &Properties {
        &self.properties
    }
}

impl Stencil {
    /// Only a Gaussian can have a `volume`.
    pub fn new(weights: Weights, boundary: Axes<Boundary>, missing: Missing, volume: Option<Volume>) -> Self {
        let taps = match &weights {
            Weights::Gaussian(taps) => Some(taps.as_ref()),
            Weights::Laplace => None,
        };
        let sigma = taps.map_or(Axes::both(0.5), |taps| taps.map(Taps::variance)).map(f64::sqrt);
        let shortfall = taps.map_or(Axes::both(1.0), |taps| taps.map(Taps::shortfall));
        let properties = Properties {
            name: taps.is_none().then(|| "laplace".into()),
            boundary,
            missing,
            volume,
            radius: taps.map_or(Axes::both(1), |taps| taps.map(Taps::radius)),
            sigma,
            width: sigma.zip(shortfall).map(|(sigma, shortfall)| Width::of_cells(sigma * shortfall)),
            profile: taps.map_or(Profile::Other, |taps| Profile::Separable(taps.map(Taps::clone))),
            is_linear: true,
            keeps_offset: true,
            constant_gain: 1.0,
            amplification: None,
            is_same_in_each_slice: true,
            takes_scale: true,
            stays_in_range: true,
            is_uniform: true,
            can_be_cut: true,
            stops_at_holes: false,
            tolerance: [1e-5; 2],
        };
        Self { weights, properties }
    }

    /// The filter and the boundary along each axis of a Gaussian, the leading ones included.
    pub fn filters(&self) -> impl Iterator<Item = (&Taps, Boundary)> {
        let plane = match &self.weights {
            Weights::Gaussian(taps) => Some([(&taps.x, self.boundary.x), (&taps.y, self.boundary.y)]),
            Weights::Laplace => None,
        };
        plane.into_iter().flatten().chain(self.leads().map(|lead| (&lead.taps, lead.boundary)))
    }

    /// The same iteration on a field of `shape`, with no filter wider than its axis.
    pub fn fitted(&self, shape: Shape) -> Cow<'_, Self> {
        let Weights::Gaussian(taps) = &self.weights else { return Cow::Borrowed(self) };
        if self.volume.is_none() && self.radius.x <= shape.cols && self.radius.y <= shape.rows {
            return Cow::Borrowed(self);
        }
        let axes = taps.as_ref().zip(self.boundary).zip(self.slice_shape(shape).into());
        let taps = axes.map(|((taps, boundary), len)| taps.fitted(boundary, len));
        let fitted = |axis: Strided| Some(axis.taps.fitted(axis.boundary, axis.len));
        let volume = self.volume.as_ref().and_then(|volume| volume.with_taps(shape.rows, fitted));
        Cow::Owned(Self::new(Weights::Gaussian(taps), self.boundary, self.missing, volume))
    }

    /// Whether `fill` would multiply weights whose product underflows in `f32`.
    pub fn fill_needs_f64(&self) -> bool {
        let Weights::Gaussian(taps) = &self.weights else { return false };
        self.missing == Missing::Fill && !taps.all(|taps| taps.least() > LEAST_FILLING_WEIGHT)
    }

    /// Multiplications and additions for one cell in one iteration of `kernel`.
    pub fn flops_per_cell(&self, kernel: Kernel) -> f64 {
        match (&self.weights, kernel) {
            (Weights::Laplace, _) => 4.0,
            (_, Kernel::Naive) => (2 * (2 * self.radius.x + 1) * (2 * self.radius.y + 1)) as f64,
            _ => self.filters().map(|(taps, _)| (4 * taps.radius() + 1) as f64).sum(),
        }
    }
}

/// A stencil that has been fitted to its field, with what its kernels need of the [`Mode`].
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub stencil: &'a Stencil,
    pub masked: bool,
    pub precise_covers: bool,
}

impl<'a> Setup<'a> {
    pub fn new(stencil: &'a Stencil, mode: Mode) -> Self {
        Self { stencil, masked: mode.masked, precise_covers: mode.precise_covers }
    }

    /// The rule for missing cells, where there may be any.
    pub fn missing(&self) -> Option<Missing> {
        self.masked.then_some(self.stencil.missing)
    }

    /// Adds to `span` what a series of `terms` for `iterations` amounts to on a field of `shape`.
    pub fn describe_series(&self, span: Span, shape: Shape, terms: usize, iterations: u64) -> Span {
        /// Two multiply-adds, a subtraction and an addition.
        const RECURRENCE_FLOPS: f64 = 6.0;
        let flops = (self.stencil.flops_per_cell(Kernel::Fused) + RECURRENCE_FLOPS) * (shape.cells() * terms) as f64;
        Span { leap: true, iterations, flops: flops as u64, ..span }
    }

    /// For each column and each row, the weight beyond a `zero` edge, which counts as valid.
    pub fn weights_outside(&self, shape: Shape) -> Option<Axes<Vec<f32>>> {
        let Weights::Gaussian(taps) = &self.stencil.weights else { return None };
        let boundary = self.stencil.boundary;
        let axes = taps.as_ref().zip(boundary).zip(shape.into());
        let outside = |((taps, edge), len): ((&Taps, _), _)| match edge {
            Boundary::Zero => taps.weights_outside(len),
            _ => vec![0.0; len],
        };
        [boundary.x, boundary.y].contains(&Boundary::Zero).then(|| axes.map(outside))
    }
}

/// A separable filter that applies every weight at every cell.
#[derive(Clone, Copy)]
pub struct Direct<'a> {
    pub taps: &'a Axes<Taps>,
    pub boundary: Axes<Boundary>,
    /// The cells of a slice to write. The rest keep their values.
    pub free: Window,
    pub volume: Option<&'a Volume>,
}

impl<'a> Direct<'a> {
    /// One iteration of a Gaussian `stencil` on a field of `shape`.
    pub fn of(stencil: &'a Stencil, shape: Shape) -> Self {
        let Weights::Gaussian(taps) = &stencil.weights else { unreachable!("only a Gaussian is separable") };
        Self { taps, boundary: stencil.boundary, free: stencil.free_cells(shape), volume: stencil.volume.as_ref() }
    }

    /// For each slice of a field of `rows`, whether it keeps all its values.
    pub fn held_slices(&self, rows: usize) -> Vec<bool> {
        self.volume.map_or_else(|| vec![false], |volume| volume.held_slices(rows))
    }

    /// Tells whether a row of a field of `rows` is written.
    pub fn free_rows(&self, rows: usize) -> impl Fn(usize) -> bool + use<> {
        let (held, free) = (self.held_slices(rows), self.free.row_range());
        let slice_rows = rows / held.len();
        move |row| !held[row / slice_rows] && free.contains(&(row % slice_rows))
    }
}
