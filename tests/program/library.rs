//! The public API, as another crate uses it.

use smooth_tui::{Boundary, Cancel, Coordinates, Device, ErrorKind, Missing, Options, Smoother, smooth};

/// A σ at which a cell's neighbours weigh half as much as it does.
const HALVING: f64 = 0.849_321_800_288_019;

#[test]
fn one_smoother_serves_any_shapes_and_options_in_turn() {
    let quarters = Options::default().sigma(HALVING, HALVING).radius(1, 1);
    let wrapped = quarters.clone().boundary(Boundary::Wrap, Boundary::Wrap);
    let filling = quarters.clone().missing(Missing::Fill);
    let cases: [(&[f32], usize, &Options, &[f32]); 4] = [
        (&[8.0, 0.0, 4.0, 16.0], 4, &quarters, &[6.0, 3.0, 6.0, 13.0]),
        (&[8.0, 0.0, 4.0, 16.0], 1, &wrapped, &[8.0, 3.0, 6.0, 11.0]),
        (&[8.0, f32::INFINITY, 4.0], 3, &filling, &[8.0, 6.0, 4.0]),
        (&[16.0, 0.0, 0.0, 0.0], 2, &quarters, &[9.0, 3.0, 3.0, 1.0]),
    ];
    let mut smoother = Smoother::new();
    for (values, cols, options, expected) in cases {
        let mut result = vec![0.0; values.len()];
        smoother.smooth_into(values, cols, options, &mut result).unwrap();
        assert!(result.iter().zip(expected).all(|(found, wanted)| (found - wanted).abs() < 1e-5), "{result:?}");
        assert_eq!(smooth(values, cols, options).unwrap(), result);
    }
}

#[test]
fn a_stack_is_smoothed_along_its_leading_dimension() {
    let options = Options::default().sigma(0.0, 0.0).leading_dimension(3, 0.5, Boundary::Wrap);
    let [near, far] = [-2f32, -8.0].map(f32::exp);
    let found = smooth(&[1.0, 2.0, 0.0, 0.0, 0.0, 0.0], 2, &options).unwrap();
    let (kept, passed) = (1.0 / (1.0 + 2.0 * (near + far)), (near + far) / (1.0 + 2.0 * (near + far)));
    let expected = [kept, passed, passed].into_iter().flat_map(|share| [share, 2.0 * share]);
    assert!(found.iter().zip(expected).all(|(found, wanted)| (found - wanted).abs() < 1e-6), "{found:?}");
}

#[test]
fn a_harmonic_on_mars_decays_by_the_angle_that_a_length_makes_there() {
    let longitudes: Vec<f64> = (0..180).map(|col| 2.0 * f64::from(col)).collect();
    let latitudes: Vec<f64> = (0..90).map(|row| 2.0 * f64::from(row) - 89.0).collect();
    let mars = Coordinates::lon_lat(&longitudes, &latitudes).radius_in_metres(3390e3);
    let start: Vec<f32> = latitudes.iter().flat_map(|latitude| [latitude.to_radians().sin() as f32; 180]).collect();
    let found = smooth(&start, 180, &Options::default().sigma_in_metres(339e3, 339e3, &mars)).unwrap();
    assert!((found[70 * 180] / start[70 * 180] - (-0.01f32).exp()).abs() < 2e-4);
}

#[test]
fn errors_have_kinds_and_name_no_flag() {
    let default = Options::default;
    let cases = [
        (smooth(&[0.0; 5], 2, &default()), ErrorKind::InvalidInput),
        (smooth(&[0.0; 4], 2, &default().sigma(-1.0, 1.0)), ErrorKind::InvalidInput),
        (smooth(&[0.0; 4], 2, &default().device(Device::Name("nonesuch".into()))), ErrorKind::NoSuchDevice),
        (
            Smoother::new().smooth_into(&[0.0; 4], 2, &default(), &mut [0.0; 3]).map(|()| vec![]),
            ErrorKind::InvalidInput,
        ),
    ];
    for (outcome, kind) in cases {
        let error = outcome.unwrap_err();
        assert!(error.kind() == kind && !error.to_string().contains("--"), "{error:?}");
    }
}

#[test]
fn another_thread_cancels_an_endless_job_and_the_smoother_lives_on() {
    let cancel = Cancel::default();
    // Each hole lies on a fixed edge, so it is never filled, and the job steps for hours.
    let values: Vec<f32> = (0..300 * 300).map(|cell| if cell < 300 { f32::NAN } else { cell as f32 }).collect();
    let options =
        Options::default().device(Device::Cpu).boundary(Boundary::Fixed, Boundary::Fixed).missing(Missing::Fill);
    let endless = options.clone().iterations(1_000_000_000).cancel_with(&cancel);
    let mut smoother = Smoother::new();
    let mut result = vec![0.0; values.len()];
    let error = std::thread::scope(|scope| {
        let work = scope.spawn(|| smoother.smooth_into(&values, 300, &endless, &mut result));
        std::thread::sleep(std::time::Duration::from_millis(100));
        cancel.cancel();
        work.join().unwrap().unwrap_err()
    });
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    smoother.smooth_into(&values, 300, &options, &mut result).unwrap();
    // Smoothing leaves a plane as it is.
    assert!((result[45_150] - 45_150.0).abs() < 0.5);
}
