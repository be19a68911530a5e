//! Vectors on a sphere: turned into three Cartesian components, smoothed, and projected back.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Components, Place, PlannedRun, Treatment};
use crate::engine::domain::{Axis, Component, Domain, Frame, Positions, Surface};
use crate::engine::stream::Source;
use crate::engine::{Axes, Result, Shape};

type Vector3 = [f64; 3];

/// The directions in which the two components point at each cell.
enum Basis {
    /// East and north, from the sine and cosine of each column's and each row's angle.
    Meridians {
        angles: Axes<Vec<(f64, f64)>>,
        is_transposed: bool,
    },
    Cells {
        shape: Shape,
        each: Vec<[[f32; 3]; 2]>,
    },
}

/// Makes the basis, which on a curvilinear grid is too large to keep for every pair of a file.
pub struct Vector(Box<dyn Fn() -> Result<Basis> + Send + Sync>);

impl std::fmt::Debug for Vector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Vector")
    }
}

impl Vector {
    /// `None` where `domain` does not tell how the directions of `component` and its partner turn.
    pub fn new(domain: &Domain, component: &Component) -> Result<Option<Self>> {
        let geo = &domain.geo;
        let is_flat = matches!(domain.surface()?, Surface::Flat);
        Ok(Some(Self(match (&geo.positions, geo.grid.as_ref().zip(geo.cylinder())) {
            // A map's own axes are straight on it.
            _ if component.follows_grid && is_flat => return Ok(None),
            (Some(positions), _) => {
                let (Positions { window, read, .. }, follows_grid) = (positions.clone(), component.follows_grid);
                Box::new(move || Ok(Basis::of_cells(window.shape(), &read(window)?, follows_grid)))
            }
            (_, Some((grid, cylinder))) if !is_flat && (grid.frame != Frame::RotatedPole || component.follows_grid) => {
                let is_transposed = grid.eastward() == Axis::Y;
                let angle = |row, col, axis: usize| cylinder.angles(grid.centre(row, col))[axis].sin_cos();
                let angles = Axes {
                    x: (0..grid.shape.cols).map(|col| angle(0, col, usize::from(is_transposed))).collect(),
                    y: (0..grid.shape.rows).map(|row| angle(row, 0, usize::from(!is_transposed))).collect(),
                };
                Box::new(move || Ok(Basis::Meridians { angles: angles.clone(), is_transposed }))
            }
            _ => return Ok(None),
        })))
    }
}

impl Basis {
    /// Along a grid, the second direction is a quarter turn left of the first. Whichever way the grid is stored, that
    /// only turns every vector by the same angle, and back.
    fn of_cells(shape: Shape, degrees: &[[f64; 2]], follows_grid: bool) -> Self {
        let of_row = |degrees: &[[f64; 2]]| {
            let angles = Vec::from_iter(degrees.iter().map(|place| place.map(|angle| angle.to_radians().sin_cos())));
            let places = Vec::from_iter(angles.iter().map(|&[lon, lat]| [lat.1 * lon.1, lat.1 * lon.0, lat.0]));
            let cell = |col: usize| {
                let [east, north] = compass(angles[col][0], angles[col][1]);
                let step = if follows_grid { step_at(&places, col) } else { None };
                let [x, y] = step.map_or([1.0, 0.0], |step| [dot(step, east), dot(step, north)]);
                let turned = |x: f64, y: f64| [0, 1, 2].map(|i| ((x * east[i] + y * north[i]) / x.hypot(y)) as f32);
                [turned(x, y), turned(-y, x)]
            };
            Vec::from_iter((0..shape.cols).map(cell))
        };
        Self::Cells { shape, each: degrees.chunks(shape.cols).flat_map(of_row).collect() }
    }

    /// A part's halo may go round the ends.
    fn at(&self, row: isize, col: isize) -> [Vector3; 2] {
        let within = |index: isize, len: usize| index.rem_euclid(len as isize) as usize;
        match self {
            Self::Meridians { angles, is_transposed } => {
                let own = Axes { x: angles.x[within(col, angles.x.len())], y: angles.y[within(row, angles.y.len())] };
                let Axes { x: lon, y: lat } = own.swapped_if(*is_transposed);
                compass(lon, lat)
            }
            Self::Cells { shape, each } => {
                each[within(row, shape.rows) * shape.cols + within(col, shape.cols)].map(|own| own.map(f64::from))
            }
        }
    }
}

