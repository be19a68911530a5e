//! What one iteration computes: weights, boundaries and the rule for missing cells.

mod boundary;
mod diffusion;
pub mod leap;
mod lengths;
mod recipe;
pub mod sphere;
mod taps;
mod volume;

pub use boundary::Boundary;
pub use diffusion::{Diffusion, Faces};
pub use lengths::Lengths;
pub use recipe::{Recipe, StencilKind, in_cells};
pub use taps::{FWHM_PER_SIGMA, Taps};
pub use volume::{Lead, Strided, Volume};

use std::ops::Range;

use self::sphere::Sphere;
use super::{
    Result,
    error::require,
    field::{Axes, Field, FieldTraits, Shape, Summary, Window},
    text::number,
};

/// `fill` divides by a product of two weights or more, each of which must be over this for `f32`.
const LEAST_FILLING_WEIGHT: f64 = 1e-15;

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
    /// A Gaussian of the great-circle distance.
    Sphere(Sphere),
    Diffusion(Diffusion),
}

/// One iteration, whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    pub stencil: Stencil,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
    /// Where a field is several slices that are smoothed together.
    pub volume: Option<Volume>,
}

impl Operator {
    /// The default 5×5 stencil.
    pub fn standard(boundary: Boundary) -> Self {
        Self {
            stencil: Stencil::Gaussian(Axes::both(Taps::standard())),
            boundary: Axes::both(boundary),
            missing: Missing::default(),
            volume: None,
        }
    }

    /// The same within each slice of `volume`, and with its filters from one slice to the next.
    pub fn through(self, volume: Option<Volume>) -> Result<Self> {
        let operator = Self { volume, ..self };
        if operator.volume.is_some() {
            let is_gaussian = matches!(operator.stencil, Stencil::Gaussian(_));
            let is_on_sphere = matches!(operator.stencil, Stencil::Sphere(_));
            require!(
                !is_on_sphere,
                "a length on the sphere cannot be combined with a width along a third axis; \
                 smooth in two runs, or give the map's width in degrees or cells"
            );
            require!(is_gaussian, "only a Gaussian can also run along a third axis; smooth in two runs");
            let least: f64 = operator.filters().map(|(taps, _)| taps.least()).product();
            require!(
                operator.missing != Missing::Fill
                    || (least > LEAST_FILLING_WEIGHT.powi(2) && !operator.fill_needs_f64()),
                "filling a volume with so large a radius needs weights too small for f32"
            );
        }
        Ok(operator)
    }

    /// The filter and the boundary along each axis of a Gaussian, the leading ones included.
    pub fn filters(&self) -> impl Iterator<Item = (&Taps, Boundary)> {
        let plane = match &self.stencil {
            Stencil::Gaussian(taps) => Some([(&taps.x, self.boundary.x), (&taps.y, self.boundary.y)]),
            _ => None,
        };
        plane.into_iter().flatten().chain(self.leads().map(|lead| (&lead.taps, lead.boundary)))
    }

    /// See [`Volume::widths_after`]. It is empty for a slice alone.
    pub fn leading_widths_after(&self, iterations: u64, digits: usize) -> String {
        self.volume.as_ref().map(|volume| volume.widths_after(iterations, digits)).unwrap_or_default()
    }

    /// The slices that are smoothed together.
    pub fn slices(&self) -> usize {
        self.volume.as_ref().map_or(1, Volume::slices)
    }

    /// The leading dimensions that are smoothed.
    pub fn leads(&self) -> impl Iterator<Item = &Lead> {
        self.volume.iter().flat_map(|volume| &volume.leads).filter(|lead| lead.taps.radius() > 0)
    }

    /// The boundary and the radius along every axis.
    fn edges(&self) -> impl Iterator<Item = (Boundary, usize)> {
        let Axes { x, y } = self.boundary.zip(self.radius());
        [x, y].into_iter().chain(self.leads().map(|lead| (lead.boundary, lead.taps.radius())))
    }

