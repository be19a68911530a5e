//! The true distances between neighbouring cells, and the cells' areas, for whatever measures or adds up on the ground.

use std::f64::consts::TAU;

use super::coordinates::Frame;
use super::mesh::{Mesh, distance, dot, from_to};
use super::{Axis, Domain, Geo, Globe, Order, Surface, Table, Width};
use crate::engine::{Axes, Boundary, Result, Shape};

/// The cell before each along an axis, and the one after it. A cell that has none is its own.
pub type Neighbours = [Vec<usize>; 2];

/// Stands for the distance between two cells at a pole, which have no difference to measure.
const ENDLESS: f64 = 1e25;
/// The cosine of a latitude that is 90° but for rounding.
const AT_POLE: f64 = 1e-6;

/// Lengths are in metres, or on the sky in degrees, or else in cells.
pub struct Sizes<'a> {
    pub neighbours: Axes<Neighbours>,
    cells: Cells<'a>,
}

enum Cells<'a> {
    Regular(Regular),
    /// With each cell's width, height and area on the unit sphere, and the radius.
    Curvilinear(&'a Mesh, Vec<[f64; 3]>, f64),
}

/// A flat map or a globe. Its vectors have a number for each cell along the northward axis.
struct Regular {
    eastward: Axis,
    /// To each cell's two neighbours; 0 where it has none. Along a parallel they are those at the equator.
    steps: Axes<[Vec<f64>; 2]>,
    /// The cosine of the latitude, at the cell and halfway to each of its neighbours.
    shrinks: Vec<f64>,
    face_shrinks: [Vec<f64>; 2],
    /// A cell's area, over its width at the equator.
    heights: Vec<f64>,
    skew: f64,
}

impl<'a> Sizes<'a> {
    /// An axis goes round only where its `boundary` wraps.
    pub fn of(domain: &'a Domain, boundary: Axes<Boundary>) -> Result<Self> {
        let (neighbours, geo) = (Self::in_cells(domain, boundary)?.neighbours, &domain.geo);
        let cells = match domain.surface()? {
            Surface::Flat => Cells::Regular(Regular::of_map(geo, &neighbours)),
            Surface::Globe(globe) => Cells::Regular(Regular::of_globe(globe, &neighbours)),
            Surface::Curvilinear(mesh) => Cells::Curvilinear(mesh, mesh.sizes(), geo.ground.mean_radius()),
        };
        Ok(Self { neighbours, cells })
    }

    /// Every length and area is 1.
    pub fn in_cells(domain: &Domain, boundary: Axes<Boundary>) -> Result<Self> {
        let orders = domain.orders()?.as_ref().zip(boundary);
        let neighbours = orders.map(|(order, boundary)| neighbours(order, boundary == Boundary::Wrap));
        Ok(Self { cells: Cells::Regular(Regular::of_map(&Geo::default(), &neighbours)), neighbours })
    }

    pub fn shape(&self) -> Shape {
        Shape::new(self.neighbours.y[0].len(), self.neighbours.x[0].len())
    }

    /// From each cell to its neighbours along `axis`; 0 where it has none.
    pub fn distances(&self, axis: Axis) -> [Table; 2] {
        [0, 1].map(|side| match &self.cells {
            Cells::Regular(grid) => {
                let steps = along(&grid.steps, axis)[side].clone();
                let shrinks = grid.shrinks.iter().map(|&shrink| if shrink > AT_POLE { shrink } else { ENDLESS });
                match axis == grid.eastward {
                    true => grid.table(steps, shrinks.collect()),
                    false => grid.table(vec![1.0; grid.widths().len()], steps),
                }
            }
            Cells::Curvilinear(mesh, _, radius) => Table::of_cells(self.shape(), |row, col| {
                let (other_row, other_col) = self.neighbour(axis, side, row, col);
                radius * distance(mesh.at(row, col), mesh.at(other_row, other_col))
            }),
        })
    }

