//! What one iteration computes: weights, boundaries and the rule for missing cells.

mod boundary;
pub mod leap;
mod recipe;
mod taps;

pub use boundary::Boundary;
pub use recipe::{Recipe, StencilKind};
pub use taps::Taps;

use crate::engine::field::{Shape, Window};

/// One value for each axis. x runs along a row, y across rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Axes<T> {
    pub x: T,
    pub y: T,
}

impl<T> Axes<T> {
    pub fn both(value: T) -> Self
    where
        T: Clone,
    {
        Self { x: value.clone(), y: value }
    }

    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Axes<U> {
        Axes { x: f(self.x), y: f(self.y) }
    }

    pub fn zip<U>(self, other: Axes<U>) -> Axes<(T, U)> {
        Axes { x: (self.x, other.x), y: (self.y, other.y) }
    }

    pub fn as_ref(&self) -> Axes<&T> {
        Axes { x: &self.x, y: &self.y }
    }

    pub fn max(self) -> T
    where
        T: Ord,
    {
        self.x.max(self.y)
    }

    pub fn all(&self, mut test: impl FnMut(&T) -> bool) -> bool {
        test(&self.x) && test(&self.y)
    }
}

impl From<Shape> for Axes<usize> {
    fn from(shape: Shape) -> Self {
        Self { x: shape.cols, y: shape.rows }
    }
}

/// How missing cells take part in an iteration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "program", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Missing {
    /// Average over the valid neighbours only; missing cells stay missing
    #[default]
    Normalize,
    /// Keep what would flow into missing cells, so that the total is unchanged
    Conserve,
    /// As normalize, and a missing cell turns valid once a valid one is within the radius
    Fill,
}

impl Missing {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Normalize => "normalize",
            Self::Conserve => "conserve",
            Self::Fill => "fill",
        }
    }
}

/// The weights of one iteration.
#[derive(Clone, Debug, PartialEq)]
pub enum Stencil {
    /// A separable filter.
    Gaussian(Axes<Taps>),
    /// The mean of the four neighbours.
    Laplace,
}

/// One iteration, whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    pub stencil: Stencil,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
}

impl Operator {
    /// The default 5×5 stencil.
    pub fn standard(boundary: Boundary) -> Self {
        Self {
            stencil: Stencil::Gaussian(Axes::both(Taps::standard())),
            boundary: Axes::both(boundary),
            missing: Missing::default(),
        }
    }

    pub fn radius(&self) -> Axes<usize> {
        match &self.stencil {
            Stencil::Gaussian(taps) => taps.as_ref().map(Taps::radius),
            Stencil::Laplace => Axes::both(1),
        }
    }

    /// The same iteration on a field of `shape`, with a stencil no wider than the field.
    pub fn fitted(&self, shape: Shape) -> Self {
        let stencil = match &self.stencil {
            Stencil::Gaussian(taps) => {
                let axes = taps.as_ref().zip(self.boundary).zip(shape.into());
                Stencil::Gaussian(axes.map(|((taps, boundary), len)| taps.fitted(boundary, len)))
            }
            Stencil::Laplace => Stencil::Laplace,
        };
        Self { stencil, ..*self }
    }

    /// The same iteration, without leave to leap over a Gaussian's tails uncut.
    pub fn exact(&self) -> Self {
        let stencil = match &self.stencil {
            Stencil::Gaussian(taps) => {
                Stencil::Gaussian(taps.as_ref().map(|taps| Taps::normalized(taps.half().to_vec())))
            }
            Stencil::Laplace => Stencil::Laplace,
        };
        Self { stencil, ..*self }
    }

    /// The cells that an iteration may change: all but those that `fixed` holds.
    pub fn free_cells(&self, shape: Shape) -> Window {
        let radius = self.radius();
        Window::new(self.boundary.y.free_cells(shape.rows, radius.y), self.boundary.x.free_cells(shape.cols, radius.x))
    }

    /// Whether `fill` would multiply weights whose product underflows in `f32`.
    pub fn fill_needs_f64(&self) -> bool {
        let Stencil::Gaussian(taps) = &self.stencil else { return false };
        self.missing == Missing::Fill && !taps.all(|taps| taps.half().iter().all(|&w| w == 0.0 || w > 1e-15))
    }

    /// The standard deviation, in cells, of the filter that `iterations` add up to.
    pub fn sigma_after(&self, iterations: u64) -> Axes<f64> {
        let variance = match &self.stencil {
            Stencil::Gaussian(taps) => taps.as_ref().map(Taps::variance),
            Stencil::Laplace => Axes::both(0.5),
        };
        variance.map(|variance| (variance * iterations as f64).sqrt())
    }

    /// How far a cell's influence goes in `iterations`, to within 1e-7 of max|f|.
    ///
    /// An iteration is one step of a random walk, and the bound is on its chance of ever
    /// getting that far. Missing cells can steer the walk, so with `masked` all of the
    /// stencil's support counts.
    pub fn reach(&self, iterations: u64, masked: bool) -> Axes<usize> {
        self.radius().zip(self.sigma_after(iterations)).map(|(radius, sigma)| {
            let support = (radius as u64).saturating_mul(iterations).min(u64::from(u32::MAX)) as usize;
            // The margin covers narrow stencils, whose walk is a few rare jumps and no Gaussian.
            let likely = (5.6 * sigma).ceil() as usize + radius + 6;
            if masked { support } else { support.min(likely) }
        })
    }

    /// The most of `iterations` whose [`reach`](Self::reach) is within `rows`; at least one, if any.
    pub fn iterations_within(&self, rows: usize, iterations: u64, masked: bool) -> u64 {
        let (mut fits, mut too_many) = (iterations.min(1), iterations + 1);
        while fits + 1 < too_many {
            let middle = fits.midpoint(too_many);
            if self.reach(middle, masked).y <= rows {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        fits
    }

    /// Multiplications and additions for one cell in one iteration, as two separable passes.
    pub fn flops_per_cell(&self) -> f64 {
        match &self.stencil {
            Stencil::Gaussian(taps) => (4 * (taps.x.radius() + taps.y.radius()) + 2) as f64,
            Stencil::Laplace => 4.0,
        }
    }
}

/// The error that `iterations` in `f32` may gather, relative to max|f| of the input.
pub fn default_tolerance(iterations: u64) -> f64 {
    (2e-7 * iterations as f64).max(1e-5)
}
