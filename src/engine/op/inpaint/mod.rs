//! Fills voids with the solution of Δf = 0, in `f64` on the CPU. `run/inpainted.rs` does so as the cells are read.

mod multigrid;
mod voids;

use std::ops::Range;

pub use voids::Voids;

use self::multigrid::{Equations, add, dot};
use self::voids::BAND_CELLS;
use super::Spec;
use crate::engine::device::cpu::tasks::uninterrupted;
use crate::engine::domain::markers::Extent;
use crate::engine::domain::sizes::{Neighbours, Sizes};
use crate::engine::domain::{Axis, Table, stored_cells};
use crate::engine::stream::Source;
use crate::engine::{Axes, Boundary, Result, Shape, Window, require};

/// What solving takes for each cell of a void, with the coarser levels.
pub const BYTES_PER_CELL: u64 = 160;
/// What is promised, relative to the slice's spread, and what the solver goes on to, relative to the rim's.
pub const TOLERANCE: f64 = 1e-4;
const SOLVED: f64 = 5e-6;

#[derive(Clone, Debug)]
pub struct Inpainting {
    /// The cells of the largest void that is filled.
    pub limit: u64,
    pub neighbours: Axes<Neighbours>,
    faces: Axes<[Table; 2]>,
}

/// Laplace's equation on some voids.
pub struct Problem {
    equations: Equations,
    sources: Vec<f64>,
    /// Of the valid cells around them.
    rim: Extent,
    /// The row and the place of each of their runs, with the number of its first cell among the unknowns.
    pub runs: Vec<(usize, usize, usize)>,
}

impl Inpainting {
    pub fn of(spec: &Spec) -> Result<Option<Self>> {
        let (Some(limit), domain) = (spec.request.inpaint, spec.domain) else { return Ok(None) };
        require!(
            domain.geo.list.is_none(),
            "{} needs a map, and this is a list of cells",
            spec.request.spell("inpaint")
        );
        // Repeated meridians lie beside their true neighbours already.
        let edges = domain.orders()?.as_ref().zip(spec.flat_boundary());
        let sizes = Sizes::of(
            domain,
            edges.map(|(order, boundary)| if order.repeats() > 0 { Boundary::Reflect } else { boundary }),
        )?;
        let faces = Axis::BOTH.map(|axis| sizes.faces(axis));
        Ok(Some(Self { limit: limit.0, faces, neighbours: sizes.neighbours }))
    }

    /// For the `stored` columns and rows.
    pub fn part(&self, stored: &Axes<Range<isize>>) -> Self {
        let cells =
            stored.clone().zip(self.neighbours.as_ref()).map(|(stored, own)| stored_cells(stored, own[0].len()));
        let cut = |(cells, own): (&Vec<usize>, &Neighbours)| {
            [0, 1].map(|side| {
                let next = |place: usize| {
                    let other = own[side][cells[place]];
                    let places = [(place + cells.len() + 2 * side - 1) % cells.len(), other];
                    places.into_iter().find(|&own| cells.get(own) == Some(&other)).unwrap_or(place)
                };
                (0..cells.len()).map(next).collect()
            })
        };
        let faces = self.faces.as_ref().map(|tables| tables.each_ref().map(|table| table.pick(&cells)));
        Self { limit: self.limit, neighbours: cells.as_ref().zip(self.neighbours.as_ref()).map(cut), faces }
    }

    /// How far from a cell the rim of its void can lie, if that is filled.
    #[cfg(feature = "program")]
    pub fn reach(&self) -> usize {
        self.limit.min(u32::MAX.into()) as usize + 1
    }

    /// All of an axis along which a part that is cut under `boundary` would lack some cell's neighbours, or else 0.
    #[cfg(feature = "program")]
    pub fn least_halo(&self, boundary: Axes<Boundary>) -> Axes<usize> {
        use crate::engine::domain::sizes::in_line;

        self.neighbours.as_ref().zip(boundary).map(|(own, boundary)| {
            let len = own[0].len();
            let is_in_line = [false, boundary == Boundary::Wrap].into_iter().any(|wraps| *own == in_line(len, wraps));
            if is_in_line { 0 } else { len }
        })
    }

