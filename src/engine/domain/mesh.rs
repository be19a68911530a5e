//! A curvilinear grid, on which each cell has a longitude and a latitude of its own.

use rayon::prelude::*;

use super::coordinates::{Frame, Grid, Placement};
use super::metric::{NARROWEST, SLOWED};
use super::tidy::unwrap_longitudes;
use super::{Axis, Factors, Fold, Joins, Metric};
use crate::engine::{Axes, Shape};

const CLOSED_FOLD: &str = "this grid seems to be folded as a tripolar one is, but the fold could not be joined: \
                           nothing crosses it";
/// The most columns that a curvilinear grid is expected to repeat.
pub(super) const MOST_OVERLAP: usize = 8;
/// A step this many times the one before it leads to a made-up position, as models give to land.
const JUMP: f64 = 8.0;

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
        Some(if along == 0 { grid } else { grid.transposed() })
    })
}

/// On the unit sphere.
type Point = [f64; 3];

/// At a longitude and a latitude in degrees.
pub(super) fn point([lon, lat]: [f64; 2]) -> Point {
    let (sin, cos) = if lat.abs() <= 90.001 { lat.to_radians().sin_cos() } else { (f64::NAN, f64::NAN) };
    [cos * lon.to_radians().cos(), cos * lon.to_radians().sin(), sin]
}

fn cross(a: Point, b: Point) -> Point {
    [[1, 2], [2, 0], [0, 1]].map(|[i, j]| a[i] * b[j] - a[j] * b[i])
}

pub(super) fn from_to(a: Point, b: Point) -> Point {
    [0, 1, 2].map(|i| b[i] - a[i])
}

pub(super) fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(super) fn distance(a: Point, b: Point) -> f64 {
    dot(from_to(a, b), from_to(a, b)).sqrt()
}

/// Of the values that are not NaN, the one that this `share` of them lie below; infinite if there are none.
fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    let rank = (values.len() as f64 * share) as usize;
    if values.is_empty() { f64::INFINITY } else { *values.select_nth_unstable_by(rank, f64::total_cmp).1 }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

pub struct Mesh {
    shape: Shape,
    points: Vec<Point>,
}

impl Mesh {
    pub(super) fn new(shape: Shape, degrees: &[[f64; 2]]) -> Self {
        // Models give a block of land one made-up position. Only at a pole is a real one shared, and only along a row.
        let is_made_up = |index: usize| {
            let is_shared = |place: usize, len: usize, stride: usize| {
                place > 0 && degrees[index - stride] == degrees[index]
                    || place + 1 < len && degrees[index + stride] == degrees[index]
            };
            is_shared(index % shape.cols, shape.cols, 1) && is_shared(index / shape.cols, shape.rows, shape.cols)
        };
        let of_cell = |index: usize| if is_made_up(index) { [f64::NAN; 3] } else { point(degrees[index]) };
        Self { shape, points: (0..shape.cells()).into_par_iter().map(of_cell).collect() }
    }

