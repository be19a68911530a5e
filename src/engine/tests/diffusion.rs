//! Diffusion, against exact solutions and against the reference.

use std::f64::consts::{PI, TAU};

use super::sphere::{Map, RADIUS_KM, banded_difference, placed, point, steps};
use super::*;
use crate::engine::domain::{Component, Coordinates, Quantity};
use crate::engine::op::diffusion::Diffusion;

fn in_cells(sigma: [f64; 2], boundary: [Boundary; 2]) -> Program {
    let [x, y] = boundary.map(Boundary::name);
    program(&format!("stencil=diffusion sigma=x={},y={} boundary=x={x},y={y}", sigma[0], sigma[1]), Shape::new(9, 9))
}

fn in_km(geo: &Geo, km: f64) -> Program {
    placed(&format!("stencil=diffusion sigma={km}km"), geo, 1)
}

fn diffused(device: Box<dyn Device>, field: &Field, program: &Program) -> Field {
    let mut session = loaded(device, field, program, Strategy::Auto);
    session.advance(1, &mut unwatched).unwrap();
    present(&mut session)
}

fn curvilinear(shape: Shape, place: impl Fn(usize, usize) -> [f64; 2]) -> Geo {
    let (lon, lat): (Vec<f64>, Vec<f64>) =
        (0..shape.cells()).map(|i| place(i / shape.cols, i % shape.cols).into()).unzip();
    Coordinates::curvilinear(&lon, &lat).of_field(shape).unwrap()
}

/// A cap of confocal ellipses around two poles, whose last of 60 rows lies `last` rows before the fold.
fn tripolar_place(last: f64, row: usize, col: usize) -> [f64; 2] {
    around_two_poles(0.03 * (59.0 + last - row as f64), TAU * (col as f64 + 0.5) / 120.0)
}

/// The longitude and the latitude at elliptic coordinates. The fold is where `out` is 0.
fn around_two_poles(out: f64, round: f64) -> [f64; 2] {
    let (x, y) = (0.3 * out.cosh() * round.cos(), 0.3 * out.sinh() * round.sin());
    [y.atan2(x).to_degrees(), 90.0 - 2.0 * x.hypot(y).atan().to_degrees()]
}

#[test]
fn a_wave_decays_by_its_eigenvalue() {
    // Between closed edges, and round a ring.
    let (across, along) = (3.0 * PI / 50.0, 2.0 * TAU / 210.0);
    let field = Field::from_fn(Shape::new(50, 210), |row, col| {
        ((across * (row as f64 + 0.5)).cos() * (along * col as f64).sin()) as f32
    });
    for sigma in [[0.3, 0.0], [12.0, 5.0]] {
        let rate = sigma[0] * sigma[0] * (1.0 - along.cos()) + sigma[1] * sigma[1] * (1.0 - across.cos());
        for device in devices("") {
            let result = diffused(device, &field, &in_cells(sigma, [Boundary::Wrap, Boundary::Reflect]));
            let error = |(found, start): (&f32, &f32)| (found - start * (-rate).exp() as f32).abs();
            assert!(result.values().iter().zip(field.values()).map(error).all(|error| error < 3e-6));
        }
    }
}

#[test]
fn nothing_crosses_a_diagonal_of_land() {
    let field = Field::from_fn(Shape::new(70, 70), |row, col| if row == col { f32::NAN } else { f32::from(row > col) });
    for device in devices("") {
        let result = diffused(device, &field, &in_cells([15.0; 2], [Boundary::Reflect; 2]));
        assert_eq!(
            Vec::from_iter(result.values().iter().map(|v| v.to_bits())),
            Vec::from_iter(field.values().iter().map(|v| v.to_bits()))
        );
    }
}

#[test]
fn a_very_wide_diffusion_leaves_each_pool_at_its_mean() {
    // Pools of three cells in a row.
    let values = noise(12, 40);
    let field = Field::from_fn(values.shape(), |row, col| match (row % 2, col % 4) {
        (1, _) | (_, 3) => f32::NAN,
        _ => values.get(row, col),
    });
    for (device, sigma) in devices("").zip([2000.0, 150.0]) {
        let result = diffused(device, &field, &in_cells([sigma; 2], [Boundary::Reflect; 2]));
        for (found, start) in
            result.values().chunks(4).zip(field.values().chunks(4)).filter(|(_, start)| !start[0].is_nan())
        {
            let mean = start[..3].iter().sum::<f32>() / 3.0;
            assert!(found[..3].iter().all(|cell| (cell - mean).abs() < 3e-5), "{found:?} is not {mean}");
        }
    }
}

