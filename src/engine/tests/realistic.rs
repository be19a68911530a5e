//! Whole jobs on fields like real ones: smooth, offset, flat in places, with coasts and bright peaks.
//! Noise hides a bias, so these hold the mean error as well as the worst.

use std::f64::consts::TAU;

use proptest::prelude::{ProptestConfig, prop_oneof};
use proptest::sample::select;
use proptest::strategy::Strategy as _;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;
use crate::engine::{Engine, Job, Verify};

#[derive(Clone, Copy, Debug)]
pub enum Values {
    Waves,
    /// Kelvin.
    Temperature,
    /// One part in 1e5 varies.
    Pressure,
    /// An offset that one cell of 0 keeps from being taken off.
    PressureWithADropout,
    Plateaus,
    /// Eight decades.
    Exponential,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holes {
    None,
    One,
    Coasts,
    Speckles,
}

pub fn field(shape: Shape, values: Values, holes: Holes) -> Field {
    let dice = noise(shape.rows, shape.cols);
    Field::from_fn(shape, |row, col| {
        let [y, x] = [row, col].map(|index| index as f64);
        let wave = (TAU * x / 97.0).sin() * (TAU * y / 71.0).cos();
        let is_missing = match holes {
            Holes::None => false,
            Holes::One => (row, col) == (shape.rows / 3, shape.cols / 2),
            Holes::Coasts => (x / 13.0).sin() + (y / 9.0 + x / 31.0).cos() + 0.3 * (x / 2.7 - y / 3.1).sin() > 0.55,
            Holes::Speckles => dice.get(row, col) < -0.4,
        };
        let value = match values {
            _ if is_missing => f64::NAN,
            Values::Waves => wave,
            Values::Temperature => 273.15 + 2.7 * (x / 40.0).sin(),
            Values::Pressure => 101_325.0 + wave,
            Values::PressureWithADropout if (row, col) == (1, 1) => 0.0,
            Values::PressureWithADropout => 101_325.0 + 1000.0 * wave,
            Values::Plateaus => [0.3, 1234.567, 777.7][(row / 37 + col / 53) % 3],
            Values::Exponential => 1e4f64.powf(wave),
        };
        value as f32
    })
}

/// The errors of `result` against `iterations` in `f64`, and what the manual allows of them.
pub struct Errors {
    pub worst: f64,
    pub mean: f64,
    /// S.
    pub spread: f64,
    /// Of `f32`, at the largest value.
    pub step: f64,
}

impl Errors {
    #[track_caller]
    pub fn of(result: &[f32], start: &Field, program: &Program, iterations: u64) -> Self {
        let has_zero_edge = [program.boundary.x, program.boundary.y].contains(&Boundary::Zero);
        let cells = || start.values().iter().copied().chain(has_zero_edge.then_some(0.0));
        let (low, high) = (cells().fold(f32::MAX, f32::min), cells().fold(f32::MIN, f32::max));
        assert!(result.iter().all(|value| value.is_nan() || (low..=high).contains(value)), "a cell left the range");
        let expected = reference(start, program, iterations);
        assert!(result.iter().zip(&expected).all(|(found, wanted)| found.is_nan() == wanted.is_nan()));
        let errors = result.iter().zip(expected).map(|(&found, wanted)| f64::from(found) - wanted);
        let errors: Vec<f64> = errors.filter(|error| !error.is_nan()).collect();
        let magnitude = low.abs().max(high.abs());
        Self {
            worst: errors.iter().fold(0.0, |worst, error| error.abs().max(worst)),
            mean: errors.iter().sum::<f64>() / errors.len().max(1) as f64,
            spread: (f64::from(high) - f64::from(low)).min(magnitude.into()),
            step: (magnitude.next_up() - magnitude).into(),
        }
    }
}

fn hold(cases: u32, device: &DeviceChoice) {
    use Values::{Exponential, Plateaus, Pressure, PressureWithADropout, Temperature, Waves};
    let values = select(vec![Waves, Temperature, Pressure, PressureWithADropout, Plateaus, Exponential]);
    let holes = select(vec![Holes::None, Holes::One, Holes::One, Holes::Coasts, Holes::Coasts, Holes::Speckles]);
    let sigma = select(vec![None, None, Some(0.75), Some(2.0), Some(3.0), Some(8.0)]);
    let iterations = prop_oneof![1..3u64, 3..30u64, 30..400u64];
    let boundary = || select(Boundary::VARIANTS.to_vec());
    let missing = select(vec![Missing::Normalize, Missing::Normalize, Missing::Conserve, Missing::Fill]);
    let strategy = select(vec![Strategy::Auto, Strategy::Leap, Strategy::Fused, Strategy::Tiled]);
    let case =
        ((40..110usize, 40..150usize), values, holes, sigma, iterations, [boundary(), boundary()], missing, strategy);
    let seed = RngSeed::Fixed(u64::from(cases));
    let config = ProptestConfig { cases, rng_seed: seed, failure_persistence: None, ..ProptestConfig::default() };
    let outcome = TestRunner::new(config).run(&case.no_shrink(), |case| {
        let ((rows, cols), values, holes, sigma, iterations, [x, y], missing, strategy) = case;
        let taps = Taps::gaussian(sigma, None).unwrap();
        let program = with_rule(&with_taps(Axes::both(taps), [x, y]), missing);
        let start = field(Shape::new(rows, cols), values, holes);
        let job = Job::new(Settings::new(program.clone(), strategy), device.clone(), iterations);
        let job = Job { verify: Verify::Within(None), ..job };
        let (result, report) = run(&mut Engine::default(), &job, start.shape(), start.values());
        let Errors { worst, mean, spread, step } = Errors::of(&result, &start, &program, iterations);

        // The manual lets σ ≥ 4 leave its tails uncut in a leap.
        let may_be_uncut = sigma >= Some(4.0)
            && strategy.may_leap()
            && (holes == Holes::None || iterations == 1 || missing == Missing::Fill);
        let tails = if may_be_uncut { 3e-4 } else { 0.0 };
        let rounding = (2e-7 * iterations as f64).max(1e-5);
        assert!(worst <= (rounding + tails) * spread + step, "worst {:e} of S", worst / spread);
        assert!(mean.abs() <= (rounding / 8.0 + tails) * spread + step / 2.0, "mean {:e} of S", mean / spread);
        assert!(report.succeeded(), "{:?}", report.verdict);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn on_the_cpu() {
    hold(250, &DeviceChoice::Cpu);
}

#[test]
fn on_the_gpu() {
    if gpu("").is_some() {
        hold(30, &DeviceChoice::Gpu);
    }
}

#[test]
fn one_gap_does_not_bias_the_rest() {
    let start = field(Shape::new(64, 64), Values::PressureWithADropout, Holes::One);
    for (sigma, iterations, missing) in
        [(0.75, 1000, Missing::Normalize), (0.75, 1000, Missing::Conserve), (8.0, 100, Missing::Normalize)]
    {
        let program = with_rule(&gaussian([sigma; 2], [Boundary::Reflect; 2]), missing);
        for (device, strategy) in choices()
            .into_iter()
            .flat_map(|device| [Strategy::Tiled, Strategy::Fused, Strategy::Leap].map(|rung| (device.clone(), rung)))
        {
            let job = Job::new(Settings::new(program.clone(), strategy), device, iterations);
            let (result, _) = run(&mut Engine::default(), &job, start.shape(), start.values());
            let bias = Errors::of(&result, &start, &program, iterations).mean;
            assert!(bias.abs() < 0.5, "{bias} Pa: σ {sigma}, {missing:?}, {strategy} on {}", job.device);
        }
    }
}

#[test]
fn nor_does_it_in_many_short_passes() {
    let start = field(Shape::new(160, 32), Values::PressureWithADropout, Holes::One);
    let program = gaussian([2.5; 2], [Boundary::Reflect; 2]);
    let job = Job::new(Settings::new(program.clone(), Strategy::Auto), DeviceChoice::Cpu, 500);
    let (result, _) = run(&mut Engine::default(), &Job { memory: Some(40_000), ..job }, start.shape(), start.values());
    let bias = Errors::of(&result, &start, &program, 500).mean;
    assert!(bias.abs() < 0.5, "{bias} Pa");
}

#[test]
fn a_sky_is_faint_though_the_glare_comes_in_a_later_band() {
    let program = standard(Boundary::Reflect);
    for edge in 256..264 {
        let start = Field::from_fn(Shape::new(400, 64), |row, _| if row < edge { 1.0 } else { 1e8 });
        let job = Job::new(Settings::new(program.clone(), Strategy::Auto), DeviceChoice::Cpu, 100);
        let (result, _) =
            run(&mut Engine::default(), &Job { memory: Some(99_840), ..job }, start.shape(), start.values());
        let expected = reference(&start, &program, 100);
        assert!(result.iter().zip(expected).all(|(&found, wanted)| (f64::from(found) / wanted - 1.0).abs() < 1e-4));
    }
}

#[test]
fn slices_share_their_covers_only_while_their_masks_agree() {
    let shape = Shape::new(50, 70);
    let masks = [Holes::Coasts, Holes::Coasts, Holes::Speckles, Holes::One, Holes::Coasts];
    let slices = masks.into_iter().zip([Values::Waves, Values::Plateaus].into_iter().cycle());
    let slices: Vec<Field> = slices.map(|(holes, values)| field(shape, values, holes)).collect();
    let stack: Vec<f32> = slices.iter().flat_map(Field::values).copied().collect();
    let program = gaussian([3.0; 2], [Boundary::Nearest; 2]);
    for device in choices() {
        let job = Job::new(Settings::new(program.clone(), Strategy::Fused), device, 2);
        let (result, _) = run(&mut Engine::default(), &job, shape, &stack);
        for (result, start) in result.chunks(shape.cells()).zip(&slices) {
            let Errors { worst, spread, .. } = Errors::of(result, start, &program, 2);
            assert!(worst < 1e-5 * spread, "{:e}", worst / spread);
        }
    }
}

#[test]
fn auto_keeps_the_wings_of_a_bright_star_whole_and_in_bands() {
    let start = Field::from_fn(Shape::new(300, 260), |row, col| if (row, col) == (181, 129) { 1e8 } else { 1.0 });
    for (iterations, memory) in [(10, None), (60, None), (20, Some(500_000))] {
        let program = standard(Boundary::Reflect);
        let job =
            Job { memory, ..Job::new(Settings::new(program.clone(), Strategy::Auto), DeviceChoice::Cpu, iterations) };
        let (result, _) = run(&mut Engine::default(), &job, start.shape(), start.values());
        let ratios = result
            .iter()
            .zip(reference(&start, &program, iterations))
            .map(|(&found, wanted)| f64::from(found) / wanted);
        assert!(ratios.into_iter().all(|ratio| (ratio - 1.0).abs() < 1e-4), "{iterations} iterations");
    }
}

#[test]
fn a_check_allows_no_more_than_the_manual_does() {
    let allowed = |holes, iterations| {
        let start = field(Shape::new(8, 8), Values::Temperature, holes);
        let check = Check::new(&standard(Boundary::Wrap), start.shape(), iterations, start.summary());
        let in_kelvin =
            Check { stepped: false, ..check }.verdict(Default::default()).tolerance * f64::from(start.summary().max);
        // Less one step of f32 at 273, and over the field's spread.
        (in_kelvin - 2f64.powi(-15)) / (2.7 * (7.0f64 / 40.0).sin())
    };
    for (holes, iterations, bound) in
        [(Holes::None, 1_000_000_000, 1e-5), (Holes::One, 1000, 2e-4), (Holes::One, 1_000_000_000, 1e-2)]
    {
        assert!((allowed(holes, iterations) / bound - 1.0).abs() < 1e-3, "{holes:?}, {iterations}");
    }
}
