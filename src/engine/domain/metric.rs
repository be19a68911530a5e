//! The lengths and areas of a grid's cells, as diffusion needs them.

use std::f64::consts::TAU;

use super::globe::bounds;
use super::{Axis, Globe};
use crate::engine::Shape;

/// cos 85°. In a cell narrower than this share of its height, the exchange along the row is slowed to that
/// of one so wide. The cost of diffusion grows as the narrowest cell shrinks, and at a pole it has no width.
pub(super) const NARROWEST: f64 = 0.087_155_742_747_658;
pub(super) const SLOWED: &str = "near a pole, where cells are narrower than cos 85° of their height, \
                                 the exchange along each parallel is slowed, to keep the cost down";

/// Three numbers for each of some cells, rows or columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Factors {
    /// The length of the face towards the next column, over the distance between the two centres.
    pub along: Vec<f32>,
    /// The same towards the next row.
    pub across: Vec<f32>,
    pub per_area: Vec<f32>,
}

impl FromIterator<[f64; 3]> for Factors {
    fn from_iter<I: IntoIterator<Item = [f64; 3]>>(cells: I) -> Self {
        let cells = cells.into_iter().map(|[along, across, per_area]| (along as f32, across as f32, per_area as f32));
        let (along, across, per_area) = cells.collect();
        Self { along, across, per_area }
    }
}

impl Factors {
    pub fn at(&self, index: usize) -> [f64; 3] {
        [&self.along, &self.across, &self.per_area].map(|plane| plane[index].into())
    }

    fn transposed(self) -> Self {
        Self { along: self.across, across: self.along, ..self }
    }
}

/// Which cells lie beyond a grid's edges. `source` in `shaders/diffusion/series.wgsl` is its twin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Joins {
    /// Along x and y. Where an axis wraps, this is how many of its cells only repeat others.
    pub overlap: [Option<usize>; 2],
    /// A tripolar grid is folded onto itself at its last rows: a cell is the one whose row and column
    /// add up with its own to these.
    pub fold: Option<[isize; 2]>,
    /// Whether the values change sign across the fold, as a vector's component along either axis does.
    pub negates: bool,
}

impl Joins {
    /// The row and column that a place stands for; `None` beyond a closed edge.
    pub fn source(&self, row: isize, col: isize, shape: Shape) -> Option<(usize, usize)> {
        let (row, col) = match self.fold {
            // A pivot is its own mirror image, and a component has no direction there.
            Some([rows, cols]) if self.negates && 2 * row == rows && (2 * col - cols) % self.period(shape) == 0 => {
                return None;
            }
            Some([rows, cols]) if self.is_turned(row, col, shape) => (rows - row, cols - col),
            _ => (row, col),
        };
        Some((wrapped(row, shape.rows, self.overlap[1])?, wrapped(col, shape.cols, self.overlap[0])?))
    }

    /// What the value at a place is multiplied by, from that of its [`source`](Self::source).
    pub fn sign(&self, row: isize, col: isize, shape: Shape) -> f32 {
        if self.negates && self.is_turned(row, col, shape) { -1.0 } else { 1.0 }
    }

    fn period(&self, shape: Shape) -> isize {
        (shape.cols - self.overlap[0].unwrap_or(0)) as isize
    }

    /// Whether `row` lies on the fold or beyond it.
    pub fn reaches_fold(&self, row: isize) -> bool {
        self.fold.is_some_and(|[rows, _]| 2 * row >= rows)
    }

    /// Whether a place lies beyond the fold, where both axes run backwards. Of a row on the fold, the half
    /// after the pivot does.
    fn is_turned(&self, row: isize, col: isize, shape: Shape) -> bool {
        let Some([rows, cols]) = self.fold else { return false };
        let period = self.period(shape);
        2 * row > rows || 2 * row == rows && (1..period).contains(&(2 * col - cols).rem_euclid(2 * period))
    }

    /// The cell that has the factors of the face between a place and the one `[rows, cols]` further on.
    pub fn face(&self, row: isize, col: isize, [rows, cols]: [isize; 2], shape: Shape) -> Option<(usize, usize)> {
        if self.is_turned(row, col, shape) {
            self.source(row + rows, col + cols, shape)
        } else {
            self.source(row, col, shape)
        }
    }
}

/// The cell that `index` stands for. With an overlap of two, the first and the last cell are the repeats.
fn wrapped(index: isize, len: usize, overlap: Option<usize>) -> Option<usize> {
    let Some(overlap) = overlap else { return usize::try_from(index).ok().filter(|&index| index < len) };
    let lead = overlap / 2;
    Some(lead + (index - lead as isize).rem_euclid((len - overlap) as isize) as usize)
}

/// A cell's numbers are the products of those in `rows` and those in `cols`. Lengths are in metres.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// `None` where every cell is alike, and one row and one column stand for all.
    pub shape: Option<Shape>,
    pub rows: Factors,
    /// For each column, or on a curvilinear grid for each cell.
    pub cols: Factors,
    pub is_curvilinear: bool,
    /// As the coordinates show them.
    pub joins: Joins,
    /// Along x and y, the most that any cell's two faces add up to, over its area.
    pub exchange: [f64; 2],
    /// The width and the height of a usual cell.
    pub cell: [f64; 2],
}

