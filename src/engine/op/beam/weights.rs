//! A Gaussian that is turned by any angle, and may be as thin as a line, as two passes.
//!
//! The first runs along the axis in which it is wider, and follows its slant by a spline across that axis. The spline
//! spreads each weight by the same amount wherever it falls, and the second pass, across, makes up the difference.

use crate::engine::Axes;

/// The cells that the spline covers, and the variance and the fourth cumulant that it adds.
const SPLINE_CELLS: usize = 6;
const SPLINE_CUMULANTS: [f64; 2] = [SPLINE_CELLS as f64 / 12.0, -(SPLINE_CELLS as f64) / 120.0];
/// A sampled Gaussian of less variance than this, in cells², has neither its variance nor its shape.
const LEAST_SAMPLED: f64 = 0.6;
const SIGMAS: f64 = 4.5;

/// Weights on consecutive cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Stroke {
    /// From the result's cell to the first of them.
    pub start: Axes<isize>,
    pub weights: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    /// Whether its strokes run along a row.
    pub is_along_rows: bool,
    pub strokes: Vec<Stroke>,
}

impl Pass {
    /// Each weight, with the step to its cell.
    pub fn taps(&self) -> impl Iterator<Item = (Axes<isize>, f64)> {
        self.strokes.iter().flat_map(move |Stroke { start, weights }| {
            (0..).zip(weights).map(move |(step, &weight)| match self.is_along_rows {
                true => (Axes { x: start.x + step, y: start.y }, weight),
                false => (Axes { x: start.x, y: start.y + step }, weight),
            })
        })
    }

    pub fn radius(&self) -> Axes<usize> {
        self.taps()
            .fold(Axes::both(0), |radius, (step, _)| radius.zip(step).map(|(own, step)| own.max(step.unsigned_abs())))
    }
}

/// For a Gaussian with these second moments in cells: along x, along y, and their product.
pub fn passes([xx, yy, xy]: [f64; 3]) -> Vec<Pass> {
    /// A moment that is less than this is the rounding of a header.
    const NOTHING: f64 = 1e-4;
    let is_tall = yy > xx;
    let (wide, narrow) = (xx.max(yy), xx.min(yy));
    let stroke = |along: isize, across: isize, weights| Stroke {
        start: Axes { x: along, y: across }.swapped_if(is_tall),
        weights,
    };
    let centred = |weights: &[f64]| -(weights.len() as isize / 2);
    let across = |variance: f64, cumulant: f64| {
        let weights = gaussian(variance, cumulant);
        Pass { is_along_rows: is_tall, strokes: vec![stroke(0, centred(&weights), weights)] }
    };
    if wide < NOTHING {
        return Vec::new();
    }
    let weights = gaussian(wide, 0.0);
    if xy.abs() < NOTHING {
        let along = Pass { is_along_rows: !is_tall, strokes: vec![stroke(centred(&weights), 0, weights)] };
        return [along].into_iter().chain((narrow >= NOTHING).then(|| across(narrow, 0.0))).collect();
    }
    let slant = (xy / wide).clamp(-1.0, 1.0);
    let spread = |(along, &weight): (isize, &f64)| {
        let place = slant * along as f64;
        let first = place.floor() as isize + 1 - SPLINE_CELLS as isize / 2;
        stroke(along, first, spline(place - place.floor()).map(|share| share * weight).into())
    };
    let slanted = Pass { is_along_rows: is_tall, strokes: (centred(&weights)..).zip(&weights).map(spread).collect() };
    vec![slanted, across((narrow - slant * xy).max(0.0) - SPLINE_CUMULANTS[0], -SPLINE_CUMULANTS[1])]
}

/// The B-spline's weights for a place that lies this `share` of a cell beyond the last of its first half.
fn spline(share: f64) -> [f64; SPLINE_CELLS] {
    let mut weights = [0.0; SPLINE_CELLS];
    weights[0] = 1.0;
    for degree in 1..SPLINE_CELLS {
        for cell in (0..=degree).rev() {
            let earlier = if cell > 0 { (share + (degree - cell) as f64) * weights[cell - 1] } else { 0.0 };
            weights[cell] = (earlier + (cell as f64 + 1.0 - share) * weights[cell]) / degree as f64;
        }
    }
    weights
}

/// Symmetric weights that sum to 1. A narrow filter has just this `variance`, which may be negative, and this fourth
/// `cumulant`: its spectrum is the Gaussian's as a power series in the second difference.
fn gaussian(variance: f64, cumulant: f64) -> Vec<f64> {
    /// ω² and ω⁴ as power series in 2 − 2 cos ω.
    const SQUARE: [f64; 5] = [0.0, 1.0, 1.0 / 12.0, 1.0 / 90.0, 1.0 / 560.0];
    const FOURTH: [f64; 5] = [0.0, 0.0, 1.0, 1.0 / 6.0, 7.0 / 240.0];
    if variance >= LEAST_SAMPLED {
        let radius = (SIGMAS * variance.sqrt()).round() as i32;
        let weights = Vec::from_iter((-radius..=radius).map(|cell| (-0.5 * f64::from(cell).powi(2) / variance).exp()));
        let total: f64 = weights.iter().sum();
        return weights.into_iter().map(|weight| weight / total).collect();
    }
    let logarithm = |power: usize| cumulant / 24.0 * FOURTH[power] - variance / 2.0 * SQUARE[power];
    let mut series = vec![1.0];
    for power in 1..SQUARE.len() {
        series
            .push((1..=power).map(|own| own as f64 * logarithm(own) * series[power - own]).sum::<f64>() / power as f64);
    }
    // Horner's scheme, in which multiplying is taking the second difference.
    series.iter().rev().fold(Vec::new(), |inner: Vec<f64>, coefficient| {
        let at =
            |cell: usize, back: usize| cell.checked_sub(back).and_then(|cell| inner.get(cell)).copied().unwrap_or(0.0);
        let len = if inner.is_empty() { 1 } else { inner.len() + 2 };
        let mut weights = Vec::from_iter((0..len).map(|cell| 2.0 * at(cell, 1) - at(cell, 0) - at(cell, 2)));
        weights[len / 2] += coefficient;
        weights
    })
}
