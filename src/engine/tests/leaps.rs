//! Leaps against the reference, on the fields that are hardest for a coarse grid.

use std::f64::consts::PI;

use proptest::prelude::{ProptestConfig, prop_oneof};
use proptest::sample::select;
use proptest::strategy::Strategy as _;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;

const PERIODIC: [Boundary; 3] = [Boundary::Reflect, Boundary::Mirror, Boundary::Wrap];

/// Kinds 0 to 3 are built-in patterns; the others are sinusoids near the coarse grid's frequency,
/// or half of it, for a filter of width `sigma`.
fn hard_field(kind: usize, shape: Shape, sigma: f64) -> Field {
    if let Some(pattern) = [Pattern::Impulse, Pattern::Step, Pattern::Noise, Pattern::Checker].get(kind) {
        return pattern.generate(shape).unwrap();
    }
    let omega = [2.0, 1.0, 1.9, 1.1][kind - 4] * PI / (0.57 * sigma).floor().max(1.0);
    Field::from_fn(shape, |row, col| ((omega * row as f64).cos() + (omega * col as f64).cos()) as f32)
}

fn leaps_hold(cases: u32, open: impl Fn() -> Option<Box<dyn Device>>) {
    let side = || prop_oneof![1 => 1..12usize, 4 => 12..260usize];
    let boundary = || select(PERIODIC.to_vec());
    let iterations = prop_oneof![1..40u64, 40..400u64, 2001..3_000_000u64];
    let widths = select(vec![[0.7; 2], [0.7; 2], [0.3; 2], [1.5, 0.0], [0.5, 2.5]]);
    let case = (side(), side(), widths, [boundary(), boundary()], iterations, 0..8usize).no_shrink();
    let seed = RngSeed::Fixed(u64::from(cases));
    let config = ProptestConfig { cases, rng_seed: seed, failure_persistence: None, ..ProptestConfig::default() };
    let outcome = TestRunner::new(config).run(&case, |(rows, cols, sigma, boundary, iterations, kind)| {
        let Some(device) = open() else { return Ok(()) };
        let program = gaussian(sigma, boundary);
        let start = hard_field(kind, Shape::new(rows, cols), program.sigma.x * (iterations as f64).sqrt());
        let mut session = loaded(device, &start, &program, Strategy::Leap);
        session.advance(iterations, &mut unwatched).unwrap();
        assert_eq!(session.strategy_used(), Strategy::Leap);
        assert_parity(&mut session, &start, 1e-5);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn periodic_leaps_on_the_cpu() {
    leaps_hold(150, || Some(cpu()));
}

#[test]
fn periodic_leaps_on_the_gpu() {
    leaps_hold(20, || gpu(""));
    leaps_hold(14, || gpu("slab-rows:45"));
}

#[test]
fn other_boundaries_leap_with_stepped_edges() {
    use Boundary::{Fixed, Nearest, Wrap, Zero};
    let start = noise(330, 310);
    for boundary in [[Fixed, Fixed], [Nearest, Zero], [Wrap, Fixed], [Zero, Wrap]] {
        for device in devices("slab-rows:120") {
            let mut session = loaded(device, &start, &gaussian([0.6; 2], boundary), Strategy::Leap);
            session.advance(151, &mut unwatched).unwrap();
            assert_eq!(session.strategy_used(), Strategy::Leap);
            assert_parity(&mut session, &start, 5e-6);
        }
    }
}

#[test]
fn wide_iterations_under_every_boundary() {
    let start = hard_field(3, Shape::new(420, 370), 0.0);
    let jobs = [(20.0, 1), (12.0, 3), (900.0, 1), (30.0, 1), (9.0, 2), (25.0, 1)];
    for (boundary, (sigma, iterations)) in Boundary::VARIANTS.iter().copied().zip(jobs) {
        let by_default = gaussian([sigma; 2], [boundary; 2]);
        // The manual lets only a default radius leave the tails uncut.
        let taps = Taps::gaussian(Some(sigma), Some((4.0 * sigma + 0.5) as usize)).unwrap();
        let cut = with_taps(Axes::both(taps), [boundary; 2]);
        for (program, tolerance) in [(by_default, 3e-4), (cut, 1e-5)] {
            for device in devices("") {
                let mut session = loaded(device, &start, &program, Strategy::Leap);
                session.advance(iterations, &mut unwatched).unwrap();
                assert_parity(&mut session, &start, tolerance);
            }
        }
    }
}

#[test]
fn a_radius_that_was_given_is_kept_to() {
    let start = hard_field(3, Shape::new(200, 200), 0.0);
    let taps = Taps::gaussian(Some(20.0), Some(20)).unwrap();
    let program = with_taps(Axes::both(taps), [Boundary::Wrap; 2]);
    for device in devices("") {
        let mut session = loaded(device, &start, &program, Strategy::Leap);
        session.advance(4, &mut unwatched).unwrap();
        assert_parity(&mut session, &start, 1e-5);
    }
}

#[test]
fn a_long_leap_on_a_long_axis_loses_no_weight() {
    for shape in [Shape::new(6000, 1), Shape::new(1, 6000)] {
        let start = Field::from_fn(shape, |row, col| if row + col < 5000 { 1.0 } else { 0.5 });
        for device in devices("") {
            let mut session = loaded(device, &start, &standard(Boundary::Reflect), Strategy::Leap);
            session.advance(20_000_000, &mut unwatched).unwrap();
            assert_parity(&mut session, &start, 5e-6);
        }
    }
}

#[test]
fn where_a_leap_cannot_be_right_it_steps_and_says_so() {
    let filling = with_rule(&standard(Boundary::Fixed), Missing::Fill);
    let cases = [(holed(40, 40), filling, 60), (noise(20, 20), standard(Boundary::Fixed), 9)];
    for (start, program, iterations) in cases {
        let mut session = loaded(cpu(), &start, &program, Strategy::Leap);
        session.advance(iterations, &mut unwatched).unwrap();
        assert_eq!(session.strategy_used(), Strategy::Fused);
        assert_parity(&mut session, &start, 1e-5);
    }
}

#[test]
fn the_two_references_agree() {
    let (start, program) = (noise(9, 30), gaussian([0.7, 1.2], [Boundary::Mirror, Boundary::Wrap]));
    let composed = stencil::reference::compose(start.to_f64(), start.shape(), program.downcast().unwrap(), 77);
    let stepped = reference(&start, &program, 77);
    assert!(composed.iter().zip(stepped).all(|(a, b)| (a - b).abs() < 1e-13));
}