    /// The length of the face towards each of those neighbours, over the distance to it; 0 where there is none.
    pub fn faces(&self, axis: Axis) -> [Table; 2] {
        let over = |length: f64, step: f64| if step > 0.0 { length / step } else { 0.0 };
        [0, 1].map(|side| match &self.cells {
            Cells::Regular(grid) if axis == grid.eastward => {
                let extents = extents(along(&grid.steps, axis.other()));
                // A cell at a pole is as wide as it is on average.
                let shrinks = grid.shrinks.iter().zip(&grid.heights).zip(&extents);
                let lengths = shrinks.map(|((&shrink, height), extent)| {
                    extent / if shrink > AT_POLE { shrink } else { height / extent }
                });
                grid.table(
                    along(&grid.steps, axis)[side].iter().map(|&step| over(1.0, step)).collect(),
                    lengths.collect(),
                )
            }
            Cells::Regular(grid) => {
                let faces = grid.face_shrinks[side].iter().zip(&along(&grid.steps, axis)[side]);
                grid.table(grid.widths(), faces.map(|(&shrink, &step)| over(shrink, step)).collect())
            }
            Cells::Curvilinear(mesh, sizes, _) => Table::of_cells(self.shape(), |row, col| {
                let (other_row, other_col) = self.neighbour(axis, side, row, col);
                let length =
                    |row: usize, col: usize| sizes[row * self.shape().cols + col][usize::from(axis == Axis::X)];
                let step = distance(mesh.at(row, col), mesh.at(other_row, other_col));
                over(length(row, col).midpoint(length(other_row, other_col)), step)
            }),
        })
    }

    /// 0 where the positions do not tell.
    pub fn areas(&self) -> Table {
        match &self.cells {
            Cells::Regular(grid) => grid.table(grid.widths(), grid.heights.clone()),
            Cells::Curvilinear(_, sizes, radius) => {
                Table::of_cells(self.shape(), |row, col| sizes[row * self.shape().cols + col][2] * radius * radius)
            }
        }
    }

    /// The cosine of the angle between the two axes.
    pub fn skews(&self) -> Table {
        /// Beyond this, the positions are made up.
        const MOST: f64 = 0.99;
        match &self.cells {
            Cells::Regular(grid) => grid.table(vec![grid.skew; grid.widths().len()], vec![1.0; grid.heights.len()]),
            Cells::Curvilinear(mesh, ..) => Table::of_cells(self.shape(), |row, col| {
                let Axes { x, y } = Axis::BOTH.map(|axis| {
                    let placed = |(row, col)| Some(mesh.at(row, col)).filter(|point| !point[0].is_nan());
                    let end = |side| placed(self.neighbour(axis, side, row, col)).unwrap_or(mesh.at(row, col));
                    from_to(end(0), end(1))
                });
                Some(dot(x, y) / (dot(x, x) * dot(y, y)).sqrt()).filter(|cosine| cosine.abs() < MOST).unwrap_or(0.0)
            }),
        }
    }

    /// 1 for the cells that are centred on a pole and 0 for the others, if there are any such.
    pub fn poles(&self) -> Option<Table> {
        let Cells::Regular(grid) = &self.cells else { return None };
        let marks = Vec::from_iter(grid.shrinks.iter().map(|&shrink| f64::from(shrink <= AT_POLE)));
        marks.contains(&1.0).then(|| grid.table(vec![1.0; grid.widths().len()], marks))
    }

    fn neighbour(&self, axis: Axis, side: usize, row: usize, col: usize) -> (usize, usize) {
        if axis == Axis::X { (row, self.neighbours.x[side][col]) } else { (self.neighbours.y[side][row], col) }
    }
}

impl Regular {
    fn of_map(geo: &Geo, neighbours: &Axes<Neighbours>) -> Self {
        let grid = geo.grid.as_ref().filter(|_| geo.is_map());
        let steps = Axis::BOTH.zip(neighbours.as_ref()).map(|(axis, neighbours)| {
            let even = geo.cells_for(Width::of_metres(1.0), axis).ok().map(|(cells, _)| cells.recip());
            let even = even.or_else(|| grid?.step(axis)).unwrap_or(1.0);
            let uneven = grid.filter(|grid| !grid.is_exactly_even()).and_then(|grid| {
                let Frame::Metres(unit) = grid.frame else { return None };
                Some((Vec::from_iter(grid.along(axis)), unit * geo.shrink()[usize::from(axis != grid.eastward())]))
            });
            steps(neighbours, |cell| {
                uneven.as_ref().map_or(even, |(centres, metres)| {
                    let [[x, y], [next_x, next_y]] = [centres[cell], centres[cell + 1]];
                    metres * (next_x - x).hypot(next_y - y)
                })
            })
        });
        let skew = grid.and_then(|grid| grid.affine()).map_or(0.0, |affine| {
            let ([a, b], [c, d]) = (affine.per_col, affine.per_row);
            (a * c + b * d) / (a.hypot(b) * c.hypot(d))
        });
        let (ones, heights) = (vec![1.0; steps.y[0].len()], extents(&steps.y));
        let skew = if skew.abs() > 1e-6 { skew } else { 0.0 };
        Self { eastward: Axis::X, steps, shrinks: ones.clone(), face_shrinks: [ones.clone(), ones], heights, skew }
    }