#[test]
fn a_globe_keeps_its_total_and_damps_a_harmonic() {
    let map = Map::globe(2.0);
    let field = holed(90, 180);
    let drift = map.weighted_mean(&diffused(cpu(), &field, &in_km(&map.geo(), 700.0))) - map.weighted_mean(&field);
    assert!(drift.abs() < 1e-6, "{drift}");

    // Of degree 1, so that it decays as exp(−σ²). The rows beside a pole are slowed.
    let field = Field::from_fn(map.shape(), |row, col| point(map.lon[col], map.lat[row]).iter().sum::<f64>() as f32);
    let result = diffused(cpu(), &field, &in_km(&map.geo(), 1000.0));
    let decay = (-(1000.0 / RADIUS_KM).powi(2)).exp() as f32;
    assert!(
        result.rows(15..75).iter().zip(field.rows(15..75)).all(|(found, start)| (found - decay * start).abs() < 1e-4)
    );
}

#[test]
fn made_up_positions_on_land_change_nothing() {
    let shape = Shape::new(30, 40);
    let is_land = |row: usize, col: usize| (10..16).contains(&row) && (10..18).contains(&col);
    let values = noise(30, 40);
    let field = Field::from_fn(shape, |row, col| if is_land(row, col) { f32::NAN } else { values.get(row, col) });
    let place = |row: usize, col: usize| [col as f64 - 14.0 + 0.1 * row as f64, row as f64 - 13.0];
    let made_up = curvilinear(shape, |row, col| if is_land(row, col) { [-1.0; 2] } else { place(row, col) });
    let [found, wanted] = [made_up, curvilinear(shape, place)].map(|geo| diffused(cpu(), &field, &in_km(&geo, 300.0)));
    assert!(found.values().iter().zip(wanted.values()).all(|(a, b)| b.is_nan() || (a - b).abs() < 1e-4));
}

#[test]
fn a_globe_with_a_halo_column_at_each_end_has_no_seam() {
    let (map, field) = (Map::globe(5.0), holed(36, 72));
    let haloed = Map { lon: steps(-5.0, 5.0, 74), ..map.clone() };
    let widen = |field: &Field| Field::from_fn(haloed.shape(), |row, col| field.get(row, (col + 71) % 72));
    for stencil in ["gaussian", "diffusion"] {
        let smoothing = |map: &Map| placed(&format!("stencil={stencil} sigma=700km"), &map.geo(), 1);
        let wanted = widen(&diffused(cpu(), &field, &smoothing(&map)));
        for device in devices("") {
            let found = diffused(device, &widen(&field), &smoothing(&haloed));
            let agrees = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-3 || a.is_nan() && b.is_nan();
            assert!(found.values().iter().zip(wanted.values()).all(agrees), "{stencil:?}");
        }
    }
}

#[test]
fn each_kind_of_fold_is_joined() {
    for (last, overlap) in [(0.5, 0), (0.0, 0), (-0.5, 2), (-1.0, 2), (0.5, 1)] {
        let shape = Shape::new(60, 120 + overlap);
        let geo = curvilinear(shape, |row, col| tripolar_place(last, row, col));
        let program = in_km(&geo, 500.0);
        assert_eq!(program.downcast::<Diffusion>().unwrap().joins.overlap, [Some(overlap), None]);
        // This harmonic is steepest across the fold.
        let field = Field::from_fn(shape, |row, col| {
            let [lon, lat] = tripolar_place(last, row, col);
            point(lon, lat)[1] as f32
        });
        let decay = (-(500.0 / RADIUS_KM).powi(2)).exp() as f32;
        let result = diffused(cpu(), &field, &program);
        let errors =
            result.rows(20..60).iter().zip(field.rows(20..60)).map(|(found, start)| (found - decay * start).abs());
        let worst = errors.max_by(f32::total_cmp).unwrap();
        assert!(worst < 2e-4, "{worst} with the fold at {last}");

        // A software adapter would take many seconds over the terms of so wide a diffusion.
        let Some(device) = gpu("slab-rows:25") else { continue };
        let mut session = loaded(device, &field, &in_km(&geo, 50.0), Strategy::Auto);
        session.advance(1, &mut unwatched).unwrap();
        assert_parity(&mut session, &field, 2e-6);
    }
}

