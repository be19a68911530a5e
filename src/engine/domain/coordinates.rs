//! The coordinates that a file gives, and what they measure.

use super::cylinder::Cylinder;
use super::positions::Positions;
use super::sky::Sky;
#[cfg(feature = "program")]
use crate::engine::text::number;
use crate::engine::{Axes, Shape, Window};

/// x runs along a stored row, y across rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X,
    Y,
}

impl Axis {
    pub const BOTH: Axes<Self> = Axes { x: Self::X, y: Self::Y };

    pub fn other(self) -> Self {
        if self == Self::X { Self::Y } else { Self::X }
    }
}

/// What a file says about its field, beyond the values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Geo {
    /// The units of the values.
    pub units: Option<String>,
    pub grid: Option<Grid>,
    /// Where each cell has a longitude and a latitude of its own.
    pub positions: Option<Positions>,
    /// Row 0 is drawn at the bottom, whatever `grid` says.
    pub bottom_up: bool,
    pub ground: Ground,
    /// A dimension that only lists cells, each of which has a position of its own.
    pub list: Option<String>,
}

/// How the coordinates relate to lengths on the ground.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ground {
    /// The equatorial radius in metres, where the file gives one.
    pub radius: Option<f64>,
    pub stretch: Stretch,
}

impl Ground {
    const EARTH_MEAN_RADIUS: f64 = 6_371_008.8;
    const EARTH_EQUATORIAL_RADIUS: f64 = 6_378_137.0;

    /// Of the sphere that stands for the body, in metres.
    pub fn mean_radius(&self) -> f64 {
        self.radius_of_another_body().unwrap_or(Self::EARTH_MEAN_RADIUS)
    }

    pub fn equatorial_radius(&self) -> f64 {
        self.radius_of_another_body().unwrap_or(Self::EARTH_EQUATORIAL_RADIUS)
    }

    /// For any of the Earth's ellipsoids, the mean radius is nearer than the equatorial one.
    fn radius_of_another_body(&self) -> Option<f64> {
        self.radius.filter(|radius| radius.is_normal() && (radius / Self::EARTH_MEAN_RADIUS - 1.0).abs() > 0.01)
    }
}

/// How a map projection changes lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "files have more kinds"))]
pub enum Stretch {
    /// Not enough to matter, as far as is known.
    #[default]
    Slight,
    /// With the latitude alone.
    Cylindrical(Cylinder),
    /// More and more away from the equator and the central meridian, which cross at this x and y, in metres.
    Sinusoidal([f64; 2]),
    /// By much, as on other maps of the whole world.
    Large,
}

/// The coordinates of every cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub shape: Shape,
    pub placement: Placement,
    pub frame: Frame,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    Affine(Affine),
    /// The centre of each column and of each row.
    Centres {
        x: Vec<f64>,
        y: Vec<f64>,
    },
    /// The same where each row has one x, and each column one y.
    Transposed {
        x: Vec<f64>,
        y: Vec<f64>,
    },
}

/// What the coordinates measure.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "files have more kinds"))]
pub enum Frame {
    /// Map coordinates in a unit that the file does not name.
    Unnamed,
    /// Lengths, in a unit of this many metres.
    Metres(f64),
    /// Degrees of longitude and latitude.
    LonLat,
    /// The same on a globe that is turned, so that its pole is not the true one.
    RotatedPole,
    /// Degrees in the plane of a projection of the sky.
    Sky(Sky),
    /// Two named quantities that give no cell size, such as wavelength and time.
    Other([String; 2]),
}

/// A map from column and row, counted from the outer corner of the first cell, to x and y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    pub origin: [f64; 2],
    pub per_col: [f64; 2],
    pub per_row: [f64; 2],
}

impl Affine {
    pub fn upright(origin: [f64; 2], dx: f64, dy: f64) -> Self {
        Self { origin, per_col: [dx, 0.0], per_row: [0.0, dy] }
    }

    pub fn at(&self, row: f64, col: f64) -> [f64; 2] {
        [0, 1].map(|i| self.origin[i] + col * self.per_col[i] + row * self.per_row[i])
    }

    #[cfg(feature = "program")]
    pub fn is_upright(&self) -> bool {
        self.per_col[1] == 0.0 && self.per_row[0] == 0.0
    }
}

