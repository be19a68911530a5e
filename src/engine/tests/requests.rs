//! What requests mean. No cell is read.

use super::*;
use crate::engine::domain::Dimension;
use crate::engine::request::Value;

fn cube() -> Domain {
    Domain::new(
        [("time", 9), ("lat", 20), ("lon", 30)].map(|(name, len)| Dimension::new(name, len)).into(),
        Geo::default(),
    )
}

/// Along time, the rows and the columns.
fn radii(options: &str, domain: &Domain) -> [usize; 3] {
    let program = program_on(options, domain);
    [program.leads().map(|lead| lead.taps.radius()).sum(), program.radius.y, program.radius.x]
}

#[test]
fn once_an_axis_is_named_the_others_are_left_alone() {
    for (options, wanted) in [
        ("", [0, 2, 2]),
        ("sigma=1", [0, 4, 4]),
        ("fwhm=2.355", [0, 4, 4]),
        ("sigma=x=1", [0, 0, 4]),
        ("sigma=LAT=1,z=2", [8, 4, 0]),
        ("sigma=time=1,x=default,y=default", [4, 2, 2]),
        ("sigma=time=1,lon=1 radius=time=1", [1, 0, 4]),
    ] {
        assert_eq!(radii(options, &cube()), wanted, "{options}");
    }
}

#[test]
fn x_is_the_maps_where_that_runs_across_the_rows() {
    let mut domain = cube();
    domain.is_transposed = true;
    assert_eq!(radii("sigma=x=1", &domain), [0, 4, 0]);
}

#[test]
fn a_refusal_names_the_option() {
    for (options, wanted) in [
        ("sigma=depth=1", "sigma names 'depth', which is no axis"),
        ("sigma=x=1,lon=2", "sigma names 'lon' twice"),
        ("sigma=5km", "sigma: cannot use the width 5km"),
        ("sigma=1 fwhm=1", "sigma and fwhm cannot both be given"),
        ("stencil=laplace radius=1", "stencil=\"laplace\" has no width"),
    ] {
        let error = resolve(&request(options), &cube()).unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{error}");
    }
}

#[test]
fn a_count_takes_its_usual_spellings() {
    assert_eq!(["0", "1e6", "1_000"].map(|text| u64::parse(text).unwrap()), [0, 1_000_000, 1000]);
    assert!(["-1", "1.5", "1e10", "nan"].iter().all(|text| u64::parse(text).is_err()));
}

#[test]
fn the_library_gives_its_caller_the_notices() {
    let mut smoother = crate::Smoother::new();
    let options = crate::Options::default().device(DeviceChoice::Cpu);
    let mut notices = |options: crate::Options| {
        smoother.smooth_into(noise(4, 4).values(), 4, &options, &mut [0.0; 16]).unwrap();
        smoother.notices().join("; ")
    };
    assert!(notices(options.clone().boundary(Boundary::Fixed, Boundary::Fixed)).contains("nothing changes"));
    assert!(notices(options.clone().until(1e-9).iterations(1)).contains("until was not reached"));
    assert_eq!(notices(options), "");
}
