//! Each cell's neighbours, and what the difference to each counts for.

use crate::engine::domain::Table;
use crate::engine::domain::sizes::Neighbours;
use crate::engine::op::Properties;
use crate::engine::{Axes, Mode, Shape};

/// atan(x) ÷ x as a polynomial in x², to 2e-8 up to 1, from the highest power down (Abramowitz and Stegun, 4.4.49).
pub const ARCTANGENT: [f32; 9] = [
    0.002_866_225_7,
    -0.016_165_737,
    0.042_909_615,
    -0.075_289_64,
    0.106_562_64,
    -0.142_089,
    0.199_935_51,
    -0.333_331_45,
    1.0,
];

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Form {
    Gradient,
    /// With one unit of the values in that of length.
    Slope {
        per_height: f32,
    },
    Laplacian,
}

/// The factors of each slice along a leading dimension: towards the one before it, and the one after.
pub type Depth = [Vec<f32>; 2];

/// A factor is the distance to a neighbour. For the Laplacian it is their common face, over that distance and the
/// cell's area. It is 0 where there is no neighbour.
#[derive(Clone, Debug, PartialEq)]
pub struct Differences {
    pub form: Form,
    pub neighbours: Axes<Neighbours>,
    pub factors: Axes<[Table; 2]>,
    /// The cosine of the angle between the two axes. The Laplacian heeds only a 1, which marks a pole: the cells there
    /// are slivers of one cap, and each alone has no Laplacian.
    pub skews: Table,
    /// The grid is a globe with no edge.
    pub is_closed: bool,
    /// For each of the volume's dimensions, if it counts.
    pub depths: Vec<Option<Depth>>,
    pub properties: Properties,
}

/// What a gradient is multiplied by before it is squared, which keeps that within `f32`; then its root; and a slope.
#[derive(Clone, Copy)]
pub struct Scales {
    pub before: f32,
    pub after: f32,
    pub degrees: f32,
}

impl Differences {
    pub fn scales(&self, mode: Mode) -> Scales {
        let usual_step = self.factors.x[1].usual().min(self.factors.y[1].usual());
        let before = (usual_step / (mode.spread * mode.scale)).clamp(1e-30, 1e30).log2().round().exp2();
        let after = match self.form {
            Form::Slope { per_height } => f64::from(per_height) / mode.scale,
            _ => 1.0,
        };
        Scales { before: before as f32, after: (after / before) as f32, degrees: mode.scale.to_degrees() as f32 }
    }

    pub fn slice_rows(&self) -> usize {
        self.neighbours.y[0].len()
    }

    /// The two rows that neighbour `row` of a field of `shape`, each with the row's part of its factor: first within
    /// the slice, and then along each dimension that counts.
    pub fn neighbouring_rows(&self, row: usize, shape: Shape) -> Vec<[(usize, f32); 2]> {
        let own = row % self.slice_rows();
        let within = [0, 1].map(|side| (row - own + self.neighbours.y[side][own], self.factors.y[side].rows[own]));
        let axes = self.properties.volume.iter().flat_map(|volume| volume.strided(shape.rows));
        let across = axes.zip(&self.depths).filter_map(|(axis, depth)| {
            let (depth, index) = (depth.as_ref()?, axis.index(row));
            let at = |other: usize| row - index * axis.stride + other % axis.len * axis.stride;
            Some([(at(index + axis.len - 1), depth[0][index]), (at(index + 1), depth[1][index])])
        });
        [within].into_iter().chain(across).collect()
    }
}
