//! What a field lies on, as far as lengths go.

use super::coordinates::{Frame, Grid, Stretch};
use super::globe::rising;
use super::mesh::{Mesh, as_grid};
use super::metric::SLOWED;
use super::{Axis, Geo, Globe, Metric};
use crate::engine::{Error, Result};

pub enum Surface {
    /// A map or a picture, which may have a cell size.
    Flat,
    Globe(Globe),
    Curvilinear(Mesh),
}

impl Geo {
    /// Reads the cells' own positions, if there are any and no cell size stands for them.
    pub fn surface(&self) -> Result<Surface> {
        let globe = |grid: &Grid| Globe::of(grid, self.ground.mean_radius()).map(Surface::Globe);
        let is_sized = |grid: &Grid| matches!(grid.frame, Frame::Metres(_) | Frame::RotatedPole);
        let (Some(positions), false) = (&self.positions, self.grid.as_ref().is_some_and(is_sized)) else {
            return Ok(self.grid.as_ref().and_then(globe).unwrap_or(Surface::Flat));
        };
        // An ocean model's 1-D longitudes and latitudes are often only nominal.
        let (shape, degrees) = (positions.window.shape(), (positions.read)(positions.window)?);
        let regular = as_grid(shape, &degrees).as_ref().and_then(globe);
        Ok(regular.unwrap_or_else(|| Surface::Curvilinear(Mesh::new(shape, &degrees))))
    }

    /// The metric, with notices about it. `None` where all cells are alike, or their sizes are unknown.
    pub fn metric(&self, surface: &Surface) -> Result<Option<(Metric, Vec<String>)>> {
        let (metric, notices) = match surface {
            Surface::Flat => return Ok(self.metric_of_map().map(|metric| (metric, Vec::new()))),
            Surface::Globe(globe) => {
                let (metric, is_slowed) = Metric::of_globe(globe);
                (metric, [is_slowed.then_some(SLOWED), None, None])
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
        let is_mercator = self.ground.stretch == Stretch::Mercator;
        if !grid.affine().is_none_or(|affine| affine.is_upright() && (is_mercator || !grid.is_exactly_even())) {
            return None;
        }
        let x = rising(grid.along(Axis::X).map(|[x, _]| x * unit).collect())?;
        let y = rising(grid.along(Axis::Y).map(|[_, y]| y * unit).collect())?;
        let radius = self.ground.equatorial_radius();
        Some(Metric::of_map(&x, &y, |y| if is_mercator { (y / radius).cosh().recip() } else { 1.0 }))
    }
}
