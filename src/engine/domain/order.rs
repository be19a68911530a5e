//! The order in which a grid's cells follow each other on the globe, where a file stores them in another.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use super::coordinates::Placement;
use super::globe::{Graticule, circle};
use super::mesh::{MOST_OVERLAP, Mesh};
use super::positions::Positions;
use super::{Axis, Geo, Spacing, Uneven};
use crate::engine::{Axes, Result, Shape, Window};

/// A step this many times as long as any other is no step, but the gap between a basin's two edges.
const GAP: f64 = 1.5;

/// Of the cells along one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub len: usize,
    /// The cells that have a place of their own.
    pub own: Range<usize>,
    /// The one of them that comes first. After the last of them follows the first that is stored.
    pub first: usize,
    /// Whether the cells go round the globe as they are stored. The others then repeat these, and otherwise lie
    /// beyond a pole.
    pub goes_round: bool,
}

impl Order {
    pub fn as_stored(len: usize) -> Self {
        Self { len, own: 0..len, first: 0, goes_round: false }
    }

    /// Along an axis of a section, such as time and longitude.
    pub(super) fn of_section(len: usize, spacing: Option<&Spacing>) -> Self {
        let runs_east = |unit: String| unit.starts_with("degree") && (unit.ends_with("east") || unit.ends_with("_e"));
        match spacing.filter(|spacing| len > 1 && runs_east(spacing.unit.to_lowercase())) {
            Some(Spacing { step, uneven: None, .. }) => {
                let step = step.to_radians();
                Self::of_longitudes(&Vec::from_iter((0..len).map(|cell| cell as f64 * step)), Some(step))
            }
            Some(Spacing { step, uneven: Some(uneven), .. }) if uneven.first_out_of_order().is_none() => {
                Self::of_longitudes(&Vec::from_iter(uneven.positions.iter().map(|own| own * step.to_radians())), None)
            }
            _ => Self::as_stored(len),
        }
    }

    /// They rise, and are in radians.
    fn of_longitudes(longitudes: &[f64], even_step: Option<f64>) -> Self {
        let len = longitudes.len();
        // Numbers that go round again and again only count the cells.
        let circle = circle(longitudes, even_step).filter(|&count| 2 * len <= 3 * count);
        let order = Self::with_overlap(len, circle.map(|count| len - count));
        let own = &longitudes[order.own.clone()];
        let closing = TAU - (own[own.len() - 1] - own[0]);
        let steps = [closing].into_iter().chain(own.windows(2).map(|pair| pair[1] - pair[0]));
        if closing > 0.0 { order.cut_at(gap_among(steps.collect())) } else { order }
    }

    /// With an overlap of two, the first and the last cell are the repeats.
    fn with_overlap(len: usize, overlap: Option<usize>) -> Self {
        let repeats = overlap.unwrap_or(0);
        let first = repeats / 2;
        Self { len, own: first..first + len - repeats, first, goes_round: overlap.is_some() }
    }

    fn cut_at(self, gap: Option<usize>) -> Self {
        Self { first: self.own.start + gap.unwrap_or(0), ..self }
    }

    /// The `spacing` of longitudes in this order.
    pub(super) fn arrange(&self, spacing: &mut Spacing) {
        let Some(Uneven { positions, extents }) = spacing.uneven.as_deref() else { return };
        let cells = || (self.first..self.own.end).chain(self.own.start..self.first);
        let turn = |cell: usize| if cell < self.first { 360.0 / spacing.step } else { 0.0 };
        let positions = cells().map(|cell| positions[cell] + turn(cell) - positions[self.first]).collect();
        let extents = extents.as_ref().map(|extents| cells().map(|cell| extents[cell]).collect());
        spacing.uneven = Some(Arc::new(Uneven { positions, extents }));
    }

    /// Whether the axis has no ends.
    pub fn is_closed(&self) -> bool {
        self.goes_round && !self.is_cut()
    }

    /// Whether it is stored from somewhere in its middle, as a basin across Greenwich can be.
    pub fn is_cut(&self) -> bool {
        self.first != self.own.start
    }

    pub fn is_as_stored(&self) -> bool {
        self.own.len() == self.len && !self.is_cut()
    }

    /// How many cells repeat others.
    pub fn repeats(&self) -> usize {
        if self.goes_round { self.len - self.own.len() } else { 0 }
    }

    /// Where a stored `cell` comes in this order, if it has a place.
    pub fn place_of(&self, cell: usize) -> Option<usize> {
        let place = (cell as isize - self.first as isize).rem_euclid(self.own.len() as isize) as usize;
        (self.goes_round || self.own.contains(&cell)).then_some(place)
    }

    /// The stored cell that comes at `place`.
    pub fn cell_at(&self, place: usize) -> usize {
        self.own.start + (self.first - self.own.start + place) % self.own.len()
    }
}

