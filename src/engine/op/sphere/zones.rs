//! The great-circle sum at a cost that does not grow with σ.
//!
//! The weight between two cells is smooth in the position of each, so it can be interpolated from the
//! weights between nodes that lie a fraction of σ apart. That holds at the poles too, since no step takes
//! the filter to be separable. Each zone of latitude has as many nodes along a parallel as it needs:
//!
//! 1. *gather* the rows, times their areas, onto parallels of nodes;
//! 2. take each of those *down* onto its nodes;
//! 3. *couple* the nodes, by the true weights between them;
//! 4. interpolate *up* along each parallel;
//! 5. *spread* the parallels back over the rows.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;

use rayon::prelude::*;

use super::Sphere;
use super::nodes::{BLOCK, LEAD, LEAST_STRIDE, Lattice, ORDER, lagrange};
use crate::engine::Boundary;

/// The parallels of nodes that a zone spans. Short zones repeat more of their neighbours' work, and
/// long ones near a pole take too many nodes along it.
const SPAN: [f64; 2] = [32.0, 128.0];
/// The tails that are left out weigh this share of one cell, so that even a lone cell in a lake is right.
const TAILS: f64 = 3e-4;

/// Lists of different lengths, end to end.
pub struct Lists<T> {
    pub items: Vec<T>,
    /// Where each starts, and where the last ends.
    pub starts: Vec<u32>,
}

impl<T> Lists<T> {
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }
}

impl<T> std::ops::Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}

impl<T, L: IntoIterator<Item = T>> FromIterator<L> for Lists<T> {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let (mut items, mut starts) = (Vec::new(), vec![0]);
        for list in lists {
            items.extend(list);
            starts.push(items.len() as u32);
        }
        Self { items, starts }
    }
}

/// A line, and what it is multiplied by.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Share {
    pub line: u32,
    pub weight: f32,
}

/// The weights of one source parallel in a target.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Coupling {
    pub source: u32,
    /// Where they start in [`Zone::weights`], from the centre outwards.
    pub first_weight: u32,
    pub radius: u32,
}

/// A missing cell is filled if `row` has a valid cell within `cols` of it.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Reach {
    /// Negative for a row beyond a `zero` edge, which is all valid.
    pub row: i32,
    pub cols: u32,
}

/// Some rows, and the parallels of nodes that make them: sources, which are coupled to targets.
pub struct Zone {
    pub rows: Range<usize>,
    /// Among [`Zones::lattices`].
    pub lattice: usize,
    /// For each source, its rows.
    pub gather: Lists<Share>,
    /// For each source, the weight of its rows beyond a `zero` edge, and of all of them.
    pub totals: Vec<[f32; 2]>,
    /// For each target.
    pub couplings: Lists<Coupling>,
    pub weights: Vec<f32>,
    /// For each row, its targets.
    pub spread: Lists<Share>,
    /// For each row, under `fill`.
    pub reach: Lists<Reach>,
}

pub struct Zones {
    pub zones: Vec<Zone>,
    pub lattices: Vec<Lattice>,
}

impl Zones {
    /// For making `rows` of the sphere.
    pub fn new(sphere: &Sphere, rows: Range<usize>, fills: bool) -> Self {
        let design = Design::new(sphere, fills);
        let drafts: Vec<_> = design.cut(rows).into_par_iter().map(|rows| design.zone(rows)).collect();
        let mut needs: Vec<(f64, usize)> = Vec::new();
        let mut zones = Vec::new();
        for (zone, spacing) in drafts {
            let widest = zone.couplings.items.iter().map(|coupling| coupling.radius as usize).max().unwrap_or(0);
            let need = (spacing, widest.next_multiple_of(BLOCK / 2));
            let lattice = needs.iter().position(|other| *other == need).unwrap_or(needs.len());
            if lattice == needs.len() {
                needs.push(need);
            }
            zones.push(Zone { lattice, ..zone });
        }
        let lattice = |(spacing, margin)| Lattice::new(sphere.cols, sphere.step, spacing, margin);
        Self { zones, lattices: needs.into_par_iter().map(lattice).collect() }
    }
}

/// Where parallels of nodes lie.
#[derive(Clone, Copy)]
enum Parallels {
    OnRows,
    /// `to_pole` of them from the equator to a pole. They go on across it, unless they are `bounded`.
    Even {
        to_pole: isize,
        bounded: bool,
    },
}

impl Parallels {
    fn latitude(self, sphere: &Sphere, node: isize) -> f64 {
        match self {
            Self::OnRows => sphere.latitude(node),
            Self::Even { to_pole, .. } => FRAC_PI_2 * node as f64 / to_pole as f64,
        }
    }

    /// The nodes that stand for `row`, with their weights.
    fn stencil(self, sphere: &Sphere, row: isize) -> impl Iterator<Item = (isize, f64)> + use<> {
        let Self::Even { to_pole, bounded } = self else { return (row..).zip([1.0; ORDER]).take(1) };
        let position = sphere.latitude(row) / FRAC_PI_2 * to_pole as f64;
        let first = position.floor() as isize - LEAD;
        let first = if bounded { first.clamp(-to_pole, to_pole + 1 - ORDER as isize) } else { first };
        (first..).zip(lagrange(position, first)).take(ORDER)
    }

