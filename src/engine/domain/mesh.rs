//! A curvilinear grid, on which each cell has a longitude and a latitude of its own.

use rayon::prelude::*;

use super::coordinates::{Frame, Grid, Placement};
use super::metric::{NARROWEST, SLOWED};
use super::tidy::unwrap_longitudes;
use super::{Axis, Factors, Joins, Metric};
use crate::engine::Shape;

const CLOSED_FOLD: &str = "this grid seems to be folded as a tripolar one is, but the fold could not be joined: \
                           nothing crosses it";
const TRANSPOSED: &str = "this grid's last row adjoins its first, but only columns are joined: nothing crosses that seam, \
                          or a fold, unless the two dimensions change places";

/// If the cells' positions in `degrees` lie on meridians and parallels, returns that regular grid.
pub(super) fn as_grid(shape: Shape, degrees: &[[f64; 2]]) -> Option<Grid> {
    /// About the rounding of an `f32` near 360.
    const SAME: f64 = 5e-5;
    let at = |row: usize, col: usize| degrees[row * shape.cols + col];
    [0, 1].into_iter().find_map(|along| {
        let across = 1 - along;
        let mut x: Vec<f64> = (0..shape.cols).map(|col| at(0, col)[along]).collect();
        let mut y: Vec<f64> = (0..shape.rows).map(|row| at(row, 0)[across]).collect();
        let fits = |row, col| (at(row, col)[along] - x[col]).abs().max((at(row, col)[across] - y[row]).abs()) < SAME;
        (0..shape.rows).all(|row| (0..shape.cols).all(|col| fits(row, col))).then_some(())?;
        unwrap_longitudes(if along == 0 { &mut x } else { &mut y });
        let grid = Grid { shape, placement: Placement::Centres { x, y }, frame: Frame::LonLat };
        if along == 0 { Some(grid) } else { grid.transposed() }
    })
}

/// On the unit sphere.
type Point = [f64; 3];

fn from_to(a: Point, b: Point) -> Point {
    [0, 1, 2].map(|i| b[i] - a[i])
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn distance(a: Point, b: Point) -> f64 {
    dot(from_to(a, b), from_to(a, b)).sqrt()
}

/// The median of the values that are not NaN; infinite if there are none.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::INFINITY)
}

pub struct Mesh {
    shape: Shape,
    points: Vec<Point>,
}

impl Mesh {
    pub(super) fn new(shape: Shape, degrees: &[[f64; 2]]) -> Self {
        let point = |&[lon, lat]: &[f64; 2]| {
            let (sin, cos) = if lat.abs() <= 90.001 { lat.to_radians().sin_cos() } else { (f64::NAN, f64::NAN) };
            [cos * lon.to_radians().cos(), cos * lon.to_radians().sin(), sin]
        };
        // Models give a block of land one made-up position. Only at a pole is a real one shared, and only along a row.
        let is_made_up = |index: usize| {
            let is_shared = |place: usize, len: usize, stride: usize| {
                place > 0 && degrees[index - stride] == degrees[index]
                    || place + 1 < len && degrees[index + stride] == degrees[index]
            };
            is_shared(index % shape.cols, shape.cols, 1) && is_shared(index / shape.cols, shape.rows, shape.cols)
        };
        let of_cell = |index: usize| if is_made_up(index) { [f64::NAN; 3] } else { point(&degrees[index]) };
        Self { shape, points: (0..shape.cells()).into_par_iter().map(of_cell).collect() }
    }

