//! The stepping kernels and the reductions against the reference, over shapes and boundaries.

use proptest::prelude::{ProptestConfig, prop_oneof};
use proptest::sample::select;
use proptest::strategy::Strategy as _;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;
use crate::engine::device::BINS;
use crate::engine::field::{Relief, Window};

const RULES: [Option<Missing>; 4] = [None, Some(Missing::Normalize), Some(Missing::Conserve), Some(Missing::Fill)];

/// Runs `cases` seeded cases. A width of `None` stands for Laplace.
fn against_the_reference(
    cases: u32,
    strategies: &[Strategy],
    widths: &[Option<[f64; 2]>],
    open: impl Fn() -> Option<Box<dyn Device>>,
) {
    let side = |most: usize| prop_oneof![1 => 1..6usize, 1 => 6..40usize, 3 => 40..most];
    let boundary = || select(Boundary::VARIANTS.to_vec());
    let case =
        (side(170), side(700), select(widths.to_vec()), [boundary(), boundary()], select(RULES.to_vec()), 1..15u64);
    let case = (case, select(strategies.to_vec())).no_shrink();
    let seed = RngSeed::Fixed(u64::from(cases));
    let config = ProptestConfig { cases, rng_seed: seed, failure_persistence: None, ..ProptestConfig::default() };
    let outcome = TestRunner::new(config).run(&case, |((rows, cols, sigma, boundary, rule, iterations), strategy)| {
        let Some(device) = open() else { return Ok(()) };
        let program =
            with_rule(&sigma.map_or(laplace(boundary), |sigma| gaussian(sigma, boundary)), rule.unwrap_or_default());
        let start = if rule.is_some() { holed(rows, cols) } else { noise(rows, cols) };
        let mut session = loaded(device, &start, &program, strategy);
        session.advance(iterations, &mut unwatched).unwrap();
        assert_parity(&mut session, &start, 3e-6);
        assert_eq!(session.take_notices(), [""; 0], "the kernel that was asked for must be the one that ran");
        Ok(())
    });
    outcome.unwrap();
}

const NARROW: [Option<[f64; 2]>; 8] = [
    Some([0.6; 2]),
    Some([0.55; 2]),
    Some([0.3; 2]),
    Some([1.0, 0.7]),
    Some([0.0, 0.5]),
    Some([0.8, 0.0]),
    Some([2.0, 1.4]),
    None,
];
const WIDE: [Option<[f64; 2]>; 3] = [Some([2.6; 2]), Some([9.0, 0.4]), Some([0.0, 40.0])];

#[test]
fn cpu_kernels() {
    against_the_reference(400, &[Strategy::Tiled, Strategy::Fused], &NARROW, || Some(cpu()));
    against_the_reference(40, &[Strategy::Roundtrip, Strategy::Naive], &NARROW[..6], || Some(cpu()));
    against_the_reference(41, &[Strategy::Naive], &[None], || Some(cpu()));
    against_the_reference(42, &[Strategy::Fused], &WIDE, || Some(cpu()));
}

#[test]
fn gpu_naive_and_tiled() {
    against_the_reference(24, &[Strategy::Roundtrip, Strategy::Naive, Strategy::Tiled], &NARROW, || gpu(""));
    against_the_reference(12, &[Strategy::Naive, Strategy::Tiled], &NARROW, || gpu("slab-rows:37,staging"));
}

#[test]
fn gpu_fused() {
    against_the_reference(20, &[Strategy::Fused], &NARROW, || gpu(""));
}

#[test]
fn gpu_fused_across_slabs() {
    against_the_reference(14, &[Strategy::Fused], &NARROW, || gpu("slab-rows:29,staging"));
}

#[test]
fn gpu_fused_without_subgroups_or_timestamps() {
    against_the_reference(6, &[Strategy::Fused], &NARROW, || gpu("no-subgroups,no-timestamps"));
}

#[test]
fn gpu_wide() {
    against_the_reference(10, &[Strategy::Fused], &WIDE, || gpu(""));
    against_the_reference(8, &[Strategy::Fused], &WIDE, || gpu("slab-rows:50"));
}