impl Metric {
    /// Every length and area is 1.
    pub fn unit() -> Self {
        let one = || Factors::from_iter([[1.0; 3]]);
        Self { shape: None, ..Self::separable(one(), one(), [1.0; 2]) }
    }

    /// Rising centres on a map. A length on the map at each y is `scale` times as long on the ground.
    pub(super) fn of_map(x: &[f64], y: &[f64], scale: impl Fn(f64) -> f64) -> Self {
        let cols = spacings(x, None).map(|[width, step]| [1.0 / step, width, 1.0 / width]);
        let rows = spacings(y, None).zip(y);
        let rows = rows.map(|([height, step], &y)| [height, 1.0 / step, 1.0 / (height * scale(y).powi(2))]);
        let middle = scale(y[y.len() / 2]);
        let cell =
            [x, y].map(|centres| middle * (centres[centres.len() - 1] - centres[0]) / (centres.len() - 1) as f64);
        Self::separable(rows.collect(), cols.collect(), cell)
    }

    /// Also says whether any cell is so narrow that its exchange was slowed.
    pub(super) fn of_globe(globe: &Globe) -> (Self, bool) {
        let Globe { parallels, bounds, longitudes, circle, .. } = globe;
        let meridians: Vec<[f64; 2]> = match (globe.step, circle) {
            (Some(step), _) => vec![[step; 2]; longitudes.len()],
            (None, &Some(count)) => spacings(&longitudes[..count], Some(TAU)).cycle().take(longitudes.len()).collect(),
            (None, None) => spacings(longitudes, None).collect(),
        };
        let widest = meridians.iter().fold(0.0, |widest: f64, [width, _]| widest.max(*width));
        let cols = meridians.iter().map(|[width, step]| [1.0 / step, *width, 1.0 / width]);

        let latitudes: Vec<f64> = parallels.iter().map(|parallel| parallel.latitude).collect();
        let mut is_slowed = false;
        let rows = spacings(&latitudes, None).enumerate().map(|(row, [_, step])| {
            let (height, area) = (bounds[row + 1] - bounds[row], parallels[row].area);
            // Cells that are narrow even at the equator are meant to be so.
            let narrowest = NARROWEST * height.min(widest) / widest;
            let shrink = latitudes[row].cos();
            let is_narrow = shrink < narrowest * (1.0 - 1e-6);
            is_slowed |= is_narrow;
            let along = if is_narrow { area / narrowest.powi(2) } else { height / shrink };
            let is_last_at_a_pole = row + 1 == latitudes.len() && globe.poles.contains(&true);
            let across = if is_last_at_a_pole { 0.0 } else { bounds[row + 1].cos() / step };
            [along, across, 1.0 / (area * globe.radius.powi(2))]
        });
        let (rows, cols): (Factors, Factors) = (rows.collect(), cols.collect());

        let [width, height] = globe.central_cell();
        let overlap = circle.map(|count| longitudes.len() - count);
        let (metric, overlap) = match globe.eastward {
            Axis::X => (Self::separable(rows, cols, [width, height]), [overlap, None]),
            Axis::Y => (Self::separable(cols.transposed(), rows.transposed(), [height, width]), [None, overlap]),
        };
        (Self { joins: Joins { overlap, ..Joins::default() }, ..metric }, is_slowed)
    }

    fn separable(rows: Factors, cols: Factors, cell: [f64; 2]) -> Self {
        let largest = |factors: &Factors, faces: &[f32], has_two: bool| {
            let before = faces.iter().cycle().skip(faces.len() - 1);
            let sums = faces.iter().zip(before).map(|(face, before)| if has_two { face + before } else { *face });
            sums.zip(&factors.per_area).fold(0.0, |most: f64, (sum, &each)| most.max(f64::from(sum) * f64::from(each)))
        };
        Self {
            shape: Some(Shape::new(rows.along.len(), cols.along.len())),
            exchange: [
                largest(&rows, &rows.along, false) * largest(&cols, &cols.along, true),
                largest(&rows, &rows.across, true) * largest(&cols, &cols.across, false),
            ],
            rows,
            cols,
            is_curvilinear: false,
            joins: Joins::default(),
            cell,
        }
    }
}

/// For each of `centres`, the extent of its cell and the step to the next. The last steps to the first.
fn spacings(centres: &[f64], period: Option<f64>) -> impl Iterator<Item = [f64; 2]> + Clone {
    let (mut bounds, count) = (bounds(centres), centres.len());
    if let Some(period) = period {
        bounds[count] = centres[count - 1].midpoint(centres[0] + period);
        bounds[0] = bounds[count] - period;
    }
    let across_the_seam = (bounds[count] - centres[count - 1]) + (centres[0] - bounds[0]);
    let step = move |cell: usize| centres.get(cell + 1).map_or(across_the_seam, |next| next - centres[cell]);
    (0..count).map(move |cell| [bounds[cell + 1] - bounds[cell], step(cell)])
}
