//! The weights, and the cells that they fall on.
//!
//! Here a row is a parallel and x runs east, however the field is stored. Angles are in radians.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;
use std::sync::Arc;

use crate::engine::domain::{Axis, Globe, Parallel, Width};
use crate::engine::limits::MAX_RADIUS;
use crate::engine::{Axes, Boundary, Result, Shape, require};

/// `fill` reaches, and `fixed` holds, this many σ.
const NEAR: f64 = 4.0;
/// Near a pole the weights go half way round, however few of those columns the grid has.
const MOST_COLUMNS_OUT: usize = 10 * MAX_RADIUS;

#[derive(Clone, Debug, PartialEq)]
pub struct Sphere {
    parallels: Arc<[Parallel]>,
    /// Whether the boundary applies beyond the first and the last row. It does not at a pole, or at a cut.
    edges: [bool; 2],
    pub cols: usize,
    /// Between meridians.
    pub step: f64,
    /// The columns after which `wrap` starts again. The last ones may repeat the first.
    pub period: usize,
    pub sigma: Axes<f64>,
    pub boundary: Axes<Boundary>,
    /// Whether the field's rows are meridians.
    pub is_transposed: bool,
    /// See [`Globe`] for these two.
    body_radius: f64,
    is_sky: bool,
    /// Whether the whole grid covers the globe, and has no edge.
    is_seamless: bool,
    /// In columns and rows, as far as [`Self::REACH`].
    radius: Axes<usize>,
}

/// The weights between two parallels.
#[derive(Clone, Copy)]
pub struct Pair {
    /// A haversine of the distance is `north + east × hav(longitude)`.
    north: f64,
    east: f64,
    /// 1 / 2σ².
    steepness: Axes<f64>,
}

impl Pair {
    /// Minus the logarithm of the weight at this difference in longitude. With unequal widths, the squared
    /// distance is shared between them as its haversine is.
    pub fn exponent(&self, longitude: f64) -> f64 {
        let east = self.east * (longitude / 2.0).sin().powi(2);
        let haversine = self.north + east;
        if haversine <= 0.0 {
            return 0.0;
        }
        let distance = 2.0 * haversine.min(1.0).sqrt().asin();
        distance * distance * (east * self.steepness.x + self.north * self.steepness.y) / haversine
    }

    /// The most steps of `spacing`, up to half way round, with weights within `sigmas`; `None` if there is no such weight.
    pub fn steps_within(&self, sigmas: f64, spacing: f64) -> Option<usize> {
        let is_within = |steps: usize| self.exponent(steps as f64 * spacing) <= 0.5 * sigmas * sigmas * (1.0 + 1e-9);
        let (mut within, mut beyond) = (0, (PI / spacing + 1e-6) as usize);
        // Across a pole the far side is the nearer.
        if is_within(beyond) {
            return Some(beyond);
        }
        if !is_within(within) {
            return None;
        }
        while within + 1 < beyond {
            let middle = within.midpoint(beyond);
            if is_within(middle) {
                within = middle;
            } else {
                beyond = middle;
            }
        }
        Some(within)
    }

    /// The [`weights`](Self::weights) at the [`steps_within`](Self::steps_within) `sigmas`; empty if there are none.
    pub fn weights_within(self, sigmas: f64, spacing: f64) -> Vec<f32> {
        let (least, half_way) = ((-0.5 * sigmas * sigmas).exp(), (PI / spacing + 1e-6) as usize);
        // Across a pole they grow towards the far side.
        let fall = self.east >= 0.0;
        self.weights(half_way, spacing)
            .take_while(|&weight| weight >= least || !fall)
            .map(|weight| weight as f32)
            .collect()
    }

    /// At 0, 1, … `steps` of `spacing`. The point half way round is reached from both sides, and each has half its weight.
    pub fn weights(self, steps: usize, spacing: f64) -> impl Iterator<Item = f64> {
        (0..=steps).map(move |step| {
            let longitude = step as f64 * spacing;
            (-self.exponent(longitude)).exp() * if PI - longitude < 1e-6 * spacing { 0.5 } else { 1.0 }
        })
    }
}

impl Sphere {
    /// Beyond this many σ the weights add up to 2e-11.
    pub const REACH: f64 = 7.0;

    /// `sigma`, in the unit of the globe's radius, and `boundary` are for the field's own axes.
    pub fn new(globe: &Globe, sigma: Axes<f64>, boundary: Axes<Boundary>) -> Result<Self> {
        let step = globe.step.expect("a Gaussian's lengths are only measured between even meridians");
        let is_transposed = globe.eastward == Axis::Y;
        let mut boundary = boundary.swapped_if(is_transposed);
        if globe.poles == [true; 2] {
            boundary.y = Boundary::Reflect;
        }
        let cols = globe.longitudes.len();
        let mut sphere = Self {
            parallels: globe.parallels.as_slice().into(),
            edges: globe.poles.map(|is_pole| !is_pole),
            cols,
            step,
            period: globe.circle.unwrap_or(cols),
            sigma: sigma.swapped_if(is_transposed).map(|sigma| sigma / globe.radius),
            boundary,
            is_transposed,
            body_radius: globe.radius,
            is_sky: globe.is_sky,
            is_seamless: globe.poles == [true; 2] && globe.circle.is_some() && boundary.x == Boundary::Wrap,
            radius: Axes::both(0),
        };
        sphere.radius = sphere.measure_radius();
        let beyond_an_edge = if globe.poles == [true; 2] { 0 } else { sphere.radius.y };
        require!(
            beyond_an_edge as f64 <= MAX_RADIUS as f64 * Self::REACH / NEAR && sphere.radius.x <= MOST_COLUMNS_OUT,
            "this width spans too many cells: sigma may be {} rows at most, and reach {MOST_COLUMNS_OUT} columns",
            MAX_RADIUS / 4
        );
        Ok(sphere)
    }

