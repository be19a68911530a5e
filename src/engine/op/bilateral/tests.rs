//! The kernels against known answers and against the reference.

use strum::VariantArray;

use super::gpu::BilateralShader;
use crate::engine::device::gpu::tests::Variants;
use crate::engine::domain::Domain;
use crate::engine::request::resolve;
use crate::engine::session::unwatched;
use crate::engine::tests::{
    assert_parity, choices, devices, holed, loaded, noise, present, program, reference, request, run,
};
use crate::engine::{Axes, Boundary, Engine, Field, Job, Settings, Shape, Strategy, Verify};

#[test]
fn three_cells_by_hand() {
    let start = Field::new(Shape::new(1, 3), vec![0.0, 1.0, 4.0]);
    let program = program("sigma=x=1 radius=x=1 preserve=2 boundary=nearest", start.shape());
    // One cell away weighs e^−½. Differences of 1 and 3 add 1/8 and 9/8 to the exponent.
    let [left, right] = [-0.625f64, -1.625].map(f64::exp);
    for device in devices("") {
        let mut session = loaded(device, &start, &program, Strategy::Auto);
        session.advance(1, &mut unwatched).unwrap();
        assert!((f64::from(present(&mut session).get(0, 1)) - (1.0 + 4.0 * right) / (left + 1.0 + right)).abs() < 1e-6);
    }
}

#[test]
fn a_huge_height_gives_the_gaussian_and_a_tiny_one_the_input() {
    let start = holed(40, 50);
    let gaussian = reference(&start, &program("sigma=1", start.shape()), 1);
    for (height, wanted) in [("1e300", gaussian), ("1e-300", start.to_f64())] {
        for device in devices("") {
            let program = program(&format!("sigma=1 preserve={height}"), start.shape());
            let mut session = loaded(device, &start, &program, Strategy::Auto);
            session.advance(1, &mut unwatched).unwrap();
            let agree =
                |(found, wanted): (f64, &f64)| (found - wanted).abs() < 1e-5 || found.is_nan() && wanted.is_nan();
            assert!(present(&mut session).to_f64().into_iter().zip(&wanted).all(agree), "{height}");
        }
    }
}

#[test]
fn every_boundary_width_and_scale_agrees_with_the_reference() {
    let cases = [
        ("default", 70, 300, 1.0),
        ("x=2,y=0", 33, 65, 1e30),
        ("1.5", 3, 2, 1e-30),
        ("x=0.3,y=9", 90, 20, 1.0),
        ("5", 45, 50, 1.0),
        ("0.4", 1, 700, 1e4),
    ];
    for (turn, (sigma, rows, cols, scale)) in cases.into_iter().enumerate() {
        let [x, y] = [turn, turn + 4].map(|turn| Boundary::VARIANTS[turn % 6].name());
        let values = if turn % 2 == 0 { holed(rows, cols) } else { noise(rows, cols) };
        let start = Field::from_fn(values.shape(), |row, col| scale * values.get(row, col));
        let program = program(&format!("sigma={sigma} preserve={} boundary=x={x},y={y}", 0.4 * scale), start.shape());
        for device in devices("slab-rows:40") {
            let mut session = loaded(device, &start, &program, Strategy::Auto);
            session.advance(2, &mut unwatched).unwrap();
            assert_parity(&mut session, &start, 2e-6);
        }
    }
}

/// Slices of different sizes must not be scaled alike, since H is in the field's units.
#[test]
fn a_stack_passes_its_check_whole_and_in_bands() {
    let (shape, values) = (Shape::new(200, 40), holed(600, 40));
    let stack = Field::from_fn(values.shape(), |row, col| [1.0, 64.0, 0.01][row / 200] * values.get(row, col));
    let settings = Settings::new(program("preserve=0.5", shape), Strategy::Auto);
    for (device, memory) in choices().into_iter().flat_map(|device| [(device.clone(), None), (device, Some(50_000))]) {
        let job = Job { memory, verify: Verify::Within(None), ..Job::new(settings.clone(), device, 3) };
        let (result, report) = run(&mut Engine::default(), &job, shape, stack.values());
        assert!(report.succeeded(), "{:?}", report.verdict);
        for (found, start) in result.chunks(shape.cells()).zip(stack.to_f64().chunks(shape.cells())) {
            let wanted = settings.program.operator.reference(start.to_vec(), shape, 3, shape.whole());
            assert!(
                found
                    .iter()
                    .zip(wanted)
                    .all(|(&found, wanted)| wanted.is_nan() || (f64::from(found) / wanted - 1.0).abs() < 1e-5)
            );
        }
    }
}

#[test]
fn what_has_no_meaning_is_refused_by_name() {
    for other in ["stencil=laplace", "stencil=diffusion", "missing=fill", "missing=conserve", "sigma=26"] {
        let refusal = resolve(&request(&format!("preserve=1 {other}")), &Domain::of_shape(Shape::new(9, 9)));
        assert!(refusal.unwrap_err().to_string().contains("preserve"), "{other}");
    }
}

#[test]
fn every_variant_translates() {
    let mut variants = Variants::default();
    for (edge, (x, y)) in Boundary::VARIANTS.iter().zip([(2, 2), (0, 1), (8, 8), (16, 16), (100, 0), (40, 40)]) {
        variants.add(&BilateralShader { boundary: Axes::both(edge.name()), radius: Axes { x, y } });
    }
    variants.assert_translate("bilateral");
}