    /// Of one slice of a field of `shape`.
    pub fn slice_shape(&self, shape: Shape) -> Shape {
        Shape::new(self.volume.as_ref().map_or(shape.rows, |volume| volume.slice_rows), shape.cols)
    }

    /// Where a field can be cut into parts: at multiples of so many rows, with this boundary at its ends.
    pub fn cut(&self) -> (usize, Boundary) {
        self.volume.as_ref().map_or((1, self.boundary.y), |volume| (volume.outer_stride(), volume.leads[0].boundary))
    }

    /// Of an operator that is known to be one.
    pub fn diffusion(&self) -> &Diffusion {
        let Stencil::Diffusion(diffusion) = &self.stencil else { unreachable!("only diffusion has faces") };
        diffusion
    }

    pub fn radius(&self) -> Axes<usize> {
        match &self.stencil {
            Stencil::Gaussian(taps) => taps.as_ref().map(Taps::radius),
            Stencil::Laplace => Axes::both(1),
            Stencil::Sphere(sphere) => sphere.radius(),
            Stencil::Diffusion(diffusion) => diffusion.reach(1),
        }
    }

    /// The same iteration on the columns and rows that a part of the field stores. Only where cells
    /// differ in size is that another operator.
    pub fn part(&self, stored: Axes<Range<isize>>) -> Self {
        let stencil = match &self.stencil {
            Stencil::Sphere(sphere) => Stencil::Sphere(sphere.part(stored)),
            Stencil::Diffusion(diffusion) => Stencil::Diffusion(diffusion.part(stored)),
            same => same.clone(),
        };
        Self { stencil, ..self.clone() }
    }

    /// Takes from `field` what only its cells can tell, and refuses one that it was not made for.
    pub fn heed(&mut self, field: &Field) -> Result<()> {
        match &mut self.stencil {
            Stencil::Sphere(sphere) => {
                let cells = Axes::from(field.shape()).swapped_if(sphere.is_transposed);
                require!(cells == sphere.upright_shape().into(), "the coordinates are not those of the field");
                Ok(())
            }
            Stencil::Diffusion(diffusion) => diffusion.heed_holes(field),
            _ => Ok(()),
        }
    }

    /// The same iteration on a field of `shape`, with a stencil no wider than the field.
    pub fn fitted(&self, shape: Shape) -> Self {
        let stencil = match &self.stencil {
            Stencil::Gaussian(taps) => {
                let axes = taps.as_ref().zip(self.boundary).zip(self.slice_shape(shape).into());
                Stencil::Gaussian(axes.map(|((taps, boundary), len)| taps.fitted(boundary, len)))
            }
            same => same.clone(),
        };
        let fitted = |axis: Strided| Some(axis.taps.fitted(axis.boundary, axis.len));
        let volume = self.volume.as_ref().and_then(|volume| volume.with_taps(shape.rows, fitted));
        Self { stencil, volume, ..*self }
    }

    /// The same iteration, without leave to leap over a Gaussian's tails uncut.
    pub fn exact(&self) -> Self {
        let stencil = match &self.stencil {
            Stencil::Gaussian(taps) => {
                Stencil::Gaussian(taps.as_ref().map(|taps| Taps::normalized(taps.half().to_vec())))
            }
            same => same.clone(),
        };
        Self { stencil, ..self.clone() }
    }

    /// Whether a leap may differ from stepping by a Gaussian's tails.
    pub fn may_be_uncut(&self) -> bool {
        matches!(&self.stencil, Stencil::Gaussian(taps) if taps.x.may_be_uncut() || taps.y.may_be_uncut())
    }

    /// The cells of a slice that an iteration may change: all but those that `fixed` holds.
    pub fn free_cells(&self, shape: Shape) -> Window {
        if let Stencil::Sphere(sphere) = &self.stencil {
            return sphere.free_cells();
        }
        let (radius, shape) = (self.radius(), self.slice_shape(shape));
        Window::new(self.boundary.y.free_cells(shape.rows, radius.y), self.boundary.x.free_cells(shape.cols, radius.x))
    }