impl Grid {
    /// Gives coordinates that are lengths in a unit of `metres`.
    #[cfg(feature = "program")]
    pub fn convert(&mut self, metres: f64) {
        let Frame::Metres(unit) = &mut self.frame else { return };
        if super::is_same_unit(*unit, metres) {
            return;
        }
        let factor = std::mem::replace(unit, metres) / metres;
        let scale = |value: &mut f64| *value *= factor;
        match &mut self.placement {
            Placement::Affine(Affine { origin, per_col, per_row }) => {
                origin.iter_mut().chain(per_col).chain(per_row).for_each(scale);
            }
            Placement::Centres { x, y } | Placement::Transposed { x, y } => x.iter_mut().chain(y).for_each(scale),
        }
    }

    /// The same for a file that stores the map's y along its rows.
    pub fn transposed(&self) -> Self {
        let placement = match self.placement.clone() {
            Placement::Affine(Affine { origin, per_col, per_row }) => {
                let [origin, per_col, per_row] = [origin, per_col, per_row].map(|[x, y]| [y, x]);
                Placement::Affine(Affine { origin, per_col, per_row })
            }
            Placement::Centres { x, y } => Placement::Transposed { x: y, y: x },
            Placement::Transposed { x, y } => Placement::Centres { x: y, y: x },
        };
        Self { shape: self.shape, placement, frame: self.frame.clone() }
    }

    pub(super) fn is_on_a_globe(&self) -> bool {
        matches!(self.frame, Frame::LonLat | Frame::RotatedPole)
    }

    /// A point or a step in its coordinates, with the eastward one first. A sky may have its latitude first.
    pub fn east_first(&self, [first, second]: [f64; 2]) -> [f64; 2] {
        if matches!(&self.frame, Frame::Sky(sky) if sky.has_latitude_first()) {
            [second, first]
        } else {
            [first, second]
        }
    }

    /// How far a step of 1 along `axis` goes east and north, each up to its sign.
    pub(super) fn heading(&self, axis: Axis) -> [f64; 2] {
        let [x, y] = match (&self.placement, axis) {
            (Placement::Affine(affine), Axis::X) => self.east_first(affine.per_col),
            (Placement::Affine(affine), Axis::Y) => self.east_first(affine.per_row),
            (Placement::Centres { .. }, Axis::X) | (Placement::Transposed { .. }, Axis::Y) => [1.0, 0.0],
            _ => [0.0, 1.0],
        };
        [x, y].map(|part| part.abs() / x.hypot(y))
    }

    /// The axis that runs most nearly east and west.
    pub fn eastward(&self) -> Axis {
        let [east, north] = self.heading(Axis::X);
        if north > east { Axis::Y } else { Axis::X }
    }

    /// Whether one axis runs east or west, and the other north or south.
    pub(super) fn is_aligned(&self) -> bool {
        /// A quarter turn in a file's header is not exact.
        const ROUNDING: f64 = 1e-9;
        let eastward = self.eastward();
        self.heading(eastward)[1] < ROUNDING && self.heading(eastward.other())[0] < ROUNDING
    }

    /// The x of the cells along the [`eastward`](Self::eastward) axis, and the y of those along the other.
    pub(super) fn lines(&self) -> [Vec<f64>; 2] {
        let eastward = self.eastward();
        [(eastward, 0), (eastward.other(), 1)]
            .map(|(axis, part)| self.along(axis).map(|centre| self.east_first(centre)[part]).collect())
    }

    /// The centres of the four outermost cells, eastward first.
    pub(super) fn corners(&self) -> [[f64; 2]; 4] {
        let (row, col) = (self.shape.rows - 1, self.shape.cols - 1);
        [(0, 0), (0, col), (row, 0), (row, col)].map(|(row, col)| self.east_first(self.centre(row, col)))
    }

    pub fn centre(&self, row: usize, col: usize) -> [f64; 2] {
        match &self.placement {
            Placement::Affine(affine) => affine.at(row as f64 + 0.5, col as f64 + 0.5),
            Placement::Centres { x, y } => [x[col], y[row]],
            Placement::Transposed { x, y } => [x[row], y[col]],
        }
    }

    /// The centres of the first row's cells, or of the first column's.
    pub(super) fn along(&self, axis: Axis) -> impl Iterator<Item = [f64; 2]> {
        let len = if axis == Axis::X { self.shape.cols } else { self.shape.rows };
        (0..len).map(move |cell| if axis == Axis::X { self.centre(0, cell) } else { self.centre(cell, 0) })
    }

