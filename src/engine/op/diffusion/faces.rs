//! The faces between cells, and what diffusion exchanges through them.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::engine::domain::{Axis, Factors, Fold, Joins, Metric, Width};
use crate::engine::limits::MAX_RADIUS;
use crate::engine::{Axes, Boundary, Field, Missing, Result, Shape, require};

#[derive(Clone, Debug)]
pub struct Diffusion {
    metric: Arc<Metric>,
    /// σ²/2.
    rates: Axes<f64>,
    /// Where the field's first cell lies in the metric.
    first: Axes<isize>,
    pub boundary: Axes<Boundary>,
    pub missing: Missing,
    pub joins: Joins,
    /// No eigenvalue of −σ²Δ/2 is larger.
    pub stiffness: f64,
}

/// Ignores the stiffness, which is only a bound. Compares the metrics by address first, since they can be large.
impl PartialEq for Diffusion {
    fn eq(&self, other: &Self) -> bool {
        (self.rates, self.first, self.joins) == (other.rates, other.first, other.joins)
            && (self.boundary, self.missing) == (other.boundary, other.missing)
            && (Arc::ptr_eq(&self.metric, &other.metric) || self.metric == other.metric)
    }
}

/// σ²Δ/2 on one field: a cell gains `per_area` × Σ face × (neighbour − itself). Each of a cell's three
/// numbers is one from `rows` times one from `cols`.
pub struct Faces {
    pub rows: Factors,
    pub cols: Factors,
    /// From one row of `cols` to the next; 0 where all rows share one.
    pub pitch: usize,
}

impl Faces {
    /// Towards the next column, towards the next row, and per area.
    pub fn at(&self, (row, col): (usize, usize)) -> [f64; 3] {
        let (of_row, of_col) = (self.rows.at(row), self.cols.at(row * self.pitch + col));
        [0, 1, 2].map(|i| of_row[i] * of_col[i])
    }
}

impl Diffusion {
    /// `sigma` is in the metric's unit.
    pub fn new(metric: Arc<Metric>, sigma: Axes<f64>, boundary: Axes<Boundary>, missing: Missing) -> Result<Self> {
        let overlap = |boundary: Boundary, shown: Option<usize>| {
            require!(
                matches!(boundary, Boundary::Reflect | Boundary::Nearest | Boundary::Wrap),
                "diffusion takes no {} boundary: an edge is closed (reflect or nearest), or it wraps",
                boundary.name()
            );
            Ok((boundary == Boundary::Wrap).then_some(shown.unwrap_or(0)))
        };
        let [x, y] = metric.joins.overlap;
        let overlap = [overlap(boundary.x, x)?, overlap(boundary.y, y)?];
        let fold = if overlap == metric.joins.overlap { metric.joins.fold } else { None };
        let joins = Joins { overlap, fold, negates: false };
        let rates = sigma.map(|sigma| sigma * sigma / 2.0);
        let stiffness = 2.0 * (rates.x * metric.exchange[0] + rates.y * metric.exchange[1]);
        let diffusion = Self { metric, rates, first: Axes::both(0), boundary, missing, joins, stiffness };
        // A curvilinear grid's smallest cells are often land, and do not count.
        if diffusion.metric.is_curvilinear {
            let usual = diffusion.sigma_in_cells();
            ensure_affordable(2.0 * (usual.x.powi(2) + usual.y.powi(2)))?;
        } else {
            ensure_affordable(stiffness)?;
        }
        Ok(diffusion)
    }

    /// The same for a vector's component along the grid, whose axes run backwards beyond a fold.
    pub fn of_component(self) -> Self {
        Self { joins: Joins { negates: self.joins.fold.is_some(), ..self.joins }, ..self }
    }

    /// σ, unless that is in cells.
    pub fn distance(&self) -> Option<Axes<Width>> {
        self.metric.shape.map(|_| self.rates.map(|rate| Width::of_distance((2.0 * rate).sqrt(), self.metric.is_sky)))
    }

    /// About how many terms `iterations` take.
    pub fn term_count(&self, iterations: f64) -> f64 {
        4.9 * (self.stiffness / 2.0 * iterations).sqrt() + 2.0
    }

    /// In usual cells.
    pub fn sigma_in_cells(&self) -> Axes<f64> {
        let [x, y] = self.metric.cell;
        self.rates.zip(Axes { x, y }).map(|(rate, cell)| (2.0 * rate).sqrt() / cell)
    }

    /// The axes that a part must have whole, since some of their cells stand for others.
    pub fn uncuttable(&self) -> Axes<bool> {
        let [x, y] = self.joins.overlap.map(|overlap| overlap.is_some_and(|cells| cells > 0));
        let ends = self.joins.fold.map(|fold| fold.ends);
        Axes { x: x || ends == Some(Axis::Y), y: y || ends == Some(Axis::X) }
    }

