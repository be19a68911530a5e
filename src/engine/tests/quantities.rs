//! Noise against the weights of the plain filter, and components in bands.

use std::borrow::Cow;

use super::{assert_parity, choices, devices, program, request, run};

use crate::engine::domain::Domain;
use crate::engine::op::variance;
use crate::engine::request::resolve;

use crate::engine::session::unwatched;
use crate::engine::{Engine, Field, Job, Session, Settings, Shape, Strategy};

fn result(options: &str, input: &Field, edit: impl Fn(Job) -> Job) -> Field {
    let (shape, domain) = (input.shape(), Domain::of_shape(input.shape()));
    let job = edit(resolve(&request(options), &domain).unwrap().job);
    Field::new(shape, run(&mut Engine::default(), &job, shape, input.values()).0)
}

fn variances(shape: Shape, has_holes: bool) -> Field {
    let is_hole = |row: usize, col: usize| has_holes && (row + 2 * col) % 7 == 3;
    Field::from_fn(
        shape,
        |row, col| if is_hole(row, col) { f32::NAN } else { 1.0 + ((row * 5 + col * col) % 11) as f32 },
    )
}

/// The weight of a cell on each result is the response to an impulse there.
#[test]
fn a_variance_is_the_sum_of_the_squared_responses() {
    let shape = Shape::new(7, 9);
    let cases = [
        ("sigma=1.2", true),
        ("sigma=x=4,y=0.6 boundary=x=wrap,y=mirror", true),
        ("sigma=0.5 boundary=x=zero,y=fixed", true),
        ("sigma=0.6 boundary=nearest missing=fill", true),
        ("sigma=0.8 iterations=5", false),
    ];
    for (options, has_holes) in cases {
        let (input, mut expected) = (variances(shape, has_holes), vec![0.0; shape.cells()]);
        for (cell, variance) in input.values().iter().enumerate().filter(|(_, own)| !own.is_nan()) {
            let impulse =
                Field::from_fn(shape, |row, col| input.get(row, col) * 0.0 + f32::from(row * shape.cols + col == cell));
            let response = result(&format!("{options} device=cpu"), &impulse, |job| job);
            expected.iter_mut().zip(response.values()).for_each(|(sum, weight)| *sum += weight * weight * variance);
        }
        for device in choices() {
            let found = result(&format!("{options} quantity=variance device={device}"), &input, |job| job);
            let is_near = |(found, wanted): (&f32, &f32)| {
                (found / wanted - 1.0).abs() < 1e-4 || found.is_nan() && wanted.is_nan()
            };
            assert!(found.values().iter().zip(&expected).all(is_near), "{options} on {device}: {found:?} {expected:?}");
        }
    }
}

#[test]
fn a_variance_agrees_with_its_reference_across_slabs() {
    let field = variances(Shape::new(90, 21), true);
    for boundary in ["reflect", "wrap"] {
        let program = variance::of(&program(&format!("sigma=1.5 boundary={boundary}"), field.shape()), 1).unwrap();
        for device in devices("slab-rows:35") {
            let mut session = Session::new(device, Settings::new(program.clone(), Strategy::Auto));
            session.load(Cow::Borrowed(&field), field.summary()).unwrap();
            session.advance(1, &mut unwatched).unwrap();
            assert_parity(&mut session, &field, 1e-6);
        }
    }
}

#[test]
fn components_in_bands_give_what_the_whole_does() {
    let angles = Field::from_fn(Shape::new(400, 64), |row, col| ((330 + row / 8 + col % 13) % 360) as f32);
    for options in ["sigma=2 quantity=direction", "sigma=1 quantity=error iterations=3", "quantity=direction until=2"] {
        let whole = result(&format!("{options} device=cpu"), &angles, |job| job);
        let banded = result(&format!("{options} device=cpu"), &angles, |job| Job { memory: Some(160 << 10), ..job });
        let is_near = |(a, b): (&f32, &f32)| ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs() < 1e-3;
        assert!(whole.values().iter().zip(banded.values()).all(is_near), "{options}");
    }
}
