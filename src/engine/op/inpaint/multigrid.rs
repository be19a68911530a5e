//! Solves Laplace's equation on any set of cells, in a time that grows as their number does.
//!
//! Conjugate gradients are preconditioned by a K-cycle over groups of four cells (Notay, 2010). The groups follow the
//! strongest links, so narrow cells near a pole and ragged voids need nothing special.

use crate::engine::Result;
use crate::engine::device::cpu::tasks::uninterrupted;

/// The group of a cell that its rim nearly decides by itself.
const NO_GROUP: u32 = u32::MAX;
/// It takes about fifteen.
const MOST_ITERATIONS: usize = 200;

/// (leak + Σ face)·x − Σ face·x_neighbour for each cell.
#[derive(Default)]
pub struct Equations {
    /// Where each cell's links end.
    ends: Vec<u32>,
    /// A neighbour, and the face between the two.
    links: Vec<(u32, f32)>,
    /// The faces towards cells that are known.
    leaks: Vec<f64>,
    /// It must be the exact sum, or a large void would leak.
    diagonal: Vec<f64>,
}

impl Equations {
    pub fn with_room(cells: usize) -> Self {
        let (ends, leaks, diagonal) = (Vec::with_capacity(cells), Vec::with_capacity(cells), Vec::with_capacity(cells));
        Self { ends, links: Vec::with_capacity(4 * cells), leaks, diagonal }
    }

    /// Adds a link to the cell in hand.
    pub fn link(&mut self, other: usize, face: f32) {
        self.links.push((other as u32, face));
    }

    /// Ends the cell in hand.
    pub fn close(&mut self, leak: f64) {
        let own = &self.links[self.ends.last().map_or(0, |&end| end as usize)..];
        self.diagonal.push(own.iter().fold(leak, |sum, &(_, face)| sum + f64::from(face)));
        self.ends.push(self.links.len() as u32);
        self.leaks.push(leak);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    fn of(&self, cell: usize) -> &[(u32, f32)] {
        &self.links[if cell == 0 { 0 } else { self.ends[cell - 1] as usize }..self.ends[cell] as usize]
    }

    #[inline(always)]
    fn inflow(&self, cell: usize, values: &[f64]) -> f64 {
        self.of(cell).iter().map(|&(other, face)| f64::from(face) * values[other as usize]).sum()
    }

    pub fn apply(&self, values: &[f64], out: &mut [f64]) {
        for (cell, out) in out.iter_mut().enumerate() {
            *out = self.diagonal[cell] * values[cell] - self.inflow(cell, values);
        }
    }

    /// The `sources` for values that have had `constant` taken off.
    pub fn less_constant(&self, sources: &[f64], constant: f64) -> Vec<f64> {
        sources.iter().zip(&self.leaks).map(|(source, leak)| source - leak * constant).collect()
    }

    /// One sweep of Gauss and Seidel.
    fn relax(&self, cells: impl Iterator<Item = usize>, sources: &[f64], values: &mut [f64]) {
        for cell in cells {
            // The reciprocal does not wait for the last cell's result.
            let share = if self.diagonal[cell] > 0.0 { self.diagonal[cell].recip() } else { 0.0 };
            values[cell] = (sources[cell] + self.inflow(cell, values)) * share;
        }
    }

    /// Each cell's group, where it joins its most strongly linked neighbour that is still free; and the groups' equations.
    fn paired(&self) -> (Vec<u32>, Self) {
        const FREE: u32 = NO_GROUP - 1;
        let is_decided = |cell: usize| self.leaks[cell] >= 0.8 * self.diagonal[cell];
        let mut groups = Vec::from_iter((0..self.len()).map(|cell| if is_decided(cell) { NO_GROUP } else { FREE }));
        let mut pairs: Vec<[u32; 2]> = Vec::new();
        for cell in 0..self.len() {
            if groups[cell] != FREE {
                continue;
            }
            let strongest = self.of(cell).iter().fold(0.0, |most: f32, &(_, face)| most.max(face));
            let mut partner = (cell as u32, 0.25 * strongest);
            for &(other, face) in self.of(cell) {
                // Links that differ only by rounding pair in their order, which keeps the groups square.
                if groups[other as usize] == FREE && face > 1.001 * partner.1 {
                    partner = (other, face);
                }
            }
            (groups[cell], groups[partner.0 as usize]) = (pairs.len() as u32, pairs.len() as u32);
            pairs.push([cell as u32, partner.0]);
        }
        let mut coarse = Self::with_room(pairs.len());
        for (group, pair) in pairs.iter().enumerate() {
            let (first, mut leak) = (coarse.links.len(), 0.0);
            for &cell in &pair[..if pair[0] == pair[1] { 1 } else { 2 }] {
                leak += self.leaks[cell as usize];
                for &(other, face) in self.of(cell as usize) {
                    match groups[other as usize] {
                        NO_GROUP => leak += f64::from(face),
                        other if other as usize == group => {}
                        other => match coarse.links[first..].iter_mut().find(|link| link.0 == other) {
                            Some(link) => link.1 += face,
                            None => coarse.links.push((other, face)),
                        },
                    }
                }
            }
            coarse.close(leak);
        }
        (groups, coarse)
    }

    /// The values for which the equations give `sources`, to within `tolerance`.
    pub fn solve(&self, sources: Vec<f64>, tolerance: f64) -> Result<Vec<f64>> {
        let (mut coarser, mut residuals) = (Level::below(self)?, sources);
        let [mut values, mut errors, mut direction, mut image] = [(); 4].map(|()| vec![0.0; self.len()]);
        let mut energy = 1.0;
        for _ in 0..MOST_ITERATIONS {
            uninterrupted()?;
            cycle(self, coarser.as_deref_mut(), &residuals, &mut errors);
            if errors.iter().all(|error| error.abs() <= tolerance) {
                break;
            }
            let overlap = dot(&errors, &image) / energy;
            direction.iter_mut().zip(&errors).for_each(|(direction, error)| *direction = error - overlap * *direction);
            self.apply(&direction, &mut image);
            energy = dot(&direction, &image);
            if energy <= 0.0 {
                return Ok(values);
            }
            let step = dot(&direction, &residuals) / energy;
            add(&mut values, step, &direction);
            add(&mut residuals, -step, &image);
        }
        add(&mut values, 1.0, &errors);
        Ok(values)
    }
}

/// The groups of a finer level, with their equations and their working memory.
struct Level {
    groups: Vec<u32>,
    equations: Equations,
    /// Whether it is so much smaller than the finer level that it can be visited twice.
    is_small: bool,
    work: [Vec<f64>; 5],
    coarser: Option<Box<Self>>,
}

impl Level {
    fn below(finer: &Equations) -> Result<Option<Box<Self>>> {
        uninterrupted()?;
        let (mut groups, half) = finer.paired();
        uninterrupted()?;
        let (outer, equations) = half.paired();
        drop(half);
        groups.iter_mut().filter(|group| **group != NO_GROUP).for_each(|group| *group = outer[*group as usize]);
        let len = equations.len();
        if len == 0 || len == finer.len() {
            return Ok(None);
        }
        let (work, coarser) = ([(); 5].map(|()| vec![0.0; len]), Self::below(&equations)?);
        Ok(Some(Box::new(Self { groups, equations, is_small: 5 * len < 2 * finer.len(), work, coarser })))
    }

