//! Whole jobs, from memory to memory.

use std::f64::consts::PI;

use super::known_answers::{ONE, TOTAL, TWO};
use super::realistic::{Errors, Holes, Values, field};
use super::*;
use crate::engine::array::Array;
use crate::engine::cells::Cells;
use crate::engine::run::Report;
use crate::engine::spans::Work;
use crate::engine::team::Alone;
use crate::engine::{Engine, Job, Verify};

pub fn choices() -> Vec<DeviceChoice> {
    [Some(DeviceChoice::Cpu), gpu("").map(|_| DeviceChoice::Gpu)].into_iter().flatten().collect()
}

pub fn run(engine: &mut Engine, job: &Job, shape: Shape, values: &[f32]) -> (Vec<f32>, Report) {
    let mut result = vec![0.0; values.len()];
    let mut sink = Array::new(shape, Cells::of_f32_mut(&mut result), false);
    let report = engine.run(job, &mut Array::new(shape, Cells::of_f32(values), false), &mut sink, &(), &Alone).unwrap();
    (result, report)
}

fn until(mark: f64, program: &Program, device: DeviceChoice) -> Job {
    Job { until: Some(mark), ..Job::new(Settings::new(program.clone(), Strategy::Auto), device, 100_000) }
}

fn calls(report: &Report, name: &str) -> usize {
    report.spans.iter().filter(|span| span.name == name).count()
}

/// The plate with one hot edge, as a series of sines that decay away from it.
#[test]
fn laplace_converges_to_the_series_solution_of_the_plate() {
    const SIDE: usize = 41;
    let start = Pattern::Plate.generate(Shape::new(SIDE, SIDE)).unwrap();
    let program = laplace([Boundary::Fixed; 2]);
    let series = |row: usize, col: usize| -> f64 {
        let [depth, x] = [row, col].map(|index| index as f64 / (SIDE - 1) as f64);
        let term = |k: f64| 4.0 / (k * PI) * (k * PI * x).sin() * (k * PI * (1.0 - depth)).sinh() / (k * PI).sinh();
        (1..99).step_by(2).map(|k| term(f64::from(k))).sum()
    };
    for device in choices() {
        let (result, report) =
            run(&mut Engine::default(), &until(2e-7, &program, device), start.shape(), start.values());
        assert!(report.succeeded());
        for (row, col) in [(20, 20), (10, 20), (10, 10), (30, 8), (35, 30)] {
            assert!((f64::from(result[row * SIDE + col]) - series(row, col)).abs() < 5e-4, "at {row}, {col}");
        }
    }
}

/// A sinusoid of height 1 changes by gainⁿ⁻¹·(1 − gain) in iteration n.
#[test]
fn until_finds_the_first_iteration_under_the_mark_and_runs_no_other() {
    let omega = 2.0 * PI / 64.0;
    let start = Field::from_fn(Shape::new(40, 64), |_, col| (omega * col as f64).cos() as f32);
    let gain = (1.0 + 2.0 * ONE * omega.cos() + 2.0 * TWO * (2.0 * omega).cos()) / TOTAL;
    let mut engine = Engine::default();
    for (first, memory) in [(1, None), (5, None), (5, Some(20_000)), (49, None), (700, None)] {
        let mark = gain.powf(first as f64 - 1.5) * (1.0 - gain);
        for device in choices().into_iter().filter(|device| memory.is_none() || *device == DeviceChoice::Cpu) {
            let job = Job { memory, ..until(mark, &standard(Boundary::Wrap), device) };
            let (result, report) = run(&mut engine, &job, start.shape(), start.values());
            assert_eq!((report.iterations, report.succeeded()), (first, true));
            assert!((f64::from(result[0]) - gain.powi(first as i32)).abs() < 1e-5);
            let stepped: u64 =
                report.spans.iter().filter(|span| span.work == Work::Kernel).map(|span| span.iterations).sum();
            assert!(memory.is_some() || stepped <= first + first / 10, "{stepped} iterations for {first}");
        }
    }
}