/// Of `steps` that each lead to a cell, the one that is a gap.
fn gap_among(steps: Vec<f64>) -> Option<usize> {
    let known = || steps.iter().enumerate().filter(|(_, step)| !step.is_nan());
    let (widest, gap) = known().max_by(|a, b| a.1.total_cmp(b.1))?;
    known().all(|(other, step)| other == widest || GAP * step < *gap).then_some(widest)
}

impl Geo {
    /// Along each axis of a map of `shape`.
    pub(super) fn orders(&self, shape: Shape) -> Result<Axes<Order>> {
        if let Some(positions) = self.true_positions()? {
            return Axis::BOTH.try_map(|axis| order_of_cells(positions, axis));
        }
        let Some(Graticule { eastward, longitudes, step, ordinates, on_globe, .. }) = self.graticule() else {
            return Ok(Axes::from(shape).map(Order::as_stored));
        };
        let northward = Order { first: on_globe.start, own: on_globe, ..Order::as_stored(ordinates.len()) };
        Ok(Axes { x: Order::of_longitudes(&longitudes, step), y: northward }.swapped_if(eastward == Axis::Y))
    }

    /// The same with its cells in these `orders`.
    pub(super) fn arranged(&self, orders: &Axes<Order>) -> Self {
        let own = Window::new(orders.y.own.clone(), orders.x.own.clone());
        let mut geo = self.clone().crop(own);
        let turns = orders.as_ref().map(|order| order.first - order.own.start);
        if turns == Axes::both(0) {
            return geo;
        }
        let full_circle = self.cylinder().map_or(0.0, |cylinder| TAU / cylinder.longitude(1.0));
        let rotate = |x: &mut [f64], y: &mut [f64], turns: Axes<usize>| {
            let onwards = full_circle.copysign(x[x.len() - 1] - x[0]);
            x[..turns.x].iter_mut().for_each(|centre| *centre += onwards);
            x.rotate_left(turns.x);
            y.rotate_left(turns.y);
        };
        match geo.grid.as_mut().map(|grid| &mut grid.placement) {
            Some(Placement::Centres { x, y }) => rotate(x, y, turns),
            Some(Placement::Transposed { x, y }) => rotate(x, y, turns.swapped_if(true)),
            _ => geo.grid = None,
        }
        geo.positions = geo.positions.map(|stored| {
            let read = move |window: Window| {
                let mut all = (stored.read)(stored.window)?;
                all.rotate_left(turns.y * own.cols);
                all.chunks_mut(own.cols).for_each(|row| row.rotate_left(turns.x));
                Ok(window.row_range().flat_map(|row| &all[row * own.cols..][window.col_range()]).copied().collect())
            };
            Positions { window: own.shape().whole(), read: Arc::new(read) }
        });
        geo
    }
}

/// Along `axis` of a curvilinear grid. It reads only the edges and two lines, since any width needs this.
fn order_of_cells(positions: &Positions, axis: Axis) -> Result<Order> {
    let Axes { x: len, y: lines } = Axes::from(positions.window.shape()).swapped_if(axis == Axis::Y);
    // Some `cells` of some `lines`, with a row for each line.
    let read = |lines: Range<usize>, cells: Range<usize>| -> Result<Vec<Vec<[f64; 2]>>> {
        let Axes { x, y } = Axes { x: cells.clone(), y: lines.clone() }.swapped_if(axis == Axis::Y);
        let part = Window::new(y, x);
        let (row, col) = (positions.window.row + part.row, positions.window.col + part.col);
        let all = (positions.read)(Window { row, col, ..part })?;
        let at = |line, cell| if axis == Axis::X { all[line * part.cols + cell] } else { all[cell * part.cols + line] };
        Ok((0..lines.len()).map(|line| (0..cells.len()).map(|cell| at(line, cell)).collect()).collect())
    };
    let mesh = |rows: Vec<Vec<[f64; 2]>>| Mesh::new(Shape::new(rows.len(), rows[0].len()), &rows.concat());

    let edge = 2 * MOST_OVERLAP;
    let mut edges = read(0..lines, 0..len.min(edge))?;
    if len > edge {
        let ends = read(0..lines, edge.max(len - edge)..len)?;
        edges.iter_mut().zip(ends).for_each(|(line, end)| line.extend(end));
    }
    let order = Order::with_overlap(len, mesh(edges).overlap(Axis::X));
    if !order.goes_round {
        return Ok(order);
    }
    let gap_in = |line: usize| read(line..line + 1, order.own.clone()).map(|row| gap_among(mesh(row).steps_round()));
    let (gap, other) = (gap_in(lines / 4)?, gap_in(lines - 1 - lines / 4)?);
    Ok(if gap == other { order.cut_at(gap) } else { order })
}
