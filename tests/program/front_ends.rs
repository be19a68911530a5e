//! One table of requests, through the command and the library. Python's tests take the same table.

use smooth_tui::{Boundary, Device, Missing, Options, Product, Quantity, Stencil, Strategy, smooth};

use crate::common::write_npy;
use crate::folder::{Folder, assert_near};

const SHAPE: [usize; 3] = [6, 20, 30];

/// The one of `all` that is called `name`.
fn named<T: std::fmt::Debug + Copy>(all: &[T], name: &str) -> T {
    *all.iter().find(|own| format!("{own:?}").eq_ignore_ascii_case(name)).unwrap()
}

/// Along x, y and z.
fn per_axis(text: &str) -> [Option<&str>; 3] {
    if !text.contains('=') {
        return [Some(text), Some(text), None];
    }
    ["x=", "y=", "z="].map(|axis| text.split(',').find_map(|part| part.strip_prefix(axis)))
}

fn options(request: &str, mask: &[bool], weights: &[f32]) -> Options {
    use Boundary::{Fixed, Mirror, Nearest, Reflect, Wrap, Zero};
    use Product::{Gradient, Laplacian, Removed, Slope};
    let (mut options, mut sigma_z, mut boundary_z) = (Options::default(), 0.0, Reflect);
    for pair in Vec::from_iter(request.split(' ')).chunks(2) {
        let value = pair[1];
        let [x, y, z] = per_axis(value).map(|own| own.and_then(|own| own.parse().ok()).unwrap_or(0.0));
        options = match pair[0] {
            "--sigma" => {
                sigma_z = z;
                options.sigma(x, y)
            }
            "--fwhm" => {
                sigma_z = z / (8.0 * std::f64::consts::LN_2).sqrt();
                options.fwhm(x, y)
            }
            "--boundary" => {
                let [x, y, z] = per_axis(value).map(|own| Some(named(&[Fixed, Mirror, Nearest, Wrap, Zero], own?)));
                boundary_z = z.or(x).unwrap();
                options.boundary(x.unwrap(), y.unwrap())
            }
            "--radius" => options.radius(x as usize, y as usize),
            "--iterations" => options.iterations(x as u64),
            "--preserve" => options.preserve(x),
            "--until" => options.until(x),
            "--nodata" => options.nodata(x as f32),
            "--mask" => options.mask(mask),
            "--weights" => options.weights(weights),
            "--inpaint" => options.inpaint(value.parse().unwrap_or(u64::MAX)),
            "--background" => options.background(x, y),
            "--coarsen" => options.coarsen(x as usize, y as usize),
            "--missing" => options.missing(named(&[Missing::Conserve, Missing::Fill], value)),
            "--stencil" => options.stencil(named(&[Stencil::Laplace, Stencil::Diffusion], value)),
            "--quantity" => options.quantity(named(&[Quantity::Direction, Quantity::Error], value)),
            "--result" => options.result(named(&[Removed, Gradient, Slope, Laplacian], value)),
            "--strategy" => options.strategy(named(&[Strategy::Naive, Strategy::Fused], value)),
            "--device" => options.device(Device::Cpu),
            other => panic!("the library lacks {other}"),
        };
    }
    options.leading_dimension(SHAPE[0], sigma_z, boundary_z)
}

#[test]
fn the_library_gives_what_the_command_does() {
    let cell = |index: usize| if index % 37 < 3 { f32::NAN } else { (index * index % 23) as f32 };
    let values = Vec::from_iter((0..SHAPE.iter().product()).map(cell));
    let mask = Vec::from_iter((0..SHAPE[1] * SHAPE[2]).map(|index| index % 11 != 0));
    let folder = Folder::new();
    write_npy(&folder.path("a.npy"), &SHAPE.map(|len| len as u64), &values);
    write_npy(
        &folder.path("mask.npy"),
        &SHAPE.map(|len| len as u64)[1..],
        &Vec::from_iter(mask.iter().map(|&own| f32::from(own))),
    );
    let weights = Vec::from_iter((0..mask.len()).map(|index| (index % 7) as f32));
    write_npy(&folder.path("weights.npy"), &SHAPE.map(|len| len as u64)[1..], &weights);
    for request in include_str!("../requests.txt").lines() {
        let found = smooth(&values, SHAPE[2], &options(request, &mask, &weights)).unwrap();
        let found = Vec::from_iter(found.into_iter().map(|cell| (!cell.is_nan()).then_some(cell)));
        assert_near(
            &found,
            &folder.result(&format!("a.npy --slice all {}", request.replace(" --device cpu", ""))),
            1e-5,
        );
    }
}