    /// Whether `fixed` leaves nothing to change, in slices of `shape`.
    pub fn holds_every_cell(&self, shape: Shape) -> bool {
        let is_held = |lead: &Lead| lead.boundary.free_cells(lead.len, lead.taps.radius()).is_empty();
        self.free_cells(shape).shape().cells() == 0 || self.leads().any(is_held)
    }

    /// Whether `fill` would multiply weights whose product underflows in `f32`.
    pub fn fill_needs_f64(&self) -> bool {
        let Stencil::Gaussian(taps) = &self.stencil else { return false };
        self.missing == Missing::Fill && !taps.all(|taps| taps.least() > LEAST_FILLING_WEIGHT)
    }

    /// The standard deviation that `iterations` add up to on the ground, where cells differ in size.
    fn metres_after(&self, iterations: u64) -> Option<Axes<f64>> {
        let metres = match &self.stencil {
            Stencil::Sphere(sphere) => sphere.metres(),
            Stencil::Diffusion(diffusion) => diffusion.metres()?,
            _ => return None,
        };
        Some(metres.map(|metres| metres * (iterations as f64).sqrt()))
    }

    /// σ after `iterations` along each axis, to so many `digits`, and its unit: `km`, `m` or `cells`.
    pub fn width_after(&self, iterations: u64, digits: usize) -> (Axes<String>, &'static str) {
        let (sigma, unit) = match self.metres_after(iterations) {
            Some(metres) if metres.x.max(metres.y) >= 1000.0 => (metres.map(|metres| metres / 1000.0), "km"),
            Some(metres) => (metres, "m"),
            None => (self.stated_sigma_after(iterations), "cells"),
        };
        (sigma.map(|sigma| number(sigma, digits)), unit)
    }

    /// The standard deviation, in usual cells, of the filter that `iterations` add up to.
    pub fn sigma_after(&self, iterations: u64) -> Axes<f64> {
        let variance = match &self.stencil {
            Stencil::Gaussian(taps) => taps.as_ref().map(Taps::variance),
            Stencil::Laplace => Axes::both(0.5),
            Stencil::Sphere(sphere) => sphere.sigma_in_cells().map(|sigma| sigma * sigma),
            Stencil::Diffusion(diffusion) => diffusion.sigma_in_cells().map(|sigma| sigma * sigma),
        };
        variance.map(|variance| (variance * iterations as f64).sqrt())
    }

    /// The same as it is told to users, to whom one iteration of σ = 3 has σ = 3, and not 2.999.
    pub fn stated_sigma_after(&self, iterations: u64) -> Axes<f64> {
        let sigma = self.sigma_after(iterations);
        let Stencil::Gaussian(taps) = &self.stencil else { return sigma };
        sigma.zip(taps.as_ref()).map(|(sigma, taps)| sigma * taps.shortfall())
    }

    /// The least and the greatest of the valid cells of `input`, where a `zero` edge counts as a cell.
    pub fn range(&self, input: &Summary) -> Option<[f32; 2]> {
        let (min, max) = input.range()?;
        let sees_zero = self.edges().any(|(edge, radius)| edge == Boundary::Zero && radius > 0);
        Some(if sees_zero { [min.min(0.0), max.max(0.0)] } else { [min, max] })
    }

    /// S, to which errors are relative: the smaller of max|f| and the width of the [`range`](Self::range).
    pub fn spread(&self, input: &Summary) -> f64 {
        let width = self.range(input).map_or(0.0, |[low, high]| f64::from(high) - f64::from(low));
        width.min(input.magnitude().into())
    }