    /// How far a halo must go for `iterations`. An axis that cannot be cut takes all of itself.
    pub fn halo(&self, iterations: u64) -> Axes<usize> {
        /// Missing cells cannot speed diffusion up, so all but 1e-8 stays within this many σ of the narrowest cells.
        const SIGMAS: f64 = 6.0;
        /// Narrow diffusion is a few rare jumps, and no Gaussian.
        const MARGIN: usize = 6;
        let [x, y] = self.metric.exchange;
        let len = self.metric.shape.map_or(Axes::both(u32::MAX as usize), Axes::from);
        self.rates.zip(Axes { x, y }).zip(self.uncuttable().zip(len)).map(|((rate, exchange), (is_whole, len))| {
            let cells = (SIGMAS * (rate * exchange * iterations as f64).sqrt()).min(len as f64).ceil() as usize;
            if is_whole { len } else { len.min(cells + MARGIN) }
        })
    }

    /// The same on the cells that a part stores. It is closed where it was cut.
    pub fn cropped(&self, stored: Axes<Range<isize>>) -> Self {
        let Some(shape) = self.metric.shape else { return self.clone() };
        let [x, y] = self.joins.overlap;
        let x = if stored.x.len() == shape.cols { x } else { None };
        let y = if stored.y.len() == shape.rows { y } else { None };
        let fold = self
            .joins
            .fold
            .map(|fold| Fold { sums: [fold.sums[0] - 2 * stored.y.start, fold.sums[1] - 2 * stored.x.start], ..fold });
        let first = self.first.zip(stored).map(|(first, stored)| first + stored.start);
        Self { first, joins: Joins { overlap: [x, y], fold, ..self.joins }, ..self.clone() }
    }

    /// For a field of `shape`.
    pub fn faces(&self, shape: Shape) -> Faces {
        let Metric { rows, cols, is_curvilinear, .. } = &*self.metric;
        let whole = self.metric.shape.unwrap_or(Shape::new(1, 1));
        let row = |row: isize| (self.first.y + row).rem_euclid(whole.rows as isize) as usize;
        let col = |col: isize| (self.first.x + col).rem_euclid(whole.cols as isize) as usize;
        // The faces stay near 1, so that no flux overflows.
        let rate = self.rates.x.max(self.rates.y).max(f64::MIN_POSITIVE);
        let scaled = |[along, across, per_area]: [f64; 3]| {
            [along * self.rates.x / rate, across * self.rates.y / rate, per_area * rate]
        };
        let (lines, pitch) = if *is_curvilinear { (shape.rows, whole.cols) } else { (1, 0) };
        let face = |cell: isize, len: usize, axis| {
            if cell + 1 == len as isize && self.joins.starts_folded(axis) { -1 } else { cell }
        };
        let factors = |line: isize, cell: isize| {
            let at = |line, cell| cols.at(row(line) * pitch + col(cell));
            [
                at(line, face(cell, shape.cols, Axis::X))[0],
                at(face(line, shape.rows, Axis::Y), cell)[1],
                at(line, cell)[2],
            ]
        };
        let line = |line: isize| (0..shape.cols as isize).map(move |cell| factors(line, cell));
        Faces {
            rows: (0..shape.rows as isize).map(|cell| scaled(rows.at(row(cell)))).collect(),
            cols: (0..lines as isize).flat_map(line).collect(),
            pitch: pitch.min(shape.cols),
        }
    }

    /// The same with the stiffness of the valid cells of `field` alone.
    pub fn on_valid_cells(&self, field: &Field) -> Result<Self> {
        let (shape, joins) = (field.shape(), self.joins);
        let faces = self.faces(shape);
        let is_valid = |row, col| joins.source(row, col, shape).is_some_and(|(row, col)| !field.get(row, col).is_nan());
        let face = |row: isize, col: isize, axis: usize| {
            let on = [axis as isize, 1 - axis as isize];
            let is_open = is_valid(row, col) && is_valid(row + on[0], col + on[1]);
            if is_open { joins.face(row, col, on, shape).map_or(0.0, |cell| faces.at(cell)[axis]) } else { 0.0 }
        };
        let exchange = |row: isize, col: isize| {
            let all = face(row, col, 0) + face(row, col - 1, 0) + face(row, col, 1) + face(row - 1, col, 1);
            joins.source(row, col, shape).map_or(0.0, |cell| all * faces.at(cell)[2])
        };
        let of_row = |row: isize| (0..shape.cols as isize).map(|col| exchange(row, col)).fold(0.0, f64::max);
        let stiffness = 2.0 * (0..shape.rows as isize).into_par_iter().map(of_row).reduce(|| 0.0, f64::max);
        ensure_affordable(stiffness).map(|()| Self { stiffness, ..self.clone() })
    }

    pub fn is_curvilinear(&self) -> bool {
        self.metric.is_curvilinear
    }
}

fn ensure_affordable(stiffness: f64) -> Result<()> {
    let (sigma, most) = (stiffness.sqrt() / 2.0, MAX_RADIUS / 4);
    require!(sigma <= most as f64, "sigma is {sigma:.0} of the narrowest cells, and diffusion takes {most} at most");
    Ok(())
}