/// East and north, given the sine and cosine of the longitude and the latitude.
fn compass((sin_lon, cos_lon): (f64, f64), (sin_lat, cos_lat): (f64, f64)) -> [Vector3; 2] {
    [[-sin_lon, cos_lon, 0.0], [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat]]
}

fn dot(a: Vector3, b: Vector3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The way that a row of `places` runs at `col`. Cells over land can have made-up positions, or none.
fn step_at(places: &[Vector3], col: usize) -> Option<Vector3> {
    /// Of two steps whose squares differ more than this, the longer leads to a made-up position.
    const MOST_RATIO: f64 = 16.0;
    let step = |from: Option<usize>| {
        let [from, to] = places.get(from?..)?.first_chunk()?;
        Some([0, 1, 2].map(|i| to[i] - from[i])).filter(|&step| dot(step, step) > 0.0)
    };
    let are_alike = |a: Vector3, b: Vector3| dot(a, a).max(dot(b, b)) < MOST_RATIO * dot(a, a).min(dot(b, b));
    // Where one step is known, the next one shows how the row bends.
    let from_one_side = |near: Vector3, far: Option<Vector3>| match far {
        Some(far) if are_alike(near, far) => [0, 1, 2].map(|i| 3.0 * near[i] - far[i]),
        _ => near,
    };
    match (step(col.checked_sub(1)), step(Some(col))) {
        (Some(before), Some(after)) if are_alike(before, after) => Some([0, 1, 2].map(|i| before[i] + after[i])),
        (Some(before), after) if after.is_none_or(|after| dot(before, before) < dot(after, after)) => {
            Some(from_one_side(before, step(col.checked_sub(2))))
        }
        (_, after) => Some(from_one_side(after?, step(Some(col + 1)))),
    }
}

struct Turned {
    basis: Basis,
    corner: Axes<isize>,
    has_half_vectors: AtomicBool,
}

impl Treatment for Vector {
    fn fields(&self) -> usize {
        2
    }

    #[cfg(feature = "program")]
    fn describe(&self) -> String {
        "a component of a vector, smoothed with the other in three dimensions".into()
    }

    fn prepare(&self, run: PlannedRun, _input: &mut dyn Source) -> Result<Box<dyn Components>> {
        Ok(Box::new(Turned { basis: (self.0)()?, corner: run.corner, has_half_vectors: false.into() }))
    }
}

impl Turned {
    /// Calls `each` with every cell's place in the window, its basis, and its part of `values`.
    fn for_each(&self, place: Place, values: &mut [f32], each: impl Fn(usize, [Vector3; 2]) -> f64 + Sync) {
        let window = place.window;
        window.for_each_line(values, |row, line| {
            for (index, value) in line.iter_mut().enumerate() {
                let basis = self.basis.at(self.corner.y + row as isize, self.corner.x + (window.col + index) as isize);
                *value = each((row - window.row) * window.cols + index, basis) as f32;
            }
        });
    }
}

impl Components for Turned {
    fn count(&self) -> usize {
        3
    }

    fn split(&self, input: &mut dyn Source, place: Place, component: usize, values: &mut [f32]) -> Result<()> {
        let (first, second) = (place.read(input)?, place.of_field(1, 2, input).read(input)?);
        self.for_each(place, values, |cell, [x, y]| {
            let [u, v] = [&first, &second].map(|field| f64::from(field.values()[cell]));
            if u.is_nan() != v.is_nan() {
                self.has_half_vectors.store(true, Ordering::Relaxed);
            }
            u * x[component] + v * y[component]
        });
        Ok(())
    }

    fn join(&self, _input: &mut dyn Source, place: Place, components: &mut [Vec<f32>]) -> Result<()> {
        let projected = [0, 1].map(|field| {
            let mut values = vec![0.0; components[0].len()];
            self.for_each(place, &mut values, |cell, basis| {
                dot([0, 1, 2].map(|i| components[i][cell].into()), basis[field])
            });
            values
        });
        components.iter_mut().zip(projected).for_each(|(own, projected)| *own = projected);
        Ok(())
    }

    fn notice(&self) -> Option<String> {
        let notice = "some cells have only one of the vector's two components, and count as missing in both";
        self.has_half_vectors.load(Ordering::Relaxed).then(|| notice.into())
    }
}
