//! Results that follow from the mathematics alone, since the kernels and the reference could
//! share a mistake.

use std::f64::consts::PI;

use super::*;
use crate::engine::check::windows;

/// The weights exp(−i²) for |i| ≤ 2, before they are scaled.
pub const ONE: f64 = 0.367_879_441_171_442_33;
pub const TWO: f64 = 0.018_315_638_888_734_18;
pub const TOTAL: f64 = 1.0 + 2.0 * ONE + 2.0 * TWO;

fn each_result(start: &Field, program: &Program, iterations: u64, judge: impl Fn(&Field, &str)) {
    for device in devices("") {
        let mut session = Session::new(device, Settings::new(program.clone(), Strategy::Auto));
        for strategy in Strategy::LADDER.into_iter().skip(1) {
            session.set_strategy(strategy);
            session.load(Cow::Borrowed(start), start.summary()).unwrap();
            session.advance(iterations, &mut unwatched).unwrap();
            judge(&present(&mut session), &format!("{strategy} on {}", session.device().name));
        }
    }
}

#[test]
fn an_impulse_spreads_with_the_stencils_variance() {
    let start = Pattern::Impulse.generate(Shape::new(101, 101)).unwrap();
    each_result(&start, &standard(Boundary::Wrap), 36, |result, what| {
        let moment = |cell: (usize, &f32)| (cell.0 % 101).abs_diff(50).pow(2) as f64 * f64::from(*cell.1);
        let variance: f64 = result.values().iter().enumerate().map(moment).sum();
        assert!((variance / (36.0 * (2.0 * ONE + 8.0 * TWO) / TOTAL) - 1.0).abs() < 2e-5, "{what}: {variance}");
    });
}

#[test]
fn an_impulse_on_the_cpu_decays_to_zeros_and_not_to_denormals() {
    let start = Pattern::Impulse.generate(Shape::new(201, 201)).unwrap();
    let mut session = loaded(cpu(), &start, &standard(Boundary::Fixed), Strategy::Fused);
    session.advance(60, &mut unwatched).unwrap();
    let result = present(&mut session);
    assert!(result.values().iter().all(|value| !value.is_subnormal()));
    assert_eq!(result.get(5, 5), 0.0);
}

/// The two cells at the ends widen the range, so that neither the clamp nor the offset can hide a drift.
#[test]
fn a_plateau_keeps_its_height() {
    let start = Field::from_fn(Shape::new(9, 400), |_, col| match col {
        0 => 0.0,
        399 => 1000.0,
        _ => 609.0,
    });
    each_result(&start, &standard(Boundary::Wrap), 999, |result, what| {
        assert!(
            result.row(4)[150..250].iter().all(|value| (value - 609.0).abs() < 609.0 * 2e-6),
            "{what}: {:?}",
            result.row(4)
        );
    });
}

#[test]
fn a_sinusoid_decays_by_the_stencils_gain() {
    let omega = 2.0 * PI * 3.0 / 64.0;
    let start = Field::from_fn(Shape::new(5, 64), |_, col| (omega * col as f64).sin() as f32);
    let gain = ((1.0 + 2.0 * ONE * omega.cos() + 2.0 * TWO * (2.0 * omega).cos()) / TOTAL).powi(36);
    each_result(&start, &standard(Boundary::Wrap), 36, |result, what| {
        let errors =
            result.values().iter().zip(start.values()).map(|(&now, &then)| f64::from(now) - gain * f64::from(then));
        assert!(errors.map(f64::abs).all(|error| error < 2e-6), "{what}");
    });
}

#[test]
fn the_sum_is_kept_under_wrap_and_by_conserve() {
    let conserving = with_rule(&standard(Boundary::Reflect), Missing::Conserve);
    let lifted = Field::from_fn(Shape::new(33, 47), |row, col| (row * col % 7) as f32);
    for (start, program) in [(lifted, standard(Boundary::Wrap)), (holed(33, 47), conserving)] {
        each_result(&start, &program, 36, |result, what| {
            assert!((result.summary().sum / start.summary().sum - 1.0).abs() < 2e-6, "{what}");
        });
    }
}

#[test]
fn huge_and_tiny_fields_keep_their_digits() {
    for factor in [f32::MAX, 1e-38] {
        let start = Field::from_fn(Shape::new(12, 20), |row, col| factor * (1.0 - 0.1 * ((row + col) % 3) as f32));
        for device in devices("") {
            let mut session = loaded(device, &start, &standard(Boundary::Wrap), Strategy::Fused);
            session.advance(3, &mut unwatched).unwrap();
            assert_parity(&mut session, &start, 1e-5);
        }
    }
}

#[test]
fn parity_fails_when_one_cell_is_wrong() {
    let start = noise(300, 400);
    let mut session = loaded(cpu(), &start, &standard(Boundary::Wrap), Strategy::Fused);
    session.advance(5, &mut unwatched).unwrap();
    let windows = windows::samples(start.shape().whole(), &[]);
    for (wrong_by, passes) in [(0.0, true), (3e-5, false), (f32::NAN, false)] {
        let mut result = present(&mut session);
        result.values_mut()[299 * 400 + 398] += wrong_by;
        let check = session.check();
        let worst = check.compare_windows(&windows, |part| Ok(start.crop(part)), |part| Ok(result.crop(part)));
        let verdict = check.verdict(worst.unwrap());
        assert_eq!(verdict.passed(), passes, "{verdict:?}");
        assert!(passes || (verdict.row, verdict.col) == (299, 398));
    }
}
