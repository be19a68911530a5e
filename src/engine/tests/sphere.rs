//! Lengths on a globe, against sums written from the definition and against the reference.

use super::*;
use crate::engine::domain::{Coordinates, Dimension};
use crate::engine::{Engine, Job, Verify};

pub const RADIUS_KM: f64 = 6371.0088;

/// Longitudes and latitudes, in degrees.
#[derive(Clone)]
pub struct Map {
    pub lon: Vec<f64>,
    pub lat: Vec<f64>,
}

pub fn steps(first: f64, step: f64, count: usize) -> Vec<f64> {
    (0..count).map(|i| first + step * i as f64).collect()
}

pub fn point(lon: f64, lat: f64) -> [f64; 3] {
    let [lon, lat] = [lon, lat].map(f64::to_radians);
    [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()]
}

/// `options` on the cells that `geo` places, under a stack of `slices`.
pub fn placed(options: &str, geo: &Geo, slices: usize) -> Program {
    let shape = geo.grid.as_ref().map_or_else(|| geo.positions.as_ref().unwrap().window.shape(), |grid| grid.shape);
    let dimensions = [("z", slices), ("y", shape.rows), ("x", shape.cols)].map(|(name, len)| Dimension::new(name, len));
    // With no iterations, a meridian that is stored twice stays in the field.
    program_on(&format!("{options} iterations=0"), &Domain::new(dimensions.into(), geo.clone()))
}

impl Map {
    pub fn globe(step: f64) -> Self {
        let cols = (360.0 / step).round() as usize;
        Self { lon: steps(0.0, step, cols), lat: steps(90.0 - step / 2.0, -step, cols / 2) }
    }

    pub fn shape(&self) -> Shape {
        Shape::new(self.lat.len(), self.lon.len())
    }

    pub fn geo(&self) -> Geo {
        Coordinates::lon_lat(&self.lon, &self.lat).of_field(self.shape()).unwrap()
    }

    /// With a meridian for each row.
    pub fn transposed(&self) -> Geo {
        let geo =
            Coordinates::lon_lat(&self.lat, &self.lon).of_field(Shape::new(self.lon.len(), self.lat.len())).unwrap();
        Geo { grid: geo.grid.as_ref().map(|grid| grid.transposed()), ..geo }
    }

    /// Of cells that are evenly spaced, and not centred on a pole.
    pub fn weighted_mean(&self, field: &Field) -> f64 {
        let cells = (0..self.lat.len()).flat_map(|row| field.row(row).iter().map(move |&cell| (row, f64::from(cell))));
        let weighted =
            cells.filter(|(_, cell)| !cell.is_nan()).map(|(row, cell)| (self.lat[row].to_radians().cos(), cell));
        let (sum, area) = weighted.fold((0.0, 0.0), |(sum, all), (area, cell)| (sum + area * cell, all + area));
        sum / area
    }

    fn gaussian(&self, km: f64) -> Program {
        placed(&format!("sigma={km}km"), &self.geo(), 1)
    }
}

