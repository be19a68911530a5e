//! What a field lies on, as far as lengths go.

use super::coordinates::{Frame, Grid, Stretch};
use super::cylinder::Cylinder;
use super::globe::{Graticule, rising};
use super::mesh::{Mesh, as_grid, distance, point};
use super::metric::SLOWED;
use super::positions::Positions;
use super::{Axis, Geo, Globe, Metric};
use crate::engine::{Axes, Error, Result, Window};

pub enum Surface {
    /// A map or a picture, which may have a cell size.
    Flat,
    Globe(Globe),
    Curvilinear(Mesh),
}

impl Geo {
    /// Reads the cells' own positions, if there are any and no cell size stands for them.
    pub fn surface(&self) -> Result<Surface> {
        let globe = |graticule: Option<Graticule>| Globe::of(graticule?, self).map(Surface::Globe);
        let Some(positions) = self.true_positions()? else {
            return Ok(if self.has_one_scale() { None } else { globe(self.graticule()) }.unwrap_or(Surface::Flat));
        };
        let (shape, degrees) = (positions.window.shape(), (positions.read)(positions.window)?);
        let regular = as_grid(shape, &degrees).and_then(|grid| globe(Graticule::of(&grid, Cylinder::DEGREES)));
        Ok(regular.unwrap_or_else(|| Surface::Curvilinear(Mesh::new(shape, &degrees))))
    }

    /// The cells' own positions, unless the grid's coordinates tell as much. An ocean model's are often only nominal.
    pub fn true_positions(&self) -> Result<Option<&Positions>> {
        let (Some(positions), Some(grid)) = (&self.positions, &self.grid) else { return Ok(self.positions.as_ref()) };
        let is_measured = match grid.frame {
            Frame::Metres(_) => !self.is_distorted(),
            Frame::RotatedPole => is_rotation_of(grid, positions)?,
            _ => false,
        };
        Ok((!is_measured).then_some(positions))
    }

    /// Whether it is a cylindrical projection whose scale hardly varies over the map, which then counts as flat.
    pub(super) fn has_one_scale(&self) -> bool {
        /// A width that is off by this share moves a step by 1e-3 of its height, which is the sphere's own tolerance.
        const HARDLY: f64 = 0.005;
        let (Some(grid), Some(cylinder)) = (&self.grid, self.cylinder()) else { return false };
        let corners = grid.corners().map(|[_, y]| y);
        let middle = cylinder.shrink(corners[0].midpoint(corners[3]))[0];
        !grid.is_on_a_globe() && corners.iter().all(|&y| (cylinder.shrink(y)[0] / middle - 1.0).abs() <= HARDLY)
    }

    /// Whether distances on the map are far from the true ones, in a way that no filter here follows.
    pub fn is_distorted(&self) -> bool {
        /// A circle then becomes an ellipse whose axes are 2.5 % off.
        const MOST_SHEAR: f64 = 0.05;
        let Some(grid) = &self.grid else { return false };
        match (&grid.frame, self.ground.stretch) {
            (Frame::Metres(_), Stretch::Large) => true,
            (Frame::Metres(unit), Stretch::Sinusoidal([east, north])) => grid.corners().iter().any(|[x, y]| {
                let [x, y] = [x * unit - east, y * unit - north].map(|metres| metres / self.ground.equatorial_radius());
                (x * y.tan()).abs() > MOST_SHEAR
            }),
            _ => self.cylinder().is_some() && !(grid.is_on_a_globe() || grid.is_aligned() || self.has_one_scale()),
        }
    }

    /// The true length of a step in the middle of the map, over its length in the coordinates: east and north.
    pub fn shrink(&self) -> [f64; 2] {
        let (Some(grid), Some(cylinder)) = (&self.grid, self.cylinder()) else { return [1.0; 2] };
        let [[_, first], .., [_, last]] = grid.corners();
        cylinder.shrink(first.midpoint(last))
    }

    /// From one column to the next, and one row to the next, in degrees east and north at the middle of the sky.
    pub fn sky_steps(&self) -> Option<Axes<[f64; 2]>> {
        let grid = self.grid.as_ref().filter(|_| self.is_sky())?;
        let (affine, [east, north]) = (grid.affine()?, self.shrink());
        let steps = Axes { x: affine.per_col, y: affine.per_row };
        Some(steps.map(|step| grid.east_first(step)).map(|[x, y]| [x * east, y * north]))
    }

    /// The metric, with notices about it. `None` where all cells are alike, or their sizes are unknown.
    pub fn metric(&self, surface: &Surface) -> Result<Option<(Metric, Vec<String>)>> {
        let (metric, notices) = match surface {
            Surface::Flat => return Ok(self.metric_of_map().map(|metric| (metric, Vec::new()))),
            Surface::Globe(globe) => {
                let (metric, is_slowed) = Metric::of_globe(globe);
                (metric, [is_slowed.then_some(SLOWED), None])
            }
            Surface::Curvilinear(mesh) => {
                let no_areas = || Error::invalid("the longitudes and latitudes give the cells no areas");
                mesh.metric(self.ground.mean_radius()).ok_or_else(no_areas)?
            }
        };
        Ok(Some((metric, notices.into_iter().flatten().map(String::from).collect())))
    }

    fn metric_of_map(&self) -> Option<Metric> {
        let grid = self.grid.as_ref()?;
        let Frame::Metres(unit) = grid.frame else { return None };
        if grid.is_exactly_even() || self.is_distorted() {
            return None;
        }
        let (lines, shrink) = (grid.lines(), self.shrink());
        let [x, y] = [0, 1].map(|i| rising(lines[i].iter().map(|centre| centre * unit * shrink[i]).collect()));
        let Axes { x, y } = Axes { x: x?, y: y? }.swapped_if(grid.eastward() == Axis::Y);
        Some(Metric::of_map(&x, &y))
    }
}

/// Whether some cells lie as far apart by their `positions` as by the rotated angles of `grid`.
fn is_rotation_of(grid: &Grid, positions: &Positions) -> Result<bool> {
    /// Positions may be those of staggered points, and rounded to hundredths of a degree.
    const SHARE: f64 = 0.01;
    const ROUNDING: f64 = 0.02f64.to_radians();
    let whole = positions.window;
    let spread = |len: usize| [0, len / 3, len - 1 - len / 3, len - 1];
    let mut cells = Vec::new();
    for row in spread(whole.rows) {
        let line = (positions.read)(Window { row: whole.row + row, rows: 1, ..whole })?;
        cells.extend(spread(whole.cols).map(|col| [grid.centre(row, col), line[col]].map(point)));
    }
    let mut pairs = cells.iter().flat_map(|a| cells.iter().map(move |b| [0, 1].map(|i| distance(a[i], b[i]))));
    Ok(!pairs.any(|[rotated, own]| (rotated - own).abs() > SHARE * rotated + ROUNDING))
}