    /// The nodes that stand for `rows`, of which there is at least one.
    fn covering(self, sphere: &Sphere, rows: Range<isize>) -> Range<isize> {
        let nodes = || self.stencil(sphere, rows.start).chain(self.stencil(sphere, rows.end - 1)).map(|(node, _)| node);
        nodes().min().unwrap_or_default()..nodes().max().unwrap_or_default() + 1
    }
}

/// How finely the nodes lie, and how far they are coupled.
struct Design<'a> {
    sphere: &'a Sphere,
    fills: bool,
    nodes_per_sigma: f64,
}

impl<'a> Design<'a> {
    fn new(sphere: &'a Sphere, fills: bool) -> Self {
        // The error is about 1e-4 of the weights near the centre, and more in the tails. Those count where
        // few cells are valid, and the more so the more cells σ spans; but then nodes are cheap.
        let cells = sphere.sigma.y / sphere.mean_height(0..sphere.rows());
        let nodes_per_sigma = (0.75 * cells.sqrt()).clamp(if fills { 3.5 } else { 2.2 }, 4.5);
        Self { sphere, fills, nodes_per_sigma }
    }

    /// Between nodes, for a Gaussian of `sigma` radians.
    fn spacing(&self, sigma: f64) -> f64 {
        /// A very wide Gaussian still has a cusp at the far side of the globe.
        const WIDEST: f64 = TAU / 128.0;
        (sigma / self.nodes_per_sigma).min(WIDEST)
    }

    fn cut(&self, rows: Range<usize>) -> Vec<Range<usize>> {
        let sphere = self.sphere;
        let mut zones = Vec::new();
        let mut start = rows.start;
        while start < rows.end {
            let latitude = sphere.latitude(start as isize);
            let spacing = self.spacing(sphere.sigma.y).max(sphere.mean_height(start..start + 1));
            let room = (FRAC_PI_2 + latitude).min((FRAC_PI_2 - latitude) / 2.0);
            let top = latitude + room.clamp(SPAN[0] * spacing, SPAN[1] * spacing);
            let is_last = sphere.latitude(rows.end as isize - 1) < top + SPAN[0] * spacing / 2.0;
            let end = if is_last { rows.end } else { sphere.rows_between(latitude, top).end as usize };
            zones.push(start..end);
            start = end;
        }
        zones
    }

    /// In σ.
    fn cut_off(&self, rows: &Range<usize>) -> f64 {
        let sphere = self.sphere;
        let highest = [rows.start, rows.end - 1].map(|row| sphere.latitude(row as isize).abs());
        let height = sphere.mean_height(rows.clone());
        let width = sphere.step * highest[0].max(highest[1]).cos().max(height / 8.0);
        let cells = TAU * (sphere.sigma.x / width).max(1.0) * (sphere.sigma.y / height).max(1.0);
        // `fill` may rest on one cell at 4σ.
        let faintest = if self.fills { 8.0 } else { 0.0 };
        (2.0 * ((cells / TAILS).ln() + faintest)).sqrt().min(Sphere::REACH)
    }

    fn parallels(&self, rows: &Range<usize>) -> Parallels {
        let Sphere { sigma, .. } = *self.sphere;
        let ends = [rows.start, rows.end - 1].map(|row| self.sphere.latitude(row as isize).abs());
        let sees_pole = ends[0].max(ends[1]) + (Sphere::REACH + 4.0) * sigma.y > FRAC_PI_2;
        // Unequal widths mean nothing across a pole, and change fast beside it. Lopsided stencils need finer nodes too.
        let bounded = sees_pole && !self.sphere.is_round();
        let finer = if bounded { 0.6 * (sigma.x / sigma.y).powi(2).clamp(0.25, 1.0) } else { 1.0 };
        let spacing = self.spacing(sigma.y) * finer;
        if spacing < LEAST_STRIDE * self.sphere.mean_height(rows.clone()) {
            return Parallels::OnRows;
        }
        Parallels::Even { to_pole: (FRAC_PI_2 / spacing).ceil() as isize, bounded }
    }

    /// Between the nodes along a parallel, for targets between these latitudes.
    fn spacing_along(&self, [low, high]: [f64; 2]) -> f64 {
        /// Where a grid that does not close sees across a pole, its weights end abruptly half way round.
        const WIDEST_AT_A_BREAK: f64 = TAU / 1024.0;
        let sphere = self.sphere;
        let lowest = 0f64.clamp(low, high).abs().min(FRAC_PI_2);
        let shrink = (lowest.cos() * (lowest - 2.0 * sphere.sigma.y).max(0.0).cos()).sqrt();
        let widest = self.spacing(sphere.sigma.x / shrink);
        let closes = sphere.boundary.x == Boundary::Wrap && (sphere.period as f64 * sphere.step - TAU).abs() < 1e-9;
        let sees_pole = low.abs().max(high.abs()) + 4.0 * sphere.sigma.x.max(sphere.sigma.y) > FRAC_PI_2;
        Lattice::spacing(if sees_pole && !closes { widest.min(WIDEST_AT_A_BREAK) } else { widest }, sphere.step)
    }

