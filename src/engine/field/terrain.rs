//! The `terrain` pattern: rolling hills, cut by ever finer gullies that run down the slopes.
//!
//! A height depends only on the position, so any part of the field can be made on its own.

use std::array;
use std::f64::consts::{PI, TAU};

use super::Shape;
use super::noise::noise;

/// Picks the landscape. This one has a snowy range, and a lake beside it.
const SEED: u32 = 8;
/// Each layer of hills: waves along the field's shorter side, height, and offset along x and y.
const HILLS: [(f64, f64, [f64; 2]); 3] = [(1.3, 1.0, [0.3, 0.6]), (2.7, 0.55, [0.1, 0.4]), (5.3, 0.2, [0.0, 0.0])];
/// The widest gullies along the shorter side, and their depth. Each further layer has twice as many, half as deep.
const WIDEST_GULLIES: (f64, f64) = (5.0, 0.085);
/// Each layer's lattice is turned by this angle against the last, or the gullies would line up with the rows.
const LATTICE_TURN: f64 = 0.9;
/// On a slope much gentler than this, gullies fade, since it has no clear direction.
const GENTLE_SLOPE: f64 = 0.6;
/// The height at which the land levels out into lakes, and how gradually.
const SHORE: (f64, f64) = (0.16, 0.04);
/// Makes the heights look like metres.
const METRES: f64 = 2400.0;

/// The height of a cell. The landscape is the same at every size, with detail down to single cells.
pub fn height(shape: Shape, row: usize, col: usize) -> f32 {
    const NUDGE: f64 = 1e-3;
    let side = shape.rows.min(shape.cols) as f64;
    let [x, y] = [col, row].map(|index| (index as f64 + 0.5) / side);
    let mut height = hills(x, y);
    let mut slope = [hills(x + NUDGE, y), hills(x, y + NUDGE)].map(|beside| (beside - height) / NUDGE);

    let (mut count, mut depth) = WIDEST_GULLIES;
    // Lowlands are smoother than mountains.
    depth *= (2.0 * height - 0.1).clamp(0.3, 1.0);
    let mut layer = 0;
    while count < side / 2.0 {
        let (cut, tilt) = gullies([x * count, y * count], slope, layer);
        height += depth * cut;
        slope = array::from_fn(|axis| slope[axis] + depth * count * tilt[axis]);
        count *= 2.0;
        depth /= 2.0;
        layer += 1;
    }
    let (shore, softness) = SHORE;
    let above = height - shore;
    (METRES * (above + above.hypot(softness)) / 2.0) as f32
}

fn hills(x: f64, y: f64) -> f64 {
    let layers = HILLS.iter().zip(SEED..).map(|(&(count, height, [left, top]), seed)| {
        let [noise] = blend([count * x + left, count * y + top], seed, |chance, [dx, dy]| {
            let (sin, cos) = (PI * chance).sin_cos();
            [cos * dx + sin * dy]
        });
        height * noise
    });
    0.5 + layers.sum::<f64>()
}

/// Waves whose crests run down `slope`: their height at `place`, and their own slope.
fn gullies(place: [f64; 2], slope: [f64; 2], layer: u32) -> (f64, [f64; 2]) {
    let steepness = slope[0].hypot(slope[1]) + GENTLE_SLOPE;
    let sideways = [-slope[1], slope[0]].map(|part| TAU * part / steepness);
    let (sin, cos) = (LATTICE_TURN * f64::from(layer + 1)).sin_cos();
    let turned = |[x, y]: [f64; 2]| [cos * x - sin * y, sin * x + cos * y];
    let wave = turned(sideways);
    let [height, rise] = blend(turned(place), SEED + HILLS.len() as u32 + layer, |chance, [dx, dy]| {
        let (sin, cos) = (wave[0] * dx + wave[1] * dy + chance * PI / 2.0).sin_cos();
        [cos, -sin]
    });
    (height, sideways.map(|part| part * rise))
}

/// Blends what the four nearest points of a lattice give. Each has a random number, and its offset to `place`.
fn blend<const N: usize>(place: [f64; 2], seed: u32, give: impl Fn(f64, [f64; 2]) -> [f64; N]) -> [f64; N] {
    let weight = |offset: f64| 1.0 - offset * offset * (3.0 - 2.0 * offset.abs());
    let mut sum = [0.0; N];
    for [right, down] in [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]] {
        let [x, y] = [place[0].floor() + right, place[1].floor() + down];
        let offset = [place[0] - x, place[1] - y];
        let chance = noise((y as i64 as u32).wrapping_add(1000 * seed), x as i64 as u32);
        for (sum, part) in sum.iter_mut().zip(give(chance.into(), offset)) {
            *sum += weight(offset[0]) * weight(offset[1]) * part;
        }
    }
    sum
}