#[test]
fn gpu_fused_at_a_large_gpus_depth_under_every_boundary() {
    let start = noise(150, 263);
    for boundary in Boundary::VARIANTS.iter().copied() {
        let Some(device) = gpu("registers:192,slab-rows:80") else { return };
        let mut session = loaded(device, &start, &standard(boundary), Strategy::Fused);
        session.advance(12, &mut unwatched).unwrap();
        assert_parity(&mut session, &start, 1e-6);
    }
}

#[test]
fn each_vendors_variant_of_fused_runs() {
    for (cases, vendor) in (3..).zip(["nvidia", "amd", "intel", "apple"]) {
        let open = || gpu(&format!("tuning:{vendor}"));
        against_the_reference(cases, &[Strategy::Fused], &NARROW[..4], open);
    }
}

#[test]
fn a_tuned_kernel_that_is_wrong_gives_way_with_a_notice() {
    let start = noise(60, 300);
    // No device has subgroups of this size.
    let Some(device) = gpu("subgroup-size:96") else { return };
    let mut session = loaded(device, &start, &standard(Boundary::Wrap), Strategy::Fused);
    session.advance(2, &mut unwatched).unwrap();
    assert_parity(&mut session, &start, 1e-6);
    assert!(session.take_notices()[0].contains("without subgroups"));
}

#[test]
fn fill_keeps_the_ratios_of_the_smallest_weights() {
    let start = Field::from_fn(Shape::new(30, 40), |row, col| match (row, col) {
        (3, 4) => 2e-9,
        (20, 9) => -1e-9,
        _ => f32::NAN,
    });
    let with_radius = |radius| program(&format!("sigma=1 radius={radius} missing=fill"), start.shape());
    for (device, radius) in devices("").map(|device| (device, 8)).chain([(cpu(), 14)]) {
        let mut session = loaded(device, &start, &with_radius(radius), Strategy::Auto);
        session.advance(2, &mut unwatched).unwrap();
        assert_parity(&mut session, &start, 1e-5);
    }
}

#[test]
fn reductions_on_the_device_match_the_hosts() {
    let start = holed(131, 203);
    for device in [gpu("slab-rows:40,staging"), gpu(""), gpu("slab-rows:40,software-kernels")].into_iter().flatten() {
        let mut session = loaded(device, &start, &standard(Boundary::Wrap), Strategy::Fused);
        let (found, wanted) = (session.summary().unwrap(), start.summary());
        assert_eq!((found.missing, found.range()), (wanted.missing, wanted.range()));
        assert!((found.sum / wanted.sum - 1.0).abs() < 1e-6);

        let window = Window::new(7..120, 30..99);
        let same = |a: &Field, b: &Field| {
            a.values().iter().zip(b.values()).all(|(a, b)| (a - b).abs() < 1e-5 || (a.is_nan() && b.is_nan()))
        };
        assert!(same(&session.read(Moment::Present, window).unwrap(), &start.crop(window)));
        for pixels in [Shape::new(1, 1), Shape::new(10, 7), Shape::new(113, 69), Shape::new(300, 150)] {
            assert!(
                same(&session.preview(Moment::Present, window, pixels).unwrap(), &start.preview(window, pixels)),
                "{pixels}"
            );
            let relief = Relief { across: 2.0, down: -3.0, latitudes: [-1.0, 0.015] };
            for window in [window, start.shape().whole()] {
                let light = session.hillshade(Moment::Present, window, pixels, relief).unwrap();
                assert!(same(&light, &start.hillshade(window, pixels, relief)), "the hillshade at {pixels}");
            }
        }

        let counts = session.histogram(Moment::Present, 2.5, 3.5).unwrap();
        let below = start.values().iter().filter(|&&value| value < 3.0).count() as u64;
        assert_eq!((counts[..BINS / 2].iter().sum::<u64>(), counts.iter().sum::<u64>()), (below, wanted.valid));
    }
}

#[test]
fn a_field_taller_than_one_dispatch() {
    let start = noise(270_000, 2);
    let Some(device) = gpu("") else { return };
    let mut session = loaded(device, &start, &standard(Boundary::Wrap), Strategy::Naive);
    session.advance(1, &mut unwatched).unwrap();
    assert_parity(&mut session, &start, 1e-5);
}