#[test]
fn a_lone_component_changes_sign_across_the_fold() {
    // The last row's distance before the fold, the first column's from a pivot, and the repeated columns: the T, U and
    // V points of NEMO's folds about a T point and about an F point, and of MOM's.
    let nemo = [(-1.0, 0.0), (-1.0, 0.5), (-1.5, 0.0), (-0.5, 0.5), (-0.5, 0.0), (-1.0, 0.5)].map(|own| (own, 2));
    let mom = [(0.5, 0.5), (0.5, 0.0), (0.0, 0.5)].map(|own| (own, 0));
    for ((last, first), overlap) in nemo.into_iter().chain(mom) {
        let (shape, unfolded) = (Shape::new(12, 40 + overlap), Shape::new(24, 40 + overlap));
        let angles = |row: usize, col: usize| (0.1 * (11.0 + last - row as f64), TAU * (col as f64 + first) / 40.0);
        let place = |row, col| {
            let (out, round) = angles(row, col);
            around_two_poles(out, round)
        };
        // It is odd about the fold, and all but constant on either side.
        let value = |row, col| match angles(row, col) {
            (out, round) if out.hypot(round.sin()) < 0.35 => f32::NAN,
            (0.0, round) => round.sin() as f32,
            (out, round) => (out.signum() * (5.0 + round.cos())) as f32,
        };
        // A grid that runs on beyond the fold needs no joining.
        let wanted = diffused(cpu(), &Field::from_fn(unfolded, value), &in_km(&curvilinear(unfolded, place), 300.0));

        let mut domain = Domain::of_shape(shape);
        domain.geo = curvilinear(shape, place);
        domain.quantity = Quantity::Component(Component { of: "a".into(), follows_grid: true, is_second: false });
        let (program, field) = (program_on("stencil=diffusion sigma=300km", &domain), Field::from_fn(shape, value));
        let result = diffused(cpu(), &field, &program);
        for (found, wanted) in result.values().iter().zip(wanted.values()).filter(|(_, wanted)| !wanted.is_nan()) {
            assert!((found - wanted).abs() < 1e-3, "{found} for {wanted} with the fold at {last}, {first}");
        }

        // With values at the pivots too.
        let (program, field) = (program_on("stencil=diffusion sigma=60km", &domain), noise(shape.rows, shape.cols));
        for device in devices("").take(if first == 0.0 && last == -1.0 { 2 } else { 1 }) {
            let mut session = loaded(device, &field, &program, Strategy::Auto);
            session.advance(2, &mut unwatched).unwrap();
            assert_parity(&mut session, &field, 1e-5);
        }
        domain.has_partner = true;
        assert!(program_on("stencil=diffusion sigma=60km", &domain).keeps_offset);
    }
}

#[test]
fn a_fold_is_joined_at_any_edge() {
    for (last, overlap) in [(0.5, 0), (0.0, 0), (-1.0, 2)] {
        let (shape, values) = (Shape::new(10, 24 + overlap), noise(10, 24));
        let place =
            |row: usize, col: usize| around_two_poles(0.15 * (9.0 + last - row as f64), TAU * col as f64 / 24.0);
        let is_land = |row: usize, col: usize| row > 6 && matches!(col % 12, 0 | 1 | 11);
        let value = |row, col| if is_land(row, col) { f32::NAN } else { values.get(row, col % 24) };
        let wanted = diffused(cpu(), &Field::from_fn(shape, value), &in_km(&curvilinear(shape, place), 600.0));
        for way in 1..8 {
            let [is_transposed, rows_reversed, cols_reversed] = [1, 2, 4].map(|bit| way & bit != 0);
            let Axes { x: cols, y: rows } = Axes::from(shape).swapped_if(is_transposed);
            let upright = |row, col| {
                let Axes { x, y } = Axes { x: col, y: row }.swapped_if(is_transposed);
                (if rows_reversed { 9 - y } else { y }, if cols_reversed { shape.cols - 1 - x } else { x })
            };
            let stored = Shape::new(rows, cols);
            let geo = curvilinear(stored, |row, col| place(upright(row, col).0, upright(row, col).1));
            let field = Field::from_fn(stored, |row, col| value(upright(row, col).0, upright(row, col).1));
            let wanted = Field::from_fn(stored, |row, col| wanted.get(upright(row, col).0, upright(row, col).1));
            // A software adapter is slow to compile each variant.
            let on_gpu = if way == 3 && last >= 0.0 { gpu("") } else { None };
            for device in [cpu()].into_iter().chain(on_gpu) {
                let found = diffused(device, &field, &in_km(&geo, 600.0));
                let agrees = |(a, b): (&f32, &f32)| (a - b).abs() < 1e-4 || a.is_nan() && b.is_nan();
                assert!(found.values().iter().zip(wanted.values()).all(agrees), "way {way}, with the fold at {last}");
            }
        }
    }
}