/// Holds a run in bands to the reference, and says how far it is from the run in one piece.
pub fn banded_difference(field: &Field, program: &Program, iterations: u64, memory: u64) -> f32 {
    let shape = field.shape();
    let [whole, banded] = [None, Some(memory)].map(|memory| {
        let job = Job::new(Settings::new(program.clone(), Strategy::Fused), DeviceChoice::Cpu, iterations);
        let job = Job { memory, verify: Verify::Within(None), ..job };
        let (result, report) = run(&mut Engine::default(), &job, shape, field.values());
        assert!(report.verdict.unwrap().passed());
        assert_eq!(report.spans.iter().filter(|span| span.name == "write").count() > 1, memory.is_some());
        result
    });
    whole.iter().zip(banded).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

#[test]
fn every_cell_is_the_mean_by_great_circle_distance_and_area() {
    let map = Map::globe(5.0);
    let field = holed(36, 72);
    let cells: Vec<_> = (0..36 * 72).map(|i| (point(map.lon[i % 72], map.lat[i / 72]), field.values()[i])).collect();
    for km in [400.0, 2000.0] {
        let mean_around = |&([x, y, z], _): &([f64; 3], f32)| {
            let (mut sum, mut total) = (0.0, 0.0);
            for &([a, b, c], value) in cells.iter().filter(|(_, value)| !value.is_nan()) {
                let distance = RADIUS_KM * (x * a + y * b + z * c).clamp(-1.0, 1.0).acos();
                let weight = (-0.5 * (distance / km).powi(2)).exp() * a.hypot(b);
                sum += weight * f64::from(value);
                total += weight;
            }
            sum / total
        };
        let expected: Vec<f64> = cells.iter().map(mean_around).collect();
        for device in devices("") {
            let mut session = loaded(device, &field, &map.gaussian(km), Strategy::Auto);
            session.advance(1, &mut unwatched).unwrap();
            for ((found, wanted), start) in present(&mut session).values().iter().zip(&expected).zip(field.values()) {
                assert!(if start.is_nan() { found.is_nan() } else { (f64::from(*found) - wanted).abs() < 3e-4 });
            }
        }
    }
}

#[test]
fn cells_that_are_stored_out_of_order_agree_with_the_reference() {
    let basin = Map { lon: [steps(5.0, 10.0, 4), steps(305.0, 10.0, 6)].concat(), lat: steps(-25.0, 10.0, 6) };
    let repeated = |cols| Map { lon: steps(0.0, 30.0, cols), ..basin.clone() };
    let cases = [
        (basin.geo(), "sigma=1500km", 1),
        (repeated(13).transposed(), "sigma=x=1,y=1,z=1", 3),
        (repeated(14).geo(), "sigma=1 missing=fill", 1),
    ];
    for (geo, options, slices) in cases {
        let Shape { rows, cols } = geo.grid.as_ref().unwrap().shape;
        let (program, field) = (placed(options, &geo, slices), holed(slices * rows, cols));
        assert!(program.downcast::<crate::engine::op::Reordered>().is_some());
        for device in devices("") {
            let mut session = loaded(device, &field, &program, Strategy::Auto);
            session.advance(2, &mut unwatched).unwrap();
            assert_parity(&mut session, &field, 1e-3);
        }
    }
}

#[test]
fn every_kind_of_grid_agrees_with_the_reference() {
    use Boundary::{Fixed, Mirror, Nearest, Reflect, Wrap, Zero};
    let with_poles = Map { lon: steps(-180.0, 3.0, 121), lat: steps(-90.0, 3.0, 61) };
    let uneven =
        Map { lat: (0..48).map(|row| 88.0 * (f64::from(row) / 16.0 - 1.47).sin()).collect(), ..Map::globe(4.0) };
    let date_line = Map { lon: steps(170.0, 0.5, 67), lat: steps(70.0, -0.5, 75) };
    let sector = Map { lon: steps(10.0, 2.0, 50), lat: steps(50.5, 1.0, 40) };
    let cases = [
        (with_poles.geo(), [1200.0; 2], None),
        (with_poles.geo(), [100.0; 2], Some([Reflect, Wrap])),
        (with_poles.transposed(), [1000.0; 2], None),
        (uneven.geo(), [700.0; 2], None),
        (Map::globe(3.0).geo(), [500.0, 1500.0], None),
        (Map::globe(3.0).geo(), [1500.0, 0.0], None),
        (Map::globe(3.0).geo(), [0.0, 1200.0], None),
        (sector.geo(), [400.0; 2], None),
        (date_line.geo(), [200.0; 2], Some([Fixed, Zero])),
        (date_line.geo(), [60.0; 2], Some([Zero, Fixed])),
        (date_line.geo(), [180.0; 2], Some([Mirror, Nearest])),
        (date_line.transposed(), [170.0, 90.0], Some([Wrap, Wrap])),
        (date_line.transposed(), [50.0; 2], Some([Fixed, Reflect])),
    ];
    let rules = [None, Some(Missing::Normalize), Some(Missing::Conserve), Some(Missing::Fill)];
    for (turn, (geo, km, edges)) in cases.into_iter().enumerate() {
        let Shape { rows, cols } = geo.grid.as_ref().unwrap().shape;
        let edges = edges.map(|[x, y]| format!("boundary=x={},y={}", x.name(), y.name())).unwrap_or_default();
        for (index, rule) in rules.into_iter().enumerate() {
            let field = if rule.is_some() { holed(rows, cols) } else { noise(rows, cols) };
            let program = placed(
                &format!("sigma=x={}km,y={}km {edges} missing={}", km[0], km[1], rule.unwrap_or_default().name()),
                &geo,
                1,
            );
            for device in devices("slab-rows:25").take(if (turn + index) % 4 == 0 || index == 3 { 2 } else { 1 }) {
                let mut session = loaded(device, &field, &program, Strategy::Auto);
                session.advance(1, &mut unwatched).unwrap();
                assert_parity(&mut session, &field, 5e-4);
            }
        }
    }
}

#[test]
fn a_lone_cell_in_a_lake_is_right() {
    let map = Map { lon: steps(0.0, 0.1, 171), lat: steps(-8.5, 0.1, 171) };
    for shore in [3.0, 4.0, 4.7] {
        let field = Field::from_fn(map.shape(), |row, col| match (row as f64 - 85.0).hypot(col as f64 - 85.0) / 12.0 {
            0.0 => 1.0,
            sigmas if sigmas < shore => f32::NAN,
            _ => 0.0,
        });
        let mut session = loaded(cpu(), &field, &map.gaussian(133.4), Strategy::Auto);
        session.advance(1, &mut unwatched).unwrap();
        assert_parity(&mut session, &field, 1e-3);
    }
}

#[test]
fn conserve_keeps_the_area_weighted_mean() {
    for map in [Map::globe(2.0), Map { lon: steps(0.0, 1.0, 60), lat: steps(30.0, 1.0, 40) }] {
        let Shape { rows, cols } = map.shape();
        let holes = holed(rows, cols);
        let field = Field::from_fn(map.shape(), |row, col| 0.1 * holes.get(row, col) + row as f32 / rows as f32);
        let program = placed("sigma=340km missing=conserve", &map.geo(), 1);
        let mut session = loaded(cpu(), &field, &program, Strategy::Auto);
        session.advance(1, &mut unwatched).unwrap();
        let drift = map.weighted_mean(&present(&mut session)) - map.weighted_mean(&field);
        assert!(drift.abs() < 1e-4, "{drift}");
    }
}

#[test]
fn iterations_damp_a_spherical_harmonic_as_heat_does() {
    let map = Map::globe(2.0);
    // Of degree 2, so that it decays as exp(−3σ²).
    let harmonic = |row: usize, col: usize| {
        let [x, _, z] = point(map.lon[col], map.lat[row]);
        (2.0 * x * z) as f32
    };
    let decay = (-3.0 * 24.0 * (300.0 / RADIUS_KM).powi(2)).exp() as f32;
    for (device, strategy) in devices("").zip([Strategy::Fused, Strategy::Leap]).chain([(cpu(), Strategy::Leap)]) {
        let field = Field::from_fn(map.shape(), harmonic);
        let mut session = loaded(device, &field, &map.gaussian(300.0), strategy);
        session.advance(24, &mut unwatched).unwrap();
        assert_eq!(session.strategy_used() == Strategy::Leap, strategy == Strategy::Leap);
        let result = present(&mut session);
        // Beside a pole, a sum over cells this coarse is too far from the integral.
        let errors = result.rows(15..75).iter().zip(field.rows(15..75)).map(|(found, start)| found - decay * start);
        let worst = errors.map(f32::abs).max_by(f32::total_cmp).unwrap();
        assert!(worst < 2e-3, "{worst} under {strategy}");
    }
}

#[test]
fn bands_agree_with_the_whole() {
    let map = Map { lon: steps(0.0, 4.0, 90), lat: steps(-89.75, 0.5, 360) };
    for iterations in [1, 3] {
        assert!(banded_difference(&holed(360, 90), &map.gaussian(170.0), iterations, 200 << 10) < 3e-4);
    }
}