    fn measure_radius(&self) -> Axes<usize> {
        let rise = (Self::REACH * self.sigma.y).min(PI);
        let steps = self.parallels.windows(2).map(|pair| pair[1].latitude - pair[0].latitude);
        let rows = rise / steps.fold(f64::INFINITY, f64::min);
        let highest = self.parallels[0].latitude.abs().max(self.parallels[self.rows() - 1].latitude.abs());
        let shrink = (highest.cos() * (highest + rise).min(FRAC_PI_2).cos()).sqrt();
        let sine = (Self::REACH * self.sigma.x / 2.0).min(1.0) / shrink;
        let cols = 2.0 * sine.min(1.0).asin() / self.step;
        Axes { x: cols, y: rows }.map(|cells| cells.ceil() as usize)
    }

    pub fn rows(&self) -> usize {
        self.parallels.len()
    }

    /// How far a halo must go, along the field's own axes. An axis that cannot be cut takes all of itself.
    pub fn radius(&self) -> Axes<usize> {
        let repeats = self.boundary.x == Boundary::Wrap && self.period < self.cols;
        let x = if repeats { self.cols } else { self.radius.x.min(self.cols) };
        // Rows that wrap round lie at two latitudes.
        let y = if self.boundary.y == Boundary::Wrap { self.rows() } else { self.radius.y.min(self.rows()) };
        Axes { x, y }.swapped_if(self.is_transposed)
    }

    /// σ along the field's own axes.
    pub fn width(&self) -> Axes<Width> {
        self.sigma.map(|sigma| Width::of_distance(sigma * self.body_radius, self.is_sky)).swapped_if(self.is_transposed)
    }

    /// The most iterations on a full field that one [`widened`](Self::widened) stands for, to 1e-3 of its range.
    pub fn longest_leap(&self) -> u64 {
        /// Gaussians add up on a sphere nearly as they do on a plane, up to this σ: 1,000 km on the Earth.
        const WIDEST: f64 = 0.157;
        /// On coarser cells one iteration is too lumpy to spread as far as its σ says.
        const FEWEST_CELLS: f64 = 1.0;
        let steps = self.parallels.windows(2).map(|pair| pair[1].latitude - pair[0].latitude);
        let is_smooth = self.sigma.y >= FEWEST_CELLS * steps.fold(self.step, f64::max);
        if self.is_seamless && self.is_round() && is_smooth { (WIDEST / self.sigma.y).powi(2) as u64 } else { 0 }
    }

    pub fn widened(&self, iterations: u64) -> Self {
        let wider = Self { sigma: self.sigma.map(|sigma| sigma * (iterations as f64).sqrt()), ..self.clone() };
        Self { radius: wider.measure_radius(), ..wider }
    }

    /// Roughly, for one cell of a full field.
    pub fn flops_per_cell(&self) -> f64 {
        /// Gathering and spreading.
        const ROWS: f64 = 40.0;
        /// In σ: how far nodes are coupled, and how closely they lie at most.
        const COUPLED: f64 = 5.0;
        const NODES: f64 = 2.2;
        let sigma = self.sigma_in_cells();
        let along = |sigma: f64| (2.0 * COUPLED * sigma.min(NODES) + 1.0) * (NODES / sigma).min(1.0);
        ROWS + 2.0 * along(sigma.x) * along(sigma.y)
    }

    /// σ in the cells at the middle of the field, along its own axes.
    pub fn sigma_in_cells(&self) -> Axes<f64> {
        let latitude = self.parallels[0].latitude.midpoint(self.parallels[self.rows() - 1].latitude);
        let cell = Axes { x: self.step * latitude.cos(), y: self.mean_height(0..self.rows()) };
        self.sigma.zip(cell).map(|(sigma, cell)| sigma / cell).swapped_if(self.is_transposed)
    }

    /// The same on the cells that a part stores, along the field's own axes.
    pub fn part(&self, stored: Axes<Range<isize>>) -> Self {
        let Axes { x, y } = stored.swapped_if(self.is_transposed);
        let rows = y.start as usize..y.end as usize;
        let part = Self {
            edges: [self.edges[0] && rows.start == 0, self.edges[1] && rows.end == self.rows()],
            parallels: self.parallels[rows].into(),
            cols: x.len(),
            period: self.period.min(x.len()),
            ..self.clone()
        };
        Self { radius: Axes { x: part.measure_radius().x, ..self.radius }, ..part }
    }

