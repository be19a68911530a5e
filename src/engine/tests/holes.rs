//! Leaps on fields with holes: the series, and the two-grid filter with its lakes.

use super::realistic::{Errors, Holes, Values, field};
use super::*;

/// Leaps, and returns the worst error relative to S with the names of the kernels that ran.
#[track_caller]
fn leap(device: Box<dyn Device>, start: &Field, program: &Program, iterations: u64) -> (f64, Vec<&'static str>) {
    let mut session = loaded(device, start, program, Strategy::Leap);
    session.advance(iterations, &mut unwatched).unwrap();
    assert_eq!(session.take_notices(), [""; 0]);
    let errors = Errors::of(present(&mut session).values(), start, program, iterations);
    let kernels = session.take_spans().unwrap().iter().map(|span| span.name).collect();
    ((errors.worst - errors.step) / errors.spread, kernels)
}

#[test]
fn the_series_serves_every_boundary_rule_and_stencil() {
    let start = field(Shape::new(83, 150), Values::Plateaus, Holes::Coasts);
    for (turn, &edge) in Boundary::VARIANTS.iter().enumerate() {
        let boundary = [edge, Boundary::VARIANTS[(turn + 2) % 6]];
        let missing = [Missing::Normalize, Missing::Conserve][turn % 2];
        let narrow = gaussian([[0.55, 0.6], [1.0, 0.3], [0.0, 1.7]][turn % 3], boundary);

        for (program, iterations) in [(narrow, 150), (laplace(boundary), 201), (gaussian([2.6, 3.0], boundary), 40)] {
            let program = with_rule(&program, missing);
            for device in devices(["", "slab-rows:45,tuning:nvidia", "slab-rows:30,no-subgroups"][turn % 3]) {
                let (error, kernels) = leap(device, &start, &program, iterations);
                assert!(error < 1e-5 && kernels.contains(&"leap, series"), "{error:e}: {kernels:?}, {program:?}");
            }
        }
    }
}

#[test]
fn a_long_series_of_laplace_on_a_full_field_keeps_the_bound_of_a_leap() {
    let start = field(Shape::new(40, 300), Values::Plateaus, Holes::None);
    let program = laplace([Boundary::Reflect; 2]);
    for device in devices("") {
        let (error, _) = leap(device, &start, &program, 20_000);
        assert!(error < 1e-5, "{error:e}");
    }
}

#[test]
fn one_wide_iteration_under_every_boundary() {
    for (turn, &edge) in Boundary::VARIANTS.iter().enumerate() {
        let start = field(
            Shape::new(270, 330),
            [Values::Waves, Values::Plateaus][turn % 2],
            [Holes::Coasts, Holes::Speckles, Holes::One][turn % 3],
        );
        let sigma = [[8.0; 2], [4.0, 12.0], [20.0; 2], [9.0, 1.0], [150.0; 2], [0.0, 6.0]][turn];
        for missing in [Missing::Normalize, Missing::Conserve] {
            let program = with_rule(&gaussian(sigma, [edge, Boundary::VARIANTS[(turn + 5) % 6]]), missing);
            for device in devices(["", "slab-rows:100"][turn % 2]) {
                let (error, kernels) = leap(device, &start, &program, 1);
                assert!(
                    error < 3e-4 && kernels.iter().any(|name| name.starts_with("leap")),
                    "{error:e}: {sigma:?}, {edge:?}"
                );
            }
        }
    }
}

/// Uncut tails would move the lone cell by up to a fortieth of the range.
#[test]
fn a_lone_cell_in_a_lake_sees_nothing_beyond_the_radius() {
    const SIGMA: f64 = 12.0;
    type Sea = fn(usize, usize) -> f32;
    let seas: [Sea; 3] =
        [|_, _| 1.0, |row, _| [1.0, -1.0][row % 2], |row, col| f32::from((row * 7 + col * 3) % 5 == 0)];
    let program = gaussian([SIGMA; 2], [Boundary::Reflect; 2]);
    for (sea, shore) in seas.into_iter().flat_map(|sea| [3.0, 3.9, 4.05, 4.3, 4.8].map(|shore| (sea, shore))) {
        let start = Field::from_fn(Shape::new(500, 640), |row, col| match row.abs_diff(203).max(col.abs_diff(310)) {
            0 => 0.0,
            distance if (distance as f64) < shore * SIGMA => f32::NAN,
            _ => sea(row, col),
        });
        for device in devices("slab-rows:200") {
            let (error, kernels) = leap(device, &start, &program, 1);
            assert!(error < 3e-4 && !kernels.contains(&"wide"), "{error:e} with the shore at {shore} σ: {kernels:?}");
        }
    }
}

#[test]
fn where_most_cells_are_lone_ones_the_whole_field_is_summed_directly() {
    let is_valid = |row: usize, col: usize| row.is_multiple_of(34) && col.is_multiple_of(34);
    let start =
        Field::from_fn(
            Shape::new(200, 200),
            |row, col| if is_valid(row, col) { ((row + col) % 68) as f32 } else { f32::NAN },
        );
    for device in devices("") {
        let (error, kernels) = leap(device, &start, &gaussian([8.0; 2], [Boundary::Reflect; 2]), 1);
        assert!(error < 1e-5 && kernels.contains(&"wide"), "{error:e}: {kernels:?}");
    }
}
