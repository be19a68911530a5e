//! The lengths and areas of a grid's cells, as diffusion needs them.

use std::f64::consts::TAU;

use super::globe::bounds;
use super::{Axis, Globe, Joins};
use crate::engine::Shape;

/// cos 85°. In a cell narrower than this share of its height, the exchange along the row is slowed to that
/// of one so wide. The cost of diffusion grows as the narrowest cell shrinks, and at a pole it has no width.
pub(super) const NARROWEST: f64 = 0.087_155_742_747_658;
pub(super) const SLOWED: &str = "near a pole or a pinch, where cells are narrower than cos 85° of their height, \
                                 the exchange between them is slowed, to keep the cost down";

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

/// A cell's numbers are the products of those in `rows` and those in `cols`. Lengths are in metres, or on the sky
/// in degrees.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// `None` where every cell is alike, and one row and one column stand for all.
    pub shape: Option<Shape>,
    pub rows: Factors,
    /// For each column, or on a curvilinear grid for each cell.
    pub cols: Factors,
    pub is_curvilinear: bool,
    pub is_sky: bool,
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

    /// Of columns and rows with these rising centres, on a flat map.
    pub(super) fn of_map(x: &[f64], y: &[f64]) -> Self {
        let cols = spacings(x, None).map(|[width, step]| [1.0 / step, width, 1.0 / width]);
        let rows = spacings(y, None).map(|[height, step]| [height, 1.0 / step, 1.0 / height]);
        let cell = [x, y].map(|centres| (centres[centres.len() - 1] - centres[0]) / (centres.len() - 1) as f64);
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
        (Self { joins: Joins { overlap, ..Joins::default() }, is_sky: globe.is_sky, ..metric }, is_slowed)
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
            is_sky: false,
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