    /// Up to two steps of conjugate gradients, from the sources in the first of `work` to the values in the second.
    fn solve(&mut self) {
        let Self { equations, work: [sources, first, first_image, second, second_image], coarser, .. } = self;
        cycle(equations, coarser.as_deref_mut(), sources, first);
        equations.apply(first, first_image);
        let energy = dot(first, first_image);
        if energy <= 0.0 {
            return;
        }
        let mut steps = [dot(first, sources) / energy, 0.0];
        if self.is_small {
            add(sources, -steps[0], first_image);
            cycle(equations, coarser.as_deref_mut(), sources, second);
            equations.apply(second, second_image);
            let (overlap, whole) = (dot(second, first_image) / energy, dot(second, second_image));
            let rest = whole - overlap * overlap * energy;
            if rest > 1e-12 * whole {
                steps[1] = dot(second, sources) / rest;
                steps[0] -= overlap * steps[1];
            }
        }
        first.iter_mut().zip(&*second).for_each(|(first, second)| *first = steps[0] * *first + steps[1] * second);
    }
}

/// Makes `values` a rough solution for `sources`.
fn cycle(equations: &Equations, coarser: Option<&mut Level>, sources: &[f64], values: &mut [f64]) {
    values.fill(0.0);
    equations.relax(0..values.len(), sources, values);
    if let Some(level) = coarser {
        level.work[0].fill(0.0);
        for (cell, &group) in level.groups.iter().enumerate().filter(|(_, group)| **group != NO_GROUP) {
            let residual = sources[cell] + equations.inflow(cell, values) - equations.diagonal[cell] * values[cell];
            level.work[0][group as usize] += residual;
        }
        level.solve();
        for (value, &group) in values.iter_mut().zip(&level.groups).filter(|(_, group)| **group != NO_GROUP) {
            *value += level.work[1][group as usize];
        }
    }
    equations.relax((0..values.len()).rev(), sources, values);
}

pub fn dot(one: &[f64], other: &[f64]) -> f64 {
    // Several sums, so that each addition need not wait for the last.
    let ((ones, last_ones), (others, last_others)) = (one.as_chunks::<8>(), other.as_chunks::<8>());
    let mut sums = [0.0; 8];
    ones.iter().zip(others).for_each(|(one, other)| (0..8).for_each(|lane| sums[lane] += one[lane] * other[lane]));
    last_ones.iter().zip(last_others).map(|(one, other)| one * other).chain(sums).sum()
}

pub fn add(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