    /// With the notices that apply. `None` where the positions give no cell an area.
    pub(super) fn metric(&self, radius: f64) -> Option<(Metric, [Option<&'static str>; 2])> {
        /// Cells are pinched if they are far thinner than all but this share.
        const FEW: f64 = 0.02;
        let shape = self.shape;
        let (joins, has_closed_fold) = self.joins();
        let place = |index: usize| ((index / shape.cols) as isize, (index % shape.cols) as isize);
        let sizes = self.sizes_with(&joins);
        let known = || sizes.iter().filter(|size| size[2] > 0.0);
        let usual = [0, 1].map(|side| median(known().map(|size| size[side])));
        if !usual.iter().all(|side| side.is_finite()) {
            return None;
        }
        let thickness = |size: &[f64; 3], axis: usize| size[2] / size[1 - axis];
        let thin = [0, 1].map(|axis| quantile(known().map(|size| thickness(size, axis)), FEW));
        let is_pinched = |size: &[f64; 3]| (0..2).any(|axis| thickness(size, axis) < NARROWEST * thin[axis]);

        let face = |index: usize, axis: usize| {
            let (mut at, len) = ([place(index).1, place(index).0], [shape.cols, shape.rows][axis] as isize);
            if at[axis] + 1 == len && joins.starts_folded([Axis::X, Axis::Y][axis]) {
                at[axis] = -1;
            }
            let cell = |on: isize| {
                let mut at = at;
                at[axis] += on;
                joins.source(at[1], at[0], shape).map(|(row, col)| row * shape.cols + col)
            };
            let (own, next) = (cell(0).unwrap_or(index), cell(1));
            // An edge that the user wraps adjoins the opposite one.
            let other = next.or_else(|| cell(1 - len)).unwrap_or(own);
            let (pair, step) = ([&sizes[own], &sizes[other]], distance(self.points[own], self.points[other]));
            let step = if next.is_some() { step } else { pair[0][axis].midpoint(pair[1][axis]) };
            let (length, area) = (pair[0][1 - axis].midpoint(pair[1][1 - axis]), pair[0][2].min(pair[1][2]));
            if !(area > 0.0 && length > 0.0 && step >= 0.0) {
                return (0.0, false);
            }
            // Cells that are narrow throughout the grid are meant to be so.
            let narrowest = NARROWEST * length.min(usual[axis]);
            let narrowest = if pair.into_iter().any(is_pinched) { narrowest.max(thin[axis]) } else { narrowest };
            let (plain, most) = (length / step, area / narrowest.powi(2));
            (plain.min(most), most < plain)
        };
        let cell = |index: usize| {
            let area = sizes[index][2] * radius * radius;
            let [along, across] = [0, 1].map(|axis| face(index, axis));
            ([along.0, across.0, if area > 0.0 { area.recip() } else { 0.0 }], along.1 || across.1)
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
            is_sky: false,
            joins,
            exchange,
            cell: usual.map(|side| side * radius),
        };
        Some((metric, [slowed.contains(&true).then_some(SLOWED), has_closed_fold.then_some(CLOSED_FOLD)]))
    }

    /// Each cell's width, height and area on the unit sphere.
    pub(super) fn sizes(&self) -> Vec<[f64; 3]> {
        self.sizes_with(&self.joins().0)
    }

    fn sizes_with(&self, joins: &Joins) -> Vec<[f64; 3]> {
        let place = |index: usize| ((index / self.shape.cols) as isize, (index % self.shape.cols) as isize);
        (0..self.shape.cells()).into_par_iter().map(|index| self.size(joins, place(index))).collect()
    }

    /// The step to each cell of a single row from the one before. The first is from the last.
    pub(super) fn steps_round(&self) -> Vec<f64> {
        let before = self.points.iter().cycle().skip(self.points.len() - 1);
        self.points.iter().zip(before).map(|(own, before)| distance(*own, *before)).collect()
    }

    /// Cell number `cell` of the line number `line` that runs along `axis`.
    fn on_line(&self, axis: Axis, line: usize, cell: usize) -> Point {
        if axis == Axis::X { self.at(line, cell) } else { self.at(cell, line) }
    }

    pub(super) fn at(&self, row: usize, col: usize) -> Point {
        self.points[row * self.shape.cols + col]
    }

    /// A cell's width, height and area; NaN or 0 where its neighbours do not tell.
    fn size(&self, joins: &Joins, (row, col): (isize, isize)) -> [f64; 3] {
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
        let joins = Joins { overlap: [Axis::X, Axis::Y].map(|axis| self.overlap(axis)), ..Joins::default() };
        let (round, overlap) = match joins.overlap {
            [Some(overlap), None] if self.shape.rows >= 4 => (Axis::X, overlap),
            [None, Some(overlap)] if self.shape.cols >= 4 => (Axis::Y, overlap),
            _ => return (joins, false),
        };
        let [at_end, at_start] = [false, true].map(|is_at_start| self.best_fold(round, overlap, is_at_start));
        let (miss, fold) = if at_start.0 < at_end.0 { at_start } else { at_end };
        (Joins { fold: (miss < SNUG).then_some(fold), ..joins }, (SNUG..LOOSE).contains(&miss))
    }

    /// The columns that repeat others, where the last adjoins the first. Along y, the same for rows.
    pub(super) fn overlap(&self, axis: Axis) -> Option<usize> {
        let Axes { x: cols, y: rows } = Axes::from(self.shape).swapped_if(axis == Axis::Y);
        if cols < 6 {
            return None;
        }
        let at = |row, col| self.on_line(axis, row, col);
        // From the first column back to this one, in steps. An edge whose positions are made up does not tell.
        let gap = |col: usize| {
            median((0..rows).map(|row| {
                let apart = |a, b| distance(at(row, a), at(row, b));
                let (first, last) = (apart(0, 1), apart(cols - 2, cols - 1));
                let is_real =
                    first < JUMP * last && last < JUMP * first && (rows == 1 || at(row, 0) != at((row + 1) % rows, 0));
                if is_real { apart(col, 0) / first.max(last) } else { f64::NAN }
            }))
        };
        let repeated = (1..=MOST_OVERLAP.min(cols / 3)).rfind(|&overlap| gap(cols - overlap) < 0.1);
        repeated.or((gap(cols - 1) < 1.5).then_some(0))
    }

    /// The fold that fits best at one end of the lines that go `round`, and by how many cells it misses.
    fn best_fold(&self, round: Axis, overlap: usize, is_at_start: bool) -> (f64, Fold) {
        // Here a row goes round, and the last row is the one at the fold.
        let Axes { x: cols, y: rows } = Axes::from(self.shape).swapped_if(round == Axis::Y);
        let (last, period, lead) = (rows - 1, (cols - overlap) as isize, overlap as isize / 2);
        let at = |row: usize, col: isize| {
            let line = if is_at_start { last - row } else { row };
            self.on_line(round, line, (lead + (col - lead).rem_euclid(period)) as usize)
        };
        let mut best = (f64::INFINITY, 0, 0);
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
                    best = (overall, rows as isize, sum);
                }
            }
        }
        let (miss, rows, sum) = best;
        // Models repeat the half that lies east of the pivot in the middle. A row that runs west has it after the other.
        let handedness = median((0..period).map(|col| {
            let own = at(last - 1, col);
            dot(own, cross(from_to(own, at(last - 1, col + 1)), from_to(at(last - 2, col), own)))
        }));
        let sum = period / 2 + (sum - period / 2).rem_euclid(period) + if handedness < 0.0 { period } else { 0 };
        let Axes { x, y } =
            Axes { x: sum, y: if is_at_start { 2 * last as isize - rows } else { rows } }.swapped_if(round == Axis::Y);
        (miss, Fold { ends: round.other(), is_at_start, sums: [y, x] })
    }
}