#[test]
fn a_gpu_is_opened_and_a_kernel_compiled_once_for_all_slices_bands_and_runs() {
    if gpu("").is_none() {
        return;
    }
    let stack = holed(3 * 120, 50);
    let settings = Settings::new(standard(Boundary::Reflect), Strategy::Tiled);
    let job = Job { memory: Some(100_000), ..Job::new(settings, DeviceChoice::Gpu, 2) };
    let mut engine = Engine::default();
    let [first, second] = [(); 2].map(|()| run(&mut engine, &job, Shape::new(120, 50), stack.values()).1);
    assert!(calls(&first, "upload") > 3, "each slice takes several bands");
    assert_eq!([calls(&first, "open device"), calls(&second, "open device"), calls(&second, "compile")], [1, 0, 0]);
}

#[test]
fn a_stack_goes_through_a_gpu_in_batches_and_each_slice_keeps_its_own_tolerance() {
    if gpu("").is_none() {
        return;
    }
    let shape = Shape::new(70, 90);
    let kinds = [
        (Values::Temperature, Holes::None),
        (Values::Plateaus, Holes::Coasts),
        (Values::Pressure, Holes::Coasts),
        (Values::Waves, Holes::Speckles),
    ];
    let mut slices = kinds.map(|(values, holes)| field(shape, values, holes)).to_vec();
    slices.push(Field::from_fn(shape, |_, _| f32::NAN));
    slices.push(Field::from_fn(shape, |row, col| 1e-20 * slices[3].get(row, col)));
    let stack: Vec<f32> = slices.iter().flat_map(Field::values).copied().collect();
    let cases = [(0.6, 7, Boundary::Reflect, 1e-5), (0.6, 200, Boundary::Wrap, 4e-5), (6.0, 1, Boundary::Mirror, 3e-4)];
    for (sigma, iterations, boundary, tolerance) in cases {
        let program = gaussian([sigma; 2], [Boundary::Nearest, boundary]);
        let job = Job::new(Settings::new(program.clone(), Strategy::Leap), DeviceChoice::Gpu, iterations);
        let (result, report) = run(&mut Engine::default(), &Job { verify: Verify::Within(None), ..job }, shape, &stack);
        assert_eq!((calls(&report, "upload"), report.succeeded()), (1, true));
        for (result, start) in result.chunks(shape.cells()).zip(&slices) {
            let Errors { worst, spread, step, .. } = Errors::of(result, start, &program, iterations);
            assert!(start.summary().valid == 0 || worst <= tolerance * spread + step, "{:e}", worst / spread);
        }
    }
}

#[test]
fn an_array_on_an_offset_is_smoothed_with_no_copy_on_the_host_and_its_gpu_stays_open() {
    let omega = 2.0 * PI / 64.0;
    let wave = |col: usize| (omega * col as f64).cos();
    let start = Field::from_fn(Shape::new(40, 64), |_, col| (300.0 + wave(col)) as f32);
    let gain = (1.0 + 2.0 * ONE * omega.cos() + 2.0 * TWO * (2.0 * omega).cos()) / TOTAL;
    let mut engine = Engine::default();
    for (turn, device) in [choices(), vec![DeviceChoice::Auto], choices()].concat().into_iter().enumerate() {
        let job = Job::new(Settings::new(standard(Boundary::Wrap), Strategy::Tiled), device, 50);
        let (result, report) = run(&mut engine, &job, start.shape(), start.values());
        let error = |(cell, &found): (usize, &f32)| f64::from(found) - 300.0 - gain.powi(50) * wave(cell % 64);
        assert!(result.iter().enumerate().map(error).all(|error| error.abs() < 5e-5));
        assert_eq!(calls(&report, "read") + calls(&report, "write"), 0);
        assert_eq!(calls(&report, "open device") > 0, turn == 1 && job.device == DeviceChoice::Gpu, "turn {turn}");
    }
}
