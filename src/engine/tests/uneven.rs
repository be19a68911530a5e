//! A Gaussian along uneven coordinates: a known answer, and parts against the whole.

use std::sync::Arc;

use super::*;
use crate::engine::check::Budget;
use crate::engine::domain::{Dimension, Spacing, Uneven};
use crate::engine::{Engine, Job, Verify};

/// With a mean step of one day.
fn time(days: Vec<f64>, extents: Option<Vec<f64>>) -> Dimension {
    let len = days.len();
    let uneven = Some(Arc::new(Uneven { positions: days, extents }));
    let spacing = Spacing { step: 1.0, unit: "days".into(), equivalence: None, uneven };
    Dimension { spacing: Some(spacing), ..Dimension::new("time", len) }
}

/// `len` seeded steps, from a fifth of a day to nearly two, which are as long as the cells.
fn gappy(len: usize) -> Dimension {
    let steps = Vec::from_iter(noise(1, len).values().iter().map(|&own| 1.0 + 0.8 * f64::from(own)));
    time(Vec::from_iter((0..len).map(|end| steps[..end].iter().sum())), Some(steps))
}

fn domain(time: Dimension, others: &[(&str, usize)]) -> Domain {
    let others = others.iter().map(|&(name, len)| Dimension::new(name, len));
    Domain::new([time].into_iter().chain(others).collect(), Geo::default())
}

/// Checked, and so also held to the reference.
fn smoothed(program: &Program, shape: Shape, start: &[f32], device: DeviceChoice, memory: Option<u64>) -> Vec<f32> {
    let job = Job::new(Settings::new(program.clone(), Strategy::Auto), device, 2);
    let (result, report) =
        run(&mut Engine::default(), &Job { memory, verify: Verify::Within(None), ..job }, shape, start);
    assert!(report.succeeded(), "{:?}", report.verdict);
    let reads = report.spans.iter().filter(|span| span.name == "read").count();
    assert!(memory.is_none() || reads > 2, "it did not stream");
    result
}

/// Days 0, 1 and 3 reflect to −1 and 5. The middle one is twice as long, and only neighbours are seen.
#[test]
fn a_slice_weighs_by_its_distance_and_its_extent() {
    let domain = domain(time(vec![0.0, 1.0, 3.0], Some(vec![1.0, 2.0, 1.0])), &[("x", 1)]);
    let program = program_on("sigma=time=1d radius=time=1", &domain);
    let (near, far) = ((-0.5f32).exp(), (-2f32).exp());
    let wanted = [2.0 * near / (1.0 + 3.0 * near), 2.0 / (near + 2.0 + far), 2.0 * far / (1.0 + 3.0 * far)];
    for device in devices("") {
        let mut session = loaded(device, &Field::new(domain.shape(), vec![0.0, 1.0, 0.0]), &program, Strategy::Fused);
        session.advance(1, &mut unwatched).unwrap();
        assert!(present(&mut session).values().iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-6));
    }
}

#[test]
fn bands_know_where_they_lie() {
    let rules = ["normalize", "conserve", "fill"].into_iter().cycle();
    for (edge, rule) in Boundary::VARIANTS.iter().zip(rules) {
        let options = format!("sigma=time=0.4d,x=0.4 boundary=time={} missing={rule}", edge.name());
        for others in [&[("y", 3), ("x", 8)][..], &[("x", 24)]] {
            let domain = domain(gappy(120), others);
            let (program, start) = (program_on(&options, &domain), holed(120, 24));
            let whole = smoothed(&program, domain.shape(), start.values(), DeviceChoice::Cpu, None);
            let banded = smoothed(&program, domain.shape(), start.values(), DeviceChoice::Cpu, Some(50_000));
            let agree = |(one, other): (&f32, &f32)| (one - other).abs() < 1e-5 || (one.is_nan() && other.is_nan());
            assert!(whole.iter().zip(&banded).all(agree), "{options}");
        }
    }
}

#[test]
fn slabs_know_where_they_lie() {
    let (domain, start) = (domain(gappy(90), &[("x", 9)]), holed(90, 9));
    for (edge, device) in ["reflect", "wrap"].into_iter().filter_map(|edge| Some((edge, gpu("slab-rows:40")?))) {
        let program = program_on(&format!("sigma=time=0.6d,x=0.5 boundary={edge}"), &domain);
        let mut session = loaded(device, &start, &program, Strategy::Fused);
        session.advance(2, &mut unwatched).unwrap();
        assert!(!session.seams().is_empty());
        assert_parity(&mut session, &start, 1e-6);
    }
}

#[test]
fn a_sampled_window_knows_where_it_lies() {
    for others in [&[("y", 4), ("x", 2)][..], &[("x", 8)]] {
        let domain = domain(gappy(300), others);
        let shape = Shape::new(2400 / domain.shape().cols, domain.shape().cols);
        let (program, start) = (program_on("sigma=time=1d boundary=wrap", &domain), noise(shape.rows, shape.cols));
        let result = Field::new(shape, smoothed(&program, domain.shape(), start.values(), DeviceChoice::Cpu, None));
        let check = Check::new(&program, shape, 2, start.summary());
        let windows = check.samples(shape.whole(), &[], Budget { seconds: 1.0, bytes: u64::MAX });
        let worst =
            |result: &Field| check.compare_windows(&windows, |part| Ok(start.crop(part)), |part| Ok(result.crop(part)));
        assert!(worst(&result).unwrap().error < 1e-6 && worst(&start).unwrap().error > 1e-3);
    }
}