#[test]
fn a_few_pinched_cells_take_hardly_more_terms() {
    let terms = |pinch: Axes<f64>| {
        let squeezed = |cell: usize, by: f64| 27.0 + by * (cell as f64 - 27.0);
        let place = |row: usize, col: usize| match (row, col) {
            (27.., 27..) => [squeezed(col, pinch.x) + 0.1 * squeezed(row, pinch.y), squeezed(row, pinch.y) - 15.0],
            _ => [col as f64 + 0.1 * row as f64, row as f64 - 15.0],
        };
        let program = in_km(&curvilinear(Shape::new(30, 30), place), 500.0);
        program.downcast::<Diffusion>().unwrap().term_count(1.0)
    };
    for [x, y] in [[1.0, 1e-5], [1e-5, 1.0], [1e-3, 1e-3]] {
        assert!(terms(Axes { x, y }) < 2.0 * terms(Axes::both(1.0)), "{x} by {y}");
    }
}

#[test]
fn every_kind_of_grid_agrees_with_the_reference() {
    let with_poles = Map { lon: steps(-180.0, 3.0, 121), lat: steps(-90.0, 3.0, 61) };
    let stretched: Vec<f64> = (0..200).map(|i| 1000.0 * f64::from(i) * (1.0 + f64::from(i) / 100.0)).collect();
    let uneven = Coordinates::metres(&stretched, &stretched[..61]).of_field(Shape::new(61, 200)).unwrap();
    let tripolar = curvilinear(Shape::new(60, 122), |row, col| tripolar_place(-1.0, row, col));
    let cases = [
        (Shape::new(130, 190), in_cells([6.0, 2.5], [Boundary::Nearest, Boundary::Wrap])),
        (Shape::new(3, 5), in_cells([4.0; 2], [Boundary::Wrap; 2])),
        (Shape::new(1, 300), in_cells([60.0; 2], [Boundary::Reflect; 2])),
        (with_poles.shape(), in_km(&with_poles.geo(), 200.0)),
        (Shape::new(121, 61), in_km(&with_poles.transposed(), 200.0)),
        (Shape::new(61, 200), in_km(&uneven, 3.0)),
        (Shape::new(60, 122), in_km(&tripolar, 50.0)),
    ];
    for (turn, (Shape { rows, cols }, program)) in cases.into_iter().enumerate() {
        for (field, strategy) in [(noise(rows, cols), Strategy::Auto), (holed(rows, cols), Strategy::Fused)] {
            for device in devices(if turn % 2 == 0 { "slab-rows:40" } else { "" }) {
                let mut session = loaded(device, &field, &program, strategy);
                session.advance(2, &mut unwatched).unwrap();
                assert_parity(&mut session, &field, 1e-5);
            }
        }
    }
}

#[test]
fn bands_agree_with_the_whole() {
    let map = Map { lon: steps(0.0, 4.0, 90), lat: steps(-89.75, 0.5, 360) };
    for program in [in_km(&map.geo(), 170.0), in_cells([2.0; 2], [Boundary::Wrap; 2])] {
        assert!(banded_difference(&holed(360, 90), &program, 3, 300 << 10) < 1e-5);
    }
}
