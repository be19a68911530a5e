//! The weight that each cell of an axis gives to each other.

use std::ops::Range;

use rayon::prelude::*;

use crate::engine::Boundary;
use crate::engine::op::Line;

/// The most weights that are held at a time. A long uneven axis has many more.
const BLOCK_WEIGHTS: usize = 1 << 22;

/// As a constant, this leaves Σw below 0 through the later passes, so that the cell keeps its value.
const HELD: f32 = -1e30;

/// What is summed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summand {
    Values,
    /// With the weights squared.
    Variances,
    /// What lies beyond a `zero` edge counts as valid.
    Mask,
}

/// The weights of one cell. `Cell` in `shaders/sums/pass.wgsl` is its twin.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Cell {
    /// From the cell to the first that it weighs. The others follow, round the end of the axis if it wraps.
    pub first: i32,
    /// Where its weights start among the [`Weights::values`].
    pub start: u32,
    pub count: u32,
    /// Added to the sum.
    pub constant: f32,
}

/// Those of some consecutive cells of an axis.
pub struct Weights {
    pub indices: Range<usize>,
    pub cells: Vec<Cell>,
    /// On an even axis, cells that are far from both ends share theirs.
    pub values: Vec<f32>,
}

impl Weights {
    /// For all the cells of `line`, a block at a time.
    pub fn blocks(line: Line, summand: Summand) -> impl Iterator<Item = Self> {
        let block = BLOCK_WEIGHTS / line.span();
        (0..line.len).step_by(block).map(move |first| Self::new(line, summand, first..line.len.min(first + block)))
    }

    fn new(line: Line, summand: Summand, indices: Range<usize>) -> Self {
        let radius = line.radius().max(line.partner().map_or(0, |other| other.radius()));
        let wraps_once = line.boundary == Boundary::Wrap && 2 * radius < line.len;
        let is_shared = |index: usize| line.uneven.is_none() && (wraps_once || !line.sees_beyond_an_end(index));
        let of_cell = |index| (!is_shared(index)).then(|| of_one(line, summand, index));
        let own: Vec<_> = indices.clone().into_par_iter().with_min_len(64).map(of_cell).collect();
        let mut values = Vec::new();
        let mut store = |(cell, weights): (Cell, Vec<f32>)| {
            let start = values.len() as u32;
            values.extend(weights);
            Cell { start, ..cell }
        };
        let shared = indices.clone().find(|&index| is_shared(index)).map(|index| store(of_one(line, summand, index)));
        let cells = own.into_iter().filter_map(|own| own.map(&mut store).or(shared)).collect();
        Self { indices, cells, values }
    }

    pub fn of(&self, cell: Cell) -> &[f32] {
        &self.values[cell.start as usize..][..cell.count as usize]
    }
}

/// The weights of cell `index`, where those that fall on the same cell are added up. Also the step to the first, and
/// the weight beyond a `zero` edge.
fn totals(line: Line, index: usize) -> (isize, Vec<f64>, f64) {
    let (offsets, weights) = (line.offsets(index), line.weights(index));
    let wraps_once = line.boundary == Boundary::Wrap && weights.len() <= line.len;
    if wraps_once || !line.sees_beyond_an_end(index) {
        (*offsets.start(), weights, 0.0)
    } else {
        let sources = offsets.map(|offset| line.boundary.source(index as isize + offset, line.len));
        let seen = sources.clone().flatten();
        let (low, high) = seen.fold((index, index), |(low, high), source| (low.min(source), high.max(source)));
        let (mut totals, mut outside) = (vec![0.0; high - low + 1], 0.0);
        for (source, weight) in sources.zip(weights) {
            *source.map_or(&mut outside, |source| &mut totals[source - low]) += weight;
        }
        (low as isize - index as isize, totals, outside)
    }
}

fn of_one(line: Line, summand: Summand, index: usize) -> (Cell, Vec<f32>) {
    let (first, totals, outside) = self::totals(line, index);
    let products = || {
        let (other_first, others, _) = self::totals(line.partner().unwrap_or(line), index);
        let other = |offset: isize| others.get((offset - other_first).rem_euclid(line.len as isize) as usize);
        (first..).zip(&totals).map(|(offset, own)| (own * other(offset).unwrap_or(&0.0)) as f32).collect()
    };
    let (constant, values) = match summand {
        Summand::Values => (0.0, rounded(&totals)),
        Summand::Variances => (0.0, products()),
        Summand::Mask => (if line.holds(index) { HELD } else { outside as f32 }, rounded(&totals)),
    };
    (Cell { first: first as i32, start: 0, count: values.len() as u32, constant }, values)
}

/// The largest weight makes up for the rounding of the others, which would be a bias at every iteration.
fn rounded(weights: &[f64]) -> Vec<f32> {
    let mut rounded = Vec::from_iter(weights.iter().map(|&weight| weight as f32));
    let lost: f64 = weights.iter().zip(&rounded).map(|(&exact, &own)| exact - f64::from(own)).sum();
    if let Some(largest) = rounded.iter_mut().max_by(|one, other| one.total_cmp(other)) {
        *largest = (f64::from(*largest) + lost) as f32;
    }
    rounded
}
