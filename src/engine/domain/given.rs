//! Coordinates that a caller gives as arrays. They are read as a file's would be.

use std::sync::Arc;

use super::Geo;
use super::coordinates::{Affine, Frame, Grid, Placement};
use super::positions::Positions;
use super::sky::Sky;
use super::tidy::{float_rounding, straighten, unwrap_longitudes};
use crate::engine::{Result, Shape, Window, require};

/// Where a field's cells lie, so that a width can be a length.
///
/// ```
/// use smooth_tui::{Coordinates, Options, Stencil, smooth};
///
/// let longitudes: Vec<f64> = (0..180).map(|col| 2.0 * f64::from(col)).collect();
/// let latitudes: Vec<f64> = (0..90).map(|row| 2.0 * f64::from(row) - 89.0).collect();
/// let globe = Coordinates::lon_lat(&longitudes, &latitudes);
/// let mut field = vec![0.0; 90 * 180];
/// field[75 * 180] = 1.0;
///
/// for stencil in [Stencil::Gaussian, Stencil::Diffusion] {
///     let options = Options::default().stencil(stencil).sigma_in_metres(500e3, 500e3, &globe);
///     let smoothed = smooth(&field, 180, &options)?;
///     // The globe has no seam.
///     assert!((smoothed[75 * 180 + 179] / smoothed[75 * 180 + 1] - 1.0).abs() < 1e-3);
/// }
/// # Ok::<(), smooth_tui::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Coordinates {
    centres: Centres,
    radius: Option<f64>,
}

#[derive(Clone, Debug)]
enum Centres {
    /// Of each column and of each row.
    OfAxes(Arc<[Vec<f64>; 2]>, Frame),
    /// The longitudes and the latitudes of the cells.
    OfCells(Arc<[Vec<f64>; 2]>),
}

impl Coordinates {
    /// The longitude of each column and the latitude of each row, in degrees, about the true pole or a rotated one.
    pub fn lon_lat(longitudes: &[f64], latitudes: &[f64]) -> Self {
        Self::of_axes(longitudes, latitudes, Frame::LonLat)
    }

    /// The place of each column and of each row on a map, in metres.
    pub fn metres(x: &[f64], y: &[f64]) -> Self {
        Self::of_axes(x, y, Frame::Metres(1.0))
    }

    /// The longitude and the latitude of each cell, in degrees, row by row. Unless they follow meridians and
    /// parallels, only [`Stencil::Diffusion`](crate::Stencil::Diffusion) takes a length on them.
    pub fn curvilinear(longitudes: &[f64], latitudes: &[f64]) -> Self {
        Self { centres: Centres::OfCells(Arc::new([longitudes.into(), latitudes.into()])), radius: None }
    }

    /// On a body of this radius, and not on the Earth.
    pub fn radius_in_metres(self, radius: f64) -> Self {
        Self { radius: Some(radius), ..self }
    }

    fn of_axes(x: &[f64], y: &[f64], frame: Frame) -> Self {
        let mut axes = [x.to_vec(), y.to_vec()];
        let roundings = [x, y].map(float_rounding);
        if frame == Frame::LonLat {
            unwrap_longitudes(&mut axes[0]);
        }
        axes.iter_mut().zip(roundings).for_each(|(centres, rounding)| straighten(centres, rounding));
        Self { centres: Centres::OfAxes(Arc::new(axes), frame), radius: None }
    }

    pub(crate) fn of_field(&self, shape: Shape) -> Result<Geo> {
        require!(self.radius.is_none_or(|radius| radius.is_normal() && radius > 0.0), "a radius must be above 0");
        let mut geo = Geo::default();
        geo.ground.radius = self.radius;
        let (arrays, wanted) = match &self.centres {
            Centres::OfAxes(axes, _) => (axes, [shape.cols, shape.rows]),
            Centres::OfCells(cells) => (cells, [shape.cells(); 2]),
        };
        let [x, y] = &**arrays;
        require!([x.len(), y.len()] == wanted, "{} and {} coordinates do not fit a {shape} field", x.len(), y.len());
        match &self.centres {
            Centres::OfAxes(_, frame) => {
                let placement = Placement::Centres { x: x.clone(), y: y.clone() };
                geo.grid = Some(Grid { shape, placement, frame: frame.clone() });
            }
            Centres::OfCells(cells) => {
                let cells = Arc::clone(cells);
                let read = move |window: Window| {
                    let indices =
                        window.row_range().flat_map(|row| window.col_range().map(move |col| row * shape.cols + col));
                    Ok(indices.map(|index| [cells[0][index], cells[1][index]]).collect())
                };
                geo.positions = Some(Positions { window: shape.whole(), read: Arc::new(read) });
            }
        }
        Ok(geo)
    }
}

impl Geo {
    /// A small patch of the sky, whose columns and rows lie so many `degrees` apart, towards the east and the north.
    pub(crate) fn of_sky(shape: Shape, [east, north]: [f64; 2]) -> Result<Self> {
        require!(east.is_normal() && north.is_normal(), "the cells of a sky must have a size");
        let names = ["RA", "DEC"].map(String::from);
        let frame = Frame::Sky(Sky {
            names,
            projection: None,
            cylinder: None,
            #[cfg(feature = "program")]
            outline: None,
        });
        let placement = Placement::Affine(Affine::upright([0.0; 2], east, north));
        Ok(Self { grid: Some(Grid { shape, placement, frame }), ..Self::default() })
    }
}