    /// Whether the steps differ by no more than rounding would make them.
    pub(super) fn is_exactly_even(&self) -> bool {
        let (Placement::Centres { x, y } | Placement::Transposed { x, y }) = &self.placement else { return true };
        [x, y].into_iter().all(|centres| {
            let steps = || centres.windows(2).map(|pair| pair[1] - pair[0]);
            even_step(centres).is_some_and(|mean| steps().all(|step| (step / mean - 1.0).abs() < 1e-5))
        })
    }

    /// The placement as one affine map, where the cells are evenly spaced.
    pub fn affine(&self) -> Option<Affine> {
        match &self.placement {
            Placement::Affine(affine) => Some(*affine),
            Placement::Centres { x, y } => {
                let (dx, dy) = (even_step(x)?, even_step(y)?);
                Some(Affine::upright([x[0] - dx / 2.0, y[0] - dy / 2.0], dx, dy))
            }
            Placement::Transposed { x, y } => {
                let (dx, dy) = (even_step(x)?, even_step(y)?);
                Some(Affine { origin: [x[0] - dx / 2.0, y[0] - dy / 2.0], per_col: [0.0, dy], per_row: [dx, 0.0] })
            }
        }
    }

    /// The distance between neighbouring cells, in the frame's unit, where it is the same throughout.
    pub fn step(&self, axis: Axis) -> Option<f64> {
        let step = match (&self.placement, axis) {
            (Placement::Affine(Affine { per_col: [x, y], .. }), Axis::X)
            | (Placement::Affine(Affine { per_row: [x, y], .. }), Axis::Y) => x.hypot(*y),
            (Placement::Centres { x, .. }, Axis::X) | (Placement::Transposed { x, .. }, Axis::Y) => even_step(x)?.abs(),
            (Placement::Centres { y, .. }, Axis::Y) | (Placement::Transposed { y, .. }, Axis::X) => even_step(y)?.abs(),
        };
        step.is_normal().then_some(step)
    }
}

/// The mean step. Coordinates stored as `f32`, and Gaussian latitudes, stray from it by about 1 %.
fn even_step(centres: &[f64]) -> Option<f64> {
    let step = (centres.last()? - centres.first()?) / (centres.len() - 1) as f64;
    let is_even = centres.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() <= 0.02 * step.abs());
    (step.is_normal() && is_even).then_some(step)
}

impl Geo {
    /// Whether the rows and the columns are a map. Those of a section, such as time and latitude, are not.
    pub fn is_map(&self) -> bool {
        self.positions.is_some() || self.grid.as_ref().is_some_and(|grid| !matches!(grid.frame, Frame::Other(_)))
    }

    /// Whether the picture must be flipped to put north, or a FITS image's top, at the top.
    #[cfg(feature = "program")]
    pub fn flip_rows(&self) -> bool {
        self.bottom_up
            || self.grid.as_ref().is_some_and(|grid| {
                !matches!(grid.frame, Frame::Other(_)) && grid.centre(grid.shape.rows - 1, 0)[1] > grid.centre(0, 0)[1]
            })
    }

    /// The position of a cell's centre, such as `12.5°E 41.9°N`.
    #[cfg(feature = "program")]
    pub fn coordinates(&self, row: usize, col: usize) -> Option<String> {
        let grid = self.grid.as_ref().filter(|grid| row < grid.shape.rows && col < grid.shape.cols)?;
        let [x, y] = grid.centre(row, col);
        let degrees = |value: f64, [ahead, behind]: [char; 2]| {
            format!("{}°{}", number((value.abs() * 1e6).round() / 1e6, 7), if value < 0.0 { behind } else { ahead })
        };
        Some(match &grid.frame {
            Frame::LonLat => format!("{} {}", degrees(x, ['E', 'W']), degrees(y, ['N', 'S'])),
            Frame::RotatedPole => format!("rotated x {}° y {}°", number(x, 7), number(y, 7)),
            Frame::Metres(unit) => format!("x {} y {}", length(x * unit, 8), length(y * unit, 8)),
            Frame::Unnamed => format!("x {} y {}", number(x, 8), number(y, 8)),
            Frame::Sky(sky) => sky.describe(x, y),
            Frame::Other([across, down]) => format!("{across} {} {down} {}", number(x, 7), number(y, 7)),
        })
    }