    /// Whether `source`, which has the `stored` columns and rows, lacks a part of a void that may be filled and that
    /// reaches more than `margin` cells into it.
    #[cfg(feature = "program")]
    pub fn is_cut_by(&self, stored: &Axes<Range<isize>>, margin: usize, source: &mut dyn Source) -> Result<bool> {
        let part = self.part(stored);
        // Along each axis, whether a cell before the first and one after the last is left out.
        let are_cut =
            stored.as_ref().zip(self.neighbours.as_ref().zip(part.neighbours.as_ref())).map(|(stored, (all, own))| {
                let cells = stored_cells(stored.clone(), all[0].len());
                [(0, 0), (1, cells.len() - 1)]
                    .map(|(side, end)| own[side][end] == end && all[side][cells[end]] != cells[end])
            });
        if are_cut.all(|ends| *ends == [false; 2]) {
            return Ok(false);
        }
        let ends = are_cut.zip(source.shape().into());
        let is_cut = |bounds: &Axes<Range<usize>>| {
            let axes = bounds.as_ref().zip(ends);
            axes.all(|(own, ([first, last], len))| {
                (!first || own.end >= margin) && (!last || own.start + margin <= *len)
            }) && !axes.all(|(own, ([first, last], len))| (!first || own.start > 0) && (!last || own.end < *len))
        };
        for slice in 0..source.slices() {
            let found = Voids::find(source, slice, &part.neighbours)?;
            if found.voids.iter().any(|void| void.cells <= self.limit && is_cut(&void.bounds)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The equations of those of `voids` that `are_chosen`, which lie within `bounds`. The rim is
    /// read less `offset`.
    pub fn pose(
        &self,
        (source, slice, offset): (&mut dyn Source, usize, f64),
        voids: &Voids,
        are_chosen: impl Fn(u32) -> bool,
        bounds: &Axes<Range<usize>>,
    ) -> Result<Problem> {
        let (mut runs, mut cells) = (Vec::new(), 0);
        let skipped = voids.of_row(bounds.y.start).start;
        let mut firsts = vec![usize::MAX; voids.of_row(bounds.y.end - 1).end - skipped];
        for row in bounds.y.clone() {
            for place in voids.of_row(row).filter(|&place| are_chosen(voids.runs[place].void)) {
                runs.push((row, place, cells));
                firsts[place - skipped] = cells;
                cells += voids.runs[place].cols().len();
            }
        }
        let unknown = |row: usize, col: usize| {
            let place = voids.at(row, col)?;
            Some(firsts[place - skipped] + col - voids.runs[place].start as usize)
        };

        let Shape { rows, cols } = source.shape();
        let is_inner = bounds.x.start > 0 && bounds.x.end < cols;
        let columns = if is_inner { bounds.x.start - 1..bounds.x.end + 1 } else { 0..cols };
        let mut read = |rows: Range<usize>| {
            let mut values = vec![0.0; rows.len() * columns.len()];
            source.read(slice, Window::new(rows, columns.clone()), offset, &mut values).map(|()| values)
        };
        let (mut equations, mut sources) = (Equations::with_room(cells), Vec::with_capacity(cells));
        let (mut band, mut values, mut rim) = (0..0, Vec::new(), Extent::default());
        for own in runs.chunk_by(|one, other| one.0 == other.0) {
            uninterrupted()?;
            let row = own[0].0;
            if band.end < rows.min(row + 2) {
                band = row.saturating_sub(1)..rows.min(row + 2 + BAND_CELLS / columns.len()).min(bounds.y.end + 1);
                values = read(band.clone())?;
            }
            let others = [0, 1].map(|side| self.neighbours.y[side][row]);
            // Across a seam, a neighbouring row lies far away.
            let [above, below] =
                others.map(|other| (!band.contains(&other)).then(|| read(other..other + 1)).transpose());
            let line = |row: usize| &values[(row - band.start) * columns.len()..][..columns.len()];
            let far = [above?, below?];
            let lines = [0, 1].map(|side| far[side].as_deref().unwrap_or_else(|| line(others[side])));
            for col in own.iter().flat_map(|&(_, place, _)| voids.runs[place].cols()) {
                let along = [1, 0].map(|side| (row, self.neighbours.x[side][col], &self.faces.x[side], line(row)));
                let across = [1, 0].map(|side| (others[side], col, &self.faces.y[side], lines[side]));
                let (mut leak, mut inflow) = (0.0, 0.0);
                for (other_row, other_col, faces, line) in
                    along.into_iter().chain(across).filter(|own| (own.0, own.1) != (row, col))
                {
                    // Where the positions do not tell, the cell counts as square.
                    let face = Some(faces.rows[row] * faces.line(row)[col]).filter(|&face| face > 0.0).unwrap_or(1.0);
                    match unknown(other_row, other_col) {
                        Some(other) => equations.link(other, face),
                        None => {
                            let value = line[other_col - columns.start].into();
                            rim.include(value);
                            (leak, inflow) = (leak + f64::from(face), inflow + f64::from(face) * value);
                        }
                    }
                }
                equations.close(leak);
                sources.push(inflow);
            }
        }
        Ok(Problem { equations, sources, rim, runs })
    }
}

impl Problem {
    /// No value lies outside the range of the rim.
    pub fn solve(&self) -> Result<Vec<f64>> {
        let Extent { low, high } = self.rim;
        let middle = low.midpoint(high);
        let changes = self
            .equations
            .solve(self.equations.less_constant(&self.sources, middle), SOLVED * (high - low).min(high.max(-low)))?;
        Ok(changes.into_iter().map(|change| (middle + change).clamp(low, high)).collect())
    }

    /// The solution by plain conjugate gradients, if that takes no more than about so many `seconds`.
    pub fn reference(&self, seconds: f64) -> Option<Vec<f64>> {
        const SECONDS_PER_CELL_AND_STEP: f64 = 10e-9;
        let cells = self.equations.len();
        let (mut residuals, mut direction) = (self.sources.clone(), self.sources.clone());
        let (mut values, mut image, mut squares) = (vec![0.0; cells], vec![0.0; cells], dot(&residuals, &residuals));
        let enough = 1e-20 * squares;
        for _ in 0..(seconds / SECONDS_PER_CELL_AND_STEP / cells as f64) as usize {
            if squares <= enough {
                return Some(values);
            }
            self.equations.apply(&direction, &mut image);
            let step = squares / dot(&direction, &image);
            add(&mut values, step, &direction);
            add(&mut residuals, -step, &image);
            let before = std::mem::replace(&mut squares, dot(&residuals, &residuals));
            direction.iter_mut().zip(&residuals).for_each(|(own, residual)| *own = residual + squares / before * *own);
        }
        None
    }
}