    /// How far a cell's influence goes in `iterations` within a slice, to within 1e-7 of the field's range.
    pub fn reach(&self, iterations: u64, traits: FieldTraits) -> Axes<usize> {
        let sigma = match &self.stencil {
            Stencil::Diffusion(diffusion) => return diffusion.reach(iterations),
            // In the narrowest cells.
            Stencil::Sphere(_) => {
                self.radius().map(|radius| radius as f64 / Sphere::REACH * (iterations as f64).sqrt())
            }
            _ => self.sigma_after(iterations),
        };
        self.radius().zip(sigma).map(|(radius, sigma)| self.walk(radius, sigma, iterations, traits))
    }

    /// The same along a leading dimension with these `taps`.
    pub fn reach_along(&self, taps: &Taps, iterations: u64, traits: FieldTraits) -> usize {
        self.walk(taps.radius(), (taps.variance() * iterations as f64).sqrt(), iterations, traits)
    }

    /// The halo that a part needs for `iterations`, in the steps of its [`cut`](Self::cut).
    pub fn halo(&self, iterations: u64, traits: FieldTraits) -> usize {
        match &self.volume {
            Some(volume) => self.reach_along(&volume.leads[0].taps, iterations, traits),
            None => self.reach(iterations, traits).y,
        }
    }

    /// An iteration is one step of a random walk, and the bound is on its chance of getting this far.
    fn walk(&self, radius: usize, sigma: f64, iterations: u64, traits: FieldTraits) -> usize {
        /// On a full field the walk is Gaussian, and stays within this many σ.
        const SIGMAS: f64 = 5.6;
        /// The walk of a narrow stencil is a few rare jumps, and no Gaussian.
        const MARGIN: usize = 6;
        /// Holes can steer it. But any reversible walk gets k radii away with a chance of about
        /// exp(−k²/2n) at most (Carne and Varopoulos), and this is k/√n for exp(−20).
        const STEERED_RADII: f64 = 6.4;

        let steered = (STEERED_RADII * (iterations as f64).sqrt()).ceil() as u64;
        let is_reversible = self.missing != Missing::Fill && self.is_symmetric();
        let within = |jumps: u64| (radius as u64).saturating_mul(jumps).min(u64::from(u32::MAX)) as usize;
        let likely = match traits {
            FieldTraits { faint: true, .. } => usize::MAX,
            FieldTraits { holes: true, .. } if is_reversible => within(steered),
            FieldTraits { holes: true, .. } => usize::MAX,
            FieldTraits { .. } => (SIGMAS * sigma).ceil() as usize + radius + MARGIN,
        };
        within(iterations).min(likely)
    }

    /// The most of `iterations` whose [`halo`](Self::halo) is within `steps`; at least one, if any.
    pub fn iterations_within(&self, steps: usize, iterations: u64, traits: FieldTraits) -> u64 {
        let mut fits = iterations.min(1);
        let mut too_many = iterations + 1;
        while fits + 1 < too_many {
            let middle = fits.midpoint(too_many);
            if self.halo(middle, traits) <= steps {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        fits
    }

    /// Whether two cells always weigh each other alike. Under `nearest` an edge cell weighs more.
    pub fn is_symmetric(&self) -> bool {
        self.edges().all(|(boundary, radius)| boundary != Boundary::Nearest || radius < 2)
    }

    /// Whether it is the same at every cell, which it is not where cells differ in size.
    pub fn is_uniform(&self) -> bool {
        self.metres_after(1).is_none()
    }

    pub fn is_periodic(&self) -> bool {
        self.edges().all(|(boundary, _)| boundary.is_periodic())
    }

    /// Multiplications and additions for one cell in one iteration, as separable passes.
    pub fn flops_per_cell(&self) -> f64 {
        match &self.stencil {
            Stencil::Gaussian(_) => self.filters().map(|(taps, _)| (4 * taps.radius() + 1) as f64).sum(),
            Stencil::Laplace => 4.0,
            Stencil::Sphere(sphere) => sphere.flops_per_cell(),
            Stencil::Diffusion(diffusion) => Diffusion::FLOPS_PER_TERM * diffusion.term_count(1.0),
        }
    }
}