    /// The size of a cell along x and y, such as `30 m × 30 m`.
    #[cfg(feature = "program")]
    pub fn cell_size(&self) -> Option<String> {
        let grid = self.grid.as_ref()?;
        let side = |axis| {
            let step = grid.step(axis)?;
            Some(match grid.frame {
                Frame::Metres(unit) => length(step * unit, 6),
                Frame::LonLat | Frame::RotatedPole | Frame::Sky(_) if step < 1.0 / 60.0 => {
                    format!("{} arcsec", number(step * 3600.0, 6))
                }
                Frame::LonLat | Frame::RotatedPole | Frame::Sky(_) => format!("{}°", number(step, 6)),
                Frame::Unnamed | Frame::Other(_) => number(step, 6),
            })
        };
        Some(format!("{} × {}", side(Axis::X)?, side(Axis::Y)?))
    }

    /// Whether the length of a cell on the ground varies with latitude.
    #[cfg(feature = "program")]
    pub fn varies_with_latitude(&self) -> bool {
        self.cylinder().is_some()
    }

    /// The projection, where the coordinates are those of a cylindrical one. Longitude and latitude are, too.
    pub fn cylinder(&self) -> Option<Cylinder> {
        match (&self.grid.as_ref()?.frame, self.ground.stretch) {
            (Frame::LonLat | Frame::RotatedPole, _) => Some(Cylinder::DEGREES),
            (Frame::Metres(unit), Stretch::Cylindrical(cylinder)) => Some(cylinder.in_unit(*unit)),
            (Frame::Sky(sky), _) => sky.cylinder,
            _ => None,
        }
    }

    /// Whether distances are angles on the sky.
    pub fn is_sky(&self) -> bool {
        self.grid.as_ref().is_some_and(|grid| matches!(grid.frame, Frame::Sky(_)))
    }

    /// Tells whether the cell at a row and a column has no place on the sky. `None` where all have one.
    #[cfg(feature = "program")]
    pub fn off_sky(&self) -> Option<impl Fn(usize, usize) -> bool + Sync> {
        let grid @ Grid { frame: Frame::Sky(Sky { outline: Some(outline), .. }), .. } = self.grid.as_ref()? else {
            return None;
        };
        let is_off = |row, col| !outline.holds(grid.east_first(grid.centre(row, col)));
        (!outline.holds_all_between(grid.corners())).then_some(is_off)
    }

    /// The same for the cells inside `window`.
    pub fn crop(mut self, window: Window) -> Self {
        if let Some(Positions { window: whole, .. }) = &mut self.positions {
            *whole = Window { row: whole.row + window.row, col: whole.col + window.col, ..window };
        }
        if let Some(grid) = &mut self.grid {
            grid.shape = window.shape();
            match &mut grid.placement {
                Placement::Affine(affine) => affine.origin = affine.at(window.row as f64, window.col as f64),
                Placement::Centres { x, y } => (*x, *y) = (x[window.col_range()].into(), y[window.row_range()].into()),
                Placement::Transposed { x, y } => {
                    (*x, *y) = (x[window.row_range()].into(), y[window.col_range()].into())
                }
            }
        }
        self
    }
}

#[cfg(feature = "program")]
fn length(metres: f64, digits: usize) -> String {
    let (scale, unit) = match metres.abs() {
        size if size == 0.0 || size >= 1e-2 => (1.0, "m"),
        1e-4.. => (1e-3, "mm"),
        _ => (1e-6, "µm"),
    };
    format!("{} {unit}", number(metres / scale, digits))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn geo(shape: Shape, placement: Placement, frame: Frame) -> Geo {
        Geo { grid: Some(Grid { shape, placement, frame }), ..Geo::default() }
    }

    #[test]
    fn a_window_keeps_its_place() {
        let affine = Affine::upright([1000.0, 5000.0], 30.0, -30.0);
        let whole = geo(Shape::new(10, 10), Placement::Affine(affine), Frame::Metres(1.0));
        assert!(!whole.flip_rows());
        assert_eq!(whole.cell_size().unwrap(), "30 m × 30 m");
        assert_eq!(whole.crop(Window::new(2..5, 4..6)).coordinates(0, 1).unwrap(), "x 1165 m y 4925 m");
    }

    #[test]
    fn ascending_latitudes_flip() {
        let centres = Placement::Centres { x: vec![-135.0, -45.0, 45.0, 135.0], y: vec![-30.0, 30.0] };
        let world = geo(Shape::new(2, 4), centres, Frame::LonLat);
        assert!(world.flip_rows());
        assert_eq!(world.coordinates(0, 1).unwrap(), "45°W 30°S");
    }
}