    fn of_globe(globe: &Globe, neighbours: &Axes<Neighbours>) -> Self {
        let Globe { parallels, longitudes, radius, eastward, .. } = globe;
        let Axes { x: meridians, y: rows } = neighbours.as_ref().swapped_if(*eastward == Axis::Y);
        let mut east = steps(meridians, |cell| radius * globe.step.unwrap_or(longitudes[cell + 1] - longitudes[cell]));
        // The gap at the seam of a basin, or of a globe that closes, is known.
        let round = TAU - (longitudes[longitudes.len() - 1] - longitudes[0]);
        let (first, last) = (0, longitudes.len() - 1);
        if globe.step.is_none() && meridians[1][last] == first && round < 2.0 * east[0][last] / radius {
            (east[0][first], east[1][last]) = (radius * round, radius * round);
        }
        let latitude = |row: usize| parallels[row].latitude;
        let north = steps(rows, |row| radius * (latitude(row + 1) - latitude(row)));
        let halfway = |others: &Vec<usize>| {
            others.iter().enumerate().map(|(row, &other)| latitude(row).midpoint(latitude(other)).cos()).collect()
        };
        Self {
            eastward: *eastward,
            steps: Axes { x: east, y: north }.swapped_if(*eastward == Axis::Y),
            shrinks: parallels.iter().map(|parallel| parallel.latitude.cos()).collect(),
            face_shrinks: rows.each_ref().map(halfway),
            heights: parallels.iter().map(|parallel| radius * parallel.area).collect(),
            skew: 0.0,
        }
    }

    fn widths(&self) -> Vec<f64> {
        extents(along(&self.steps, self.eastward))
    }

    fn table(&self, east: Vec<f64>, north: Vec<f64>) -> Table {
        Table::of_axes(Axes { x: east, y: north }.swapped_if(self.eastward == Axis::Y))
    }
}

fn along<T>(pair: &Axes<T>, axis: Axis) -> &T {
    if axis == Axis::X { &pair.x } else { &pair.y }
}

fn neighbours(order: &Order, wraps: bool) -> Neighbours {
    let order = if wraps || order.is_cut() { order } else { &Order::as_stored(order.len) };
    let (count, is_closed) = (order.own.len(), wraps && !order.is_cut());
    [-1, 1].map(|step| {
        let next = |cell: usize| {
            let place = order.place_of(cell)? as isize + step;
            (is_closed || (0..count as isize).contains(&place))
                .then(|| order.cell_at(place.rem_euclid(count as isize) as usize))
        };
        (0..order.len).map(|cell| next(cell).unwrap_or(cell)).collect()
    })
}

/// To each cell's `neighbours`, given the step `after` any cell but the last. Across a seam it is the mean of those
/// at the two ends.
pub fn steps(neighbours: &Neighbours, after: impl Fn(usize) -> f64) -> [Vec<f64>; 2] {
    let step = |(cell, &other): (usize, &usize)| match cell.abs_diff(other) {
        0 => 0.0,
        1 => after(cell.min(other)),
        _ => after(0).midpoint(after(neighbours[0].len() - 2)),
    };
    neighbours.each_ref().map(|others| others.iter().enumerate().map(step).collect())
}

/// How much of its axis each cell covers, given the steps to its neighbours.
pub fn extents([before, after]: &[Vec<f64>; 2]) -> Vec<f64> {
    let extent = |(&before, &after): (&f64, &f64)| match (before > 0.0, after > 0.0) {
        (true, true) => before.midpoint(after),
        (false, false) => 1.0,
        _ => before + after,
    };
    before.iter().zip(after).map(extent).collect()
}

/// The neighbours of `len` cells that are stored in order.
pub fn in_line(len: usize, wraps: bool) -> Neighbours {
    neighbours(&Order::as_stored(len), wraps)
}
