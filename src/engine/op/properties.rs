//! What an operator declares, and what follows from that.

use super::{Lead, Missing, Taps, Volume};
use crate::engine::domain::Width;
use crate::engine::{Axes, Boundary, FieldTraits, Shape, Summary, Window};

/// The shape into which one iteration spreads a point of a full field, within a slice.
#[derive(Clone, Debug, PartialEq)]
pub enum Profile {
    /// The product of these weights along each axis.
    Separable(Axes<Taps>),
    /// A Gaussian, but for the grid's coarseness.
    Gaussian,
    Other,
}

/// There are no defaults: the engine assumes nothing that an operator has not said.
#[derive(Clone, Debug, PartialEq)]
pub struct Properties {
    /// What reports call it, such as `diffusion`; `None` for a plain Gaussian.
    pub name: Option<String>,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
    /// Where a field is several slices that are smoothed together.
    pub volume: Option<Volume>,
    /// How far one iteration reads within a slice, in cells.
    pub radius: Axes<usize>,
    /// The standard deviation of one iteration's weights, in cells of the usual size.
    pub sigma: Axes<f64>,
    /// σ as it is shown to users: a length where cells differ in size, and otherwise the σ that they asked for.
    pub width: Axes<Width>,
    pub profile: Profile,
    /// Whether it is a weighted mean whose weights do not depend on the values. Only then can it leap, join a chain,
    /// or be checked over many iterations, and only then is its largest change sure never to grow.
    pub is_linear: bool,
    /// Whether adding a constant to the field adds `constant_gain` times that to the result. The engine then takes a
    /// large offset off.
    pub keeps_offset: bool,
    pub constant_gain: f64,
    /// Where the result is in other units than the field: the most that it makes of an error of 1 in a usual cell.
    pub amplification: Option<f64>,
    /// Whether its kernels can work on scaled cells. The engine then scales a field near the ends of `f32`.
    pub takes_scale: bool,
    /// Whether no result lies outside the input's range. The engine then clamps what rounding has put there.
    pub stays_in_range: bool,
    /// Whether it is the same at every cell of a slice, so that parts and slices can lie anywhere in a field.
    pub is_uniform: bool,
    /// Whether it is the same in each slice, so that it need not be told which those are.
    pub is_same_in_each_slice: bool,
    /// Whether a part with a halo can be smoothed as a field of its own.
    pub can_be_cut: bool,
    /// Whether nothing passes through a missing cell. Otherwise such a cell only has a weight of 0.
    pub stops_at_holes: bool,
    /// The error that is allowed, relative to the field's spread: after one iteration, and after several.
    pub tolerance: [f64; 2],
}

impl Properties {
    /// The slices that are smoothed together.
    pub fn slices(&self) -> usize {
        self.volume.as_ref().map_or(1, Volume::slices)
    }

    /// The leading dimensions that are smoothed.
    pub fn leads(&self) -> impl Iterator<Item = &Lead> {
        self.volume.iter().flat_map(|volume| &volume.leads).filter(|lead| lead.radius() > 0)
    }

    /// The boundary and the radius along every axis.
    fn edges(&self) -> impl Iterator<Item = (Boundary, usize)> {
        let Axes { x, y } = self.boundary.zip(self.radius);
        [x, y].into_iter().chain(self.leads().map(|lead| (lead.boundary, lead.radius())))
    }

    /// Whether `boundary` has an effect along some axis.
    pub fn has_edge(&self, boundary: Boundary) -> bool {
        self.edges().any(|(own, radius)| own == boundary && radius > 0)
    }

    /// Whether two cells always weigh each other alike. Under `nearest` an edge cell weighs more.
    pub fn is_symmetric(&self) -> bool {
        self.edges().all(|(boundary, radius)| boundary != Boundary::Nearest || radius < 2)
    }

    pub fn is_periodic(&self) -> bool {
        self.edges().all(|(boundary, _)| boundary.is_periodic())
    }

    /// Of one slice of a field of `shape`.
    pub fn slice_shape(&self, shape: Shape) -> Shape {
        Shape::new(self.volume.as_ref().map_or(shape.rows, |volume| volume.slice_rows), shape.cols)
    }

    /// The cells of a slice that lie further than the radius from a `fixed` edge.
    pub fn free_cells(&self, shape: Shape) -> Window {
        let (radius, shape) = (self.radius, self.slice_shape(shape));
        Window::new(self.boundary.y.free_cells(shape.rows, radius.y), self.boundary.x.free_cells(shape.cols, radius.x))
    }

    /// Where a field can be cut into parts: at multiples of so many rows, with this boundary at its ends.
    pub fn cut(&self) -> (usize, Boundary) {
        self.volume.as_ref().map_or((1, self.boundary.y), |volume| (volume.outer_stride(), volume.leads[0].boundary))
    }

    /// The least and the greatest of the valid cells of `input`, where a `zero` edge counts as a cell.
    pub fn range(&self, input: &Summary) -> Option<[f32; 2]> {
        let (min, max) = input.range()?;
        Some(if self.has_edge(Boundary::Zero) { [min.min(0.0), max.max(0.0)] } else { [min, max] })
    }

    /// S, to which errors are relative: the smaller of max|f| and the width of the [`range`](Self::range).
    pub fn spread(&self, input: &Summary) -> f64 {
        let width = self.range(input).map_or(0.0, |[low, high]| f64::from(high) - f64::from(low));
        width.min(input.magnitude().into())
    }

    /// Whether a flat area comes out as it went in.
    pub fn keeps_constants(&self) -> bool {
        self.keeps_offset && self.constant_gain == 1.0
    }

    /// How far `iterations` reach along a leading dimension.
    pub fn reach_along(&self, lead: &Lead, iterations: u64, traits: FieldTraits) -> usize {
        // Counted in slices that differ, the walk can drift.
        let traits = if lead.uneven.is_some() || !self.is_same_in_each_slice { FieldTraits::ROUGHEST } else { traits };
        self.walk(lead.radius(), lead.taps.variance().sqrt(), iterations, traits)
    }

    /// How far `iterations` of this `radius` and `sigma` carry a cell's influence, to within 1e-7 of the range.
    /// A linear mean is one step of a random walk, which seldom gets as far as it could.
    pub fn walk(&self, radius: usize, sigma: f64, iterations: u64, traits: FieldTraits) -> usize {
        /// On a full field the walk is Gaussian, and stays within this many σ.
        const SIGMAS: f64 = 5.6;
        /// The walk of a narrow stencil is a few rare jumps, and no Gaussian.
        const MARGIN: usize = 6;
        /// Holes can channel the walk. But any reversible walk gets k radii away with a chance of about
        /// exp(−k²/2n) at most (Carne and Varopoulos), and this is k/√n for exp(−20).
        const STEERED_RADII: f64 = 6.4;
        let root = (iterations as f64).sqrt();
        let is_reversible = self.missing != Missing::Fill && self.is_symmetric();
        let within = |jumps: u64| (radius as u64).saturating_mul(jumps).min(u64::from(u32::MAX)) as usize;
        let likely = if !self.is_linear || traits.faint || (traits.holes && !is_reversible) {
            usize::MAX
        } else if traits.holes {
            within((STEERED_RADII * root).ceil() as u64)
        } else {
            (SIGMAS * sigma * root).ceil() as usize + radius + MARGIN
        };
        within(iterations).min(likely)
    }
}