    /// The zone, without its lattice, and the spacing of that.
    fn zone(&self, rows: Range<usize>) -> (Zone, f64) {
        let sphere = self.sphere;
        let (parallels, cut_off) = (self.parallels(&rows), self.cut_off(&rows));
        let latitude = |node: isize| parallels.latitude(sphere, node);
        let targets = parallels.covering(sphere, rows.start as isize..rows.end as isize);
        let ends = [rows.start, rows.end - 1].map(|row| sphere.latitude(row as isize));
        let spacing = self.spacing_along(ends);

        // Rows further off than this reach the zone only through nodes that are themselves out of reach.
        let rise = (cut_off + 0.5).min(Sphere::REACH) * sphere.sigma.y;
        let seen = sphere.rows_between(ends[0] - rise, ends[1] + rise);
        let sources = parallels.covering(sphere, seen.clone());
        let (gather, totals) = self.gather(parallels, seen, &sources);

        let couple = |target: isize| -> Vec<(usize, Vec<f32>)> {
            let coupled = sources.clone().enumerate().filter_map(|(index, source)| {
                let (a, b) = (latitude(target), latitude(source));
                // The nearer of the ways along a meridian and across a pole.
                let apart = (a - b).abs().min((PI - (a + b).abs()).abs());
                let is_near = apart <= cut_off * sphere.sigma.y;
                let half = is_near.then(|| sphere.pair(a, b).weights_within(cut_off, spacing))?;
                (!half.is_empty()).then_some((index, half))
            });
            coupled.collect()
        };
        let coupled: Vec<_> = targets.clone().into_par_iter().map(couple).collect();
        let whole = |half: &[f32]| 2.0 * half.iter().map(|&weight| f64::from(weight)).sum::<f64>() - f64::from(half[0]);
        let response = |list: &Vec<(usize, Vec<f32>)>| -> f64 {
            list.iter().map(|(source, half)| f64::from(totals[*source][1]) * whole(half)).sum()
        };
        let responses: Vec<f64> = coupled.iter().map(response).collect();
        let mut weights = Vec::new();
        let mut store = |(source, half): (usize, Vec<f32>)| {
            let first_weight = weights.len() as u32;
            weights.extend(&half);
            Coupling { source: source as u32, first_weight, radius: half.len() as u32 - 1 }
        };
        let couplings = coupled.into_iter().map(|list| list.into_iter().map(&mut store).collect::<Vec<_>>()).collect();

        // Each row is divided by what a field of ones would come to there.
        let spread = |row: usize| {
            let stencil =
                || parallels.stencil(sphere, row as isize).map(|(node, weight)| (node - targets.start, weight));
            let total: f64 = stencil().map(|(node, weight)| weight * responses[node as usize]).sum();
            stencil().map(move |(node, weight)| Share { line: node as u32, weight: (weight / total) as f32 })
        };
        let spread = rows.clone().map(spread).collect();
        let reach = |row: usize| {
            let reach = |(other, cols): (isize, usize)| Reach {
                row: sphere.source_row(other).0.map_or(-1, |row| row as i32),
                cols: cols as u32,
            };
            if self.fills { sphere.fill_reach(row).map(reach).collect() } else { Vec::new() }
        };
        let reach = rows.clone().into_par_iter().map(reach).collect::<Vec<_>>().into_iter().collect();
        (Zone { rows, lattice: 0, gather, totals, couplings, weights, spread, reach }, spacing)
    }

    /// See [`Zone::gather`] and [`Zone::totals`].
    fn gather(
        &self,
        parallels: Parallels,
        seen: Range<isize>,
        sources: &Range<isize>,
    ) -> (Lists<Share>, Vec<[f32; 2]>) {
        let sphere = self.sphere;
        // Makes the weights of a source add up to about 1.
        let unit = seen.clone().map(|row| sphere.source_row(row).1).sum::<f64>() / sources.len() as f64;
        let mut shares: Vec<Vec<(Option<usize>, f64)>> = vec![Vec::new(); sources.len()];
        for row in seen {
            let (source, area) = sphere.source_row(row);
            for (node, weight) in parallels.stencil(sphere, row) {
                shares[(node - sources.start) as usize].push((source, weight * area / unit));
            }
        }
        let mut totals = Vec::new();
        let merge = |mut shares: Vec<(Option<usize>, f64)>| {
            shares.sort_by_key(|&(row, _)| row);
            let sum = |shares: &[(Option<usize>, f64)]| shares.iter().map(|(_, weight)| weight).sum::<f64>() as f32;
            totals.push([sum(&shares[..shares.partition_point(|(row, _)| row.is_none())]), sum(&shares)]);
            let same_row = shares.chunk_by(|a, b| a.0 == b.0);
            same_row.filter_map(|same| Some(Share { line: same[0].0? as u32, weight: sum(same) })).collect::<Vec<_>>()
        };
        (shares.into_iter().map(merge).collect(), totals)
    }
}