    /// With the notices that apply. `None` where the positions give no cell an area.
    pub(super) fn metric(&self, radius: f64) -> Option<(Metric, [Option<&'static str>; 3])> {
        let shape = self.shape;
        let (joins, has_closed_fold) = self.joins();
        let place = |index: usize| ((index / shape.cols) as isize, (index % shape.cols) as isize);
        let sizes: Vec<[f64; 3]> = (0..shape.cells()).into_par_iter().map(|i| self.size(&joins, place(i))).collect();
        let sampled = || sizes.iter().step_by((shape.cells() >> 12) | 1).filter(|size| size[2] > 0.0);
        let usual = [0, 1].map(|side| median(sampled().map(|size| size[side])));
        if !usual.iter().all(|side| side.is_finite()) {
            return None;
        }

        // An edge that the user wraps takes the cell's own size for the other side's.
        let face = |index: usize, axis: usize| {
            let (row, col) = place(index);
            let next = joins.source(row + axis as isize, col + 1 - axis as isize, shape);
            let other = next.map_or(index, |(row, col)| row * shape.cols + col);
            let step =
                if next.is_some() { distance(self.points[index], self.points[other]) } else { sizes[index][axis] };
            let length = sizes[index][1 - axis].midpoint(sizes[other][1 - axis]);
            let area = sizes[index][2].min(sizes[other][2]);
            // Cells that are narrow throughout the grid are meant to be so.
            let narrowest = NARROWEST * length.min(usual[axis]);
            match step {
                _ if !(area > 0.0 && length > 0.0) => (0.0, false),
                _ if step < narrowest && axis == 0 => (area / narrowest.powi(2), true),
                _ if step > 0.0 => (length / step, false),
                _ => (0.0, false),
            }
        };
        let cell = |index: usize| {
            let area = sizes[index][2] * radius * radius;
            let ((along, is_slowed), (across, _)) = (face(index, 0), face(index, 1));
            ([along, across, if area > 0.0 { area.recip() } else { 0.0 }], is_slowed)
        };
        let (cells, slowed): (Vec<[f64; 3]>, Vec<bool>) = (0..shape.cells()).into_par_iter().map(cell).unzip();

        let exchange = [(0, 1), (1, shape.cols)].map(|(axis, stride)| {
            let before = |index: usize| match index {
                _ if axis == 0 && index.is_multiple_of(shape.cols) => index + shape.cols - 1,
                _ => (index + cells.len() - stride) % cells.len(),
            };
            let each = |index: usize| (cells[index][axis] + cells[before(index)][axis]) * cells[index][2];
            (0..cells.len()).into_par_iter().map(each).reduce(|| 0.0, f64::max)
        });
        let metric = Metric {
            shape: Some(shape),
            rows: (0..shape.rows).map(|_| [1.0; 3]).collect(),
            cols: Factors::from_iter(cells),
            is_curvilinear: true,
            joins,
            exchange,
            cell: usual.map(|side| side * radius),
        };
        let (is_slowed, is_transposed) = (slowed.contains(&true), self.overlap(Axis::Y).is_some());
        let notices = [(is_slowed, SLOWED), (has_closed_fold, CLOSED_FOLD), (is_transposed, TRANSPOSED)];
        Some((metric, notices.map(|(applies, notice)| applies.then_some(notice))))
    }

    fn at(&self, row: usize, col: usize) -> Point {
        self.points[row * self.shape.cols + col]
    }

    /// A cell's width, height and area; NaN or 0 where its neighbours do not tell.
    fn size(&self, joins: &Joins, (row, col): (isize, isize)) -> [f64; 3] {
        /// A step this many times the one before it leads to a made-up position, as models give to land.
        const JUMP: f64 = 8.0;
        let point = |row, col| joins.source(row, col, self.shape).map_or([f64::NAN; 3], |(row, col)| self.at(row, col));
        let own = point(row, col);
        let [(width, along), (height, across)] = [[0, 1], [1, 0]].map(|[rows, cols]| {
            let (before, after) = (point(row - rows, col - cols), point(row + rows, col + cols));
            let (back, on) = (distance(before, own), distance(own, after));
            if back < JUMP * on && on < JUMP * back {
                (back.midpoint(on), from_to(before, after))
            } else if back > 0.0 && !(0.0 < on && on < back) {
                (back, from_to(before, own))
            } else {
                (on, from_to(own, after))
            }
        });
        let squared_cosine = dot(along, across).powi(2) / (dot(along, along) * dot(across, across));
        let area = width * height * (1.0 - squared_cosine).sqrt();
        [width, height, if area > 0.0 { area } else { 0.0 }]
    }

    /// Finds the edges that adjoin, and says whether there is a fold that cannot be joined.
    fn joins(&self) -> (Joins, bool) {
        /// How far a cell may miss its place across a fold, in cells: to be joined, and to be a fold at all.
        const SNUG: f64 = 0.3;
        const LOOSE: f64 = 2.0;
        let mut joins = Joins { overlap: [self.overlap(Axis::X), None], ..Joins::default() };
        if joins.overlap[0].is_none() || self.shape.rows < 4 {
            return (joins, false);
        }
        let (miss, fold) = self.best_fold(&joins, |row| row);
        joins.fold = (miss < SNUG).then_some(fold);
        let (miss_at_first_row, _) = self.best_fold(&joins, |row| self.shape.rows - 1 - row);
        (joins, (SNUG..LOOSE).contains(&miss) || miss_at_first_row < LOOSE)
    }

    /// The columns that repeat others, where the last adjoins the first. Along y, the same for rows.
    fn overlap(&self, axis: Axis) -> Option<usize> {
        let Shape { rows, cols } = self.shape;
        let (rows, cols) = if axis == Axis::X { (rows, cols) } else { (cols, rows) };
        let at = |row, col| if axis == Axis::X { self.at(row, col) } else { self.at(col, row) };
        // From the first column back to this one, in steps.
        let gap = |col: usize| {
            median((0..rows).map(|row| {
                let apart = |a, b| distance(at(row, a), at(row, b));
                apart(col, 0) / apart(0, 1).max(apart(cols - 2, cols - 1))
            }))
        };
        if cols < 6 {
            return None;
        }
        [2, 1].into_iter().find(|&overlap| gap(cols - overlap) < 0.1).or((gap(cols - 1) < 1.5).then_some(0))
    }

    /// The fold at the last rows that fits best, and by how many cells it misses. `order` maps the rows.
    fn best_fold(&self, joins: &Joins, order: impl Fn(usize) -> usize) -> (f64, [isize; 2]) {
        let (last, cols) = (self.shape.rows - 1, self.shape.cols);
        let at =
            |row: usize, col: isize| self.at(order(row), joins.source(0, col, self.shape).map_or(0, |(_, col)| col));
        let mut best = (f64::INFINITY, [0; 2]);
        // The fold lies beyond the last row, or so far before it that the last rows repeat others: two of
        // NEMO's V points do.
        for rows in 2 * last - 3..=2 * last + 1 {
            let beyond = |col| [0, 1, 2].map(|i| 2.0 * at(last, col)[i] - at(last - 1, col)[i]);
            let (own, partners): (&dyn Fn(isize) -> Point, _) =
                if rows > 2 * last { (&beyond, last) } else { (&|col| at(last, col), rows - last) };
            let miss = |col: isize, sum: isize| {
                let size = distance(at(last, col), at(last, col + 1)).min(distance(at(last, col), at(last - 1, col)));
                distance(own(col), at(partners, sum - col)) / size
            };
            // Any one column may lie at a pivot, or have no position.
            for probe in [1, 3, 5].map(|sixteenths| (cols * sixteenths / 16) as isize) {
                let sums = (probe..probe + cols as isize).filter(|&sum| sum != 2 * probe && !miss(probe, sum).is_nan());
                let Some(sum) = sums.min_by(|&a, &b| miss(probe, a).total_cmp(&miss(probe, b))) else { continue };
                let overall = median((0..cols as isize).map(|col| miss(col, sum)));
                if overall < best.0 {
                    // Of the two pivots, the one nearer the middle: models repeat the half that follows it.
                    let period = (cols - joins.overlap[0].unwrap_or(0)) as isize;
                    best = (overall, [rows as isize, period / 2 + (sum - period / 2).rem_euclid(period)]);
                }
            }
        }
        best
    }
}