    /// The latitude of `row`, which may lie beyond an edge.
    pub fn latitude(&self, row: isize) -> f64 {
        let last = self.rows() - 1;
        let nearest = row.clamp(0, last as isize);
        let end = if row < 0 { 0..1 } else { last..last + 1 };
        let beyond = if row == nearest { 0.0 } else { (row - nearest) as f64 * self.mean_height(end) };
        self.parallels[nearest as usize].latitude + beyond
    }

    /// The row that `row` stands for, or `None` for zeros, and its area.
    pub fn source_row(&self, row: isize) -> (Option<usize>, f64) {
        let source = self.boundary.y.source(row, self.rows());
        let twin = source.or(Boundary::Reflect.source(row, self.rows())).unwrap_or_default();
        (source, self.parallels[twin].area)
    }

    /// The column that `col` stands for, or `None` for zeros.
    pub fn source_col(&self, col: isize) -> Option<usize> {
        self.boundary.x.source(col, self.distinct_cols())
    }

    pub fn distinct_cols(&self) -> usize {
        if self.boundary.x == Boundary::Wrap { self.period } else { self.cols }
    }

    /// The rows between two latitudes, with those that the boundary puts beyond an edge, as far as the pole.
    pub fn rows_between(&self, low: f64, high: f64) -> Range<isize> {
        let last = self.rows() - 1;
        let rows_below = |latitude: f64| {
            let beyond = |end: usize| (latitude - self.parallels[end].latitude) / self.mean_height(end..end + 1);
            match self.parallels.partition_point(|parallel| parallel.latitude < latitude) {
                0 if self.edges[0] => beyond(0).ceil() as isize,
                count if count > last && self.edges[1] => last as isize + beyond(last).ceil() as isize,
                count => count as isize,
            }
        };
        rows_below(low.max(-FRAC_PI_2) - 1e-12)..rows_below(high.min(FRAC_PI_2) + 1e-12)
    }

    /// The rows within `sigmas` of `row`.
    pub fn rows_around(&self, row: usize, sigmas: f64) -> Range<isize> {
        let (latitude, rise) = (self.parallels[row].latitude, sigmas * self.sigma.y * (1.0 + 1e-9));
        self.rows_between(latitude - rise, latitude + rise)
    }

    /// The step in latitude around `rows`.
    pub fn mean_height(&self, rows: Range<usize>) -> f64 {
        let (first, last) = (rows.start.saturating_sub(1), rows.end.min(self.rows() - 1));
        let rise = self.parallels[last].latitude - self.parallels[first].latitude;
        if last > first { rise / (last - first) as f64 } else { self.step }
    }

    pub fn is_round(&self) -> bool {
        self.sigma.x == self.sigma.y
    }

    /// Where the widths are equal, either latitude may lie beyond a pole.
    pub fn pair(&self, a: f64, b: f64) -> Pair {
        let east = a.cos() * b.cos();
        Pair {
            north: ((a - b) / 2.0).sin().powi(2),
            // Even at a pole, a width of 0 must keep the meridians apart.
            east: if self.is_round() { east } else { east.max(1e-40) },
            steepness: self.sigma.map(|sigma| 0.5 / sigma.max(1e-100).powi(2)),
        }
    }

    /// The rows from which `fill` reaches `row`, each with how many columns it reaches to either side.
    pub fn fill_reach(&self, row: usize) -> impl Iterator<Item = (isize, usize)> {
        self.rows_around(row, NEAR).filter_map(move |other| {
            let pair = self.pair(self.parallels[row].latitude, self.latitude(other));
            Some((other, pair.steps_within(NEAR, self.step)?))
        })
    }

    /// The cells of `row` that `fixed` does not hold.
    pub fn free_cols(&self, row: usize) -> Range<usize> {
        let latitude = self.parallels[row].latitude;
        let is_held = |end: usize, is_edge: bool| {
            let from_edge = (latitude - self.parallels[end].latitude).abs() + self.mean_height(end..end + 1) / 2.0;
            is_edge && self.boundary.y == Boundary::Fixed && from_edge <= NEAR * self.sigma.y
        };
        if is_held(0, self.edges[0]) || is_held(self.rows() - 1, self.edges[1]) {
            return 0..0;
        }
        let held = (NEAR * self.sigma.x / latitude.cos()).min(PI) / self.step;
        self.boundary.x.free_cells(self.cols, (held + 0.5) as usize)
    }

    /// With a parallel for each row.
    pub fn upright_shape(&self) -> Shape {
        Shape::new(self.rows(), self.cols)
    }

    /// About how many cells lie within [`Self::REACH`] of one in `row`.
    pub fn cells_around(&self, row: usize) -> f64 {
        let across = 2.0 * Self::REACH * self.sigma.x / self.parallels[row].latitude.cos();
        self.rows_around(row, Self::REACH).len() as f64 * (1.0 + (across * PI / 4.0).min(TAU) / self.step)
    }
}
